"""Reads objects without seeing the working tree, and without fetching them one by one."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from typing import IO

from contextgate.errors import GitError
from contextgate.git.repository import Repository

# What is read is cached by commit id, so it must depend on nothing else. With the git directory as its
# working tree and no index, git finds no .gitattributes.
_ISOLATED = {
    "GIT_DIR": ".",
    "GIT_WORK_TREE": ".",
    "GIT_INDEX_FILE": "no-index",
    "GIT_ATTR_NOSYSTEM": "1",
    "GIT_LITERAL_PATHSPECS": "0",
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_ALLOW_PROTOCOL": "none",  # the same, for a git that is too old for the line above
    "GIT_FLUSH": "0",
}
# No program may ask for a password in a window either.
_UNATTENDED = {"GIT_ASKPASS": "", "SSH_ASKPASS_REQUIRE": "never", "GCM_INTERACTIVE": "never"}
MAX_BLOB_BYTES = 1_000_000  # a larger file counts as binary
FETCH_TIMEOUT_S = 60


def plumbing(repository: Repository, *args: str, lines: Iterable[str]) -> AbstractContextManager[IO[bytes]]:
    """The output of a git command that is given these lines on its standard input."""
    settings = ("-c", f"core.attributesFile={os.devnull}", "-c", f"core.bigFileThreshold={MAX_BLOB_BYTES}")
    given = os.fsencode("".join(f"{line}\n" for line in lines))
    return repository.stream("-C", str(repository.git_dir), *settings, *args, stdin=given, env=_ISOLATED)


def blob_sizes(repository: Repository, blobs: Iterable[str]) -> dict[str, int]:
    """The size of each blob that the clone has."""
    wanted = list(dict.fromkeys(blobs))
    if wanted and repository.is_partial:  # there cat-file stops at the first one that is missing
        listing = ("rev-list", "--objects", "--missing=allow-any", "--ignore-missing", "--stdin")
        with plumbing(repository, *listing, lines=wanted) as output:
            wanted = output.read().decode().split()
    if not wanted:
        return {}
    query = ("cat-file", "--buffer", "--batch-check=%(objectname) %(objectsize)")
    with plumbing(repository, *query, lines=wanted) as output:
        words = output.read().decode().split()
    return {blob: int(size) for blob, size in zip(words[::2], words[1::2], strict=True) if size != "missing"}


def fetch_blobs(repository: Repository, blobs: Iterable[str]) -> None:
    """Ask a partial clone's remote for those that are missing, in one request. It may fail without a word."""
    if os.environ.get("GIT_NO_LAZY_FETCH", "").lower() in ("1", "true", "yes", "on"):  # older gits ignore it
        return
    wanted = set(blobs)
    if missing := wanted - blob_sizes(repository, wanted).keys():
        given = "".join(f"{blob}\n" for blob in missing).encode()
        # Packing is the one command that fetches all it lacks at once, from whichever remote promised it.
        query = ("pack-objects", "--quiet", "--stdout", "--window=0")
        packing = repository.stream(*query, stdin=given, env=_UNATTENDED, timeout_s=FETCH_TIMEOUT_S)
        with suppress(GitError), packing as pack:
            while pack.read(1 << 20):
                pass


def read_blobs(repository: Repository, blobs: Sequence[str]) -> Iterator[bytes]:
    """The content of each blob, in order. Ask only for those that `blob_sizes` found."""
    with plumbing(repository, "cat-file", "--buffer", "--batch=%(objectsize)", lines=blobs) as output:
        while size := output.readline():
            yield output.read(int(size) + 1)[:-1] if size.strip().isdigit() else b""

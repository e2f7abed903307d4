"""Reads objects without seeing the working tree, and without fetching them one by one."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from typing import IO

from contextgate.errors import GitError
from contextgate.git.environment import ISOLATED, ISOLATING
from contextgate.git.repository import Repository

# No program may ask for a password in a window either.
_UNATTENDED = {"GIT_ASKPASS": "", "SSH_ASKPASS_REQUIRE": "never", "GCM_INTERACTIVE": "never"}
FETCH_TIMEOUT_S = 60


def plumbing(
    repository: Repository, *args: str, lines: Iterable[str], flush: bool = False
) -> AbstractContextManager[IO[bytes]]:
    """The output of a git command that is given these lines on its standard input.

    With `flush` each part comes as soon as git has it, for a reader that may stop early.
    """
    given = _as_input(lines)
    env = ISOLATED | {"GIT_FLUSH": str(int(flush))}
    return repository.stream("-C", str(repository.git_dir), *ISOLATING, *args, stdin=given, env=env)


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
        given = _as_input(missing)
        # Packing is the one command that fetches all it lacks at once, from whichever remote promised it.
        query = ("pack-objects", "--quiet", "--stdout", "--window=0")
        packing = repository.stream(*query, stdin=given, env=_UNATTENDED, timeout_s=FETCH_TIMEOUT_S)
        with suppress(GitError), packing as pack:
            while pack.read(1 << 20):
                pass


def read_blobs(
    repository: Repository,
    names: Sequence[str],
    read: Callable[[IO[bytes], int], bytes] = lambda stream, size: stream.read(size),
    *,
    fetch: bool = False,
) -> Iterator[bytes | None]:
    """The content of each blob, in order, by its id or as `COMMIT:PATH`. None if there is no such blob.

    `read` is given the stream and the blob's size, and takes as much as is wanted. A partial clone raises
    GitError at a blob that it lacks, unless it may `fetch` it and can.
    """
    if not names:
        return
    query = ("cat-file", "--buffer", "--batch=%(objectsize)")
    with (
        repository.stream(*query, stdin=_as_input(names))
        if fetch
        else plumbing(repository, *query, lines=names) as output
    ):
        while size := output.readline().strip():
            if not size.isdigit():
                yield None
                continue
            data = read(output, int(size))
            left = int(size) + 1 - len(data)
            while skipped := output.read(min(left, 1 << 20)):
                left -= len(skipped)
            yield data


def _as_input(lines: Iterable[str]) -> bytes:
    return os.fsencode("".join(f"{line}\n" for line in lines))

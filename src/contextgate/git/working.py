"""Uncommitted work in a form that git can diff. The user's own index and branches are never touched."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from contextgate.git.repository import Repository

_AUTHOR = {
    f"GIT_{who}_{field}": value
    for who in ("AUTHOR", "COMMITTER")
    for field, value in (("NAME", "contextgate"), ("EMAIL", "contextgate@localhost"))
}


@contextmanager
def whole_tree_index(repository: Repository, commit: str) -> Iterator[dict[str, str]]:
    """An environment in which git sees untracked files, and edits that the index tells it to overlook."""
    listing = repository.run("ls-files", "-zv", "--cached", "--others", "--exclude-standard")
    flagged = (entry for entry in listing.split(b"\0") if entry and not entry.startswith((b"H", b"M")))
    # A sparse checkout's absent files are not deletions, and a name that ends in `/` is another repository.
    unseen = [
        entry[2:]
        for entry in flagged
        if not entry.endswith(b"/")
        and (entry[:1] == b"h" or os.path.lexists(repository.root / os.fsdecode(entry[2:])))
    ]
    if not unseen:
        yield {}
        return
    # An entry with no time stamps makes git read the file, so the blob that it names need not exist.
    empty = hashlib.new("sha1" if len(commit) == 40 else "sha256", b"blob 0\0").hexdigest().encode()
    entries = b"".join(b"100644 %s\t%s\0" % (empty, path) for path in unseen)
    with copy_of_index(repository.git_dir / "index") as env:
        repository.run("update-index", "--no-split-index", "-z", "--index-info", stdin=entries, env=env)
        yield env


def staged_commit(repository: Repository, parents: Sequence[str]) -> str:
    """The commit that `git commit` would make now. Nothing refers to it, so git will collect it."""
    # During `git commit --all` or `git commit PATH`, a hook is told of another index than the usual one.
    named = (repository.root / os.environ.get("GIT_INDEX_FILE", "")).resolve()
    with copy_of_index(named if named.parent == repository.git_dir else repository.git_dir / "index") as env:
        tree = repository.run("write-tree", "--missing-ok", env=env).decode().strip()
    return commit_tree(repository, tree, parents)


def empty_commit(repository: Repository) -> str:
    """What a repository's first commit can be compared with."""
    return commit_tree(repository, repository.run("mktree").decode().strip(), [])


def merging(repository: Repository) -> list[str]:
    """The commits that an unfinished merge is bringing in."""
    with suppress(FileNotFoundError):
        return (repository.git_dir / "MERGE_HEAD").read_text().split()
    return []


def commit_tree(repository: Repository, tree: str, parents: Sequence[str]) -> str:
    options = [part for parent in parents for part in ("-p", parent)]
    return repository.run("commit-tree", "--no-gpg-sign", *options, tree, env=_AUTHOR).decode().strip()


@contextmanager
def copy_of_index(index: Path) -> Iterator[dict[str, str]]:
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "index")
        with suppress(FileNotFoundError):
            shutil.copy2(index, copy)  # with its time, by which git tells which entries it may trust
        yield {"GIT_INDEX_FILE": str(copy)}

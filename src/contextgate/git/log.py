"""Reads commits and their patches in bulk, from as much of history as the clone has."""

import logging
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from contextgate.errors import GitError
from contextgate.git.objects import blob_sizes, plumbing
from contextgate.git.patch import PATCH_OPTIONS, parse_patch
from contextgate.git.repository import Repository
from contextgate.models import FileChange

logger = logging.getLogger("contextgate")

MAX_PATCH_LINES = 200_000  # of one commit; the rest is not read
MAX_PATHSPECS = 200

_FORMAT = ("--encoding=UTF-8", "--format=%H %ct %P%x00%B")
_EVERY_COMMIT = ("diff-tree", "--stdin", "--always", "--root", "-r", "--ignore-submodules")


class Touch(NamedTuple):
    """A file that a commit added (A), deleted (D) or otherwise changed, with its blobs before and after."""

    status: str
    path: str
    old: str
    new: str


class Entry(NamedTuple):
    """A commit as git has it. A merge touches no files."""

    sha: str
    time: int
    parents: list[str]
    message: str
    files: list[Touch]


def ancestors(repository: Repository, tip: str, known: Iterable[str]) -> list[str]:
    """The commits that `tip` reaches and `known` do not, parents first. A known one may have been pruned."""
    query = ("rev-list", "--topo-order", "--reverse", tip, "--ignore-missing", "--stdin")
    with plumbing(repository, *query, lines=(f"^{sha}" for sha in known)) as output:
        return output.read().decode().split()


def commits_in(repository: Repository, revisions: Sequence[str]) -> list[str]:
    """The commits that `git log` lists for these revisions and ranges, newest first."""
    return repository.run("rev-list", "--topo-order", "--end-of-options", *revisions, "--").decode().split()


def read_entries(repository: Repository, commits: Sequence[str]) -> list[Entry]:
    listing = (*_EVERY_COMMIT, "-z", "--raw", "--no-abbrev", "--no-renames", *_FORMAT)
    try:
        with plumbing(repository, *listing, lines=commits) as output:
            data = output.read()
    except GitError:
        if not repository.is_partial:
            raise
        logger.warning("This clone has no trees of past commits, so its history ties nothing to files.")
        messages = ("log", "--no-walk=unsorted", "--stdin", "-z", "--no-patch", *_FORMAT)
        with plumbing(repository, *messages, lines=commits) as output:
            data = output.read()
    return list(_entries(data))


def _entries(data: bytes) -> Iterator[Entry]:
    fields = iter(os.fsdecode(data).split("\0")[:-1])
    files: list[Touch] = []
    for first, second in zip(fields, fields, strict=True):
        if ":" in first:
            _, _, old, new, status = first.split()
            files.append(Touch(status, second, old, new))
        else:
            sha, time, *parents = first.split(" ")
            files = []  # filled in by the fields that follow
            yield Entry(sha, int(time or 0), list(filter(None, parents)), _readable(second), files)


def _readable(message: str) -> str:
    """Git converts a message that declares its encoding. One that does not is most often Windows-1252."""
    if message.isascii():
        return message
    data = os.fsencode(message)
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data.decode("cp1252", "replace")


class Patch(NamedTuple):
    """What a commit changed. It is not `whole` if the clone lacks some of the content."""

    sha: str
    files: list[FileChange]
    whole: bool = True


def read_patches(
    repository: Repository, parents: Mapping[str, str], paths: Sequence[str] = ()
) -> Iterator[Patch]:
    """Each commit against the parent that it is mapped to, in order, and limited to `paths` if there are any."""
    left = dict(parents)
    if not repository.is_partial:
        try:
            for patch in _diff(repository, parents, paths):
                del left[patch.sha]
                yield patch
        except GitError:
            pass  # a blob is missing; any other fault comes again below
    if left:
        yield from _readable_parts(repository, left, paths)


def _readable_parts(
    repository: Repository, parents: Mapping[str, str], paths: Sequence[str]
) -> Iterator[Patch]:
    entries = read_entries(repository, list(parents))
    present = blob_sizes(
        repository, (blob for entry in entries for file in entry.files for blob in _blobs(file))
    )
    readable: dict[str, list[str]] = {}  # for each commit that lacks something
    for entry in entries:
        files = [file for file in entry.files if not paths or file.path in paths]
        found = [file.path for file in files if all(blob in present for blob in _blobs(file))]
        if len(found) < len(files) or not files:
            readable[entry.sha] = found[:MAX_PATHSPECS]
    whole = _diff(repository, {sha: parent for sha, parent in parents.items() if sha not in readable}, paths)
    for entry in entries:
        if entry.sha not in readable:
            yield next(whole)
        elif some := readable[entry.sha]:
            [patch] = _diff(repository, {entry.sha: parents[entry.sha]}, some)
            yield patch._replace(whole=False)
        else:
            yield Patch(entry.sha, [], whole=False)


def _blobs(file: Touch) -> list[str]:
    return [blob for blob in (file.old, file.new) if blob.strip("0")]


def _diff(repository: Repository, parents: Mapping[str, str], paths: Sequence[str]) -> Iterator[Patch]:
    query = (*_EVERY_COMMIT, *PATCH_OPTIONS, "--find-renames", "-l1000", "--format=%x01%H", "--", *paths)
    sha, lines = "", list[bytes]()
    with plumbing(repository, *query, lines=(f"{sha} {parent}" for sha, parent in parents.items())) as output:
        for line in output:
            if line[0] == 1:
                if sha:
                    yield Patch(sha, list(parse_patch(lines)))
                sha, lines = line[1:].decode().strip(), []
            elif len(lines) < MAX_PATCH_LINES:
                lines.append(line)
    if sha:  # only now is it certain that git did not fail half-way through it
        yield Patch(sha, list(parse_patch(lines)))

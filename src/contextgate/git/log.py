"""Reads commits and their patches in bulk, from as much of history as the clone has."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from operator import itemgetter
from typing import NamedTuple

from contextgate.errors import GitError
from contextgate.git.objects import blob_sizes, fetch_blobs, plumbing
from contextgate.git.patch import PATCH_OPTIONS, parse_diff, split_stream
from contextgate.git.repository import Repository
from contextgate.models import FileChange

BATCH = 2000  # commits that are held in memory at once
BLOCK_BYTES = 500_000  # of a log, that are parsed at once
MAX_PATCH_BYTES = 10_000_000  # of one commit; the rest is not read
MAX_PATHSPECS = 200
MAX_FETCHED = 10_000  # blobs

_FORMAT = ("--encoding=UTF-8", "--format=%x00%H %ct %P%n%B")  # so two NULs in a row start a commit
_MARKER = ("--encoding=UTF-8", "--format=%x01%H")
_EVERY_COMMIT = ("diff-tree", "--stdin", "--always", "--root", "-r", "--ignore-submodules")
_BUT_FOR_INPUT = ("--ignore-missing", "--stdin", "--")
_FILE_NAMES = sys.getfilesystemencoding(), sys.getfilesystemencodeerrors()
_status = itemgetter(-1)


class Touch(NamedTuple):
    """A file that a commit added (A), deleted (D) or otherwise changed, with its blobs before and after."""

    status: str
    path: str
    old: str
    new: str


@dataclass(slots=True)
class RawCommit:
    """A commit as git has it, with a letter in `statuses` for each of its `paths`. A merge has none."""

    sha: str
    time: int
    parents: list[str]
    message: str
    paths: list[str]
    statuses: str
    _details: list[str]

    @property
    def files(self) -> list[Touch]:
        """Its files with their blobs, which `read_commits` reads and `read_history` does not."""
        details = zip(self.paths, map(str.split, self._details), strict=True)
        return [Touch(status, path, old, new) for path, (_, _, old, new, status) in details]


def read_history(repository: Repository, tip: str, known: Iterable[str]) -> Iterator[list[RawCommit]]:
    """The commits that `tip` reaches and `known` do not, parents first, in batches as git gives them.

    A known one may have been pruned. Where a partial clone lacks trees, it starts again without files.
    """
    excluded = [f"^{sha}" for sha in known]

    def batches(*files: str) -> Iterator[list[RawCommit]]:
        query = ("log", "--topo-order", "--reverse", "-z", *files, *_FORMAT, tip, *_BUT_FOR_INPUT)
        with plumbing(repository, *query, lines=excluded) as output:
            output.read(1)  # the first commit has one NUL before it, and the others two
            rest = b""
            while block := output.read(max(BLOCK_BYTES, len(rest))):
                whole, _, rest = (rest + block).rpartition(b"\0\0")
                if whole:
                    yield _parse(whole)
        if rest:  # only now is it certain that git did not fail half-way through it
            yield _parse(rest[:-1])

    try:
        yield from batches(
            "--name-status", "--root", "--no-renames", "--ignore-submodules", f"-O{os.devnull}"
        )
    except GitError:
        if not repository.is_partial:
            raise
        yield from batches("--no-patch")


def count_history(repository: Repository, tip: str, known: Iterable[str]) -> int:
    """How many commits `read_history` gives."""
    query = ("rev-list", "--count", tip, *_BUT_FOR_INPUT)
    with plumbing(repository, *query, lines=(f"^{sha}" for sha in known)) as output:
        return int(output.read())


def commits_in(repository: Repository, revisions: Sequence[str]) -> list[str]:
    """The commits that `git log` lists for these revisions and ranges, newest first."""
    return repository.run("rev-list", "--topo-order", "--end-of-options", *revisions, "--").decode().split()


def paths_changed(repository: Repository, *revisions: str) -> list[str]:
    """The files that each commit of `git log` changed, newest first. A merge lists none."""
    commits = repository.run("rev-list", "--no-merges", *revisions, "--").decode().split()
    query = (*_EVERY_COMMIT, "-z", "--name-only", "--no-renames", "--no-commit-id")
    with plumbing(repository, *query, lines=commits) as output:
        return os.fsdecode(output.read()).split("\0")[:-1]


def mainline(repository: Repository, revisions: Sequence[str], limit: int) -> list[str]:
    """The latest commits that were made on the branch itself, or merged another into it. Newest first."""
    query = ("rev-list", "--first-parent", "--min-parents=1", f"--max-count={limit}", "--end-of-options")
    return repository.run(*query, *revisions, "--").decode().split()


def authors_and_messages(repository: Repository, base: str, tips: Sequence[str]) -> list[tuple[str, str]]:
    """Each commit that the tips reach and `base` does not, as `Name <address>` and its message."""
    query = ("log", "-z", "--format=%an <%ae>%n%B", "--encoding=UTF-8", *tips, f"^{base}", "--")
    commits = repository.run(*query).decode(errors="replace").split("\0")[:-1]
    return [(author, message) for author, _, message in (commit.partition("\n") for commit in commits)]


def read_commits(repository: Repository, commits: Sequence[str]) -> list[RawCommit]:
    """The commits, in the order given. Newest first is fastest: git stores old trees as changes to new.

    A commit's id may be followed by a space and the parent to compare it with, which a merge needs.
    """
    listing = (*_EVERY_COMMIT, "-z", "--raw", "--no-abbrev", "--no-renames", *_FORMAT)
    try:
        with plumbing(repository, *listing, lines=commits) as output:
            data = output.read()
    except GitError:
        if not repository.is_partial:
            raise
        # Without the trees of past commits, only their messages are known.
        messages = ("log", "--no-walk=unsorted", "--stdin", "-z", "--no-patch", *_FORMAT)
        with plumbing(repository, *messages, lines=(line.split()[0] for line in commits)) as output:
            data = output.read()
    return _parse(data[1:-1]) if data else []


def _parse(data: bytes) -> list[RawCommit]:
    """Parse each commit's header and message, and then two fields for each file."""
    commits = []
    for text in data.decode(*_FILE_NAMES).split("\0\0"):
        fields = text.split("\0")
        header, _, message = fields[0].partition("\n")
        sha, time, parents = header.split(" ", 2)
        details = fields[1::2]
        statuses = "".join(map(_status, details))
        message = message if message.isascii() else _readable(message)
        commits.append(
            RawCommit(sha, int(time or 0), parents.split(), message, fields[2::2], statuses, details)
        )
    return commits


def _readable(message: str) -> str:
    """The message as text. One that declares no encoding and is not UTF-8 is most often Windows-1252."""
    data = os.fsencode(message)
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data.decode("cp1252", "replace")


class Patch(NamedTuple):
    """What a commit changed, and the files that could not be read because the clone lacks their content."""

    sha: str
    files: list[FileChange]
    unread: Sequence[str] = ()


def fetch_contents(repository: Repository, commits: Sequence[str], wanted: Callable[[str], bool]) -> None:
    """Bring a partial clone both sides of the wanted files in these commits, the smallest commits first."""
    found = sorted(read_commits(repository, commits), key=lambda commit: len(commit.paths))
    files = (file for commit in found for file in commit.files if wanted(file.path))
    fetch_blobs(repository, [blob for file in files for blob in _blobs(file)][:MAX_FETCHED])


def read_patches(
    repository: Repository, parents: Mapping[str, str], only: Sequence[str] = (), without: Sequence[str] = ()
) -> Iterator[Patch]:
    """Each commit against the parent that it is mapped to, in no set order. Newest first is the fastest.

    `only` limits them to some files. `without` are wildcards for files that may be left out.
    """
    left = dict(parents)
    pathspecs = [*_literally(only), *(f":(exclude){pattern}" for pattern in without)]
    if not repository.is_partial:
        with suppress(GitError):  # a blob is missing; any other fault comes again below
            for patch in _diff(repository, parents, pathspecs):
                del left[patch.sha]
                yield patch
    if not left:
        return
    for commit, readable, unread in _lacking(repository, list(map(" ".join, left.items())), only):
        one = {commit.sha: left.pop(commit.sha)}
        patches = _diff(repository, one, _literally(readable[:MAX_PATHSPECS])) if readable else ()
        yield Patch(commit.sha, [file for patch in patches for file in patch.files], unread)
    try:
        yield from _diff(repository, left, pathspecs)
    except GitError:
        if not repository.is_partial:  # there, the trees may be missing too
            raise


def _lacking(
    repository: Repository, commits: Sequence[str], only: Sequence[str]
) -> Iterator[tuple[RawCommit, list[str], list[str]]]:
    """Each commit that git cannot show whole, with the files that it can and those that it cannot."""
    for start in range(0, len(commits), BATCH):
        found = read_commits(repository, commits[start : start + BATCH])
        files = {commit.sha: [f for f in commit.files if not only or f.path in only] for commit in found}
        present = blob_sizes(repository, (b for some in files.values() for f in some for b in _blobs(f)))
        for commit in found:
            if unread := {f.path for f in files[commit.sha] if not all(b in present for b in _blobs(f))}:
                yield commit, [f.path for f in files[commit.sha] if f.path not in unread], sorted(unread)


def _blobs(file: Touch) -> list[str]:
    return [blob for blob in (file.old, file.new) if blob.strip("0")]


def _literally(paths: Iterable[str]) -> list[str]:
    return [f":(literal){path}" for path in paths]


def _diff(repository: Repository, parents: Mapping[str, str], pathspecs: Sequence[str]) -> Iterator[Patch]:
    if not parents:
        return
    query = (*_EVERY_COMMIT, *PATCH_OPTIONS, "--find-renames", "-l1000", *_MARKER, "--", *pathspecs)
    last = None
    with plumbing(repository, *query, lines=map(" ".join, parents.items())) as output:
        for piece in split_stream(output, b"\x01", MAX_PATCH_BYTES):  # no line of a diff starts so
            if last:
                yield last
            sha, _, diff = piece.partition(b"\n")
            last = Patch(sha.decode(), parse_diff(diff))
    if last:  # only now is it certain that git did not fail half-way through it
        yield last

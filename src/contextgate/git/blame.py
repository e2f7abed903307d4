"""Asks git which commit wrote some lines of a file."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import IO, NamedTuple

from contextgate.git.blame_query import RUN, blame_query
from contextgate.git.objects import plumbing
from contextgate.git.patch import unquote
from contextgate.git.repository import Repository


class BlamedLines(NamedTuple):
    """`length` lines from line `start`, which the commit `sha` wrote at line `then` of the file `path`."""

    start: int
    length: int
    sha: str
    path: str
    then: int


@contextmanager
def blame(
    repository: Repository, commit: str, path: str, ranges: Iterable[tuple[int, int]], skip: Iterable[str]
) -> Iterator[Iterator[BlamedLines]]:
    """The runs that cover the ranges, the newest commit's first, looking past the commits in `skip`.

    Git starts at once, and is stopped on leaving. It fetches nothing, and raises GitError if it needed
    a version that the clone lacks.
    """
    with plumbing(repository, *blame_query(commit, path, ranges, skip), lines=(), flush=True) as output:
        yield _runs(output)


def _runs(output: IO[bytes]) -> Iterator[BlamedLines]:
    for line in output:
        if run := RUN.fullmatch(line):
            name = next((each for each in output if each.startswith(b"filename ")), b"")
            then, start, length = map(int, run.groups()[1:])
            yield BlamedLines(start, length, run[1].decode(), unquote(name[len("filename ") : -1]), then)

"""Reads commits from git into the cache, each once: at first only their messages and files.

Telling a commit's renames and splits takes its content, so that waits until a question may depend on it.
"""

import sqlite3
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from posixpath import basename
from typing import TypeVar

from contextgate.cache import Cache, insert_rows, select_in
from contextgate.git.log import RawCommit, count_history, read_commits, read_history
from contextgate.git.repository import Repository
from contextgate.history.messages import MAX_MESSAGE, Sort
from contextgate.history.moves import Move, find_moves, may_move
from contextgate.history.progress import Progress
from contextgate.history.sorting import classify
from contextgate.history.tables import SCHEMA, checksum, clone_key_of, reach_of, to_column

T = TypeVar("T")

SMALL_COMMIT = 20  # files
MOVES_BATCH = 250  # commits
READERS = 2  # batches that git reads while Python stores another
MAX_TIME = 253_402_214_400  # the last day that datetime can hold


def index_head(repository: Repository, cache: Cache) -> None:
    """Store all that HEAD reaches, for another process to find."""
    clone_key, tip = clone_key_of(repository), repository.head()

    def store(db: sqlite3.Connection) -> None:
        if tip and cache.is_on_disk:
            reach_of(db, clone_key, tip, partial(index, db, repository, clone_key, tip))

    cache.run(store, SCHEMA)


def index(
    db: sqlite3.Connection, repository: Repository, clone_key: str, tip: str, known: Iterable[str]
) -> int:
    """Store all that `tip` reaches, and say at least how many commits that is. `known` are stored already."""
    # Another process, or a run that was interrupted, may have stored many more.
    latest = db.execute("SELECT sha FROM commits WHERE +clone_key = ? ORDER BY n DESC LIMIT 1", (clone_key,))
    known = [*known, *(sha for (sha,) in latest)]
    progress = Progress("Reading git history", partial(count_history, repository, tip, known))
    read = 0
    for entries in read_history(repository, tip, known):
        _store(db, clone_key, entries)
        read += len(entries)
        progress.advance(len(entries))
    return 0 if repository.is_partial else read  # there, some may have come twice


def index_moves(db: sqlite3.Connection, repository: Repository, numbers: Mapping[str, int]) -> None:
    """Store the renames and splits of some stored commits, given with their numbers, newest first."""

    def read(batch: Sequence[str]) -> tuple[Sequence[str], list[Move]]:
        return batch, list(find_moves(repository, read_commits(repository, batch)))

    progress = Progress("Following renames", len(numbers))
    for batch, moves in _read_ahead(read, list(numbers), MOVES_BATCH):
        with db:
            insert_rows(db, "moves", [_move(move, numbers[move.sha]) for move in moves])
            db.executemany("DELETE FROM unexamined WHERE n = ?", [(numbers[sha],) for sha in batch])
        progress.advance(len(batch))


def _read_ahead(read: Callable[[Sequence[str]], T], commits: Sequence[str], size: int) -> Iterator[T]:
    batches = [commits[start : start + size] for start in range(0, len(commits), size)]
    if len(batches) < 2:
        yield from map(read, batches)
        return
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(READERS) as readers:
        pending = deque(readers.submit(read, batch) for batch in batches[:READERS])
        for batch in batches[READERS:]:
            pending.append(readers.submit(read, batch))
            yield pending.popleft().result()
        yield from (future.result() for future in pending)


def _positions(db: sqlite3.Connection, clone_key: str, commits: Sequence[str]) -> dict[str, int]:
    return dict(
        select_in(
            db, "SELECT sha, position FROM commits WHERE clone_key = ? AND sha IN ({})", commits, clone_key
        )
    )


def _store(db: sqlite3.Connection, clone_key: str, entries: Sequence[RawCommit]) -> None:
    batch = {entry.sha for entry in entries}
    outside = {parent for entry in entries for parent in entry.parents} - batch
    # Parents are stored first, so unless one of these is there, none of the batch is.
    eldest = [entry.sha for entry in entries if batch.isdisjoint(entry.parents)]
    with db:
        db.execute("BEGIN IMMEDIATE")
        positions = _positions(
            db, clone_key, [*outside, *(batch if _positions(db, clone_key, eldest) else ())]
        )
        if not outside <= positions.keys():
            raise sqlite3.DatabaseError("index.db has lost commits")
        entries = [entry for entry in entries if entry.sha not in positions]
        [first] = db.execute("SELECT coalesce(max(n), 0) + 1 FROM commits").fetchone()
        numbers = {entry.sha: n for n, entry in enumerate(entries, first)}
        rows = [(numbers[entry.sha], clone_key, *_columns(entry, positions)) for entry in entries]
        insert_rows(db, "commits", rows)
        insert_rows(db, "touches", _touches(entries, first))
        insert_rows(db, "unexamined", [(numbers[entry.sha],) for entry in entries if may_move(entry)])


def _columns(entry: RawCommit, positions: dict[str, int]) -> tuple[int | str, ...]:
    """Those from `sha` on. The commit's position joins its parents' in `positions`."""
    position = time = min(max(entry.time, 0), MAX_TIME)
    for parent in entry.parents:
        position = max(position, positions[parent] + 1)
    positions[entry.sha] = position
    sort = classify(entry.message) if len(entry.parents) == 1 else Sort.ROUTINE
    files = ""
    if len(entry.paths) <= SMALL_COMMIT:
        files = to_column("\0".join([entry.statuses, *entry.paths]))
    elif sort in (Sort.FIX, Sort.REMOVAL):
        sort = Sort.ROUTINE
    row = entry.sha, position, time, " ".join(entry.parents), entry.message[:MAX_MESSAGE], int(sort), files
    return *row, checksum(*row)


def _touches(entries: Sequence[RawCommit], first: int) -> list[tuple[str, int, str]]:
    by_path = defaultdict(list)
    for n, entry in enumerate(entries, first):
        for path, status in zip(entry.paths, entry.statuses, strict=True):
            by_path[path].append(f'"{n}":"{status}"')
    return [(to_column(path), first, f"{{{','.join(by_path[path])}}}") for path in sorted(by_path)]


def _move(move: Move, n: int) -> tuple[int | str, ...]:
    return to_column(move.new), n, to_column(move.old), to_column(basename(move.old)), int(move.is_split)

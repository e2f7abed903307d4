"""Reads commits from git into the cache, each once."""

import sqlite3
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from posixpath import basename

from contextgate.git.log import BATCH, Entry, ancestors, read_entries
from contextgate.git.repository import Repository
from contextgate.records.cache import select_in
from contextgate.records.history.messages import MAX_MESSAGE, Sort
from contextgate.records.history.moves import Move, find_moves
from contextgate.records.history.progress import Progress
from contextgate.records.history.sorting import classify
from contextgate.records.history.tables import checksum, to_column

SMALL_COMMIT = 20  # files
READERS = 2  # batches that git reads while Python stores another
MAX_TIME = 253_402_214_400  # the last day that datetime can hold

_Read = tuple[list[Entry], list[Move]]


def index(db: sqlite3.Connection, repository: Repository, era: str, tip: str, known: Iterable[str]) -> None:
    """Store all that `tip` reaches. `known` are commits that are stored already."""
    commits = ancestors(repository, tip, known)
    # Another process, or a run that was interrupted, may have stored some of them.
    stored = _positions(db, era, commits)
    commits = [sha for sha in commits if sha not in stored]
    progress = Progress("Reading git history", len(commits))
    batches = [commits[start : start + BATCH] for start in range(0, len(commits), BATCH)]
    for entries, moves in _read_ahead(repository, batches):
        _store(db, era, entries, moves)
        progress.advance(len(entries))


def _read_ahead(repository: Repository, batches: Sequence[Sequence[str]]) -> Iterator[_Read]:
    if len(batches) < 2:
        yield from (_read(repository, batch) for batch in batches)
        return
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(READERS) as readers:
        pending = deque(readers.submit(_read, repository, batch) for batch in batches[:READERS])
        for batch in batches[READERS:]:
            pending.append(readers.submit(_read, repository, batch))
            yield pending.popleft().result()
        yield from (future.result() for future in pending)


def _read(repository: Repository, batch: Sequence[str]) -> _Read:
    entries = read_entries(repository, batch[::-1])
    return entries[::-1], list(find_moves(repository, entries))


def _positions(db: sqlite3.Connection, era: str, commits: Sequence[str]) -> dict[str, int]:
    return dict(
        select_in(db, "SELECT sha, position FROM commits WHERE era = ? AND sha IN ({})", commits, era)
    )


def _store(db: sqlite3.Connection, era: str, entries: Sequence[Entry], moves: Sequence[Move]) -> None:
    described = {entry.sha: _describe(entry) for entry in entries}
    outside = {parent for entry in entries for parent in entry.parents if parent not in described}
    with db:
        db.execute("BEGIN IMMEDIATE")
        positions = _positions(db, era, [*outside, *described])
        if not outside <= positions.keys():
            raise sqlite3.DatabaseError("index.db has lost commits")
        entries = [entry for entry in entries if entry.sha not in positions]
        [first] = db.execute("SELECT coalesce(max(n), 0) + 1 FROM commits").fetchone()
        numbers = {entry.sha: n for n, entry in enumerate(entries, first)}
        for entry in entries:
            after = [positions[parent] + 1 for parent in entry.parents]
            positions[entry.sha] = max([described[entry.sha][0], *after])
        rows = [(sha, positions[sha], *described[sha]) for sha in numbers]
        db.executemany(
            "INSERT INTO commits VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            ((n, era, *row, checksum(*row)) for n, row in enumerate(rows, first)),
        )
        db.executemany(
            "INSERT OR IGNORE INTO touches VALUES (?, ?, ?)",
            ((to_column(f.path), numbers[entry.sha], f.status) for entry in entries for f in entry.files),
        )
        db.executemany(
            "INSERT OR IGNORE INTO moves VALUES (?, ?, ?, ?, ?)",
            (
                (to_column(new), numbers[sha], to_column(old), to_column(basename(old)), int(is_split))
                for sha, old, new, is_split in moves
                if sha in numbers
            ),
        )


def _describe(entry: Entry) -> tuple[int, str, str, int, str]:
    """The columns from `time` on."""
    is_small = len(entry.files) <= SMALL_COMMIT
    sort = classify(entry.message) if len(entry.parents) == 1 else Sort.ROUTINE
    if sort in (Sort.FIX, Sort.REMOVAL) and not is_small:
        sort = Sort.ROUTINE
    files = to_column("\0".join([f.status + f.path for f in entry.files])) if is_small else ""
    time = min(max(entry.time, 0), MAX_TIME)
    return time, " ".join(entry.parents), entry.message[:MAX_MESSAGE], sort.value, files

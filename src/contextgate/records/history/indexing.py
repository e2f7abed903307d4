"""Brings commits into the cache, each once, and works out which of them a given commit reaches.

Rows are only ever added, parents first, so a stored commit's ancestors are all stored too.
"""

import hashlib
import os
import sqlite3
from collections import deque
from collections.abc import Iterator, Sequence
from posixpath import basename

from contextgate.git.log import BATCH, Entry, ancestors, read_entries
from contextgate.git.repository import Repository
from contextgate.records.cache import select_in
from contextgate.records.history.messages import MAX_MESSAGE, Sort, classify
from contextgate.records.history.moves import Move, find_moves
from contextgate.records.history.progress import Progress

SMALL_COMMIT = 20  # files
READERS = 2  # batches that git reads while Python stores another
KEPT_TIPS = 64
MAX_TIME = 253_402_214_400  # the last day that datetime can hold

# `position` is the commit's time, pushed past its parents', so that every clone orders commits alike.
SCHEMA = """
CREATE TABLE IF NOT EXISTS commits (
    n INTEGER PRIMARY KEY, era, sha, position, time, parents, message, sort, files, UNIQUE (era, sha));
CREATE INDEX IF NOT EXISTS commits_by_sort ON commits (sort) WHERE sort > 0;
CREATE TABLE IF NOT EXISTS touches (path, n, status, PRIMARY KEY (path, n)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS moves (new, n, old, old_name, is_split, PRIMARY KEY (new, n, old)) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS moves_by_old ON moves (old);
CREATE INDEX IF NOT EXISTS moves_by_old_name ON moves (old_name);
CREATE TABLE IF NOT EXISTS tips (era, sha, reach, UNIQUE (era, sha));
"""
_KEPT = "SELECT reach FROM tips WHERE era = ? AND sha = ?"

_Read = tuple[list[Entry], list[Move]]


def to_column(path: str) -> str:
    """A file's name need not be UTF-8, and SQLite's text must be: keep each byte as a character."""
    return path if path.isascii() else os.fsencode(path).decode("latin-1")


def from_column(text: str) -> str:
    return text if text.isascii() else os.fsdecode(text.encode("latin-1"))


def era_of(repository: Repository) -> str:
    """Names how much of history the clone holds. Once it is deepened, the same ids tell another story."""
    if not (cut := repository.shallow_commits()) and not repository.is_partial:
        return ""
    return hashlib.sha256(f"{cut} {repository.is_partial}".encode()).hexdigest()[:8]


def reach_of(db: sqlite3.Connection, repository: Repository, era: str, tip: str) -> bytes:
    """A byte for each row of `commits`, which is 1 where `tip` reaches it. Indexes what is missing."""
    if row := db.execute(_KEPT, (era, tip)).fetchone():
        return bytes(row[0])
    tips = {sha for (sha,) in db.execute("SELECT sha FROM tips WHERE era = ?", (era,))}
    if not _positions(db, era, [tip]):
        _index(db, repository, era, ancestors(repository, tip, tips))
    reach = _walk(db, era, tip, tips)
    with db:
        latest = db.execute("REPLACE INTO tips VALUES (?, ?, ?)", (era, tip, reach)).lastrowid
        db.execute("DELETE FROM tips WHERE rowid <= ? - ?", (latest, KEPT_TIPS))
    return reach


def _positions(db: sqlite3.Connection, era: str, commits: Sequence[str]) -> dict[str, int]:
    return dict(
        select_in(db, "SELECT sha, position FROM commits WHERE era = ? AND sha IN ({})", commits, era)
    )


def _index(db: sqlite3.Connection, repository: Repository, era: str, commits: Sequence[str]) -> None:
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
        db.executemany(
            "INSERT INTO commits VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            ((n, era, sha, positions[sha], *described[sha]) for sha, n in numbers.items()),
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


def _walk(db: sqlite3.Connection, era: str, tip: str, kept: set[str]) -> bytes:
    """Mark the commit's ancestors, newest first, and take over what is known at any kept tip on the way."""
    [last] = db.execute("SELECT n FROM commits WHERE era = ? AND sha = ?", (era, tip)).fetchone()
    reach = bytearray(last + 1)
    wanted = {tip}
    rows = db.execute(
        "SELECT n, sha, parents FROM commits WHERE n <= ? AND +era = ? ORDER BY n DESC", (last, era)
    )
    for n, sha, parents in rows:
        if sha in wanted:
            wanted.remove(sha)
            known = sha in kept and db.execute(_KEPT, (era, sha)).fetchone()
            if known:
                merged = int.from_bytes(reach, "little") | int.from_bytes(known[0], "little")
                reach[:] = merged.to_bytes(len(reach), "little")
            elif not reach[n]:
                reach[n] = 1
                wanted.update(parents.split())
            if not wanted:
                break
    rows.close()
    return bytes(reach)

"""History's tables in the cache, and which of their rows a given commit reaches.

Commits are only ever added, parents first, so a stored commit's ancestors are all stored too.
"""

import hashlib
import os
import sqlite3
import zlib
from collections.abc import Callable

from contextgate.git.repository import Repository

KEPT_TIPS = 64  # commits whose reach is remembered

# `position` is the commit's time, pushed past its parents', so that every clone orders commits alike.
# `statuses` is a JSON object: the status that each commit of a batch, known by its `n`, gave the path.
# `unexamined` are the commits that may have moves, which have not been looked for yet.
SCHEMA = """
CREATE TABLE IF NOT EXISTS commits (
    n INTEGER PRIMARY KEY, clone_key, sha, position, time, parents, message, sort, files, checksum,
    UNIQUE (clone_key, sha));
CREATE INDEX IF NOT EXISTS commits_by_sort ON commits (sort) WHERE sort > 0;
CREATE TABLE IF NOT EXISTS touches (path, batch, statuses, PRIMARY KEY (path, batch)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS moves (new, n, old, old_name, is_split, PRIMARY KEY (new, n, old)) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS moves_by_old ON moves (old);
CREATE INDEX IF NOT EXISTS moves_by_old_name ON moves (old_name);
CREATE TABLE IF NOT EXISTS unexamined (n INTEGER PRIMARY KEY);
CREATE TABLE IF NOT EXISTS tips (clone_key, sha, reach, UNIQUE (clone_key, sha));
"""
TOUCHES = "(SELECT touches.path, 0 + key AS n, value AS status FROM touches, json_each(statuses))"
_NUMBER = "SELECT n FROM commits WHERE clone_key = ? AND sha = ?"


def checksum(sha: str, position: int, time: int, parents: str, message: str, sort: int, files: str) -> int:
    """Of a commit's row. SQLite notices damage to its own structure, but not to the values in it."""
    return zlib.crc32(f"{sha} {position} {time} {parents} {message} {sort} {files}".encode())


def to_column(path: str) -> str:
    """A file's name need not be UTF-8, and SQLite's text must be: keep each byte as a character."""
    return path if path.isascii() else os.fsencode(path).decode("latin-1")


def from_column(text: str) -> str:
    return text if text.isascii() else os.fsdecode(text.encode("latin-1"))


def clone_key_of(repository: Repository) -> str:
    """Names how much of history the clone holds. Once it is deepened, the same ids tell another story."""
    if not (cut := repository.shallow_commits()) and not repository.is_partial:
        return ""
    return hashlib.sha256(f"{cut} {repository.is_partial}".encode()).hexdigest()[:8]


def reach_of(db: sqlite3.Connection, clone_key: str, tip: str, index: Callable[[set[str]], int]) -> bytes:
    """A byte for each row of `commits`, which is 1 where `tip` reaches it.

    If `tip` is not stored, `index` is called to store it, with some commits that are.
    It gives a number of commits that `tip` is sure to reach.
    """
    if reach := _kept(db, clone_key, tip):
        return reach
    tips = {sha for (sha,) in db.execute("SELECT sha FROM tips WHERE clone_key = ?", (clone_key,))}
    read = 0 if db.execute(_NUMBER, (clone_key, tip)).fetchone() else index(tips)
    [last] = db.execute(_NUMBER, (clone_key, tip)).fetchone()
    # If the tip reaches as many commits as there are up to it, it reaches them all.
    reach = b"\0" + b"\1" * last if read == last else _walk(db, clone_key, tip, last, tips)
    with db:
        latest = db.execute(
            "REPLACE INTO tips VALUES (?, ?, ?)", (clone_key, tip, zlib.compress(reach))
        ).lastrowid
        db.execute("DELETE FROM tips WHERE rowid <= ? - ?", (latest, KEPT_TIPS))
    return reach


def _kept(db: sqlite3.Connection, clone_key: str, tip: str) -> bytes:
    row = db.execute("SELECT reach FROM tips WHERE clone_key = ? AND sha = ?", (clone_key, tip)).fetchone()
    return zlib.decompress(row[0]) if row else b""


def _walk(db: sqlite3.Connection, clone_key: str, tip: str, last: int, kept: set[str]) -> bytes:
    """Mark the commit's ancestors, newest first, and take over what is known at any kept tip on the way."""
    reach = bytearray(last + 1)
    wanted = {tip}
    rows = db.execute(
        "SELECT n, sha, parents FROM commits WHERE n <= ? AND +clone_key = ? ORDER BY n DESC",
        (last, clone_key),
    )
    for n, sha, parents in rows:
        if sha in wanted:
            wanted.remove(sha)
            if sha in kept and (known := _kept(db, clone_key, sha)):
                merged = int.from_bytes(reach, "little") | int.from_bytes(known, "little")
                reach[:] = merged.to_bytes(len(reach), "little")
            elif not reach[n]:
                reach[n] = 1
                wanted.update(parents.split())
            if not wanted:
                break
    rows.close()
    return bytes(reach)

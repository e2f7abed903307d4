"""index.db: what was worked out from files and commits. Losing it costs time and nothing else."""

import json
import os
import sqlite3
import threading
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

from contextgate import __version__
from contextgate.paths import make_home

T = TypeVar("T")

BUSY_TIMEOUT_S = 20

# All the code that shapes what is cached. A test follows the imports, so that none escapes this list.
_SHAPING_CODE = ("*.py", "git/**/*.py", "history/**/*.py", "records/**/*.py")
_ENTRIES = "CREATE TABLE IF NOT EXISTS entries (space, key, value, checksum, PRIMARY KEY (space, key));"


class Cache:
    """A store that threads and processes share, and that may forget anything at any moment.

    A file that is damaged or was written by other code is replaced. Memory stands in for a read-only one.
    """

    _db: sqlite3.Connection | None
    _pid: int

    def __init__(self, home: Path) -> None:
        self.file = home / "index.db"
        self._in_memory = False
        self._inherited: list[sqlite3.Connection | None] = []
        self._start_in_this_process()

    @property
    def is_on_disk(self) -> bool:
        """Whether other processes see what is stored, as far as is known yet."""
        return self._inode is not None and not self._in_memory

    def get(self, space: str, keys: Iterable[str]) -> dict[str, Any]:
        """The values that are stored under these keys. A key that has none is left out."""
        wanted = {_stored(key): key for key in keys}
        query = "SELECT key, value, checksum FROM entries WHERE space = ? AND key IN ({})"
        rows = self.run(lambda db: list(select_in(db, query, wanted, space)))
        return {
            wanted[key]: json.loads(value)
            for key, value, checksum in rows
            if key in wanted and isinstance(value, bytes) and zlib.crc32(key + value) == checksum
        }

    def put(self, space: str, values: Mapping[str, Any]) -> None:
        """Store JSON values, in one transaction."""
        pairs = [(_stored(key), json.dumps(value).encode()) for key, value in values.items()]
        rows = [(space, key, value, zlib.crc32(key + value)) for key, value in pairs]
        if rows:
            self.run(lambda db: db.executemany("REPLACE INTO entries VALUES (?, ?, ?, ?)", rows))

    def run(self, work: Callable[[sqlite3.Connection], T], schema: str = "") -> T:
        """Call `work` and commit. If the file fails under it, it is called again on an empty one.

        `schema` is a script of `CREATE ... IF NOT EXISTS` statements for the tables that `work` uses.
        """
        if self._pid != os.getpid():
            self._inherited.append(self._db)  # closing it could roll back the parent's transaction
            self._start_in_this_process()
        with self._lock:
            if self._working:  # only the outermost call can start again
                return work(self._connect(schema))
            for remedy in (self._discard, self._move_to_memory):
                try:
                    return self._attempt(work, schema)
                except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
                    is_busy = getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY
                    self._move_to_memory() if is_busy else remedy()
            return self._attempt(work, schema)

    def close(self) -> None:
        """Let go of the file. A later call opens it again."""
        if self._pid == os.getpid():
            with self._lock:
                db, self._db = self._db, None
                if db:
                    db.close()

    def _start_in_this_process(self) -> None:
        self._lock = threading.RLock()
        self._db = None
        self._schemas: set[str] = set()
        self._inode: int | None = None
        self._working = False
        self._pid = os.getpid()

    def _attempt(self, work: Callable[[sqlite3.Connection], T], schema: str) -> T:
        self._working = True
        try:
            with self._connect(schema) as db:
                return work(db)
        finally:
            self._working = False

    def _connect(self, schema: str) -> sqlite3.Connection:
        if self._db is None:
            self._schemas = {""}
            self._db = sqlite3.connect(
                self._place(), timeout=BUSY_TIMEOUT_S, isolation_level="IMMEDIATE", check_same_thread=False
            )
            self._inode = self._current_inode()
            _prepare(self._db)
        if schema not in self._schemas:
            self._db.executescript(schema)
            self._schemas.add(schema)
        return self._db

    def _place(self) -> Path | str:
        if not self._in_memory:
            with suppress(OSError):
                make_home(self.file.parent)
                return self.file
        return ":memory:"

    def _current_inode(self) -> int | None:
        with suppress(OSError):
            return self.file.stat().st_ino
        return None

    def _discard(self) -> None:
        if self._inode == self._current_inode():  # else another process has already replaced it
            with suppress(OSError):
                self.file.unlink()
        self.close()

    def _move_to_memory(self) -> None:
        self.close()
        self._in_memory = True


def shaping_files(package: Path) -> list[Path]:
    """The source files whose code decides what is cached."""
    return sorted(file for pattern in _SHAPING_CODE for file in package.glob(pattern))


@cache
def code_version(package: Path = Path(__file__).parent) -> int:
    """A checksum of that code, from 1 to 2**31 - 1. Two installs from git can share a version number."""
    checksum = zlib.crc32(__version__.encode())
    for file in shaping_files(package):
        with suppress(OSError):  # an editor's lock file, or an upgrade under way
            checksum = zlib.crc32(file.read_bytes(), checksum)
    return checksum >> 1 or 1


def _prepare(db: sqlite3.Connection) -> None:
    # The default rollback journal stays: write-ahead files would outlive an index.db that is deleted in use.
    db.execute("PRAGMA synchronous = OFF")
    db.execute("PRAGMA cache_size = -16000")
    db.execute("PRAGMA cell_size_check = ON")
    ours = code_version()
    [found] = db.execute("PRAGMA user_version").fetchone()
    if found == 0:
        db.executescript(f"BEGIN IMMEDIATE; {_ENTRIES} PRAGMA user_version = {ours}; COMMIT;")
    elif found != ours:
        raise sqlite3.DatabaseError("index.db was written by other code")


def select_in(db: sqlite3.Connection, query: str, values: Iterable[Any], *first: Any) -> Iterator[Any]:
    """The rows of a query whose `IN ({})` holds any number of values. `first` are its earlier parameters."""
    listed = list(values)
    for start in range(0, len(listed), 900):
        some = listed[start : start + 900]
        yield from db.execute(query.format(",".join("?" * len(some))), (*first, *some))


def insert_rows(db: sqlite3.Connection, table: str, rows: Sequence[Sequence[Any]]) -> None:
    """Add the rows whose keys are new, many to a statement: after each, a thread has to wait its turn."""
    for start in range(0, len(rows), 90):
        some = rows[start : start + 90]
        values = ",".join([f"({','.join('?' * len(some[0]))})"] * len(some))
        db.execute(f"INSERT OR IGNORE INTO {table} VALUES {values}", list(chain.from_iterable(some)))


def _stored(key: str) -> bytes:
    return key.encode(errors="surrogatepass")  # a file's name need not be UTF-8

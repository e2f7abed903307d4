"""The journal on SQLite: how its connection is kept, and how a commit is synced."""

import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache, cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from contextgate.journal.clock import Clock
from contextgate.journal.sql import Execute, executing_on
from contextgate.paths import make_home

if TYPE_CHECKING:
    from sqlalchemy import Connection, Dialect, Engine

TIMEOUT_S = 15


class SQLite:
    """One connection that threads take turns on. Writers must queue anyway, and a lock is a fair queue.

    SQLAlchemy is put around that connection only when someone asks for it.
    """

    def __init__(self, file: Path | None, timeout_s: float, clock: Clock) -> None:
        self._file = file
        # SQL's `now()`: read once in a turn, when the statement has its lock. It runs no Python code, since
        # SQLite would turn the exception of a signal, such as Ctrl-C, into an error of its own.
        self._now = cache(clock.wall or time.time)
        self._path = str(self._file)
        self._timeout_s = timeout_s
        self._turn = threading.RLock()
        self._driver: sqlite3.Connection | None = None
        self._connection: Connection | None = None
        self._inode: int | None = None
        self._durable: bool | None = None

    @property
    def dialect(self) -> "Dialect":
        return self._engine.dialect

    @contextmanager
    def connect(self) -> Iterator["Connection"]:
        self._wait_for_turn()
        try:
            self._connected()
            self._connection = self._connection or self._engine.connect()
            yield self._connection
        finally:
            self._turn.release()

    @contextmanager
    def write_sql(self, durable: bool) -> Iterator[Execute]:
        self._wait_for_turn()
        try:
            driver = self._connected()
            self._set_durable(driver, durable)
            with driver:
                driver.execute("BEGIN IMMEDIATE")
                yield executing_on(driver)
        finally:
            self._turn.release()

    def begin(self, connection: "Connection", durable: bool) -> None:
        self._set_durable(self._connected(), durable)
        connection.exec_driver_sql("BEGIN IMMEDIATE")

    def migrating(self, connection: "Connection") -> AbstractContextManager[None]:
        """Shut other migrations out, which the transaction has done already."""
        return nullcontext()

    def run(self, sql: str, values: Any, durable: bool | None = None) -> list[Any]:
        self._wait_for_turn()
        try:
            driver = self._connected()
            if durable is not None:
                self._set_durable(driver, durable)
            cursor = driver.execute(sql, values)
            if cursor.description is None and durable is not None:  # quicker than RETURNING
                return [(cursor.lastrowid, now := self._now(), now)] * cursor.rowcount
            return cursor.fetchall()
        finally:
            self._turn.release()

    def close(self) -> None:
        with self._turn:
            if self._connection:
                self._connection.close()
            if self._driver:
                self._driver.close()
            self._connection = self._driver = None

    def before_fork(self) -> None:
        # A child inherits SQLite's record of its file locks but not the locks, so its commits could vanish.
        self._turn.acquire()
        if self._file:
            self.close()

    def after_fork(self, *, in_child: bool) -> None:
        self._turn.release()

    def _wait_for_turn(self) -> None:
        # Those ahead in the queue may each be waiting for another process.
        if not (self._turn.acquire(False) or self._turn.acquire(timeout=2 * self._timeout_s + 1)):
            raise TimeoutError("database is locked")
        self._now.cache_clear()

    @cached_property
    def _engine(self) -> "Engine":
        from sqlalchemy import NullPool, create_engine

        return create_engine(
            "sqlite://",
            creator=self._connected,
            poolclass=NullPool,
            isolation_level="AUTOCOMMIT",
            hide_parameters=True,
        )

    def _connected(self) -> sqlite3.Connection:
        self._check_file()
        if self._connection is not None and self._connection.invalidated:  # it has closed the driver
            self._connection = self._driver = None
        if self._driver is None:
            self._driver = self._open()
        return self._driver

    def _open(self) -> sqlite3.Connection:
        if self._file:
            make_home(self._file.parent)
        driver = sqlite3.connect(
            self._file or ":memory:", timeout=self._timeout_s, isolation_level=None, check_same_thread=False
        )
        try:
            driver.execute("PRAGMA page_size = 1024")  # for a new file: a commit syncs whole pages
            self._switch_to_wal(driver)
            driver.execute("PRAGMA wal_autocheckpoint = 4000")  # the usual 4 MB, in these pages
            driver.execute("PRAGMA fullfsync = ON")  # on macOS a plain sync stops at the drive's cache
            driver.execute("PRAGMA temp_store = MEMORY")  # RETURNING makes a temporary table each time
            driver.create_function("now", 0, self._now)
        except BaseException:
            driver.close()
            raise
        self._inode = self._file.stat().st_ino if self._file else None
        self._durable = None
        return driver

    def _switch_to_wal(self, driver: sqlite3.Connection) -> None:
        """Turn on the write-ahead log. Of processes that do so at once, SQLite fails the losers unwaited."""
        switch = partial(driver.execute, "PRAGMA journal_mode = WAL")
        try:
            switch().fetchall()
        except sqlite3.OperationalError as error:
            if not _is_busy(error):
                raise
            from tenacity import Retrying, retry_if_exception, stop_after_delay, wait_fixed

            stop = stop_after_delay(self._timeout_s)
            retrying = Retrying(
                retry=retry_if_exception(_is_busy), stop=stop, wait=wait_fixed(0.01), reraise=True
            )
            retrying(switch).fetchall()

    def _check_file(self) -> None:
        """Refuse a file that was deleted. SQLite would go on writing to it, unseen by other processes."""
        if self._file is None or self._inode is None:
            return
        try:
            is_same = os.stat(self._path).st_ino == self._inode  # noqa: PTH116 - on the path of every call
        except FileNotFoundError:
            is_same = False
        if not is_same:
            raise OSError("its file was deleted or replaced while in use")

    def _set_durable(self, driver: sqlite3.Connection, durable: bool) -> None:
        if durable != self._durable:
            driver.execute("PRAGMA synchronous = FULL" if durable else "PRAGMA synchronous = NORMAL")
            self._durable = durable


def _is_busy(error: BaseException) -> bool:
    return isinstance(error, sqlite3.OperationalError) and error.sqlite_errorname.startswith("SQLITE_BUSY")

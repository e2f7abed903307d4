"""What differs between SQLite and PostgreSQL: how connections are kept, and how a commit is synced.

Connections are in autocommit mode, so a single statement costs a single round trip.
"""

import os
import select
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import URL, Connection, Dialect, NullPool, create_engine, event
from sqlalchemy.dialects import sqlite
from sqlalchemy.exc import DisconnectionError

from contextgate.errors import InvalidInput, missing_extra
from contextgate.journal.urls import file_of
from contextgate.paths import make_home

TIMEOUT_S = 15
_UNSYNCED = "set_config('synchronous_commit', 'off', true)"


class SQLite:
    """One connection that threads take turns on. Writers must queue anyway, and a lock is a fair queue."""

    def __init__(self, url: URL) -> None:
        self._file = file_of(url)
        self._timeout_s = _timeout(url)
        self._engine = create_engine(
            "sqlite://",
            creator=self._open,
            poolclass=NullPool,
            isolation_level="AUTOCOMMIT",
            hide_parameters=True,
        )
        self.dialect = sqlite.dialect()
        self._turn = threading.RLock()
        self._connection: Connection | None = None
        self._inode: int | None = None
        self._durable: bool | None = None

    @contextmanager
    def connect(self) -> Iterator[Connection]:
        self._wait_for_turn()
        try:
            yield self._connected()
        finally:
            self._turn.release()

    def begin(self, connection: Connection, durable: bool) -> None:
        self._set_durable(durable)
        connection.exec_driver_sql("BEGIN IMMEDIATE")

    def run(self, sql: str, values: Any, durable: bool | None) -> list[Any]:
        self._wait_for_turn()
        try:
            self._connected()
            if durable is not None:
                self._set_durable(durable)
            return self._driver.execute(sql, values).fetchall()
        finally:
            self._turn.release()

    def close(self) -> None:
        with self._turn:
            if self._connection:
                self._connection.close()
            self._connection = None

    def before_fork(self) -> None:
        # A child inherits SQLite's record of its file locks but not the locks, so its commits could vanish.
        self._turn.acquire()
        if self._file:
            self.close()

    def after_fork(self, *, in_child: bool) -> None:
        self._turn.release()

    def _wait_for_turn(self) -> None:
        # Those ahead in the queue may each be waiting for another process.
        if not self._turn.acquire(timeout=2 * self._timeout_s + 1):
            raise TimeoutError("database is locked")

    def _connected(self) -> Connection:
        self._check_file()
        if self._connection is None or self._connection.invalidated:
            self._connection = self._engine.connect()
        return self._connection

    def _open(self) -> sqlite3.Connection:
        if self._file:
            make_home(self._file.parent)
        driver = sqlite3.connect(self._file or ":memory:", timeout=self._timeout_s, check_same_thread=False)
        try:
            driver.execute("PRAGMA page_size = 1024")  # for a new file: a commit syncs whole pages
            self._switch_to_wal(driver)
            driver.execute("PRAGMA wal_autocheckpoint = 4000")  # the usual 4 MB, in these pages
            driver.execute("PRAGMA fullfsync = ON")  # on macOS a plain sync stops at the drive's cache
            driver.execute("PRAGMA temp_store = MEMORY")  # RETURNING makes a temporary table each time
        except BaseException:
            driver.close()
            raise
        self._inode = self._file.stat().st_ino if self._file else None
        self._driver, self._durable = driver, None
        return driver

    def _switch_to_wal(self, driver: sqlite3.Connection) -> None:
        """When several processes switch a new file at once, SQLite fails the losers without waiting."""
        deadline = time.monotonic() + self._timeout_s
        while True:
            try:
                driver.execute("PRAGMA journal_mode = WAL").fetchall()
                return
            except sqlite3.OperationalError as error:
                if not error.sqlite_errorname.startswith("SQLITE_BUSY") or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)

    def _check_file(self) -> None:
        """SQLite would go on writing to a deleted file, which no other process can see."""
        if self._file is None or self._inode is None:
            return
        try:
            is_same = os.stat(self._file).st_ino == self._inode  # noqa: PTH116 - on the path of every call
        except FileNotFoundError:
            is_same = False
        if not is_same:
            raise OSError("its file was deleted or replaced while in use")

    def _set_durable(self, durable: bool) -> None:
        if durable != self._durable:
            self._driver.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
            self._durable = durable


class PostgreSQL:
    def __init__(self, url: URL) -> None:
        # Without the last three, a server that vanishes would hold a worker for a quarter of an hour or more.
        defaults = {
            "client_encoding": "utf8",
            "connect_timeout": TIMEOUT_S,
            "keepalives_idle": TIMEOUT_S,
            "tcp_user_timeout": 2000 * TIMEOUT_S,
        }
        try:
            self._engine = create_engine(
                url,
                connect_args={name: value for name, value in defaults.items() if name not in url.query},
                isolation_level="AUTOCOMMIT",
                pool_use_lifo=True,
                hide_parameters=True,
            )
        except ImportError as error:
            raise missing_extra("postgres", "A journal on PostgreSQL") from error
        self.dialect: Dialect = type(self._engine.dialect)(paramstyle="numeric_dollar")  # type: ignore[call-arg]
        self._spare: list[Any] = []  # kept out of the pool, whose checkout costs about as much as a statement
        self._inherited: list[object] = []
        event.listen(self._engine, "connect", _set_up_session)
        event.listen(self._engine, "checkout", _refuse_if_hung_up)

    def connect(self) -> Connection:
        return self._engine.connect()

    def begin(self, connection: Connection, durable: bool) -> None:
        connection.exec_driver_sql("BEGIN" if durable else f"BEGIN; SELECT {_UNSYNCED}")

    def run(self, sql: str, values: Any, durable: bool | None) -> list[Any]:
        pooled: Any = self._take_spare() or self._engine.raw_connection()
        try:
            cursor, sql = _cursor_for(pooled, sql, durable)
            rows: list[Any] = cursor.execute(sql, values, binary=True).fetchall()
            return rows
        finally:
            if pooled.driver_connection.closed:
                pooled.invalidate()
            elif self._spare:
                pooled.close()
            else:
                self._spare.append(pooled)

    def close(self) -> None:
        while pooled := self._take_spare():
            pooled.close()
        self._engine.dispose()

    def before_fork(self) -> None:
        """The parent keeps its connections."""

    def after_fork(self, *, in_child: bool) -> None:
        if in_child:
            self._inherited += [self._engine.pool, self._spare]  # the parent's to use and to close
            self._spare = []
            self._engine.dispose(close=False)

    def _take_spare(self) -> Any:
        try:
            pooled = self._spare.pop()
        except IndexError:
            return None
        if _has_hung_up(pooled.driver_connection):
            pooled.invalidate()
            return self._take_spare()
        return pooled


def _cursor_for(pooled: Any, sql: str, durable: bool | None) -> tuple[Any, str]:
    """A cursor keeps its adapters for as long as it is given the very same string."""
    if (sql, durable) not in pooled.info:
        from psycopg import RawCursor

        # A write ends in RETURNING, where the setting rides along for free.
        final = f"{sql}, {_UNSYNCED}" if durable is False else sql
        pooled.info[sql, durable] = (RawCursor(pooled.driver_connection), final)
    found: tuple[Any, str] = pooled.info[sql, durable]
    return found


def _timeout(url: URL) -> float:
    given = str(url.query.get("timeout", TIMEOUT_S))
    if not given.replace(".", "", 1).isdecimal() or float(given) > 86_400:
        raise InvalidInput(f"The database URL has timeout={given}.", "Give seconds, up to a day.")
    return float(given)


def _set_up_session(driver: Any, _record: object) -> None:
    """Do not depend on the server's defaults, and let no paused worker hold a row for ever."""
    driver.execute(
        "SET default_transaction_isolation = 'read committed';"
        f"SET lock_timeout = '{4 * TIMEOUT_S}s';"
        f"SET idle_in_transaction_session_timeout = '{2 * TIMEOUT_S}s';"
        "SELECT set_config('synchronous_commit', 'on', false)"
        " WHERE current_setting('synchronous_commit') = 'off'"
    )


def _refuse_if_hung_up(driver: Any, *_: object) -> None:
    if _has_hung_up(driver):
        raise DisconnectionError


def _has_hung_up(driver: Any) -> bool:
    """An idle connection has something to read only if the server said goodbye. This costs no round trip."""
    socket = select.poll()
    socket.register(driver.fileno(), select.POLLIN)
    return bool(socket.poll(0))

"""The journal on PostgreSQL, reached directly or through a pooler in any mode.

Behind a pooler, each transaction may get another session. So whatever a write depends on is set inside its
own transaction, and statements are prepared only on a direct connection.
"""

import secrets
import select
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import psycopg
from psycopg import generators
from psycopg.adapt import PyFormat, Transformer
from psycopg.pq import ExecStatus, Format
from psycopg.pq.abc import PGresult
from sqlalchemy import URL, Connection, Dialect, create_engine, event
from sqlalchemy.exc import DisconnectionError
from tenacity import Retrying, retry_if_exception_type, stop_after_delay, wait_random

from contextgate.journal.urls import timeout_of

T = TypeVar("T")

_SHORT_DEADLINE_S = 2  # also the least that libpq takes as a `connect_timeout`
_MIGRATION_DEADLINE_S = 600
_UNSYNCED = "set_config('synchronous_commit', 'off', true)"
_SYNCED = (
    "CASE current_setting('synchronous_commit')"
    " WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END"
)
# The server ends the transaction of a paused worker before the default deadline of those who wait for it.
_BEGIN = (
    "BEGIN ISOLATION LEVEL READ COMMITTED;"
    "SET LOCAL idle_in_transaction_session_timeout = '10s';"
    "SET LOCAL lock_timeout = '60s';"
)


class PostgreSQL:
    """A pool of connections in autocommit mode, so that a single statement costs a single round trip."""

    def __init__(self, url: URL) -> None:
        self._deadline = _Deadline(timeout_of(url))
        self._engine = create_engine(
            url.difference_update_query(["timeout"]),
            isolation_level="AUTOCOMMIT",
            pool_use_lifo=True,
            pool_timeout=self._deadline.seconds,
            hide_parameters=True,
            use_native_hstore=False,
        )
        self.dialect: Dialect = type(self._engine.dialect)(paramstyle="numeric_dollar")  # type: ignore[call-arg]
        self._spare: list[Any] = []  # kept out of the pool, whose checkout costs about as much as a statement
        self._inherited: list[object] = []
        event.listen(self._engine, "do_connect", self._deadline.connect)
        event.listen(self._engine, "checkout", _refuse_if_stale)

    def connect(self) -> Connection:
        return self._engine.connect()

    def begin(self, connection: Connection, durable: bool) -> None:
        connection.exec_driver_sql(f"{_BEGIN}SELECT {_SYNCED if durable else _UNSYNCED}")

    @contextmanager
    def migrating(self, connection: Connection) -> Iterator[None]:
        """Shut other migrations out of this transaction, and give it the time that a large table needs."""
        driver: Any = connection.connection.driver_connection
        driver.deadline = _Deadline(max(_MIGRATION_DEADLINE_S, self._deadline.seconds))
        try:
            connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({int.from_bytes(b'ctxgate')})")
            yield
        finally:
            driver.deadline = self._deadline

    def run(self, sql: str, values: Any, durable: bool | None) -> list[Any]:
        try:
            return self._run(sql, values, durable)
        except psycopg.errors.SerializationFailure:  # behind a pooler, the server's isolation level applies
            retrying = Retrying(
                retry=retry_if_exception_type(psycopg.errors.SerializationFailure),
                stop=stop_after_delay(self._deadline.seconds),
                wait=wait_random(0, 0.01),
                reraise=True,
            )
            return retrying(self._run, sql, values, durable)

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

    def _run(self, sql: str, values: Any, durable: bool | None) -> list[Any]:
        pooled: Any = self._take_spare() or self._engine.raw_connection()
        try:
            rows: list[Any] = pooled.dbapi_connection.run(sql, values, durable)
            return rows
        finally:
            if pooled.dbapi_connection.closed:
                pooled.invalidate()
            elif self._spare:
                pooled.close()
            else:
                self._spare.append(pooled)

    def _take_spare(self) -> Any:
        try:
            pooled = self._spare.pop()
        except IndexError:
            return None
        if pooled.dbapi_connection.is_stale():
            pooled.invalidate()
            return self._take_spare()
        return pooled


class _Deadline:
    """How long to wait for the server. No setting of the server's or of TCP's helps with one that is frozen.

    A call that has failed goes on to clean up and to log. So that it does not wait the whole time again at
    each of those steps, the deadline is short for a while after it was missed.
    """

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._short_until = self.missed_at = float("-inf")

    @property
    def seconds(self) -> float:
        is_short = time.monotonic() < self._short_until
        return min(self._seconds, _SHORT_DEADLINE_S) if is_short else self._seconds

    def miss(self) -> None:
        self.missed_at = time.monotonic()
        if self.missed_at >= self._short_until:
            self._short_until = self.missed_at + self._seconds

    def connect(self, _dialect: object, _record: object, args: Any, given: dict[str, Any]) -> "_Connection":
        """Open a connection that keeps to this deadline. What the URL says overrides the defaults."""
        hosts = str(given.get("host", "")).count(",") + 1
        defaults: dict[str, Any] = {
            "client_encoding": "utf8",
            "connect_timeout": max(_SHORT_DEADLINE_S, int(self.seconds / hosts)),
            "keepalives_idle": 15,
        }
        if hosts > 1:  # a standby would answer from the past
            defaults["target_session_attrs"] = "read-write"
        try:
            driver = _Connection.connect(*args, **defaults | given, autocommit=True)
        except psycopg.errors.ConnectionTimeout:
            self.miss()
            raise
        driver.set_up(self)
        return driver


class _NoAnswer(psycopg.OperationalError):
    pass


class _Connection(psycopg.Connection[Any]):
    """A connection that closes itself when the server does not answer in time."""

    def set_up(self, deadline: _Deadline) -> None:
        self.deadline, self._opened_at = deadline, time.monotonic()
        self._transformer = Transformer(self)
        self._names: dict[bytes, bytes] = {}  # of the statements that `run` has prepared
        self._incoming = select.poll()
        self._incoming.register(self.fileno(), select.POLLIN)  # when idle, only a goodbye can be there
        # A pooler makes up the process id that it greets a client with.
        if self.execute("SELECT pg_backend_pid()").fetchone() == (self.info.backend_pid,):
            self.execute("SET default_transaction_isolation = 'read committed'")
        else:
            self.prepare_threshold = None

    def run(self, sql: str, values: Any, durable: bool | None) -> list[Any]:
        """Run one statement straight on libpq. A cursor would take about as long as the server does."""
        # A write ends in RETURNING, where the setting rides along for free.
        command = (sql if durable is None else f"{sql}, {_SYNCED if durable else _UNSYNCED}").encode()
        texts = self._transformer.dump_sequence(values, [PyFormat.TEXT] * len(values))
        if self.prepare_threshold is None:
            result = self._ask(self.pgconn.send_query_params, command, texts, result_format=Format.BINARY)
        else:
            result = self._ask_prepared(command, texts)
        self._transformer.set_pgresult(result)
        return self._transformer.load_rows(0, result.ntuples, tuple)

    def is_stale(self) -> bool:
        """Whether the server has hung up, or has failed to answer since this was opened. No round trip."""
        return bool(self._incoming.poll(0)) or self._opened_at < self.deadline.missed_at

    def wait(self, gen: Generator[Any, Any, T], *args: Any, **options: Any) -> T:
        try:
            return super().wait(self._in_time(gen), *args, **options)
        except _NoAnswer:
            self.deadline.miss()
            self.pgconn.finish()
            raise

    def _ask_prepared(self, command: bytes, texts: Any) -> PGresult:
        if name := self._names.get(command):
            try:
                return self._ask(self.pgconn.send_query_prepared, name, texts, result_format=Format.BINARY)
            except psycopg.errors.InvalidSqlStatementName:  # psycopg deallocates them all after a rollback
                self._names.clear()
        name = f"contextgate_{secrets.token_hex(8)}".encode()
        self._ask(self.pgconn.send_prepare, name, command)
        self._names[command] = name
        return self._ask(self.pgconn.send_query_prepared, name, texts, result_format=Format.BINARY)

    def _ask(self, send: Callable[..., None], *args: Any, **options: Any) -> PGresult:
        send(*args, **options)
        results: list[PGresult] = self.wait(generators.execute(self.pgconn))
        for result in results:  # a commit that fails is reported after the statement's rows
            if result.status not in (ExecStatus.TUPLES_OK, ExecStatus.COMMAND_OK):
                raise psycopg.errors.error_from_result(result, encoding=self.info.encoding)
        return results[0]

    def _in_time(self, exchange: Generator[Any, Any, T]) -> Generator[Any, Any, T]:
        """Pass on the steps of an exchange. On a silent socket, psycopg reports ten times a second."""
        began = time.monotonic()
        try:
            wanted = next(exchange)
            while True:
                ready = yield wanted
                # `ready` cannot tell: psycopg 3.2.10 and earlier say that a silent socket is readable.
                if time.monotonic() - began > (seconds := self.deadline.seconds) and not self._incoming.poll(
                    0
                ):
                    raise _NoAnswer(f"the server gave no answer within {seconds:g} s")
                wanted = exchange.send(ready)
        except StopIteration as finished:
            result: T = finished.value
            return result


def _refuse_if_stale(driver: _Connection, *_: object) -> None:
    if driver.is_stale():
        raise DisconnectionError

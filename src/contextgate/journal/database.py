"""Opens the journal's database and hands out short transactions on it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeAlias

from contextgate.errors import JournalError, missing_extra
from contextgate.journal import forks, revisions
from contextgate.journal.clock import Clock
from contextgate.journal.sql import Execute, executing_on
from contextgate.journal.sqlite import TIMEOUT_S, SQLite
from contextgate.text import one_line

if TYPE_CHECKING:
    from sqlalchemy import URL, ClauseElement, Connection

    from contextgate.journal.postgres import PostgreSQL

Backend: TypeAlias = "SQLite | PostgreSQL"

_OF_DATABASES = {"sqlalchemy.exc.SQLAlchemyError", "sqlite3.Error", "psycopg.Error"}


class Duplicate(JournalError):
    """A write would have broken a unique index."""


class Database:
    """Connects, and upgrades the schema, on first use. Safe across threads and forks.

    `at_default` says that nobody chose this location. `name` is fit to print: it holds no password.
    """

    def __init__(
        self, url: str | URL | Path, *, at_default: bool = False, clock: Clock | None = None
    ) -> None:
        self._url: URL | None = None  # reading one takes SQLAlchemy, which a file can do without
        self.file: Path | None
        if isinstance(url, Path):
            self.file = url.expanduser().absolute()
            self.name = str(self.file)
        else:
            from contextgate.journal.urls import file_of, name_of, parse_url

            self._url = parse_url(url)
            self.file, self.name = file_of(self._url), name_of(self._url)
        self.is_sqlite = self._url is None or self._url.drivername == "sqlite"
        self.at_default = at_default
        self.clock = clock or Clock()
        self._backend: Backend | None = None
        self._is_current = False
        self._compiled: dict[ClauseElement, tuple[str, list[str]]] = {}
        self._errors = _Errors(self.name)

    @classmethod
    def at(cls, file: Path, *, at_default: bool = False) -> Self:
        return cls(file, at_default=at_default)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """Give a connection on which each statement sees what is committed when it starts."""
        with self._errors, self._open().connect() as connection:
            yield connection

    @contextmanager
    def write(self, *, durable: bool = True) -> Iterator[Connection]:
        """Open a transaction. With `durable` false it survives a crash of the process, not of the host."""
        with self._errors, _transaction(self._open(), durable) as connection:
            yield connection

    @contextmanager
    def write_sql(self, *, durable: bool = True) -> Iterator[Execute]:
        """The same, for statements as text."""
        with self._errors:
            backend = self._open()
            if isinstance(backend, SQLite):
                with backend.write_sql(durable) as execute:
                    yield execute
            else:
                with _transaction(backend, durable) as connection:
                    yield executing_on(connection)

    def run(
        self, statement: ClauseElement, values: Mapping[str, Any], *, durable: bool | None = None
    ) -> list[Any]:
        """Run a constant statement in one round trip, straight on the driver, and give its rows as tuples.

        `values` holds each of its parameters. A write must say whether it is `durable`. One with no
        RETURNING gives its row's `seq`, `created_at` and `updated_at`, which hold only where it made them.
        """
        with self._errors:
            backend = self._open()
            if statement not in self._compiled:
                self._compiled[statement] = _compile(statement, backend)
            sql, names = self._compiled[statement]
            return backend.run(sql, [*map(values.__getitem__, names)], durable)

    def revision(self) -> str | None:
        with self._errors:
            return _revision_of(self._open())

    def close(self) -> None:
        """Give the connections back. Further use opens them again."""
        if backend := self._backend:
            backend.close()
        self._is_current = False  # a database in memory is now gone

    def _open(self) -> Backend:
        backend = self._backend or self._make_backend()
        if not self._is_current:
            found = _revision_of(backend)
            if found is None and isinstance(backend, SQLite):
                with backend.write_sql(True) as execute:
                    found = revisions.create_on_sqlite(execute)
            if revisions.is_behind(found, self.name):
                with forks.held_off:  # Alembic keeps its state in globals, so one journal goes at a time
                    revisions.upgrade(partial(_migration, backend), self.name)
            self._is_current = True
        return backend

    def _make_backend(self) -> Backend:
        with forks.held_off:
            if self._backend is None:
                self._backend = self._new_backend()
                forks.watch(self._backend)
            return self._backend

    def _new_backend(self) -> Backend:
        if self._url is None:
            return SQLite(self.file, TIMEOUT_S, self.clock)
        from contextgate.journal.urls import timeout_of

        return (
            SQLite(self.file, timeout_of(self._url), self.clock) if self.is_sqlite else _postgres(self._url)
        )


class _Errors:
    """Turns what the database raises in a block into a JournalError."""

    def __init__(self, journal: str) -> None:
        self._journal = journal

    def __enter__(self) -> None: ...

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        if error is None:
            return
        cause = getattr(error, "orig", None) or error
        kinds = {
            f"{kind.__module__}.{kind.__name__}" for kind in (*type(cause).__mro__, *type(error).__mro__)
        }
        if isinstance(error, OSError) or kinds & _OF_DATABASES:
            kind = Duplicate if kinds & {"sqlite3.IntegrityError", "psycopg.IntegrityError"} else JournalError
            raise kind(
                f"The journal {self._journal} cannot be used: {one_line(str(cause), 400).rstrip('.')}.",
                "Check that it can be reached and written, and has room. `database_url` sets where it is.",
            ) from error


def _revision_of(backend: Backend) -> str | None:
    if isinstance(backend, SQLite):
        return revisions.revision_of(backend.run, is_sqlite=True)
    with backend.connect() as connection:
        return revisions.revision_of(executing_on(connection), is_sqlite=False)


@contextmanager
def _transaction(backend: Backend, durable: bool) -> Iterator[Connection]:
    with backend.connect() as connection:
        try:
            backend.begin(connection, durable)
            yield connection
            connection.commit()
        except BaseException:
            connection.rollback()
            raise


@contextmanager
def _migration(backend: Backend) -> Iterator[Connection]:
    with _transaction(backend, True) as connection, backend.migrating(connection):
        yield connection


def _postgres(url: URL) -> PostgreSQL:
    try:
        from contextgate.journal.postgres import PostgreSQL

        return PostgreSQL(url)
    except ImportError as error:
        raise missing_extra("postgres", "A journal on PostgreSQL") from error


def _compile(statement: Any, backend: Backend) -> tuple[str, list[str]]:
    """The SQL, and the names of its parameters in order."""
    if statement.is_dml and not (statement.exported_columns or isinstance(backend, SQLite)):
        statement = statement.returning(*statement.table.c["seq", "created_at", "updated_at"])
    compiled = statement.compile(dialect=backend.dialect)
    return str(compiled), compiled.positiontup

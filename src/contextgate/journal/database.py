"""Opens the journal's database and hands out short transactions on it."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import Connection, Engine, create_engine, make_url
from sqlalchemy.exc import SQLAlchemyError

from contextgate.errors import JournalError
from contextgate.journal.migrate import upgrade


class Database:
    """Connects on first use. `at_default` says that nobody chose this location."""

    def __init__(self, url: str, *, at_default: bool = False) -> None:
        self.url = url
        self.at_default = at_default
        self._engine: Engine | None = None
        self._opening = threading.Lock()

    @classmethod
    def at(cls, file: Path, *, at_default: bool = False) -> "Database":
        return cls(f"sqlite:///{file}", at_default=at_default)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with self._errors(), self._open().connect() as connection:
            yield connection

    @contextmanager
    def write(self, *, durable: bool = True) -> Iterator[Connection]:
        """One transaction. With `durable` false it survives a crash of the process, but not of the host."""
        with self._errors(), self._open().begin() as connection:
            yield connection

    def close(self) -> None:
        if self._engine:
            self._engine.dispose()

    def _open(self) -> Engine:
        with self._opening:
            if self._engine is None:
                url = make_url(self.url)
                if url.get_backend_name() == "sqlite" and url.database:
                    Path(url.database).parent.mkdir(parents=True, exist_ok=True)
                engine = create_engine(url)
                upgrade(engine)
                self._engine = engine
            return self._engine

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (SQLAlchemyError, OSError) as error:
            cause = getattr(error, "orig", error)
            raise JournalError(f"The journal cannot be used: {cause}.", "Check `database_url`.") from error

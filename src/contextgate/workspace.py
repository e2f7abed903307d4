"""A project's folder and its two stores. Each part opens, and is imported, on first use."""

import copy
import logging
import os
import threading
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

from contextgate import __version__
from contextgate.config import Config, read_config
from contextgate.errors import InvalidInput, JournalError
from contextgate.git.environment import home_of
from contextgate.git.repository import Repository
from contextgate.tenancy import check_tenant
from contextgate.tokens import TokenCounter, estimate_tokens

if TYPE_CHECKING:
    from contextgate.actions import Ledger
    from contextgate.journal.database import Database
    from contextgate.journal.events import Event
    from contextgate.journal.log import Log
    from contextgate.records import Index
    from contextgate.records.upstream import Upstream

T = TypeVar("T")
logger = logging.getLogger("contextgate")


MAX_VIEWS = 512  # tenants whose views are kept; another's is built again when it is wanted


class Workspace:
    """`of` gives a tenant's view, whose index, log, ledger and approvals reach no other tenant's."""

    tenant: str | None = None

    def __init__(
        self,
        path: str | os.PathLike[str] = ".",
        *,
        database_url: str | None = None,
        count_tokens: TokenCounter | None = None,
    ) -> None:
        start = Path(path).resolve()
        if not start.is_dir():
            raise InvalidInput(f"{start} is not a folder.", "Give the folder of your project.")
        self.repository = Repository.find(start)
        self.root = self.repository.root if self.repository else start
        self._chosen_home = os.environ.get("CONTEXTGATE_HOME")
        self.home = Path(
            home_of(str(start), str(self.repository.git_dir) if self.repository else None)
        ).absolute()
        self.count_tokens = count_tokens or estimate_tokens
        self._database_url = database_url or os.environ.get("CONTEXTGATE_DATABASE_URL")
        self._parts: dict[str, Any] = {}
        self._opening = threading.RLock()
        self.whole = self
        self._views: Callable[[str], Workspace] = lru_cache(MAX_VIEWS)(self._new_view)

    def of(self, tenant: str | None) -> "Workspace":
        """The view of a tenant, or with None the whole."""
        return self.whole if tenant is None else self.whole._views(check_tenant(tenant))

    @property
    def config(self) -> Config:
        return self.whole.part("config", lambda: read_config(self.root))

    @property
    def index(self) -> "Index":
        from contextgate.records import Index

        if tenant := self.tenant:
            return self.part("index", lambda: self.whole.index.of(tenant))
        return self.part("index", lambda: Index(self.root, self.repository, self.home))

    def upstream(self, repository: Repository) -> "Upstream":
        from contextgate.records.upstream import Upstream

        return self.part("upstream", lambda: Upstream(repository, self.index))

    @property
    def database(self) -> "Database":
        return self.whole.part("database", self._open_database)

    @property
    def log(self) -> "Log":
        from contextgate.journal.log import Log

        return self.part("log", lambda: Log(self.database).of(self.tenant))

    @property
    def ledger(self) -> "Ledger":
        from contextgate.actions import Ledger

        if self.tenant:
            return self.whole.ledger._of(self.tenant)
        return self.part("ledger", lambda: Ledger(self.database))

    def log_event(self, event: "Event", **columns: Any) -> None:
        """Log what is worth keeping but guards nothing: a journal that cannot be written only warns."""
        from contextgate.journal.log_writer import LogWriter

        try:
            self.part("log writer", lambda: LogWriter(self.database).of(self.tenant)).add(event, **columns)
        except JournalError as error:
            logger.warning("This %s was not logged. %s", event.kind, error)

    def provenance(self) -> dict[str, Any]:
        """What an entry needs so that it can be understood after this checkout is gone."""
        counter = self.count_tokens
        return {
            "commit": self.index.commit,
            "dirty": self.index.dirty,
            "config": self.config.digest,
            "version": __version__,
            "token_counter": getattr(counter, "__qualname__", type(counter).__qualname__),
        }

    def close(self) -> None:
        with self._opening:
            whole = self.whole
            parts, whole._parts = whole._parts, {}
            whole._views = lru_cache(MAX_VIEWS)(whole._new_view)
        for name in ("index", "database"):
            if name in parts:
                parts[name].close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def part(self, name: str, make: Callable[[], T]) -> T:
        """What `make` gave when this name was first asked for."""
        with self._opening:
            if name not in self._parts:
                self._parts[name] = make()
            part: T = self._parts[name]
            return part

    def _new_view(self, tenant: str) -> "Workspace":
        view = copy.copy(self)
        view.tenant, view._parts = tenant, {}
        return view

    def _open_database(self) -> "Database":
        from contextgate.journal.database import Database

        if url := self._database_url or self._configured_url():
            return Database(url)
        return Database.at(self.home / "journal.db", at_default=not self._chosen_home)

    def _configured_url(self) -> str | None:
        """A relative file in the configuration counts from the root, wherever the process was started."""
        url = self.config.database_url
        if url and url.startswith("sqlite:///") and not url.endswith(":memory:"):
            return f"sqlite:///{self.root / url.removeprefix('sqlite:///')}"
        return url

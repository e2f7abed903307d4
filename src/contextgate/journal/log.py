"""The log: one append-only sequence of packets, verdicts and the events of runs."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, TypeVar

from sqlalchemy import (
    BigInteger,
    Column,
    ColumnElement,
    Double,
    Index,
    Row,
    Table,
    Text,
    func,
    literal,
    select,
    text,
)

from contextgate.errors import InvalidInput, NotFound
from contextgate.journal import events
from contextgate.journal.bodies import read_body
from contextgate.journal.events import Event
from contextgate.journal.log_writer import LogWriter, indexed
from contextgate.journal.schema import Serial, metadata, sparse_index

E = TypeVar("E", bound=Event)

_IN_DOUBT = text("outcome = 'in_doubt'")
entries = Table(
    "contextgate_log",
    metadata,
    Column("seq", Serial, primary_key=True),
    Column("id", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("at", Double, nullable=False),
    Column("task_id", Text),
    Column("run_id", Text),
    Column("outcome", Text, nullable=False),
    Column("summary", Text, nullable=False),
    Column("body", Text, nullable=False),
    Column("tenant", Text),
    sparse_index("log", "tenant", "seq"),
    Index(
        "contextgate_log_in_doubt", "run_id", "outcome", sqlite_where=_IN_DOUBT, postgresql_where=_IN_DOUBT
    ),
    Index("contextgate_log_by_id", "id", unique=True),
    *(
        Index(f"contextgate_log_by_{name}", name, "seq")
        for name in ("kind", "at", "task_id", "run_id", "outcome")
    ),
    sqlite_autoincrement=True,
)
# The paths and records that an entry is about, as `path:…` and `record:…`.
subjects = Table(
    "contextgate_log_subjects",
    metadata,
    Column("seq", BigInteger, primary_key=True, autoincrement=False),
    Column("subject", Text, primary_key=True),
    Index("contextgate_log_by_subject", "subject", "seq"),
    sqlite_with_rowid=False,
)
# The starts and resumptions that no end has followed. No index of the log can find what is missing from it.
open_runs = Table(
    "contextgate_open_runs",
    metadata,
    Column("seq", BigInteger, primary_key=True, autoincrement=False),
    Column("run_id", Text, nullable=False),
    Index("contextgate_open_runs_by_run_id", "run_id"),
)
_WITHOUT_BODIES = select(*(each for each in entries.c if each.name != "body"), literal("{}").label("body"))


@dataclass(frozen=True)
class LogEntry:
    """A row of the log. `body` is as it was stored, and `event` is the same with types."""

    seq: int
    id: str
    kind: str
    at: datetime
    task_id: str | None
    run_id: str | None
    outcome: str
    summary: str
    body: dict[str, Any]
    tenant: str | None = None

    @cached_property
    def event(self) -> Event:
        """Gives a bare Event for a kind or a body that this release cannot read, so that lists go on."""
        with suppress(InvalidInput, KeyError):
            return events.parse(events.KINDS[self.kind], self.body, "", "")
        return Event()

    def read(self, shape: type[E]) -> E:
        """The event, which must be of this kind."""
        if self.kind != shape.kind:
            raise InvalidInput(
                f"{self.id} is of the kind `{self.kind}`, not a {shape.kind}.",
                f"See `contextgate log --kind {shape.kind}`.",
            )
        if isinstance(self.event, shape):
            return self.event
        hint = f"See it as it is with `contextgate show {self.id} --json`."
        return events.parse(shape, self.body, f"The {self.kind} {self.id} cannot be read", hint)


class Log(LogWriter):
    """Every tenant's entries. `of` gives the log that a run may use."""

    def get(self, id: str) -> LogEntry:
        """The entry with this id, or the only one whose id starts with it."""
        prefix = indexed(id)
        following = (
            select(entries.c.id, entries.c.tenant)
            .where(entries.c.id >= prefix)
            .order_by(entries.c.id)
            .limit(6)
        )
        with self._database.read() as connection:
            found = tuple(
                each
                for each, tenant in connection.execute(following)
                if prefix and each.startswith(prefix) and (self._is_whole or tenant == self._tenant)
            )
            if len(found) == 1 or id in found:
                for row in connection.execute(select(entries).where(entries.c.id == found[0])).all():
                    return entry_from(row)
        if len(found) > 1:
            raise NotFound(f"{id!r} could be {', '.join(found)}.", "Give more of the id.", candidates=found)
        raise NotFound(f"The journal has no entry {id!r:.80}.", "See `contextgate log`.")

    def find(
        self,
        *,
        where: Sequence[ColumnElement[bool]] = (),
        after: int | None = None,
        oldest_first: bool = False,
        limit: int | None = 50,
        bodies: bool = True,
        **filters: Any,
    ) -> list[LogEntry]:
        """The entries that meet `where` and the filters of `matching`, beyond the `seq` given as `after`.

        A body can run to megabytes, so a listing asks for no `bodies` and gets empty ones.
        """
        where = [*where, *self.matching(**filters)]
        if after is not None:
            where.append(entries.c.seq > after if oldest_first else entries.c.seq < after)
        query = select(entries) if bodies else _WITHOUT_BODIES
        query = query.where(*where).order_by(entries.c.seq if oldest_first else entries.c.seq.desc())
        with self._database.read() as connection:
            return [entry_from(row) for row in connection.execute(query.limit(limit))]

    def matching(
        self,
        *,
        kinds: Sequence[str] = (),
        task_id: str | None = None,
        run_id: str | None = None,
        outcome: str | None = None,
        path: str | None = None,
        record: str | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
    ) -> list[ColumnElement[bool]]:
        """The conditions for these filters. A `path` that ends in `/` stands for all in that folder."""
        equal = {"task_id": task_id, "run_id": run_id, "outcome": outcome}
        where = [entries.c[name] == indexed(value) for name, value in equal.items() if value is not None]
        where += [
            self._about(sort, name) for sort, name in (("path", path), ("record", record)) if name is not None
        ]
        if not self._is_whole:
            where.append(entries.c.tenant == self._tenant)
        if kinds:
            where.append(entries.c.kind.in_(kinds))
        if since:
            recent = entries.c.at >= since.timestamp()
            where += [recent, entries.c.seq >= _edge(func.min, recent)]
        if until:
            early = entries.c.at < until.timestamp()
            where += [early, entries.c.seq <= _edge(func.max, early)]
        return where

    def prune(self, before: datetime, *, batch: int = 1000) -> int:
        """Delete older entries in short transactions, so that writers are never held up. Gives how many."""
        old = select(entries.c.seq).where(entries.c.at < before.timestamp()).limit(batch)
        removed = 0
        while True:
            with self._database.write(durable=False) as connection:
                seqs = connection.scalars(old).all()
                for table in (subjects, open_runs, entries):
                    connection.execute(table.delete().where(table.c.seq.in_(seqs)))
            removed += len(seqs)
            if len(seqs) < batch:
                return removed

    def is_subject(self, sort: str, name: str) -> ColumnElement[bool]:
        """Whether a row of `subjects` is this path or record, or lies in this folder."""
        subject, column = indexed(f"{sort}:{name}"), subjects.c.subject
        if not name.endswith("/"):
            return column == subject
        if self._database.is_sqlite:  # its LIKE ignores case and the index
            return column.between(subject, subject + "\U0010ffff")
        return column.startswith(subject, autoescape=True)

    def _about(self, sort: str, name: str) -> ColumnElement[bool]:
        return entries.c.seq.in_(select(subjects.c.seq).where(self.is_subject(sort, name)))


def _edge(extreme: Callable[..., ColumnElement[int]], in_time: ColumnElement[bool]) -> ColumnElement[int]:
    """The first or last `seq` of a span of time. With it, a search in the order of the log need not scan."""
    # `+ 0` makes SQLite use the index of times, and not walk the rows until one matches.
    return select(extreme(entries.c.seq + 0)).where(in_time).correlate(None).scalar_subquery()


def entry_from(row: Row[Any]) -> LogEntry:
    cells = dict(zip(row._fields, row, strict=True))
    cells.update(at=datetime.fromtimestamp(cells["at"], UTC), body=read_body(cells["kind"], cells["body"]))
    return LogEntry(**cells)

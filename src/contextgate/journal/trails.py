"""Reads the log as the inspector needs it: filtered, a run at a time, or to move it between journals."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, NamedTuple

from sqlalchemy import (
    Column,
    ColumnElement,
    FromClause,
    SelectBase,
    Table,
    func,
    literal,
    literal_column,
    or_,
    select,
    true,
    union_all,
)

from contextgate.journal.database import Database
from contextgate.journal.log import (
    Log,
    LogEntry,
    entries,
    entry_from,
    open_runs,
    subjects,
)
from contextgate.journal.log_writer import indexed, track_open_runs
from contextgate.journal.sql import executing_on
from contextgate.redaction import REDACTED

MAX_COUNTED = 1000  # counting all of a long list would take longer than showing a page of it
MAX_TRIED = 200
RECENT = 2000  # rows that a quick search reads
_BATCH = 500  # well under what either database allows as parameters
_ID_LENGTH = 16

Test = Callable[[FromClause], ColumnElement[bool]]  # a condition on the log, or on an alias of it


class Total(NamedTuple):
    """A count, or with `is_more` the point at which counting stopped."""

    number: int
    is_more: bool = False

    def __str__(self) -> str:
        return f"{'over ' if self.is_more else ''}{self.number:,}"


@dataclass(slots=True)
class Tally:
    """How many entries a run has of each kind and outcome, in the order of the latest of each."""

    counts: Counter[tuple[str, str]] = field(default_factory=Counter)
    last_at: datetime | None = None


class Selection:
    """Some entries of the log. It starts from the filters of `Log.find`, and each `keep` narrows it."""

    def __init__(self, database: Database, tenant: str | None = None, **filters: Any) -> None:
        self._database, self._log = database, Log(database)
        self._is_tried = False
        self._where = (self._log.of(tenant) if tenant else self._log).matching(**filters)

    def page(self, *, after: int | None = None, limit: int) -> list[LogEntry]:
        """The newest, without their bodies."""
        return self._log.find(where=self._where, after=after, limit=limit, bodies=False)

    def count(self) -> Total:
        """Count the entries. Where each must be tried in turn, it gives up sooner."""
        most = MAX_TRIED if self._is_tried else MAX_COUNTED
        return count_rows(self._database, entries, *self._where, most=most)

    def keep(self, name: str, value: str, test: Test | None = None) -> None:
        """Keep the entries with this outcome, path or record, that also pass the test."""
        self._where += self._conditions(entries, name, value, test, self._is_common(name, value))

    def keep_runs_with(
        self, name: str, value: str, test: Test | None = None, also: Collection[str] = ()
    ) -> None:
        """Keep the runs that have such an entry, and `also` those with these ids."""
        event, is_common = entries.alias(), self._is_common(name, value)
        events = select(event.c.run_id).where(*self._conditions(event, name, value, test, is_common))
        if is_common:
            self._where.append(
                or_(events.where(event.c.run_id == entries.c.id).exists(), entries.c.id.in_(also))
            )
        else:
            ids = union_all(events, select(entries.c.id).where(entries.c.id.in_(also)).correlate(None))
            self._keep_ids(ids)

    def _keep_ids(self, ids: SelectBase) -> None:
        """By way of their `seq`, so that the planner starts from these few and not from all runs."""
        run = entries.alias()
        self._where.append(entries.c.seq.in_(select(run.c.seq).where(run.c.id.in_(ids))))

    def keep_runs_that_ended(self, outcome: str) -> None:
        """Keep the runs whose last end had this outcome, or for `open` those that have not ended since."""
        if outcome != "open":
            if not self._is_common("outcome", outcome):
                self.keep_runs_with("outcome", outcome)
        elif count_rows(self._database, open_runs).is_more:
            self._is_tried = True
        else:
            self._keep_ids(select(open_runs.c.run_id))
        mark = entries.alias()
        is_mark = (mark.c.kind + "").in_(("end", "resume"))
        marks = select(mark.c.outcome).where(mark.c.run_id == entries.c.id, is_mark)
        last = func.coalesce(marks.order_by(mark.c.seq.desc()).limit(1).scalar_subquery(), "")
        self._where.append(last == ("" if outcome == "open" else outcome))

    def _is_common(self, name: str, value: str) -> bool:
        """Whether many entries match. Few are best listed first, and many tried until a page is full."""
        if name == "outcome":
            return count_rows(self._database, entries, entries.c.outcome == value).is_more
        return count_rows(self._database, subjects, self._log.is_subject(name, value)).is_more

    def _conditions(
        self, table: FromClause, name: str, value: str, test: Test | None, is_common: bool
    ) -> list[ColumnElement[bool]]:
        self._is_tried |= is_common and (name != "outcome" or test is not None or table is not entries)
        if (name, value) == ("outcome", "in_doubt"):  # spelled out, or its partial index would not be used
            matches = table.c.outcome == literal_column("'in_doubt'")
        elif name == "outcome":  # as an expression, it cannot tempt the planner away from the index of runs
            matches = (
                table.c.outcome + "" if is_common and table is not entries else table.c.outcome
            ) == value
        else:
            about = select(subjects.c.seq).where(self._log.is_subject(name, value))
            matches = (
                about.where(subjects.c.seq == table.c.seq).exists() if is_common else table.c.seq.in_(about)
            )
        return [matches, test(table)] if test else [matches]

    def keep_holding(self, words: Sequence[str], *, is_recent: bool) -> None:
        self._where += _holding(
            self._database, words, [entries.c.summary], entries.c.seq if is_recent else None
        )


class Trails:
    def __init__(self, database: Database) -> None:
        self._database = database

    def events(
        self,
        run_ids: Sequence[str],
        *,
        kinds: Sequence[str] = (),
        outcomes: Sequence[str] = (),
        after: int | None = None,
        limit: int | None = None,
        test: Test | None = None,
    ) -> list[LogEntry]:
        """The entries of these runs, oldest first. Bodies are read only for those that are given."""
        if not run_ids:
            return []
        where = [entries.c.seq > (after or 0)]
        # As expressions, these cannot tempt the planner away from the index of runs.
        where += [(entries.c.kind + "").in_(kinds)] if kinds else []
        where += [(entries.c.outcome + "").in_(outcomes)] if outcomes else []
        where += [test(entries)] if test else []
        found: list[LogEntry] = []
        with self._database.read() as connection:
            for batch in _batches(run_ids):
                seqs = select(entries.c.seq).where(entries.c.run_id.in_(batch), *where)
                first = seqs.order_by(entries.c.seq).limit(limit).correlate(None)
                found += map(entry_from, connection.execute(select(entries).where(entries.c.seq.in_(first))))
        return sorted(found, key=lambda entry: entry.seq)[:limit]

    def with_bodies(self, listed: Sequence[LogEntry], outcomes: Collection[str]) -> list[LogEntry]:
        """The same entries, with the bodies of those that have one of these outcomes."""
        log, whole = Log(self._database), dict[int, LogEntry]()
        for batch in _batches([entry.seq for entry in listed if entry.outcome in outcomes]):
            whole |= {entry.seq: entry for entry in log.find(where=[entries.c.seq.in_(batch)], limit=None)}
        return [whole.get(entry.seq, entry) for entry in listed]

    def tallies(self, run_ids: Sequence[str]) -> dict[str, Tally]:
        columns = (entries.c.run_id, entries.c.kind, entries.c.outcome)
        query = select(*columns, func.count(), func.max(entries.c.at)).group_by(*columns)
        query = query.order_by(func.max(entries.c.seq))
        found: dict[str, Tally] = defaultdict(Tally)
        with self._database.read() as connection:
            for batch in _batches(run_ids):
                for run, kind, outcome, count, at in connection.execute(query.where(columns[0].in_(batch))):
                    found[run].counts[kind, outcome] = count
                    found[run].last_at = datetime.fromtimestamp(at, UTC)
        return found

    def tasks_holding(self, words: Sequence[str], limit: int, *, is_recent: bool) -> list[str]:
        """The tasks whose ids hold these words, the newest first."""
        task = entries.c.task_id + literal_column(
            "''"
        )  # an expression, lest the planner read its whole index
        where = _holding(self._database, words, [entries.c.task_id], entries.c.seq if is_recent else None)
        query = select(task).where(*where).group_by(task).order_by(func.max(entries.c.seq).desc())
        with self._database.read() as connection:
            return list(connection.scalars(query.limit(limit)))

    def rows_holding(
        self,
        words: Sequence[str],
        limit: int,
        *columns: Column[Any],
        order: Column[Any],
        is_recent: bool = False,
    ) -> list[Any]:
        """The first column and the tenant of the newest rows that have all the words in these columns."""
        where = _holding(self._database, words, columns, order if is_recent else None)
        query = select(columns[0], order.table.c.tenant).where(*where)
        with self._database.read() as connection:
            return list(connection.execute(query.order_by(order.desc()).limit(limit)))

    def knows(self, sort: str, name: str) -> bool:
        """Whether any entry is about this path or record."""
        query = select(subjects.c.seq).where(Log(self._database).is_subject(sort, name)).limit(1)
        with self._database.read() as connection:
            return connection.scalar(query) is not None

    def is_long(self, *serials: Column[Any]) -> bool:
        """Whether any of these tables has more than its RECENT rows."""
        with self._database.read() as connection:
            return any((connection.scalar(select(func.max(each))) or 0) > RECENT for each in serials)

    def subjects(self, seqs: Sequence[int]) -> dict[int, list[str]]:
        """The paths and records that each entry is about, as `path:…` and `record:…`."""
        found: dict[int, list[str]] = defaultdict(list)
        with self._database.read() as connection:
            for batch in _batches(seqs):
                for seq, subject in connection.execute(select(subjects).where(subjects.c.seq.in_(batch))):
                    found[seq].append(subject)
        return found

    def restore(self, copies: Iterable[tuple[LogEntry, Iterable[str]]]) -> None:
        """Fill an empty journal with entries from another, each with its subjects."""
        rows, about = list[dict[str, Any]](), []
        for entry, names in copies:
            row = {column.name: getattr(entry, column.name) for column in entries.c}
            row = {name: indexed(cell) if isinstance(cell, str) else cell for name, cell in row.items()}
            rows.append(
                row | {"at": entry.at.timestamp(), "body": json.dumps(entry.body, separators=(",", ":"))}
            )
            about += [{"seq": entry.seq, "subject": name} for name in set(map(indexed, names))]
        with self._database.write(durable=False) as connection:
            for table, values in ((entries, rows), (subjects, about)):
                if values:
                    connection.execute(table.insert(), values)
            for row in sorted(rows, key=lambda row: row["seq"]):
                track_open_runs(executing_on(connection), row["seq"], row["kind"], row["run_id"])


def is_about(approval_ids: Collection[str], table: FromClause) -> ColumnElement[bool]:
    """Whether an entry is of one of these approvals. Its summary starts with the id."""
    return func.substr(table.c.summary, 1, _ID_LENGTH).in_(approval_ids)


def may_name(keys: Collection[str], table: FromClause) -> ColumnElement[bool]:
    """Whether a call's entry names one of these keys, or none that is known. With too many keys, any may."""
    if len(keys) > _BATCH:
        return true()
    body = table.c.body
    named = (body.contains(f'"key":{json.dumps(key)},"lock":', autoescape=True) for key in (*keys, None))
    return or_(*named, body.like(f'%"key":"%{REDACTED}%","lock":%'))


def shows_state(table: FromClause) -> ColumnElement[bool]:
    """Whether a packet's entry may hold state."""
    return table.c.body.contains('"kind":"state"')


def has_key(table: FromClause) -> ColumnElement[bool]:
    """Whether a call's entry may be of an action, or was refused over state. Most calls only read."""
    return or_(table.c.body.like('%"key":"%","lock":%'), table.c.body.contains('"code":"stale_state"'))


def count_rows(
    database: Database, table: Table, *where: ColumnElement[bool], most: int | None = None
) -> Total:
    most = most or MAX_COUNTED
    some = select(literal(1)).select_from(table).where(*where).limit(most + 1).subquery()
    with database.read() as connection:
        found = connection.scalar(select(func.count()).select_from(some)) or 0
    return Total(min(found, most), found > most)


def _holding(
    database: Database, words: Sequence[str], columns: Sequence[Column[Any]], serial: Column[Any] | None
) -> list[ColumnElement[bool]]:
    """Each word is in one of the columns, in any case. With a `serial`, among its RECENT highest."""
    # SQLite's LIKE ignores case by itself, and is several times quicker without `lower`.
    has = ColumnElement.contains if database.is_sqlite else ColumnElement.icontains
    where = [or_(*(has(column, word, autoescape=True) for column in columns)) for word in words]
    if serial is not None:
        where.append(serial > select(func.max(serial) - RECENT).correlate(None).scalar_subquery())
    return where


def _batches(values: Sequence[object]) -> list[Sequence[object]]:
    return [values[start : start + _BATCH] for start in range(0, len(values), _BATCH)]

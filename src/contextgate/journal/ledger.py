"""The ledger's table. A key is one row, so that each step of an action is one atomic statement."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Insert,
    LargeBinary,
    Table,
    Text,
    Update,
    bindparam,
    select,
    text,
    tuple_,
)

from contextgate.journal.database import Database, Duplicate
from contextgate.journal.encoding import json_writer
from contextgate.journal.jobs import OPEN_IDS
from contextgate.journal.ledger_rows import (
    FREE,
    NOW,
    PLAIN,
    AttemptRow,
    Owner,
    ResolutionRow,
    Row,
    State,
    StepRow,
)
from contextgate.journal.schema import Now, Serial, digest, metadata, new_stamp, sparse_index

_NOT_DONE = "state <> 'done'"
_NULLS = Row._make([None] * len(Row._fields))
_PLACES = list(enumerate(PLAIN))
_from_json = json.JSONDecoder().raw_decode
_to_json = json_writer(separators=(",", ":"), allow_nan=False)


ledger = Table(
    "contextgate_ledger",
    metadata,
    Column("seq", Serial, primary_key=True),
    Column("key_digest", LargeBinary, nullable=False),
    Column("stamp", BigInteger, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("updated_at", Double, nullable=False),
    Column("state", Text, nullable=False),
    Column("landed", Boolean, nullable=False),
    Column("held_lock", LargeBinary),
    Column("key", Text, nullable=False),
    Column("lock", Text),
    Column("task_id", Text),
    Column("run_id", Text),
    Column("fingerprint", Text),
    Column("history", Text, nullable=False),
    Column("args", Text),
    Column("result", Text),
    Column("tenant", Text),
    Column("job_id", Text),
    Column("inputs", Text),
    Index("contextgate_ledger_by_key", "key_digest", unique=True),
    sparse_index("ledger", "state", "seq", where=_NOT_DONE),
    sparse_index("ledger", "held_lock", unique=True),
    sparse_index("ledger", "task_id", "seq"),
    sparse_index("ledger", "run_id", "seq"),
    sparse_index("ledger", "tenant", "seq"),
    sparse_index("ledger", "job_id", "seq"),
)

_WRITTEN: dict[str, Any] = {name: bindparam(name, None) for name in (*PLAIN, "held_lock", "history", "stamp")}
_KEY = bindparam("digest", None, LargeBinary)
_UNCHANGED = (ledger.c.seq == bindparam("old_seq", None), ledger.c.stamp == bindparam("old_stamp", None))

_SELECT = select(*ledger.c[*PLAIN, "held_lock", "history", "stamp", "seq", "created_at", "updated_at"], Now())
_BY_KEY = _SELECT.where(ledger.c.key_digest == _KEY)
_BY_LOCK = _SELECT.where(ledger.c.held_lock == _KEY)
_BY_JOB = _SELECT.where(ledger.c.job_id == bindparam("job_id", None))
_DELETE = ledger.delete().where(*_UNCHANGED)


class LedgerStore:
    """Reads and writes the rows of keys. Names are looked up as `tenant`'s, and listings go across tenants.

    With `may_write_late`, a write that raised may yet be made.
    """

    def __init__(self, database: Database, tenant: str | None = None) -> None:
        self._database, self.tenant = database, tenant
        self.may_write_late = not database.is_sqlite

    def read(self, key: str) -> Row:
        found = self._database.run(_BY_KEY, {"digest": digest(key, self.tenant)})
        return self._row(found[0]) if found else Row(key, tenant=self.tenant)

    def read_again(self, row: Row) -> Row:
        """Read a row's key as it is now, whichever tenant it belongs to."""
        return (self if row.tenant == self.tenant else LedgerStore(self._database, row.tenant)).read(row.key)

    def steps(self, job_id: str) -> list[Row]:
        """Read the keys that a job has claimed, in that order."""
        rows = map(self._row, self._database.run(_BY_JOB, {"job_id": job_id}))
        return sorted(rows, key=lambda row: row.step or ())

    def not_failed(self, keys: Sequence[str]) -> set[str]:
        """Those of these keys that are stored, in any state but `failed`."""
        digests = [digest(key, self.tenant) for key in keys]
        query = select(ledger.c.key, ledger.c.state).where(ledger.c.key_digest.in_(digests))
        with self._database.read() as connection:
            return {key for key, state in connection.execute(query) if state != "failed"}

    def holder(self, lock: str) -> Row | None:
        found = self._database.run(_BY_LOCK, {"digest": digest(lock, self.tenant)})
        return self._row(found[0]) if found else None

    def swap(self, row: Row, *, durable: bool = True, before: Row | None = None) -> Row | None:
        """Write a changed row, unless somebody wrote first or another key holds its lock.

        Given the row as it was `before`, only the columns that differ are sent.
        """
        database = self._database
        if row.is_blank and not row.reserved:
            deleted = database.run(_DELETE, {"old_seq": row.seq, "old_stamp": row.stamp}, durable=durable)
            return Row(row.key, tenant=row.tenant) if deleted else None
        clock, tick = database.clock.reading()
        attempts = [_timed(each, clock, tick) for each in row.attempts]
        values = _columns(row, before if row.stamp else _NULLS)
        if row.stamp:
            statement: Insert | Update = _update(*values)
            values["old_seq"], values["old_stamp"] = row.seq, row.stamp
        else:
            statement = _insert(*values)
            values["digest"] = digest(row.key, row.tenant)
        rest = (row.generation, row.step) if row.generation or row.step else ()
        values["history"] = _to_json([attempts, row.resolutions, row.reserved, *rest])
        values["stamp"] = stamp = new_stamp()
        try:
            written = database.run(statement, values, durable=durable)
        except Duplicate:
            return None
        if not written:
            return None
        seq, created_at, now = written[0][:3]
        if row.stamp:
            seq, created_at = row.seq, row.created_at
        return row.as_stored(seq, stamp, created_at, now, now, clock, tick, attempts)

    def change(
        self, row: Row, change: Callable[[Row], Row], *, durable: bool = True, even_if_same: bool = False
    ) -> Row:
        """Apply `change` to the row, or to whatever has replaced it. Writing `even_if_same` syncs it."""
        while (changed := change(row)) != row or (even_if_same and not row.is_blank):
            if written := self.swap(changed, durable=durable, before=row):
                return written
            row = self.read_again(row)
        return row

    def scan(
        self,
        states: Sequence[State],
        equal: Mapping[str, str],
        *,
        before: int | None = None,
        batch: int = 200,
    ) -> Iterator[Row]:
        """Yield the rows in these states, newest first, from below the `seq` given."""
        query = _SELECT.where(*(ledger.c[name] == value for name, value in equal.items()))
        while True:
            page = query if before is None else query.where(ledger.c.seq < before)
            page = page.order_by(ledger.c.seq.desc()).limit(batch)
            with self._database.read() as connection:
                # A query for each state reads its index in order, where one for all would sort the table.
                found = [connection.execute(page.where(*_in_state(state))).all() for state in states]
            rows = sorted((row for rows in found for row in rows), key=lambda row: -row.seq)[:batch]
            yield from [self._row(row) for row in rows]
            if len(rows) < batch:
                return
            before = rows[-1].seq

    def prune(self, older_than_s: float, *, batch: int = 500) -> int:
        """Delete resolved keys that no open job needs, in short transactions. Gives how many.

        One whose effect was taken back stays. Forgotten, it would give its provider the first attempt's key
        again, and the new request would be taken for a repeat.
        """
        old = select(ledger.c.seq, ledger.c.stamp, ledger.c.state, ledger.c.history).where(
            ledger.c.state.in_(("done", *FREE)),
            ledger.c.job_id.is_(None) | ledger.c.job_id.not_in(OPEN_IDS),
            ledger.c.held_lock.is_(None),
            ledger.c.updated_at <= Now() - older_than_s,
        )
        removed = after = 0
        while True:
            with self._database.read() as connection:
                found = connection.execute(
                    old.where(ledger.c.seq > after).order_by(ledger.c.seq).limit(batch)
                ).all()
            if not found:
                return removed
            after = found[-1].seq
            spent = [row[:2] for row in found if row.state == "done" or not _generation(row.history)]
            unchanged = tuple_(ledger.c.seq, ledger.c.stamp).in_(spent)
            with self._database.write(durable=False) as connection:
                removed += connection.execute(
                    ledger.delete().where(ledger.c.seq.between(found[0].seq, after), unchanged)
                ).rowcount

    def _row(self, columns: Sequence[Any]) -> Row:
        held_lock, history, stamp, seq, created_at, updated_at, now = columns[len(PLAIN) :]
        attempts, resolutions, reserved, *rest = _from_json(history)[0]
        fields = (
            *columns[: len(PLAIN)],
            tuple([_attempt(each, updated_at) for each in attempts]),
            tuple([ResolutionRow(*each).dated(updated_at) for each in resolutions]) if resolutions else (),
            held_lock is not None,
            reserved and _attempt(reserved, updated_at),
            *((rest[0], rest[1] and StepRow(*rest[1])) if rest else (0, None)),
            *(seq, stamp, created_at, updated_at, now, *self._database.clock.reading()),
        )
        return tuple.__new__(Row, fields)


@cache
def _insert(*columns: str) -> Insert:
    written = {name: _WRITTEN[name] for name in (*columns, "history", "stamp")}
    return ledger.insert().values(**written, key_digest=_KEY, created_at=Now(), updated_at=Now())


@cache
def _update(*columns: str) -> Update:
    written = {name: _WRITTEN[name] for name in (*columns, "history", "stamp")}
    return ledger.update().where(*_UNCHANGED).values(**written, updated_at=Now())


def _columns(row: Row, before: Row | None) -> dict[str, Any]:
    """Give the columns that differ from `before`, or all of them."""
    columns: dict[str, Any] = {
        name: row[place] for place, name in _PLACES if not before or row[place] != before[place]
    }
    if not before or ((row.holds_lock or before.holds_lock) and _held(row) != _held(before)):
        columns["held_lock"] = (lock := _held(row)) and digest(lock, row.tenant)
    return columns


def _generation(history: str) -> int:
    _attempts, _resolutions, _reserved, *rest = _from_json(history)[0]
    return int(rest[0]) if rest else 0


def _held(row: Row) -> str | None:
    return row.lock if row.holds_lock else None


def _in_state(state: State) -> list[Any]:
    # SQLite uses a partial index only for a query that repeats its condition.
    return [ledger.c.state == state] if state == "done" else [ledger.c.state == state, text(_NOT_DONE)]


def _timed(attempt: AttemptRow, clock: str, tick: int) -> AttemptRow:
    """Add the monotonic clock's reading to an attempt that starts or ends with this write."""
    is_new = NOW in (attempt.started_at, attempt.ended_at)
    return attempt._replace(clock=clock, tick=tick) if is_new else attempt


def _attempt(fields: list[Any], written_at: float) -> AttemptRow:
    fields[2] = Owner(*fields[2])
    return AttemptRow(*fields).dated(written_at)

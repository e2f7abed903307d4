"""Keys and jobs as users and operators see them."""

import json
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from contextgate.actions import decisions, values
from contextgate.journal import ledger_rows as rows
from contextgate.journal.jobs import JobRow, JobState
from contextgate.redaction import redact


@dataclass(frozen=True, slots=True)
class Attempt:
    number: int
    outcome: rows.Outcome
    error: str | None
    host: str
    pid: int
    started_at: datetime
    ended_at: datetime | None


@dataclass(frozen=True, slots=True)
class Resolution:
    attempt: int
    state: rows.State
    by: str
    reason: str
    forced: bool
    at: datetime


@dataclass(frozen=True, slots=True)
class Entry:
    """A key. `args` and `result` are JSON for reading, without secrets.

    `attempt` is the latest one's number, and `job` names the job that ran it.

    `attempts` has each that is in doubt, and the latest 100 others. An attempt's `outcome` is one of:

    - `running`, `returned`: it has not reported back; it has.
    - `raised`, `died`: it is over, and may have had its effect.
    - `abandoned`: its task was cancelled or its caller stopped waiting, and it may still be at work.
    - `not_applied`, `absent`, `dismissed`: it had no effect, says the action, `reconcile` or a person.
    - `undone`, `replaced`: its effect was reversed, or overwritten.
    """

    key: str
    state: rows.State
    attempt: int
    args: Any
    result: Any
    lock: str | None
    task_id: str | None
    run_id: str | None
    created_at: datetime
    updated_at: datetime
    attempts: tuple[Attempt, ...]
    resolutions: tuple[Resolution, ...]
    tenant: str | None = None
    job: str | None = None


@dataclass(frozen=True, slots=True)
class Page:
    """`next` is the cursor of the following page, or None on the last."""

    entries: list[Entry]
    next: str | None


@dataclass(frozen=True, slots=True)
class JobEntry:
    """A job. `steps` are the keys that it ran since it last started afresh, with their undos, in order.

    `reason` says why it halted or was undone, and `is_undoing` that entering it would first finish an undo.
    `entries` counts how often it has been entered.
    """

    name: str
    state: JobState
    reason: str | None
    is_undoing: bool
    entries: int
    tenant: str | None
    task_id: str | None
    run_id: str | None
    created_at: datetime
    updated_at: datetime
    steps: tuple[Entry, ...]


def job_entry_of(row: JobRow, steps: list[rows.Row], is_gone: decisions.IsGone) -> JobEntry:
    state, reason = decisions.job_state(row, is_gone), row.reason
    if state == "halted" and row.holder:
        owner = row.holder.owner
        fate = "died" if is_gone(owner) else "has gone silent"
        reason = f"Process {owner.pid} on {owner.hostname} {fate} inside it."
    return JobEntry(
        name=row.name,
        state=state,
        reason=reason,
        is_undoing=row.state == "undoing",
        entries=row.entries,
        tenant=row.tenant,
        task_id=row.task_id,
        run_id=row.run_id,
        created_at=_time(row.created_at),
        updated_at=_time(row.updated_at),
        steps=tuple(entry_of(step, is_gone) for step in steps),
    )


def entry_of(stored: rows.Row, is_gone: decisions.IsGone) -> Entry:
    row = decisions.observed(stored, is_gone)
    return Entry(
        key=row.key,
        state=decisions.state_of(row),
        attempt=row.attempt,
        args=json.loads(row.args or "null", parse_constant=str),
        result=redact(values.readable(row.result)),
        lock=row.lock,
        task_id=row.task_id,
        run_id=row.run_id,
        created_at=_time(row.created_at),
        updated_at=_time(row.updated_at),
        attempts=tuple(map(_attempt, row.attempts)),
        resolutions=tuple(map(_resolution, row.resolutions)),
        tenant=row.tenant,
        job=row.step.job if row.step else None,
    )


def _attempt(attempt: rows.AttemptRow) -> Attempt:
    ended_at = None if attempt.ended_at in (None, rows.NOW) else attempt.ended_at
    return Attempt(
        number=attempt.number,
        outcome=attempt.outcome,
        error=attempt.error,
        host=attempt.owner.hostname,
        pid=attempt.owner.pid,
        started_at=_time(attempt.started_at),
        ended_at=_time(ended_at) if ended_at else None,
    )


def _resolution(resolution: rows.ResolutionRow) -> Resolution:
    attempt, state, by, reason, forced, at = resolution
    return Resolution(attempt, state, by, reason, forced, _time(at))


def _time(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)

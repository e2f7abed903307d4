"""Every decision of the ledger, as pure functions of a key's row. `__init__.py` numbers the rules.

| state      | reached when                               | the next call with this key                   |
|------------|--------------------------------------------|-----------------------------------------------|
| running    | claimed                                    | waits                                         |
| unverified | the action returned, or `Landed`           | reads the postcondition; else as for in_doubt |
| done       | the postcondition held                     | replays                                       |
| failed     | every attempt is proven not applied        | starts afresh                                 |
| in_doubt   | any other end, a dead owner, a spent lease | asks `reconcile`                              |
| undoing    | a job has begun to undo it                 | waits                                         |
| undone     | its undo is done                           | starts afresh                                 |
"""

import hashlib
from collections.abc import Callable
from typing import Literal

from contextgate.actions.options import MAX_NAME, Timing
from contextgate.actions.values import is_saved
from contextgate.journal.jobs import JobRow, JobState
from contextgate.journal.ledger_rows import (
    FREE,
    NOW,
    UNRESOLVED,
    AttemptRow,
    Outcome,
    Owner,
    ResolutionRow,
    Row,
    State,
)

Step = Literal["start", "wait", "verify", "reconcile", "replay"]
IsGone = Callable[[Owner], bool]
Change = Callable[[Row], Row]

MAX_HISTORY = 100
_RULED_OUT = ("not_applied", "absent", "dismissed", "undone", "replaced")
_STANDING = ("done", "undoing")
_NOT_PEOPLE = ("reconcile", "record", "job")
_NEXT: dict[State, Step] = {
    "running": "wait",
    "unverified": "verify",
    "done": "replay",
    "failed": "start",
    "in_doubt": "reconcile",
    "undoing": "wait",
    "undone": "start",
}

# What a row means


def next_step(row: Row, timing: Timing) -> Step:
    return "wait" if row.reserved else _NEXT[state_of(row, timing)]


def state_of(row: Row, timing: Timing | None = None) -> State:
    """Give the state as it reads now. An expired lease changes that, and writes nothing (rule 5)."""
    if row.state == "running" and _is_overdue(row, row.attempts[-1], timing):
        return "in_doubt"
    return row.state


def is_busy(row: Row) -> bool:
    """Whether an owner is still at work on the row, so that waiting for its lock makes sense."""
    if row.state == "unverified":
        return not _is_overdue(row, row.attempts[-1], grace_s=row.attempts[-1].verify_s)
    return bool(row.reserved) or state_of(row) == "running"


def is_attended(row: Row, is_gone: IsGone) -> bool:
    """Whether an unresolved key is likely to be resolved by its owner, with nobody else's help."""
    if row.state == "unverified" and (row.attempts[-1].error or is_gone(row.attempts[-1].owner)):
        return False
    return is_busy(row)


def is_same_effect(row: Row, earlier: Row) -> bool:
    """Whether the row is still about the effect of earlier, so that a finding about that applies."""
    return (row.fingerprint, row.generation) == (earlier.fingerprint, earlier.generation) and not row.is_blank


def provider_key(row: Row) -> str:
    """Give the key for a provider that deduplicates. It differs between tenants, and after each undo."""
    if row.tenant is None and not row.generation:
        return row.key
    return f"{row.key}~{hashlib.sha256(repr((row.tenant, row.generation)).encode()).hexdigest()[:12]}"


def undo_key(row: Row) -> tuple[str, str]:
    """Give the key of a step's undo, and its suffix. The random part tells apart a key that `gc` removed."""
    suffix = f"#undo-{row.attempt}-{row.attempts[-1].call[:8]}"
    return row.key[: MAX_NAME - len(suffix)] + suffix, suffix


def conflicts(row: Row, fingerprint: str) -> bool:
    return row.state not in FREE and row.fingerprint not in (None, fingerprint)


def doubtful(row: Row) -> list[AttemptRow]:
    """The attempts that may have had an effect."""
    return [attempt for attempt in row.attempts if attempt.outcome not in _RULED_OUT]


def settles_in(row: Row, timing: Timing | None = None) -> float | None:
    """Seconds until no attempt can still take effect: 0 once that is so, None while one is not over.

    Without `timing`, each attempt is held to what its owner gave.
    """
    left = 0.0
    for attempt in doubtful(row):
        terms = timing or attempt
        if attempt.ended_at is not None:  # rule 3
            over_at = attempt.ended_at + (attempt.verify_s if attempt.outcome == "returned" else 0)
        elif terms.assume_dead_after_s is not None:
            over_at = attempt.started_at + terms.assume_dead_after_s
        else:  # rule 2: silence is not death
            return None
        left = max(left, over_at + terms.settle_s - _now(row, attempt))
    return left


def absence_counts(row: Row, timing: Timing) -> bool:
    """Whether `Absent` permits a rerun (rules 1 and 6). `row` must be read before `reconcile` is called."""
    return not row.landed and settles_in(row, timing) == 0


def may_resend(row: Row, provider_deduplicates: bool) -> bool:
    """Whether an attempt in doubt may be repeated without asking (rules 6 and 7)."""
    return provider_deduplicates and not row.landed


def may_resolve(row: Row, resolution: ResolutionRow) -> bool:
    """Whether a person may settle the key in this way (rule 10)."""
    return resolution.state != "failed" or resolution.forced or settles_in(row) == 0


def was_settled_by_hand(row: Row) -> bool:
    """Whether the row's state is a person's word about its latest attempt, which a person may correct."""
    last = row.resolutions[-1] if row.resolutions else None
    return (
        last is not None
        and last.by not in _NOT_PEOPLE
        and (last.attempt, last.state) == (row.attempt, row.state)
    )


def replaceable_in(row: Row, timing: Timing) -> float | None:
    """Seconds until this write can no longer land on top of a later one, or None if not known."""
    return 0 if row.state == "done" else settles_in(row, timing)


# What a job's row means


def is_held(job: JobRow, is_gone: IsGone, timing: Timing) -> bool:
    """Whether a caller may be inside the job. As for an attempt, silence is not death."""
    if job.holder is None or is_gone(job.holder.owner):
        return False
    limit = timing.assume_dead_after_s
    return limit is None or _now(job, job.holder) - job.holder.started_at < limit


def job_state(job: JobRow, is_gone: IsGone) -> JobState:
    """Give the state as it reads now: an open job that nobody is seen to work on is halted."""
    if job.state in ("done", "undone"):
        return job.state
    is_at_work = job.holder and not (is_gone(job.holder.owner) or _is_overdue(job, job.holder))
    return job.state if is_at_work else "halted"


# How a row changes


def observed(row: Row, is_gone: IsGone) -> Row:
    """Note the owners that are gone (rules 2 and 3), and drop a reservation that will not be used."""
    if row.reserved and (_is_overdue(row, row.reserved) or is_gone(row.reserved.owner)):
        row = released(row, row.reserved.call)
    if row.state in UNRESOLVED:
        for attempt in doubtful(row):
            if attempt.ended_at is None and is_gone(attempt.owner):
                row = ended(row, attempt.call, "died", attempt.error)
    return row


def reserved(row: Row, attempt: AttemptRow, lock: str, grace_s: float) -> Row:
    attempt = attempt._replace(lease_s=_patience_s(attempt) + grace_s, assume_dead_after_s=None)
    return row._replace(reserved=attempt, lock=lock, holds_lock=True)


def released(row: Row, call: str) -> Row:
    is_own = row.reserved and row.reserved.call == call
    return _with_derived_state(row._replace(reserved=None)) if is_own else row


def claimed(row: Row, attempt: AttemptRow) -> Row:
    recent = row.attempt - MAX_HISTORY + 1
    kept = [old for old in row.attempts if old.number > recent or old.outcome not in _RULED_OUT]
    return row._replace(
        state="running",
        attempts=(*kept, attempt._replace(number=row.attempt + 1)),
        fingerprint=attempt.fingerprint,
        lock=row.lock if row.holds_lock else None,
        reserved=None,
    )


def ended(row: Row, call: str, outcome: Outcome, error: str | None = None) -> Row:
    """Record how an attempt ended, once. Its owner's word stands even if the attempt had been written off."""
    attempt = attempt_of(row, call)
    if attempt is None or is_closed(attempt) or (outcome == "abandoned" and attempt.outcome != "running"):
        return row
    ended_at = None if outcome == "abandoned" else NOW  # rule 2: its work may be going on
    attempt = attempt._replace(outcome=outcome, ended_at=ended_at, error=error)
    attempts = tuple([attempt if old.call == call else old for old in row.attempts])
    return _with_derived_state(row._replace(attempts=attempts))


def returned(row: Row, call: str, result: str) -> Row:
    """Save the result. A late owner still does, but never replaces `done` (rule 5)."""
    attempt = attempt_of(row, call)
    if attempt is None or is_closed(attempt):
        return row
    if row.state not in _STANDING and attempt.fingerprint == row.fingerprint:
        row = row._replace(result=result)
    return ended(row, call, "returned")


def landed(row: Row, asked: Row, result: str | None) -> Row:
    """Record that the effect is there (rule 6). The owner's result is kept: its caller may have seen it."""
    if row.state in _STANDING or not is_same_effect(row, asked):
        return row
    if not row.landed:
        row = _noted(row, ResolutionRow(row.attempt, "unverified", "reconcile", "The effect is there."))
    return _with_derived_state(
        row._replace(landed=True, result=row.result if is_saved(row.result) else result)
    )


def absent(row: Row) -> Row:
    return _written_off(
        row, "absent", ResolutionRow(row.attempt, "failed", "reconcile", "The effect is absent.")
    )


def verified(row: Row, asked: Row, result: str | None) -> Row:
    """Record that the postcondition held. For the same action, that stands whatever became of the row."""
    if row.state in _STANDING or not is_same_effect(row, asked):
        return row
    row = row if row.result else row._replace(result=result)
    if row.state == "running":  # a later attempt keeps the lock, but can no longer end in `failed`
        return row._replace(landed=True)
    return _done(row)


def resolved(row: Row, resolution: ResolutionRow, result: str) -> Row:
    if resolution.state == "failed":
        return _written_off(row._replace(state="failed"), "dismissed", resolution)
    if resolution.state == "undone":
        return undone(row, resolution)
    if result == "null" and is_saved(row.result):  # giving no result keeps the one that the action gave
        result = str(row.result)
    return _done(_noted(row, resolution)._replace(result=result))


def recorded(row: Row, result: str) -> Row:
    if row.state in _STANDING:
        return row
    if row.state in FREE:  # its arguments and its job were those of an effect that does not stand
        row = row._replace(fingerprint=None, args=None, result=None, job_id=None, step=None)
    return resolved(row, ResolutionRow(row.attempt, "done", "record", "Recorded by the application."), result)


def unconfirmed(row: Row, call: str, finding: str) -> Row:
    """Record that the owner read the postcondition in vain, and has stopped."""
    attempts = tuple([old._replace(error=finding) if old.call == call else old for old in row.attempts])
    return row._replace(attempts=attempts)


def undoing(row: Row, step: Row) -> Row:
    return row._replace(state="undoing") if row.state == "done" and is_same_effect(row, step) else row


def undone(row: Row, resolution: ResolutionRow) -> Row:
    """Record that the effect was reversed. What anybody saw of it before no longer counts."""
    if row.state not in _STANDING:
        return row
    row = row._replace(state="undone", generation=row.generation + 1, inputs=None)
    return _written_off(row, "undone", resolution)


def replaced(row: Row) -> Row:
    """Write off the earlier writes of a key whose value is about to be set again."""
    if row.state in FREE:
        return row
    attempts = tuple(
        [old if old.outcome in _RULED_OUT else old._replace(outcome="replaced") for old in row.attempts]
    )
    return row._replace(
        state="failed", attempts=attempts, landed=False, result=None, generation=row.generation + 1
    )


def is_closed(attempt: AttemptRow) -> bool:
    """Whether its owner has no more to say: it has reported, or the effect that it would report is gone."""
    has_reported = attempt.ended_at is not None and attempt.outcome != "died"
    return has_reported or attempt.outcome in ("undone", "replaced")


def attempt_of(row: Row, call: str) -> AttemptRow | None:
    for attempt in reversed(row.attempts):
        if attempt.call == call:
            return attempt
    return None


def _now(row: Row | JobRow, attempt: AttemptRow) -> float:
    """The time at which the row was read, less any jump of the database's clock that can be seen (rule 5)."""
    if not row.clock or attempt.clock != row.clock or row.tick < attempt.tick:
        return row.read_at
    since = attempt.started_at if attempt.ended_at is None else attempt.ended_at
    return min(row.read_at, since + (row.tick - attempt.tick) / 1000)


def _is_overdue(
    row: Row | JobRow, attempt: AttemptRow, timing: Timing | None = None, grace_s: float = 0
) -> bool:
    return _now(row, attempt) - attempt.started_at >= _patience_s(attempt, timing) + grace_s


def _patience_s(attempt: AttemptRow, timing: Timing | None = None) -> float:
    limit = (timing or attempt).assume_dead_after_s
    return attempt.lease_s if limit is None else min(attempt.lease_s, limit)


def _written_off(row: Row, outcome: Outcome, resolution: ResolutionRow) -> Row:
    attempts = tuple(
        old if old.outcome in _RULED_OUT else old._replace(outcome=outcome) for old in row.attempts
    )
    return _with_derived_state(_noted(row, resolution)._replace(attempts=attempts, landed=False, result=None))


def _done(row: Row) -> Row:
    inputs = row.inputs if row.step and row.step.kind == "undoable" else None  # nothing else will need them
    return row._replace(state="done", reserved=None, holds_lock=False, inputs=inputs)


def _noted(row: Row, resolution: ResolutionRow) -> Row:
    return row._replace(resolutions=(*row.resolutions, resolution)[-MAX_HISTORY:])


def _with_derived_state(row: Row) -> Row:
    """Derive the state from what is known, and let go of the lock once nothing is open."""
    outcomes = [attempt.outcome for attempt in row.attempts if attempt.outcome not in _RULED_OUT]
    state: State
    if row.state in _STANDING or (row.state == "undone" and not outcomes):
        state = row.state
    elif row.landed:
        state = "unverified"
    elif outcomes and row.attempts[-1].outcome == "running":
        state = "running"
    elif "returned" in outcomes:
        state = "unverified"
    else:  # rule 7: one attempt in doubt keeps the key from `failed`
        state = "in_doubt" if outcomes else "failed"
    is_open = state in UNRESOLVED or row.reserved is not None
    holds_lock = row.holds_lock and is_open
    is_same = state == row.state and holds_lock == row.holds_lock
    return row if is_same else row._replace(state=state, holds_lock=holds_lock)

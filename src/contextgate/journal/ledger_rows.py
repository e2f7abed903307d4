"""What the ledger keeps for a key, as plain values. Times are seconds on the database's clock.

Owners, attempts, resolutions and steps are stored as JSON arrays. So that old journals stay readable, a field
may only be added at the end, with a default.
"""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

State = Literal["running", "unverified", "done", "failed", "in_doubt", "undoing", "undone"]
Outcome = Literal[
    "running",
    "returned",
    "raised",
    "abandoned",
    "died",
    "not_applied",
    "absent",
    "dismissed",
    "undone",
    "replaced",
]
StepKind = Literal["undoable", "final", "undo"]
UNRESOLVED: tuple[State, ...] = ("running", "unverified", "in_doubt")
FREE: tuple[State, ...] = ("failed", "undone")  # no effect stands, so the next call runs

# Stands for the moment at which the row is written. Until then it is later than any other time.
NOW = 1e18


class Owner(NamedTuple):
    """A process, with what another needs to tell whether it is gone."""

    hostname: str
    pid: int
    machine: str
    boot: str
    file: str  # empty if it could not make its lock file
    inode: int


class AttemptRow(NamedTuple):
    """One run of the action, with the timing that its owner gave."""

    number: int
    call: str  # a random name for the call that made it
    owner: Owner
    fingerprint: str
    lease_s: float
    settle_s: float
    verify_s: float
    assume_dead_after_s: float | None
    started_at: float = NOW
    ended_at: float | None = None  # set only once it is known to be over
    outcome: Outcome = "running"
    error: str | None = None
    # A monotonic clock's name and its reading in milliseconds, at `ended_at`, or until then at `started_at`.
    clock: str = ""
    tick: int = 0

    def dated(self, now: float) -> "AttemptRow":
        """Give this with `now` in place of NOW."""
        dated = self._replace(started_at=now) if self.started_at == NOW else self
        return dated._replace(ended_at=now) if self.ended_at == NOW else dated


class ResolutionRow(NamedTuple):
    """A finding about an attempt that did not come from its owner."""

    attempt: int
    state: State
    by: str
    reason: str
    forced: bool = False
    at: float = NOW

    def dated(self, now: float) -> "ResolutionRow":
        return self._replace(at=now) if self.at == NOW else self


class StepRow(NamedTuple):
    """A key's place in the job that ran it. Steps sort in the order in which they were claimed."""

    job: str
    entry: int
    number: int
    kind: StepKind


class Row(NamedTuple):
    """A key. One that nothing has been tried for is `failed` with no attempts: it is free to run."""

    key: str
    state: State = "failed"
    fingerprint: str | None = None
    args: str | None = None
    result: str | None = None
    landed: bool = False
    lock: str | None = None
    task_id: str | None = None
    run_id: str | None = None
    tenant: str | None = None
    job_id: str | None = None
    inputs: str | None = None  # what another process needs to check or undo the action
    attempts: tuple[AttemptRow, ...] = ()
    resolutions: tuple[ResolutionRow, ...] = ()
    holds_lock: bool = False
    reserved: AttemptRow | None = None  # holds the lock while it checks its precondition
    generation: int = 0  # how many of its effects have been undone or replaced
    step: StepRow | None = None
    # The store sets the rest.
    seq: int = 0
    stamp: int = 0  # new at each write, and 0 for a row that is not stored
    created_at: float = 0.0
    updated_at: float = 0.0
    read_at: float = 0.0
    clock: str = ""  # the reader's monotonic clock, and its reading beside `read_at`
    tick: int = 0

    @property
    def attempt(self) -> int:
        return self.attempts[-1].number if self.attempts else 0

    @property
    def is_blank(self) -> bool:
        return self.state == "failed" and not self.attempts

    def as_stored(
        self,
        seq: int,
        stamp: int,
        created_at: float,
        updated_at: float,
        read_at: float,
        clock: str = "",
        tick: int = 0,
        attempts: Sequence[AttemptRow] = (),
    ) -> "Row":
        """Give this with what the store sets, and with the time of the write in place of NOW."""
        fields = (
            *self[: len(PLAIN)],
            tuple([attempt.dated(updated_at) for attempt in attempts or self.attempts]),
            self.resolutions and tuple([resolution.dated(updated_at) for resolution in self.resolutions]),
            self.holds_lock,
            self.reserved and self.reserved.dated(updated_at),
            self.generation,
            self.step,
            *(seq, stamp, created_at, updated_at, read_at, clock, tick),
        )
        return tuple.__new__(Row, fields)


PLAIN = Row._fields[: Row._fields.index("attempts")]  # each is a column of the same name


def _speed_up_replace(kind: Any) -> None:
    """Make `_replace` visit only the fields that change. The standard one was a tenth of an action's cost."""
    places, new = {name: place for place, name in enumerate(kind._fields)}, tuple.__new__

    def replace(self: Any, /, **changes: Any) -> Any:
        fields = [*self]
        for name in changes:
            fields[places[name]] = changes[name]
        return new(kind, fields)

    kind._replace = replace


_speed_up_replace(AttemptRow)
_speed_up_replace(Row)

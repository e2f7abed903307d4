"""A journal in memory, with a clock that needs no waiting and a process that can die."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager

from contextgate.actions import Ledger
from contextgate.actions.backlog import Backlog
from contextgate.actions.options import check_seconds
from contextgate.actions.owners import ProcessLock
from contextgate.errors import InvalidInput
from contextgate.journal.clock import Clock
from contextgate.journal.database import Database
from contextgate.journal.ledger_rows import Owner
from contextgate.project import Project

__tracebackhide__ = True


class FakeClock:
    """The time of a fake journal. It moves only when it is told to, or when a call would have slept."""

    def __init__(self) -> None:
        self._clock = _StoppedClock()

    def advance(self, seconds: float) -> None:
        """Let time pass, for leases, `settle_s` and approvals."""
        check_seconds("seconds", seconds)
        self._clock.pause(seconds)


@contextmanager
def fake_journal(target: Project | Ledger) -> Iterator[FakeClock]:
    """Give a project or a ledger an empty journal in memory, for a block. Gives that journal's clock.

    Leases, `settle_s`, `wait_s` and approvals follow that clock. A run's timeouts do not.
    """
    ledger, clock = ledger_of(target), FakeClock()
    database, fake = ledger._database, Database("sqlite://", clock=clock._clock)
    # In place, since the project's decorated functions and stores already hold these two objects.
    real = dict(vars(ledger)), dict(vars(database))
    vars(database).update(vars(fake))
    vars(ledger).update(_process=_FakeProcess(database), _backlog=Backlog(), _must_warn=False)
    try:
        yield clock
    finally:
        database.close()
        vars(ledger).update(real[0])
        vars(database).update(real[1])


def ledger_of(target: object) -> Ledger:
    if not isinstance(target, Project | Ledger):
        raise InvalidInput(f"The target is of type {type(target).__name__}.", "Give a Project or a Ledger.")
    return target._whole.ledger if isinstance(target, Project) else target


class _StoppedClock(Clock):
    def __init__(self) -> None:
        began, self._passed = float(int(time.time())), 0.0
        self.name, self.wall = os.urandom(4).hex(), lambda: began + self._passed

    def monotonic(self) -> float:
        return self._passed

    def pause(self, seconds: float) -> float:
        self._passed += seconds
        return 0


class _FakeProcess(ProcessLock):
    """A process that can die and go on as the next one. It has no lock file."""

    number = 1

    def owner(self) -> Owner:
        return Owner("test", self.number, "", "", "", 0)

    def is_gone(self, owner: Owner) -> bool:
        return owner.pid != self.number

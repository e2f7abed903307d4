"""The values that callers hand to `execute`, and the checks on them."""

import math
import re
from dataclasses import dataclass
from typing import Any

from contextgate.errors import InvalidInput, NotApplied

MAX_NAME = 1000
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


class NotStarted(NotApplied):
    """The action stopped before its effect, for a reason that trying again at once cannot cure."""


@dataclass(frozen=True, slots=True)
class Landed:
    """From `reconcile`: the effect is there, and this is what the action would have returned."""

    result: Any = None


@dataclass(frozen=True, slots=True)
class Absent:
    """From `reconcile`: the effect is not there."""


@dataclass(frozen=True, slots=True)
class Timing:
    """How long a call waits and what it may conclude from time passing, in seconds.

    A call judges an earlier attempt by its own `settle_s` and `assume_dead_after_s`, and `resolve` by the
    attempt's. Pauses grow from about 0.1 s to 5 s between `tries`, and from 0.2 s to 10 s within `verify_s`.
    """

    wait_s: float = 30
    """How long to wait for another caller that is running this key or holds its lock."""
    lease_s: float = 60
    """How long an attempt may run before others see it as in doubt. Expiry never permits a rerun."""
    settle_s: float = 30
    """How long after an attempt is over its effect may still appear."""
    verify_s: float = 0
    """How long to keep reading the postcondition. It is always read once."""
    assume_dead_after_s: float | None = None
    """How long after its claim a silent attempt counts as over. By default it never does."""
    tries: int = 3
    """How many times one call runs an action that is proven not applied."""

    def __post_init__(self) -> None:
        for name in ("wait_s", "lease_s", "settle_s", "verify_s"):
            check_seconds(name, getattr(self, name))
        if self.assume_dead_after_s is not None:
            check_seconds("assume_dead_after_s", self.assume_dead_after_s)
        if type(self.tries) is not int or self.tries < 1:
            raise InvalidInput(f"`tries` is {self.tries!r:.80}.", "Give a whole number, 1 or more.")


def check_seconds(name: str, value: object) -> None:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value < math.inf:
        raise InvalidInput(f"`{name}` is {value!r:.80}.", "Give a finite number of seconds, 0 or more.")


def check_name(what: str, name: object) -> str:
    """Check a key, a lock or the like, which both databases must be able to store as it is."""
    if not isinstance(name, str):
        fault = f"is {name!r:.80}, not text"
    elif not name.strip():
        fault = "is empty"
    elif len(name) > MAX_NAME:
        fault = f"has {len(name):,} characters"
    elif _UNSTORABLE.search(name):
        fault = f"{name!r:.80} holds a NUL or a lone surrogate"
    else:
        return str.__str__(name)  # the plain text of a subclass, such as an enum's member
    raise InvalidInput(f"The {what} {fault}.", f"Give text of 1 to {MAX_NAME:,} characters.")


DEFAULT_TIMING = Timing()

"""Actions that are never run twice on a guess.

Each of these rules closes a way to a duplicate or a wrong report. The code cites them by number.

1. `Absent` permits a rerun only if `reconcile` was called after the attempt was seen to be over and settled.
2. Over means that the owner recorded the end, or that its process is gone. A paused worker, another machine,
   a cancelled task and an abandoned thread are over only by `assume_dead_after_s`.
3. `settle_s` counts from the recorded end, from when a caller first records that the process is gone, or,
   after a return, from the end of the owner's `verify_s`.
4. Gone means that the owner's own lock file is still there and its `flock` is free, as it is after a death or
   a reboot. The files are in `JOURNAL-owners/` for SQLite and `/var/tmp/contextgate-UID/` for PostgreSQL, and
   `db gc` removes spent ones. Without its file, a process counts as silent.
5. Writes are compare-and-swap, and attempt numbers only grow. Time has passed only if the database's clock
   says so and, within one boot of one machine, the monotonic clock agrees. An expired lease writes nothing.
   A late owner still saves its result, and never replaces `done`.
6. A key that was ever `Landed` never reruns by itself.
7. `provider_deduplicates` permits a rerun without 1 to 3. While any attempt is in doubt, a false precondition
   raises `OutcomeUnknown`, and the key cannot become `failed`.
8. Only the action's own exception proves anything, never a check's or a nested call's.
9. A result that cannot be saved still reaches `done`.
10. `resolve` names the attempt, who and why. Resolving to `failed` needs it over and settled, or `force`.
11. SQLite connections close before a fork; otherwise the child's commits could vanish.
12. An awaitable from a check is awaited or refused, never taken as true. `gc` removes no key unless told to,
    and never an unresolved one. An undone key stays too, so that its provider never gets the same
    `current_attempt().key` for a new effect.
"""

from contextgate.actions.api import aexecute, execute
from contextgate.actions.attempt import current_attempt
from contextgate.actions.ledger import Ledger
from contextgate.actions.options import Absent, Landed, Timing

__all__ = ["Absent", "Landed", "Ledger", "Timing", "aexecute", "current_attempt", "execute"]

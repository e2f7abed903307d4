"""Each tool's ways to make an effect happen once for a key.

A peer's `guard` is the least that its manual asks for, and is what is timed. Under faults it has the look-up
at the provider that contextgate has: `looking` only adds that, and `careful` is its best user's work.

A guard is opened with a database URL and a provider. Only the one in use is imported, because the peers
and contextgate are in different environments.
"""

from collections.abc import Callable
from typing import NamedTuple

LEASE_S = 1
SETTLE_S = 10  # how late a request may land, as every tool that can wait is told
SLOT = "BENCHMARK_SLOT"  # holds a worker's number, which passes to another only after its death
Guard = Callable[[str], object]


class Tool(NamedTuple):
    name: str
    opener: str  # module:function, in this package
    is_peer: bool = False


OURS = Tool("contextgate", "ours:guard")
NAIVE = Tool("look up, act, then record", "plain:look_up_act_record")
TWO_COMMITS = Tool("two synced commits", "plain:two_commits")
DBOS = Tool("DBOS", "dbos:guard", is_peer=True)
DBOS_WAL = Tool("DBOS, its file switched to WAL", "dbos:on_wal", is_peer=True)
DBOS_LOOKING = Tool("DBOS, look-up", "dbos:looking", is_peer=True)
DBOS_CAREFUL = Tool("DBOS, at its best", "dbos:careful", is_peer=True)
POWERTOOLS_LOOKING = Tool("Powertools, look-up", "powertools:looking", is_peer=True)
POWERTOOLS_CAREFUL = Tool("Powertools, at its best", "powertools:careful", is_peer=True)
EXACTLY_ONCE = Tool("exactly-once", "exactly_once:guard", is_peer=True)
EXACTLY_ONCE_LOOKING = Tool("exactly-once, look-up", "exactly_once:looking", is_peer=True)
EXACTLY_ONCE_CAREFUL = Tool("exactly-once, at its best", "exactly_once:careful", is_peer=True)


def sqlite_file(url: str) -> str:
    return url.removeprefix("sqlite:///")

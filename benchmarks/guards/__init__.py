"""Each tool's documented way to make an effect happen once for a key.

A guard is opened with a database URL and a provider. Only the one in use is imported, because the peers
and contextgate are in different environments.
"""

from collections.abc import Callable
from typing import NamedTuple

LEASE_S = 1
Guard = Callable[[str], object]


class Tool(NamedTuple):
    name: str
    opener: str  # module:function, in this package
    is_peer: bool = False


OURS = Tool("contextgate", "ours:guard")
NAIVE = Tool("look up, act, then record", "plain:look_up_act_record")
TWO_COMMITS = Tool("two synced commits", "plain:two_commits")
DBOS = Tool("DBOS", "dbos:guard", is_peer=True)
DBOS_RETRYING = Tool("DBOS, with step retries", "dbos:retrying", is_peer=True)
DBOS_WAL = Tool("DBOS, its file switched to WAL", "dbos:on_wal", is_peer=True)
POWERTOOLS = Tool("Powertools, 1 s lease", "powertools:guard", is_peer=True)
EXACTLY_ONCE = Tool("exactly-once", "exactly_once:guard", is_peer=True)
EXACTLY_ONCE_PROBING = Tool("exactly-once, probe and 1 s lease", "exactly_once:probing", is_peer=True)


def sqlite_file(url: str) -> str:
    return url.removeprefix("sqlite:///")

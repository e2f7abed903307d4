"""Finds the writes that ran between two different readings of a run's state, from the log alone.

The change counts as the run's own if a write in between names the state in `depends_on` or had it watched,
or has the new value among its arguments or in its result. 0.1.0 logged neither name, so there only a tool
that was refused over the state is known to depend on it. Of a list or a dict, the values that changed
count.
"""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from contextgate.inspector.journal import Journal
from contextgate.journal.events import Call, Packet
from contextgate.journal.log import LogEntry
from contextgate.journal.trails import has_key, shows_state
from contextgate.text import one_line

RAN = ("ok", "in_doubt", "interrupted")  # the outcomes of a write that had, or may have had, its effect
_QUOTED = 120  # characters of a value, which is also all that a refusal keeps
_NOW = re.compile(r" in the packet and is now (.*)\.\s+Nothing was done", re.DOTALL)


class Move(NamedTuple):
    """State that changed around these `writes`, none of which explains it. `packet_id` last showed it."""

    run_id: str
    name: str
    packet_id: str
    writes: list[LogEntry]
    evidence: str


@dataclass(slots=True)
class _Reading:
    """A value that a packet or a refused call read, and the writes since."""

    entry: LogEntry
    text: str
    packet_id: str
    writes: list[LogEntry] = field(default_factory=list)

    def differs_from(self, other: "_Reading") -> bool:
        if self.entry.kind == other.entry.kind:
            return self.text != other.text
        return one_line(self.text, _QUOTED) != one_line(other.text, _QUOTED)


def moves_in(journal: Journal, run_ids: Sequence[str]) -> list[Move]:
    """The moves in each of these runs, taken by itself."""
    packets = journal.trails.events(run_ids, kinds=["packet"], test=shows_state)
    with_state = list({entry.run_id for entry in packets if entry.run_id})
    calls = journal.trails.events(with_state, kinds=["call"], outcomes=[*RAN, "refused"], test=has_key)
    latest: dict[str, dict[str, _Reading]] = {id: {} for id in with_state}
    # 0.1.0 did not log `depends_on`, but a refusal gives it away.
    depends = {(each.run_id, each.body["tool"], name) for each in calls for name in _refused_over(each)}
    moves = []
    for entry in sorted(packets + calls, key=lambda entry: entry.seq):
        run_id = entry.run_id or ""
        state = latest[run_id]
        if isinstance(entry.event, Call) and entry.event.key and entry.outcome in RAN:
            for reading in state.values():
                reading.writes.append(entry)
        for name, text in _readings(entry):
            old = state.get(name)
            state[name] = new = _Reading(
                entry, text, old.packet_id if old and entry.kind == "call" else entry.id
            )
            if old and old.writes and old.differs_from(new):
                writes = [each.read(Call) for each in old.writes]
                is_checked = any(
                    name in each.checked or (run_id, each.tool, name) in depends for each in writes
                )
                if not is_checked and (evidence := _unexplained(writes, old, new)):
                    moves.append(Move(run_id, name, old.packet_id, old.writes, evidence))
    return moves


def _readings(entry: LogEntry) -> Iterator[tuple[str, str]]:
    if isinstance(entry.event, Packet):
        yield from ((item.source, item.content) for item in entry.event.items if item.kind == "state")
    else:
        yield from (
            (name, now[1]) for name, said in _refused_over(entry).items() if (now := _NOW.search(said))
        )


def _refused_over(entry: LogEntry) -> dict[str, str]:
    """The name of the state over which a call was refused, if any, with the message."""
    error = entry.event.error if isinstance(entry.event, Call) else None
    return {str(error.details.get("name")): error.message} if error and error.code == "stale_state" else {}


def _unexplained(writes: Sequence[Call], old: _Reading, new: _Reading) -> str | None:
    """What to say of a change, unless a write was given or gave back the new value, and so made it.

    A tool that was given only the old value acts on that state, and is not taken to set it.
    """
    before, after = _values(_parsed(old.text)), _values(_parsed(new.text))
    gone, come = before - after, after - before
    given = [(each, _values(each.arguments)) for each in writes]
    users = {each.tool for each, values in given if gone & values and not come & values}
    for each, values in given:
        returned = _values(_parsed(each.result)) - {"True", "False", "None"}  # these only say how it went
        if come and come <= values | returned and each.tool not in users:
            return None
    reader = "packet" if new.entry.kind == "packet" else "check of the call"
    count = "A write" if len(writes) == 1 else f"{len(writes):,} writes"
    used = f", and `{min(users)}` was given the old value" if users else ""
    return (
        f"It was {one_line(old.text, _QUOTED)}, and the {reader} {new.entry.id[:8]} then read "
        f"{one_line(new.text, _QUOTED)}. {count} ran in between{used}. "
        "The log cannot tell whether it moved before or after, or whether the run moved it."
    )


def _parsed(text: Any) -> Any:
    """State and results are logged as text, which is JSON unless they were text already."""
    with suppress(TypeError, ValueError, RecursionError):
        return json.loads(text)
    return text


def _values(data: Any) -> set[str]:
    """The plain values anywhere in some data, spelled so that 10, 10.0 and "10" are one."""
    found, waiting = set(), [data]
    while waiting:
        item = waiting.pop()
        if isinstance(item, dict | list):
            waiting += item.values() if isinstance(item, dict) else item
        else:
            found.add(str(item).removesuffix(".0"))
    return found

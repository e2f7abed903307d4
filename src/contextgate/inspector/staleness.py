"""Finds the items of a logged packet that were out of date when they mattered.

An item is stale if a write went ahead after that state had moved, if a call was refused because it had
moved or could not be read, if the next packet read another value that no write explains, if it was over
five minutes old in the packet or at a later write, or if a verdict found that the record changed after it
was read.
"""

from collections.abc import Iterator
from datetime import datetime

from contextgate.inspector.journal import Journal
from contextgate.inspector.moves import moves_in
from contextgate.journal.events import Call, Item, Packet, Stale, Verdict
from contextgate.journal.log import LogEntry
from contextgate.text import one_line

MAX_AGE_S = 300
MAX_LATER = 500


def stale_items(journal: Journal, entry: LogEntry, packet: Packet) -> dict[str, str]:
    """The evidence against each stale item, by its source. It all comes from the log, not the checkout."""
    state = {item.source: item for item in packet.items if item.kind == "state"}
    records = {item.source for item in packet.items}
    found = dict(_too_old(state, entry.at, "when the packet was built"))
    weaker: dict[str, str] = {}
    has_written = False
    runs, kinds = [entry.run_id] if entry.run_id else [], ("call", "stale", "verdict", "packet")
    for later in journal.trails.events(runs, kinds=kinds, after=entry.seq, limit=MAX_LATER):
        event = later.event
        if isinstance(event, Packet):  # a state is in force until a packet shows it again
            for item in event.items:
                old = state.pop(item.source, None) if item.kind == "state" else None
                if old and old.content != item.content and not has_written:
                    read = one_line(item.content, 120)
                    found.setdefault(item.source, f"The next packet, {later.id[:8]}, read {read}.")
            records -= {item.source for item in event.items}
        elif isinstance(event, Call) and event.key and later.outcome in ("ok", "in_doubt"):
            has_written = True  # so the run itself may have changed what the next packet reads
            weaker.update(_too_old(state, later.at, f"at the write {later.id[:8]}"))
        for source, evidence in _contradicted(later):
            if source in (records if isinstance(event, Verdict) else state):
                found.setdefault(source, evidence)
    moves = moves_in(journal, runs) if any(item.kind == "state" for item in packet.items) else []
    return weaker | {move.name: move.evidence for move in moves if move.packet_id == entry.id} | found


def packet_before(journal: Journal, entry: LogEntry, showing: str | None = None) -> LogEntry | None:
    """The latest earlier packet of the same run, or outside runs of the same task.

    With `showing`, the latest that held the state of that name.
    """
    task_id, after = None if entry.run_id else entry.task_id, entry.seq
    for _ in range(MAX_LATER):
        found = journal.log.find(kinds=["packet"], run_id=entry.run_id, task_id=task_id, after=after, limit=1)
        if not found:
            break
        items = found[0].event.items if isinstance(found[0].event, Packet) else []
        if showing is None or any((item.kind, item.source) == ("state", showing) for item in items):
            return found[0]
        after = found[0].seq
    return None


def _too_old(state: dict[str, Item], at: datetime, when: str) -> Iterator[tuple[str, str]]:
    for item in state.values():
        if (age_s := (at - item.fetched_at).total_seconds()) > MAX_AGE_S:
            yield item.source, f"It was {age_s / 60:,.0f} minutes old {when}."


def _contradicted(later: LogEntry) -> Iterator[tuple[str, str]]:
    """The sources that an entry shows to have been out of date, each with the evidence."""
    event = later.event
    if isinstance(event, Stale):
        yield event.name, f"It was {event.now} by the time of the write {event.call[:8]}, which went ahead."
    elif isinstance(event, Verdict):
        for finding in event.findings:
            if finding.code == "stale_receipt" and finding.record:
                yield finding.record, finding.message
    elif isinstance(event, Call) and event.error and event.error.code == "stale_state":
        yield str(event.error.details.get("name")), event.error.message.removeprefix("error[stale_state]: ")

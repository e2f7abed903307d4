"""Turns records and their links into candidates for a packet. Small packets work best, so some stay out."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import zip_longest

from contextgate.models import Link, Record, receipt_for
from contextgate.packets.items import ContextItem, Omission
from contextgate.text import one_line

# Of the records that only inform: how many are offered, and the length up to which they come whole.
MAX_INFORMING = 12
MAX_INFORMING_CHARACTERS = 2000

# A caller's own items, and state, have priority 0.
_STANDING, _INFORMING = -1, -2


def record_item(record: Record, reason: str, now: datetime, *, required: bool = False) -> ContextItem:
    """A record in full, with its receipt."""
    title = record.title if record.status in ("accepted", "unknown") else f"{record.title} ({record.status})"
    lines = [f"# {title}", record.summary]
    if record.superseded_by:
        lines.append(f"Superseded by {record.superseded_by}.")
    if record.forbid:
        lines.append(f"Must not be added: {', '.join(record.forbid)}")
    if rule := record.rule:
        effect = "is denied" if rule.effect == "deny" else "needs approval"
        lines.append(f"A call to {', '.join(rule.tools)} {effect} when: {rule.when}")
    return ContextItem(
        record.kind,
        record.id,
        record.text or record.summary,
        now,
        reason,
        summary="\n".join(line for line in lines if line),
        title=one_line(title, 120),
        required=required,
        receipt=receipt_for(record),
    )


def select(
    links: Mapping[str, Sequence[Link]], standing: Iterable[Record], named: Iterable[Record], now: datetime
) -> tuple[list[ContextItem], list[Omission]]:
    """One candidate for each record that is linked to a path, standing, or `named` by the caller."""
    items = {record.id: _standing_item(record, now) for record in standing}
    omitted = []
    informing = 0
    for found in _by_record(links):
        record = found[0][1].record
        binding = [(path, link) for path, link in found if link.binding]
        if binding:
            items[record.id] = record_item(
                binding[0][1].record, _reason("binds", binding), now, required=True
            )
        elif record.kind in ("rule", "skill", "note"):
            items[record.id] = replace(_standing_item(record, now), reason=_reason("about", found))
        elif informing < MAX_INFORMING:
            items[record.id] = _optional(record, _reason("about", found), now, _INFORMING - informing)
            informing += 1
        else:
            reason = f"{MAX_INFORMING} closer records already inform; this one is {_reason('about', found)}"
            omitted.append(Omission(record.id, reason, record.kind, one_line(record.title, 120), cause="cap"))
    for record in named:
        earlier = items.get(record.id)
        reason = earlier.reason if earlier and earlier.required else "asked for by name"
        items[record.id] = record_item(record, reason, now, required=True)
    return list(items.values()), [omission for omission in omitted if omission.source not in items]


def _by_record(links: Mapping[str, Sequence[Link]]) -> Iterable[list[tuple[str, Link]]]:
    """Each record's paths and links. Every path's commits and record files take turns to give their best."""
    queues = [
        [(path, link) for link in links[path] if (link.via == "history") == from_history]
        for from_history in (True, False)
        for path in sorted(links)
    ]
    found: dict[str, list[tuple[str, Link]]] = {}
    for turn in zip_longest(*queues):
        for path, link in filter(None, turn):
            found.setdefault(link.record.id, []).append((path, link))
    return found.values()


def _reason(verb: str, found: Sequence[tuple[str, Link]]) -> str:
    path, link = min(found, key=lambda pair: pair[0])
    others = len({path for path, _ in found}) - 1
    more = f" and {others} more" if others else ""
    return f"{verb} {path}{more}: {link.reason}"


def _standing_item(record: Record, now: datetime) -> ContextItem:
    if record.kind == "rule":
        return record_item(record, "a standing rule", now, required=record.rule is not None)
    if record.kind == "skill":
        about = one_line(record.summary or record.title, 300)
        return ContextItem(
            "skill", record.id, about, now, "a skill to open", form="pointer", priority=_STANDING
        )
    return _optional(record, "a standing note", now, _STANDING)


def _optional(record: Record, reason: str, now: datetime, priority: int) -> ContextItem:
    item = record_item(record, reason, now)
    if item.summary and len(item.content) > MAX_INFORMING_CHARACTERS and record.kind != "note":
        return replace(item, content=item.summary, form="summary", priority=priority)
    return replace(item, priority=priority)

"""Turns what binds and what was ranked into the items of a packet. Whatever is weak stays out."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime

from contextgate.models import Link, Record, by_record, receipt_for
from contextgate.packets.items import ContextItem, Omission
from contextgate.ranking import RECORDS, Ranked
from contextgate.text import one_line
from contextgate.validation import altered, unchecked

MAX_WHOLE_CHARACTERS = 2000  # a longer record comes as its summary, unless it binds and is central
BRIEF_CHARACTERS = 240
MAX_SKILLS = 8  # with more, only those that fit the task are listed
MIN_SKILL_SHARE = 0.4

# A caller's own items, and state, have priority 0. What is ranked counts down from the next.
_STANDING = -1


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
    return unchecked(
        ContextItem,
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


def informing_item(record: Record, one: Ranked, now: datetime) -> ContextItem:
    """A ranked record, in as much detail as its rank has earned."""
    if record.kind in ("rule", "skill", "note"):
        return altered(_standing_item(record, now), reason=one.reason)
    item = record_item(record, one.reason, now)
    if one.detail == "brief":
        brief = f"# {item.title}\n{one_line(record.summary, BRIEF_CHARACTERS)}".rstrip()
        return (
            item
            if len(item.content) <= len(brief)
            else altered(item, content=brief, summary=None, form="summary")
        )
    return _summarised(item)


def _summarised(item: ContextItem) -> ContextItem:
    is_long = item.summary and len(item.content) > MAX_WHOLE_CHARACTERS
    return altered(item, content=item.summary or "", form="summary") if is_long else item


def choose(
    links: Mapping[str, Sequence[Link]],
    standing: Sequence[Record],
    named: Iterable[Record],
    ranked: Sequence[Ranked],
    informing: Iterable[ContextItem],
    now: datetime,
) -> tuple[list[ContextItem], list[Omission]]:
    """The items, each with the priority of its rank, and the linked records that were too weak.

    `informing` are the items of the ranked candidates that are strong enough. What binds, stands or is
    `named` by the caller comes whatever its rank.
    """
    places = {one.source: place for place, one in enumerate(ranked)}
    central = {one.source for one in ranked if one.detail == "full"}
    items = {item.source: item for item in informing}
    skills = [record for record in standing if record.kind == "skill"]
    matching = {
        one.source for one in ranked if one.share >= MIN_SKILL_SHARE and one.score >= RECORDS[1].evidence
    }
    fitting = sorted((one for one in skills if one.id in matching), key=lambda one: places[one.id])
    unlisted = {one.id for one in skills} - {one.id for one in fitting[:MAX_SKILLS]}
    unlisted = unlisted if len(skills) > MAX_SKILLS else set()
    always = {record.id: _standing_item(record, now) for record in standing if record.id not in unlisted}
    linked = by_record(links)
    for name, found in linked.items():
        record = found[0][1].record
        if binding := [(path, link) for path, link in found if link.binding]:
            item = record_item(binding[0][1].record, _reason("binds", binding), now, required=True)
            is_central = name in central or any(link.via == "declared" for _, link in binding)
            items[name] = item if is_central else _summarised(item)
        elif record.kind in ("rule", "skill", "note") and any(link.via == "declared" for _, link in found):
            always[name] = altered(_standing_item(record, now), reason=_reason("about", found))
    for record in named:
        earlier = items.get(record.id)
        reason = earlier.reason if earlier and earlier.required else "asked for by name"
        items[record.id] = record_item(record, reason, now, required=True)
        always.pop(record.id, None)
    chosen = {
        name: altered(item, priority=_STANDING - 1 - places.get(name, len(ranked)))
        for name, item in items.items()
    } | always
    omitted = [
        _weak(linked[one.source][0][1].record, f"ranked too low: {one.shortfall}")
        for one in ranked
        if one.source in linked and one.source not in chosen
    ]
    misfit = f"there are over {MAX_SKILLS} skills, and this one is not among those that fit the task"
    return list(chosen.values()), omitted + [_weak(one, misfit) for one in skills if one.id not in chosen]


def _weak(record: Record, reason: str) -> Omission:
    return unchecked(Omission, record.id, reason, record.kind, one_line(record.title, 120), cause="cap")


def _reason(verb: str, found: Sequence[tuple[str, Link]]) -> str:
    path, link = found[0]
    others = len({path for path, _ in found}) - 1
    more = f" and {others} more" if others else ""
    return f"{verb} {path}{more}: {link.reason}"


def _standing_item(record: Record, now: datetime) -> ContextItem:
    if record.kind == "skill":
        about = one_line(record.summary or record.title, 300)
        return unchecked(
            ContextItem, "skill", record.id, about, now, "a skill to open", form="pointer", priority=_STANDING
        )
    item = record_item(record, f"a standing {record.kind}", now, required=record.rule is not None)
    return item if record.kind == "rule" else altered(item, priority=_STANDING)

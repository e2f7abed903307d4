"""A run and its children as one timeline, with what went wrong in it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from contextgate.journal.log import Entry
from contextgate.text import one_line
from contextgate.workflow.inspection.bodies import (
    Action,
    Approval,
    Event,
    Failure,
    Packet,
    Run,
    Totals,
    Verdict,
    body_of,
    event_of,
)
from contextgate.workflow.inspection.journal import Journal
from contextgate.workflow.inspection.listing import TROUBLED, ending

MAX_TROUBLES = 50


class Member(NamedTuple):
    """A run of the family. `depth` is 0 for the one that was asked for."""

    id: str
    role: str | None
    depth: int


class Step(NamedTuple):
    entry: Entry
    event: Event
    run: Member
    offset_s: float

    @property
    def tokens(self) -> int:
        """The size of a packet, or what a model request used."""
        return self.event.tokens + self.event.input_tokens + self.event.output_tokens


class Trouble(NamedTuple):
    """`entry_id` is where to look next, and `key` names the ledger's entry if the ledger has the answer."""

    outcome: str
    title: str
    detail: str
    entry_id: str
    key: str | None = None


@dataclass(frozen=True, slots=True)
class Timeline:
    """`steps` is one page, and `actions` and `approvals` are those that its steps name."""

    entry: Entry
    run: Run
    outcome: str
    totals: Totals | None
    members: list[Member]
    troubles: list[Trouble]
    steps: list[Step]
    actions: list[Action]
    approvals: list[Approval]
    next: int | None


def timeline(journal: Journal, entry: Entry, *, after: int | None = None, limit: int | None = None) -> Timeline:
    members = {member.id: member for member in family(journal, entry)}
    found = journal.trails.events(list(members), after=after, limit=limit and limit + 1)
    page = found[:limit]
    troubled = journal.trails.events(list(members), outcomes=TROUBLED, limit=MAX_TROUBLES)
    troubles = [trouble for each in troubled for trouble in troubles_in(journal, each)]
    return Timeline(
        entry=entry,
        run=body_of(entry, Run),
        outcome=ending(journal.trails.tallies([entry.id])[entry.id]),
        totals=journal.totals(entry.id),
        members=list(members.values()),
        troubles=sorted(troubles, key=lambda trouble: trouble.outcome != "in_doubt"),
        steps=[
            Step(each, event_of(each), members[each.run_id or ""], (each.at - entry.at).total_seconds())
            for each in page
        ],
        actions=actions_of(journal, page),
        approvals=approvals_of(journal, page),
        next=page[-1].seq if len(found) > len(page) else None,
    )


def family(journal: Journal, run: Entry) -> list[Member]:
    """A run and all that it spawned, generation by generation."""
    members = {run.id: Member(run.id, body_of(run, Run).role, 0)}
    parents, depth = [run.id], 0
    while parents:
        spawns, parents, depth = journal.trails.events(parents, kinds=["spawn"]), [], depth + 1
        for spawn in spawns:
            child = journal.find(event_of(spawn).child_id)
            if child and child.kind == "run" and child.id not in members:
                members[child.id] = Member(child.id, body_of(child, Run).role, depth)
                parents.append(child.id)
    return list(members.values())


def actions_of(journal: Journal, entries: Iterable[Entry]) -> list[Action]:
    """What the ledger says now of the entries' calls, and of their runs' actions, the unresolved first."""
    found: dict[str, Action | None] = {}
    for entry in entries:
        if entry.kind == "run":  # a worker that was killed in an action logged no call
            found |= {action.key: action for action in _ledger_of(journal, entry.id)}
        elif entry.kind == "call" and (key := event_of(entry).key) and key not in found:
            found[key] = journal.action(key)
    return sorted(filter(None, found.values()), key=lambda action: not action.is_unresolved)


def approvals_of(journal: Journal, entries: Sequence[Entry]) -> list[Approval]:
    asked = (entry.body.get("id") if entry.kind == "approval" else event_of(entry).approval for entry in entries)
    ids = dict.fromkeys(id for id in asked if isinstance(id, str))
    return [approval for id in ids if (approval := journal.approval(id))]


def troubles_in(journal: Journal, entry: Entry) -> Iterator[Trouble]:
    """What a person should be told of one entry, if anything."""
    if entry.outcome not in TROUBLED:
        return
    event = event_of(entry)
    if entry.kind == "packet":
        yield from _cuts(entry)
    elif entry.kind == "verdict":
        errors = [each for each in body_of(entry, Verdict).findings if each.severity == "error"]
        codes = ", ".join(dict.fromkeys(finding.code for finding in errors))
        first = errors[0].message if errors else entry.summary
        yield Trouble(entry.outcome, f"The gate rejected the change: {codes}", first, entry.id)
    elif entry.kind == "call" and isinstance(event.error, Failure):
        yield _failed_call(journal, entry, event, event.error)
    elif not event.verdict_id:  # the verdict speaks for its handoff
        subject = "run" if entry.kind == "end" else entry.kind
        detail = event.error if isinstance(event.error, str) else entry.summary
        yield Trouble(entry.outcome, f"{subject.capitalize()} {entry.outcome}", detail, entry.id)


def _ledger_of(journal: Journal, run_id: str) -> Iterator[Action]:
    actions, after = journal.actions(state="unresolved", run_id=run_id)
    yield from actions
    while after:
        actions, after = journal.actions(state="unresolved", run_id=run_id, after=after)
        yield from actions


def _cuts(entry: Entry) -> Iterator[Trouble]:
    packet = body_of(entry, Packet)
    if over := [cut for cut in packet.omitted if cut.is_over_budget]:
        others = f" and {len(over) - 1} more" if over[1:] else ""
        title = f"The budget of {packet.token_budget:,} tokens cut {over[0].source}{others}"
        yield Trouble("cut", title, ": ".join(filter(None, (over[0].title, over[0].reason))), entry.id)
    for cut in packet.omitted:
        if cut.reason.startswith(("unreadable", "its reader raised")):
            yield Trouble("cut", f"{cut.source} could not be read", cut.reason, entry.id)


def _failed_call(journal: Journal, entry: Entry, event: Event, error: Failure) -> Trouble:
    detail = one_line(error.message.removeprefix(f"error[{error.code}]: "), 600)
    if entry.outcome != "in_doubt":
        verb = "failed" if entry.outcome == "failed" else f"was {entry.outcome}"
        return Trouble(entry.outcome, f"{event.tool} {verb}: {error.code}", detail, entry.id)
    action = journal.action(event.key) if event.key else None
    if action and not action.is_unresolved:
        return Trouble("settled", f"{event.tool} was in doubt, and is now {action.state}", detail, entry.id, action.key)
    return Trouble("in_doubt", f"{event.tool} may or may not have happened", detail, entry.id, event.key)

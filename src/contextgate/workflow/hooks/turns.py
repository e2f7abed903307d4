"""Follows a conversation from its start to the end of each turn, when the gate runs over the agent's work."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from contextgate.git.repository import Repository
from contextgate.git.snapshots import reflog_length, snapshot, snapshot_of_work
from contextgate.models import Finding
from contextgate.review.policy import ACCEPTABLE, subject
from contextgate.review.wording import some
from contextgate.text import one_line
from contextgate.workflow.hooks.events import Event
from contextgate.workflow.hooks.memory import Checkout, Memory
from contextgate.workflow.hooks.sieve import Sieve
from contextgate.workflow.hooks.survey import current_sieve
from contextgate.workflow.workspace import Workspace

Reply = dict[str, Any] | None

_ACCEPT = re.compile(r"\s*`?contextgate accept +([^\s`]+)")
_UNREAD = ("not_consulted", "not_delivered", "stale_receipt")


def follow(event: Event, checkout: Checkout) -> Reply:
    with Memory(checkout, event) as memory, Workspace(checkout.root) as workspace:
        if event.name == "Stop":
            return _stop(event, memory, workspace)
        if event.name == "UserPromptSubmit":
            return None if event.agent else _prompt(event, memory, workspace)
        source = event.fields.get("source") if event.name == "SessionStart" else "compact"
        if source != "resume":
            memory.forget_context()
        if source == "compact":
            return None
        if source != "resume":
            for remembered in (memory.receipts, memory.accepted, memory.reported):
                remembered.clear()
        memory.starts.clear()
        memory.sweep()
    # Apart, so that what was forgotten stays forgotten if the records cannot be read.
    with Memory(checkout, event) as memory, Workspace(checkout.root) as workspace:
        _begin(workspace, memory, in_turn=False)
    with Workspace(checkout.root) as workspace:
        current_sieve(workspace, checkout, Sieve.load(checkout))
    return None


def note_start(workspace: Workspace, memory: Memory) -> None:
    """In a working tree that was not seen before the agent came, all uncommitted work counts as its own."""
    repository = workspace.repository
    if repository and str(workspace.root) not in memory.starts and (head := repository.head()):
        memory.starts[str(workspace.root)] = _start(repository, head, in_turn=True)


def _begin(workspace: Workspace, memory: Memory, *, in_turn: bool) -> None:
    if (repository := workspace.repository) and (head := repository.head()):
        commit = snapshot(repository, head, leave_out=workspace.home)
        memory.starts[str(workspace.root)] = _start(repository, commit, in_turn=in_turn)


def _start(repository: Repository, commit: str, *, in_turn: bool) -> dict[str, Any]:
    return {"commit": commit, "reflog": reflog_length(repository), "in_turn": in_turn}


def _prompt(event: Event, memory: Memory, workspace: Workspace) -> Reply:
    """What changed between turns is the person's work. An interrupted turn is judged with the next."""
    if not memory.starts.get(str(workspace.root), {}).get("in_turn"):
        memory.starts.clear()
        memory.reported.clear()
        _begin(workspace, memory, in_turn=True)
    if not (waiver := _ACCEPT.match(str(event.fields.get("prompt")))):
        return None
    reference = waiver[1].rstrip(".,:;")
    name = reference if reference in ("all", "contextgate.toml") else workspace.index.get(reference).id
    memory.accepted.append(name)
    said = f"contextgate: the user has waived {one_line(name)} for this conversation."
    return {
        "systemMessage": said,
        "hookSpecificOutput": {"hookEventName": event.name, "additionalContext": said},
    }


def _stop(event: Event, memory: Memory, workspace: Workspace) -> Reply:
    note_start(workspace, memory)
    replies = []
    for root in sorted(memory.starts):
        if (repository := Repository.find(workspace.root / root)) and str(repository.root) == root:
            with Workspace(root) as tree:
                reply = _judge(event, memory, tree, repository)
            if reply and "decision" in reply:
                return reply
            replies.append(reply)
    for start in memory.starts.values():
        start["in_turn"] = False
    return next(filter(None, replies), None)


def _judge(event: Event, memory: Memory, workspace: Workspace, repository: Repository) -> Reply:
    start = memory.starts[str(workspace.root)]
    base, head = snapshot_of_work(repository, start["commit"], start["reflog"], leave_out=workspace.home)
    if base == head:
        return None
    from contextgate.packets.selection import record_item
    from contextgate.workflow.hooks.delivery import HOW_TO_ACCEPT, deliver, findings_text, task_of
    from contextgate.workflow.review import review

    verdict = review(
        workspace,
        base=base,
        head=head,
        accept=memory.accepted,
        evidence="logged",
        delivered=memory.receipts,
        task_id=task_of(event),
    )
    open_ones = [found for found in verdict.findings if not found.message.startswith("Accepted:")]
    errors = [found for found in open_ones if found.severity == "error"]
    keys = {f"{found.code} {found.record} {found.path}" for found in errors}
    if event.fields.get("stop_hook_active") or keys.issubset(memory.reported):
        return _tell_person(open_ones, verdict.id)
    memory.reported += keys.difference(memory.reported)

    records = workspace.index.at(base)
    unread = [found for found in errors if found.code in _UNREAD and found.record]
    others = [found for found in errors if found not in unread]
    objections = findings_text(replace(verdict, findings=others))
    items = [
        record_item(records.get(subject(found)), f"binds {found.path}", datetime.now(UTC), required=True)
        for found in unread
    ]
    paths = sorted({found.path for found in unread if found.path})
    packet = deliver(workspace, memory, event, items, paths, beside=objections)
    contested = [subject(found) for found in others if found.code in ACCEPTABLE]
    paragraphs = (
        f"contextgate: this turn's changes in {one_line(str(workspace.root), 150)} do not pass yet.",
        objections,
        HOW_TO_ACCEPT.format(one_line(contested[0], 100)) if contested else "",
        packet
        and "The records below bind changed files, and are new to this conversation. "
        f"The changes have to agree with them.\n\n{packet}",
    )
    return {"decision": "block", "reason": "\n\n".join(filter(None, paragraphs))}


def _tell_person(findings: Sequence[Finding], verdict_id: str) -> Reply:
    if not findings:
        return None
    listed = some([f"{found.code} ({subject(found)}) in {found.path}" for found in findings], 5)
    return {"systemMessage": f"contextgate still finds {listed}. See `contextgate show {verdict_id}`."}

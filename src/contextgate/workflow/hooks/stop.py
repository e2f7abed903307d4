"""Runs the gate over the agent's work at the end of a turn."""

from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from contextgate.git.repository import Repository
from contextgate.git.snapshots import snapshot_of_work
from contextgate.models import Finding, Verdict
from contextgate.review.policy import ACCEPTABLE, subject
from contextgate.review.wording import some
from contextgate.text import one_line
from contextgate.workflow.hooks.events import Event, Reply
from contextgate.workflow.hooks.memory import Checkout, Memory
from contextgate.workflow.hooks.turns import note_start
from contextgate.workflow.workspace import Workspace

_UNREAD = ("not_consulted", "not_delivered", "stale_receipt")
_NEW_RECORDS = "The changes have to agree with the records below, which are new to this conversation."


def stop(event: Event, checkout: Checkout) -> Reply | None:
    """Sends the agent back at most once for a finding, and never twice in a row."""
    with Memory(checkout, event) as memory:
        note_start(Workspace(checkout.root), memory)
        remark = None
        for root in sorted(memory.starts):
            repository = Repository.find(Path(root))
            if repository and str(repository.root) == root:  # a worktree may be gone by now
                with Workspace(root) as workspace:
                    reply = _judge(event, memory, workspace, repository)
                if reply and "decision" in reply:
                    return reply
                remark = remark or reply
        for start in memory.starts.values():
            start["in_turn"] = False
    return remark


def _judge(event: Event, memory: Memory, workspace: Workspace, repository: Repository) -> Reply | None:
    start = memory.starts[str(workspace.root)]
    base, head = snapshot_of_work(repository, start["commit"], start["reflog"], leave_out=workspace.home)
    if base == head:
        return None
    from contextgate.workflow.review import review

    verdict = review(
        workspace,
        base=base,
        head=head,
        accept=memory.accepted,
        evidence="logged",
        delivered=memory.receipts,
        task_id=event.task,
    )
    errors = [finding for finding in verdict.findings if finding.severity == "error"]
    new = {f"{finding.code} {finding.record} {finding.path}" for finding in errors}.difference(
        memory.reported
    )
    if event.fields.get("stop_hook_active") or not new:
        return _remark(verdict, memory.accepted)
    memory.reported += sorted(new)
    return {"decision": "block", "reason": _reason(event, memory, workspace, base, errors)}


def _reason(event: Event, memory: Memory, workspace: Workspace, base: str, errors: Sequence[Finding]) -> str:
    """The errors, but for those about unread records: it is given the records instead."""
    from contextgate.packets.selection import record_item
    from contextgate.workflow.hooks.delivery import deliver, findings_text, how_to_waive, joined

    unread = [finding for finding in errors if finding.code in _UNREAD]
    others = [finding for finding in errors if finding.code not in _UNREAD]
    objections = findings_text(others)
    records, now = workspace.index.at(base), datetime.now(UTC)
    items = [
        record_item(records.get(subject(one)), f"binds {one.path}", now, required=True) for one in unread
    ]
    paths = sorted({finding.path for finding in unread if finding.path})
    packet = deliver(workspace, memory, event, items, paths, beside=objections)
    return joined(
        f"contextgate: this turn's changes in {one_line(str(workspace.root), 150)} do not pass yet.",
        objections,
        next((how_to_waive(finding) for finding in others if finding.code in ACCEPTABLE), ""),
        packet and _NEW_RECORDS,
        packet,
    )


def _remark(verdict: Verdict, accepted: Sequence[str]) -> Reply | None:
    """What is left is for the person to see, unless they have waived it."""
    left = [_named(one) for one in verdict.findings if not {"all", subject(one)}.intersection(accepted)]
    message = f"contextgate finds {some(left, 5)}. See `contextgate show {verdict.id}`."
    return {"systemMessage": message} if left else None


def _named(finding: Finding) -> str:
    return f"{finding.code} ({', '.join(filter(None, (finding.record, finding.path)))})"

"""Follows a conversation's turns: where each starts, what the person waives, and the gate at its end.

The gate compares the working tree with how it was when the turn began, and counts what the hook delivered
as read. The agent's own commits count. What a checkout, pull, merge, rebase or reset brings does not, which
takes git's reflog to tell. If the turn's start was not seen, as in another worktree that the agent edits,
all uncommitted work counts. With over 10,000 changed and untracked files, the hook warns instead.
"""

from collections.abc import Sequence
from datetime import UTC, datetime

from contextgate.config import FILE_NAME
from contextgate.errors import NotFound
from contextgate.gate.policy import ACCEPTABLE, in_scope, settle, subject
from contextgate.git.repository import Repository
from contextgate.git.snapshots import moved_onto, paths_between, snapshot, snapshot_of_work
from contextgate.git.status import fingerprint
from contextgate.hooks.events import Event, Reply
from contextgate.hooks.prefilter_build import current_prefilter, prepare_pasts
from contextgate.hooks.session import Checkout, Session, TurnStart, checkout_of
from contextgate.models import FileChange, Finding, Record, receipt_for
from contextgate.records.read.discovery import is_markup
from contextgate.text import one_line, some
from contextgate.workspace import Workspace

_UNREAD = ("not_consulted", "not_delivered", "stale_receipt")
_NEW_RECORDS = "The changes have to agree with the records below, which are new to this conversation."


def begin(event: Event, checkout: Checkout) -> Reply:
    """Note a waiver and the turn's start. Each step is saved by itself, so a later failure undoes none."""
    with Workspace(checkout.root) as workspace:
        with Session(checkout, event) as session:
            reply = _waive(event, session, workspace)
        with Session(checkout, event) as session:
            # What changed between turns is the person's work. An interrupted turn is judged with the next.
            if not session.in_turn:
                session.begin_turn(_starts_now(workspace, checkout), in_turn=event.kind == "prompt")
        prefilter = current_prefilter(workspace, checkout)
        if event.kind != "prompt":
            prepare_pasts(workspace, checkout, prefilter)
    return reply


def _starts_now(workspace: Workspace, checkout: Checkout) -> dict[str, TurnStart]:
    if not (workspace.repository and (head := workspace.repository.head())):
        return {}
    value = fingerprint(checkout.root).value  # first, so that an edit in between shows as a change
    commit = snapshot(workspace.repository, head, leave_out=workspace.home)
    return {checkout.root: checkout.start_at(commit, fingerprint=value)}


def _waive(event: Event, session: Session, workspace: Workspace) -> Reply:
    if not (reference := event.waiver):
        return Reply()
    if event.sent_by:  # a schedule or a loop, which the model can set up
        cause = f"That message came from `{one_line(event.sent_by, 40)}`, and only one that you send counts."
        return Reply(notice=f"contextgate has waived nothing. {cause}")
    from contextgate.packets.gathering import find_record

    try:
        name = reference if reference in ("all", FILE_NAME) else find_record(workspace, reference).id
    except NotFound as error:
        return Reply(notice=f"contextgate has waived nothing. {one_line(str(error), 1000)}")
    session.accepted.append(name)
    said = f"contextgate: the user has waived {one_line(name)} for this conversation."
    return Reply(context=said, notice=said)


def stop(event: Event, checkout: Checkout) -> Reply:
    """Run the gate over the turn's work. The agent goes back once for a finding, never twice in a row."""
    with Session(checkout, event) as session:
        if event.stamp and event.stamp == session.last_stop:
            return Reply()
        session.last_stop = event.stamp
        if repository := Workspace(checkout.root).repository:
            session.note_start(checkout, repository.head() or "")
        remark = None
        for root in sorted(session.starts):
            reply = _stop_in(root, event, session)
            if reply and reply.denial:
                return reply
            remark = remark or reply
        session.in_turn = False
        if not remark:  # a fault that was mended and then comes back is a new one
            session.reported.clear()
    return remark or Reply()


def _stop_in(root: str, event: Event, session: Session) -> Reply | None:
    """Judge one working tree. Work that passes is the start from which the next is measured."""
    checkout, start = checkout_of(root), session.starts[root]
    if not (checkout and checkout.root == root and checkout.git_dir):  # a worktree may be gone by now
        del session.starts[root]
        return None
    with Workspace(root) as workspace:
        repository = workspace.repository
        assert repository is not None
        # First, so that an edit or a checkout from here on is judged next time.
        now = checkout.start_at(repository.head() or start["commit"], fingerprint=fingerprint(root).value)
        base, work = snapshot_of_work(repository, start["commit"], start["reflog"], leave_out=workspace.home)
        if base != work and (reply := _judge(event, session, workspace, repository, base, work)):
            return reply
        now["commit"] = moved_onto(repository, now["commit"], work)
        session.starts[root] = now
        current_prefilter(workspace, checkout)
    return None


def _judge(
    event: Event, session: Session, workspace: Workspace, repository: Repository, base: str, work: str
) -> Reply | None:
    from contextgate.gate.review import review

    verdict = review(
        workspace,
        base=base,
        head=work,
        accept=session.accepted,
        evidence="logged",
        delivered=session.receipts,
        task_id=event.task,
    )
    findings = [*verdict.findings, *_bound_since(workspace, repository, base, work, session.receipts)]
    errors = [finding for finding in findings if finding.severity == "error"]
    new = set(map(_named, errors)).difference(session.reported)
    if event.is_retry or not new:
        return _remark(verdict.id, findings, session.accepted)
    session.reported += sorted(new)
    return Reply(denial=_reason(event, session, workspace, base, errors))


def _bound_since(
    workspace: Workspace, repository: Repository, base: str, work: str, receipts: Sequence[str]
) -> list[Finding]:
    """Unread records that were committed during the turn. They bind the work that is still uncommitted."""
    head = repository.head() or base
    if not any(is_markup(path) or path == FILE_NAME for path in paths_between(repository, base, head)):
        return []
    paths = paths_between(repository, base, work) & paths_between(repository, head, work)
    before, committed = workspace.index.at(base), workspace.index.at(head)
    gate = before.config.gate
    # The person's uncommitted edit of a record also sets the two apart, and then the commit's is the older.
    unedited = set(committed.differing(before)).difference(committed.differing(workspace.index.at(work)))
    unread = {record.id for record in unedited if receipt_for(record) not in receipts}
    findings = [
        Finding("not_consulted", "error", "", link.record.id, path)
        for path, links in committed.links_for(paths if unread else (), informing=False).items()
        for link in links
        if link.record.id in unread and in_scope(FileChange(path), gate)
    ]
    return settle(findings, gate, (), {}) if gate.mode == "enforce" else []


def _latest(workspace: Workspace, name: str, base: str) -> Record:
    try:
        return workspace.index.get(name, explain=False)
    except NotFound:
        return workspace.index.at(base).get(name)


def _reason(
    event: Event, session: Session, workspace: Workspace, base: str, errors: Sequence[Finding]
) -> str:
    """The errors, but for those about unread records: it is given the records instead."""
    from contextgate.hooks.delivery import deliver, findings_text, how_to_waive, joined
    from contextgate.packets.selection import record_item

    unread = {subject(finding): finding.path for finding in errors if finding.code in _UNREAD}
    others = [finding for finding in errors if finding.code not in _UNREAD]
    objections, now = findings_text(others), datetime.now(UTC)
    items = [
        record_item(_latest(workspace, name, base), f"binds {path}", now, required=True)
        for name, path in unread.items()
    ]
    paths = sorted(set(filter(None, unread.values())))
    packet = deliver(workspace, session, event, items, paths, beside=objections)
    return joined(
        f"contextgate: this turn's changes in {one_line(str(workspace.root), 150)} do not pass yet.",
        objections,
        next((how_to_waive(finding) for finding in others if finding.code in ACCEPTABLE), ""),
        packet and _NEW_RECORDS,
        packet,
    )


def _remark(verdict_id: str, findings: Sequence[Finding], accepted: Sequence[str]) -> Reply | None:
    """Show the person the findings that are left, unless they have waived them."""
    left = [_named(one) for one in findings if not {"all", subject(one)}.intersection(accepted)]
    message = f"contextgate finds {some(left, 5)}. See `contextgate show {verdict_id}`."
    return Reply(notice=message) if left else None


def _named(finding: Finding) -> str:
    return f"{finding.code} ({', '.join(filter(None, (finding.record, finding.path)))})"

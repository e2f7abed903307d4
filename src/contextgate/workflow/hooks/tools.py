"""Answers a read or an edit that the sieve did not pass."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from contextgate.git.contents import read_blobs, texts_among
from contextgate.models import FileChange, Finding, Line, Link, Reintroduction, Severity, Verdict, receipt_for
from contextgate.records.outline import is_record_file
from contextgate.review.forbidden import forbidden, guards
from contextgate.review.policy import in_scope, settle, subject
from contextgate.review.wording import some
from contextgate.text import one_line
from contextgate.workflow.hooks.edits import Edit, gained, source_text
from contextgate.workflow.hooks.events import Event
from contextgate.workflow.hooks.memory import Checkout, Memory
from contextgate.workflow.hooks.sieve import Sieve
from contextgate.workflow.hooks.survey import current_sieve
from contextgate.workflow.hooks.turns import note_start
from contextgate.workflow.workspace import Workspace

if TYPE_CHECKING:
    from contextgate.packets import ContextItem

Links = Mapping[str, Sequence[Link]]


def examine(event: Event, checkout: Checkout, sieve: Sieve | None) -> dict[str, Any] | None:
    """The reply is given only once the memory of it is saved: a denial that was forgotten would recur."""
    names = {path: checkout.relative(path) for edit in event.files for path in (edit.source, edit.target)}
    paths = sorted({name for name in names.values() if name})
    with Memory(checkout, event) as memory, Workspace(checkout.root) as workspace:
        sieve = current_sieve(workspace, checkout, sieve)
        note_start(workspace, memory)
        links = workspace.index.links_for(paths)
        findings = (
            [] if event.is_read else _findings(workspace, checkout, event.files, links, memory.accepted)
        )
        is_new = any(
            memory.given.get(link.record.id) != receipt_for(link.record)
            for found in links.values()
            for link in found
        )
        reply = _reply(workspace, memory, event, links, findings) if is_new or findings else None
        for edit in event.files:
            for path in (edit.source, edit.target):
                _settle(memory, path, sieve.version_of(edit), names[path] or "", links)
    return reply


def _settle(memory: Memory, path: str, version: str, name: str, links: Links) -> None:
    """Let the sieve pass a file whose binding records have all been given."""
    binding = [link.record for link in links.get(name, ()) if link.binding]
    if all(memory.given.get(record.id) == receipt_for(record) for record in binding):
        patterns = [pattern for record in guards(FileChange(name), links) for pattern in record.forbid]
        memory.settled[path] = (version, patterns)


def _reply(
    workspace: Workspace, memory: Memory, event: Event, links: Links, findings: list[Finding]
) -> dict[str, Any] | None:
    from contextgate.workflow.hooks.delivery import HOW_TO_ACCEPT, deliver, findings_text, lacking

    gate, paths = workspace.index.config.gate, sorted(links)
    items = lacking(_items(workspace, links), memory)
    objections = findings_text(Verdict("", False, [], findings))
    packet = deliver(workspace, memory, event, items, paths, beside=objections)
    gated = [link for path in paths if in_scope(FileChange(path), gate) for link in links[path]]
    unread = {item.source for item in items} & {link.record.id for link in gated if link.binding}
    errors = [finding for finding in findings if finding.severity == "error"]
    may_deny = not event.is_read and gate.mode == "enforce"
    place = one_line(some(paths), 150)
    if may_deny and errors:
        waiver = HOW_TO_ACCEPT.format(one_line(subject(errors[0]), 100))
        return _denial(f"contextgate stopped this edit of {place}.", objections, waiver, packet)
    if may_deny and unread and gate.severity.get("not_consulted", "error") == "error":
        opening = (
            f"contextgate held back this edit of {place}, because the records below bind it and are new "
            "to this conversation. Nothing was changed. The same edit can now be made again, if it agrees "
            "with them."
        )
        return _denial(opening, objections, packet)
    if not (packet or objections):
        return None
    context = _joined(f"contextgate: what this project has on record about {place}.", objections, packet)
    return {"hookSpecificOutput": {"hookEventName": event.name, "additionalContext": context}}


def _denial(*paragraphs: str) -> dict[str, Any]:
    decision = {"permissionDecision": "deny", "permissionDecisionReason": _joined(*paragraphs)}
    return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **decision}}


def _joined(*paragraphs: str) -> str:
    return "\n\n".join(filter(None, paragraphs))


def _items(workspace: Workspace, links: Links) -> "list[ContextItem]":
    """Of the standing records, only notes: rules govern a run's tools, and the agent has its own skills."""
    from contextgate.packets.selection import select

    notes = [record for record in workspace.index.standing() if record.kind == "note"]
    return select(links, notes, (), datetime.now(UTC))[0]


def _findings(
    workspace: Workspace, checkout: Checkout, edits: Sequence[Edit], links: Links, accepted: Sequence[str]
) -> list[Finding]:
    """What the gate would find in the lines that these edits add."""
    index, gate = workspace.index, workspace.index.config.gate
    changes, new_lines = [], set()
    for edit in edits:
        before = edit.before()
        change = _change(workspace, checkout, edit, before)
        if in_scope(change, gate) and not is_record_file(index, change.path):
            changes.append(change)
            new_lines |= {(change.path, number) for number, _ in gained(before, edit.after(before))}
    found = [*forbidden(changes, links), *map(_as_finding, index.reintroduced(changes))]
    ours = [one for one in found if any((one.path, line.number) in new_lines for line in one.lines)]
    return settle((one for one in ours if not {"all", subject(one)}.intersection(accepted)), gate, (), {})


def _as_finding(found: Reintroduction) -> Finding:
    severity: Severity = "error" if found.strong else "warning"
    line = found.lines[0].number if found.lines else None
    message = one_line(found.message, 1000)
    return Finding("reintroduced", severity, message, found.record.id, found.path, line, found.lines)


def _change(workspace: Workspace, checkout: Checkout, edit: Edit, before: str) -> FileChange:
    """From the last commit, so that a line which one edit takes out and the next puts back has only moved."""
    path = checkout.relative(edit.target) or ""
    old_path = checkout.relative(edit.source) or path
    old, new = before, edit.after(before)
    if workspace.repository and workspace.index.commit:
        committed = texts_among(read_blobs(workspace.repository, workspace.index.commit, [old_path]))
        old = source_text(old_path, committed.get(old_path, ""))
    return FileChange(
        path,
        "renamed" if old_path != path else "modified" if old else "added",
        old_path if old_path != path else None,
        added=tuple(map(Line._make, gained(old, new))),
        removed=tuple(map(Line._make, gained(new, old))),
    )

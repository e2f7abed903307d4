"""What a watch tells of an approval, a key or a job."""

import hashlib
import json
import shlex
from dataclasses import dataclass

from contextgate.actions.entries import Entry, JobEntry
from contextgate.journal.approvals import Approval
from contextgate.journal.notices import Kind, Subject
from contextgate.text import one_line

Item = Approval | Entry | JobEntry

_WAITING = ("pending", "in_doubt", "unverified", "halted")


@dataclass(frozen=True, slots=True)
class Notice:
    """Says that something waits for a person, or has stopped waiting.

    `name` is an approval's id, a key or a job's name, and `item` is all that the journal has of it.
    `text` is for people. A notice that is delivered twice has the same `id`.

    While it `is_waiting`, the `state` of an approval is `pending`, of a key `in_doubt` or `unverified`, and
    of a job `halted`. Afterwards an approval is `granted`, `denied` or, if the answer ran out untold,
    `expired`. A key is then `done`, `failed` or `undone`, and a job `done` or `undone`. Each answer, attempt
    and new reason for a halt is news. An approval's `run_id` is that of the run that asked first.
    """

    id: str
    kind: Kind
    name: str
    state: str
    is_waiting: bool
    tenant: str | None
    task_id: str | None
    run_id: str | None
    text: str
    item: Item


def subject_of(item: Item) -> Subject:
    if isinstance(item, Approval):
        return Subject("approval", item.tenant, item.id)
    if isinstance(item, Entry):
        return Subject("key", item.tenant, item.key)
    return Subject("job", item.tenant, item.name)


def version_of(item: Item) -> str:
    """A text that changes when there is news. A job that is retried, and halts as before, is none."""
    if isinstance(item, Approval):
        return repr((item.by, item.expires_at.timestamp())) if item.expires_at else "pending"
    return f"{item.state} {item.attempt if isinstance(item, Entry) else item.reason}"


def notice_of(item: Item) -> Notice:
    subject = kind, tenant, name = subject_of(item)
    count = item.entries if isinstance(item, JobEntry) else len(getattr(item, "resolutions", ()))
    id = hashlib.sha256(ascii((subject, version_of(item), count)).encode()).hexdigest()[:16]
    is_waiting = item.state in _WAITING
    lines = [f"[{tenant}] " * bool(tenant) + one_line(_headline(item), 1500)]
    lines += [f"Task: {item.task_id}"] if item.task_id else []
    lines += [_next_step(subject)] if is_waiting else []
    text = "\n".join(lines)
    return Notice(id, kind, name, item.state, is_waiting, tenant, item.task_id, item.run_id, text, item)


def _headline(item: Item) -> str:
    if isinstance(item, Approval):
        call = f"{item.tool} {json.dumps(item.arguments, ensure_ascii=False)}"
        if item.state == "pending":
            until = f" by {item.deadline:%Y-%m-%d %H:%M %Z}" if item.deadline else ""
            return f"Approval {item.id} needs an answer{until}, under {item.rule}: {call}"
        how = f"{item.state} by {item.by}" if item.by else "not answered by its deadline"
        how = f"answered by {item.by}, and has expired" if item.by and item.state == "expired" else how
        return f"Approval {item.id} was {how}: {call}"
    if isinstance(item, Entry):
        if item.state in _WAITING:
            last = item.attempts[-1]
            return f"The action {item.key} is {item.state.replace('_', ' ')}: {last.error or last.outcome}"
        return f"The action {item.key} is now {item.state}."
    if item.state == "halted":
        return f"The job {item.name} has halted: {item.reason}"
    return f"The job {item.name} is now {item.state}."


def _next_step(subject: Subject) -> str:
    kind, tenant, name = subject
    if kind == "approval":
        return f"Answer with `contextgate approvals grant {name}`, or `deny`."
    words = ["contextgate", "ledger" if kind == "key" else "jobs", "show"]
    words += ["--tenant", tenant] if tenant else []
    return f"See `{one_line(shlex.join([*words, '--', name]), 1500)}`."

"""Follows a conversation: what leaves the context, where each turn starts, and what the person waives."""

import re

from contextgate.config import FILE_NAME
from contextgate.errors import NotFound
from contextgate.git.repository import Repository
from contextgate.git.snapshots import reflog_length, snapshot
from contextgate.text import one_line
from contextgate.workflow.hooks.events import Event, Reply
from contextgate.workflow.hooks.memory import Checkout, Memory, Start
from contextgate.workflow.hooks.sieve import Sieve
from contextgate.workflow.hooks.survey import current_sieve
from contextgate.workflow.workspace import Workspace

_WAIVER = re.compile(r"\s*`?contextgate accept +([^\s`]+)")


def follow(event: Event, checkout: Checkout) -> Reply | None:
    """Each step is saved by itself, so that a later one that fails does not undo it."""
    is_prompt = event.name == "UserPromptSubmit"
    source = event.fields.get("source") if event.name == "SessionStart" else "compact"
    if not is_prompt:
        with Memory(checkout, event) as memory:
            _forget(memory, source)
    if event.agent or (source == "compact" and not is_prompt):
        return None
    with Workspace(checkout.root) as workspace:
        with Memory(checkout, event) as memory:
            reply = _waive(event, memory, workspace) if is_prompt else None
        with Memory(checkout, event) as memory:
            _begin(workspace, memory, in_turn=is_prompt)
        current_sieve(workspace, checkout, Sieve.load(checkout))
    return reply


def note_start(workspace: Workspace, memory: Memory) -> None:
    """In a working tree that was not seen before the agent came, all uncommitted work counts as its own."""
    repository = workspace.repository
    if repository and str(workspace.root) not in memory.starts and (head := repository.head()):
        memory.starts[str(workspace.root)] = _start(repository, head, in_turn=True)


def _forget(memory: Memory, source: object) -> None:
    if source != "resume":
        memory.given.clear()
        memory.settled.clear()
    if source not in ("resume", "compact"):
        memory.receipts.clear()
        memory.accepted.clear()
        memory.sweep()
    if source != "compact":
        memory.starts.clear()


def _begin(workspace: Workspace, memory: Memory, *, in_turn: bool) -> None:
    """What changed between turns is the person's work. An interrupted turn is judged with the next."""
    if any(start["in_turn"] for start in memory.starts.values()):
        return
    memory.starts.clear()
    memory.reported.clear()
    if (repository := workspace.repository) and (head := repository.head()):
        commit = snapshot(repository, head, leave_out=workspace.home)
        memory.starts[str(workspace.root)] = _start(repository, commit, in_turn=in_turn)


def _start(repository: Repository, commit: str, *, in_turn: bool) -> Start:
    return {"commit": commit, "reflog": reflog_length(repository), "in_turn": in_turn}


def _waive(event: Event, memory: Memory, workspace: Workspace) -> Reply | None:
    """Only the start of a message counts, since the rest may quote a denial or a file."""
    if not (waiver := _WAIVER.match(str(event.fields.get("prompt")))):
        return None
    from contextgate.workflow.packet import find_record

    reference = waiver[1].rstrip(".,:;")
    try:
        name = reference if reference in ("all", FILE_NAME) else find_record(workspace, reference).id
    except NotFound as error:
        return {"systemMessage": f"contextgate has waived nothing. {one_line(str(error), 1000)}"}
    memory.accepted.append(name)
    said = f"contextgate: the user has waived {one_line(name)} for this conversation."
    return {"systemMessage": said, **event.context(said)}

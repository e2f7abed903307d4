"""Builds a packet from the index and the caller's state, and logs it."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from contextgate import telemetry
from contextgate.errors import BudgetExceeded, InvalidInput
from contextgate.journal import events
from contextgate.packets import ContextItem, ContextPacket
from contextgate.packets.gathering import Gathering, PacketRequest, find_record
from contextgate.packets.items import CALLERS_KINDS, Omission
from contextgate.packets.render import render, render_item
from contextgate.packets.selection import record_item
from contextgate.packets.state import Reading, read_state, state_text
from contextgate.search import MAX_QUERY
from contextgate.text import one_line, some
from contextgate.validation import unchecked
from contextgate.workspace import Workspace, logger


def build_packet(
    workspace: Workspace,
    task_id: str,
    request: PacketRequest,
    *,
    state: Mapping[str, Any] | None = None,
    items: Iterable[ContextItem] = (),
    token_budget: int | None = None,
    run_id: str | None = None,
) -> ContextPacket:
    """Gather, fit and log a packet."""
    own = list(items) if isinstance(items, Iterable) else [items]
    _check_arguments(task_id, request.text, own, token_budget)
    with telemetry.span("contextgate.packet", {"contextgate.task.id": task_id}) as span:
        found = Gathering(workspace, request)
        config = workspace.config if request.at is None else found.index.config
        readings = read_state(state)
        live, unread = _state_items(readings)
        packet = unchecked(
            ContextPacket,
            task_id,
            [*found.items, *own, *live],
            token_budget or config.packet.token_budget,
            omitted=[*found.omitted, *unread],
            state={name: reading.value for name, reading in readings.items() if reading.error is None},
            count_tokens=workspace.count_tokens,
        )
        _refuse_blank(packet)
        asked = {
            "places": found.targets.places,
            "task": (request.text or "")[:MAX_QUERY],
            "about": found.subjects,
            "since": found.since and found.since.commit,
            "commit": found.index.commit,
            "dirty": found.index.dirty,
            "config": config.digest,
        }
        log_packet(workspace, packet, found.targets.paths, asked, run_id=run_id, span=span)
    return packet


def open_record(workspace: Workspace, reference: str, base: str | None = None) -> ContextItem:
    """One record in full, with its receipt."""
    return record_item(find_record(workspace, reference, base), "opened by name", datetime.now(UTC))


def log_packet(
    workspace: Workspace,
    packet: ContextPacket,
    paths: Sequence[str],
    asked: Mapping[str, Any] | None = None,
    *,
    run_id: str | None = None,
    span: telemetry.Span | None = None,
) -> None:
    """`asked` are the event's fields that say what it was for, so that `why` can rank it again."""
    span = span or telemetry.Span()
    span.set(
        {
            "contextgate.packet.id": packet.id,
            "contextgate.packet.tokens": packet.tokens,
            "contextgate.packet.token_budget": packet.token_budget,
            "contextgate.packet.items": len(packet.items),
            "contextgate.packet.omitted": len(packet.omitted),
            "contextgate.run.id": run_id,
        }
    )
    span.set_content("contextgate.packet.text", packet.render())
    considered: list[ContextItem | Omission] = [*packet.items, *packet.omitted]
    facts = {**workspace.provenance(), **(asked or {})}
    wanted = [*(facts.get("places") or paths), *facts.get("about", ())]
    workspace.log_event(
        _event(packet, paths=list(paths), trace_id=span.trace_id, **facts),
        id=packet.id,
        task_id=packet.task_id,
        run_id=run_id,
        outcome="cut" if any(cut.cause != "cap" for cut in packet.omitted) else "complete",
        summary=f"{some(wanted, 3) or 'no paths'}: {packet_counts(packet)}",
        paths=paths,
        records=[each.source for each in considered if each.kind not in CALLERS_KINDS],
    )


def packet_counts(packet: ContextPacket) -> str:
    counts = f"{len(packet.items)} delivered, {len(packet.omitted)} omitted"
    return f"{counts}, {packet.tokens} of {packet.token_budget} tokens"


def packet_document(packet: ContextPacket) -> dict[str, Any]:
    """A packet as the command line prints it: as it is logged, without where it was built."""
    logged = events.document(_event(packet))
    return {
        key: logged[key] for key in ("id", "task_id", "token_budget", "tokens", "text", "items", "omitted")
    }


def _event(packet: ContextPacket, **more: Any) -> events.Packet:
    return events.Packet(
        id=packet.id,
        task_id=packet.task_id,
        token_budget=packet.token_budget,
        tokens=packet.tokens,
        text=packet.render(),
        items=[events.Item.of(item) for item in packet.items],
        omitted=[events.Omission.of(cut) for cut in packet.omitted],
        **more,
    )


def _state_items(readings: Mapping[str, Reading]) -> tuple[list[ContextItem], list[Omission]]:
    items, unread = [], []
    for name, reading in sorted(readings.items()):
        if reading.error is None:
            items.append(ContextItem("state", name, state_text(reading.value), reading.at, "live state"))
        else:
            cause = one_line(f"{type(reading.error).__name__}: {reading.error}")
            logger.warning("The state `%s` was left out: its reader raised %s", name, cause)
            reason = f"its reader raised {cause}"
            unread.append(Omission(name, reason, "state", "could not be read", cause="unreadable"))
    return items, unread


def _refuse_blank(packet: ContextPacket) -> None:
    """With no room for its frame, a packet could not even say that something was left out."""
    if not packet.render():
        needed = packet.count_tokens(render([], packet.omitted, render_item))
        raise BudgetExceeded(
            f"A budget of {packet.token_budget} tokens is too small for an empty packet.",
            f"Use a budget of at least {needed}.",
            budget=packet.token_budget,
            needed=needed,
        )


def _check_arguments(task_id: object, text: object, items: Sequence[object], budget: object) -> None:
    if not isinstance(task_id, str):
        raise InvalidInput(f"The task id is {task_id!r:.80}.", 'Give a string first, such as "T-42".')
    if not isinstance(text, str | None):
        raise InvalidInput(f"`text` is a {type(text).__name__}.", "Give the ticket or traceback as a string.")
    if budget is not None and (type(budget) is not int or budget < 1):
        raise InvalidInput(f"The token budget is {budget!r:.80}.", "Give a whole number above 0.")
    for item in items:
        if not isinstance(item, ContextItem):
            raise InvalidInput(f"`items` holds {item!r:.80}.", "Give ContextItem objects.")

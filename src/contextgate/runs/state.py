"""The live state that a run has shown its model: whether it has moved since, and how to show it again."""

import hashlib
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from typing import Any

from contextgate.actions.runners import Runner
from contextgate.conversation import compact_error
from contextgate.errors import ContextGateError, StaleState
from contextgate.journal import events
from contextgate.journal.runs import Runs
from contextgate.packets import ContextItem
from contextgate.packets.build import open_record
from contextgate.packets.render import render_item
from contextgate.packets.state import state_text
from contextgate.redaction import REDACTED, redact
from contextgate.text import one_line
from contextgate.tools.call import Moved
from contextgate.tools.timeouts import TimedOut, within
from contextgate.values import plain
from contextgate.workspace import Workspace, logger

WATCH_S = 1  # for all the readers together, before a write and again after it
_UNKNOWN = "unknown"
_MOVED = "_moved"  # an attribute of the error, but not among its `details`, which are logged


def snapshot(name: str, value: Any) -> dict[str, str]:
    """Enough of a state value to tell that it moved, and to say from what, but none of its secrets."""
    digest = hashlib.sha256(state_text(value).encode(errors="backslashreplace")).hexdigest()
    return {"digest": digest, "text": one_line(state_text(redact({name: plain(value)})[name]), 120)}


async def require_unmoved(
    runner: Runner, tool: str, names: Iterable[str], shown: Mapping[str, Any], readers: Mapping[str, Any]
) -> None:
    """Read the named state again, and raise StaleState unless it all matches the snapshots in `shown`."""
    moved = {}
    for name in names:
        depends = f"`{tool}` depends on the state `{name}`"
        if not callable(reader := readers.get(name)):
            lack = "this run has no function to read it again" if name in shown else "no packet has shown it"
            hint = f"Build a packet with state={{{name!r}: its_reader}}."
            raise StaleState(f"{depends}, but {lack}.", hint, name=name)
        try:
            value = await runner.call(reader)
        except Exception as error:
            cause = compact_error(error, max_chars=200)
            raise StaleState(f"{depends}, which cannot be read: {cause}.", "Try later.", name=name) from error
        if name not in shown or snapshot(name, value)["digest"] != shown[name]["digest"]:
            moved[name] = value
    for name, value in moved.items():
        how = "but no packet has shown it"
        if name in shown:
            how = f"which was {shown[name]['text']} in the packet and is now {snapshot(name, value)['text']}"
        stale = StaleState(
            f"`{tool}` depends on the state `{name}`, {how}.",
            "Nothing was done. Decide again from the state as it is now.",
            name=name,
        )
        setattr(stale, _MOVED, moved)
        raise stale


class StateWatch:
    """Reads a run's state around each of its writes, to tell what others changed from what it changed itself.

    Only the names that match `patterns` are read, since a reader may cost money or consume what it reads.
    It only informs the log, so a reader or a journal that fails here stops nothing.

    A plain reader runs in another thread. One that raises, or is async under a blocking call, is passed over
    with a warning. Their time counts towards the turn's, but not towards `tool_timeout_s`. A change counts as
    the run's own if it comes while a write of the run waits for its lock or runs.
    """

    def __init__(self, runs: Runs, run_id: str, readers: Mapping[str, Any], patterns: Sequence[str]) -> None:
        self._runs, self._run_id, self._readers, self._patterns = runs, run_id, readers, patterns
        self._writes: list[None] = []  # in flight; a list, since its changes are atomic
        self._too_slow: set[str] = set()
        self.compared: Collection[str] = ()  # the names for which the latest write could tell

    @contextmanager
    def writing(self) -> Iterator[None]:
        self._writes.append(None)
        try:
            yield
        finally:
            self._writes.pop()

    async def before_write(self, runner: Runner, checked: Collection[str]) -> list[Moved]:
        """What has moved, apart from the `checked` names. Beside another write of the run, none can tell."""
        now = await self._read(runner, self._watched(checked))
        self.compared = ()
        with suppress(ContextGateError):
            if now and not self._writes[1:]:
                shown = (await runner.store(self._runs.get, self._run_id)).context.get("state", {})
                self.compared = now.keys() & shown.keys()
                return [
                    Moved(name, shown[name]["text"], now[name]["text"])
                    for name in sorted(now.keys() & shown.keys())
                    if now[name]["digest"] != shown[name]["digest"]
                    and shown[name].get("own") not in (now[name]["digest"], _UNKNOWN)
                ]
        return []

    async def after_write(self, runner: Runner, moved: Collection[Moved], *, has_ended: bool) -> None:
        """Note what the write has made of the state. What had moved before it stays stale.

        Where that cannot be read, or the write may still be under way, the next change may be the run's own.
        """

        def note() -> None:
            with suppress(ContextGateError), self._runs.editing(self._run_id, "context") as context:
                for name in context.get("state", {}).keys() & names:
                    context["state"][name]["own"] = now[name]["digest"] if name in now else _UNKNOWN

        if names := self._watched([each.name for each in moved]):
            now = await self._read(runner, names) if has_ended else {}
            await runner.store(note)

    def _watched(self, skipped: Collection[str]) -> list[str]:
        return [
            name
            for name, reader in list(self._readers.items())
            if callable(reader) and name not in skipped
            if any(name == pattern or fnmatchcase(name, pattern) for pattern in self._patterns)
        ]

    async def _read(self, runner: Runner, names: Sequence[str]) -> dict[str, dict[str, str]]:
        """What can be read of this state in WATCH_S. The reader that overruns it is not asked again."""
        found: dict[str, dict[str, str]] = {}
        waiting = [name for name in names if name not in self._too_slow]

        async def read() -> None:
            while first := waiting[:1]:
                try:
                    found[first[0]] = snapshot(first[0], await runner.call(self._readers[first[0]]))
                except Exception as error:
                    cause = redact(compact_error(error, max_chars=200))
                    logger.warning("The state `%s` was not watched at a write: %s", first[0], cause)
                del waiting[:1]

        try:
            if waiting:
                await within(WATCH_S, runner, read)
        except TimedOut:
            slow = waiting[:1]
            waiting.clear()  # a thread that was left behind must start no other reader
            self._too_slow.update(slow)
            for name in slow:
                logger.warning("The state `%s` is no longer watched: reading took over %s s.", name, WATCH_S)
        return dict(found)


def moved_state(error: Exception) -> Mapping[str, Any]:
    """The values that `require_unmoved` found, if it raised this error."""
    return getattr(error, _MOVED, {})


def render_state(name: str, value: Any) -> str:
    """A state value as a packet shows it."""
    return render_item(ContextItem("state", name, state_text(value), datetime.now(UTC), "live state"))


async def unredacted(
    runner: Runner,
    packet: events.Packet,
    workspace: Workspace,
    readers: Mapping[str, Any],
    shown: Mapping[str, Any],
) -> str:
    """A logged packet's text, with each item that the log redacted read again from its source.

    What has not changed gets its former bytes back. State that has moved comes as it is now.
    """

    async def original(item: events.Item) -> ContextItem | None:
        read_at = datetime.fromisoformat(str(item.fetched_at))
        if item.kind == "state" and item.source in readers:
            reader = readers[item.source]
            value = await runner.call(reader) if callable(reader) else reader
            is_same = snapshot(item.source, value)["digest"] == shown.get(item.source, {}).get("digest")
            read_at = read_at if is_same else datetime.now(UTC)
            return ContextItem("state", item.source, state_text(value), read_at, item.reason)
        record = await runner.store(open_record, workspace, item.source) if item.receipt else None
        if record is None or record.receipt != item.receipt:
            return None
        if item.form == "summary":
            record = replace(record, content=record.summary or "", form="summary")
        return replace(record, reason=item.reason, required=item.required)

    text = packet.text
    for item in packet.items:
        opening = re.escape(f'<context-item kind="{item.kind}" source="{item.source}"')
        block = re.search(rf"{opening}.*?</context-item>\n", text, re.DOTALL)
        if block is None or REDACTED not in block[0]:
            continue
        again = None
        with suppress(Exception):
            again = await original(item)
        if again:
            text = text[: block.start()] + render_item(again) + text[block.end() :]
        else:
            logger.warning(
                "The model gets `%s` as the journal has it, redacted, since it cannot be read again. "
                "Pass its reader to `project.resume(state=...)`, or build a new packet.",
                item.source,
            )
    return text

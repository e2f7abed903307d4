"""Answers a coding agent's hook events.

Most events have nothing new to say, and each starts a process. So `events`, `edits`, `memory` and `sieve`
import only a little of the standard library, and the rest is loaded for what gets past the sieve.
"""

from typing import IO

from contextgate.workflow.hooks.events import Event, Reply, read_event
from contextgate.workflow.hooks.memory import Checkout, Memory, checkout_of
from contextgate.workflow.hooks.sieve import Sieve

_TURNING_POINTS = ("SessionStart", "UserPromptSubmit", "PreCompact", "PostCompact", "Stop")


def answer(stream: IO[bytes]) -> Reply | None:
    """The reply to the event on the stream, if it needs one."""
    event = read_event(stream)
    if event.name in _TURNING_POINTS and (here := checkout_of(event.cwd)):
        from contextgate.workflow.hooks import stop, turns

        return stop.stop(event, here) if event.name == "Stop" else turns.follow(event, here)
    for checkout, part in _by_checkout(event).items():
        sieve = Sieve.load(checkout, part.files)
        if not (sieve and sieve.passes(part, Memory(checkout, event))):
            from contextgate.workflow.hooks.tools import examine

            if reply := examine(part, checkout, sieve):
                return reply
    return None


def _by_checkout(event: Event) -> dict[Checkout, Event]:
    """A file is held to the records of its own working tree, wherever the agent stands."""
    parts: dict[Checkout, Event] = {}
    for edit in event.files:
        if checkout := checkout_of(edit.target):
            earlier = parts[checkout].files if checkout in parts else ()
            parts[checkout] = event._replace(files=(*earlier, edit))
    return parts

"""Answers a coding agent's hook events.

Most events have nothing new to say, and each starts a process. So `events`, `edits`, `memory`, `quiet`,
`sieve` and `watch` import only a little of the standard library. The rest is loaded for what gets past them.
"""

from typing import IO

from contextgate.workflow.hooks import quiet
from contextgate.workflow.hooks.events import Event, Reply, read_event
from contextgate.workflow.hooks.memory import Checkout, Memory, checkout_of
from contextgate.workflow.hooks.sieve import Sieve

_TURNING_POINTS = ("SessionStart", "UserPromptSubmit", "PreCompact", "PostCompact", "Stop")


def answer(stream: IO[bytes]) -> Reply | None:
    """The reply to the event on the stream, if it needs one."""
    event = read_event(stream)
    if event.name in _TURNING_POINTS:
        here = checkout_of(event.cwd)
        return _at_turning_point(event, here) if here and not quiet.passes(event, here) else None
    for checkout, part in _by_checkout(event).items():
        if reply := _at_tool_call(part, checkout):
            return reply
    return None


def _at_turning_point(event: Event, checkout: Checkout) -> Reply | None:
    from contextgate.workflow.hooks import stop, turns

    return stop.stop(event, checkout) if event.name == "Stop" else turns.follow(event, checkout)


def _at_tool_call(event: Event, checkout: Checkout) -> Reply | None:
    sieve, memory = Sieve.load(checkout), Memory(checkout, event)
    if not (sieve and sieve.passes(event, checkout, memory)):
        from contextgate.workflow.hooks.tools import examine

        return examine(event, checkout)
    if sieve.head and checkout.root not in memory.starts and quiet.works_in(event, checkout):
        with memory:
            quiet.note_start(checkout, memory, sieve.head)
    return None


def _by_checkout(event: Event) -> dict[Checkout, Event]:
    """A file is held to the records of its own working tree, wherever the agent stands."""
    parts: dict[Checkout, Event] = {}
    for edit in event.files:
        if checkout := checkout_of(edit.target):
            earlier = parts[checkout].files if checkout in parts else ()
            parts[checkout] = event._replace(files=(*earlier, edit))
    return parts

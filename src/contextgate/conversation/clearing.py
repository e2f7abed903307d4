"""Replaces old tool results by short notes."""

from collections.abc import Collection, Iterable, Sequence

from contextgate.conversation.excerpts import compact_error, require_number
from contextgate.conversation.history import Compacted, MessageHistory
from contextgate.conversation.shapes import Message, ParsedMessage, Part, with_results, without_thinking
from contextgate.errors import InvalidInput
from contextgate.text import one_line
from contextgate.tokens import TokenCounter, estimate_tokens

_CLEARED = "[Old result cleared: "


def clear_tool_results(
    messages: Sequence[Message],
    *,
    keep_last: int = 5,
    keep_tools: Collection[str] = (),
    count_tokens: TokenCounter = estimate_tokens,
) -> Compacted:
    """Replace all but the last `keep_last` tool results, and those of `keep_tools`, by a one-line note.

    Packets, in-doubt outcomes, results that the model has not read yet and results that it had to fetch
    again stay whole. Nothing changes while an open tool loop holds Anthropic thinking.

    Each clearing costs a cache write, so call it when the history is large, and not on every step.
    """
    require_number("keep_last", keep_last, least=0)
    listed = isinstance(keep_tools, Collection) and not isinstance(keep_tools, str)
    if not listed or not all(isinstance(name, str) for name in keep_tools):
        raise InvalidInput(f"`keep_tools` is {keep_tools!r:.80}.", "Pass a list of tool names.")
    history = MessageHistory(messages, count_tokens)
    entries = history.entries
    results = [part for entry in entries for part in entry.parts if part.slot and part in history.call_of]
    spared = {part for part in results if history.call_of[part].name in keep_tools}
    spared.update(results[max(len(results) - keep_last, 0) :], _fetched_again(history, results))
    last_reply = max((index for index, entry in enumerate(entries) if entry.role == "assistant"), default=0)
    notes = notes_for(history, entries[:last_reply], spared)
    if not notes or history.thinking_in_use():
        return history.unchanged()
    edited = [with_results(entry, notes) for entry in entries]
    first = next(index for index, entry in enumerate(entries) if edited[index] is not entry.message)
    return history.replaced_by(edited[:first] + without_thinking(edited[first:]), len(notes))


def notes_for(
    history: MessageHistory, entries: Iterable[ParsedMessage], spared: Collection[Part] = ()
) -> dict[Part, str]:
    """A note for each result in `entries` that may go and is larger than its note."""
    notes = {}
    for entry in entries:
        for part in entry.parts:
            call = history.call_of.get(part)
            stays = part in spared or part in history.pinned or part.text.startswith(_CLEARED)
            if not call or not part.slot or stays:
                continue
            note = _note(call, part)
            if history.size([{"content": note}]) < history.size([{"content": part.content}]):
                notes[part] = note
    return notes


def _note(call: Part, result: Part) -> str:
    """Say that the call ran. A bare placeholder reads as if it had not, and the model makes it again."""
    outcome = "ran"
    if result.failed:
        outcome = f"failed with {one_line(compact_error(result.text, max_chars=160))}"
    return f"{_CLEARED}{one_line(call.name, 64)} {outcome}, and you read it. Do not run it again to check.]"


def _fetched_again(history: MessageHistory, results: list[Part]) -> Iterable[Part]:
    """The newest result of each call repeated after a clearing. To clear it too would start a loop."""
    cleared, newest = set(), {}
    for part in results:
        call = history.call_of[part].name, history.call_of[part].text
        if part.text.startswith(_CLEARED):
            cleared.add(call)
        elif call in cleared:
            newest[call] = part
    return newest.values()

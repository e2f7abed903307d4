"""Replaces the oldest finished turns by a summary."""

import copy
import inspect
import logging
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager

from contextgate.conversation.clearing import notes_for
from contextgate.conversation.excerpts import compact_error, require_number
from contextgate.conversation.history import Compacted, MessageHistory
from contextgate.conversation.shapes import Message, ParsedMessage, with_results, without_thinking
from contextgate.conversation.summary import Summary, is_summary
from contextgate.errors import InvalidInput
from contextgate.tokens import TokenCounter, estimate_tokens

CACHE_LIFETIME_S = 300

_log = logging.getLogger("contextgate")


def compact(
    messages: Sequence[Message],
    *,
    budget: int,
    trigger: float = 0.8,
    target: float = 0.3,
    keep_turns: int = 2,
    summarize: Callable[[list[Message]], str] | None = None,
    idle_s: float | None = None,
    count_tokens: TokenCounter = estimate_tokens,
) -> Compacted:
    """Between turns, cut a history that has reached `trigger * budget` tokens down to `target * budget`.

    It also cuts once `idle_s`, the seconds since the last request, shows that the provider's cache has gone
    cold. The system prompt, packets, in-doubt outcomes and the last `keep_turns` finished turns stay.
    `summarize` gets the messages that go, and its text is added to the summary written without a model.

    In `budget`, leave room for tool schemas, a separate system prompt and the reply. What must stay can still
    exceed it, which logs a warning. The cache counts as cold from an `idle_s` of 300, so with a longer cache
    lifetime, pass it only once that has run out. If `summarize` fails, the cut goes ahead without it; give
    your model call its own timeout.

    The summary is one user message, which the next cut extends. It has the user's requests word for word,
    and then decisions, errors, changed files, open to-dos, and the latest calls and replies. Those shrink
    first. Then long requests lose their middle, and last of all whole requests go, but never the first or
    the newest. Decisions and to-dos are found by English words, and a file changed through a shell command
    is not listed. `summarize` can cover both.
    """
    history = MessageHistory(messages, count_tokens)
    cut = _plan(history, budget, trigger, target, keep_turns, summarize, idle_s)
    if cut and summarize:
        account: object = None
        with _optional_account():
            account = summarize(cut.for_model())
        if inspect.iscoroutine(account):
            account.close()
            raise InvalidInput("`summarize` is async.", "Use `await acompact(...)`.")
        cut.add_account(account)
    return _finish(history, cut, budget)


async def acompact(
    messages: Sequence[Message],
    *,
    budget: int,
    trigger: float = 0.8,
    target: float = 0.3,
    keep_turns: int = 2,
    summarize: Callable[[list[Message]], Awaitable[str] | str] | None = None,
    idle_s: float | None = None,
    count_tokens: TokenCounter = estimate_tokens,
) -> Compacted:
    """`compact` without blocking the event loop. `summarize` may be sync or async."""
    from asyncio import to_thread

    history = await to_thread(MessageHistory, messages, count_tokens)
    cut = await to_thread(_plan, history, budget, trigger, target, keep_turns, summarize, idle_s)
    if cut and summarize:
        account: object = None
        with _optional_account():
            answer = await to_thread(lambda: summarize(cut.for_model()))
            account = await answer if inspect.isawaitable(answer) else answer
        cut.add_account(account)
    return await to_thread(_finish, history, cut, budget)


class _Cut:
    """A history parted at the start of a turn into what goes, what is kept of the old turns, and the rest."""

    def __init__(self, history: MessageHistory, at: int, goal: int) -> None:
        self._history = history
        kept: list[ParsedMessage] = []
        self._gone: list[ParsedMessage] = []
        for step in history.steps():
            if step.start < at:
                entries = history.entries[step.start : step.stop]
                if _stays(history, step):
                    kept += entries
                else:
                    self._gone += entries
        # What opens the history stays ahead of the summary, and so stays cached.
        opening = 0
        for entry in kept:
            if entry is history.entries[opening] and entry.role in ("system", "user"):
                opening += 1
        notes = notes_for(history, kept)
        self._before = history.messages[:opening]
        self._after = without_thinking(
            [with_results(each, notes) for each in kept[opening:]] + history.messages[at:]
        )
        self._room = goal - history.size(self._before + self._after)
        # What the user asked matters more than the target, above all when that is out of reach anyway.
        self._least_room = goal // 3 if self._room > 0 else goal * 2 // 3
        self._summary = Summary(self._gone, history.call_of)

    def gains(self) -> bool:
        return not all(map(is_summary, self._gone))

    def has_room(self) -> bool:
        return self._history.size([_message(self._summary.whole())]) <= self._room

    def for_model(self) -> list[Message]:
        return copy.deepcopy(without_thinking([entry.message for entry in self._gone]))

    def add_account(self, account: object) -> None:
        if isinstance(account, str) and account.strip():
            self._summary.set_account(account)
        else:
            _log.warning("`summarize` gave no text, so the summary is the one written without a model.")

    def apply(self) -> Compacted:
        room = max(self._room, self._least_room)
        text = self._summary.fitted(lambda text: self._history.size([_message(text)]) <= room)
        return self._history.replaced_by([*self._before, _message(text), *self._after], len(self._gone))


def _plan(
    history: MessageHistory,
    budget: int,
    trigger: float,
    target: float,
    keep_turns: int,
    summarize: object,
    idle_s: float | None,
) -> _Cut | None:
    _check(budget, trigger, target, keep_turns, summarize, idle_s)
    goal = int(budget * target)
    cold = idle_s is not None and idle_s >= CACHE_LIFETIME_S
    if history.tokens <= goal or (history.tokens < budget * trigger and not cold) or history.mid_turn():
        return None
    starts = history.turn_starts()
    if not (allowed := starts[: max(len(starts) - keep_turns, 0)]):
        return None
    # Recent turns may fill half of the target. They give way if the user's requests need their room.
    cut = _Cut(history, _first_within(history, allowed, goal // 2), goal)
    if not (cut.gains() and cut.has_room()):
        cut = _Cut(history, allowed[-1], goal)
    return cut if cut.gains() else None


def _first_within(history: MessageHistory, starts: list[int], tokens: int) -> int:
    left, previous = history.tokens, 0
    for start in starts:
        left -= sum(history.sizes[previous:start])
        previous = start
        if left <= tokens:
            break
    return previous


def _finish(history: MessageHistory, cut: _Cut | None, budget: int) -> Compacted:
    result = cut.apply() if cut else history.unchanged()
    if result.tokens_after > budget:
        _log.warning(
            "The history holds about %d tokens, over its budget of %d, and no more can be cut now. "
            "Use clear_tool_results inside a long turn, or lower keep_turns.",
            result.tokens_after,
            budget,
        )
    return result


def _stays(history: MessageHistory, step: range) -> bool:
    return any(part in history.pinned for index in step for part in history.entries[index].parts)


def _message(text: str) -> Message:
    return {"role": "user", "content": text}  # valid in all three shapes


@contextmanager
def _optional_account() -> Iterator[None]:
    """Log a failure of `summarize` and go on, so that it does not leave the history too long to send."""
    try:
        yield
    except Exception as error:
        _log.warning("`summarize` failed: %s", compact_error(error))


def _check(
    budget: int, trigger: float, target: float, keep_turns: int, summarize: object, idle_s: object
) -> None:
    require_number("budget", budget, least=1)
    require_number("keep_turns", keep_turns, least=0)
    require_number("trigger", trigger, least=0, whole=False)
    require_number("target", target, least=0, whole=False)
    require_number("idle_s", 0 if idle_s is None else idle_s, least=0, whole=False)
    if not 0 < target <= trigger <= 1:
        raise InvalidInput(
            f"`target` is {target} and `trigger` is {trigger}.",
            "Both are shares of the budget: choose 0 < target <= trigger <= 1.",
        )
    if summarize is not None and not callable(summarize):
        raise InvalidInput(
            "`summarize` is not callable.", "Pass a function from a list of messages to a str."
        )

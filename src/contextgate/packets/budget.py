"""Decides how much of each item fits. The budget bounds the whole rendered text."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from contextgate.errors import BudgetExceeded
from contextgate.packets.items import ContextItem, Omission
from contextgate.packets.render import position, render, render_item, render_pointer
from contextgate.tokens import TokenCounter

MAX_POINTERS = 20


class Fit(NamedTuple):
    items: list[ContextItem]
    omitted: list[Omission]
    text: str
    tokens: int


def fit(items: Sequence[ContextItem], omitted: Sequence[Omission], budget: int, count: TokenCounter) -> Fit:
    """Serve the required items' summaries first, and spend what is left on the rest."""
    count = cache(count)
    ranked = sorted(items, key=lambda item: (not item.required, -item.priority, position(item)))
    least = _spend(ranked, omitted, 0, count)
    if least.tokens > budget:
        if not least.items:  # nothing is required, and not even the frame fits
            return least._replace(text="", tokens=0)
        names = ", ".join(item.source for item in least.items[:5]) + (", …" if len(least.items) > 5 else "")
        raise BudgetExceeded(
            f"A budget of {budget} tokens is too small for the summaries of what is required ({names}).",
            f"Use a budget of at least {least.tokens}, or ask for fewer paths.",
            budget=budget,
            needed=least.tokens,
        )
    if sum(count(render_item(item)) for item in ranked) <= budget and not omitted:
        whole = _measure(ranked, [], count)
        if whole.tokens <= budget:
            return whole
    # A counter need not add up over parts, so each plan is measured whole, and redone if it is over.
    room = budget - least.tokens
    while (plan := _spend(ranked, omitted, room, count)).tokens > budget:
        room -= max(plan.tokens - budget, room // 10)
    return plan


def _spend(ranked: Sequence[ContextItem], omitted: Sequence[Omission], room: int, count: TokenCounter) -> Fit:
    """Spend `room` beyond the required summaries: on more summaries, then pointers, then full texts."""

    def afford(tokens: int) -> bool:
        nonlocal room
        if room <= 0 or tokens > room:
            return False
        room -= tokens
        return True

    def cost(item: ContextItem) -> int:
        return count(render_item(item))

    taken, cut = [], []
    for item in ranked:
        short = _shortest(item)
        if item.required or afford(cost(short)):
            taken.append((short, item))
        else:
            reason = f"over budget: it needs {cost(short)} tokens, and {max(room, 0)} were left"
            cut.append(Omission(item.source, reason, item.kind, item.title))

    cut += [replace(earlier, pointer=False) for earlier in omitted]
    for index in [index for index, omission in enumerate(cut) if omission.title][:MAX_POINTERS]:
        if afford(count(render_pointer(cut[index]))):
            cut[index] = replace(cut[index], pointer=True)

    chosen = [full if short is full or afford(cost(full) - cost(short)) else short for short, full in taken]
    return _measure(chosen, cut, count)


def _shortest(item: ContextItem) -> ContextItem:
    # Marking an item as a summary takes room too, so one that saves only a few characters is no help.
    if item.form == "full" and item.summary and len(item.summary) + 40 < len(item.content):
        return replace(item, content=item.summary, form="summary")
    return item


def _measure(items: Sequence[ContextItem], omitted: list[Omission], count: TokenCounter) -> Fit:
    priced = [replace(item, tokens=count(render_item(item))) for item in sorted(items, key=position)]
    text = render(priced, omitted)
    return Fit(priced, omitted, text, count(text))

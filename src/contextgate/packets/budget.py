"""Decides how much of each item fits. The budget bounds the whole rendered text."""

from collections.abc import Sequence
from functools import cache
from itertools import accumulate
from typing import NamedTuple

from contextgate.errors import BudgetExceeded
from contextgate.packets.items import ContextItem, Omission
from contextgate.packets.render import position, render, render_item, render_pointer
from contextgate.tokens import TokenCounter
from contextgate.validation import altered, unchecked

MAX_POINTERS = 20


class Fit(NamedTuple):
    items: list[ContextItem]
    omitted: list[Omission]
    text: str
    tokens: int


def fit(items: Sequence[ContextItem], omitted: Sequence[Omission], budget: int, count: TokenCounter) -> Fit:
    """Serve the required items' summaries first, and spend what is left on the rest."""
    planner = _Planner(items, omitted, count)
    if whole := planner.whole(budget):
        return whole
    # A counter need not add up over parts, so each plan is measured whole, and redone if it is over.
    room = budget - planner.least_cost()
    while (plan := planner.spend(room)).tokens > budget and room > 0:
        room -= max(plan.tokens - budget, room // 10)
    if plan.tokens <= budget:
        return plan
    if not plan.items:  # nothing is required, and not even the frame fits
        return plan._replace(text="", tokens=0)
    names = ", ".join(item.source for item in plan.items[:5]) + (", …" if len(plan.items) > 5 else "")
    raise BudgetExceeded(
        f"A budget of {budget} tokens is too small for the summaries of what is required ({names}).",
        f"Use a budget of at least {plan.tokens}, or ask for fewer paths.",
        budget=budget,
        needed=plan.tokens,
    )


class _Planner:
    def __init__(
        self, items: Sequence[ContextItem], omitted: Sequence[Omission], count: TokenCounter
    ) -> None:
        self._ranked = sorted(items, key=lambda item: (not item.required, -item.priority, position(item)))
        self._shortest = list(map(_shortest, self._ranked))
        self._omitted = omitted
        self._count = cache(count)
        self._show = cache(render_item)

    def whole(self, budget: int) -> Fit | None:
        """Everything as it was given, if that fits."""
        if any(map(_is_named, self._omitted)) or any(
            total > budget for total in accumulate(map(self._cost, self._ranked))
        ):
            return None
        plan = self._measure(self._ranked, list(self._omitted))
        return plan if plan.tokens <= budget else None

    def least_cost(self) -> int:
        """About what the frame and the required summaries take."""
        required = [item for item in self._shortest if item.required]
        frame = render(required, [unchecked(Omission, "", "", "note", cause="budget")], show=lambda item: "")
        return self._count(frame) + sum(map(self._cost, required))

    def spend(self, room: int) -> Fit:
        """Spend `room` beyond the required summaries: on more summaries, then pointers, then full texts."""

        def afford(tokens: int) -> bool:
            nonlocal room
            if room <= 0 or tokens > room:
                return False
            room -= tokens
            return True

        taken, cut = [], []
        for short, full in zip(self._shortest, self._ranked, strict=True):
            cost = self._cost(short)
            if short.required or afford(cost):
                taken.append((short, full))
            else:
                reason = f"over budget: it needs {cost} tokens, and {max(room, 0)} were left"
                cut.append(
                    unchecked(
                        Omission, short.source, reason, short.kind, short.title, cause="budget", tokens=cost
                    )
                )

        cut += [altered(earlier, pointer=False) for earlier in self._omitted]
        for index in [index for index, omission in enumerate(cut) if _is_named(omission)][:MAX_POINTERS]:
            if afford(self._count(render_pointer(cut[index]))):
                cut[index] = altered(cut[index], pointer=True)

        chosen = [full if afford(self._cost(full) - self._cost(short)) else short for short, full in taken]
        return self._measure(chosen, cut)

    def _cost(self, item: ContextItem) -> int:
        return self._count(self._show(item))

    def _measure(self, items: Sequence[ContextItem], omitted: list[Omission]) -> Fit:
        text = render(items, omitted, show=self._show)
        priced = [altered(item, tokens=self._cost(item)) for item in sorted(items, key=position)]
        return Fit(priced, omitted, text, self._count(text))


def _is_named(omission: Omission) -> bool:
    """Whether it deserves a pointer. What ranked too low would only be noise."""
    return bool(omission.title) and omission.cause != "cap"


def _shortest(item: ContextItem) -> ContextItem:
    # Marking an item as a summary takes room too, so one that saves only a few characters is no help.
    if item.form == "full" and item.summary and len(item.summary) + 40 < len(item.content):
        return altered(item, content=item.summary, form="summary")
    return item

"""Which lines of a committed file stand for a place, and how much the author of each counts.

The hook's light look asks git about the same lines as a packet does, so this imports next to nothing.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from itertools import groupby

from contextgate.lines import significant_lines

AROUND = 3  # lines on either side whose authors count
IN_FUNCTION = 60  # and within the same function

_MAX_ALIGNED_LINES = 20_000  # past this, all from the first edit to the last counts as replaced
_HAS_WORDS = r"(?!\s*(?:import|from|us(?:e|ing)|#include)\b|\s*(?:\w+ )?\"\S+\"$).*?\w\w"

Span = tuple[int, int]


def nearness(
    text: Sequence[str], spans: Mapping[Span, str], functions: Mapping[Span, Span]
) -> dict[int, tuple[float, str]]:
    """The lines worth asking about, each with how much its author counts and why.

    `spans` have the names to call them by, and `functions` the extent of the function that one starts in.
    """
    found: dict[int, tuple[float, str]] = {}
    for (first, last), label in spans.items():
        start, end = first - AROUND, last + AROUND
        if function := functions.get((first, last)):
            start = min(start, max(function[0], first - IN_FUNCTION))
            end = max(end, min(function[1], last + IN_FUNCTION))
        for line in range(max(start, 1), min(end, len(text)) + 1):
            distance = max(first - line, line - last, 0)
            is_inside = function and function[0] <= line <= function[1]
            strength = max(1 / (1 + distance), 0.4 if is_inside else 0)
            strength *= _substance(text[line - 1])
            verb = (
                "wrote"
                if not distance
                else "wrote beside"
                if distance <= AROUND
                else "wrote in the function of"
            )
            found[line] = max(found.get(line, (0, "")), (strength, f"{verb} {label}"))
    return found


def _substance(line: str) -> float:
    """How much a line's author can have had to say: most for code, and least for an import or a bracket."""
    return 1 if significant_lines([line]) else 0.7 if re.match(_HAS_WORDS, line) else 0.3


def spans_of(lines: Collection[int]) -> list[Span]:
    runs = groupby(enumerate(sorted(lines)), lambda pair: pair[1] - pair[0])
    return [(numbers[0], numbers[-1]) for numbers in ([line for _, line in run] for _, run in runs)]


def aligned(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int, int]]:
    """The stretches that two versions share: where each starts in the old and the new, and its length."""
    if old == new:
        return [(0, 0, len(old))]
    from difflib import SequenceMatcher

    shorter = min(len(old), len(new))
    start = next((n for n in range(shorter) if old[n].rstrip() != new[n].rstrip()), shorter)
    end = next(
        (n for n in range(shorter - start) if old[-1 - n].rstrip() != new[-1 - n].rstrip()), shorter - start
    )
    was, now = ([line.strip() for line in each[start : len(each) - end]] for each in (old, new))
    shared = SequenceMatcher(None, was, now).get_matching_blocks() if shorter <= _MAX_ALIGNED_LINES else []
    inside = [(start + in_old, start + in_new, length) for in_old, in_new, length in shared]
    return [(0, 0, start), *inside, (len(old) - end, len(new) - end, end)]


def former_span(blocks: Sequence[tuple[int, int, int]], first: int, last: int, length: int) -> Span:
    """The old lines that became these new ones. Lines that are wholly new get their neighbours."""
    old_first = max((old + min(first - new, size + 1) for old, new, size in blocks if new < first), default=1)
    old_last = min(
        (old + max(last - new, 0) for old, new, size in blocks if last <= new + size), default=length
    )
    low, high = sorted((old_first, old_last))
    return min(max(low, 1), length), min(max(high, 1), length)

"""Finds a line of code among other lines, wherever a formatter broke them and whatever was renamed."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING

from contextgate.lines import MAX_LINE, without_comment

if TYPE_CHECKING:  # the hook's prefilter imports this
    from contextgate.models import Line

MAX_TRIES = 200  # places at which one line is compared

# Formatters add and drop quotes, separators and round brackets. Only the bracket of a call means something.
_TOKEN = re.compile(r"(?:if|for|while|switch|catch|return|function)\b|\w+\(?|[^\w\s(){},;\\\"'`]")

Renames = frozenset[tuple[str, str]]


def tokens_of(line: str) -> list[str]:
    """The names, numbers and operators of a line. A name that is called ends in `(`."""
    return _TOKEN.findall(without_comment(line)) if len(line) <= MAX_LINE else []


def is_word(token: str) -> bool:
    return token[0].isalnum() or token[0] == "_"


def weight(tokens: Iterable[str]) -> int:
    return sum(map(len, tokens))


def is_mostly_gone(lines: Sequence[Sequence[str]], is_gone: Iterable[object]) -> bool:
    """Whether the lines that are gone hold four fifths of all the lines' weight."""
    gone = [tokens for tokens, verdict in zip(lines, is_gone, strict=False) if verdict]
    return bool(gone) and 5 * sum(map(weight, gone)) >= 4 * sum(map(weight, lines))


class TokenStream:
    """The tokens of some lines, as if they stood in one."""

    def __init__(self, lines: Iterable[Line]) -> None:
        self._tokens: list[str] = []
        self._lines: list[Line] = []
        for line in lines:
            found = tokens_of(line.text)
            self._tokens += found
            self._lines += [line] * len(found)

    def count(self, wanted: Sequence[str]) -> int:
        """How often exactly these tokens follow each other."""
        return self._text.count(joined(wanted))

    def find(self, wanted: Sequence[str]) -> Iterator[list[Line]]:
        """The lines of each place that holds exactly these tokens."""
        text, offset = joined(wanted), -1
        while (offset := self._text.find(text, offset + 1)) >= 0:
            yield self._span(self._text.count("\n", 0, offset), len(wanted))

    def find_renamed(self, wanted: Sequence[str]) -> Iterator[tuple[Renames, list[Line]]]:
        """Each place that differs only in words, with the words of `wanted` and those that stand for them."""
        places = self._places
        # One of the two rarest tokens is enough to find the place, whichever was renamed.
        anchors = sorted({token for token in wanted if token in places}, key=lambda t: (len(places[t]), t))
        starts = {at - wanted.index(token) for token in anchors[:2] for at in places[token][:MAX_TRIES]}
        for start in sorted(starts):
            found = self._tokens[start : start + len(wanted)] if start >= 0 else []
            if len(found) == len(wanted):
                renames = frozenset(pair for pair in zip(wanted, found, strict=True) if pair[0] != pair[1])
                if all(_is_rename(old, new) for old, new in renames):
                    yield renames, self._span(start, len(wanted))

    @cached_property
    def pairs(self) -> set[tuple[str, str]]:
        return set(pairwise(self._tokens))

    def _span(self, start: int, length: int) -> list[Line]:
        return list(dict.fromkeys(self._lines[start : start + length]))

    @cached_property
    def _text(self) -> str:
        return joined(self._tokens)

    @cached_property
    def _places(self) -> dict[str, list[int]]:
        places = defaultdict(list)
        for position, token in enumerate(self._tokens):
            places[token].append(position)
        return dict(places)


def joined(tokens: Sequence[str]) -> str:
    """Each token between two marks of its own, so that no match starts or ends inside one."""
    return "\n" + " \n".join(tokens) + " "


def _is_rename(old: str, new: str) -> bool:
    return is_word(old) and is_word(new) and old.endswith("(") == new.endswith("(")

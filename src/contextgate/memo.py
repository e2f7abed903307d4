"""Keeps what was worked out for one packet, since the next ones repeat the same texts and files."""

import hashlib
import re
from collections.abc import Callable
from typing import TypeVar

K = TypeVar("K")
T = TypeVar("T")

MAX_TEXTS = 50_000  # that one function remembers, at about 100 bytes each

_BESIDE_A_TAG = re.compile(r"\n(?:(?=<)|(?<=>\n)(?=\S))")


class Memo(dict[K, T]):
    """Holds values up to a total weight, and forgets them all when it is full. Threads can share it."""

    def __init__(self, most: int) -> None:
        self._most, self._weight = most, 0

    def keep(self, key: K, value: T, weight: int = 1) -> T:
        if weight <= self._most:
            if self._weight + weight > self._most:
                self.clear()
            self._weight += weight
            self[key] = value
        return value

    def clear(self) -> None:
        super().clear()
        self._weight = 0


def remembered(work: Callable[[str], T]) -> Callable[[str], T]:
    """Remember the small answers of a pure function of long texts. It holds their digests, not the texts."""
    known: Memo[bytes, T] = Memo(MAX_TEXTS)

    def answer(text: str) -> T:
        digest = hashlib.sha256(text.encode("utf-8", "surrogatepass")).digest()
        found = known.get(digest)
        return known.keep(digest, work(text)) if found is None else found

    return answer


def passages(text: str) -> list[str]:
    """Cut a text at the line ends beside its tags, so that what a packet quotes is the same in each.

    The line ends are left out. No passage after the first starts with white space.
    """
    return _BESIDE_A_TAG.split(text)

"""Remembers what a pure function gave for a text, since packets repeat the same texts over and over."""

from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

MAX_CHARACTERS = 8_000_000  # that one memo holds
MAX_TEXT = 16_000  # a longer one, such as a whole packet, seldom comes twice
_PER_TEXT = 120  # what an entry costs beside its text


class Memo(dict[str, T]):
    """`memo[text]` is `work(text)`. When it is full it forgets everything. Threads can share it."""

    def __init__(self, work: Callable[[str], T]) -> None:
        self._work = work
        self._size = 0

    def __missing__(self, text: str) -> T:
        value, size = self._work(text), len(text) + _PER_TEXT
        if len(text) <= MAX_TEXT:
            if self._size + size > MAX_CHARACTERS:
                self.clear()
                self._size = 0
            self._size += size
            self[text] = value
        return value

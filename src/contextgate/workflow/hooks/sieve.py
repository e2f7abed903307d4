"""Tells, without opening the index, that a tool call has nothing new to hear.

The sieve is an outline of the index that errs one way: what it does not pass is looked at in full.
"""

# pathlib takes too long to import.
# ruff: noqa: PTH112, PTH116, PTH123

import marshal
import os
import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from typing import NamedTuple, Self
from zlib import crc32

from contextgate import __version__
from contextgate.workflow.hooks.edits import Edit, gained
from contextgate.workflow.hooks.events import Event
from contextgate.workflow.hooks.memory import Checkout, Memory, file_name, save

FEWEST_LINES = 3  # of a larger removal, that must be back for the gate to call it reintroduced
_PATTERN_TIMEOUT_S = 0.05
_COSTLY_TO_COMPILE = r"\)\s*\{|\{\d*,?\d{3}"


class Linked(NamedTuple):
    """A record that is linked to the paths under a place that hold all of `fragments`."""

    id: str
    receipt: str  # a commit needs none, and has no file
    file: str
    forbid: list[str]
    fragments: list[str]


class Sieve(NamedTuple):
    """Holds only what `marshal` can. What there is much of stays packed in bytes until it is needed."""

    root: str
    edition: str  # changes with the records, the commit and the staged moves
    made_at: int
    watched: bytes  # paths from the root, with NULs between; the sieve holds until one of them changes
    parents: list[str]  # folders in which a new subfolder may hold records
    stamp: int
    places: dict[str, bytes]  # a file or a folder -> its list of Linked
    citing: str  # a pattern for whatever may cite a record
    small_removals: bytes  # the sorted marks of removed lines
    large_removals: bytes

    @classmethod
    def load(cls, checkout: Checkout, edits: Iterable[Edit] = ()) -> Self | None:
        """The saved sieve, if it still holds. The records of these files count even if not watched."""
        try:
            with open(_file_of(checkout), "rb") as stream:
                checksum, data = stream.read(4), stream.read()
        except OSError:
            return None
        if checksum != _checksum(data):
            return None
        sieve = cls(*marshal.loads(data))
        files = {
            one.file for edit in edits for path in (edit.source, edit.target) for one in sieve._linked(path)
        }
        if any(_since(sieve.made_at, f"{sieve.root}/{file}")[0] for file in files if file):
            return None
        return sieve if sieve.stamp == stamp_of(checkout.root, sieve.watched, sieve.parents)[0] else None

    def save(self, checkout: Checkout) -> None:
        data = marshal.dumps(tuple(self))
        save(_file_of(checkout), _checksum(data) + data)

    def passes(self, event: Event, memory: Memory) -> bool:
        patterns: set[str] = set()
        added: list[str] = []
        for edit in event.files:
            before = edit.before()
            for path in {edit.source, edit.target}:
                found = self._patterns_if_known(path, before, memory)
                if found is None:
                    return False
                patterns.update(found)
            added += [line for _, line in gained(before, edit.after(before))] if not event.is_read else []
        return not added or not (self._may_be_reverted(added) or _may_match(patterns, added))

    def version_of(self, edit: Edit) -> str:
        """Changes when the records of the file may have."""
        return self._version(self._citations(edit.before()))

    def _patterns_if_known(self, path: str, text: str, memory: Memory) -> list[str] | None:
        """What is forbidden in a file, if the agent has been given all that is linked to it."""
        has_changed, has_moved = _since(self.made_at, path)
        if path in memory.settled:
            version, patterns = memory.settled[path]
            if version == self._version(self._citations(text)):
                return patterns
        if has_moved or (has_changed and self._citations(text)):
            return None
        linked = list(self._linked(path))
        if all(one.id in memory.given and one.receipt in ("", memory.given[one.id]) for one in linked):
            return [pattern for one in linked for pattern in one.forbid]
        return None

    def _linked(self, path: str) -> Iterator[Linked]:
        path = path.removeprefix(self.root + "/")
        parts = path.split("/")
        for length in range(len(parts) + 1):
            packed = self.places.get("/".join(parts[:length]))
            for linked in map(Linked._make, marshal.loads(packed)) if packed else ():
                if all(fragment in path for fragment in linked.fragments):
                    yield linked

    def _citations(self, text: str) -> list[str]:
        """Each with the text just before it, which holds the name of a cited file."""
        found = re.finditer(self.citing, lowered := text.lower())
        return [lowered[max(one.start() - 100, 0) : one.end()].rpartition("\n")[2] for one in found]

    def _version(self, citations: list[str]) -> str:
        return f"{self.edition} {crc32(ascii(citations).encode())}"

    def _may_be_reverted(self, lines: list[str]) -> bool:
        marks = set(marks_of(lines))
        return _count(marks, self.small_removals) > 0 or _count(marks, self.large_removals) >= FEWEST_LINES


def stamp_of(root: str, watched: bytes, parents: Iterable[str]) -> tuple[int, int]:
    """A checksum of the state of these paths, and the time of the last change to a watched one."""
    times = []
    folder = os.open(root, os.O_RDONLY)
    try:
        for path in watched.split(b"\0"):
            try:
                times.append(os.stat(path, dir_fd=folder).st_ctime_ns)
            except OSError:
                times.append(0)
    finally:
        os.close(folder)
    names = [subfolders(f"{root}/{parent}") for parent in parents]
    return crc32(marshal.dumps((times, names), 2)), max(times)


def subfolders(folder: str) -> list[str]:
    return (
        sorted(entry.name for entry in os.scandir(folder) if entry.is_dir()) if os.path.isdir(folder) else []
    )


def marks_of(lines: Iterable[str]) -> Iterator[int]:
    """As history marks lines. Importing it would take all the time there is; a test keeps the two alike."""
    data = re.sub(rb"// [^\0]*", b"", re.sub(rb"# [^\0]*", b"", "\0".join(lines).encode(errors="replace")))
    return map(crc32, data.replace(b"'", b'"').translate(None, b" \t\r\n\f,;{}").split(b"\0"))


def _count(marks: Iterable[int], packed: bytes) -> int:
    known = memoryview(packed).cast("I")
    return sum(mark in known[bisect_left(known, mark) :][:1] for mark in marks)


def _may_match(patterns: set[str], lines: list[str]) -> bool:
    if not patterns:
        return False
    if any(re.search(_COSTLY_TO_COMPILE, pattern) for pattern in patterns):
        return True
    import regex

    try:
        return any(
            compiled.search(line, timeout=_PATTERN_TIMEOUT_S)
            for compiled in map(regex.compile, patterns)
            for line in lines
        )
    except (regex.error, TimeoutError, RecursionError):
        return True


def _since(moment: int, path: str) -> tuple[bool, bool]:
    """Whether the file has changed since then, and whether that was a move, which leaves its content old."""
    try:
        found = os.stat(path)
    except OSError:
        return False, False
    return found.st_ctime_ns >= moment, found.st_mtime_ns < moment <= found.st_ctime_ns


def _file_of(checkout: Checkout) -> str:
    return f"{checkout.folder}/{file_name(checkout.root)}.sieve"


def _checksum(data: bytes) -> bytes:
    """A sieve that is damaged, or laid out by another release, fails it."""
    return crc32(data, crc32(ascii((__version__, Sieve._fields)).encode())).to_bytes(4)

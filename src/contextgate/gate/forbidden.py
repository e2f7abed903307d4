"""New lines that match a record's `forbid`. The coding-agent hook runs this too, so it imports little.

A line that is reformatted, or moved between files that the record covers, is not new. One that is
uncommented is, and so is every line of a file that moves in from outside.
"""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from contextgate.errors import CannotTell
from contextgate.gate.wording import titled
from contextgate.lines import without_comment, without_formatting
from contextgate.models import FileChange, Finding, Line, Link, Record
from contextgate.regexes import compile_bounded
from contextgate.text import one_line

if TYPE_CHECKING:
    import regex

MAX_QUOTED_LINES = 20
MAX_SECONDS = 2.0  # of processor time, for one pattern over the whole change
_SECONDS_A_LINE = 50e-6  # more, so that size alone never stops a sound pattern
_SPLIT_LINES = 3


def forbidden(
    changes: Sequence[FileChange],
    links: Mapping[str, Sequence[Link]],
    read: Callable[[Sequence[str]], Mapping[str, str]] = lambda paths: {},
) -> list[Finding]:
    """`links` are those of each changed path. Raises CannotTell if a pattern is broken or runs away.

    `read` gives the new text of files that move under a record: there, all their lines are new.
    """
    texts = read([change.path for change in changes if _entered(change, links)])
    guarded: dict[str, tuple[Record, list[FileChange]]] = {}
    for change in changes:
        entered = _entered(change, links) if change.path in texts else set()
        for record in guards(change, links):
            seen_as = as_new(change, texts[change.path]) if record.id in entered else change
            guarded.setdefault(record.id, (record, []))[1].append(seen_as)
    findings: list[Finding] = []
    for record, covered in guarded.values():
        patterns = [_Pattern(record, source) for source in record.forbid]
        removed = Counter(without_formatting(line.text) for change in covered for line in change.removed)
        for change in _with_split_parts(covered, changes, removed):
            findings += _offences(change, patterns, removed)
    return findings


def guards(change: FileChange, links: Mapping[str, Sequence[Link]]) -> list[Record]:
    """The records whose patterns apply: under their `paths`, or if they give none, wherever they bind."""
    found = {
        link.record.id: link.record
        for name in (change.path, change.old_path)
        for link in links.get(name or "", ())
        if link.binding and link.record.forbid and (link.via == "declared" or not link.record.paths)
    }
    return list(found.values())


def _entered(change: FileChange, links: Mapping[str, Sequence[Link]]) -> set[str]:
    """The records whose patterns apply to a moved file's new name, and did not to its old one."""
    if change.old_path is None:
        return set()
    before = {record.id for record in guards(FileChange(change.old_path), links)}
    return {record.id for record in guards(change, links)} - before


def as_new(change: FileChange, text: str) -> FileChange:
    """The change as if it added every line of the file."""
    lines = text.replace("\r\n", "\n").removesuffix("\n").split("\n")
    return replace(change, added=tuple(map(Line._make, enumerate(lines, 1))), removed=())


def _with_split_parts(
    covered: Sequence[FileChange], changes: Iterable[FileChange], removed: Counter[str]
) -> list[FileChange]:
    """A new file that takes over a covered file's code is covered too."""
    significant = {
        text for text in removed if len(text) >= 8 and not text.startswith(("import", "from", "#", "//"))
    }
    names = {change.path for change in covered}
    others = [
        change for change in changes if significant and change.status == "added" and change.path not in names
    ]
    return [*covered, *(change for change in others if _takes_over(change, significant))]


def _takes_over(change: FileChange, lines: set[str]) -> bool:
    taken = lines.intersection(without_formatting(line.text) for line in change.added)
    return len(taken) >= min(_SPLIT_LINES, max(2, len(lines)))


def _offences(change: FileChange, patterns: Sequence["_Pattern"], removed: Counter[str]) -> Iterator[Finding]:
    """Uses up `removed`, so that one deleted line excuses one added line."""
    seen: set[Line] = set()
    for pattern in patterns:
        matches = [line for line in pattern.matching(change.added, change.path) if line not in seen]
        seen.update(matches)
        new = [line for line in matches if not _take(removed, without_formatting(line.text))]
        if new and not _only_rewrapped(change, pattern, matches):
            message = (
                f"{titled(pattern.record)} forbids `{one_line(pattern.source)}` "
                f"here, and this change adds `{one_line(new[0].text, 120)}`. Solve it another way."
            )
            lines = tuple(Line(line.number, line.text[:500]) for line in new[:MAX_QUOTED_LINES])
            yield Finding("forbidden", "error", message, pattern.record.id, change.path, new[0].number, lines)


def _take(lines: Counter[str], text: str) -> bool:
    lines[text] -= 1
    return lines[text] >= 0


def _only_rewrapped(change: FileChange, pattern: "_Pattern", matches: Sequence[Line]) -> bool:
    """Whether a formatter could have made these lines from those that the file lost. None uncomments code."""
    earlier = pattern.matching(change.removed, change.path)
    live = pattern.matching(map(_live, matches), change.path)
    was_live = pattern.matching(map(_live, earlier), change.path)
    if len(matches) > len(earlier) or len(live) > len(was_live):
        return False
    lost = "".join(without_formatting(line.text) for line in change.removed)
    return all(without_formatting(line.text) in lost for line in matches)


def _live(line: Line) -> Line:
    return Line(line.number, without_comment(line.text))


class _Pattern:
    def __init__(self, record: Record, source: str) -> None:
        self.record = record
        self.source = source
        self._seconds_left = MAX_SECONDS

    def matching(self, lines: Iterable[Line], path: str) -> list[Line]:
        found = []
        try:
            for line in lines:
                if self._seconds_left <= 0:
                    raise TimeoutError
                search, started = self._compiled.search, time.thread_time()
                if search(line.text, timeout=min(self._seconds_left, MAX_SECONDS)):
                    found.append(line)
                self._seconds_left += _SECONDS_A_LINE - (time.thread_time() - started)
        except (TimeoutError, MemoryError):
            raise self._unusable(f"took over {MAX_SECONDS:g} s, ending in {path}") from None
        return found

    @cached_property
    def _compiled(self) -> "regex.Pattern[str]":
        try:
            return compile_bounded(self.source)
        except ValueError as error:
            raise self._unusable(str(error)) from None

    def _unusable(self, cause: str) -> CannotTell:
        return CannotTell(
            f"The `forbid` pattern `{one_line(self.source)}` of {self.record.id} {cause}.",
            f"Simplify it in {self.record.file}, in a change of its own.",
        )

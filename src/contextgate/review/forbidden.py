"""New lines that match a record's `forbid`. The coding-agent hook runs this too, so it imports little."""

import math
import re
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from contextgate.errors import CannotTell
from contextgate.models import FileChange, Finding, Line, Link, Record
from contextgate.review.wording import titled
from contextgate.text import one_line

if TYPE_CHECKING:
    import regex

MAX_QUOTED_LINES = 20
MAX_SECONDS = 2.0  # of processor time, for one pattern over one file
MAX_REPEATS = 1_000_000
_SPLIT_LINES = 3
_LAYOUT = str.maketrans("'", '"', " \t\r\f\v,")


def forbidden(changes: Sequence[FileChange], links: Mapping[str, Sequence[Link]]) -> list[Finding]:
    """`links` are those of each changed path. Raises CannotTell if a pattern is broken or runs away."""
    guarded: dict[str, tuple[Record, list[FileChange]]] = {}
    for change in changes:
        for record in guards(change, links):
            guarded.setdefault(record.id, (record, []))[1].append(change)
    findings: list[Finding] = []
    for record, covered in guarded.values():
        patterns = [_Pattern(record, source) for source in record.forbid]
        removed = Counter(_bare(line.text) for change in covered for line in change.removed)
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


def _with_split_parts(
    covered: Sequence[FileChange], changes: Iterable[FileChange], removed: Counter[str]
) -> list[FileChange]:
    """A new file that takes over a covered file's code is covered too."""
    telling = {
        text for text in removed if len(text) >= 8 and not text.startswith(("import", "from", "#", "//"))
    }
    names = {change.path for change in covered}
    others = [
        change for change in changes if telling and change.status == "added" and change.path not in names
    ]
    return [*covered, *(change for change in others if _takes_over(change, telling))]


def _takes_over(change: FileChange, lines: set[str]) -> bool:
    taken = lines.intersection(_bare(line.text) for line in change.added)
    return len(taken) >= min(_SPLIT_LINES, max(2, len(lines)))


def _offences(change: FileChange, patterns: Sequence["_Pattern"], removed: Counter[str]) -> Iterator[Finding]:
    """Uses up `removed`, so that one deleted line excuses one added line."""
    seen: set[Line] = set()
    for pattern in patterns:
        matches = [line for line in pattern.matching(change.added, change.path) if line not in seen]
        seen.update(matches)
        new = [line for line in matches if not _take(removed, _bare(line.text))]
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
    """Whether a formatter could have made these lines from those that the file lost."""
    if len(matches) > len(pattern.matching(change.removed, change.path)):
        return False
    lost = "".join(_bare(line.text) for line in change.removed)
    return all(_bare(line.text) in lost for line in matches)


def _bare(text: str) -> str:
    """A line without what formatters change."""
    return text.translate(_LAYOUT)


class _Pattern:
    def __init__(self, record: Record, source: str) -> None:
        self.record = record
        self.source = source

    def matching(self, lines: Iterable[Line], path: str) -> list[Line]:
        found = []
        deadline = time.thread_time() + MAX_SECONDS
        try:
            for line in lines:
                left = deadline - time.thread_time()
                if left <= 0:
                    raise TimeoutError
                if self._compiled.search(line.text, timeout=left):
                    found.append(line)
        except (TimeoutError, MemoryError):
            raise self._unusable(f"took over {MAX_SECONDS:g} s on {path}") from None
        return found

    @cached_property
    def _compiled(self) -> "regex.Pattern[str]":
        import regex

        # Compiling has no timeout, and it unrolls counted repeats, so nested ones multiply.
        counts = [max(1, int(count[:9])) for count in re.findall(r"\{(\d+)", self.source)]
        nested = [max(1, int(count[:9])) for count in re.findall(r"\)\s*\{(\d+)", self.source)]
        largest = max((Counter(counts) - Counter(nested)).keys(), default=1)
        if math.prod(nested) * largest > MAX_REPEATS:
            raise self._unusable(f"repeats something over {MAX_REPEATS:,} times")
        try:
            return regex.compile(self.source)
        except (regex.error, RecursionError, OverflowError) as error:
            raise self._unusable(f"is not a regular expression ({error})") from None

    def _unusable(self, cause: str) -> CannotTell:
        return CannotTell(
            f"The `forbid` pattern `{one_line(self.source)}` of {self.record.id} {cause}.",
            f"Simplify it in {self.record.file}, in a change of its own.",
        )

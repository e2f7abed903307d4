"""Decides whether the lines that a change adds are the ones that a commit removed.

A line is known by its mark, a checksum of its folded form. Its weight is that form's length: the longer a
line, the less likely it is to be written twice by chance. `prefilter` states the least that a match needs.

White space, the kind of quote, separators and closing comments are folded away. Blank lines, comments,
imports and lines such as `return None` are no evidence, nor are prose, translations, lock files, and
vendored or generated files. A line in a manifest, or the version of an image or a CI action, only warns.

What the change adds, and the finding in a file that lost the lines (under any later name) / in another
file:

- All the removed lines outside tests, from two lines: error / error from 25 characters, else warning.
- Half of the removed lines, or of those outside tests: error, but warning under 25 characters / error from
  two lines and 40 characters, warning from 30.
- Two lines, 40 characters and a tenth, which make over half with what has come back since the revert: error
  / error from 120 characters in all.
- Four fifths of what one file lost, from three lines: error from 120 characters, warning from 40 / error
  from 240.
- A smaller block from 120 characters, or a small removal's names with other numbers: warning / nothing.
- Under a fifth of a revert that changed more than 20 files: at most a warning.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from posixpath import basename
from typing import NamedTuple, Self

from contextgate.history.prefilter import (
    MIN_PART,
    SHORT_LINE,
    RemovalFilter,
    has_enough_names,
    has_most_keywords,
    words_in,
)
from contextgate.history.respelling import ChangeTokens, RemovedText, respell
from contextgate.lines import checksums, fold, names_in, packed, significant_lines, without_comment
from contextgate.models import FileChange, Line
from contextgate.paths import is_code, is_data, is_manifest, is_test

LONG_LINE = 30  # weights
FEW_LINES = 40
BLOCK = 120
SMALL_REMOVAL = 30  # lines; only these are looked for in other words
SWEEP = 20  # files; a small part of such a revert is seldom what it was about
KEYWORDS = 12  # of each file
MAX_PAIRS = 10_000  # of a deleted and an added file; past this, only the moves that git saw are known

_MARKUP = re.compile(r"\.(x?html?|\w*xml|xaml|properties|ini|cfg)$")
_VERSION_PIN = re.compile(r"[\s-]*(uses:|image:|FROM )")


def _has_variables(path: str) -> bool:
    """Whether its words are names. In markup and data, a line with one other word says something else."""
    return not (is_data(path) or _MARKUP.search(path))


def _texts(lines: Iterable[Line]) -> list[str]:
    return [line.text for line in lines]


@dataclass
class Removal:
    """What a commit took out and did not put back elsewhere, by file: its lines, and the names in them."""

    lines: dict[str, list[int]]
    names: dict[str, list[str]] = field(default_factory=dict)
    keywords: dict[str, list[str]] = field(default_factory=dict)  # the longest, which outlast a formatter

    @classmethod
    def of(cls, change: Iterable[FileChange]) -> Self:
        code = [file for file in change if is_code(file.path)]
        put_back = {0, *checksums(line.text for file in code for line in file.added)}
        removal = cls({})
        for file in code:
            lines = significant_lines(_texts(file.removed))
            if lost := {
                mark: line
                for mark, line in zip(checksums(lines), lines, strict=False)
                if mark not in put_back
            }:
                removal.lines[file.path] = sorted(lost)
                names = sorted(
                    words_in(map(without_comment, lost.values())), key=lambda name: (-len(name), name)
                )
                if _has_variables(file.path) and has_most_keywords(names[:KEYWORDS], names):
                    removal.keywords[file.path] = names[:KEYWORDS]
        if len(removal.outside_tests) <= SMALL_REMOVAL:
            for file in code:
                if file.path in removal.lines and not is_test(file.path):
                    gone = names_in(_texts(file.removed)) - names_in(_texts(file.added))
                    removal.names[file.path] = sorted(gone)
        else:  # a line or two of a large removal can match nothing
            removal.keywords = {
                path: words for path, words in removal.keywords.items() if len(removal.lines[path]) > 2
            }
        return removal

    @cached_property
    def marks(self) -> frozenset[int]:
        return frozenset().union(*self.lines.values())

    @cached_property
    def outside_tests(self) -> frozenset[int]:
        return frozenset().union(*(marks for path, marks in self.lines.items() if not is_test(path)))

    @cached_property
    def named_files(self) -> set[str]:
        return set(map(basename, self.names))


def filter_of(removals: Sequence[Removal]) -> RemovalFilter:
    """The prefilter that lets through every change that could match one of the removals."""
    small = (one for one in removals if len(one.outside_tests or one.marks) <= 2)
    names: dict[str, str] = {}
    for path, lost in (pair for removal in removals for pair in removal.names.items()):
        if has_enough_names(lost, lost):
            name = path.rpartition("/")[2]
            names[name] = names.get(name, "") + " ".join(lost) + "\n"
    lines = packed(mark for one in removals for mark in one.marks)
    keywords = "\n".join(" ".join(words) for one in removals for words in one.keywords.values())
    lone_lines = packed(mark for one in small for mark in one.marks)
    return RemovalFilter(lines, lone_lines, names, keywords, packed(checksums(keywords.split())))


def _with_moves(files: list[FileChange]) -> list[FileChange]:
    """Git misses a move once the file is re-indented or has grown much. Half of its lines still show it."""
    deleted = [file for file in files if file.status == "deleted"]
    added = [file for file in files if file.status == "added"]
    if not 0 < len(deleted) * len(added) <= MAX_PAIRS:
        return files
    lost = {file.path: set(checksums(significant_lines(_texts(file.removed)))) for file in deleted}
    origins = {}
    for file in added:
        marks = set(checksums(_texts(file.added)))
        kept, path = max((len(marks & old) / (len(old) or 1), path) for path, old in lost.items())
        if kept >= 0.5:
            origins[file.path] = path
    return [replace(file, old_path=origins[file.path]) if file.path in origins else file for file in files]


class Addition:
    """The lines that a change adds to code."""

    def __init__(self, change: Iterable[FileChange]) -> None:
        self.code = _with_moves([file for file in change if is_code(file.path)])
        self.tokens = ChangeTokens(self.code)
        self.files = sorted((file for file in self.code if file.added), key=lambda file: file.path)
        self.by_name: dict[str, list[FileChange]] = defaultdict(list)
        for file in self.files:
            for name in {basename(file.path), basename(file.old_path or file.path)}:
                self.by_name[name].append(file)
        self._marks = {file.path: list(checksums(_texts(file.added))) for file in self.files}
        self.marks = set[int]().union(*self._marks.values())

    @cached_property
    def new_marks(self) -> set[int]:
        """A line that the change removes as often as it adds has only moved."""
        added = Counter(mark for marks in self._marks.values() for mark in marks)
        return set(added - Counter(checksums(line.text for file in self.code for line in file.removed)))

    def lines_with(self, marks: set[int], file: FileChange) -> list[Line]:
        pairs = zip(file.added, self._marks[file.path], strict=False)
        return [line for line, mark in pairs if mark in marks]

    def count(self, marks: set[int], file: FileChange) -> int:
        return len(marks.intersection(self._marks[file.path]))

    def suspects(self, removal: Removal) -> dict[str, list[str]]:
        """For each file that adds most of the keywords that some files lost, those files."""
        found = defaultdict(list)
        for home, keywords in removal.keywords.items():
            if has_most_keywords(keywords, self.all_names):
                for path, names in self._names.items():
                    if has_most_keywords(keywords, names):
                        found[path].append(home)
        return found

    @cached_property
    def all_names(self) -> set[str]:
        return set[str]().union(*self._names.values())

    @cached_property
    def _names(self) -> dict[str, set[str]]:
        return {file.path: words_in(_texts(file.added)) for file in self.files if _has_variables(file.path)}

    @cached_property
    def old_names(self) -> set[str]:
        return names_in(line.text for file in self.code for line in file.removed)


class Match(NamedTuple):
    """`is_reland` says that most of the lines are back in a file that lost them, which settles the matter.

    `earlier` counts the lines that were back before the change, if the match needs those.
    """

    path: str
    lines: tuple[Line, ...]
    strong: bool = False
    is_reland: bool = False
    earlier: int = 0


# Whether the change's file is one that the commit took lines from, under whatever name it has now.
AtHome = Callable[[FileChange], bool]


def match(addition: Addition, removal: Removal, at_home: AtHome) -> Match | None:
    found = None
    if shared := addition.marks & removal.marks:
        found = _most_of_it(addition, removal, shared, at_home) or _a_part(addition, removal, shared, at_home)
    if not found and not removal.named_files.isdisjoint(addition.by_name):
        found = _in_other_words(addition, removal, at_home)
    return found


def match_respelled(
    addition: Addition, removal: Removal, at_home: AtHome, read: Callable[[], RemovedText]
) -> Match | None:
    """The same by tokens, for code that a formatter has wrapped or in which one variable is renamed."""
    if not (suspects := addition.suspects(removal)):
        return None
    files, origins = respell(addition.tokens, read(), suspects)
    if not origins or not (found := match(Addition(files), removal, at_home)):
        return None
    # Only lines with a keyword are quoted, since those are what the prefilter looks for.
    keywords = {name for home in suspects.get(found.path, ()) for name in removal.keywords[home]}
    lines = {real for line in found.lines for real in origins.get((found.path, line), [line])}
    quoted = sorted(line for line in lines if words_in([line.text]) & keywords)
    return found._replace(lines=tuple(quoted)) if quoted else None


def match_with_earlier(
    addition: Addition, removal: Removal, at_home: AtHome, read: Callable[[], Iterable[FileChange]]
) -> Match | None:
    """A strong match once what came back before the change is counted too. `read` gives those changes."""
    whole = removal.outside_tests or removal.marks
    if len(addition.marks & whole) < MIN_PART or 10 * len(shared := addition.new_marks & whole) < len(whole):
        return None
    file = max(addition.files, key=lambda file: addition.count(shared, file))
    lines = addition.lines_with(shared, file)
    if addition.count(shared, file) < MIN_PART or _weight(lines) < FEW_LINES or not _has_variables(file.path):
        return None
    earlier = Addition(read())
    back = earlier.new_marks & whole
    # Lines that are back already are no evidence against a change that only uses them once more.
    if len(shared - back) < MIN_PART or 2 * len(shared | back) <= len(whole):
        return None
    others = [line for other in earlier.files for line in earlier.lines_with(back, other)]
    if _weight(others + lines) < (FEW_LINES if at_home(file) else BLOCK):
        return None
    return _found(file, lines, True)._replace(earlier=len(back))


def _most_of_it(addition: Addition, removal: Removal, shared: set[int], at_home: AtHome) -> Match | None:
    """Half of the removed lines are back, or half of those outside tests."""
    wholes = (removal.marks, removal.outside_tests)

    def is_half(marks: set[int]) -> bool:
        return any(2 * len(marks & whole) >= len(whole) > 0 for whole in wholes)

    if not (is_half(shared) and is_half(shared := shared & addition.new_marks)):
        return None
    files = [file for file in addition.files if addition.count(shared, file)]
    file = max(files, key=lambda file: (not is_test(file.path), addition.count(shared, file), at_home(file)))
    lines = addition.lines_with(shared, file)
    is_several, weight = addition.count(shared, file) > 1, _weight(lines)
    is_whole_block = is_several and shared >= (removal.outside_tests or removal.marks)
    if homes := [file for file in files if at_home(file)]:
        back = [line for home in homes for line in addition.lines_with(shared, home)]
        strong = _weight(back + lines) >= SHORT_LINE or is_whole_block
        # Bringing one line of two back on purpose does not excuse the other.
        is_most = any(2 * len(shared & whole) > len(whole) for whole in wholes)
        return _found(file, lines, strong, is_reland=(strong and is_most) or shared >= removal.marks)
    if is_whole_block:
        return _found(file, lines, weight >= SHORT_LINE)
    return _found(file, lines, is_several and weight >= FEW_LINES) if weight >= LONG_LINE else None


def _a_part(addition: Addition, removal: Removal, shared: set[int], at_home: AtHome) -> Match | None:
    """A block of a larger removal is back. Only nearly all that one file lost is strong evidence."""
    if len(shared) < MIN_PART:
        return None
    is_slight = len(removal.lines) > SWEEP and 5 * len(shared) < len(removal.marks)
    found = []
    for path, lost in removal.lines.items():
        back = shared.intersection(lost)
        if len(back) < MIN_PART or (5 * len(back) < len(lost) and len(back) < 4):
            continue
        back &= addition.new_marks
        file = max(addition.files, key=lambda file: addition.count(back, file))
        lines, count = addition.lines_with(back, file), addition.count(back, file)
        is_whole = count >= 3 and 5 * count >= 4 * len(lost) and not is_test(path)
        is_much = count > 1 and (5 * count >= len(lost) or 2 * count >= len(file.added))
        if is_whole and _weight(lines) >= (FEW_LINES if at_home(file) else 2 * BLOCK):
            found.append(_found(file, lines, _weight(lines) >= BLOCK and not is_slight))
        elif is_much and not is_slight and _weight(lines) >= BLOCK and at_home(file):
            found.append(_found(file, lines, False))
    return max(found, key=lambda one: (one.strong, len(one.lines)), default=None)


def _in_other_words(addition: Addition, removal: Removal, at_home: AtHome) -> Match | None:
    """The names that left a file with a small removal are back, as after a change of numbers or wrapping."""
    for path, lost in removal.names.items():
        for file in addition.by_name.get(basename(path), ()):
            added = "\n".join(_texts(file.added))
            if not has_enough_names((name for name in lost if name in added), lost):  # the quick test first
                continue
            gained = names_in(_texts(file.added)) - addition.old_names
            back = gained.intersection(lost)
            if has_enough_names(back, lost) and 3 * _length(back) >= _length(gained) and at_home(file):
                return Match(file.path, tuple(line for line in file.added if names_in([line.text]) & back))
    return None


def _found(file: FileChange, lines: list[Line], strong: bool, *, is_reland: bool = False) -> Match:
    """Trying a dependency's version again is worth a word, but is no cause to stop a change."""
    is_bump = is_manifest(file.path) or all(_VERSION_PIN.match(line.text) for line in lines)
    return Match(file.path, tuple(lines), strong and not is_bump, is_reland)


def _weight(lines: Iterable[Line]) -> int:
    return _length(set(fold(_texts(lines))))


def _length(texts: Collection[str] | Collection[bytes]) -> int:
    return sum(map(len, texts))

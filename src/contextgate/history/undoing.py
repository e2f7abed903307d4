"""Decides whether a change takes out what a fix put in, or its test, or code that a comment says to keep.

Code that is moved, renamed, reformatted or rewritten with the same parts is not taken out.

A change is reported if it:

- puts back what one hunk of a fix replaced;
- takes out half of a fix's lines in whole hunks, unless they go with much more code that next to nothing
  replaces;
- deletes a fix's test, unless it adds one of that name or with that body;
- empties such a test or hides it under a name such as `_test_...`, unless it adds a test;
- skips such a test, or moves the fix into a test;
- deletes the code under a comment such as "do not remove". The record is then the commit that wrote the
  comment.

A fix that only deletes, reorders, re-indents, brackets or quotes is not protected, nor is one whose lines a
later commit has reworded. Disarming one line of a hunk, as with `if False`, is not reported.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from contextgate.blocks import Source
from contextgate.history.prefilter import KEEP, KEEP_WORDS, SKIP
from contextgate.history.tokens import TokenStream, is_mostly_gone, is_word, tokens_of, weight
from contextgate.lines import significant_lines
from contextgate.models import FileChange, Line
from contextgate.paths import is_code, is_data, is_manifest, is_test

MAX_FIX_LINES = 50  # outside tests; a larger change is a feature that also fixed something
MAX_SWEPT_LINES = 30  # that are deleted around a fix; past this, the code that had the fault is gone too
MAX_TEST_LINES = 200  # of one test, that are kept

_NOTES = re.compile(r"(?i)(^|/)(changelog(\.d)?|changes|news(fragments)?)/")
_TEST = re.compile(
    r"""\s*(?:(?:async\s+)?def\s+(test\w*) | func\s+(?:\([^)]*\)\s*)?(Test\w+)
    | (?:[xf]?it|x?test|t\.Run|test_expect_\w+)(?:\.\w+)?[\s(]+(?:\w+\s+)?["'`](.+?)["'`]\s*[,{d'] )""",
    re.VERBOSE,
)
_CHECKS_NOTHING = {"return", "assert True"}  # beside what is no significant line, as `pass`
_MARKS_TEST = re.compile(r"\s*(?:@\w*Test\b|#\[(?:\w+::)*test\b|\[(?:Fact|Theory|Test\w*)\b)")
_FUNCTION = re.compile(r"(?!\s*[@#\[]).*?\b(?:void|fn|fun|Task)\s+(\w+|`.+`)\s*\(")


class Piece(NamedTuple):
    """A run of lines that a fix added from line `at`, and those that it replaced, each as spaced tokens.

    `test` is the name of the test that the lines make up, if they do.
    """

    at: int
    lines: list[str]
    replaced: list[str]
    test: str = ""


def is_program(path: str) -> bool:
    """Whether a fix to the file lasts. Versions, data and release notes are meant to be replaced."""
    return is_code(path) and not (is_manifest(path) or is_data(path) or _NOTES.search(path))


def pieces_of(patch: Iterable[FileChange]) -> dict[str, list[Piece]]:
    """What a fix put into each file, without the lines that it only moved or reformatted."""
    code = [file for file in patch if is_program(file.path)]
    if sum(len(file.added) for file in code if not is_test(file.path)) > 10 * MAX_FIX_LINES:
        return {}
    before = {line for file in code for line in _spelled(file.removed)}
    found = {file.path: list(_pieces(file, before)) for file in code}
    size = sum(len(piece.lines) for pieces in found.values() for piece in pieces if not piece.test)
    return {path: pieces for path, pieces in found.items() if pieces} if size <= MAX_FIX_LINES else {}


def _pieces(file: FileChange, before: set[str]) -> Iterator[Piece]:
    for hunk in file.hunks():
        starts = dict(_tests_in(hunk.added))
        bounds = [*starts, len(hunk.added)]
        for start, end in pairwise(bounds):
            if not any(starts[start] in line.text for line in file.removed):  # else it was there before
                lines = _spelled(hunk.added[start:end])[:MAX_TEST_LINES]
                yield Piece(hunk.added[start].number, lines, [], starts[start])
        after = _spelled(hunk.added[: bounds[0]])
        if not is_test(file.path) and (new := [line for line in after if line not in before]):
            yield Piece(
                hunk.added[0].number, new, [old for old in _spelled(hunk.removed) if old not in after]
            )


def _tests_in(lines: Sequence[Line]) -> Iterator[tuple[int, str]]:
    """The position and the name of each test that starts in the lines."""
    is_marked = False
    for position, line in enumerate(lines):
        is_marked = is_marked or bool(_MARKS_TEST.match(line.text))
        if found := _TEST.match(line.text) or (is_marked and _FUNCTION.match(line.text)):
            is_marked = False
            yield position, next(filter(None, found.groups()))


def _spelled(lines: Iterable[Line]) -> list[str]:
    found = (tokens_of(text) for text in significant_lines(line.text for line in lines))
    return [" ".join(tokens) for tokens in found if tokens]


class Subtraction:
    """The code that a change removes, beside all that it adds."""

    def __init__(self, change: Iterable[FileChange]) -> None:
        self._code = [file for file in change if is_code(file.path)]
        self.files = [
            file for file in self._code if is_program(file.path) and (file.removed or skips_in(file))
        ]
        self._removed: dict[str, tuple[str, TokenStream | None]] = {}

    def taken_out(self, file: FileChange, piece: Piece) -> list[Line]:
        """The lines with which the piece leaves the file. None if it stays, or lives on in any form."""
        if piece.test and (disabling := self._disabled_in_place(file, piece)):
            return disabling
        lines = [line.split() for line in piece.lines]
        found = self._find_removed(file, lines)
        if not is_mostly_gone(lines, found):
            return []
        gone = [tokens for tokens, at in zip(lines, found, strict=False) if at]
        if piece.test and (not found[0] or piece.test in self._added_tests):
            return []
        if not self.restores(file, piece) and self._lives_on(file, gone, piece.replaced):
            return []
        taken = sorted({line for at in found for line in at})
        return taken if piece.test or not _is_swept_away(file, taken) else []

    def restores(self, file: FileChange, piece: Piece) -> bool:
        """Whether the lines that the fix replaced come back, and its own go nowhere else."""
        back = set(piece.replaced).intersection(_spelled(file.added))
        return 2 * len(back) > len(piece.replaced) and not self._added_lines.issuperset(piece.lines)

    def guarded(self, file: FileChange, old_text: str) -> Iterator[tuple[Line, list[Line]]]:
        """Each comment that says to keep the code under it, with the lines of that code that are gone."""
        removed = {line.number: line for line in file.removed}
        for comment, span in kept_code(old_text):
            code = {number: tokens for number in span if (tokens := tokens_of(span[number]))}
            gone = [number for number in code if number in removed]
            is_gutted = gone and (gone[0] == min(code) or 2 * len(gone) >= len(code))
            if is_gutted and not self._lives_on(file, [code[number] for number in gone], ()):
                yield comment, [removed[number] for number in gone]

    def _disabled_in_place(self, file: FileChange, test: Piece) -> list[Line]:
        """The removed lines of a test that stays in the file, but is emptied or hidden from the runner."""
        lines = [line.split() for line in test.lines]
        if len(lines) < 2 or self._added_tests:
            return []
        hidden = re.compile(rf"\b(?:def|func) \w+{re.escape(test.test)}\(")
        if any(hidden.search(line.text) for line in file.added):
            return next(iter(self._find_removed(file, lines[:1])), [])
        body = self._find_removed(file, lines[1:])
        if not (body and all(body)) or any(self._find_removed(file, lines[:1])):
            return []
        hunk = next(hunk for hunk in file.hunks() if body[0][0] in hunk.removed)
        taken = sorted({line for at in body for line in at})
        is_emptied = set(taken) <= set(hunk.removed) and set(_spelled(hunk.added)) <= _CHECKS_NOTHING
        # Under a heading of their own, the same lines were another test.
        return taken if is_emptied and not any(_tests_in(hunk.removed)) else []

    def _find_removed(self, file: FileChange, lines: Sequence[Sequence[str]]) -> list[list[Line]]:
        if file.path not in self._removed:
            self._removed[file.path] = "\n".join(line.text for line in file.removed), None
        text, stream = self._removed[file.path]
        if 2 * sum(max(tokens, key=len) in text for tokens in lines) < len(lines):  # the quick test first
            return []
        stream = stream or TokenStream(file.removed)
        self._removed[file.path] = text, stream
        return [next(stream.find(tokens), []) for tokens in lines]

    def _lives_on(self, file: FileChange, lines: Sequence[Sequence[str]], replaced: Iterable[str]) -> bool:
        """Whether the added code holds half of what was new in the lines, or half of them renamed.

        A test that repeats a program's lines does not keep them in the program.
        """
        added = self._added if is_test(file.path) else self._added_outside_tests
        old = {pair for line in replaced for pair in pairwise(line.split())}
        pairs = {pair for tokens in lines for pair in pairwise(tokens)}
        new = pairs - old
        if new and 2 * len(new & added.pairs) >= len(new):
            return True
        return 2 * sum(weight(tokens) for tokens in lines if _is_renamed(tokens, added)) >= sum(
            map(weight, lines)
        )

    @cached_property
    def _added_tests(self) -> set[str]:
        return {name for file in self._code for _, name in _tests_in(file.added)}

    @cached_property
    def _added(self) -> TokenStream:
        return TokenStream(line for file in self._code for line in file.added)

    @cached_property
    def _added_outside_tests(self) -> TokenStream:
        return TokenStream(line for file in self._code if not is_test(file.path) for line in file.added)

    @cached_property
    def _added_lines(self) -> set[str]:
        return set(_spelled(line for file in self._code for line in file.added))


def _is_renamed(tokens: Sequence[str], added: TokenStream) -> bool:
    words = len(set(filter(is_word, tokens)))
    places = added.find_renamed(tokens)
    return any(2 * len(renames) <= words and len(dict(renames)) == len(renames) for renames, _ in places)


def _is_swept_away(file: FileChange, lines: Sequence[Line]) -> bool:
    """Whether the lines go with much more code, which next to nothing replaces."""
    hunk = next(hunk for hunk in file.hunks() if lines[0] in hunk.removed)
    return len(hunk.removed) - len(lines) > MAX_SWEPT_LINES and 4 * len(hunk.added) < len(hunk.removed)


def says_to_keep(text: str) -> bool:
    return any(map(text.casefold().__contains__, KEEP_WORDS)) and bool(re.search(KEEP, text))


def kept_code(text: str) -> Iterator[tuple[Line, dict[int, str]]]:
    """Each comment that says not to remove something, with the lines that it speaks of, by number."""
    if not says_to_keep(text):
        return
    source = Source(text)
    for number, line in enumerate(source.lines, 1):
        found = re.search(KEEP, line)
        if found and (
            source.is_comment(number) or re.search(r"\s(#|//|/\*|--)[^\"']*$", line[: found.start()])
        ):
            code = (one for one in source.below(number) if not source.is_comment(one))
            yield Line(number, line), {one: source.lines[one - 1] for one in code}


def skips_in(file: FileChange) -> list[Line]:
    """The added lines that switch a test off. Those that were only moved or reformatted do not."""
    is_skip = re.compile(SKIP).match
    added = [line for line in file.added if is_skip(line.text)]
    return added if added and len(added) > sum(bool(is_skip(line.text)) for line in file.removed) else []


def skipped_tests(file: FileChange, new_text: str) -> dict[str, Line]:
    """The name of each test that the change switches off, with the line that does it."""
    source = Source(new_text)
    opened = _tests_in([Line(*pair) for pair in enumerate(source.lines, 1)])
    tests = {at + 1: name for at, name in opened if not source.is_quoted(at + 1)}
    found: dict[str, Line] = {}
    for line in skips_in(file):
        if line.number > len(source.lines) or source.is_quoted(line.number):
            continue
        text = line.text.lstrip()
        if text.startswith(("@", "#[", "[", "x", "it.", "test.", "describe.")):
            span = source.below(line.number)
        elif text == line.text:
            span = range(len(source.lines) + 1)
        else:  # a call inside the test
            span = range(max((at for at in tests if at < line.number), default=0), line.number)
            span = span if span.start and line.number in source.below(span.start) else range(0)
        found |= {name: line for at, name in tests.items() if at in span}
    return found

"""Rules out, at little cost, that an edit brings removed code back or undoes a fix.

It states what `matching.match` needs at the least, so a change to either is a change to both: a property
test of the hook holds them together. The hook asks it about every edit, so it imports next to nothing.
"""

import re
from collections.abc import Callable, Collection, Container, Iterable, Sequence
from typing import NamedTuple

from contextgate.lines import checksums, count_in, names_in

SHORT_LINE = 25  # characters of folded code, below which a match could be chance
MIN_PART = 2  # lines of a larger removal
LEADING = 2  # keywords, of which one must be back

# A comment that says to keep some code, as against one that tells what the code does not remove.
KEEP = r"""(?ix) \b(?:do\ not|don['’]t|never|must\ not|should\ not)\ (?:ever\ )?
    (?: (?:remove|delete|drop|touch|change|simplify|take\ out)(?:\ or\ \w+)?
        (?:\ *(?:[-.,:;!(*—]|\r?\n|$) | \ (?:this|these|me|below|without|until|even|because
            |the\ (?:following|next|lines?))\b)
      | be\ (?:removed|deleted)\b )"""
KEEP_WORDS = ("do not ", "don't ", "don’t ", "never ", "must not ", "should not ")  # one starts every match
# A line that switches a test off.
SKIP = r"""(?x) \s*(?: (?:@|pytestmark\ =\ \[?)(?:\w+\.)*(?:skip\w*|xfail|expectedFailure|Disabled|Ignore)\b
    | (?:pytest\.(?:skip|xfail)|self\.skipTest|raise\ (?:unittest\.)?SkipTest|[tb]\.Skip\w*|this\.skip)\b
    | \#\[ignore\b | \[Ignore\b | \[\w+\(Skip\b
    | (?:it|test|describe)\.skip\b | x(?:it|test|describe)[\ (]+["'`] )"""
_SKIP_WORDS = ("skip", "xfail", "expectedfailure", "disabled", "ignore", "xit", "xtest", "xdescribe")

Guarded = tuple[list[str], bool]  # lines as spaced tokens, and whether they make up a test


def may_undo_fix(protected: Collection[int], removed: Sequence[str], added: Sequence[str]) -> bool:
    """Whether an edit could give `undoes_fix`. `protected` are the file's `fixes.protected_lines`."""
    if not protected:
        return False
    if any(mark in protected for mark in checksums(removed)):
        return True
    return has_skip(added)


def may_take_out(pieces: Iterable[Guarded], removed: Iterable[str]) -> bool:
    """Whether the lines that a file has lost since its commit may be enough of one of the pieces."""
    from contextgate.history.tokens import joined, tokens_of

    text = joined([token for line in removed for token in tokens_of(line)])
    return any(may_lose(piece, lambda tokens: joined(tokens) in text) for piece in pieces)


def may_lose(piece: Guarded, is_gone: Callable[[list[str]], bool]) -> bool:
    """What `Subtraction.taken_out` needs at the least. A test is also lost with its header, or its body."""
    from contextgate.history.tokens import is_mostly_gone

    lines, is_test = [line.split() for line in piece[0]], piece[1]
    gone = list(map(is_gone, lines))
    return is_mostly_gone(lines, gone) or (is_test and len(gone) > 1 and (gone[0] or all(gone[1:])))


def has_skip(added: Iterable[str]) -> bool:
    likely = (line for line in added if any(word in line.lower() for word in _SKIP_WORDS))
    return any(re.match(SKIP, line) for line in likely)  # which takes 2 ms to compile


def has_enough_names(found: Iterable[str], lost: Collection[str]) -> bool:
    """Whether these are enough of the names that a file lost to count as its code in other words."""
    return sum(map(len, found)) >= max(0.7 * sum(map(len, lost)), SHORT_LINE)


def words_in(lines: Iterable[str]) -> set[str]:
    """The names of three characters or more, in comments too."""
    return set(re.findall(r"[^\W\d]\w{2,}", "\n".join(lines)))


def has_most_keywords(keywords: Sequence[str], names: Container[str]) -> bool:
    """Whether the names hold three quarters of a removal's keywords, longest first. One may be renamed."""
    if not any(word in names for word in keywords[:LEADING]):
        return False
    missing = [len(word) for word in keywords if word not in names]
    total = sum(map(len, keywords))
    return 4 * sum(missing[1:]) <= total and total - sum(missing) >= SHORT_LINE // 2


class RemovalFilter(NamedTuple):
    """What commits removed, as values that `marshal` can store and load quickly. See `matching.filter_of`."""

    lines: bytes  # the sorted checksums of all removed lines
    lone_lines: bytes  # of those that are half of their removal by themselves
    names: dict[str, str]  # a file's base name -> the names that it lost, a line for each removal
    keywords: str  # a line for each file of each removal
    any_keyword: bytes  # their sorted checksums

    def may_match(self, paths: Iterable[str], added: Sequence[str], texts: Sequence[str]) -> bool:
        """Whether a match could quote one of the `added` lines. `texts` are the files with those in them.

        Code can come back a line at a time, so what the files already hold counts too.
        """
        return (
            self._has_lines(added, texts)
            or self._has_names(paths, added, texts)
            or self._has_keywords(added, texts)
        )

    def _has_lines(self, added: Sequence[str], texts: Sequence[str]) -> bool:
        new = set(checksums(added))
        if not count_in(self.lines, new):
            return False
        held = set(checksums(line for text in texts for line in text.split("\n")))
        return count_in(self.lone_lines, new) > 0 or count_in(self.lines, held) >= MIN_PART

    def _has_names(self, paths: Iterable[str], added: Sequence[str], texts: Sequence[str]) -> bool:
        new_text = "\n".join(added)
        for path in paths:
            for lost in map(str.split, self.names.get(path.rpartition("/")[2], "").splitlines()):
                held = (name for name in lost if any(name in text for text in texts))
                is_likely = any(name in new_text for name in lost) and has_enough_names(held, lost)
                if is_likely and not names_in(added).isdisjoint(lost):
                    return True
        return False

    def _has_keywords(self, added: Sequence[str], texts: Sequence[str]) -> bool:
        new = {word for word in words_in(added) if count_in(self.any_keyword, checksums([word]))}
        if not new:
            return False
        held = words_in(texts)
        rows = (
            row.split() for row in self.keywords.splitlines() if not held.isdisjoint(row.split(" ", LEADING))
        )
        return any(has_most_keywords(words, held) and not new.isdisjoint(words) for words in rows)

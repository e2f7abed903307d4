"""Normalises lines of code, so that two spellings of one line compare equal.

Each function says what it ignores, from the least to the most: `stripped`, `without_spaces`,
`without_formatting`, `without_layout`, `fold`. The coding-agent hook imports this for every event, so it
imports little, and each pattern is compiled when it is first used.
"""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar
from zlib import crc32

L = TypeVar("L", bound=tuple[int, str])

MAX_LINE = 400  # a longer one is minified code or data
MAX_ALIGNED_LINES = 2000

_FORMATTING = " \t\r\f\v,"
_ONE_FORMAT = str.maketrans("'", '"', _FORMATTING)
_NO_LAYOUT = str.maketrans("", "", f"{_FORMATTING}\n;\\()'\"")
_ONE_QUOTE = bytes.maketrans(b"'", b'"')
_FOLDED_AWAY = f"{_FORMATTING}\n;{{}}".encode()

_STRING = r"""(?<!\\)(?:"(?:\\.|[^"\\\n])*+"|'(?:\\.|[^'\\\n])*+')"""
_COMMENT = rf"{_STRING}|((?<!:)//.*|(?<!\S)(?:#|--)(?!\S).*)"
_PYTHON_COMMENT = rf"{_STRING}|(#.*)"
_ANY_COMMENT_START = r"(?:^|(?<=\s))(?:#|//|/\*|<!--|-- )|^\s*+\* "
_CLOSING_COMMENTS = (rb"# [^\0]*", rb"// [^\0]*")  # apart, each is found far sooner

_FILLER = r"""(?x)
      \#(?!\[|define|if|pragma) | // | /\* | \*(\s|/|$) | <!-- | --\s | ;; | \"\"\" | '''   # comments
    | import\b | from\s+\S+\s+import\b | package\s | using\s+[\w.]+; | use\s+\w+(::|\\|;)   # imports
    | (\w+\s)?"[\w.-]+(/[\w.-]+)+"$                                                        # Go's imports
"""
_COMMONPLACE = rb"""(?x)
      (try|else|finally|default|exceptException(as\w+)?):? | pass | break | continue | end | done
    | raise(NotImplementedError\(?\)?)? | iferr!=nil | if__name__=="__main__": | super\(\)\.__init__\(\)
    | return(None|[Tt]rue|[Ff]alse|null|(nil)?(err)?) | @(Override|Test|property|staticmethod|classmethod)
"""


def lines_of(data: bytes) -> list[str]:
    """A text file's lines, as git counts them."""
    is_text = data and b"\0" not in data[:8000]
    return data.decode("utf-8-sig", "replace").removesuffix("\n").split("\n") if is_text else []


def stripped(content: bytes) -> Iterator[bytes]:
    """A file's lines without their indentation and trailing white space."""
    return map(bytes.strip, content.splitlines())


def without_spaces(text: str) -> str:
    return "".join(text.split())


def without_formatting(text: str) -> str:
    """A line without what formatters change: white space, commas and the style of quotes."""
    return text.translate(_ONE_FORMAT)


def without_layout(text: str) -> str:
    """Code without all that a formatter may add or drop as it wraps lines, brackets and quotes too."""
    return text.translate(_NO_LAYOUT)


def fold(lines: Iterable[str]) -> list[bytes]:
    """Each line without formatting, and also without braces, semicolons and a closing comment."""
    data = "\0".join([*lines, ""]).encode(errors="replace")
    for comment in _CLOSING_COMMENTS:
        data = re.sub(comment, b"", data)
    return data.translate(_ONE_QUOTE, _FOLDED_AWAY).split(b"\0")[:-1]


def checksums(lines: Iterable[str]) -> Iterator[int]:
    """The checksum of each folded line. One that folds to nothing gives 0."""
    return map(crc32, fold(lines))


def packed(values: Iterable[int]) -> bytes:
    """A set of checksums in a form that `count_in` can search without unpacking it."""
    from array import array

    return array("I", sorted(set(values))).tobytes()


def count_in(table: bytes, values: Iterable[int]) -> int:
    known = memoryview(table).cast("I")
    return sum(value in known[bisect_left(known, value) :][:1] for value in values)


def significant_lines(lines: Iterable[str]) -> list[str]:
    """The lines that are not blank, comments, imports, brackets or what any function might hold."""
    is_filler, is_commonplace = re.compile(_FILLER).match, re.compile(_COMMONPLACE).fullmatch
    has_word = re.compile(rb"[\w\x80-\xff]{2}").search
    kept = [line for line in lines if len(line) <= MAX_LINE and not is_filler(line.strip())]
    pairs = zip(kept, fold(kept), strict=False)
    return [line for line, folded in pairs if has_word(folded) and not is_commonplace(folded)]


def names_in(lines: Iterable[str]) -> set[str]:
    """The identifiers of three characters or more in the significant lines."""
    return set(re.findall(r"\b[^\W\d]\w{2,}", "\n".join(significant_lines(lines))))


def tokens(text: str) -> list[str]:
    """The words and single punctuation marks of a text."""
    return re.findall(r"\w+|\S", text)


def line_comments(source: str, *, is_python: bool) -> list[str]:
    """The comments that end with their line. A comment sign inside a string starts none."""
    return [*filter(None, re.findall(_PYTHON_COMMENT if is_python else _COMMENT, source))]


def without_comment(line: str) -> str:
    """A line up to the first thing that starts a comment in any common language, even inside a string."""
    if not ("#" in line or "/" in line or "*" in line or "--" in line):  # far quicker than the pattern
        return line
    return re.split(_ANY_COMMENT_START, line, maxsplit=1)[0]


def changed_lines(before: str, after: str) -> tuple[dict[int, str], dict[int, str]]:
    """The removed and the added lines, by number. A long changed stretch counts as replaced whole."""
    old, new = (
        text.replace("\r\n", "\n").removesuffix("\n").split("\n") if text else [] for text in (before, after)
    )
    start = common_start(old, new)
    end = common_start(old[start:][::-1], new[start:][::-1])
    old, new = old[start : len(old) - end], new[start : len(new) - end]
    removed, added = dict(enumerate(old, start + 1)), dict(enumerate(new, start + 1))
    if max(len(old), len(new)) <= MAX_ALIGNED_LINES and not set(old).isdisjoint(new):
        from difflib import SequenceMatcher

        for in_old, in_new, size in SequenceMatcher(None, old, new).get_matching_blocks():
            for number in range(start + 1, start + 1 + size):
                del removed[in_old + number], added[in_new + number]
    return removed, added


def hunks(removed: Iterable[L], added: Iterable[L]) -> list[tuple[list[L], list[L]]]:
    """Numbered lines, grouped by the place where they stand among the unchanged ones."""
    sides: dict[int, tuple[list[L], list[L]]] = {}
    for side, lines in enumerate((removed, added)):
        for count, line in enumerate(lines):
            sides.setdefault(line[0] - count, ([], []))[side].append(line)
    return [sides[place] for place in sorted(sides)]


def common_start(old: Sequence[str], new: Sequence[str]) -> int:
    """How many lines the two start with alike."""
    differing = (number for number, (one, other) in enumerate(zip(old, new, strict=False)) if one != other)
    return next(differing, min(len(old), len(new)))

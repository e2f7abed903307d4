"""Which lines say something about a change, and a fingerprint for them that layout does not alter."""

import re
import zlib
from functools import lru_cache

from contextgate.paths import is_lock_file, is_prose

MAX_LINE = 400  # a longer one is minified code or data
MAX_WEIGHT = 80

_FILLER = re.compile(
    r"""
      (\#(?!\[|define|if|pragma) | // | /\* | \*(\s|/|$) | <!-- | --\s | ;; | \"\"\" | ''')  # comments
    | (import\b | from\s+\S+\s+import\b | package\s | using\s+[\w.]+; | use\s+[\w\\]+(::|\\|;) | require\s)
    | (\w+\s)?"[\w.-]+(/[\w.-]+)+"$                                                          # in Go's imports
    """,
    re.VERBOSE,
)
_TRAILING_COMMENT = re.compile(r"\s(#|//)\s[^'\"]*$")
_COMMONPLACE = frozenset({
    "try:", "try", "else:", "else", "finally:", "finally", "pass", "break", "continue", "end", "raise", "done",
    "return", "returnNone", "returnTrue", "returnFalse", "returntrue", "returnfalse", "returnnull", "returnnil",
    "iferr!=nil", "returnerr", "returnnil,err", "default:", "@Override", "@Test", "@property", "@staticmethod",
    "@classmethod",
})  # fmt: skip
_WORD = re.compile(r"\w\w")
_THIRD_PARTY = re.compile(r"(^|/)(vendor|node_modules|third_party|Godeps)/")
_GENERATED = re.compile(r"\.(min\.(js|css)|map|svg|snap|pb\.go)$|_pb2\.py$")
_TEST = re.compile(
    r"(^|/)(t|tests?|testing|specs?|__tests__|testdata)/|(^|/)test_|[_.](test|spec)\.|Tests?\.\w+$"
)


def fingerprint(line: str) -> int:
    """A number for the line that holds its `weight`, or 0 for a blank, a comment, an import or the like."""
    text = line.strip()
    if len(text) > MAX_LINE or _FILLER.match(text):
        return 0
    if "# " in text or "// " in text:
        text = _TRAILING_COMMENT.sub("", text)
    folded = "".join(text.split()).replace("'", '"').strip(",;{}")
    if folded in _COMMONPLACE or not _WORD.search(folded):
        return 0
    return zlib.crc32(folded.encode(errors="replace")) << 8 | min(len(folded), MAX_WEIGHT)


def weight(mark: int) -> int:
    """The length of a fingerprinted line: the longer it is, the less likely to be written twice by chance."""
    return mark & 0xFF


def is_third_party(path: str) -> bool:
    return bool(_THIRD_PARTY.search(path))


@lru_cache(maxsize=4096)
def is_code(path: str) -> bool:
    """Whether people on this team write the file, for a machine to read."""
    return not (is_prose(path) or is_lock_file(path) or is_third_party(path) or _GENERATED.search(path))


def is_test(path: str) -> bool:
    return bool(_TEST.search(path))

"""An offline token estimate that errs high."""

import re
from collections.abc import Callable

TokenCounter = Callable[[str], int]

# Each match is about one token of a byte-pair vocabulary. Runs are capped: a long one is never one token.
_PIECE = re.compile(
    r"""[A-Z]?[a-z]{1,9} | [A-Z]{1,4} | [0-9]{1,3}
    | [!-/:-@\[-^`{-~]{1,3} | _{2,8}      # punctuation; a lone underscore joins its word
    | \s{2,16} | [ ](?=[0-9])
    | [\u0400-\u04ff]{1,2}                # Cyrillic
    | [^ -~]                              # a line end, or any other character
    """,
    re.VERBOSE,
)
# Keys, hashes and base64 split into far shorter tokens than words do.
_OPAQUE = re.compile(b"x" * 24 + b"+")  # over text in which each of their characters is an x
_AS_X = bytes(ord("x" if re.match(r"[A-Za-z0-9+/]", chr(code)) else " ") for code in range(256))
# Emoji and rare scripts take up to three tokens a character.
_RARE = re.compile(r"[\U00010000-\U0010ffff]")


def estimate_tokens(text: str) -> int:
    """Count word-like pieces, and add a tenth."""
    opaque = _OPAQUE.findall(text.encode("ascii", "replace").translate(_AS_X))
    pieces = len(_PIECE.findall(text)) + sum(map(len, opaque)) // 6
    if not text.isascii():
        pieces += 2 * len(_RARE.findall(text))
    return -(-pieces * 11 // 10)

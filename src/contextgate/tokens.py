"""An offline token estimate that errs high."""

import re
from collections.abc import Callable

TokenCounter = Callable[[str], int]

# About one token of a byte-pair vocabulary per match. Runs are capped, since a long one is never one token.
_PIECE = re.compile(
    r"[A-Z]?[a-z]{1,9}|[A-Z]{1,4}|[0-9]{1,3}|[!-/:-@\[-^`{-~]{1,3}|_{2,8}|\s{2,16}|[\n\t]| (?=[0-9])|[^ -~]"
)
# Keys, hashes and base64 split into far shorter tokens than words do.
_OPAQUE = re.compile(r"[A-Za-z0-9+/]{24,}")


def estimate_tokens(text: str) -> int:
    """Count word-like pieces, and add a tenth."""
    pieces = len(_PIECE.findall(text)) + sum(map(len, _OPAQUE.findall(text))) // 6
    return -(-pieces * 11 // 10)

"""Tells a change of white space alone from one that only looks like it."""

import io
import re
import tokenize
from collections import Counter
from collections.abc import Iterable

from contextgate.models import FileChange, Line

_TOKEN = re.compile(r"\w+|\S")


def may_be_layout(change: FileChange) -> bool:
    """Whether the change keeps every visible character. Lines that swap places do too: see `same_code`."""
    has_lines = bool(change.added or change.removed)
    return change.status == "modified" and has_lines and _visible(change.added) == _visible(change.removed)


def same_code(path: str, before: str, after: str) -> bool:
    """Whether only white space differs. In Python, moving a line into or out of a block is more than that."""
    if _TOKEN.findall(before) != _TOKEN.findall(after):
        return False
    try:
        return not path.endswith((".py", ".pyi")) or _blocks(before) == _blocks(after)
    except (tokenize.TokenError, SyntaxError, ValueError):
        return True


def _visible(lines: Iterable[Line]) -> Counter[str]:
    return Counter("".join(word for line in lines for word in line.text.split()))


def _blocks(source: str) -> list[int]:
    kinds = (token.type for token in tokenize.generate_tokens(io.StringIO(source).readline))
    return [kind for kind in kinds if kind in (tokenize.INDENT, tokenize.DEDENT, tokenize.NAME)]

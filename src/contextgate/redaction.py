"""Removes secrets from what is about to be stored. It goes by names and known shapes, so it can miss some."""

import re
from collections.abc import Mapping
from typing import Any

REDACTED = "[redacted]"

_NAMES = (
    r"password|passwd|passphrase|secret|token|api[_-]?key|(?:access|private|secret|signing)[_-]?key"
    r"|authorization|credentials?|cookie|card[_-]?number|cvv|cvc"
)
_SECRET_NAME = re.compile(rf"(?:{_NAMES})$", re.IGNORECASE)
# Each shape comes with words that it cannot match without: looking for those first is much faster.
_SHAPES = [
    (words.split(), re.compile(pattern))
    for words, pattern in (
        (
            "private",
            r"()-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[^-]*(?:-----END [A-Z ]{0,20}PRIVATE KEY-----)?",
        ),
        ("sk- sk_ rk_", r"()\b(?:sk-(?=[\w-]{0,80}\d)[\w-]{20,}|[sr]k_(?:live|test)_\w{8,})"),
        ("ghp_ gho_ ghu_ ghs_ ghr_ github_pat_", r"()\b(?:gh[pousr]|github_pat)_\w{20,}"),
        ("glpat- xox", r"()\b(?:glpat|xox[abeprs])-[\w-]{10,}"),
        ("akia asia aiza", r"()\b(?:A[KS]IA[0-9A-Z]{16}\b|AIza[\w-]{35})"),
        ("eyj", r"()(?<![\w-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,}"),
        ("bearer basic", r"(\b[Bb]earer |(?i:authorization)\W{1,4}Basic )[\w.~+/=-]{12,}"),
        ("://", r"(://[^\s/:@]{0,200}:)[^\s/@]{1,200}(?=@)"),
        (
            "passw passph secret token _key -key apikey",
            rf"""((?i:{_NAMES})(?:["']?[ \t]?[:=][ \t]?["'](?=[^\s"']{{6}})|=(?=[^\s"'&,;()]{{6,}}+(?!\())"""
            r"""|: (?=[^\s"'&,;()]{8})(?=[^\s\d]{0,80}\d)))(?!\[redacted\])[^\s"'&,;]+""",
        ),
    )
]


def redact_text(text: str) -> str:
    lowered = text.lower()
    for words, shape in _SHAPES:
        if any(word in lowered for word in words):
            text = shape.sub(rf"\1{REDACTED}", text)
    return text


def redact(value: Any) -> Any:
    """Copy a JSON-like value without the secrets in its text or under its secret-sounding keys."""
    if isinstance(value, str):
        return redact_text(value)
    if isinstance(value, Mapping):
        return {
            key: REDACTED if item is not None and _SECRET_NAME.search(str(key)) else redact(item)
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [redact(item) for item in value]
    return value

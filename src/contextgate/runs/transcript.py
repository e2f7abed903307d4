"""Turns arguments and results into text for the model, and into what the log may keep of them."""

import json
from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from contextgate.conversation.excerpts import clip
from contextgate.documents import MAX_DEPTH
from contextgate.redaction import REDACTED, redact

MAX_RESULT_CHARS = 20_000
MAX_STORED_CHARS = 10_000_000
MAX_LOGGED_CHARS = 2_000
_ENDS_CHARS = 3_000
_SHORTEST_SECRET = 4


def plain(value: Any, depth: int = 0) -> Any:
    """Any value as JSON data. Decimals become numbers, so that a rule can compare them."""
    if isinstance(value, BaseModel):
        value = value.model_dump()
    elif hasattr(type(value), "__dataclass_fields__"):
        value = {name: getattr(value, name, None) for name in value.__dataclass_fields__}
    if isinstance(value, Mapping | list | tuple | set | frozenset) and depth >= MAX_DEPTH:
        return "[nested too deeply]"
    if isinstance(value, Mapping):
        return {str(plain(key)): plain(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [plain(item, depth + 1) for item in value]
    return _plain_leaf(value)


def _plain_leaf(value: Any) -> Any:
    if type(value) in (str, int, float, bool, type(None)):
        return value
    if isinstance(value, Decimal):
        return float(value)
    try:
        # Serialising an iterator would use it up.
        return repr(value) if isinstance(value, Iterator) else to_jsonable_python(value, fallback=str)
    except (ValueError, TypeError):
        return repr(value)


def as_text(data: Any) -> str:
    """Text that a provider's client can encode, so without lone surrogates."""
    text = data if isinstance(data, str) else json.dumps(data, ensure_ascii=False)
    return text.encode(errors="backslashreplace").decode()


def ends(text: str, result_id: str | None) -> str:
    """The head and tail of an oversized result, and how to get the rest if it was stored."""
    cut = f"{len(text) - 2 * _ENDS_CHARS:,} of {len(text):,} characters are not shown."
    how = f' Call read_result(id="{result_id}", offset={_ENDS_CHARS}) for them.' if result_id else ""
    return f"{text[:_ENDS_CHARS]}\n[{cut}{how}]\n{text[-_ENDS_CHARS:]}"


class Censor:
    """Redacts, and also hides a call's secret arguments wherever a result or an error repeats them."""

    def __init__(self, arguments: Any) -> None:
        self._secrets = list(_secrets(arguments, redact(arguments)))

    def __call__(self, data: Any, limit: int = MAX_LOGGED_CHARS) -> Any:
        return self._shorten(redact(data), limit)

    def _shorten(self, data: Any, limit: int) -> Any:
        if isinstance(data, dict):
            return {key: self._shorten(item, limit) for key, item in data.items()}
        if isinstance(data, list):
            return [self._shorten(item, limit) for item in data]
        if not isinstance(data, str):
            return data
        for secret in self._secrets:
            data = data.replace(secret, REDACTED)
        return clip(data, limit)


def _secrets(data: Any, redacted: Any) -> Iterator[str]:
    if redacted == REDACTED and len(str(data)) >= _SHORTEST_SECRET:
        yield str(data)
    elif isinstance(redacted, dict):
        for key in redacted:
            yield from _secrets(data[key], redacted[key])

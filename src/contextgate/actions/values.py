"""Turns arguments into a fingerprint, and results into text and back. Nothing stored is ever run."""

import base64
import dataclasses
import hashlib
import json
import logging
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from functools import lru_cache
from pathlib import PurePath
from typing import Any, Self
from uuid import UUID

from contextgate.errors import InvalidInput, ResultUnavailable
from contextgate.redaction import REDACTED, redact, redact_text
from contextgate.text import one_line

MAX_DEPTH = 100
MAX_RESULT_CHARS = 16_000_000
MAX_SHOWN_CHARS = 64_000

logger = logging.getLogger("contextgate")

_SCALARS = (type(None), bool, int, float, str)
_sorted_json = json.JSONEncoder(sort_keys=True).encode
_compact_json = json.JSONEncoder(separators=(",", ":")).encode
_UNSAVED = '{"$unsaved":'
# What JSON lacks is saved as {"$name": form}. Each type has a way to its form, and a way back.
_TAGGED: dict[type, tuple[Callable[[Any], Any], Callable[[Any], Any]]] = {
    tuple: (list, tuple),
    set: (list, set),
    frozenset: (list, frozenset),
    dict: (lambda value: [list(pair) for pair in value.items()], dict),
    bytes: (lambda value: base64.b64encode(value).decode(), base64.b64decode),
    datetime: (datetime.isoformat, datetime.fromisoformat),
    date: (date.isoformat, date.fromisoformat),
    time: (time.isoformat, time.fromisoformat),
    timedelta: (lambda span: [span.days, span.seconds, span.microseconds], lambda form: timedelta(*form)),
    Decimal: (str, Decimal),
    UUID: (str, UUID),
}
_BY_TAG = {f"${kind.__name__}": back for kind, (_, back) in _TAGGED.items()}


@dataclasses.dataclass(frozen=True, slots=True)
class Arguments:
    fingerprint: str
    _given: Any = dataclasses.field(repr=False)
    _masked: Any = dataclasses.field(repr=False)

    @classmethod
    def of(cls, args: object) -> Self:
        secrets: list[object] = []
        try:
            given = _canonical(args, 0, secrets)
            masked = _canonical(args, 0, None) if secrets else given
            text = _sorted_json(given)
        except Exception as error:
            raise InvalidInput(
                f"`args` cannot be fingerprinted: {one_line(str(error))}.",
                "Give plain values, dataclasses or pydantic models.",
            ) from None
        return cls(hashlib.sha256(text.encode()).hexdigest()[:32], given, masked)

    @property
    def shown(self) -> str:
        """JSON for people to read, without the secrets."""
        text = json.dumps(redact(self._masked))
        return text if len(text) <= MAX_SHOWN_CHARS else json.dumps(text[:MAX_SHOWN_CHARS] + "…")

    def describe(self, error: BaseException) -> str:
        """An error as one line, without the secret arguments that it may quote."""
        try:
            text = str(error)[:MAX_SHOWN_CHARS]
        except Exception:
            text = ""
        for secret in set(_texts(self._given)) - set(_texts(redact(self._masked))):
            text = text.replace(secret, REDACTED)
        return one_line(f"{type(error).__name__}: {redact_text(text)}".removesuffix(": "), 500)


def save(key: str, result: object) -> str:
    """Rule 9: what cannot be saved leaves a note in its place, and stops nothing."""
    try:
        text = _compact_json(_encode(result, 0))
        if len(text) > MAX_RESULT_CHARS:
            raise ValueError(f"it is over {MAX_RESULT_CHARS:,} characters as JSON")
    except Exception as error:
        cause = one_line(redact_text(str(error)))
        logger.warning("The result of %r cannot be saved, so it cannot be replayed: %s.", key, cause)
        return f"{_UNSAVED}{json.dumps(cause)}}}"
    return text


def is_saved(text: str | None) -> bool:
    return text is not None and not text.startswith(_UNSAVED)


def restore(key: str, text: str | None, returns: Any = None) -> Any:
    hint = "Read it from the system that was acted on; the action will not run again."
    if text is None or not is_saved(text):
        cause = json.loads(text)["$unsaved"] if text else "none was given"
        raise ResultUnavailable(f"The result of {key!r} was not saved: {cause}.", hint, key=key)
    value = json.loads(text, object_hook=_decode) if '{"$' in text else json.loads(text)
    if returns is None:
        return value
    try:
        return adapter(returns).validate_python(value, strict=False, by_name=True)
    except Exception as error:
        name = getattr(returns, "__name__", returns)
        raise ResultUnavailable(f"The saved result of {key!r} is not a {name}.", hint, key=key) from error


def readable(text: str | None) -> Any:
    """A saved result as strict JSON, or None if there is none."""
    return json.loads(text, parse_constant=str) if text and is_saved(text) else None


def adapter(returns: Any) -> Any:
    try:
        return _adapter(returns)
    except Exception as error:
        raise InvalidInput(
            f"`returns` is {returns!r:.80}, which a saved result cannot be restored as.",
            "Give a type that pydantic can validate, such as a model or a dataclass.",
        ) from error


@lru_cache(maxsize=256)
def _adapter(returns: Any) -> Any:
    from pydantic import TypeAdapter

    built = TypeAdapter(returns)
    built.rebuild()  # fails now, not at the replay, if it names something undefined
    return built


def _canonical(value: Any, depth: int, secrets: list[object] | None) -> Any:
    """JSON in which equal arguments are spelt alike. Secret types are revealed only into `secrets`."""
    if type(value) in (str, int):
        return value
    if hasattr(value, "get_secret_value"):
        if secrets is None:
            return REDACTED
        secrets.append(value)
        value = value.get_secret_value()
    value = _builtin(value, depth)
    if isinstance(value, dict):
        return {_name(key, depth + 1): _canonical(item, depth + 1, secrets) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_canonical(item, depth + 1, secrets) for item in value]
    if isinstance(value, set | frozenset):
        return sorted((_canonical(item, depth + 1, secrets) for item in value), key=repr)
    if isinstance(value, Decimal):
        return _trimmed(value)
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value if isinstance(value, _SCALARS) else _TAGGED[type(value)][0](value)


def _trimmed(number: Decimal) -> str:
    digits = f"{number:f}" if abs(number.adjusted()) < 1000 else str(number)
    return digits.rstrip("0").rstrip(".") if "." in digits and "E" not in digits else digits


def _name(key: object, depth: int) -> str:
    """Marks a key that is not text, so that 1 and "1" stay two keys."""
    name = _canonical(key, depth, None)
    return name if isinstance(name, str) else f"<{json.dumps(name)}>"


def _encode(value: Any, depth: int) -> Any:
    value = _builtin(value, depth)
    if isinstance(value, _SCALARS):
        return value
    if isinstance(value, list):
        return [_encode(item, depth + 1) for item in value]
    if isinstance(value, dict) and all(type(key) is str and not key.startswith("$") for key in value):
        return {key: _encode(item, depth + 1) for key, item in value.items()}
    if isinstance(value, dict | set | frozenset) and not all(map(_stays_hashable, value)):
        raise TypeError("it has a model as a key or in a set")
    return {f"${type(value).__name__}": _encode(_TAGGED[type(value)][0](value), depth)}


def _stays_hashable(value: object) -> bool:
    value = _builtin(value, 0)
    if isinstance(value, tuple | frozenset):
        return all(map(_stays_hashable, value))
    return not isinstance(value, dict | list)


def _decode(form: dict[str, Any]) -> Any:
    tag = next(iter(form), "")
    return _BY_TAG[tag](form[tag]) if tag in _BY_TAG else form


def _builtin(value: Any, depth: int) -> Any:
    """The value as a JSON scalar, a list or one of the tagged types. Its parts are left as they are."""
    if depth > MAX_DEPTH:
        raise ValueError(f"it holds itself, or is nested more than {MAX_DEPTH} levels deep")
    kind = type(value)
    if kind in _SCALARS or kind is list or kind in _TAGGED:
        return value
    if isinstance(value, Enum):
        return _builtin(value.value, depth + 1)
    if isinstance(value, PurePath):
        return str(value)
    if hasattr(kind, "model_dump"):
        return _builtin(value.model_dump(round_trip=True, by_alias=False, warnings=False), depth + 1)
    if dataclasses.is_dataclass(kind):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return dict(value)
    for base in (list, tuple, set, frozenset):
        if isinstance(value, base):
            return base(value)
    return _by_pydantic(value)


def _by_pydantic(value: object) -> Any:
    """URLs, addresses and the like. An iterator would be used up, and a secret masked."""
    from pydantic_core import PydanticSerializationError, to_jsonable_python

    refusal = TypeError(f"it holds a value of type {type(value).__name__}")
    if isinstance(value, Iterator) or hasattr(value, "get_secret_value"):
        raise refusal
    try:
        return to_jsonable_python(value)
    except PydanticSerializationError:
        raise refusal from None


def _texts(value: Any) -> Iterable[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
    elif value:
        yield str(value)

"""A Python value as JSON data, in two ways.

`canonical` identifies a value: equal values come out alike, and what it cannot spell is an error.
`plain` shows a value to a model, a rule or a person, and never raises.
"""

import base64
import copy
import dataclasses
import json
import operator
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from types import SimpleNamespace
from typing import Any, TypeVar
from uuid import UUID

from contextgate.redaction import REDACTED

T = TypeVar("T")

MAX_DEPTH = 100
MAX_SHOWN_DEPTH = 50
MAX_REPEATED = 16_000_000  # characters that writing out a value's shared parts may add

SCALARS = (type(None), bool, int, float, str)
# The types that JSON lacks. Each has a way to a form that JSON has, and a way back.
FORMS: dict[type, tuple[Callable[[Any], Any], Callable[[Any], Any]]] = {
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
_ONE_SPELLING = {type(None), bool, int, str}
_SEQUENCES = (list, tuple, set, frozenset, deque)
_LONG_TEXT = 100  # shorter text is often shared by the interpreter itself


# To identify


def standard(value: T) -> T:
    """The one form of a value that has several equal ones: 10.50 is 10.5, and a zoned time is in UTC."""
    same: Any = value
    if isinstance(value, Decimal) and value.is_finite():
        same = Decimal(digits(value)) if value else Decimal(0)
    elif isinstance(value, datetime) and value.utcoffset() is not None:
        with suppress(OverflowError):  # within a day of the first or the last year
            in_utc = datetime.combine(value.date(), value.timetz()).astimezone(UTC)
            # A subclass may count finer than microseconds.
            same = in_utc if type(value) is datetime or not same - in_utc else value
    elif isinstance(value, time) and value.utcoffset() is not None:
        same = datetime.combine(date(2000, 1, 2), value).astimezone(UTC).timetz()
    return same  # type: ignore[no-any-return]


def respelled(value: Any, respell: Callable[[Any], Any]) -> Any:
    """A copy in which `respell` has replaced each leaf. A part in which it replaced none is not copied."""

    def convert(value: Any) -> Any:
        kind = type(value)
        if kind in (list, tuple, set, frozenset):
            items = [convert(item) for item in value]
            return value if all(map(operator.is_, items, value)) else kind(items)
        if kind is not dict and not hasattr(kind, "model_dump") and not dataclasses.is_dataclass(kind):
            return respell(value)
        fields = value if kind is dict else vars(value) if hasattr(kind, "model_dump") else unpacked(value)
        changed = {name: new for name, old in fields.items() if (new := convert(old)) is not old}
        if not changed or kind is dict:
            return value | changed if changed else value
        value = copy.copy(value)
        for name, new in changed.items():
            object.__setattr__(value, name, new)  # it may be frozen
        return value

    return respell(value) if type(value) in SCALARS or not is_bounded(value) else convert(value)


def digits(number: Decimal) -> str:
    """A decimal without trailing zeros, and without an exponent unless it is huge."""
    text = f"{number:f}" if abs(number.adjusted()) < 1000 else str(number)
    return text.rstrip("0").rstrip(".") if "." in text and "E" not in text else text


def canonical(value: Any, secret: Callable[[Any], Any], respell: Callable[[Any], Any] = standard) -> Any:
    """JSON data in which equal values are spelt alike. Raises TypeError or ValueError if there is none.

    `secret` gives what stands for a value of a secret type. Fingerprints are made from this and stored, so
    no spelling may change without a `respell` that gives the former one.
    """
    if is_flat(value):
        return dict(value)

    def convert(value: Any, depth: int) -> Any:
        if type(value) in (str, int):
            return value
        if hasattr(value, "get_secret_value"):
            value = secret(value)
        value = builtin(respell(value), depth)
        if isinstance(value, dict):
            return {name(key, depth + 1): convert(item, depth + 1) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [convert(item, depth + 1) for item in value]
        if isinstance(value, set | frozenset):
            return sorted((convert(item, depth + 1) for item in value), key=repr)
        if isinstance(value, Decimal):
            return digits(value)
        if isinstance(value, float) and value.is_integer():
            return int(value)
        return value if isinstance(value, SCALARS) else FORMS[type(value)][0](value)

    def name(key: object, depth: int) -> str:
        """Marks a key that is not text, so that 1 and "1" stay two keys."""
        spelt = REDACTED if hasattr(key, "get_secret_value") else convert(key, depth)
        return spelt if isinstance(spelt, str) else f"<{json.dumps(spelt)}>"

    require_bounded(value)
    return convert(value, 0)


def is_flat(value: Any) -> bool:
    """Whether it is a few names for values that have one spelling, as most arguments and results are."""
    if type(value) is not dict or len(value) >= 32:
        return False
    for name, item in value.items():  # noqa: SIM110 - `all` takes twice as long
        if type(name) is not str or type(item) not in _ONE_SPELLING:
            return False
    return True


def builtin(value: Any, depth: int) -> Any:
    """The value as a JSON scalar, a list or one of `FORMS`. Its parts are left as they are."""
    if depth > MAX_DEPTH:
        raise _too_deep()
    kind = type(value)
    if kind in SCALARS or kind is list or kind in FORMS:
        return value
    if isinstance(value, Enum):
        return builtin(value.value, depth + 1)
    if isinstance(value, PurePath):
        return str(value)
    if hasattr(kind, "model_dump"):
        return builtin(value.model_dump(round_trip=True, by_alias=False, warnings=False), depth + 1)
    if dataclasses.is_dataclass(kind):
        return unpacked(value)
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


# To show


def plain(value: Any, *, decimal: Callable[[Decimal], Any] = str) -> Any:
    """Any value as JSON data. It never raises, since the call that gave the value may have had its effect.

    A value that is not `is_bounded` has each of its parts shown once.
    """
    shown: dict[int, object] = {}  # holds on to each, so that no id is used again

    def convert(value: Any, above: tuple[int, ...]) -> Any:
        if type(value) in SCALARS and not (shows_once and _is_long(value)):
            return _leaf(value)
        if id(value) in above or len(above) > MAX_SHOWN_DEPTH:
            return "[nested too deeply]"
        if shows_once and (_is_long(value) or _parts(value)):
            if id(value) in shown:
                return "[repeated]"
            shown[id(value)] = value
            if not (isinstance(value, (*_SEQUENCES, Mapping)) or dataclasses.is_dataclass(value)):
                return plain(value, decimal=decimal) if is_bounded(value) else _cannot_be_shown(value)
        above, value = (*above, id(value)), unpacked(value)
        if isinstance(value, Mapping):
            return {str(convert(key, above)): convert(item, above) for key, item in value.items()}
        if isinstance(value, _SEQUENCES):
            items = [convert(item, above) for item in value]
            return sorted(items, key=repr) if isinstance(value, set | frozenset) else items
        return decimal(value) if isinstance(value, Decimal) else _leaf(value)

    try:
        shows_once = not is_bounded(value)
        return convert(value, ())
    except Exception:
        return _cannot_be_shown(value)


def as_text(data: Any, indent: int | None = None, *, sort_keys: bool = False) -> str:
    """JSON data as text, and text as it is. It has no lone surrogates, so any client can encode it."""
    if not isinstance(data, str):
        data = json.dumps(data, ensure_ascii=False, indent=indent, sort_keys=sort_keys)
    text: str = data.encode(errors="backslashreplace").decode()
    return text


def unpacked(value: Any) -> Any:
    """A model's or a dataclass's fields by name. Anything else is left as it is."""
    if hasattr(type(value), "model_dump"):
        return value.model_dump(warnings=False)
    if dataclasses.is_dataclass(type(value)):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return value


def _leaf(value: Any) -> Any:
    if type(value) is int:
        str(value)  # raises here, not later, if it has too many digits to print
    if type(value) in SCALARS:
        return value
    from pydantic_core import to_jsonable_python

    try:
        # Serialising an iterator would use it up.
        return repr(value) if isinstance(value, Iterator) else to_jsonable_python(value, fallback=str)
    except ValueError:
        return repr(value)


def _cannot_be_shown(value: object) -> str:
    return f"[a {type(value).__name__} that cannot be shown]"


# Sizes


def is_bounded(value: object) -> bool:
    try:
        require_bounded(value)
    except ValueError:
        return False
    return True


def require_bounded(value: object) -> None:
    """Raise ValueError for a value that is small in memory but endless or enormous when written out.

    Forty lists that each hold the next one twice have a trillion leaves. This looks at each part once.
    """
    parts = [*value, *value.values()] if type(value) is dict else [value]
    if len(parts) < 64 and set(map(type, parts)).issubset(SCALARS):  # as most arguments and results are
        return
    sizes: dict[int, tuple[int, object]] = {}  # holds on to each part, so that no id is used again
    repeated = 0

    def size(value: Any, depth: int) -> int:
        nonlocal repeated
        if type(value) in SCALARS and not _is_long(value):
            return 2
        if known := sizes.get(id(value)):
            repeated += known[0]
            if repeated > MAX_REPEATED:
                raise ValueError(f"its shared parts come to over {MAX_REPEATED:,} characters as JSON")
            return known[0]
        if depth > MAX_DEPTH:
            raise _too_deep()
        total = len(value) if _is_long(value) else 2
        for part in _parts(value):
            total += size(part, depth + 1)
        sizes[id(value)] = total, value
        return total

    size(value, 0)


def _parts(value: Any) -> Iterable[Any]:
    """What serialising a value, or its `repr`, would go into."""
    if isinstance(value, _SEQUENCES):
        return value
    if isinstance(value, Mapping):
        return [*value, *value.values()]
    kind = type(value)
    if hasattr(kind, "model_dump"):
        fields = getattr(kind, "model_fields", {})
        own = getattr(value, "__dict__", {}) | (getattr(value, "model_extra", None) or {})
        return [item for name, item in own.items() if not getattr(fields.get(name), "exclude", False)]
    if dataclasses.is_dataclass(kind):
        return list(unpacked(value).values())
    return list(vars(value).values()) if isinstance(value, SimpleNamespace) else ()


def _is_long(value: object) -> bool:
    return isinstance(value, str | bytes) and len(value) > _LONG_TEXT


def _too_deep() -> ValueError:
    return ValueError(f"it holds itself, or is nested more than {MAX_DEPTH} levels deep")

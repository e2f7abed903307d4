"""Turns arguments into a fingerprint, and results into text and back. Nothing stored is ever run.

A replay equals the first result if that is made of None, booleans, numbers, text, bytes, lists, tuples, sets,
dicts, Decimals, UUIDs, dates, times and timedeltas. A named time zone becomes its offset, and a subclass its
base type. Models, dataclasses, enums, paths and URLs come back as such only given the result's type, and
otherwise as dicts, values and text. Anything else cannot be saved, and nor can a `SecretStr` or a result of
over 100 levels or MAX_RESULT_CHARS, with a shared part counted at each use.

In arguments, the order of keys does not matter, 10 equals 10.0, a tuple equals a list, and one instant is the
same in any time zone. Secrets count in the fingerprint but are not stored: `SecretStr` values, values under
names like `password` or `token`, and known shapes of key. The fingerprint is a plain hash, so whoever can
read the journal could guess a short secret.
"""

import dataclasses
import hashlib
import json
import logging
from collections.abc import Callable, Iterable
from datetime import UTC, datetime, timedelta, timezone
from functools import lru_cache, partial
from typing import Any, Self

from contextgate.errors import InvalidInput, ResultUnavailable
from contextgate.journal.encoding import json_writer
from contextgate.redaction import REDACTED, redact, redact_text
from contextgate.text import one_line
from contextgate.values import FORMS, SCALARS, builtin, canonical, is_flat, require_bounded, standard

MAX_RESULT_CHARS = 16_000_000
MAX_SHOWN_CHARS = 64_000
# Every offset from UTC that a time zone has today.
ZONES = [
    timezone(timedelta(hours=hours))
    for hours in (*range(-12, 15), -9.5, -3.5, -2.5, 3.5, 4.5, 5.5, 5.75, 6.5, 8.75, 9.5, 10.5, 12.75, 13.75)
]

logger = logging.getLogger("contextgate")

_sorted_json = json_writer(sort_keys=True)
_compact_json = json_writer(separators=(",", ":"))
_json = json_writer()
_UNSAVED = '{"$unsaved":'
# What JSON lacks is saved as {"$name": form}.
_BY_TAG = {f"${kind.__name__}": back for kind, (_, back) in FORMS.items()}


@dataclasses.dataclass(slots=True)
class Arguments:
    """An action's arguments: their fingerprint, and what may be shown of them."""

    fingerprint: str
    _given: Any = dataclasses.field(repr=False)
    _masked: Any = dataclasses.field(repr=False)
    _source: Any = dataclasses.field(repr=False)

    @classmethod
    def of(cls, args: object) -> Self:
        secrets: list[object] = []

        def reveal(secret: Any) -> Any:
            secrets.append(secret)
            return secret.get_secret_value()

        try:
            given = canonical(args, reveal)
            masked = canonical(args, lambda _: REDACTED) if secrets else given
            fingerprint = _digest(given)
        except Exception as error:
            raise InvalidInput(
                f"`args` cannot be fingerprinted: {one_line(str(error))}.",
                "Give plain values, dataclasses or pydantic models.",
            ) from None
        return cls(fingerprint, given, masked, args)

    def recognise(self, stored: str | None) -> None:
        """Take on a stored fingerprint, if 0.1.0 gave it to equal arguments. It kept each time's zone."""
        if stored not in (None, self.fingerprint) and stored in self.former_fingerprints():
            self.fingerprint = str(stored)

    def former_fingerprints(self) -> Iterable[str]:
        def spelt(respell: Callable[[Any], Any]) -> str:
            return _digest(canonical(self._source, lambda secret: secret.get_secret_value(), respell))

        yield spelt(lambda value: value)
        if spelt(partial(in_zone, ZONES[0])) != spelt(partial(in_zone, UTC)):
            yield from (spelt(partial(in_zone, zone)) for zone in ZONES)

    @property
    def shown(self) -> str:
        """JSON for people to read, without the secrets."""
        text = _json(redact(self._masked))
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


def encode(value: Any) -> str:
    """Give the text that `restore` makes an equal value of, or raise why there is none."""
    if not is_flat(value) or "$" in "".join(value):
        require_bounded(value)
        value = _encode(value, 0)
    text = _compact_json(value)
    if len(text) > MAX_RESULT_CHARS:
        raise ValueError(f"it is over {MAX_RESULT_CHARS:,} characters as JSON")
    return text


def save(key: str, result: object) -> str:
    """Rule 9: what cannot be saved leaves a note in its place, and stops nothing."""
    try:
        text = encode(result)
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


def _digest(data: Any) -> str:
    return hashlib.sha256(_sorted_json(data).encode()).hexdigest()[:32]


def in_zone(zone: timezone, value: Any) -> Any:
    """A zoned time as the same instant in this zone, and anything else in its standard form."""
    value = standard(value)
    is_movable = isinstance(value, datetime) and value.tzinfo is UTC and 1 < value.year < 9999
    return value.astimezone(zone) if is_movable else value


def _encode(value: Any, depth: int) -> Any:
    value = builtin(value, depth)
    if isinstance(value, SCALARS):
        return value
    if isinstance(value, list):
        return [_encode(item, depth + 1) for item in value]
    if isinstance(value, dict) and all(type(key) is str and not key.startswith("$") for key in value):
        return {key: _encode(item, depth + 1) for key, item in value.items()}
    if isinstance(value, dict | set | frozenset) and not all(map(_stays_hashable, value)):
        raise TypeError("it has a model as a key or in a set")
    return {f"${type(value).__name__}": _encode(FORMS[type(value)][0](value), depth)}


def _stays_hashable(value: object) -> bool:
    value = builtin(value, 0)
    if isinstance(value, tuple | frozenset):
        return all(map(_stays_hashable, value))
    return not isinstance(value, dict | list)


def _decode(form: dict[str, Any]) -> Any:
    tag = next(iter(form), "")
    return _BY_TAG[tag](form[tag]) if tag in _BY_TAG else form


def _texts(value: Any) -> Iterable[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
    elif value:
        yield str(value)

"""The parts of a tool's definition that take its arguments by name: templates and checks."""

import inspect
import json
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime, time, timedelta
from decimal import Decimal
from functools import partial
from itertools import islice, product
from string import Formatter
from typing import Any

from pydantic import SecretBytes, SecretStr
from pydantic_core import to_jsonable_python

from contextgate.actions.values import ZONES, Arguments, in_zone
from contextgate.errors import InvalidCall, InvalidInput, suggest
from contextgate.values import canonical, digits, respelled, standard

RUN_NAMES = ("task_id", "run_id")
_STEP = re.compile(r"[.\[]")  # both `order.id` and `order[id]`
_MAX_PLACES = 8
_MAX_SPELLINGS = 500

Spell = Callable[[Any], str]
Respell = Callable[[Any], Any]


class ByName:
    """A function that is given whichever of the known names it asks for."""

    def __init__(self, function: Callable[..., Any], known: Collection[str], label: str) -> None:
        if not callable(function):
            raise InvalidInput(f"{label} is {function!r:.80}.", "Give a function.")
        parameters = inspect.signature(function).parameters.values()
        named = [each for each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
        for each in named:
            if each.default is each.empty:
                require_known(each.name, known, label)
        self._function = function
        self._label = label
        self._required = [each.name for each in named if each.default is each.empty]
        self._positional = [each.name for each in named if each.kind is each.POSITIONAL_ONLY]
        takes_all = any(each.kind is each.VAR_KEYWORD for each in parameters)
        self.names = list(known) if takes_all else [each.name for each in named]

    def __call__(self, values: Mapping[str, Any]) -> Any:
        self.require(values)
        given = {name: values[name] for name in self.names if name in values}
        return self._function(*[given.pop(name) for name in self._positional if name in given], **given)

    def require(self, available: Collection[str]) -> None:
        _require_run(self._required, available, self._label)


class Template:
    """Text such as `refund:{order.id}`, or a function that gives the text. Equal values give equal text.

    A function gets its Decimals and times in their standard form, inside models and lists too. A `SecretStr`
    goes in as a digest.
    """

    def __init__(self, source: str | Callable[..., str], arguments: Collection[str], label: str) -> None:
        known = [*arguments, *RUN_NAMES]
        self._label = label
        self._function = None if isinstance(source, str) else ByName(source, known, label)
        try:
            self._pieces = list(Formatter().parse(source)) if isinstance(source, str) else []
        except ValueError as error:
            raise InvalidInput(f"{label} is {source!r}: {error}.", "Write it like `refund:{id}`.") from None
        self._fields = [_STEP.split(field)[0] for _, field, _, _ in self._pieces if field is not None]
        for name in self._fields:
            require_known(name, known, label)
        self.names = self._function.names if self._function else self._fields
        self.is_constant = isinstance(source, str) and not self._fields

    def __call__(self, values: Mapping[str, Any]) -> str:
        return self._text(self._named(values))

    def spellings(self, values: Mapping[str, Any]) -> list[str]:
        """The text, and then any other that 0.1.0 may have stored for an equal call."""
        named = self._named(values)
        text = self._text(named)
        if all(type(value) in (str, int) for value in named.values()):
            return [text]
        return list(dict.fromkeys([text, *self._former_spellings(named)]))

    def _named(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """The values that it names, by field or by parameter."""
        _require_run(self._fields, values, self._label)
        if self._function:
            return {name: values[name] for name in self.names if name in values}
        return {field: self._field(field, values) for _, field, _, _ in self._pieces if field is not None}

    def _field(self, field: str, values: Mapping[str, Any]) -> Any:
        try:
            return lookup(values, field)
        except (LookupError, AttributeError):
            raise InvalidCall(
                f"{self._label} needs `{field}`, which this call lacks.", "Supply it."
            ) from None

    def _text(self, named: Mapping[str, Any]) -> str:
        same = {name: respelled(named[name], self._standard_for(named, name)) for name in named}
        text = self._fill(same, _spelled)
        if not isinstance(text, str) or not text.strip():
            raise InvalidInput(f"{self._label} came out as {text!r:.80}.", "Make it give some text.")
        return text

    def _standard_for(self, named: Mapping[str, Any], name: str) -> Respell:
        if self._shows_zone(named, name):
            return standard
        return lambda value: value if _is_zoned(value) else standard(value)

    def _shows_zone(self, named: Mapping[str, Any], name: str) -> bool:
        """Whether a value's times are written with their zone. In `{day:%F}`, UTC would give another day."""
        elsewhere = respelled(named[name], _same_clock_elsewhere)
        if elsewhere is named[name]:
            return False
        return bool(self._fill(named, _spelled) != self._fill({**named, name: elsewhere}, _spelled))

    def _former_spellings(self, named: Mapping[str, Any]) -> Iterator[str]:
        """0.1.0 wrote each value as it came. The call's own spelling is first."""
        forms = [_equal_forms(named[name], self._shows_zone(named, name)) for name in named]
        # With several such values, those that share a scale or a zone are the likeliest.
        for chosen in islice(_in_step_then_mixed(forms), _MAX_SPELLINGS):
            with suppress(Exception):  # what could not be spelt was never stored
                if isinstance(text := self._fill(dict(zip(named, chosen, strict=True)), _as_given), str):
                    yield text

    def _fill(self, named: Mapping[str, Any], spell: Spell) -> Any:
        if self._function:
            return self._function(named)
        text = ""
        for literal, field, spec, _ in self._pieces:
            try:
                text += literal
                if field is not None:
                    text += format(named[field], spec) if spec else spell(named[field])
            except (ValueError, TypeError) as error:
                raise InvalidInput(
                    f"{self._label} cannot spell `{field}`: {error}.",
                    "Correct the template, or give a function.",
                ) from None
        return text


class Key(Template):
    """The template of an idempotency key."""

    def _text(self, named: Mapping[str, Any]) -> str:
        """Refuse a key of nothing: all such calls would share it, and all but the first be skipped."""
        if named and all(map(_is_empty, named.values())):
            raise InvalidCall(
                f"{self._label} is made of {', '.join(f'`{name}`' for name in named)}, which this call "
                "leaves empty, so it cannot be told from other calls.",
                "Nothing was done. Supply a value.",
            )
        return super()._text(named)


def require_known(name: str, known: Collection[str], label: str) -> None:
    if name not in known:
        raise InvalidInput(f"{label} names `{name}`, which is not an argument.", suggest(name, known))


def _require_run(names: Collection[str], available: Collection[str], label: str) -> None:
    for name in names:
        if name in RUN_NAMES and name not in available:
            raise InvalidInput(f"{label} uses `{name}`, but no run is open.", "Call it inside `project.run`.")


def lookup(value: Any, path: str) -> Any:
    """Follow a path such as `order.lines[0].id`. Raises LookupError or AttributeError."""
    for part in _STEP.split(path.replace("]", "")):
        if isinstance(value, list | tuple) and part.isdecimal():
            value = value[int(part)]
        else:
            value = value[part] if isinstance(value, Mapping) else getattr(value, part)
    return value


def _is_empty(value: Any) -> bool:
    if isinstance(value, SecretStr | SecretBytes):
        value = value.get_secret_value()
    if isinstance(value, str | bytes):
        return not value.strip()
    return value is None or (isinstance(value, Mapping | list | tuple | set | frozenset) and not value)


def _is_zoned(value: object) -> bool:
    return isinstance(value, datetime | time) and value.utcoffset() is not None


def _same_clock_elsewhere(value: Any) -> Any:
    return value.replace(tzinfo=UTC if value.utcoffset() else ZONES[0]) if _is_zoned(value) else value


def _spelled(value: Any) -> str:
    """Equal values must give equal keys in every process, which `str` does not promise."""
    if isinstance(value, float):
        value = standard(Decimal(value if value.is_integer() else float.__repr__(value)))
    if isinstance(value, Decimal):
        return digits(value)
    data = value if isinstance(value, str | int | timedelta) else canonical(value, _digest)
    return json.dumps(data, sort_keys=True) if isinstance(data, dict | list) else _as_given(value)


def _as_given(value: Any) -> str:
    """Text with the value's own scale and zone. All stored keys depend on it, so it may never change."""
    if isinstance(value, SecretStr | SecretBytes):  # as text, all secrets are the same row of stars
        return _digest(value)
    plain = to_jsonable_python(sorted(value, key=repr) if isinstance(value, set | frozenset) else value)
    return json.dumps(plain, sort_keys=True) if isinstance(plain, dict | list) else str(plain)


def _digest(secret: object) -> str:
    return Arguments.of(secret).fingerprint


def _equal_forms(value: Any, with_zones: bool) -> list[Any]:
    """The value, and then the ways in which an earlier caller may have written the same."""
    ways: list[Respell] = [partial(in_zone, zone) for zone in ZONES if with_zones]
    if respelled(value, partial(_with_places, _MAX_PLACES)) is not value:
        ways += [partial(_with_places, places) for places in (*range(_MAX_PLACES + 1), None)]
    forms = [value, *(respelled(value, way) for way in ways)]
    if type(value) in (int, float):
        with suppress(ArithmeticError, ValueError):  # infinite, not a number, or too large for a float
            forms += [each for each in (int(value), float(value)) if each == value]
    return forms


def _with_places(places: int | None, value: Any) -> Any:
    """A decimal with this many places if it fits them, or for None with an exponent."""
    if not (isinstance(value, Decimal) and value.is_finite() and abs(value.adjusted()) < 1000):
        return value
    written = value.normalize() if places is None else Decimal(f"{value:.{places}f}")
    return written if written == value else value


def _in_step_then_mixed(forms: Sequence[Sequence[Any]]) -> Iterator[Sequence[Any]]:
    for position in range(max(map(len, forms), default=0)):
        yield [each[position] if position < len(each) else each[0] for each in forms]
    yield from product(*forms)

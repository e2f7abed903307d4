"""Reads JSON, YAML and TOML within stated limits. Nothing in a document is ever run or included."""

import json
import re
from collections.abc import Iterator
from typing import Any

from contextgate.errors import InvalidInput
from contextgate.text import odd_space_hint, plain_spaces_around_keys

MAX_DEPTH = 50
MAX_NODES = 100_000

_FLAT = r""""([ !#-\[\]-~]++)"|(?!(?i:null))(\w[\w./*-]*+(?: [\w./*-]++)*+)"""
_FLAT_VALUE = re.compile(_FLAT, re.ASCII)
_FLAT_LINE = re.compile(
    rf"(?!(?i:null))(\w[\w-]{{0,60}}): ({_FLAT}|\[(?:(?:{_FLAT})(?:, (?!\])|(?=\])))*+\])", re.ASCII
)


def load_json(text: str, name: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise InvalidInput(
            f"{name} is not valid JSON: {error.msg} at line {error.lineno}, column {error.colno}.",
            "Correct it and try again.",
        ) from None
    except (RecursionError, ValueError):
        raise InvalidInput(f"{name} is nested too deeply or holds a huge number.", "Simplify it.") from None


def load_yaml(text: str, name: str, *, first_line: int = 1) -> Any:
    """Give dicts, lists, None and strings: `0012`, `1.10` and `NO` stay as they were written."""
    if flat := _flat_mapping(text):
        return flat
    import yaml

    text = plain_spaces_around_keys(text)
    events = yaml.parse(text, Loader=getattr(yaml, "CBaseLoader", yaml.BaseLoader))
    try:
        return _Builder(events, name, first_line).document()
    except (yaml.YAMLError, UnicodeError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f" at line {mark.line + first_line}" if mark else ""
        cause = getattr(error, "problem", None) or " ".join(str(error).split())
        raise InvalidInput(
            f"{name} is not valid YAML: {cause}{where}.",
            odd_space_hint("\n" * (first_line - 1) + text)
            or "Check the brackets and indentation, and quote values that hold `: ` or start with a symbol.",
        ) from None


def _flat_mapping(text: str) -> dict[str, Any] | None:
    """The value of a text that has only the plainest YAML, as most front matter does, without the parser."""
    lines = text.removesuffix("\n").split("\n")
    mapping: dict[str, Any] = {}
    for line in lines[:100]:
        if not (found := _FLAT_LINE.fullmatch(line)):
            return None
        values = [quoted or plain for quoted, plain in _FLAT_VALUE.findall(found[2])]
        mapping[found[1]] = values if found[2][0] == "[" else values[0]
    return mapping if len(mapping) == len(lines) else None


def load_toml(text: str, name: str, *, first_line: int = 1) -> dict[str, Any]:
    import tomllib

    text = "\n" * (first_line - 1) + plain_spaces_around_keys(text)
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        hint = odd_space_hint(text) or "Correct it and try again."
        raise InvalidInput(f"{name} is not valid TOML: {error}.", hint) from None


class _Builder:
    """Builds values from parser events, so that the limits apply before anything grows."""

    def __init__(self, events: Iterator[Any], name: str, first_line: int) -> None:
        self._events = events
        self._name = name
        self._first_line = first_line
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._nodes = 0

    def document(self) -> Any:
        starts = (event for event in self._events if type(event).__name__ == "DocumentStartEvent")
        values = [value for _ in starts if (value := self._node(next(self._events), 0)) is not None]
        if len(values) > 1:
            raise InvalidInput(f"{self._name} holds {len(values)} YAML documents.", "Keep one.")
        return values[0] if values else None

    def _node(self, event: Any, depth: int) -> Any:
        if depth > MAX_DEPTH:
            raise self._refuse(event, f"is nested more than {MAX_DEPTH} levels deep", "Flatten it.")
        before, kind = self._nodes, type(event).__name__
        if kind == "AliasEvent" and event.anchor not in self._anchors:
            raise self._refuse(event, f"uses the unknown alias *{event.anchor}", "Quote the value.")
        value, size = self._anchors[event.anchor] if kind == "AliasEvent" else (None, 1)
        self._nodes += size
        if self._nodes > MAX_NODES:
            raise self._refuse(event, f"expands to more than {MAX_NODES:,} values", "Remove its aliases.")
        if kind == "ScalarEvent":
            is_null = not event.style and event.value in ("", "~", "null", "Null", "NULL")
            value = None if is_null else event.value
        elif kind == "SequenceStartEvent":
            value = [self._node(child, depth + 1) for child in self._children()]
        elif kind == "MappingStartEvent":
            value = self._mapping(depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = (value, self._nodes - before)
        return value

    def _mapping(self, depth: int) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        for child in self._children():
            key = str(self._node(child, depth))
            if key in mapping:
                raise self._refuse(child, f"gives `{key}` twice", "Keep one of them.")
            mapping[key] = self._node(next(self._events), depth)
        return mapping

    def _children(self) -> Iterator[Any]:
        for event in self._events:
            if type(event).__name__.endswith("EndEvent"):
                return
            yield event

    def _refuse(self, event: Any, cause: str, hint: str) -> InvalidInput:
        return InvalidInput(f"{self._name} {cause} at line {event.start_mark.line + self._first_line}.", hint)

"""How an entry's body is stored: as JSON, in which a packet holds what it quotes only once.

This is a stored format. A packet's `text` is either a string or, under `text_parts`, a list to be joined.
There a number stands for the `content` of the item at that position, less a closing line end.
"""

import json
from collections.abc import Mapping
from typing import Any

_MIN_SHARED = 200  # characters

_decode = json.JSONDecoder(parse_constant=str).decode  # NaN and Infinity are not JSON, so they become text


def stored_body(kind: str, body: Mapping[str, Any]) -> str:
    if kind == "packet" and isinstance(text := body.get("text"), str) and (parts := _parts(text, body)):
        body = dict(("text_parts", parts) if pair[0] == "text" else pair for pair in body.items())
    return json.dumps(body, separators=(",", ":"))


def read_body(kind: str, stored: str) -> dict[str, Any]:
    body: dict[str, Any] = _decode(stored)
    if kind != "packet" or "text" in body or "text_parts" not in body:
        return body
    parts = (part if isinstance(part, str) else _quoted(body["items"][part]) for part in body["text_parts"])
    text = "".join(parts)
    return dict(("text", text) if pair[0] == "text_parts" else pair for pair in body.items())


def _parts(text: str, body: Mapping[str, Any]) -> list[str | int]:
    """The text around the contents that it quotes exactly, in their order. Empty if it quotes none."""
    parts: list[str | int] = []
    done = 0
    for position, content in enumerate(map(_quoted, body.get("items", ()))):
        if len(content) >= _MIN_SHARED:
            start = text.find(content[:_MIN_SHARED], done)
            if start >= 0 and text.startswith(content, start):
                parts += [text[done:start], position]
                done = start + len(content)
    return parts and [*parts, text[done:]]


def _quoted(item: Mapping[str, str]) -> str:
    return item["content"].removesuffix("\n")

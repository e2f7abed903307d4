"""The text of a packet. Every tag starts with `context-`, and no quoted text can write one."""

import re
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC
from typing import get_args

from contextgate.packets.items import ContextItem, ItemKind, Omission
from contextgate.text import one_line, printable

KIND_ORDER = {kind: position for position, kind in enumerate(get_args(ItemKind))}

_HOW_TO_CITE = (
    "Items are quoted from their sources. A change is rejected unless decisions_consulted holds "
    "the receipt of every decision and incident marked required.\n"
)
# Also what a reader could mistake for a tag: a wide bracket, other letter case, spaces, invisible marks.
_LIKE_A_TAG = re.compile(
    r"[<＜﹤](?=[\s/\u00ad\u200b-\u200f\u2060\ufeff]*+context[-_\u2010-\u2015])", re.IGNORECASE
)
_COMMIT = re.compile(r"commit:[0-9a-f]{12}")


def position(item: ContextItem) -> tuple[object, ...]:
    """Sorts by all that shows, so that the order of the input never does."""
    shown = (item.content, item.reason, item.summary or "", item.title or "", item.receipt or "", item.form)
    return (KIND_ORDER[item.kind], not item.required, item.source, *shown, item.fetched_at)


def render(
    items: Sequence[ContextItem], omitted: Sequence[Omission], show: Callable[[ContextItem], str]
) -> str:
    ordered = sorted(items, key=position)
    blocks = [(KIND_ORDER[item.kind], show(item)) for item in ordered if not _is_one_line(item)]
    newest_first = sorted(filter(_is_one_line, ordered), key=lambda item: item.content, reverse=True)
    if lines := "".join(map(show, newest_first)):
        blocks.append((KIND_ORDER["history"], f"<context-commits>\n{lines}</context-commits>\n"))
    blocks += sorted((KIND_ORDER[cut.kind], render_pointer(cut)) for cut in omitted if cut.pointer)
    blocks.sort(key=lambda block: block[0])
    must_cite = any(
        item.required and item.receipt and item.kind in ("decision", "incident") for item in items
    )
    unnamed = sum(not cut.pointer and (cut.cause != "cap" or cut.kind == "skill") for cut in omitted)
    return "".join(
        [
            "<context-packet>\n",
            _HOW_TO_CITE if must_cite else "",
            *(text for _, text in blocks),
            f'<context-omitted count="{unnamed}"/>\n' if unnamed else "",
            "</context-packet>\n",
        ]
    )


def render_item(item: ContextItem) -> str:
    if item.form == "pointer":
        return pointer(item.kind, item.source, item.content)
    if _is_one_line(item):
        return _quote(f"{item.source} {item.content}\n")
    read_at = f"{item.fetched_at.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}" if item.kind == "state" else None
    attributes = _attributes(
        [
            ("kind", item.kind),
            ("source", item.source),
            ("receipt", None if item.kind == "history" else item.receipt),
            ("required", "true" if item.required else None),
            ("form", "summary" if item.form == "summary" else None),
            ("fetched_at", read_at),
            ("reason", item.reason),
        ]
    )
    content = _quote(item.content.replace("\r\n", "\n")).removesuffix("\n")
    return f"<context-item {attributes}>\n{content}\n</context-item>\n"


def _is_one_line(item: ContextItem) -> bool:
    """A commit's date and subject take fewer tokens than a tag of their own would, so these share one."""
    is_brief_commit = item.kind == "history" and item.form == "summary" and _COMMIT.fullmatch(item.source)
    return bool(is_brief_commit) and not item.required and "\n" not in item.content


def render_pointer(cut: Omission) -> str:
    return pointer(cut.kind, cut.source, cut.title or "")


def pointer(kind: str, source: str, line: str) -> str:
    return f"<context-pointer {_attributes([('kind', kind), ('source', source), ('about', line)])}/>\n"


def _attributes(pairs: Iterable[tuple[str, str | None]]) -> str:
    return " ".join([f'{name}="{_as_attribute(value)}"' for name, value in pairs if value])


def _as_attribute(text: str) -> str:
    return one_line(text, 1100).replace('"', "&quot;").replace("<", "&lt;").replace(">", "&gt;")


def _quote(text: str) -> str:
    text = printable(text)
    return _LIKE_A_TAG.sub("&lt;", text) if "<" in text or not text.isascii() else text

"""The few lines of a commit's patch that are nearest to a place."""

import math
from collections.abc import Callable, Mapping
from typing import Any

from contextgate.history.edits import changes_to, identifiers
from contextgate.history.places import Anchor
from contextgate.history.store import Commit, Store
from contextgate.lines import significant_lines
from contextgate.models import FileChange, Hunk, Line
from contextgate.text import printable

SHOWN_LINES = 10
SHOWN_NEW_LINES = 3  # where nothing was replaced, since the file most likely still shows them
SHOWN_WIDTH = 140
MAX_COMPARED = 2000  # removed lines of one hunk


def nearest_lines(store: Store, anchors: Mapping[Commit, Anchor]) -> dict[str, str]:
    """For each commit, part of one hunk as a diff. A commit whose content the clone lacks is left out."""
    keys = {f"{commit.sha} {anchor}": commit for commit, anchor in anchors.items() if commit.parents}
    found = store.cache.get("nearest", keys)
    if unread := {key: commit for key, commit in keys.items() if key not in found}:
        changes = changes_to(store, {commit: anchors[commit].path for commit in unread.values()})
        for key, commit in unread.items():
            if commit.sha in changes:
                found[key] = _excerpt(changes[commit.sha], anchors[commit])
        store.cache.put("nearest", found)
    return {keys[key].id: text for key, text in found.items()}


def _excerpt(file: FileChange, anchor: Anchor) -> str:
    def is_named(line: Line) -> bool:
        return bool(anchor.name) and anchor.name.lower() in line.text.lower()

    def distance(hunk: Hunk) -> tuple[float, ...]:
        """With no line to go by, the hunk with the name, and then the one that took out the most."""
        if anchor.line:
            return (min((abs(line.number - anchor.line) for line in hunk.added), default=math.inf),)
        removed, added = (significant_lines(line.text for line in side[:50]) for side in hunk)
        return not any(map(is_named, (*hunk.removed, *hunk.added))), -min(len(removed), 8), not added

    if not (hunks := file.hunks()):
        return ""
    hunk = min(hunks, key=distance)
    old, new = ([line for line in side if line.text.strip()] for side in hunk)
    room = max(SHOWN_LINES // 2, SHOWN_LINES - len(old)) if old else SHOWN_NEW_LINES
    new = _around(new, room, (lambda line: line.number >= anchor.line) if anchor.line else is_named)
    # Of many removed lines, those that the shown ones took the place of.
    kept = set(identifiers("\n".join(line.text for line in new)))
    old = _around(
        old[:MAX_COMPARED],
        SHOWN_LINES - len(new),
        lambda line: (is_named(line), len(kept.intersection(identifiers(line.text)))),
    )
    sides = zip("-+", (old, new), strict=True)
    shown = [(sign, line.text.rstrip().expandtabs(4)) for sign, lines in sides for line in lines]
    margin = min((len(text) - len(text.lstrip()) for _, text in shown), default=0)
    more = len(file.added) + len(file.removed) - len(shown)
    rows = [sign + _cut(text[margin:]) for sign, text in shown]
    heading = f"In {file.path}" + (f" ({len(shown)} of {len(shown) + more} changed lines):" if more else ":")
    return printable("\n".join([heading, *rows])) if rows else ""


def _around(lines: list[Line], room: int, fit: Callable[[Line], Any]) -> list[Line]:
    """So many lines, from just before the first that fits best."""
    focus = lines.index(max(lines, key=fit)) if lines else 0
    start = max(min(focus - 1, len(lines) - room), 0)
    return lines[start : start + room]


def _cut(text: str) -> str:
    return text if len(text) <= SHOWN_WIDTH else text[: SHOWN_WIDTH - 1] + "…"

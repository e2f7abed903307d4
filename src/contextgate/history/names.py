"""Follows a file or a folder through renames and splits, in either direction."""

import math
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Mapping
from posixpath import dirname

from contextgate.history.store import MoveRow, Store, TouchRow

MAX_NAMES = 50


def former_names(store: Store, path: str) -> dict[str, MoveRow]:
    """Each name that the file's content had before, nearest first, with the move that took it from there."""
    trace_back(store, [path])
    return store.former_names[path]


def trace_back(store: Store, paths: Iterable[str]) -> None:
    """Find the former names of some files, a step back at a time for them all, since each step starts git."""
    traces = {path: _Trace(path) for path in paths if path not in store.former_names}
    while going := [trace for trace in traces.values() if trace.last]:
        moves = defaultdict(list)
        for move in reversed(store.moves_to({name for trace in going for name, _ in trace.last})):
            moves[move.new].append(move)
        for trace in going:
            trace.step(moves)
    store.former_names.update((path, trace.found) for path, trace in traces.items())


class _Trace:
    """The names `found` so far. Those of the `last` step are still to be followed, each from its position."""

    def __init__(self, path: str) -> None:
        self._path = path
        self.found: dict[str, MoveRow] = {}
        self.last = [(path, math.inf)]

    def step(self, moves_to: Mapping[str, list[MoveRow]]) -> None:
        names, self.last = self.last, []
        for name, before in names:
            for move in moves_to.get(name, ()):
                if move.position <= before and move.old != self._path and move.old not in self.found:
                    self.found[move.old] = move
                    self.last.append((move.old, move.position))
            if len(self.found) >= MAX_NAMES:
                self.last = []
                break


def life_of(store: Store, path: str) -> list[TouchRow]:
    """Every change to the file under this or a former name, oldest first."""
    touches = store.touches(path)
    for name, move in ({} if path.endswith("/") else former_names(store, path)).items():
        for touch in store.touches(name):
            # A branch may still change a renamed file by its old name, until another file takes that name.
            if touch.position > move.position and (move.is_split or touch.status == "A"):
                break
            touches.append(touch)
    return sorted(touches)


def later_names(store: Store, path: str, after: int = 0) -> list[str]:
    """The path and every name that its content went on to, whether or not that still exists."""
    found = {path: after}
    queue = deque([path])
    while queue and len(found) < MAX_NAMES:
        name = queue.popleft()
        moves = [move for move in store.moves_from(name) if move.position >= found[name]]
        onward = _folders(store, name, moves) if name.endswith("/") else [(m.new, m.position) for m in moves]
        for new, position in onward:
            if new not in found:
                found[new] = position
                queue.append(new)
    return list(found)


def current_names(store: Store, path: str) -> list[str]:
    return [name for name in later_names(store, path) if exists(store, name)]


def exists(store: Store, path: str) -> bool:
    """Whether the file, or any file in the folder, was added after it was last deleted."""
    last = {touch.path: touch.status for touch in store.touches(path) if touch.status in "AD"}
    return "A" in last.values()


def _folders(store: Store, folder: str, moves: list[MoveRow]) -> list[tuple[str, int]]:
    """Where a folder went: each place that took a fair share of its last files, and when."""
    if not moves or exists(store, folder):
        return []
    places: Counter[str] = Counter()
    since: dict[str, int] = {}
    for move in moves:
        inside = move.old.removeprefix(folder)
        place = move.new.removesuffix(inside) if move.new.endswith("/" + inside) else dirname(move.new) + "/"
        if place != "/" and not place.startswith(folder):
            places[place] += 1
            since.setdefault(place, move.position)
    # One stray file does not make its new home the heir of a folder that was deleted.
    touches = store.touches(folder)
    last_files = sum(touch.sha == touches[-1].sha for touch in touches)
    enough = max(places.total(), last_files) / 5
    return [(place, since[place]) for place, files in places.most_common() if files >= enough]

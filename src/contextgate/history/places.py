"""Reads the history of one place: who wrote its lines, who changed its names, and what was paid for there."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from contextgate.definitions import Definition, definitions, enclosing
from contextgate.history.authors import authors
from contextgate.history.edits import CommitEdit, edits_of, functions_changed, identifiers, sharing
from contextgate.history.messages import Sort
from contextgate.history.names import life_of
from contextgate.history.nearness import AROUND, Span, nearness, spans_of
from contextgate.history.store import Commit, Store
from contextgate.history.view import HistoryView
from contextgate.paths import is_code
from contextgate.ranking import Clue

MAX_NAMES = 200  # of a place's identifiers


@dataclass(frozen=True)
class Place:
    """A file or folder as a commit has it. `spans` are lines of `text`, each with the name to call it by."""

    path: str
    text: Sequence[str] = ()
    spans: Mapping[Span, str] = field(default_factory=dict)
    is_guess: bool = False  # the lines were inferred from a name in the task

    @cached_property
    def functions(self) -> dict[Span, Definition]:
        found = definitions(self.text) if self.spans else []
        return {span: one for span in self.spans if (one := enclosing(found, span[0]))}

    @cached_property
    def names(self) -> list[str]:
        lines = [line for first, last in self.spans for line in self.text[first - 1 : last]]
        own = [one.name.rpartition(".")[2] for one in self.functions.values()]
        return identifiers("\n".join([*own, *lines]))[:MAX_NAMES]


class Anchor(NamedTuple):
    """Where to look in a commit's patch: a file by the name that it had then, and a line or a name."""

    path: str
    line: int = 0
    name: str = ""


class Found(NamedTuple):
    commit: Commit
    clue: Clue
    anchor: Anchor
    is_near: bool = False  # it wrote the lines or those beside them


class PlaceHistory:
    """The clues in `found`, the `idle` commits that were looked past, and whether the clone `lacks` some.

    `words` are the task's. Unless `in_depth`, no patch is read and only the commits' sorts and order count.
    """

    def __init__(
        self,
        view: HistoryView,
        place: Place,
        words: Sequence[str],
        ignored: Collection[str],
        *,
        in_depth: bool,
    ) -> None:
        self.place, self.lacks = place, False
        self._view, self._store, self._words, self._ignored = view, view.store, words, set(ignored)
        self._certainty = 0.75 if place.is_guess else 1.0
        self._names = commits_to(view.store, place.path)
        self._in_depth = in_depth and bool(place.spans or words) and not place.path.endswith("/")
        blamed = self._by_blame() if self._in_depth and place.spans else ()
        self.found = [*blamed, *self._by_edits(), *self._by_cost(), *self._by_recency()]

    @cached_property
    def idle(self) -> set[str]:
        routine = {commit.sha for commit in self._names if commit.sort is Sort.ROUTINE}
        return {sha for sha in routine & self.edits.keys() if self.edits[sha].only_formats} | self._ignored

    @cached_property
    def edits(self) -> dict[str, CommitEdit]:
        return edits_of(self._store, self.place.path, self._names) if self._in_depth else {}

    @cached_property
    def _life(self) -> dict[Commit, str]:
        """The commits that count, newest first, each with the name that the file had then."""
        return {commit: name for commit, name in self._names.items() if commit.sha not in self.idle}

    def _by_blame(self) -> Iterator[Found]:
        extents = {span: (one.first, one.last) for span, one in self.place.functions.items()}
        weights = nearness(self.place.text, self.place.spans, extents)
        own = {line for line, (strength, _) in weights.items() if strength > 0.5}
        runs, self.lacks = authors(
            self._store, self.place.path, own, spans_of(weights), self._ignored, lambda: self.idle
        )
        written = defaultdict(list)
        for run in runs:
            for offset in range(run.length):
                strength, reason = weights[run.start + offset]
                written[run.sha].append(
                    (strength, -run.start - offset, reason, Anchor(run.path, run.then + offset))
                )
        exact = {f"wrote {label}" for label in self.place.spans.values()}
        near = {line for first, last in self.place.spans for line in range(first - AROUND, last + AROUND + 1)}
        # Where many commits wrote the lines, each says less about them.
        crowd = sum(max(lines)[0] > 0.5 for lines in written.values()) or 1
        for commit in self._store.commits(written.keys() - self.idle):
            nearest, line, reason, anchor = max(written[commit.sha])
            others = sum(each[0] for each in written[commit.sha]) - nearest
            strength = (nearest + 0.15 * others / (1 + others)) * crowd**-0.25
            self.lacks |= not commit.parents and self._store.is_shallow
            if is_whole(commit, self._store):
                clue = Clue("blame", self._certainty * strength, reason, reason in exact)
                yield Found(commit, clue, anchor, -line in near)

    def _by_edits(self) -> Iterator[Found]:
        edits = {one.sha: self.edits[one.sha] for one in self._life if one.sha in self.edits}
        by_name = sharing(edits, self.place.names, by_word=False)
        by_word = sharing(edits, self._words, by_word=True)
        for commit, path in self._life.items():
            if commit.sha in by_name:
                strength, name = by_name[commit.sha]
                clue = Clue(
                    "names", self._certainty * strength, f"changed a use of {name} in {self.place.path}"
                )
                yield Found(commit, clue, Anchor(path, name=name))
            if commit.sha in by_word:
                strength, word = by_word[commit.sha]
                clue = Clue("edit", strength, f"changed lines with '{word}' in {self.place.path}")
                yield Found(commit, clue, Anchor(path, name=word))

    def _by_cost(self) -> Iterator[Found]:
        """Reverts and explained removals in the same function. With less to go by, the file's latest ones."""
        reverts = {commit: path for commit, path in self._life.items() if commit.sha in self._view.standing}
        fixes = {
            commit: path
            for commit, path in self._life.items()
            if commit.sort in (Sort.FIX, Sort.REMOVAL) and is_code(path)
        }
        ours = sorted({one.name for one in self.place.functions.values()}) if self.edits else []
        undoing = reverts | {commit: path for commit, path in fixes.items() if commit.sort is Sort.REMOVAL}
        changed = functions_changed(self._store, undoing) if ours else {}
        freshness = {commit: _fading(newer, 20) for newer, commit in enumerate(self._life)}
        # A name such as `new` is in many edits, and says nothing about where they were.
        rare = [name for name in ours if sum(f" {name} " in edit.names for edit in self.edits.values()) <= 10]
        for commit, path in undoing.items():
            names = self.edits[commit.sha].names if commit.sha in self.edits else ""
            for name in ours:
                if name in changed.get(commit.sha, ()) or (name in rare and f" {name} " in names):
                    strength = self._certainty * (1 if commit in reverts else 0.3) * freshness[commit] ** 0.25
                    yield Found(
                        commit,
                        Clue("revert", strength, f"{self._did(commit)}, at {name}", True),
                        Anchor(path),
                    )
        has_lines = self.place.spans and (self.edits or not self.lacks)  # a partial clone may lack them
        is_vague = not (self._words or has_lines)
        for newer, (commit, path) in enumerate(reverts.items() if self.place.is_guess or not ours else ()):
            strength = _fading(newer, 5) * freshness[commit] ** (
                1 if has_lines and not self.place.is_guess else 0.25
            )
            yield Found(commit, Clue("revert", strength, self._did(commit)), Anchor(path))
        for newer, (commit, path) in enumerate(fixes.items() if is_vague else ()):
            strength = _fading(newer, 4) * freshness[commit] ** 0.25
            yield Found(commit, Clue("fix", strength, self._did(commit)), Anchor(path))

    def _by_recency(self) -> Iterator[Found]:
        for newer, (commit, path) in enumerate(self._life.items()):
            reason = (
                f"changed {self.place.path}, as did {newer or 'no'} later commit{'' if newer == 1 else 's'}"
            )
            yield Found(commit, Clue("recency", _fading(newer, 20), reason), Anchor(path))

    def _did(self, commit: Commit) -> str:
        then, now = self._life[commit], self.place.path
        sort = "revert" if commit.sha in self._view.standing else commit.sort.name.lower()
        return f"a {sort} changed {then}" + ("" if then == now or now.endswith("/") else f", now {now}")


def commits_to(store: Store, path: str) -> dict[Commit, str]:
    """The commits that changed a file, newest first, each with the name that the file had then."""
    touches = store.commits_of(lambda: life_of(store, path))
    return {commit: touch.path for touch, commit in reversed(touches) if is_whole(commit, store)}


def is_whole(commit: Commit, store: Store) -> bool:
    """A merge tells little, and where a shallow clone ends, one commit seems to have written it all."""
    return len(commit.parents) == 1 or not (commit.parents or store.is_shallow)


def _fading(newer: int, half: int) -> float:
    """1 for the latest of some commits, and a half once so many are newer."""
    return half / (half + newer)

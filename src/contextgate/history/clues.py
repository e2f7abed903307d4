"""Offers the commits that bear on some places and a task, each with the clues that speak for it."""

import math
import sqlite3
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import timedelta
from functools import cached_property

from contextgate.cache import select_in
from contextgate.history.edits import words_of
from contextgate.history.messages import Sort, reason, reverted_commits, subject_of, without_tags
from contextgate.history.places import Anchor, Place, PlaceHistory, is_whole
from contextgate.history.sorting import says_it_tidies
from contextgate.history.store import Commit, Store
from contextgate.history.view import HistoryView
from contextgate.paths import is_code, is_test
from contextgate.ranking import Clue, Offer, Signal
from contextgate.search import Corpus, Hit, quoted, words_in

MAX_READ_FILES = 20  # whose lines and patches are read; further files go by their commits' messages

_MESSAGES = Corpus("commit", typical=400)
_UNINDEXED = "FROM commits WHERE n > ? AND instr(parents, ' ') = 0"  # merges are left out
_CLOSENESS = {"blame": 3, "names": 2, "edit": 1}  # how exactly a signal points into a patch
_YEAR_S = 31_536_000
_TELLING_SUBJECT = 25  # characters; a shorter one, such as "Fix tests", names many changes
_SOON = timedelta(days=60)  # enough for a backport


class Clues:
    """Reads history once, as it is made. `lacking` are the paths whose earlier versions the clone lacks."""

    def __init__(self, view: HistoryView, places: Sequence[Place], task: str, ignored: Sequence[str]) -> None:
        self.store = view.store
        ignored = [commit.sha for commit in view.store.commits(ignored)]  # git refuses one that it lacks
        self.commits: dict[str, Commit] = {}
        self.anchors: dict[str, Anchor] = {}
        self.idle = set(ignored)  # and the commits that only format one of the files
        self.reverted: dict[str, Commit] = {}  # by the commit that it took back
        self.lacking: list[str] = []
        self._found: dict[str, dict[Signal, Clue]] = defaultdict(dict)
        self._closeness: dict[str, tuple[int, float]] = {}
        self._is_anywhere = all(place.is_guess for place in places)
        self._sizes: dict[str, int] = {}  # each commit's largest edit of one of the files, in lines
        self._near: set[str] = set()

        words = sorted(frozenset().union(*map(words_of, words_in(task, whole=True))))
        ordered = sorted(places, key=lambda place: (-_weight(place), not place.spans, place.path))
        for number, place in enumerate(ordered):
            history = _history_of(view, place, words, ignored, in_depth=number < MAX_READ_FILES)
            self._take(history, _weight(place) / _weight(ordered[0]))
        if task:
            self._add_messages(task, places)
        self._pass_on_to(view.standing.values())
        self._scale("names", 0.3, 0.7)
        self._scale("edit", 0.3, 0.7)
        self._scale("message", 0.5 if self._is_anywhere else 1)

    def offers(self) -> list[Offer]:
        offers, originals = [], self._originals()
        for sha, clues in self._found.items():
            commit, original = self.commits[sha], originals.get(sha, "")
            worth = self._worth(commit) * (0.8 if original else 1)
            is_near = not self._near or sha in self._near
            is_aside = not (is_near or any(clue.is_exact for clue in clues.values()))
            is_chore = commit.sort is Sort.ROUTINE and says_it_tidies(commit.message)
            offers.append(Offer(commit.id, True, list(clues.values()), worth, is_aside, is_chore, original))
        return offers

    def _take(self, history: PlaceHistory, weight: float) -> None:
        self.idle |= history.idle
        self.lacking += [history.place.path] if history.lacks else []
        for sha, edit in history.edits.items():
            self._sizes[sha] = max(edit.size, self._sizes.get(sha, 0))
        for commit, clue, anchor, is_near in history.found:
            self._near.update([commit.sha] if is_near and not history.place.is_guess else ())
            self._add(commit, clue if weight == 1 else clue._replace(strength=weight * clue.strength))
            size = history.edits[commit.sha].size if commit.sha in history.edits else 0
            closeness = _CLOSENESS.get(clue.signal, 0), weight * clue.strength * math.log(min(size, 20) + 2)
            if closeness > self._closeness.get(commit.id, (-1, 0.0)):
                self._closeness[commit.id], self.anchors[commit.id] = closeness, anchor

    def _add(self, commit: Commit, clue: Clue) -> None:
        """Of one signal's clues from several places, the strongest counts."""
        self.commits[commit.sha] = commit
        clues = self._found[commit.sha]
        if clue.signal not in clues or clue.strength > clues[clue.signal].strength:
            clues[clue.signal] = clue

    def _add_messages(self, task: str, places: Sequence[Place]) -> None:
        """With places to go by, a commit elsewhere must have far more in common with the task.

        A word of their paths says little, since many projects start each subject with the part that changed.
        """
        in_paths = {word for place in places if not place.is_guess for word in words_in(place.path)}
        words = {word: 0.4 if word in in_paths else 1.0 for word in words_in(task)}
        hits = _search(self.store, words, wanted=self._found.keys())
        others = (
            one for one in self.store.commits(hits.keys() - self._found.keys()) if is_whole(one, self.store)
        )
        for commit in (*self.commits.values(), *others):
            if hit := hits.get(commit.sha):
                weight = 1 if self._is_anywhere or commit.sha in self._found else 0.4
                self._add(commit, Clue("message", weight * hit.score, f"its message has {quoted(hit)}"))

    def _pass_on_to(self, reverts: Collection[Commit]) -> None:
        """A reverted commit alone would read as advice, so what speaks for it speaks for its revert too."""
        found = {sha[:7]: sha for sha in self._found}
        for revert in reverts if found else ():
            for named in reverted_commits(revert.message):
                if (sha := found.get(named[:7], "")).startswith(named):
                    self.reverted[sha] = revert
                    for clue in list(self._found[sha].values()):
                        self._add(revert, clue._replace(reason=f"reverts a match: {clue.reason}"))

    def _originals(self) -> dict[str, str]:
        """The id of the commit that each backport or cherry-pick repeats. One that was reverted has none."""
        first: dict[str, Commit] = {}
        found = {}
        for commit in sorted(self.commits.values(), key=lambda one: (one.date, one.position)):
            subject = without_tags(commit.subject)
            is_telling = len(subject) > _TELLING_SUBJECT or commit.subject.startswith("[")
            if is_telling and (original := first.get(subject)) and commit.date - original.date < _SOON:
                found[commit.sha] = original.id
            elif commit.sha not in self.reverted:
                first[subject] = commit
        return found

    def _scale(self, signal: Signal, least: float, power: float = 1) -> None:
        """Make the best of a signal's clues 1, unless even that is weak. A lower power lifts the others."""
        having = [clues for clues in self._found.values() if signal in clues]
        best = max([least, *(clues[signal].strength for clues in having)])
        for clues in having:
            clues[signal] = clues[signal]._replace(strength=(clues[signal].strength / best) ** power)

    def _worth(self, commit: Commit) -> float:
        """A commit with a reason tells more than one without, and the very first tells next to nothing."""
        worth = 1.0 if len(reason(commit.message)) > 60 else 0.9 if commit.parents else 0.4
        worth *= 0.8 if commit.sha in self.reverted else 1
        worth /= math.pow(1 + self._sizes.get(commit.sha, 0) / 30, 0.06)  # a large edit meets every signal
        if self._is_anywhere:  # no file's history tells what is recent
            worth *= 0.7 + 0.5 * _YEAR_S / (_YEAR_S + max(self._now - commit.date.timestamp(), 0))
        return worth

    @cached_property
    def _now(self) -> float:
        return self.store.commits([self.store.tip])[0].date.timestamp()


def _history_of(
    view: HistoryView, place: Place, words: Sequence[str], ignored: Sequence[str], *, in_depth: bool
) -> PlaceHistory:
    """With no lines and no words, a path's history is the same in every packet, so the view keeps it."""
    if place.spans or words:
        return PlaceHistory(view, place, words, ignored, in_depth=in_depth)
    key = place.path, place.is_guess, *ignored
    history: PlaceHistory | None = view.kept.get(key)
    if history is None:
        history = PlaceHistory(view, place, (), ignored, in_depth=False)
        view.kept.keep(key, history, 6 + len(history.found))
    return history


def _weight(place: Place) -> float:
    """Beside source code, the history of its tests counts for less, and a changelog's for little."""
    return 0.2 if not is_code(place.path) else 0.5 if is_test(place.path) else 1


def _search(store: Store, words: Mapping[str, float], wanted: Collection[str]) -> dict[str, Hit]:
    """The commits whose message is at least a third as good a match as the best, and the `wanted` ones."""

    def search(db: sqlite3.Connection, reach: bytes) -> dict[str, Hit]:
        if db.execute(f"SELECT 1 {_UNINDEXED}", (_MESSAGES.last(db),)).fetchone():
            with db:
                db.execute("BEGIN IMMEDIATE")  # and look again, in case another process was first
                rows = db.execute(f"SELECT n, message {_UNINDEXED}", (_MESSAGES.last(db),))
                _MESSAGES.add(db, ((n, subject_of(message), reason(message)) for n, message in rows))
        hits = _MESSAGES.search(db, words, lambda n: n < len(reach) and reach[n], reach.count(1))
        least = max((hit.score for hit in hits.values()), default=0) / 3
        numbers = (n for n, hit in hits.items() if hit.score >= least)
        good = select_in(db, "SELECT n, sha FROM commits WHERE n IN ({})", numbers)
        ours = select_in(
            db, "SELECT n, sha FROM commits WHERE clone_key = ? AND sha IN ({})", wanted, store.clone_key
        )
        return {sha: hits[n] for n, sha in (*good, *ours) if n in hits}

    return store.ask(search, _MESSAGES.schema)

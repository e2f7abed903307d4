"""Gathers the clues to what bears on some targets and a task, from records and history, and ranks them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from contextgate.errors import GitError, InvalidInput
from contextgate.git.objects import read_blobs
from contextgate.history.clues import Clues
from contextgate.history.nearness import aligned, former_span
from contextgate.history.places import Place
from contextgate.lines import lines_of
from contextgate.models import Link, Record, Target, Via, by_record
from contextgate.ranking import Clue, Offer, Ranked, rank
from contextgate.records.index import Index
from contextgate.records.instructions import applies_to, rank_instructions
from contextgate.records.snapshot import Snapshot
from contextgate.records.tree import Tree, stem
from contextgate.search import COMMON_WORDS, quoted, words_in

MAX_RESULTS = 1000

_LINKS: dict[Via, float] = {
    "declared": 1.0, "citation": 0.7, "mention": 0.6, "symbol": 0.5, "commit": 0.5, "folder": 0.15,
}  # fmt: skip


class Since(NamedTuple):
    """Where a change began. Its lines have their history there, in files that it may have renamed."""

    commit: str
    former_names: Mapping[str, str]


class Relevance:
    """Every record and commit with a clue in its favour, the best first, in `ranked`."""

    def __init__(
        self,
        index: Index,
        targets: Sequence[Target],
        task: str = "",
        links: Mapping[str, Sequence[Link]] | None = None,
        since: Since | None = None,
    ) -> None:
        """`links` are those of the targets' paths."""
        self._index = index
        self._snapshot = snapshot = index.ask(lambda snapshot: snapshot)
        self._linked = {link.record.id: link.record for found in (links or {}).values() for link in found}
        offers = index.ask(lambda _: _record_offers(index, snapshot, targets, task, links or {}))
        self.history: Clues | None = None
        state = snapshot.tree.state
        commit, former = since or (state.commit, _former_names(snapshot.tree, targets))
        if commit and (targets or task) and (view := index.history_at(commit)):
            places = list(_places(snapshot.tree, targets, commit, former))
            self.history = Clues(view, places, task, snapshot.tree.ignored_commits())
            offers += self.history.offers()
            private = snapshot.tree.hidden  # tenants' records, whose patches no packet may quote
            self.history.anchors = {
                name: one for name, one in self.history.anchors.items() if one.path not in private
            }
        sections = index.ask(lambda _: rank_instructions(snapshot, index.record_search, targets, task))
        self.ranked: list[Ranked] = sorted(rank(offers) + sections, key=lambda one: (-one.score, one.source))

    def record(self, one: Ranked) -> Record:
        if one.source in self._linked:
            return self._linked[one.source]
        if one.is_commit:
            return self._index.get(one.source)
        position = self._snapshot.catalog.by_id[one.source]
        return self._index.ask(lambda _: self._snapshot.records([position]))[0]


def search(index: Index, text: str, limit: int) -> list[Record]:
    """The records and commits that best match some words, the best first."""
    if not isinstance(text, str):
        raise InvalidInput(f"The text is {text!r:.80}.", "Give the words to look for as a string.")
    if type(limit) is not int or not 0 < limit <= MAX_RESULTS:
        raise InvalidInput(f"The limit is {limit!r:.80}.", f"Give a whole number from 1 to {MAX_RESULTS:,}.")
    relevance = Relevance(index, [], text)
    return [relevance.record(one) for one in relevance.ranked[:limit]]


def _record_offers(
    index: Index,
    snapshot: Snapshot,
    targets: Sequence[Target],
    task: str,
    links: Mapping[str, Sequence[Link]],
) -> list[Offer]:
    offers: dict[str, Offer] = {}
    for name, found in by_record(links).items():
        path, best = max(found, key=lambda pair: (pair[1].binding, _LINKS[pair[1].via]))
        others = len({path for path, _ in found}) - 1
        reason = f"about {path}{f' and {others} more' if others else ''}: {best.reason}"
        # Beside a task's words, a link that was only inferred says little about which record matters.
        strength = (_LINKS[best.via] + 0.1 * min(others, 3)) * (0.4 if task and best.via != "declared" else 1)
        offers[name] = Offer(name, False, [Clue("link", strength, reason)])

    catalog = snapshot.catalog
    named = " ".join(f"{_specific_part(target.path, snapshot.tree)} {target.name}" for target in targets)
    in_task = words_in(task)
    words = dict.fromkeys(words_in(named), 0.5) | dict.fromkeys(in_task, 1.0)
    if targets or not COMMON_WORDS.issuperset(in_task):  # or else somebody searches for just those
        words = {word: weight for word, weight in words.items() if word not in COMMON_WORDS}
    enough = min(len(in_task) / 3, 4) if targets else 0
    hits = index.record_search.find(snapshot, words, titles_only=not task)
    paths = [target.path for target in targets]
    hits = {
        position: hit
        for position, hit in hits.items()
        if not catalog.entries[position].role and (not paths or applies_to(catalog.entries[position], paths))
    }
    best_score = max([1.0, *(hit.score for hit in hits.values())])
    for position, hit in hits.items():
        entry, name = catalog.entries[position], catalog.ids[position]
        is_replaced = snapshot.binding.heir(position) is not None and not entry.is_partly_superseded
        if name in offers or not (is_replaced or entry.kind == "rule"):
            # A few words of many, said in passing, are mostly chance. Declared paths say where it applies.
            is_few = len(hit.words) <= max(enough, 1) and len(in_task) > 2
            is_chance = is_few and not (hit.is_stressed or hit.is_in(f"{entry.title} {entry.description}"))
            is_elsewhere = paths and name not in offers and catalog.paths(position)
            strength = hit.score / best_score * (0.25 if is_elsewhere or is_chance else 1)
            clue = Clue("text", strength, f"its {'text' if task else 'title'} has {quoted(hit)}")
            offer = offers.setdefault(name, Offer(name, False))
            offer.clues.append(clue)
            offer.worth = 0.7 if entry.status in ("proposed", "deprecated") else 1
    dated = sorted(((catalog.entries[at].date, catalog.ids[at]) for at in hits), reverse=True)
    for newer, (date, name) in enumerate(dated):
        if date and name in offers:
            offers[name].clues.append(Clue("recency", 0.47 * 20 / (20 + newer), f"is dated {date}"))
    return list(offers.values())


def _specific_part(path: str, tree: Tree) -> str:
    """A path without its extension, and without folders such as `src/` that hold much of the repository."""
    parts, most = stem(path).rstrip("/").split("/"), max(tree.size("./") / 4, 20)
    return " ".join(part for n, part in enumerate(parts, 1) if tree.size("/".join(parts[:n]) + "/") <= most)


def _former_names(tree: Tree, targets: Sequence[Target]) -> dict[str, str]:
    """The committed name of each file that was moved since, whether or not the move is staged."""
    state = tree.state
    former = {new: old for old, new in state.moved.items()}
    gone = [path for path, version in state.on_disk.items() if version is None and path not in state.moved]
    changed = {one.path for one in targets if state.on_disk.get(one.path)}.difference(former)
    if gone and changed and tree.repository and state.commit:
        from contextgate.history.moves import unstaged_moves

        contents = {
            path: data
            for path, data in tree.read(changed & tree.versions.keys()).items()
            if isinstance(data, bytes)
        }
        former |= unstaged_moves(tree.repository, state.commit, gone, contents)
    return former


def _places(tree: Tree, targets: Sequence[Target], commit: str, former: Mapping[str, str]) -> Iterator[Place]:
    """The targets as `commit` has them. A line that was edited since stands for those it replaced."""
    by_path = defaultdict(list)
    for target in targets:
        by_path[target.path].append(target)
    for path, here in by_path.items():
        old_path, certain = former.get(path, path), [one for one in here if one.lines and not one.is_guess]
        chosen = certain or [one for one in here if one.lines]
        now = then = tree.lines(path) if chosen else []
        if chosen and tree.repository and (commit != tree.state.commit or path in tree.state.on_disk):
            then = []
            with suppress(GitError):
                [content] = read_blobs(tree.repository, [f"{commit}:{old_path}"])
                then = lines_of(content or b"")
        blocks = aligned(then, now)
        spans = {former_span(blocks, *one.lines, len(then)): str(one) for one in chosen if one.lines and then}
        yield Place(old_path, then, spans, is_guess=bool(chosen and not certain))

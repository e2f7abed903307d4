"""Works out the `Past` of files while the index is open, and says which of them a new commit leaves valid."""

import time
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from functools import cached_property

from contextgate.definitions import definitions, enclosing
from contextgate.errors import GitError
from contextgate.git.contents import read_files, texts_among
from contextgate.git.log import paths_changed
from contextgate.git.snapshots import paths_between
from contextgate.history.edits import edits_of, functions_changed
from contextgate.history.fixes import guarded_pieces, protected_lines
from contextgate.history.messages import Sort, reverted_commits
from contextgate.history.names import former_names
from contextgate.history.nearness import Span
from contextgate.history.places import commits_to
from contextgate.history.store import Commit
from contextgate.history.view import HistoryView
from contextgate.hooks.edits import source_text
from contextgate.hooks.line_history import has_line_history, is_telling_author
from contextgate.hooks.past import SHORT, Past
from contextgate.lines import lines_of
from contextgate.records.index import Index

# Files that these commits changed often or lately are worked out ahead, for so long as a conversation starts.
RECENT_COMMITS = 1000
MAX_FILES_AHEAD = 500
AHEAD_S = 2


class Pasts:
    """The pasts of a commit's files, packed as the prefilter keeps them."""

    def __init__(self, index: Index, head: str) -> None:
        self._view: HistoryView | None = index.history_at(head) if head else None
        self._protects = index.config.gate.severity.get("undoes_fix") != "off"

    @property
    def basis(self) -> tuple[object, ...]:
        """What every past depends on, besides the commits that changed its file."""
        view = self._view
        return (self._protects, view.store.clone_key, sorted(view.standing)) if view else ()

    def of(self, path: str) -> bytes:
        if not (view := self._view):
            return Past([path], [], [], {}, {}, []).pack()
        store = view.store
        content = read_files(store.repository, store.tip, [path])
        text = source_text(path, texts_among(content).get(path, ""))
        protected = sorted(protected_lines(store, path, text)) if self._protects else []
        life = commits_to(store, path) if text and has_line_history(path) else {}
        past = Past(
            [path, *former_names(store, path)],
            protected,
            guarded_pieces(store, path, text) if self._protects else [],
            {one.sha[:SHORT]: [one.id] * is_telling_author(one) + self._reverts_of(one) for one in life},
            self._reverts_in(view, path, life),
            _steps(lines_of(content[path])) if life else [],
        )
        return past.pack()

    def ahead(
        self, is_wanted: Callable[[str], bool], known: Collection[str]
    ) -> tuple[dict[str, bytes], bool]:
        """Those of the files that are likeliest to be edited, and whether the time was enough for all."""
        found: dict[str, bytes] = {}
        if not self._view:
            return found, True
        store, end = self._view.store, time.monotonic() + AHEAD_S
        heat: dict[str, float] = defaultdict(float)
        changes = paths_changed(store.repository, f"--max-count={RECENT_COMMITS}", store.tip)
        wanted = set(filter(is_wanted, set(changes)))
        for newer, path in enumerate(path for path in changes if path in wanted):
            heat[path] += 1 / (10 + newer)
        for path in sorted(heat, key=lambda path: -heat[path])[:MAX_FILES_AHEAD]:
            if path not in known:
                if time.monotonic() > end:
                    return found, False
                with suppress(GitError):  # then its first edit is looked at in full
                    found[path] = self.of(path)
        return found, True

    def still_valid(self, pasts: Mapping[str, bytes], made_at: str) -> dict[str, bytes]:
        """Those of another commit's pasts that hold for this one too, given the same `basis`."""
        if not (self._view and pasts and made_at):
            return {}
        repository, head = self._view.store.repository, self._view.store.tip
        if made_at == head:
            return dict(pasts)
        try:  # a change that was taken back shows only in the first, and a merge's own only in the second
            changed = {*paths_changed(repository, f"{made_at}...{head}")}
            changed |= paths_between(repository, made_at, head)
        except GitError:  # the other commit has been pruned
            return {}
        return {path: one for path, one in pasts.items() if changed.isdisjoint(Past.unpack(one).names)}

    def _reverts_in(self, view: HistoryView, path: str, life: Mapping[Commit, str]) -> dict[str, list[str]]:
        """A little more than `PlaceHistory` finds in a function, which leaves the common names out."""
        told = {
            one: ids
            for one in life
            if (one.sha in view.standing or one.sort is Sort.REMOVAL)
            and (ids := [one.id] * (one.sha in view.standing) + self._reverts_of(one))
        }
        changed = functions_changed(view.store, {one: life[one] for one in told})
        edits = edits_of(view.store, path, life, only=told)
        found: dict[str, list[str]] = defaultdict(list)
        for commit, ids in told.items():
            names = edits[commit.sha].names.split() if commit.sha in edits else []
            for one in ids:
                found[one] += [*changed.get(commit.sha, ()), *names]
        return dict(found)

    def _reverts_of(self, commit: Commit) -> list[str]:
        """What speaks for a commit speaks for its reverts too."""
        return self._reverts.get(commit.sha[:7], [])

    @cached_property
    def _reverts(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for revert in self._view.standing.values() if self._view else ():
            for named in reverted_commits(revert.message):
                found[named[:7]].append(revert.id)
        return dict(found)


def _steps(lines: Sequence[str]) -> list[tuple[int, str, Span]]:
    found = definitions(lines)
    starts = sorted({line for one in found for line in (one.first, one.last + 1)})
    steps = ((line, enclosing(found, line)) for line in starts)
    return [(line, one.name, (one.first, one.last)) if one else (line, "", (0, 0)) for line, one in steps]

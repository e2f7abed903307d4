"""History as it stood at one commit."""

import re
from collections import defaultdict
from collections.abc import Container, Hashable, Iterable, Mapping, Sequence
from datetime import datetime
from functools import cached_property
from typing import Any

from contextgate.cache import Cache
from contextgate.errors import NotFound
from contextgate.git.repository import Repository
from contextgate.history import names
from contextgate.history.inversions import unannounced_reverts
from contextgate.history.matching import Addition, Match, filter_of
from contextgate.history.messages import Sort, reason
from contextgate.history.prefilter import RemovalFilter
from contextgate.history.removals import Excerpt, excerpts
from contextgate.history.reverts import Undone, reverts_and_cancellations, undone_by, warn_if_shallow
from contextgate.history.store import Commit, Store, TouchRow
from contextgate.memo import Memo
from contextgate.models import FileChange, Link, Record, Reintroduction
from contextgate.paths import is_code
from contextgate.text import one_line, printable

LINKED = {Sort.REVERT: 5, Sort.REMOVAL: 3, Sort.FIX: 2}  # the latest so many of each, for one path
MAX_KEPT = 100_000  # in weight, of which one stands for a clue or about 400 bytes

_PREFIX = re.compile(r"[0-9a-f]{4,64}")


class History:
    """A repository's commits. Each is read from git once, when a view first needs it."""

    def __init__(self, repository: Repository, cache: Cache) -> None:
        self._repository = repository
        self._cache = cache

    def at(self, commit: str) -> "HistoryView":
        """The view from a commit, given by its full id."""
        return HistoryView(Store(self._repository, self._cache, commit))


class HistoryView:
    """Sees only the commits that its own reaches. Paths are from the root, and a folder's ends in `/`."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.kept: Memo[Hashable, Any] = Memo(MAX_KEPT)  # what others have worked out from this view alone
        self._links: dict[str, list[Link]] = {}

    def links(self, path: str) -> list[Link]:
        """The latest reverts, then removals and fixes with a reason, under any of the file's names."""
        if path not in self._links:
            self._links[path] = self._find_links(path)
        return list(self._links[path])

    def record(self, prefix: str) -> Record | None:
        """Any commit as a record, by its id or the start of it."""
        commits = self.starting_with(prefix)
        if len(commits) > 1:
            ids = tuple(commit.id for commit in commits)
            raise NotFound(f"{prefix} could be any of {', '.join(ids)}.", "Give more of it.", candidates=ids)
        return self._records(commits)[0] if commits else None

    def current_names(self, old_path: str) -> list[str]:
        """Where the content is now: the path if it still exists, and what was renamed or split from it."""
        return names.current_names(self.store, old_path)

    def former_names(self, path: str) -> list[str]:
        """The names that a file had, and the files that it was split from, nearest first."""
        return [] if path.endswith("/") else list(names.former_names(self.store, path))

    def expect(self, files: Iterable[str]) -> None:
        """Trace these files' former names now, which is quicker together than one by one."""
        names.trace_back(self.store, files)

    def added_in(self, path: str) -> Commit | None:
        """The commit that first added the file, under this or a former name."""
        store = self.store
        first = store.commits_of(lambda: [t for t in names.life_of(store, path) if t.status == "A"][:1])
        return first[0][1] if first else None

    def last_changed(self, path: str) -> datetime | None:
        last = self.store.commits_of(lambda: self.store.touches(path)[-1:])
        return last[0][1].date if last else None

    def gone(self, name: str) -> list[str]:
        """The paths with this base name that were renamed or split, and no longer exist."""
        moved = dict.fromkeys(move.old for move in self.store.moves_of_name(name))
        return [path for path in moved if not names.exists(self.store, path)]

    def small_commits(self, path: str | None = None) -> list[Commit]:
        """The small commits that changed the path under any of its names, or all of them. Newest first."""
        store = self.store
        commits = store.commits(touch.sha for touch in names.life_of(store, path)) if path else store.all()
        return [commit for commit in reversed(commits) if commit.files and commit.parents]

    def often_reverted(self, at_least: int = 2) -> dict[str, list[Record]]:
        """Today's files that this many small reverts changed, with those reverts, the most first."""
        by_file = defaultdict(list)
        for commit in reversed(self._reverts):
            now = {name for path in commit.files if is_code(path) for name in self.current_names(path)[:1]}
            for name in now:
                by_file[name].append(commit)
        ranked = sorted(by_file.items(), key=lambda item: (-len(item[1]), item[0]))
        return {path: self._records(commits) for path, commits in ranked if len(commits) >= at_least}

    def reintroduced(self, change: Iterable[FileChange], named: Mapping[str, Record]) -> list[Reintroduction]:
        """What the change brings back of the code that a revert, or a commit in `named`, removed."""
        addition = Addition(change)
        if not addition.files:
            return []
        naming = {
            commits[0]: record
            for prefix, record in named.items()
            if len(commits := self.starting_with(prefix)) == 1
        }
        known = {*self._reverts, *(one.commit for one in self.undone)}
        others = undone_by(self.store, [commit for commit in naming if commit not in known])
        found = [
            self._reintroduction(undone.commit, match, naming.get(undone.commit))
            for undone in (*reversed(self.undone), *others)
            if (match := undone.match(addition, is_named=undone.commit in naming)) and not undone.relands()
        ]
        return sorted(found, key=lambda one: not one.strong)

    def removal_filter(self, named: Iterable[str]) -> RemovalFilter:
        """The prefilter of `reintroduced`, given the same `named` prefixes."""
        others = [commit for prefix in named for commit in self.starting_with(prefix)]
        return filter_of([one.removal for one in (*self.undone, *undone_by(self.store, others))])

    def linked_paths(self) -> dict[str, set[str]]:
        """The latest standing reverts of each file, by their ids, with every name that it has had since."""
        latest = defaultdict(list)
        for touch in self.store.notable_touches():
            if touch.sha in self.standing:
                latest[touch.path].append(touch.sha)
        linked = defaultdict(set)
        for path, shas in latest.items():
            later = names.later_names(self.store, path)
            for sha in shas[-LINKED[Sort.REVERT] :]:
                linked[f"commit:{sha[:12]}"].update(later)
        return linked

    @cached_property
    def _reverts(self) -> dict[Commit, list[Commit]]:
        return reverts_and_cancellations(self.store)

    @cached_property
    def standing(self) -> dict[str, Commit]:
        return {revert.sha: revert for revert, cancelled in self._reverts.items() if not cancelled}

    @cached_property
    def undone(self) -> list[Undone]:
        warn_if_shallow(self.store)
        return undone_by(self.store, [*unannounced_reverts(self.store), *self.standing.values()])

    def starting_with(self, prefix: str) -> list[Commit]:
        digits = prefix.strip().lower().removeprefix("commit:")
        return self.store.starting_with(digits) if _PREFIX.fullmatch(digits) else []

    def _find_links(self, path: str) -> list[Link]:
        standing = self.standing
        chosen = self.store.commits_of(lambda: self._worth_linking(path, standing))
        records = self._records([commit for _, commit in chosen])
        return [
            Link(record, path, "history", False, _why(touch, path))
            for (touch, _), record in zip(chosen, records, strict=True)
        ]

    def _worth_linking(self, path: str, standing: Container[str]) -> list[TouchRow]:
        touches = {
            touch.sha: touch
            for touch in reversed(names.life_of(self.store, path))
            if _is_worth_linking(touch, standing)
        }
        chosen: list[TouchRow] = []
        for sort, most in LINKED.items():
            chosen += [touch for touch in touches.values() if touch.sort == sort][:most]
        return chosen

    def _records(self, commits: Sequence[Commit]) -> list[Record]:
        shown = excerpts(self.store, commits)
        return [_record(commit, shown.get(commit.sha, Excerpt())) for commit in commits]

    def _reintroduction(self, commit: Commit, match: Match, naming: Record | None) -> Reintroduction:
        verb = "brings back" if match.strong else "may bring back"
        message = f"{match.path} {verb} code that {commit.id} removed on {commit.date:%Y-%m-%d}: "
        message += f'"{one_line(commit.subject)}".'
        if why := reason(commit.message, 400):
            message += f' Its reason: "{printable(why)}"'
        if match.earlier:
            message += f" {match.earlier:,} other lines of it came back before this change."
        if naming:
            message += f" {naming.id} names that commit."
        is_revert = commit in self._reverts
        record = naming if naming and not is_revert else self._records([commit])[0]
        return Reintroduction(record, match.path, match.lines, match.strong, message)


def _is_worth_linking(touch: TouchRow, standing: Container[str]) -> bool:
    return (
        touch.sha in standing if touch.sort == Sort.REVERT else touch.sort in LINKED and is_code(touch.path)
    )


def _why(touch: TouchRow, path: str) -> str:
    origin = "" if touch.path == path or path.endswith("/") else f", where {path} came from"
    return f"a {Sort(touch.sort).name.lower()} changed {touch.path}{origin}"


def _record(commit: Commit, excerpt: Excerpt) -> Record:
    title = one_line(commit.subject) or "(no message)"
    why = reason(commit.message)
    sentences = [
        _sentence(part) for part in (title, printable(reason(commit.message, 300)), excerpt.gist) if part
    ]
    text = "\n\n".join(filter(None, (title, printable(why), excerpt.lines)))
    return Record(commit.id, "history", "accepted", title, " ".join(sentences), commit.date, text)


def _sentence(text: str) -> str:
    return text if text.endswith((".", "!", "?", "…", "。")) else text + "."

"""The removals that still stand at a commit, and the changes that would undo them."""

from collections.abc import Container, Sequence

from contextgate.git.log import MAX_PATHSPECS, read_patches
from contextgate.records.history.matching import Addition, Match, Removal, match
from contextgate.records.history.messages import Sort, reverted_commits
from contextgate.records.history.names import later_names
from contextgate.records.history.removals import removed_marks
from contextgate.records.history.store import Commit, Store


class Undone:
    """A commit that removed something, with the ways to tell that it has come back."""

    def __init__(self, store: Store, commit: Commit, removal: Removal) -> None:
        self.commit = commit
        self.removal = removal
        self._store = store
        self._homes: list[str] | None = None

    def homes(self) -> list[str]:
        """The files that lost the lines, under every name they have had since."""
        if self._homes is None:
            paths = sorted(self.removal.files, key=lambda path: -len(self.removal.files[path]))[
                :MAX_PATHSPECS
            ]
            names = (name for path in paths for name in later_names(self._store, path, self.commit.position))
            self._homes = list(dict.fromkeys(names))
        return self._homes

    def match(self, addition: Addition) -> Match | None:
        if addition.marks.isdisjoint(self.removal.marks):
            return None
        return match(addition, self.removal, self.homes)

    def relands(self, skip: Container[str] = ()) -> list[str]:
        """The later commits that put the lines back where they were."""
        store, homes = self._store, self.homes()[:MAX_PATHSPECS]
        later = {t.sha for path in homes for t in store.touches(path) if t.position > self.commit.position}
        keys = {f"{self.commit.sha} {sha}": sha for sha in later if sha not in skip}
        known = store.cache.get(f"history reland {store.era}", keys)
        unread = store.commits(sha for key, sha in keys.items() if key not in known)
        parents = {commit.sha: commit.parents[0] for commit in unread if commit.parents}
        read = {}
        for patch in read_patches(store.repository, parents, homes) if parents else ():
            found = self.match(Addition(patch.files))
            read[f"{self.commit.sha} {patch.sha}"] = bool(found and found.is_reland)
        store.cache.put(f"history reland {store.era}", read)
        return [keys[key] for key, came_back in (known | read).items() if came_back]


def undone_by(store: Store, commits: Sequence[Commit]) -> list[Undone]:
    marks = removed_marks(store, commits)
    return [Undone(store, commit, Removal(marks[commit.sha])) for commit in commits if marks.get(commit.sha)]


def reverts_and_cancellations(store: Store) -> dict[Commit, list[Commit]]:
    """Each revert, oldest first, with the commits that say they revert it in turn."""
    reverts: dict[Commit, list[Commit]] = {}
    by_prefix: dict[str, Commit] = {}
    for commit in store.of_sort(Sort.REVERT, Sort.RELAND):
        named = reverted_commits(commit.message)
        targets = [old for sha in named if (old := by_prefix.get(sha[:7])) and old.sha.startswith(sha)]
        for target in targets:
            reverts[target].append(commit)
        if commit.sort is Sort.REVERT and not (targets and len(targets) == len(named)):
            reverts[commit] = []
            by_prefix[commit.sha[:7]] = commit
    return reverts

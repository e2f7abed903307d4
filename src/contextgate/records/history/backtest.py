"""Holds past commits against the reverts that stood when each was made."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from contextgate.git.log import read_patches
from contextgate.records.history.matching import Addition, Match
from contextgate.records.history.progress import Progress
from contextgate.records.history.reverts import Undone, reverts_and_cancellations, undone_by
from contextgate.records.history.store import Commit, Store


class Reland(NamedTuple):
    commit: Commit
    revert: Commit
    match: Match


def relands_among(store: Store, wanted: Collection[str]) -> Iterator[Reland]:
    """Oldest first. A merge is passed over, since its lines came with the commits that it joins."""
    commits = {commit.sha: commit for commit in store.all()}
    reverts = reverts_and_cancellations(store)
    undone = undone_by(store, list(reverts))
    since = min((one.commit.position for one in undone), default=None)
    parents = {
        sha: commit.parents[0]
        for sha, commit in commits.items()
        if sha in wanted and len(commit.parents) == 1 and since is not None and commit.position > since
    }
    came_back: dict[Undone, list[str]] = defaultdict(list)

    def stands(one: Undone, at: str) -> bool:
        if not _reaches(commits, at, [one.commit.sha]):
            return False
        ends = [commit.sha for commit in reverts[one.commit]] + came_back[one] + one.relands(skip=parents)
        return not _reaches(commits, at, ends)

    progress = Progress("Backtest", len(parents))
    for patch in read_patches(store.repository, parents):
        commit, addition = commits[patch.sha], Addition(patch.files)
        for one in undone:
            if one.commit.position >= commit.position:
                break
            if match := one.match(addition):
                if stands(one, at=commit.parents[0]):
                    yield Reland(commit, one.commit, match)
                if match.is_reland:
                    came_back[one].append(commit.sha)
        progress.advance()


def _reaches(commits: Mapping[str, Commit], start: str, targets: Collection[str]) -> bool:
    oldest = min((commits[sha].position for sha in targets), default=commits[start].position)
    seen, stack = {start}, [start]
    while stack:
        if (sha := stack.pop()) in targets:
            return True
        fresh = [p for p in commits[sha].parents if p not in seen and commits[p].position >= oldest]
        seen.update(fresh)
        stack += fresh
    return False

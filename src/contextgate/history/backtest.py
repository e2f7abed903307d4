"""Holds past commits against the reverts and the fixes that stood when each was made."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from contextgate.cache import Cache
from contextgate.git.contents import CommitPair, read_files, texts_among
from contextgate.git.log import Patch, read_patches
from contextgate.git.repository import Repository
from contextgate.git.tree import files_holding
from contextgate.history.fixes import Fix, fixes_of, undone_fixes
from contextgate.history.inversions import unannounced_reverts
from contextgate.history.matching import Addition, Match
from contextgate.history.prefilter import KEEP_WORDS, LEADING
from contextgate.history.progress import Progress
from contextgate.history.reverts import Undone, reverts_and_cancellations, undone_by, warn_if_shallow
from contextgate.history.store import Commit, Store
from contextgate.history.undoing import Subtraction, says_to_keep
from contextgate.models import FindingCode, Severity
from contextgate.paths import NOT_CODE, is_code

BATCH = 200  # patches whose files' fixes are read together


class Regression(NamedTuple):
    """In `path`, `commit` went against the revert or the fix `earlier`."""

    commit: Commit
    earlier: Commit
    code: FindingCode
    severity: Severity
    path: str


def regressions(repository: Repository, cache: Cache, commits: Sequence[str]) -> list[Regression]:
    """What the commits, given newest first, brought back or undid. Merges are skipped."""
    found: list[Regression] = []
    left = dict.fromkeys(commits)
    while left:
        store = Store(repository, cache, next(iter(left)))
        reached = {commit.sha: commit for commit in store.all()}
        found += _among(store, reached, left)
        left = {sha: None for sha in left if sha not in reached}
    return sorted(found, key=lambda one: (-one.commit.position, one.commit.sha, -one.earlier.position))


def _among(store: Store, commits: Mapping[str, Commit], wanted: Collection[str]) -> Iterator[Regression]:
    """`commits` are all in the store, oldest first."""
    warn_if_shallow(store)
    newest_first = (commits[sha] for sha in reversed(list(commits)) if sha in wanted)
    parents = {commit.sha: commit.parents[0] for commit in newest_first if len(commit.parents) == 1}
    relands, undoings = _Relands(store, commits), _Undoings(store, commits)
    progress = Progress("Backtest", len(parents))
    patches = read_patches(store.repository, parents, without=NOT_CODE)
    while batch := list(islice(patches, BATCH)):
        yield from undoings.find(batch)
        for patch in batch:
            relands.add(patch)
        progress.advance(len(batch))
    yield from relands.found(parents)


class _Relands:
    """Collects the matches of all commits first, since a reland ends its revert for those after it."""

    def __init__(self, store: Store, commits: Mapping[str, Commit]) -> None:
        self._commits = commits
        self._reverts = reverts_and_cancellations(store)
        self._reverts |= {commit: [] for commit in unannounced_reverts(store)}
        self._matches: dict[Undone, dict[str, Match]] = defaultdict(dict)
        self._by_mark: dict[int, list[Undone]] = defaultdict(list)
        self._by_name: dict[str, list[Undone]] = defaultdict(list)
        self._by_keyword: dict[str, list[Undone]] = defaultdict(list)
        for one in undone_by(store, list(self._reverts)):
            for mark in one.removal.marks:
                self._by_mark[mark].append(one)
            for name in one.removal.named_files:
                self._by_name[name].append(one)
            for word in {word for words in one.removal.keywords.values() for word in words[:LEADING]}:
                self._by_keyword[word].append(one)

    def add(self, patch: Patch) -> None:
        addition, commit = Addition(patch.files), self._commits[patch.sha]
        suspects = {one for mark in self._by_mark.keys() & addition.marks for one in self._by_mark[mark]}
        suspects.update(one for name in addition.by_name for one in self._by_name.get(name, ()))
        suspects.update(one for word in addition.all_names for one in self._by_keyword.get(word, ()))
        for one in suspects:
            if one.commit.position < commit.position and (match := one.match(addition, commit.parents[0])):
                self._matches[one][patch.sha] = match

    def found(self, parents: Mapping[str, str]) -> Iterator[Regression]:
        commits = self._commits
        for one, matches in self._matches.items():
            ends = {commit.sha for commit in self._reverts[one.commit]}
            ends.update(one.relands(skip=parents), (sha for sha, match in matches.items() if match.is_reland))
            for sha, match in matches.items():
                if _reaches(commits, parents[sha], {one.commit.sha}) and not _reaches(
                    commits, parents[sha], ends
                ):
                    severity: Severity = "error" if match.strong else "warning"
                    yield Regression(commits[sha], one.commit, "reintroduced", severity, match.path)


class _Undoings:
    """Takes patches newest first: a comment to keep code is still there, or a later patch removed it."""

    def __init__(self, store: Store, commits: Mapping[str, Commit]) -> None:
        self._store = store
        self._commits = commits
        self._by_id = {commit.id: commit for commit in commits.values()}
        self._fixes: dict[str, list[Fix]] = {}
        likely = sorted(filter(is_code, files_holding(store.repository, store.tip, KEEP_WORDS)))
        texts = texts_among(read_files(store.repository, store.tip, likely))
        self._commented = {path for path, text in texts.items() if says_to_keep(text)}

    def find(self, patches: Sequence[Patch]) -> Iterator[Regression]:
        changes = {patch.sha: Subtraction(patch.files) for patch in patches}
        paths = {file.old_path or file.path for change in changes.values() for file in change.files}
        self._fixes |= fixes_of(self._store, paths - self._fixes.keys())
        for patch in patches:
            commit, change = self._commits[patch.sha], changes[patch.sha]
            for file in patch.files:
                if file.path in self._commented or says_to_keep("\n".join(one.text for one in file.removed)):
                    self._commented.add(file.old_path or file.path)
            olds = {file.old_path or file.path: file for file in change.files}
            fixes = {
                path: [fix for fix in self._fixes.get(path, ()) if fix.commit.position < commit.position]
                for path in olds
            }
            sides = CommitPair(self._store.repository, commit.parents[0], commit.sha)
            commented = [file for path, file in olds.items() if path in self._commented]
            for finding in undone_fixes(self._store, change, fixes, sides, commented, commit.parents[0]):
                earlier = self._by_id.get(finding.record or "")
                if earlier and _reaches(self._commits, commit.parents[0], {earlier.sha}):
                    yield Regression(commit, earlier, finding.code, finding.severity, finding.path or "")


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

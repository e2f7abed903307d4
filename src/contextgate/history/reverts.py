"""The commits that removed something on purpose, and whether that has been taken back since.

A match only warns if the revert says that the code was committed by accident or on the wrong branch, if it
put a number or a switch back without calling itself a revert and no record names it, or if the code is only
quoted in a new docstring or block comment.

What came back before the change is counted only as it was spelled, and not in markup or data. Once over 200
files have changed since the revert, it is looked for only in the files that lost it and those that the
change edits.
"""

import logging
from collections.abc import Container, Sequence
from dataclasses import replace
from functools import cached_property, partial

from contextgate.blocks import Source
from contextgate.git.log import MAX_PATHSPECS, read_commits, read_patches
from contextgate.history.matching import Addition, Match, Removal, match, match_respelled, match_with_earlier
from contextgate.history.messages import Sort, reverted_commits, undone_subject, without_number
from contextgate.history.names import later_names
from contextgate.history.removals import removals, removed_text
from contextgate.history.respelling import RemovedText
from contextgate.history.sorting import says_it_was_misplaced
from contextgate.history.store import Commit, Store
from contextgate.models import FileChange, Line
from contextgate.paths import is_code

logger = logging.getLogger("contextgate")

_SWITCHES = {"true", "false", "yes", "off", "enabled", "disabled"}  # `on` and `no` are too short to be names


class Undone:
    """A commit with what it removed."""

    def __init__(self, store: Store, commit: Commit, removal: Removal) -> None:
        self.commit = commit
        self.removal = removal
        self._store = store

    def match(self, addition: Addition, base: str | None = None, *, is_named: bool = False) -> Match | None:
        """What of it a change brings back, counting what was back by `base`. That defaults to the tip.

        `is_named` says that a record names the commit.
        """
        found = self._match_alone(addition)
        if found and found.strong and (unquoted := _without_quotation(addition, found)):
            # Still worth a word, since a string that starts its own line looks like a docstring.
            addition = unquoted
            found = self._match_alone(addition) or found._replace(strong=False)
        if self._was_misplaced or (self._was_a_setting and not is_named):
            return found and found._replace(strong=False)
        if found and found.strong:
            return found
        read = partial(self._added_since, base or self._store.tip, addition)
        return match_with_earlier(addition, self.removal, self._is_home, read) or found

    def _match_alone(self, addition: Addition) -> Match | None:
        exact = match(addition, self.removal, self._is_home)
        if exact and exact.strong:
            return exact
        respelled = match_respelled(addition, self.removal, self._is_home, lambda: self._text)
        return respelled if respelled and (respelled.strong or not exact) else exact

    def _added_since(self, base: str, addition: Addition) -> list[FileChange]:
        """The change from this commit to `base`: in every file if those are few, else in the likely ones."""
        repository = self._store.repository
        changed = [
            path for one in read_commits(repository, [f"{base} {self.commit.sha}"]) for path in one.paths
        ]
        likely = {*self._homes, *(file.old_path or file.path for file in addition.files)}
        paths = sorted(filter(is_code, changed), key=lambda path: path not in likely)
        if len(paths) > MAX_PATHSPECS:
            paths = [path for path in paths[:MAX_PATHSPECS] if path in likely]
        patches = read_patches(repository, {base: self.commit.sha}, only=paths) if paths else ()
        return [file for patch in patches for file in patch.files]

    @cached_property
    def _was_misplaced(self) -> bool:
        return says_it_was_misplaced(self.commit.message)

    @cached_property
    def _was_a_setting(self) -> bool:
        """Whether it only put a number or a switch back, as is routine, and does not call itself a revert."""
        lost = self.removal.names.values()
        is_value = bool(lost) and all(name.lower() in _SWITCHES for names in lost for name in names)
        return is_value and self.commit.sort is not Sort.REVERT

    @cached_property
    def _text(self) -> RemovedText:
        return removed_text(self._store, self.commit)

    def relands(self, skip: Container[str] = ()) -> list[str]:
        """The later commits that put the lines back where they were."""
        store, homes = self._store, list(self._homes)[:MAX_PATHSPECS]
        later = {t.sha for path in homes for t in store.touches(path) if t.position > self.commit.position}
        space = f"reland of {self.commit.sha}"
        came_back = store.cache.get(space, later)
        unread = store.commits(sha for sha in later if sha not in came_back and sha not in skip)
        parents = {commit.sha: commit.parents[0] for commit in reversed(unread) if commit.parents}
        certain = {}
        for patch in read_patches(store.repository, parents, only=homes):
            found = self._match_alone(Addition(patch.files))
            came_back[patch.sha] = bool(found and found.is_reland)
            if not (patch.unread and store.repository.is_partial):
                certain[patch.sha] = came_back[patch.sha]
        store.cache.put(space, certain)
        return [sha for sha in came_back if came_back[sha]]

    def _is_home(self, file: FileChange) -> bool:
        return file.path in self.removal.lines or file.path in self._homes or file.old_path in self._homes

    @cached_property
    def _homes(self) -> dict[str, None]:
        """The files that lost the most lines, under every name that they have had since."""
        lines = self.removal.lines
        paths = sorted(lines, key=lambda path: -len(lines[path]))[:MAX_PATHSPECS]
        since = self.commit.position
        return dict.fromkeys(name for path in paths for name in later_names(self._store, path, since))


def _without_quotation(addition: Addition, found: Match) -> Addition | None:
    """The change without the docstrings and block comments that it adds, if the match lies in those."""
    matched = next(file for file in addition.files if file.path == found.path)
    if not set(found.lines).isdisjoint(_unquoted(matched).added):
        return None
    return Addition(map(_unquoted, addition.code))


def _unquoted(file: FileChange) -> FileChange:
    kept: list[Line] = []
    for hunk in file.hunks():
        source = Source("\n".join(line.text for line in hunk.added))
        kept += (line for number, line in enumerate(hunk.added, 1) if not source.is_remark(number))
    return replace(file, added=tuple(kept))


def undone_by(store: Store, commits: Sequence[Commit]) -> list[Undone]:
    found = removals(store, commits)
    return [
        Undone(store, one, found[one.sha]) for one in commits if one.sha in found and found[one.sha].lines
    ]


def warn_if_shallow(store: Store) -> None:
    if store.repository.is_shallow:
        logger.warning("This shallow clone hides older reverts. Run `git fetch --unshallow` to see them.")


def reverts_and_cancellations(store: Store) -> dict[Commit, list[Commit]]:
    """Each revert, oldest first, with the commits that say they revert it in turn."""
    reverts: dict[Commit, list[Commit]] = {}
    by_prefix: dict[str, Commit] = {}
    by_subject: dict[str, Commit] = {}
    for commit in store.of_sort(Sort.REVERT, Sort.RELAND):
        named = reverted_commits(commit.message)
        targets = [old for sha in named if (old := by_prefix.get(sha[:7])) and old.sha.startswith(sha)]
        # After a rebase or a squash, the id that it names is gone and only the subject still tells.
        namesake = by_subject.get(undone_subject(commit.message))
        if namesake and not targets and commit.sort is Sort.RELAND:
            targets = [namesake]
        for target in targets:
            reverts[target].append(commit)
        if commit.sort is Sort.REVERT and not (targets and len(targets) == len(named)):
            reverts[commit] = []
            by_prefix[commit.sha[:7]] = by_subject[without_number(commit.subject)] = commit
    return reverts

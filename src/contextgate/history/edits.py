"""What each commit did to one file, in brief. It is read from git once, when a packet first needs it.

Blame sees only the last writer of a line that still stands. This also finds the commit that took something
out, or that changed the other uses of a name.
"""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from contextgate.definitions import holding
from contextgate.errors import GitError
from contextgate.git.log import read_patches
from contextgate.git.objects import read_blobs
from contextgate.history.store import Commit, Store
from contextgate.lines import tokens, without_formatting, without_layout
from contextgate.models import FileChange

MAX_CHARACTERS = 100_000  # of one commit's changed lines in one file; the rest is not read

_NAME = re.compile(r"[A-Za-z_]\w{2,60}")
_PART = re.compile(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}")
_INDENTED = (".py", ".pyi", ".yml", ".yaml")  # where indentation means something
_LARGE_EDIT = 500  # lines


class CommitEdit(NamedTuple):
    """`names` are the identifiers in the changed lines and `words` their parts, each between spaces."""

    names: str
    words: str
    size: int
    only_formats: bool


def edits_of(
    store: Store, path: str, commits: Mapping[Commit, str], only: Collection[Commit] | None = None
) -> dict[str, CommitEdit]:
    """The edit that each commit, or `only` some, made to the file, given with the name that it had then."""
    wanted = commits if only is None else only
    names = sorted({path, *commits.values()})
    key = "\0".join(names)  # which of them git is shown decides what it takes for a rename
    stored = store.cache.get("edits", [key]).get(key, {})
    unread = {one.sha: one.parents[0] for one in wanted if one.parents and one.sha not in stored}
    if unread:
        for patch in read_patches(store.repository, unread, only=names):
            if not (patch.unread and store.repository.is_partial):  # which may yet be fetched
                stored[patch.sha] = _edit(patch.files)
        store.cache.put("edits", {key: stored})
    return {one.sha: CommitEdit(*stored[one.sha]) for one in wanted if one.sha in stored}


def sharing(
    edits: Mapping[str, CommitEdit], wanted: Iterable[str], *, by_word: bool
) -> dict[str, tuple[float, str]]:
    """How much of what is wanted each edit has, with the rarest that it has.

    A name or word counts for less the more edits have it. A large edit has many by chance.
    """
    texts = {sha: edit.words if by_word else edit.names for sha, edit in edits.items()}
    holders = {each: [sha for sha, text in texts.items() if f" {each} " in text] for each in wanted}
    scores: dict[str, float] = defaultdict(float)
    rarest: dict[str, str] = {}
    for each, shas in sorted(holders.items(), key=lambda pair: (len(pair[1]), -len(pair[0]), pair[0])):
        for sha in shas:
            scores[sha] += len(shas) ** -0.75
            rarest.setdefault(sha, each)
    return {
        sha: (scores[sha] / (1 + math.log1p(edits[sha].size / _LARGE_EDIT)), rarest[sha]) for sha in scores
    }


def identifiers(text: str) -> list[str]:
    return list(dict.fromkeys(_NAME.findall(text)))


@lru_cache(maxsize=65_536)
def words_of(name: str) -> frozenset[str]:
    """An identifier and its parts, in lower case and with no plural's s."""
    return frozenset([name.lower(), *(part.lower().rstrip("s") for part in _PART.findall(name))])


def changes_to(store: Store, commits: Mapping[Commit, str]) -> dict[str, FileChange]:
    """What each commit did to the file that it is given with. Each is read alone, so no other shapes it."""
    found: dict[str, FileChange] = {}
    for path in set(commits.values()):
        parents = {one.sha: one.parents[0] for one, its in commits.items() if its == path and one.parents}
        for patch in read_patches(store.repository, parents, only=[path]):
            found.update((patch.sha, file) for file in patch.files if file.path == path)
    return found


def functions_changed(store: Store, commits: Mapping[Commit, str]) -> dict[str, list[str]]:
    """The definitions that each commit took lines out of, in the file that it is given with."""
    keys = {f"{one.sha} {path}": (one, path) for one, path in commits.items() if one.parents}
    found = store.cache.get("functions", keys)
    if unread := [pair for key, pair in keys.items() if key not in found]:
        changes = changes_to(store, dict(unread))
        before = read_blobs(store.repository, [f"{one.parents[0]}:{path}" for one, path in unread])
        with suppress(GitError):  # a partial clone lacks one of them
            for (one, path), content in zip(unread, before, strict=True):
                lines = (content or b"").decode(errors="replace").split("\n")
                removed = changes.get(one.sha, FileChange(path)).removed[:500]
                found[f"{one.sha} {path}"] = sorted(holding(lines, (line.number for line in removed)))
        store.cache.put("functions", found)
    return {key.partition(" ")[0]: names for key, names in found.items()}


def _edit(files: Sequence[FileChange]) -> CommitEdit:
    added = [line.text for file in files for line in file.added]
    removed = [line.text for file in files for line in file.removed]
    before, after = "\n".join(removed), "\n".join(added)
    names = identifiers(f"{before}\n{after}"[:MAX_CHARACTERS])
    words = sorted(frozenset().union(*map(words_of, names)))
    size = len(added) + len(removed)
    # The first test is far the quicker, and settles nearly every commit.
    only_formats = without_layout(before) == without_layout(after) and all(map(_only_formats, files))
    return CommitEdit(f" {' '.join(names)} ", f" {' '.join(words)} ", size, size > 0 and only_formats)


def _only_formats(file: FileChange) -> bool:
    """Whether every hunk keeps its tokens, but for the brackets that a formatter adds as it wraps a line."""
    for removed, added in file.hunks():
        old, new = ([line.text for line in side if line.text.strip()] for side in (removed, added))
        is_wrapped = len(old) != len(new)
        if bool(old) != bool(new):
            return False
        if file.path.endswith(_INDENTED) and _margins(old[:1] if is_wrapped else old) != _margins(
            new[:1] if is_wrapped else new
        ):
            return False
        idle = ("", ";", "\\", "(", ")") if is_wrapped else ("", ";")
        before, after = (
            [one for one in map(without_formatting, tokens(" ".join(side))) if one not in idle]
            for side in (old, new)
        )
        if before != after:
            return False
    return True


def _margins(lines: Sequence[str]) -> list[int]:
    return [len(line) - len(line.lstrip()) for line in lines]

"""Finds the reverts that no wording gives away: commits that invert an earlier one, and say why.

Reading every patch would be slow, so pairs are narrowed first: by their files, then by the sizes of those.

Both commits must change the same code, in at most 20 files. Tests and prose may differ. Such a revert
guards the gate, but packets do not list it as one. A partial clone finds it only if it restored its files
exactly.
"""

import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache

from contextgate.cache import select_in
from contextgate.git.log import BATCH, Touch, read_commits, read_patches
from contextgate.git.objects import blob_sizes
from contextgate.git.repository import Repository
from contextgate.history.messages import Sort
from contextgate.history.progress import Progress
from contextgate.history.sorting import says_why
from contextgate.history.store import Commit, Store
from contextgate.lines import fold, without_comment
from contextgate.models import FileChange
from contextgate.paths import NOT_CODE, is_code, is_test

MAX_COMMENT = 200  # bytes that a revert may leave behind in a file
LOOK_BACK = 10  # changes to a file, among which the inverted commit is looked for

# The one row of `examined_for_inversion` has a byte for each commit, as a reach has.
_SCHEMA = """
CREATE TABLE IF NOT EXISTS inversions (sha PRIMARY KEY, inverted);
CREATE TABLE IF NOT EXISTS examined_for_inversion (one PRIMARY KEY, commits);
"""

_Pair = tuple[Commit, Commit]  # a commit, and an earlier one that it may invert


def unannounced_reverts(store: Store) -> list[Commit]:
    """The reverts that are known by content alone, oldest first. Inverting a revert is not one."""
    inverted = store.ask(lambda db, reach: _inversions(store, db, reach), _SCHEMA)
    reverts = {commit.sha for commit in store.commits(inverted.values()) if commit.sort is Sort.REVERT}
    found = []
    for commit in store.commits(inverted):
        if inverted[commit.sha] not in reverts:
            reverts.add(commit.sha)
            found.append(commit)
    return found


def _inversions(store: Store, db: sqlite3.Connection, reach: bytes) -> dict[str, str]:
    """Examine the commits that are new to the cache, and give all that is known."""
    row = db.execute("SELECT commits FROM examined_for_inversion").fetchone()
    examined, reached = (int.from_bytes(data, "little") for data in (row[0] if row else b"", reach))
    if new := reached & ~examined:
        numbers = [n for n, is_new in enumerate(new.to_bytes(len(reach), "little")) if is_new]
        shas = [
            sha
            for (sha,) in select_in(db, "SELECT sha FROM commits WHERE files != '' AND n IN ({})", numbers)
        ]
        found, progress = [], Progress("Looking for reverts", len(shas))
        for start in range(0, len(shas), BATCH):
            batch = store.commits(shas[start : start + BATCH])
            found += _confirmed(store.repository, list(_same_files(store, batch)))
            progress.advance(len(batch))
        done = examined | reached
        with db:
            db.executemany("REPLACE INTO inversions VALUES (?, ?)", found)
            db.execute(
                "REPLACE INTO examined_for_inversion VALUES (1, ?)",
                (done.to_bytes(done.bit_length() // 8 + 1, "little"),),
            )
    return dict(db.execute("SELECT sha, inverted FROM inversions"))


def _same_files(store: Store, commits: Iterable[Commit]) -> Iterator[_Pair]:
    """Each commit that says why, with the recent ones that changed the same code and no other."""
    touches = cache(store.touches)
    earlier = {}
    for commit in commits:
        is_open = len(commit.parents) == 1 and commit.sort not in (Sort.REVERT, Sort.RELAND)
        if is_open and (files := _code(commit.files)) and says_why(commit.message):
            before = (touch.sha for touch in touches(files[0]) if touch.position < commit.position)
            earlier[commit] = list(before)[-LOOK_BACK:]
    known = {one.sha: one for one in store.commits({sha for shas in earlier.values() for sha in shas})}
    files_of = {sha: _code(one.files) for sha, one in known.items() if len(one.parents) == 1}
    for commit, shas in earlier.items():
        files = _code(commit.files)
        yield from ((commit, known[sha]) for sha in shas if files_of.get(sha) == files)


def _confirmed(repository: Repository, pairs: Sequence[_Pair]) -> list[tuple[str, str]]:
    shas = list(dict.fromkeys(commit.sha for pair in reversed(pairs) for commit in pair))
    raw = read_commits(repository, shas) if shas else ()
    blobs = {one.sha: [file for file in one.files if _code([file.path])] for one in raw}
    sizes = blob_sizes(
        repository, (b for files in blobs.values() for f in files for b in (f.old, f.new) if b.strip("0"))
    )
    growth = {sha: _growth(files, sizes) for sha, files in blobs.items()}
    found, likely = [], []
    for commit, earlier in pairs:
        now, then = blobs[commit.sha], blobs[earlier.sha]
        if now and [(f.old, f.new) for f in now] == [(f.new, f.old) for f in then]:
            found.append((commit.sha, earlier.sha))
        elif _cancels(growth[commit.sha], growth[earlier.sha]):
            likely.append((commit, earlier))
    parents = {commit.sha: commit.parents[0] for pair in likely for commit in pair}
    edits = {patch.sha: _edits(patch.files) for patch in read_patches(repository, parents, without=NOT_CODE)}
    for commit, earlier in likely:
        if any(edit := edits.get(commit.sha, ())) and edit[::-1] == edits.get(earlier.sha):
            found.append((commit.sha, earlier.sha))
    return found


def _growth(files: Sequence[Touch], sizes: Mapping[str, int]) -> list[int] | None:
    """By how many bytes each file grew. None if the clone lacks one."""
    try:
        ends = [[sizes[blob] if blob.strip("0") else 0 for blob in (file.old, file.new)] for file in files]
    except KeyError:
        return None
    return [new - old for old, new in ends]


def _cancels(now: Sequence[int] | None, then: Sequence[int] | None) -> bool:
    """Whether each file is back at its size, or has lost what it gained but for the room of a comment."""
    if not now or not then:
        return False
    pairs = zip(now, then, strict=False)
    return all(
        new + old == 0 or (old > 0 and 0 < new + old <= min(MAX_COMMENT, old + 40)) for new, old in pairs
    )


def _edits(files: Iterable[FileChange]) -> tuple[Counter[bytes], ...]:
    """The lines that were removed and not added, and those that were added and not removed."""
    code = [file for file in files if _code([file.path])]
    removed = Counter(
        filter(None, fold(without_comment(line.text) for file in code for line in file.removed))
    )
    added = Counter(filter(None, fold(without_comment(line.text) for file in code for line in file.added)))
    return removed - added, added - removed


def _code(paths: Iterable[str]) -> list[str]:
    """The files that count: a revert may well keep a test, or add a line to the changelog."""
    return [path for path in paths if is_code(path) and not is_test(path)]

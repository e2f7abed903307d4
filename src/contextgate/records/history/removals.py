"""What a commit took out: a few lines to show, and fingerprints to know the rest by."""

from collections.abc import Sequence
from typing import Any

from contextgate.git.log import read_patches
from contextgate.models import FileChange
from contextgate.records.history.lines import fingerprint, is_code, is_test
from contextgate.records.history.progress import Progress
from contextgate.records.history.store import Commit, Store
from contextgate.text import printable

SHOWN_FILES = 3
SHOWN_LINES = 8  # of each file
SHOWN_WIDTH = 160

Marks = dict[str, list[int]]  # the fingerprints of some lines, by file


def excerpts(store: Store, commits: Sequence[Commit]) -> dict[str, str]:
    """For each commit, the first few lines that it removed, as a diff shows them."""
    return _digests(store, commits, "excerpt")


def removed_marks(store: Store, commits: Sequence[Commit]) -> dict[str, Marks]:
    """For each commit, the lines that it removed and did not put back elsewhere."""
    return _digests(store, commits, "marks")


def _digests(store: Store, commits: Sequence[Commit], part: str) -> dict[str, Any]:
    found = store.cache.get(f"history {part} {store.era}", (commit.sha for commit in commits))
    missing = {
        commit.sha: commit.parents[0] for commit in commits if commit.sha not in found and commit.parents
    }
    if not missing:
        return found
    progress = Progress("Reading what was reverted", len(missing))
    made: dict[str, dict[str, Any]] = {"excerpt": {}, "marks": {}}
    for patch in read_patches(store.repository, missing):
        made["excerpt"][patch.sha] = _excerpt(patch.files)
        made["marks"][patch.sha] = _marks(patch.files)
        progress.advance()
    for name, values in made.items():
        store.cache.put(f"history {name} {store.era}", values)
    return found | made[part]


def _marks(files: Sequence[FileChange]) -> Marks:
    code = [file for file in files if is_code(file.path)]
    put_back = {fingerprint(line.text) for file in code for line in file.added} | {0}
    marks = {file.path: {fingerprint(line.text) for line in file.removed} - put_back for file in code}
    return {path: sorted(found) for path, found in marks.items() if found}


def _excerpt(files: Sequence[FileChange]) -> str:
    shown = []
    ranked = sorted((f for f in files if f.removed), key=lambda f: (not is_code(f.path), is_test(f.path)))
    for file in ranked[:SHOWN_FILES]:
        lines = [line.text.rstrip() for line in file.removed if line.text.strip()]
        if len(lines) > SHOWN_LINES:
            lines = [line for line in lines if fingerprint(line)] or lines
        if lines:
            shown.append(f"Removed from {file.path}:")
            shown += [f"-{line[:SHOWN_WIDTH]}" for line in lines[:SHOWN_LINES]]
        if len(lines) > SHOWN_LINES:
            shown.append(f"(and {len(lines) - SHOWN_LINES} more lines)")
    if len(ranked) > SHOWN_FILES:
        shown.append(f"(and lines in {len(ranked) - SHOWN_FILES} more files)")
    return printable("\n".join(shown))

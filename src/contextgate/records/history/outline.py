"""All that history could say about any path or line, in rough."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from contextgate.records.history.indexing import from_column
from contextgate.records.history.lines import is_code
from contextgate.records.history.messages import Sort
from contextgate.records.history.names import later_names
from contextgate.records.history.reverts import undone_by
from contextgate.records.history.view import LINKED_FIXES, LINKED_REVERTS, HistoryView


class RemovedLines(NamedTuple):
    """The marks of what a commit removed. Half of them, or of those outside tests, are `fewest` lines."""

    marks: frozenset[int]
    fewest: int


def linked_commits(view: HistoryView) -> dict[str, set[str]]:
    """The files that each revert, removal or fix may be linked to, by its id."""
    store = view._store
    standing = {revert.sha for revert, cancelled in view._reverts.items() if not cancelled}
    reverts, fixes = defaultdict(list), defaultdict(list)
    rows = store._rows("position, sha, sort, path", "JOIN touches USING (n) WHERE sort > 0")
    for _, sha, sort, column in reversed(rows):
        if sha in standing:
            reverts[from_column(column)].append(sha)
        elif sort in (Sort.REMOVAL, Sort.FIX) and is_code(from_column(column)):
            fixes[from_column(column)].append((sort, sha))
    linked = defaultdict(set)
    for path in {*reverts, *fixes}:
        best = [sha for _, sha in sorted(fixes[path], key=lambda fix: -fix[0])[:LINKED_FIXES]]
        names = later_names(store, path)
        for sha in reverts[path][:LINKED_REVERTS] + best:
            linked[f"commit:{sha[:12]}"].update(names)
    return linked


def removed_lines(view: HistoryView, named: Iterable[str]) -> list[RemovedLines]:
    """What reverts took out, and the commits that start with one of the `named` prefixes."""
    others = [commit for prefix in named for commit in view._starting_with(prefix)]
    removals = (undone.removal for undone in (*view._undone, *undone_by(view._store, others)))
    return [RemovedLines(one.marks, (len(one.outside_tests or one.marks) + 1) // 2) for one in removals]

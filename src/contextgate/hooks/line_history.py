"""Chooses the commits to tell an agent about as it edits some lines.

Nobody asked for them, and an agent makes many edits. So of all that is ranked for a packet, only a commit
that wrote those very lines and says why gets through, or a revert in their function.
`light_look` rules that out without the index, so a change to either is a change to both.
"""

from collections.abc import Container, Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from contextgate.history.messages import Sort, reason
from contextgate.history.sorting import says_it_fixes
from contextgate.history.store import Commit
from contextgate.models import Target
from contextgate.paths import is_code, is_test
from contextgate.ranking import Ranked
from contextgate.records.index import Index

if TYPE_CHECKING:
    from contextgate.packets import ContextItem

MAX_COMMITS = 3
LEAST_REASON = 60  # characters


def has_line_history(path: str) -> bool:
    """Whether it is code outside tests. A notebook is left out: its lines are not those of its cells."""
    return is_code(path) and not (is_test(path) or path.endswith(".ipynb"))


def history_of(index: Index, places: Sequence[Target], told: Container[str | None]) -> list["ContextItem"]:
    """The best few commits behind the places, apart from those that the agent was `told` of."""
    from contextgate.records.relevance import Relevance

    relevance = Relevance(index, places)
    if not (history := relevance.history):
        return []
    commits = {commit.id: commit for commit in history.commits.values()}
    ranked = (one for one in relevance.ranked if one.is_commit)
    best = [one for one in ranked if _is_worth_telling(one, commits[one.source])][:MAX_COMMITS]
    if not (new := [one for one in best if one.source not in told]):
        return []
    from contextgate.packets.commits import commit_items

    return commit_items(history, [one._replace(detail="full") for one in new], datetime.now(UTC))


def _is_worth_telling(one: Ranked, commit: Commit) -> bool:
    """Goes by what the clues state, since their strengths are tuned for packets."""
    exact = {clue.signal for clue in one.clues if clue.is_exact}
    if commit.sort is Sort.REVERT and "revert" in exact:
        return True
    return "blame" in exact and is_telling_author(commit)


def is_telling_author(commit: Commit) -> bool:
    """Whether a commit is narrow and says why. The files of a sweep are not kept."""
    return bool(commit.files) and (
        commit.sort is Sort.REVERT
        or len(reason(commit.message)) > LEAST_REASON
        or says_it_fixes(commit.message)
    )

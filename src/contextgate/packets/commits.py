"""A commit as an item: its date, subject and reason, its lines nearest the place, and its tests."""

from collections.abc import Sequence
from datetime import datetime

from contextgate.history.clues import Clues
from contextgate.history.excerpts import nearest_lines
from contextgate.history.messages import CUT, reason, without_number
from contextgate.history.store import Commit
from contextgate.models import Record, receipt_for
from contextgate.packets.items import ContextItem
from contextgate.paths import is_code, is_test
from contextgate.ranking import COMMITS, Ranked
from contextgate.text import one_line, some
from contextgate.validation import unchecked

FULL_REASON = 900  # characters
BRIEF_REASON = 200
MIN_SHARE = 0.55  # of the best one's evidence, for a brief item to have its reason


def commit_items(history: Clues, chosen: Sequence[Ranked], now: datetime) -> list[ContextItem]:
    commits = {commit.id: commit for commit in history.commits.values()}
    # Those that only recency speaks for can rank ahead, so count among the chosen.
    pairs = ((commits[one.source], one._replace(rank=rank)) for rank, one in enumerate(chosen, 1))
    shown = [  # one that was reverted gets one line only
        (commit, one._replace(detail="brief", share=0) if commit.sha in history.reverted else one)
        for commit, one in pairs
    ]
    full = (commit for commit, one in shown if one.detail == "full" and commit.id in history.anchors)
    lines = nearest_lines(history.store, {commit: history.anchors[commit.id] for commit in full})
    return [
        _item(commit, one, lines.get(commit.id, ""), history.reverted.get(commit.sha), now)
        for commit, one in shown
    ]


def _item(commit: Commit, one: Ranked, lines: str, revert: Commit | None, now: datetime) -> ContextItem:
    title = one_line(commit.subject, 300) or "(no message)"
    date, fate = f"{commit.date:%Y-%m-%d}", f" (reverted by {revert.id})" if revert else ""
    why, is_full = reason(commit.message, BRIEF_REASON), one.detail == "full"
    if is_full or (one.share >= MIN_SHARE and one.rank <= COMMITS[0].most):
        brief = f"{date} {title}" + (f" — {why}" if why else "")
    else:  # weak clues earn the subject alone
        brief = f"{date} {one_line(without_number(title), 80)}{fate}" + (f" {CUT}" if why else "")
    tests = [path for path in commit.files if is_test(path) and is_code(path) and "testdata/" not in path]
    others = [path for path in commit.files if is_code(path) and not is_test(path)]
    changed = lines or (f"Changed: {some(others, 3)}" if others else "")
    # The story of a commit that changed many files, or only the lines around, is seldom about this place.
    strengths = {clue.signal: 1 if clue.is_exact else clue.strength for clue in one.clues}
    is_beside = (
        strengths.get("blame", 1) < 1 and max(strengths.get(s, 0) for s in ("message", "revert")) < 0.5
    )
    is_on_topic = commit.files and not is_beside
    full = _joined(
        f"{date} {title}",
        reason(commit.message, FULL_REASON if is_on_topic else FULL_REASON // 3),
        changed,
        f"Tests: {some(tests, 2)}" if tests else "",
    )
    return unchecked(
        ContextItem,
        "history",
        commit.id,
        full if is_full else brief,
        now,
        one.reason,
        summary=brief if is_full else None,
        title=one_line(title, 120),
        receipt=receipt_for(Record(commit.id, "history", "accepted", title, "", commit.date, commit.message)),
        form="full" if is_full else "summary",
    )


def _joined(*parts: str) -> str:
    return "\n".join(filter(None, parts))

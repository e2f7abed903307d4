"""Derives labels from commit messages alone, with none of the matching and ranking that they judge."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from contextgate.git.log import RawCommit
from contextgate.history.messages import subject_of, without_number
from contextgate.paths import is_code, is_test

MAX_FILES = 5
MIN_AGE_S = 30 * 86_400  # an author remembers a newer commit without help

_HASH = re.compile(r"\b[0-9a-f]{7,40}\b")
_PULL = re.compile(r"(?:(?<!\w)#|/pull/)(\d+)")  # `owner/name#12` is another project's
_QUOTES_OTHERS = re.compile(r"<a href=|cherry picked from|\bbackport", re.IGNORECASE)
_SQUASHED = re.compile(r"\(#(\d+)\)$")
_RECORD = re.compile(r"\bADR[- ]?(\d+)", re.IGNORECASE)
_GIVEAWAY = re.compile(rf"{_HASH.pattern}|{_PULL.pattern}|{_RECORD.pattern}(?:/\d+)*", re.IGNORECASE)
_REVERT = re.compile(r'Revert "(.+)"')
_REVERT_UNDONE = re.compile(r'Reapply "(.+)"|Revert "Revert "(.+)""')
_RELAND = re.compile(r're-?land:? "?(.+?)"?', re.IGNORECASE)


class Citation(NamedTuple):
    """A change whose author named what they had to look up: commits by id, or records by reference."""

    change: RawCommit
    needs: frozenset[str]


class Reland(NamedTuple):
    """`by_git` marks a revert of the revert. That mostly restores every byte, so it is the easier sort."""

    change: RawCommit
    revert: RawCommit
    by_git: bool


def source_files(commit: RawCommit) -> list[str]:
    return [path for path in commit.paths if is_code(path) and not is_test(path)]


def task_of(commit: RawCommit) -> str:
    """The subject, less the hashes and numbers that would give the answer away."""
    return _GIVEAWAY.sub("", subject_of(commit.message))


def cited_commits(history: Sequence[RawCommit]) -> Iterator[Citation]:
    """Changes that name, by hash or pull request, an old commit to one of the same source files."""
    by_prefix, pulls = defaultdict(list), defaultdict(list)
    for commit in history:
        by_prefix[commit.sha[:7]].append(commit)
        if squashed := _SQUASHED.search(subject_of(commit.message)):
            pulls[squashed[1]].append(commit)
    # A fork numbers its pull requests afresh, so a number that is used twice names nothing.
    by_pull = {number: commits[0] for number, commits in pulls.items() if len(commits) == 1}
    for change in filter(_is_small_change, history):
        named = [by_pull[number] for number in _PULL.findall(change.message) if number in by_pull]
        for sha in _HASH.findall(change.message):
            named += [commit for commit in by_prefix.get(sha[:7], ()) if commit.sha.startswith(sha)]
        files = set(source_files(change))
        needs = {old.sha for old in named if change.time - old.time > MIN_AGE_S and files & set(old.paths)}
        if needs:
            yield Citation(change, frozenset(needs))


def cited_records(history: Sequence[RawCommit]) -> Iterator[Citation]:
    """Changes that name a decision record by its number."""
    for change in filter(_is_small_change, history):
        if numbers := _RECORD.findall(change.message):
            yield Citation(change, frozenset(f"ADR-{number}" for number in numbers))


def relands(history: Sequence[RawCommit]) -> Iterator[Reland]:
    """Changes that repeat a reverted one's subject, in a file of the revert. `history` is newest first."""
    uses = Counter(map(_subject, history))
    standing: dict[str, RawCommit] = {}
    for commit in reversed(history):
        subject = _subject(commit)
        if undone := _REVERT_UNDONE.fullmatch(subject):
            subject = undone[1] or undone[2]
        elif reverted := _REVERT.fullmatch(subject):
            standing[reverted[1]] = commit
            continue
        elif again := _RELAND.fullmatch(subject):
            subject = again[1]
        revert = standing.pop(subject, None)
        # A subject in common use, such as "Fix tests", does not name one change.
        if revert and uses[subject] <= 3 and set(source_files(commit)) & set(revert.paths):
            yield Reland(commit, revert, by_git=bool(undone))


def _subject(commit: RawCommit) -> str:
    return without_number(subject_of(commit.message)).strip()


def _is_small_change(commit: RawCommit) -> bool:
    """A revert or a backport names its own answer, and a bot quotes the numbers of other projects."""
    return (
        len(commit.parents) == 1
        and 0 < len(source_files(commit)) <= MAX_FILES
        and "revert" not in commit.message.lower()
        and not _QUOTES_OTHERS.search(commit.message)
    )

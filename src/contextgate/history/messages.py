"""Finds the subject, the reason and the reverted commits in a commit's message."""

import re
from enum import IntEnum
from functools import lru_cache

MAX_MESSAGE = 10_000  # characters that are read
CUT = "[…]"
_ROOM_FOR_TWO = 250  # characters, for both the start of a reason and its cause


class Sort(IntEnum):
    """What a commit is to a later reader. The higher, the more it matters."""

    ROUTINE = 0
    RELAND = 1  # takes a revert back
    FIX = 2
    REMOVAL = 3
    REVERT = 4


def words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{pattern})\b", re.IGNORECASE | re.VERBOSE)


CAUSE = words(r"""
    because|since|otherwise|due\ to|so\ that|as\ (?:it|they|this)|to\ (?:avoid|prevent)|caus(?:e[sd]|ing)
    |(?:leads?|led)\ to|result(?:s|ed)\ in|(?:it|which|that)\ (?:broke|breaks|hid|hides|masked|masks)""")
_TARGET = re.compile(
    r"\b(?:revert(?:s|ed|ing)?|roll(?:s|ed)? ?back)(?: of)?(?: commit)?:?\s+([0-9a-f]{7,64})\b", re.IGNORECASE
)
_GIT_REVERT = re.compile(r"This reverts commit\s+\w+(?:,\s+reversing\s+changes made to \w+)?\.?")
# In a squash's list of commits, those that only tended the branch.
_CHORE = re.compile(
    r"""\*\ (\[pre-commit|wip\b|merge\ (branch|remote)|update\ \S+\.\w+$|apply\ suggestions?\ from
      | (\S+\ ){0,2}(lint\w*|typos?|nits?|review|feedback|comments|changelog|tests?)\.?$)""",
    re.IGNORECASE | re.VERBOSE,
)
# With more words it is prose, as in "Root-cause: the pool was shared".
_TRAILER = re.compile(r"decisions?-\w+:|[a-z]+(-[a-z]+)+:(\s+\S+){1,3}$", re.IGNORECASE)
_ROOT_CAUSE = words(r"root[ -]cause")
_SENTENCE_END = re.compile(r"[.!?] |。")
_NUMBERS = re.compile(r" \(#\d+\)")
_TAGS = re.compile(r"^(?:\[[^\]]*\]\s*)+")
_NOT_PROSE = re.compile(
    r"""(
        [a-z-]+-by:\s | (refs?|cc|see|bug|issue|pr):?\s+\S+$ | \(cherry\ picked | conflicts:
      | --HG-- | branch\ : | for\ more\ information,\ see\ \S+$
      | (fix(e[sd])?|close[sd]?|resolve[sd]?|reverts):?\s+[\w:./-]*[\#/]\d+\.?$ | https?://\S+$
      | \W{0,4}generated\ with | [-=]{3,} | \#+(\ \S+){1,4}$ | <!-- | [-*]\ \[[ x]\] | (\*\ )?revert\ ".*"$
    )""",
    re.IGNORECASE | re.VERBOSE,
)


def subject_of(message: str) -> str:
    return message.lstrip().partition("\n")[0].strip()


def prose(body: str) -> list[str]:
    """The lines that a person wrote to explain, without trailers, links and git's own words."""
    kept = []
    for paragraph in _GIT_REVERT.sub("", body).split("\n\n"):
        lines = [
            line for line in map(str.strip, paragraph.splitlines()) if line and not _NOT_PROSE.match(line)
        ]
        kept += [] if all(map(_TRAILER.match, lines)) else lines
    return kept


@lru_cache(maxsize=4096)  # each packet asks for those of all the commits of its files
def reason(message: str, limit: int = MAX_MESSAGE) -> str:
    """The prose of the body, in about `limit` characters. Every cut is marked.

    It is cut from the end, but a late sentence that names a cause is kept, with the one before it.
    """
    subject, _, body = message[:MAX_MESSAGE].strip().partition("\n")
    repeated = f"* {without_number(subject.strip())}"  # as a squash lists its first commit
    paragraphs = (
        one for one in body.split("\n\n") if one.strip() != repeated and not _CHORE.match(one.strip())
    )
    text = " ".join(prose("\n\n".join(paragraphs)))
    if len(text) <= limit * 1.1:
        return f"{text} {CUT}" if len(message) >= MAX_MESSAGE else text
    cause = _ROOT_CAUSE.search(text) or CAUSE.search(text)
    if not cause or cause.end() < limit * 0.9 or limit < _ROOM_FOR_TWO:
        return f"{_start_of(text, limit)} {CUT}"
    stops = [0, *(stop.end() for stop in _SENTENCE_END.finditer(text, 0, cause.start()))]
    start = next((stop for stop in stops[-2:] if cause.end() - stop < limit * 0.5), None)
    start = text.rfind(" ", 0, cause.start() - limit // 4) + 1 if start is None else start
    late = _start_of(text[start:], limit * 2 // 3, at_least=cause.end() - start)
    ending = "" if start + len(late) == len(text) else f" {CUT}"
    return f"{_start_of(text[:start], limit - len(late))} {CUT} {late}{ending}"


def _start_of(text: str, limit: int, at_least: int = 0) -> str:
    """Whole sentences if they fill half of the room, or else whole words."""
    if len(text) <= limit:
        return text.rstrip()
    stops = [stop.start() + 1 for stop in _SENTENCE_END.finditer(text, max(limit // 2, at_least), limit + 1)]
    return text[: stops[-1] if stops else max(text.rfind(" ", 0, limit), limit // 2)]


def without_number(subject: str) -> str:
    """A forge adds the pull request's number as it merges."""
    return _NUMBERS.sub("", subject)


@lru_cache(maxsize=4096)
def without_tags(subject: str) -> str:
    """A subject as it was before a backport put the branch in brackets before it, or a forge its number."""
    return _TAGS.sub("", without_number(subject))


def undone_subject(message: str) -> str:
    """The subject of the revert that this message takes back in git's own words, without numbers."""
    verb, _, quoted = without_number(subject_of(message)).partition(' "')
    return f'Revert "{quoted}' if verb == "Reapply" else quoted.removesuffix('"')


def reverted_commits(message: str) -> list[str]:
    """The ids, perhaps shortened, of the commits that the message says it reverts."""
    return [sha.lower() for sha in _TARGET.findall(message[:MAX_MESSAGE])]

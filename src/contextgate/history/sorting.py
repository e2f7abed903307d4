"""Tells from a commit's message whether it is worth remembering."""

import re
from functools import lru_cache

from contextgate.history.messages import CAUSE, MAX_MESSAGE, Sort, prose, subject_of, without_number, words

# What may come before the verb: "[tsdb]", "fix(db):", "PROJ-12", an emoji.
_LABEL = re.compile(
    r"\W{0,4} (\[[^\]]{1,40}\] | [\w./*,()\ -]{1,40}!?:(?=\s) | [a-z]{2,10}-\d+ | \#\d+) \W{0,4} | \W{1,4}",
    re.IGNORECASE | re.VERBOSE,
)
# Contracts revert, transactions roll back and editors undo, so those words need the right company.
_REVERTS = words(r"""
    (?:(?:partial(?:ly)?|partly|temporar(?:y|ily)|manual(?:ly)?|auto(?:mat(?:ed|ic(?:ally)?))?|emergency)\ )?
    (?: revert(?:s|ed|ing)? (?!\ (?:if|when|on|unless|button|reason)\b)
      | back(?:s|ed|ing)?\ ?out
      | (?:undo|roll(?:s|ed|ing)?[ -]?back)
        (?=\ ["'\#] | (?:\ of)?:?\ (?=[a-f]*\d)[0-9a-f]{7,64}\b | \ of\ (?:["'\#]|change|cl\b|pr\b)
          | .{0,40}\b(?:commit\ [0-9a-f]{7}|change\b|accidental|previous))
    )""")
_MAY_UNDO = re.compile(r"revert|back|undo|re-?appl|re-?land")  # most subjects need no closer look
_RELANDS = words(r"re-?(?:appl(?:y|ied)|land(?:ed)?)|un-?revert|undo\ revert")
_REMOVES = words(r"""
    remov(?:e[sd]?|ing)|drop(?:s|ped)?|delet(?:e[sd]?)|disabl(?:e[sd]?)|stop(?:s|ped)?|do\ not|don'?t|never
    |no\ longer|get\ rid|turn\ off|(?:rip|take)\ (?:\S+\ ){0,4}out|undo|roll(?:s|ed)?[ -]?back""")
_FIXES = words(r"(?:bug|hot)?fix(?:e[sd]|ing)?|avoid(?:s|ed)?|prevent(?:s|ed)?|work\ ?around|guard")
_REMOVES_OR_FIXES = re.compile(f"{_REMOVES.pattern}|{_FIXES.pattern}", re.VERBOSE)
_ROUTINE = words(r"""
    typos?|spelling|grammar|wording|docs?|documentation|docstrings?|javadoc|comments?|readme|changelog|links?
    |lint(?:er|ing)?|flake8|flakes|pep8|checkstyle|style|format(?:ting)?|whitespace|indent(?:ation)?|warnings?
    |unused|dead\ code|obsolete|imports?|bump|deps|clean\ ?up|wip
    |^merge|(?:bad|after)\ merge|merge\ (?:conflicts?|errors?)""")
_TIDIES = words(r"""
    ^(?:chore|style|docs?|tests?|ci|build)(?=[(:!]) | refactor\w*|renam\w+|mov(?:e[sd]?|ing)|reorgani\w+
    |clean\ ?ups?|cosmetic|typos?|comments?|lint\w*|whitespace|(?:re)?formatting|annotat\w+|typing|mypy
    |bump""")
# A reason may follow without "because": "Remove the retry, it charged twice", "... (hid a race)".
_ASIDE = re.compile(r"([,;:] | [-\u2013\u2014]+ | \()(it|it's|they|this|hid|hides|broke|breaks) \w")
_HARM = words(r"race|deadlocks?|hangs?|crash(?:es)?|leaks?|broke|breaks|slow|unsafe|flaky")
_FAULT = words(r"""
    rac(?:e[sd]?|y)|deadlock(?:s|ed)?|hangs?|hung|crash(?:e[sd])?|leak(?:s|ed)?|segfaults?|panic(?:s|ked)?
    |regression|corrupt(?:s|ed|ion)?|data\ loss|CVE-\d+""")
_SAYS_REVERTS = re.compile(
    r"""(?:^|(?<=[.!]\ )) (?: This\ reverts\ commit
      | (?:This\ (?:reverts|rolls\ back)|Reverts|Rolls\ back|(?:Automated\ r|R)ollback\ of)
        \ (?:commit\ )?(?=[a-f]*\d)[0-9a-f]{7,64}\b )""",
    re.MULTILINE | re.VERBOSE,
)
_UNDOES = re.compile(r"undo the (?!.*\b(?:when|on|if|after|before|in case)\b)")  # not what an editor does
# In any language: a second clause of some length.
_CLAUSE = re.compile(r"(?:\S+ ){2}\S*(?:[,;:]| [-\u2013\u2014(]) ?(?:\S+ ){2}|\w{2}[\u3001\uff0c\uff1a]\w{3}")
_SQUASHED = re.compile(r"^(\* |[ -]*Revert \"|Squashed commit)", re.MULTILINE)
_MISPLACED = words(r"""
    (?:accidental|wrong|mistaken)ly\ (?:committ?ed|included) | accidental\ commit
    | (?:committ?ed|included)\ (?:by\ (?:accident|mistake)|accidentally) | revert\w*\ (?:\w+\ )?unrelated
    | wrong\ branch | (?:should\ go|belongs?|will\ apply)\ (?:in|on|to)\ (?:\S+\ ){1,3}branch""")
_BECAUSE = re.compile(
    r"\b(?:porque|pois|weil|parce qu|perch[eé]|omdat|poniewa[zż]|eftersom|fordi|потому|так как|çünkü)"
    r"|ため|ので|因为|因為|때문"
)
_PULL_REQUEST = re.compile(r"\(#\d+\)$")


def classify(message: str) -> Sort:
    subject, _, body = message[:MAX_MESSAGE].strip().partition("\n")
    subject = subject[:300].lower()
    if _MAY_UNDO.search(subject) and (sort := _undoing(subject)):
        return sort
    if ("evert" in body or "back" in body) and _reverts_as_a_whole(subject, body):
        return Sort.REVERT
    if not _REMOVES_OR_FIXES.search(subject):
        return Sort.ROUTINE
    cause = CAUSE.search(subject) or _ASIDE.search(subject)
    deed = subject[: cause.end()] if cause else subject  # its reason may well speak of warnings or links
    if not (cause or (body and _explains(body))) or _ROUTINE.search(deed):
        return Sort.ROUTINE
    if any(_UNDOES.match(rest) for rest in _without_labels(deed)):
        return Sort.REVERT
    if any(_REMOVES.match(rest) for rest in _without_labels(subject)):
        return Sort.REMOVAL
    return Sort.FIX if _FIXES.search(subject) else Sort.ROUTINE


@lru_cache(maxsize=4096)  # each packet asks of all the commits of its files
def says_it_tidies(message: str) -> bool:
    """Whether the subject says that the commit only moves, renames, documents or tests."""
    return bool(_TIDIES.search(subject_of(message)[:300]))


def _reverts_as_a_whole(subject: str, body: str) -> bool:
    """A squash lists the messages of a whole branch, where a revert only took back the branch's own work."""
    if not (said := _SAYS_REVERTS.search(body)):
        return False
    before = body[: said.start()].strip()
    return not before or not (_SQUASHED.search(before) or _PULL_REQUEST.search(subject))


def _without_labels(subject: str) -> list[str]:
    """The subject, and what is left of it as each label in front is taken off."""
    stages = [subject]
    while len(stages) < 4 and (label := _LABEL.match(stages[-1])):
        stages.append(stages[-1][label.end() :])
    return stages


def _undoing(subject: str) -> Sort:
    """A revert of a revert brings the code back, and a revert of that takes it out again."""
    for rest in _without_labels(subject):
        if _RELANDS.match(rest):
            return Sort.RELAND
        if verb := _REVERTS.match(rest):
            undone = rest[verb.end() :].lstrip(" :\"'").removeprefix("the ")
            return Sort.RELAND if _undoing(undone) is Sort.REVERT else Sort.REVERT
    return Sort.ROUTINE


def _explains(body: str) -> bool:
    """Whether there is an explanation, as against a list of what was done."""
    lines = prose(body)
    if any(line.startswith(("* ", "- ")) for line in lines[:1]):
        return bool(CAUSE.search(" ".join(lines)))
    text = " ".join(lines)
    return len(text.split()) >= 4 or bool(CAUSE.search(text) or _HARM.search(text))


def says_it_fixes(message: str, *, with_reason: bool = False) -> bool:
    """Whether the commit presents itself as the cure for a fault: by its subject, or by the harm it names."""
    subject, _, body = message[:MAX_MESSAGE].strip().partition("\n")
    subject = subject[:300].lower()
    cause = CAUSE.search(subject) or _ASIDE.search(subject)
    if _ROUTINE.search(subject[: cause.end()] if cause else subject) or _undoing(subject):
        return False
    if not (_FIXES.search(subject) or _FAULT.search(subject) or _FAULT.search(" ".join(prose(body)))):
        return False
    return not with_reason or bool(cause) or _explains(body)


def says_why(message: str) -> bool:
    """Whether the commit gives a reason, in whatever language, for more than tidying up."""
    subject, _, body = message[:MAX_MESSAGE].strip().partition("\n")
    subject = without_number(subject[:300].lower())
    cause = CAUSE.search(subject) or _ASIDE.search(subject) or _CLAUSE.search(_without_labels(subject)[-1])
    if _ROUTINE.search(subject[: cause.end()] if cause else subject):
        return False
    text = " ".join(prose(body))
    is_unspaced = sum(letter > "\u0e00" for letter in text[:100]) >= 6  # Chinese, Japanese, Thai
    return (
        bool(cause or _BECAUSE.search(subject) or _HARM.search(text)) or is_unspaced or len(text.split()) >= 3
    )


def says_it_was_misplaced(message: str) -> bool:
    """Whether a revert says that the code was committed by accident or in the wrong place."""
    return bool(_MISPLACED.search(" ".join(re.sub(r'".*"', "", message[:MAX_MESSAGE]).split())))

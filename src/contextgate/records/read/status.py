"""Reads a status from the words that teams use for it, and tells it from the remarks around it."""

import re
from functools import lru_cache
from operator import itemgetter

from contextgate.models import Kind, Status
from contextgate.records.read.dates import ANY_DATE, date_order
from contextgate.records.read.markup import unwrap
from contextgate.records.read.succession import CLAUSE_END, IN_PART, is_said_to_be_superseded

_WORDS: dict[Status, str] = {
    "superseded": r"super[sc]eded|replaced|obsoleted by|ersetzt|abgelöst|remplacée?|reemplazad[oa]"
    r"|sub?stitu[ií]d[oa]|sostituit[oa]|vervangen|zastąpion\w|заменен\w*|заменён|置換|置き換え|取代|대체"
    r"|替代|撤销",
    "rejected": r"rejected|declined|reverted|reversed|withdrawn|abandoned|cancell?ed|refused|denied|dropped"
    r"|rolled back|not (?:accepted|approved|adopted)(?! yet)|won.?t (?:do|fix|implement)|never implemented"
    r"|abgelehnt|verworfen|nicht (?:akzeptiert|angenommen)|rejetée?|refusée?|odrzucon\w"
    r"|rechazad[oa]|rejeitad[oa]|rifiutat[oa]|afgewezen|отклон\w+|却下|不採用|撤回|拒绝|거부"
    r"|否决|기각",
    "deprecated": r"deprecated|obsolete|retired|outdated|archived|inactive|veraltet|obsolète|dépréciée?"
    r"|no longer \w+|not active|überholt|obsolet[oa]|устарел\w*|廃止|非推奨|废弃|弃用|폐기|作废",
    "proposed": r"proposed|proposal|draft|pending|provisional|review|discussion|wip|in progress|open|deferred"
    r"|postponed|on hold|not yet \w+|not \w+ yet|under consideration|(?:not ?|un)implemented|undecided"
    r"|planned|not (?:decided|agreed|final)|to be (?:accepted|approved|decided)"
    r"|awaiting (?:approval|decision)"
    r"|not started|vorgeschlagen|vorschlag|entwurf|proposée?|proposition|en cours|en attente"
    r"|brouillon|propuest[oa]|propost[oa]|borrador|voorgesteld|proponowan\w|未(?:承認|接受)"
    r"|предлож\w+|черновик|提案|検討中|草案|提议|제안|待定|待确认|未采用|보류|pendiente|pendente|offen",
    "accepted": r"accepted|approved|adopted|implemented|implementable|decided|agreed|active|final"
    r"|done|completed?|merged|resolved|shipped|published|committed|locked|confirmed"
    r"|akzeptiert|angenommen|beschlossen"
    r"|acceptée?|approuvée?|adoptée?|validée?|aceptad[oa]|aprobad[oa]|aceit[oa]|zaakceptowan\w"
    r"|aprovad[oa]|accettat[oa]|geaccepteerd|принят\w*|承認|採用|採択|受理|接受|采纳|승인|채택"
    r"|entschieden|umgesetzt|aktiv|gültig|vigente|implementad[oa]|decidid[oa]|ac?tiv[oa]|действует|реализован\w*"
    r"|采用|生效|已(?:决定|确认|实施|通过)|確定|決定済|확정",
}
_STATUS = re.compile("|".join(f"(?<![a-z])(?P<{name}>{words})(?![a-z])" for name, words in _WORDS.items()))
_SIGNS: dict[str, Status] = {"✅": "accepted", "❌": "rejected"}
_NOISE = re.compile(r"~~[^~\n]*~~|\]\([^)\n]{0,500}\)|^[ \t]*[-*] \[ \].*|\[x\] ", re.MULTILINE)
_NO_SUCCESSOR = re.compile(r"super[sc]eded[ -]by[ *_:]*+(?:none\b|n/a\b|[-–—]+ *$|\s*\Z)", re.MULTILINE)
_LINK = re.compile(r"\[[^\[\]]*\]\([^)\n]{0,500}\)")
_DATED_STEP = re.compile(r"(?<=\d)\)?(?:[,;]| and(?: then)?) ")
_CHOSEN = re.compile(r"\*\*([^*]+)\*\*")
_MENU_MARKS = re.compile(r"[|/]|,[^,]*,")
# "Dropped support for X" starts a sentence, where "Dropped in 2.0" gives a status.
_SENTENCE = re.compile(r" (?!(?:by|in|on|as|at|with|after|since|because|due|and|durch|am|par|por)\b)[a-z]")
_DECORATION = re.compile(r"[\W\d_]*+(?:(?:on|since|as of) 0[\W_]*+)?")
# Words that would be a status, but for those beside them.
_NOT_SO = re.compile(
    r"\b(?:(?:\w+ )?to|will|would|may|might|could|should) (?:\w+ )?be (?:super[sc]eded|replaced|deprecated)\b"
    r"|\b(?:not|never) (?:super[sc]eded|replaced|deprecated|rejected)\b"
    r"|\bproposal (?:was )?(?=accepted|approved|rejected|declined|withdrawn)"
)
_AFTER_A_STATUS = re.compile(
    r"(?:\W*+(?:on|in)\b)?\W*+(?:(?:by|see|durch|par|por)\b.*|(?:[a-z]{1,3}-?)?\d[\d.]*\W*)?"
)
_JOINED_WORDS = re.compile(r"\b(not|in|on|under|rolled|yet)[-_](?=[a-z])")
# How far the work after an incident has come, which says nothing of whether its lessons hold.
_PROGRESS = re.compile(
    r"\b(?:in progress|wip|open|pending|ongoing|on hold|deferred|postponed|not (?:yet )?\w+(?: yet)?|inactive"
    r"|no longer \w+|archived|planned|rolled back|reverted)\b"
)


@lru_cache(maxsize=64)  # most records say the same
def read_status(text: str, kind: Kind = "decision") -> Status:
    """The status that a field or a section states. A later line can move it on, as in a log."""
    statement = _NO_SUCCESSOR.sub("", _NOISE.sub(" ", unwrap(text[:2000]).lower()))
    statement = _NOT_SO.sub("", _JOINED_WORDS.sub(r"\1 ", statement))
    if kind == "incident":
        statement = _PROGRESS.sub("accepted", statement)
    status: Status = "unknown"
    has_date = False
    for line, is_dated in _in_order([*map(_step_in_row, _DATED_STEP.sub("\n", statement).split("\n"))]):
        stated = _status_in(line)
        can_move = status in ("proposed", "accepted") and stated not in ("proposed", "unknown")
        if status == "unknown" or (is_dated and has_date) or (can_move and _is_next_step(line)):
            status, has_date = stated, is_dated
    return status


def starts_with_status(text: str) -> bool:
    """Whether the text is a status, perhaps with a date or a successor, and not a sentence or a title."""
    return _is_next_step(_JOINED_WORDS.sub(r"\1 ", text.lower()))


def is_only_status(text: str) -> bool:
    """Whether the text says nothing but a status, perhaps with its date or its successor."""
    words = re.sub(r"^\W*(?:status\W+)?(?:partially |partly |now )?", "", ANY_DATE.sub("", text.lower()))
    found = _STATUS.match(_JOINED_WORDS.sub(r"\1 ", words))
    return bool(found and _AFTER_A_STATUS.fullmatch(words, found.end()))


def _step_in_row(line: str) -> str:
    """Of a dated row of a table, only the date and the status, whichever columns they are in."""
    day = ANY_DATE.search(line) if line.lstrip().startswith("|") else None
    cells = [cell for cell in line.split("|") if day and is_only_status(cell)]
    return f"{day[0]} {cells[0].strip()}" if day and cells else line


def _in_order(lines: list[str]) -> list[tuple[str, bool]]:
    """Each line, and whether it is a dated step. Those change places until the latest is last."""
    dated = [(date_order(line), line) for line in lines]
    steps = [
        (day, line)
        for day, line in dated
        if day and _status_in(line) != "unknown" and _is_next_step(line, is_dated=True)
    ]
    is_newest_first = bool(steps) and steps[0][0] > steps[-1][0]
    ordered = iter(sorted(steps[::-1] if is_newest_first else steps, key=itemgetter(0)))
    return [(next(ordered)[1], True) if pair in steps else (pair[1], False) for pair in dated]


def _status_in(line: str) -> Status:
    names = [name for match in _STATUS.finditer(line) for name in _WORDS if match[name]]
    if len(set(names)) > 2 and _MENU_MARKS.search(line):  # a template's choices, one perhaps in bold
        chosen = [words for words in _CHOSEN.findall(line) if _STATUS.fullmatch(words)]
        return _status_in(chosen[0]) if len(chosen) == 1 else "unknown"
    names = names or [status for sign, status in _SIGNS.items() if sign in line]
    if not names or (line.startswith(">") and '"' in line):
        return "unknown"
    status = names[-1] if "→" in line or "->" in line else names[0]
    return "superseded" if status == "accepted" and is_said_to_be_superseded(line) else status


def _is_next_step(line: str, *, is_dated: bool = False) -> bool:
    """Whether the line starts with a status, and is not a remark such as "Implemented by: ..."."""
    line = ANY_DATE.sub("0", line)
    found = _STATUS.search(line)
    if not found or not _DECORATION.fullmatch(line, 0, found.start()):
        return False
    is_aside = not is_dated and found["accepted"] and re.match(r"\W*(by|in)\b", line[found.end() :])
    return not is_aside and not _SENTENCE.match(line, found.end())


def is_superseded_in_part(text: str) -> bool:
    clauses = (CLAUSE_END.split(line)[0] for line in _LINK.sub("", text[:2000].lower()).split("\n"))
    return any(_status_in(clause) == "superseded" and IN_PART.search(clause) for clause in clauses)


def status_of_folder(file: str) -> Status:
    """The status that the file's folder gives, as `accepted/` and `proposals-rejected/` do."""
    folder = file.rpartition("/")[0].rpartition("/")[2]
    word = folder.rpartition("-")[2]
    return read_status(word) if word.lower().endswith(("ed", "done", "draft", "withdrawn")) else "unknown"

"""Reads a status, and who supersedes whom, from the words that teams use for them."""

import re
from urllib.parse import unquote

from contextgate.models import Status

_WORDS: dict[Status, str] = {
    "superseded": r"super[sc]eded|replaced|obsoleted by|ersetzt|abgelöst|remplacée?|reemplazad[oa]"
    r"|su[b]?stitu[ií]d[oa]|vervangen|заменен\w*|заменён|置換|置き換え|取代|대체",
    "rejected": r"rejected|declined|reverted|withdrawn|abandoned|cancell?ed|refused|denied|dropped"
    r"|rolled back|not (?:accepted|approved|adopted)|won.?t (?:do|fix)|abgelehnt|verworfen|rejetée?|refusée?"
    r"|rechazad[oa]|rejeitad[oa]|rifiutat[oa]|afgewezen|отклон\w+|却下|不採用|撤回|拒绝|거부",
    "deprecated": r"deprecated|obsolete|retired|outdated|archived|inactive|veraltet|obsolète|dépréciée?"
    r"|obsolet[oa]|устарел\w*|廃止|非推奨|废弃|弃用|폐기",
    "proposed": r"proposed|proposal|draft|pending|provisional|review|discussion|wip|in progress|open|deferred"
    r"|postponed|on hold|not yet \w+|vorgeschlagen|entwurf|proposée?|brouillon|propuest[oa]|propost[oa]"
    r"|borrador|voorgesteld|предлож\w+|черновик|提案|検討中|草案|提议|제안",
    "accepted": r"accepted|approved|adopted|(?<!not )implemented|implementable|decided|agreed|active|final"
    r"|done|completed?|merged|akzeptiert|angenommen|acceptée?|approuvée?|aceptad[oa]|aprobad[oa]|aceit[oa]"
    r"|aprovad[oa]|accettat[oa]|geaccepteerd|принят\w*|承認|採用|採択|受理|接受|采纳|승인|채택",
}
_STATUS = re.compile("|".join(f"(?<![a-z])(?P<{name}>{words})(?![a-z])" for name, words in _WORDS.items()))
_NOISE = re.compile(r"~~[^~\n]*~~|\]\([^)\n]{0,500}\)|^[ \t]*[-*] \[ \].*", re.MULTILINE)
_DECORATION = re.compile(r"[\W\d_]*")
_SUPERSEDED_BY = re.compile(
    r"(?:super[sc]eded|replaced|obsoleted)[\s*_-]{1,5}(?:by|in|with)\b(.{0,400})", re.IGNORECASE | re.DOTALL
)
_SUPERSEDES = re.compile(r"\b(?:super[sc]edes|replaces|obsoletes)\b(.*)", re.IGNORECASE)
_CLAUSE_END = re.compile(r"(?<!\d)\. |;|。|\bsee\b")  # but not the dot in `[9. Title]`
_IN_PART = re.compile(r"\bpart(?:ly|ial|s? of)|\bin part\b|一部|部分", re.IGNORECASE)
_REFERENCE = re.compile(
    r"\[\[(?P<wiki>[^\]|#\n]{1,200})[^\]\n]{0,200}\]\]"
    r"|\[(?P<label>[^\[\]\n]{0,300})\]\((?P<target>[^)\n]{1,500})\)"
    r"|(?P<name>(?<![\w./-])[\w./-]{1,200}\.(?:md|rst|adoc)\b|\b(?!and )[A-Za-z]{2,4}[-_ ]?#?\d[\d-]*+(?<!-)"
    r"|(?<![\w#/.-])(?!\d\d? (?!and)[a-z])\d{1,8}(?:-[^\W\d][\w-]*)?(?![\w-]))"  # not "2 queues"
)


def read_status(text: str) -> Status:
    """The status that a field or a section states. A later line can move it on, as in a log."""
    status: Status = "unknown"
    for line in _NOISE.sub(" ", text[:2000].lower()).split("\n"):
        found = list(_STATUS.finditer(line))
        names = [name for match in found for name in _WORDS if match[name]]
        is_menu = len(set(names)) > 2 or (line.startswith(">") and '"' in line)
        if not names or is_menu:
            continue
        is_aside = names[0] == "accepted" and re.match(r"\W*(by|in)\b", line[found[0].end() :])
        leads = _DECORATION.fullmatch(line, 0, found[0].start()) and not is_aside
        if status == "unknown" or (leads and names[0] != "proposed" and status in ("proposed", "accepted")):
            status = names[-1] if "→" in line or "->" in line else names[0]
            if status == "accepted" and _SUPERSEDED_BY.search(line) and not _IN_PART.search(line):
                status = "superseded"
    return status


def status_of_folder(file: str) -> Status:
    """Some teams sort records into `accepted/` and `proposals-rejected/`."""
    folder = file.rpartition("/")[0].rpartition("/")[2]
    word = folder.rpartition("-")[2]
    return read_status(word) if word.lower().endswith(("ed", "done", "draft")) else "unknown"


def successors_in(text: str) -> list[str]:
    """References after "superseded by"."""
    found = _SUPERSEDED_BY.search(text)
    return references_in(found[1].strip().partition("\n\n")[0]) if found else []


def predecessors_in(text: str) -> list[str]:
    """References after "supersedes", unless only a part is superseded."""
    references = []
    for line in text.split("\n"):
        if (found := _SUPERSEDES.search(line)) and not _IN_PART.search(line):
            references += references_in(_CLAUSE_END.split(found[1])[0])
    return references


def links_in(text: str) -> list[str]:
    """For a status in a language whose "superseded by" is not known."""
    return references_in(text) if "](" in text or "[[" in text else []


def references_in(text: str) -> list[str]:
    """Link targets, wiki links, file names and numbers: whatever may name another record."""
    found = []
    for match in _REFERENCE.finditer(text[:2000]):
        target = unquote(match["target"] or "").strip("<> ").partition("#")[0]
        found.append(match["wiki"] or match["name"] or target or match["label"])
    return [reference for reference in found if reference]

"""Takes from a record what was decided and why, in its own words."""

import re
from collections.abc import Iterator

from contextgate.models import Kind, Status
from contextgate.records.markup import Document, Section, plain

# In UTF-8 bytes, which follow the cost in tokens across scripts far better than words or characters do.
MAX_BYTES = 900
_LEAST_PART = 120

# For each role, its headings, the most telling first.
_HEADINGS = {
    "decision": "decision outcome|decisions?(?! drivers?| makers?| date| status)|chosen \\w+|entscheidung"
    "|décision|decisión|decisão|decisione|besluit|решение|決定|意思決定|决策|决定|결정",
    "abstract": "(?:executive |incident )?summary|abstract|tl;?dr|what happened|zusammenfassung|résumé"
    "|resumen|サマリー?|概要|要約|摘要|요약",
    "proposal": "proposal|proposed \\w+|solution|resolution|recommendation|conclusion|overview",
    "reason": "rationale|justification|reasons?|reasoning|why|begründung|обоснование|理由|根拠",
    "cause": "root causes?|causes?|what went wrong|ursache|causa|причина|根本原因|直接原因|原因|원인",
    "context": "context(?: and problem statement)?|problem(?: statement)?|motivation|background|introduction"
    "|kontext|contexte|contexto|contesto|контекст|コンテキスト|背景|課題|上下文|배경|맥락",
    "lesson": "lessons?(?: learn\\w+)?|prevention|action items|再発防止策?|教訓",
    "status": "status|ステータス",
    "other": "change ?log|table of contents|contents|toc|references|links|authors?|metadata|timeline"
    "|メタデータ|consequences|(?:considered )?(?:options|alternatives)|decision drivers|release signoff.*",
}
_ROLE = re.compile("|".join(f"(?P<{role}>{words})(?![a-z])" for role, words in _HEADINGS.items()))
_WHAT = ("decision", "abstract", "proposal")
_WHY = ("reason", "cause", "context", "abstract")

_NUMBERING = re.compile(r"[\W\d_]*+(?:the )?")
_BOLD_HEADING = re.compile(
    r"^(?:\*\*([^*\n]{2,40})\*\*:?|(Context|Decision|Rationale|Consequences):)", re.MULTILINE
)
_NOT_PROSE = re.compile(
    r"\s*+(?:\||\[[^\]]*\]:|\[!\w+\]|[-=*_]{3,}\s*$|:[\w -]+:|\{[:%]|import \S+ from)"
    r"|[\s*_-]*+(?:status|date|deciders?|authors?|tags|technical story|start date|feature name)[*_]*:",
    re.IGNORECASE,
)
_BULLET = re.compile(r"^\s*+(?:[-*+]|\d{1,3}[.)])\s+(?:\[[ x]\] )?")
_SENTENCE_END = re.compile(r"(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)[.!?;](?= |$)|[。！？]")


def role_of(heading: str, *, exactly: bool = False) -> str | None:
    """What a section with this heading is for."""
    words = _NUMBERING.sub("", heading[:200].lower(), count=1).rstrip("*:： ")
    found = _ROLE.fullmatch(words) if exactly else _ROLE.match(words)
    return found.lastgroup if found else None


def summarize(document: Document, kind: Kind, status: Status, stated: str = "") -> str:
    """`stated` is the summary or description in the front matter, if there is one."""
    if stated and kind not in ("decision", "incident"):
        return _cut(plain(stated), 1024)
    sections = list(_sections(document))
    texts = _by_role(sections)
    opening = _prose(
        [section for section in sections if role_of(section.heading, exactly=True) not in ("status", "other")]
    )
    if kind not in ("decision", "incident"):
        return _cut(opening, MAX_BYTES)
    whats = ("abstract", "context") if kind == "incident" else _WHAT
    what = next((texts[role] for role in whats if role in texts), "") or plain(stated) or opening
    why = next((texts[role] for role in _WHY if role in texts and texts[role][:60] not in what[:500]), "")
    # Why an idea was given up matters more than the idea.
    verdict = texts.get("status", "") if status in ("rejected", "deprecated") else ""
    parts = [
        ("Status: ", verdict if " " in verdict else "", 4),
        ("", what, 9 if status == "rejected" else 3),
        ("Cause: " if kind == "incident" else "Why: ", why, 2),
        ("Lessons: ", texts.get("lesson", "") if kind == "incident" else "", 1),
    ]
    return _share([part for part in parts if part[1]])


def _sections(document: Document) -> Iterator[Section]:
    """The document's sections, with a bold label at the start of a line taken for a heading."""
    for position, section in enumerate(document.sections):
        is_title = position == 1 and not role_of(section.heading, exactly=True)
        heading, level, start = "" if is_title else section.heading, 0 if is_title else section.level, 0
        for label in _BOLD_HEADING.finditer(section.body) if not role_of(heading) else ():
            if role_of(name := label[1] or label[2], exactly=True) not in (None, "status"):
                yield Section(level, heading, section.body[start : label.start()])
                heading, level, start = name, 7, label.end()
        yield Section(level, heading, section.body[start:])


def _by_role(sections: list[Section]) -> dict[str, str]:
    """The prose of each role's outermost section, with its subsections."""
    texts: dict[str, str] = {}
    for position in sorted(range(len(sections)), key=lambda position: sections[position].level):
        section = sections[position]
        role = role_of(section.heading)
        if role is None or role == "other" or role in texts:
            continue
        family = [section]
        for child in sections[position + 1 : position + 20]:
            if child.level <= section.level or role == "status":
                break
            if role_of(child.heading) != "other":
                family.append(child)
        if text := _prose(family):
            texts[role] = text
    return texts


def _prose(sections: list[Section]) -> str:
    """Running text from the first paragraphs and lists, or failing those from a table."""
    body = "\n\n".join(section.body for section in sections)[: 8 * MAX_BYTES]
    lines = [line.lstrip("> ") for line in body.split("\n")]
    kept = [line for line in lines if not _NOT_PROSE.match(line)]
    if not any(kept):
        kept = ["- " + line.strip("| ").replace("|", "–") for line in lines if re.match(r"\|.*\w", line)]
    paragraphs = "\n".join(_BULLET.sub("\n", line) for line in kept).split("\n\n")
    return " ".join(_closed(text) for text in map(plain, paragraphs) if text)


def _closed(text: str) -> str:
    """End a list item or a paragraph so that the next one can follow on the same line."""
    if text.endswith(" because"):
        return text + ":"
    return text + "." if text[-1].isalnum() or text[-1] in '`)]"' else text


def _share(parts: list[tuple[str, str, int]]) -> str:
    """Fit labelled texts into the limit by their weights. What a short one leaves goes to the others."""
    room, weights, cut = MAX_BYTES, sum(weight for *_, weight in parts), {}
    for label, text, weight in sorted(
        parts, key=lambda part: len(part[1].encode(errors="replace")) / part[2]
    ):
        cut[label] = label + _cut(text, max(room * weight // weights - len(label) - 1, _LEAST_PART))
        room, weights = room - len(cut[label].encode(errors="replace")) - 1, weights - weight
    return "\n".join(cut[label] for label, *_ in parts)


def _cut(text: str, limit: int) -> str:
    """Whole sentences where they fill at least half the room."""
    data = text.encode(errors="replace")
    if len(data) <= limit:
        return text
    fits = data[: limit - 3].decode(errors="ignore")
    end = max((found.end() for found in _SENTENCE_END.finditer(text, 0, len(fits) + 1)), default=0)
    if len(fits) // 2 <= end <= len(fits):
        return fits[:end]
    words = fits.rpartition(" ")[0]
    return (words if len(words) > len(fits) * 0.8 else fits) + "…"

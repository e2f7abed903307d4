"""Finds a record's title and fields, wherever its dialect puts them: labels, tables or sections."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain, dropwhile, takewhile

from contextgate.records.read.dates import date_order
from contextgate.records.read.discovery import own_name
from contextgate.records.read.front_matter import key_of
from contextgate.records.read.markup import Document, plain
from contextgate.records.read.summary import role_of

_NAMES = {
    "status": "status state statut estado stato статус ステータス 状態 状态 상태 currentstatus"
    " decisionstatus adrstatus statushistory statuslog",
    "date": "date datum fecha data дата 日付 日期 날짜 created startdate decisiondate creationdate revdate",
    "updated": "updated updatedat lastupdated lastmodified",
    "changelog": "changelog",
    "title": "title titel titre título",
    "supersededby": "supersededby supercededby replacedby obsoletedby deprecatedby successor succeededby"
    " supersededbyadr ersetztdurch remplacépar reemplazadopor",
    "supersedes": "supersedes supercedes replaces obsoletes ersetzt remplace reemplaza",
}
FIELDS = {name: field for field, names in _NAMES.items() for name in names.split()}

_HEAD_LINES, _TAIL_LINES = 40, 8
_LABEL = re.compile(r"[\s>#*+_:-]{0,12}+([^\W\d][\w -]{1,20}+)[*_]{0,2}[:：][:*_]{0,2}(.*)")
_BOLD_LABEL = re.compile(r"[\s>+-]{0,8}\*\*([\w -]{2,20})\*\*(.*)")
_LOOSE_LABEL = re.compile(r"[\s#.]{0,8}+(status|date)(?: [-–—|] | {2}|\t|\s*+$)(.*)", re.IGNORECASE)
_NEXT_LABEL = re.compile(r"(?:<br ?/?>| [|·•] )(?=\W{0,4}\w[\w -]{1,20}\W{0,3}:)")
_CARRIES_ON = re.compile(r"[\s>*_(-]*+(?:(?i:by|see|in favou?r of)\b|→)|[ \t]+[-*] (?![\w *]{2,22}:)")
_DATED = re.compile(r"\s*+[-*+] (?!\W*(?i:date)).*(?:19|20)\d\d")
_AROUND_NAME = re.compile(r"\([^()]*\)|[\W\d_]")
_RELATED = re.compile(r"\W*(?:links|related|references|see also|more information)", re.IGNORECASE)
_CONTEXT_LABEL = re.compile(r"^[\s*_-]{0,6}Context[*_:]{1,4}(.*)", re.MULTILINE | re.DOTALL)
_TABLE_RULE = re.compile(r"[\s|:-]+")


def read_fields(document: Document) -> dict[str, str]:
    """The value of each field that the text states. A section counts before a label."""
    fields: dict[str, str] = {}
    for section in document.sections:
        field = _field_headed(section.heading[:100])
        if field and section.body.strip() and (section.heading.lower() != "state" or len(section.body) < 80):
            fields.setdefault(field, section.body.strip())
    lines = document.prose.strip().split("\n")
    edges = lines[:_HEAD_LINES] + lines[max(_HEAD_LINES, len(lines) - _TAIL_LINES) :]
    for name, value in _labels(edges):
        if (field := FIELDS.get(key_of(name))) and value.strip():
            is_history = field == "status" and date_order(value) and date_order(fields.get(field, ""))
            fields[field] = f"{fields[field]}\n\n{value}" if is_history else fields.get(field, value.strip())
    return fields


@lru_cache(maxsize=1024)
def _field_headed(heading: str) -> str | None:
    return FIELDS.get(_AROUND_NAME.sub("", heading).lower())


def read_title(document: Document) -> str | None:
    """The first heading, unless it is that of an ordinary section, or a label above it gives the title."""
    above = _labels(document.sections[0].body.strip().split("\n")[:_HEAD_LINES])
    if len(document.sections) < 2 or any(FIELDS.get(key_of(name)) == "title" for name, _ in above):
        return None
    first = document.sections[1]
    heading = plain(first.heading[:1000]).rstrip("#").strip()
    is_section = key_of(heading.rstrip(":")) in FIELDS or role_of(heading, exactly=True)
    has_peers = first.level > 1 and any(other.level <= first.level for other in document.sections[2:])
    return (
        None if is_section or (has_peers and role_of(heading) and not re.search(r"\d", heading)) else heading
    )


def opening_of(document: Document) -> str:
    """The text above the first section, on either side of the title."""
    preamble, *headed = document.sections[:2]
    return "\n".join([preamble.body, *(first.body for first in headed if not role_of(first.heading))])


def cross_references(document: Document) -> str:
    """The sections in which a record lists the records that it is related to."""
    return "\n\n".join(section.body for section in document.sections if _RELATED.match(section.heading))


def top_of_context(document: Document) -> str:
    """The first paragraph of the Context, where a record often says which one it replaces."""
    bodies = (section.body for section in document.sections if role_of(section.heading) == "context")
    labelled = (found[1] for found in _CONTEXT_LABEL.finditer(document.prose[:3000]))
    return next(chain(bodies, labelled), "").strip().partition("\n\n")[0]


def title_from_name(file: str) -> str:
    name = own_name(file).removesuffix(".instructions")
    words = re.sub(r"^\d[\d-]*[-_ ]", "", name).replace("-", " ").replace("_", " ")
    return words[:1].upper() + words[1:]


def _labels(lines: list[str]) -> Iterator[tuple[str, str]]:
    for position, line in enumerate(lines):
        if not line or not (
            ":" in line or "：" in line or "|" in line or "**" in line or _LOOSE_LABEL.match(line)
        ):
            continue
        following = lines[position + 1 : position + 12]
        if line.lstrip().startswith("|"):
            yield from _table_row(line, following)
            continue
        for part in _NEXT_LABEL.split(line):
            if found := _LABEL.match(part) or _BOLD_LABEL.match(part) or _LOOSE_LABEL.match(part):
                yield found[1], _value(found[2].strip(), following)


def _value(on_its_line: str, following: list[str]) -> str:
    """A label's value, with the lines that carry it on: a list below it, or `by ADR-9`."""
    if on_its_line:
        rest = takewhile(_CARRIES_ON.match, following)
        return "\n".join([on_its_line, *rest])
    first, *others = list(dropwhile(lambda line: not line.strip(), following)) or [""]
    return "\n".join([first, *takewhile(lambda line: _CARRIES_ON.match(line) or _DATED.match(line), others)])


def _table_row(line: str, following: list[str]) -> Iterator[tuple[str, str]]:
    """Names run across the top of a table, or down its first column."""
    cells = _cells(line)
    names = [cell.strip("*_: ") for cell in cells]
    is_top = len(following) > 1 and _TABLE_RULE.fullmatch(following[0])
    if is_top and (len(cells) != 2 or (names[1].isalpha() and key_of(names[1]) in (*FIELDS, "author"))):
        yield from zip(names, _cells(following[1]), strict=False)
    elif len(cells) == 2:
        yield names[0], cells[1]


def _cells(row: str) -> list[str]:
    return row.strip().strip("|").split("|")

"""Turns one file into its records: itself, the entries of a log, or the sections of instructions."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from contextgate.errors import InvalidInput
from contextgate.records.read import front_matter
from contextgate.records.read.discovery import RecordFile, is_agent_rule, is_log_name, own_name
from contextgate.records.read.header import title_from_name
from contextgate.records.read.instructions import clients_of, imports_in, scope_of, split_instructions
from contextgate.records.read.markup import Document
from contextgate.records.read.mentions import find_mentions, pack
from contextgate.records.read.parsing import parse, read_front_matter
from contextgate.records.read.record import ParsedRecord, checksum
from contextgate.records.read.sections import MarkdownFile
from contextgate.records.read.summary import role_of
from contextgate.text import one_line

if TYPE_CHECKING:
    from contextgate.records.read.logs.captions import LoggedDecision

MAX_PARTS = 5000
MAX_LINES = 30_000  # of a file that is cut into parts

_SIDECAR_KEYS = ("status", "replaces", "supersededby")
_BY_NUMBER = re.compile(
    r"(\b(?:super[sc]ede[sd]|replace[sd])(?: by)?[*_: ]++)#?(\d{1,4})(?![\w/-]| (?!and|on|in)[a-z])",
    re.IGNORECASE,
)


def records_in(text: str, found: RecordFile, sidecar: str = "") -> list[ParsedRecord]:
    """The records of a file, or InvalidInput. One that turns out to hold none gives an `unread` one."""
    if found.form == "instructions" or (found.kind == "note" and is_agent_rule(found.file)):
        return _from_instructions(text, found)
    if found.form == "record":
        return [parse(text, found.file, found.kind, defaults=_from_sidecar(sidecar))]
    if text.count("\n") <= MAX_LINES:
        return _from_log(text, found)
    if found.form == "included":
        return [parse(text, found.file, found.kind)]
    raise _too_long(found.file, f"{MAX_LINES:,} lines")


def _too_long(file: str, limit: str) -> InvalidInput:
    return InvalidInput(f"{file} has over {limit}.", "Split it, or exclude it under [records].")


def part_texts(text: str, part: ParsedRecord) -> dict[str, str]:
    """The text of each part of the file that this one lies in, by its anchor."""
    page = MarkdownFile(text, part.file)
    if part.role == "instructions":
        return {section.anchor: section.text for section in split_instructions(page)}
    return {entry.anchor: entry.text for entry in _split_log(page)}


def _split_log(page: MarkdownFile) -> "list[LoggedDecision]":
    from contextgate.records.read.logs.entries import split_log  # slow to load, and most projects have no log

    return split_log(page)


def _from_sidecar(text: str) -> dict[str, Any]:
    """The status and the succession in a `kep.yaml`."""
    if not text:
        return {}
    block = "---\n" + re.sub(r"(?m)^---\s*$", "", text) + "\n---\n"
    fields = front_matter.salvage(block)[0]
    with suppress(InvalidInput):
        fields = front_matter.split(block, "", _SIDECAR_KEYS)[0]
    return {key: fields[key] for key in _SIDECAR_KEYS if fields.get(key)}


def _from_log(text: str, found: RecordFile) -> list[ParsedRecord]:
    """A log's entries. The whole file stays a record if it was one before logs were split, or names paths.

    That record keeps its id, its receipt and its declared paths, but takes nothing from the entries.
    """
    page = MarkdownFile(text, found.file)
    entries = _split_log(page)
    if len(entries) > MAX_PARTS:
        raise _too_long(found.file, f"{MAX_PARTS:,} entries")
    has_ids = sum(bool(entry.caption.series) for entry in entries) > 1
    if found.form == "included" and not (has_ids or (is_log_name(found.file) and len(entries) > 1)):
        return [parse(text, found.file, found.kind)]
    if not (has_ids or is_log_name(found.file)):
        cause = "its name is not plainly that of a log, and it has no entries with ids such as `D-1`"
        return [ParsedRecord(found.file, "", found.kind, role="unread", error=cause)]
    if _is_one_record(page):
        return [parse(text, found.file, found.kind)]
    first = entries[0].start if entries else len(page.lines)
    header = text.removesuffix(front_matter.body_of(text))
    whole = parse(header + page.text(0, first), found.file + ".md", found.kind)
    front = read_front_matter(text, found.file)[0]
    inherited: dict[str, Any] = {key: front[key] for key in ("about", "tenant") if key in front}
    if "status" in front and whole.status in ("proposed", "deprecated"):
        inherited["status"] = whole.status
    records = [_from_entry(entry, page, found, inherited) for entry in entries]
    title = whole.title if whole.title != title_from_name(found.file + ".md") else title_from_name(found.file)
    whole = whole._replace(file=found.file, title=title, role="container", about=())
    if "status" not in front:
        whole = whole._replace(status="unknown", successors=(), predecessors=())
    if found.form == "included" or whole.paths or whole.id or whole.rule:
        return [whole, *records]
    return records or [
        whole._replace(role="unread", error="it holds no entries, or only links to other files")
    ]


def _is_one_record(page: MarkdownFile) -> bool:
    """Whether the page's outermost sections are those of a single decision."""
    from contextgate.records.read.logs.captions import read_caption

    top = page.root.children
    sections = top[0].children if len(top) == 1 and top[0].children else top
    names = [section.text for section in sections if not section.text.lower().endswith("decisions")]
    roles = [role_of(name, exactly=True) for name in names]
    if any(read_caption(name).series for name in names[1:]):
        return False
    return roles.count("decision") == 1 and any(roles.count(role) == 1 for role in ("context", "status"))


def _from_entry(
    entry: "LoggedDecision", page: MarkdownFile, found: RecordFile, inherited: dict[str, Any]
) -> ParsedRecord:
    caption, fallback = entry.caption, entry.fallback

    def read(status: str) -> ParsedRecord:
        given = {"status": status, "date": caption.date, "supersedes": caption.supersedes}
        stated = {key: _BY_NUMBER.sub(r"\1decision \2", value) for key, value in given.items() if value}
        text = "# Entry\n\n" + _BY_NUMBER.sub(r"\1decision \2", entry.body)
        return parse(text, found.file + ".md", found.kind, defaults=stated | inherited)

    record = read(caption.status)
    if record.status == "unknown" and fallback.status:
        record = read(fallback.status)
    heading = page.lines[entry.start].strip("# ") if entry.text != entry.body else ""
    return record._replace(
        file=found.file,
        anchor=entry.anchor,
        line=entry.start + 1 if page.keeps_lines else 1,
        checksum=checksum(entry.text),
        title=one_line(caption.title or caption.label, 300),
        date=record.date or (fallback.date if re.fullmatch(r"\d{4}-\d\d-\d\d", fallback.date) else ""),
        label=caption.label,
        aliases=[one_line(heading, 300)] if heading else [],
        mentions=record.mentions if not heading else _mentions(entry.text, found.file),
        warnings=[],
    )


def _mentions(markdown: str, file: str) -> str:
    return pack(find_mentions(Document(markdown, ""), file))


def _from_instructions(text: str, found: RecordFile) -> list[ParsedRecord]:
    """A rule that names paths is one note, for those paths within its folder. Anything else is cut up."""
    file, scope = found.file, scope_of(found.file)
    front = read_front_matter(text, file)[0]
    is_always = str(front.get("alwaysapply")).lower() == "true" or front.get("trigger") == "always_on"
    is_rule_file = found.form != "instructions"
    # Cursor, Windsurf and Copilot load a rule that names no paths only if it says so, or on request.
    is_loaded = is_always or not is_rule_file or "claude" in clients_of(file)
    whole = parse(text if is_rule_file else text.removesuffix(front_matter.body_of(text)), file, "note")
    whole = whole._replace(loaded_by=list(clients_of(file)), scope=scope)
    if whole.paths and is_rule_file and (not is_always or whole.kind != "note"):
        return [whole._replace(paths=[_within(scope, pattern) for pattern in whole.paths])]
    records = [whole._replace(role="container", paths=(), about=())] if whole.paths and is_rule_file else []
    records += _sections(text, whole._replace(loaded_by=whole.loaded_by if is_loaded else ()))
    imports = [posixpath.normpath(posixpath.join(posixpath.dirname(file), name)) for name in imports_in(text)]
    first, *others = records or [whole._replace(kind="note", role="unread")]
    return [first._replace(imports=imports), *others]


def _sections(text: str, whole: ParsedRecord) -> Iterator[ParsedRecord]:
    if text.count("\n") > MAX_LINES:
        raise _too_long(whole.file, f"{MAX_LINES:,} lines")
    page = MarkdownFile(text, whole.file)
    for section in split_instructions(page):
        yield ParsedRecord(
            whole.file,
            "",
            "note",
            title=one_line(section.title or whole.description or own_name(whole.file), 300),
            mentions=_mentions(section.text, whole.file),
            tenant=whole.tenant,
            role="instructions",
            anchor=section.anchor,
            line=section.start + 1,
            checksum=checksum(section.text),
            scope=whole.scope,
            is_opening=section.is_opening,
            loaded_by=whole.loaded_by,
        )


def _within(folder: str, pattern: str) -> str:
    """A pattern from a rule in a package, spelled from the root. Some are written that way already."""
    if pattern.startswith("!"):
        return "!" + _within(folder, pattern[1:])
    return pattern if pattern.startswith(folder) else folder + pattern.removeprefix("./")

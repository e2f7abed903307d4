"""Looks for what is wrong with a project's records, and for what would make them more useful."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from contextgate.models import Severity
from contextgate.paths import covers, is_glob
from contextgate.records.index import Index
from contextgate.records.link.binding import PER_FILE, needs_declaration
from contextgate.records.link.candidates import ILLUSTRATIONS, MAX_FOLDER_FILES
from contextgate.records.read.discovery import own_name
from contextgate.records.read.mentions import unpack
from contextgate.records.read.patterns import fixed_part
from contextgate.records.read.record import ParsedRecord
from contextgate.records.references import serial_of, spelling
from contextgate.records.skipped import skipped_files
from contextgate.records.snapshot import Snapshot
from contextgate.records.tree import stem
from contextgate.text import one_line, some

_SUGGESTIONS = 3
_some = partial(some, shown=_SUGGESTIONS)


class Diagnosis(NamedTuple):
    """An `error` is a fault that leaves a record without its effect; a `warning` is advice."""

    code: str
    severity: Severity
    message: str
    record: str | None = None
    path: str | None = None


def diagnose(index: Index) -> list[Diagnosis]:
    checks = (
        _unreadable,
        _paths,
        _dead_mentions,
        _successors,
        _duplicates,
        _warnings,
        _unlinked,
        _capped,
        _reverted,
    )
    settings = index.config.records

    def run_checks(snapshot: Snapshot) -> list[Diagnosis]:
        return [diagnosis for check in checks for diagnosis in check(snapshot)]

    def diagnose_snapshot(snapshot: Snapshot) -> list[Diagnosis]:
        found = run_checks(snapshot)
        skipped = skipped_files(snapshot, settings)
        return found + [Diagnosis("not_read", "warning", message, path=path) for path, message in skipped]

    of_tenants = [each for tenant in index.tenants() for each in index.of(tenant).ask(run_checks)]
    return list(dict.fromkeys([*index.ask(diagnose_snapshot), *of_tenants]))


def _our_records(snapshot: Snapshot) -> Iterator[tuple[int, ParsedRecord]]:
    """The repository's own records. Those of another source serve many repositories, and are mended there."""
    return ((position, entry) for position, entry in enumerate(snapshot.catalog.entries) if not entry.source)


def _unreadable(snapshot: Snapshot) -> Iterator[Diagnosis]:
    for file, message in snapshot.problems:
        code = "missing_source" if file in snapshot.catalog.sources.values() else "unreadable"
        yield Diagnosis(code, "error", message, path=file)


def _paths(snapshot: Snapshot) -> Iterator[Diagnosis]:
    tree, catalog = snapshot.tree, snapshot.catalog
    for position, entry in _our_records(snapshot):
        record = catalog.ids[position]
        for pattern in catalog.paths(position) if catalog.status(position) != "deprecated" else ():
            here, onward = snapshot.candidates.locate(pattern, entry.file)
            if here and is_glob(here) and here not in tree:
                files = tree.under((fixed_part(here) or ".") + "/")
                here = next((file for file in files if covers(here, file)), None)
            if here or pattern.startswith("!"):
                continue
            claim = f"{entry.key} declares" if pattern in entry.paths else f"[links] gives {record} the path"
            if onward:
                message = f"{claim} {pattern}, which is now {_some(onward)}. Update it."
                yield Diagnosis("moved_path", "warning", message, record, pattern)
                continue
            alike = tree.named(stem(pattern.rstrip("/").rpartition("/")[2]))
            hint = f"Did you mean {_some(alike)}?" if alike else "Correct or remove it."
            severity: Severity = "warning" if catalog.status(position) == "proposed" else "error"
            message = f"{claim} {pattern}, which matches no file. {hint}"
            yield Diagnosis("dead_path", severity, message, record, pattern)


def _dead_mentions(snapshot: Snapshot) -> Iterator[Diagnosis]:
    history = snapshot.history
    for position, entry in _our_records(snapshot):
        if history and snapshot.binding.binds(position):
            named = (
                mention for mention in unpack(entry.mentions) if "/" in mention.text and not mention.weak
            )
            lost = (mention.text for mention in named if not snapshot.candidates.settle(position, mention))
            absent = (path for path in lost if path not in snapshot.tree and _is_worth_naming(path))
            if gone := [path for path in absent if history.last_changed(path)]:
                message = f"{entry.key} mentions {_some(gone)}, since deleted. Declare what it covers now."
                yield Diagnosis("dead_mention", "warning", message, snapshot.catalog.ids[position], gone[0])


def _successors(snapshot: Snapshot) -> Iterator[Diagnosis]:
    catalog = snapshot.catalog
    for position, entry in _our_records(snapshot):
        has_successor = catalog.successor(position) is not None
        named = [name for name in entry.successors if "://" not in name]
        unknown = [
            name for name in entry.predecessors if "://" not in name and not catalog.find(name, entry.file)
        ]
        severity: Severity = "warning" if entry.anchor else "error"
        if has_successor and not catalog.successor_chain(position):
            cause = "is in a chain of successors that loops. Let the newest one stand"
        elif named and not has_successor:
            cause = (
                f"is superseded by `{one_line(named[0])}`, which names no one record of its kind. Correct it"
            )
        elif entry.status == "superseded" and not has_successor:
            severity = "warning"
            cause = "is superseded by no record, so it still binds. Add `superseded_by`, or deprecate it"
        elif unknown:
            severity, cause = "warning", f"supersedes `{one_line(unknown[0])}`, which names no record"
        else:
            continue
        yield Diagnosis(
            "broken_successor", severity, f"{entry.key} {cause}.", catalog.ids[position], entry.file
        )


def _duplicates(snapshot: Snapshot) -> Iterator[Diagnosis]:
    by_id, by_number = defaultdict(list), defaultdict(list)
    for _, entry in _our_records(snapshot):
        if entry.anchor:
            if entry.label[:1].isalpha():  # bare numbers often start again in each section
                by_number[entry.file, (spelling(entry.label), "")].append(entry)
        elif entry.id:
            by_id[entry.id.casefold()].append(entry)
        elif serial := serial_of(own_name(entry.file)):
            by_number[posixpath.dirname(entry.file), serial].append(entry)
    for first, *others in by_id.values():
        if others:
            message = (
                f"{first.file} shares the id {first.id} with {_some([e.file for e in others])}. Change one."
            )
            yield Diagnosis("duplicate_id", "error", message, first.id, first.file)
    for first, *others in by_number.values():
        if others:
            message = f"{first.key} shares its number with {_some([e.key for e in others])}. Renumber one."
            yield Diagnosis("duplicate_number", "warning", message, path=first.file)


def _warnings(snapshot: Snapshot) -> Iterator[Diagnosis]:
    for position, entry in _our_records(snapshot):
        record = snapshot.catalog.ids[position]
        for warning in entry.warnings:
            yield Diagnosis("doubtful_field", "warning", f"{entry.key}: {warning}", record, entry.file)
        if entry.kind == "rule" and not entry.rule:
            message = (
                f"{entry.key} has no `tools` and `effect`, so the model reads it and nothing enforces it."
            )
            yield Diagnosis("unenforced_rule", "warning", message, record, entry.file)


def _unlinked(snapshot: Snapshot) -> Iterator[Diagnosis]:
    in_logs = defaultdict(list)
    for position, entry in _our_records(snapshot):
        links = snapshot.links_of(entry.key) if snapshot.binding.binds(position) else None
        if links is None or entry.about or entry.role == "container":
            continue
        if any(link.via in ("declared", "mention", "citation") for link in links):
            continue
        if entry.anchor:
            in_logs[entry.file].append(entry.anchor)
            continue
        linked = [link.path for link in links if _is_worth_naming(link.path)]
        likely = list(dict.fromkeys(linked or _named_like(entry.title, snapshot)))[:_SUGGESTIONS]
        hint = f"Perhaps `paths: [{', '.join(likely)}]`." if likely else "Give it `paths`."
        message = f"{entry.key} names no file, so it binds nothing. {hint}"
        yield Diagnosis("unlinked", "warning", message, snapshot.catalog.ids[position], entry.file)
    for file, anchors in in_logs.items():
        message = (
            f"{file} has entries that name no file, so they bind nothing: {_some(anchors)}. "
            "Name a path in each, cite it in the code, or add it to [links]."
        )
        yield Diagnosis("unlinked", "warning", message, path=file)


def _named_like(title: str, snapshot: Snapshot) -> list[str]:
    """Files and folders named after a word of the title. A guess for a person to weigh, and never a link."""
    words = set(re.findall(r"[^\W\d]{4,}", title.lower()))
    found = (snapshot.tree.named(word) + snapshot.tree.named(word + "s") for word in sorted(words))
    places = [
        place for named in found if len(named) <= _SUGGESTIONS for place in named if _is_worth_naming(place)
    ]
    return sorted(places, key=lambda place: (-sum(word in place.lower() for word in words), len(place)))


def _capped(snapshot: Snapshot) -> Iterator[Diagnosis]:
    counts: Counter[str] = Counter()
    for position in range(len(snapshot.catalog.entries)):
        places = {
            one.path
            for one in snapshot.candidates.of(position)
            if one.may_bind and one.breadth <= MAX_FOLDER_FILES
        }
        counts.update({file for place in places for file in snapshot.tree.files_at(place)})
    for file in sorted(file for file, count in counts.items() if count > PER_FILE):
        binding = {one.record for one in snapshot.capped(file) if one.may_bind}
        over = (one.record for one in snapshot.eligible(file) if one.may_bind and one.record not in binding)
        if hidden := [snapshot.catalog.ids[position] for position in dict.fromkeys(over)]:
            message = (
                f"{file} is over the cap of {PER_FILE} inferred links, which hides {_some(hidden)} from "
                "the gate. Declare the path in those that must bind it."
            )
            yield Diagnosis("capped", "warning", message, path=file)


def _reverted(snapshot: Snapshot) -> Iterator[Diagnosis]:
    for file, reverts in snapshot.history.often_reverted().items() if snapshot.history else ():
        if _is_worth_naming(file) and not any(one.may_bind for one in snapshot.capped(file)):
            message = (
                f"{file} has had {len(reverts)} reverts ({_some([revert.id for revert in reverts])}), and no "
                "record binds it. Write down why with `contextgate new`."
            )
            yield Diagnosis("often_reverted", "warning", message, path=file)


def _is_worth_naming(path: str) -> bool:
    return not (needs_declaration(path) or path.lower().endswith(ILLUSTRATIONS))

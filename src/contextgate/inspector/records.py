"""Looks records up for the inspector, and tells a record's id from an entry's."""

import re
import shlex
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from contextgate.errors import JournalError, NotFound
from contextgate.git.log import read_commits
from contextgate.inspector.filters import TypedPath, typed_path
from contextgate.inspector.journal import PAGE, Journal
from contextgate.journal.events import Item, Omission, Packet, Verdict
from contextgate.journal.log import LogEntry
from contextgate.journal.trails import Selection
from contextgate.models import Link, Problem, Record
from contextgate.packets.gathering import find_record
from contextgate.records.listing import list_records
from contextgate.records.read.discovery import own_name
from contextgate.records.references import as_path, serial_of, spelling, without_extension
from contextgate.text import some
from contextgate.workspace import Workspace

if TYPE_CHECKING:
    from contextgate.records import Index


_LOG_ID = re.compile(r"[0-9a-f]{1,16}")
_TOO_LONG_FOR_A_NUMBER = 6


class RecordList(NamedTuple):
    """A page of records, each with its links. `place` is the path that they were looked up by."""

    records: list[tuple[Record, list[Link]]]
    problems: list[Problem]
    total: int
    next: int | None
    place: TypedPath | None


class Version(NamedTuple):
    """A record as it was in `commit`, or as it is now. `note` says how that relates to today's."""

    record: Record
    links: list[Link]
    commit: str | None = None
    note: str = ""
    exists_now: bool = True


def browse(journal: Journal, path: str | None, start: int) -> RecordList:
    """The record files, or all that is linked to a path."""
    workspace = _checkout(journal)
    place = typed_path(path, workspace.root) if path else None
    records, problems = list_records(workspace.index, [place.path] if place else [], None)
    end = start + PAGE
    return RecordList(records[start:end], problems, len(records), end if records[end:] else None, place)


def open_version(
    journal: Journal, reference: str, verdict: LogEntry | None = None, tenant: str | None = None
) -> Version:
    """A record as it is now, or as it bound the change that a verdict judged.

    That is the base's version, since the change itself may have weakened or deleted it.
    """
    workspace = _checkout(journal).of(verdict.tenant if verdict else tenant)
    judged, now = verdict.read(Verdict) if verdict else None, None
    with suppress(NotFound):
        now = workspace.index.get(reference)
    repository = workspace.repository
    commits = dict.fromkeys((judged.base, judged.merge_base, judged.head)) if judged else {}
    for commit in (each for each in commits if each and repository and repository.commit(each)):
        with suppress(NotFound):
            then = workspace.index.at(commit)
            record = then.get(reference)
            fate = "is gone" if now is None else "reads the same" if now.text == record.text else "differs"
            note = f"As it was in commit {commit[:12]}, which the gate went by. Today's {fate}."
            return Version(record, links_of(workspace, then, record), commit, note, now is not None)
    record = now or workspace.index.get(reference)
    note = "This is today's text: no commit that the verdict names is here and holds it." if verdict else ""
    return Version(record, links_of(workspace, workspace.index, record), None, note)


def packet_contents(entries: Iterable[LogEntry]) -> Iterator[Item | Omission]:
    """All that the packets among these entries delivered or left out."""
    for entry in entries:
        if isinstance(entry.event, Packet):
            yield from entry.event.items
            yield from entry.event.omitted


def named_among(reference: str, ids: Collection[str], files: Mapping[str, str]) -> str | None:
    """Which of these ids a person means, with no index to ask: by any spelling, a file or a hash."""
    path = as_path(reference)
    commit = f"commit:{reference.lower().removeprefix('commit:')[:12]}"
    number = serial_of(own_name(reference)) if reference != without_extension(reference) else None

    def has_number(id: str) -> bool:
        own = serial_of(id.rpartition("/")[2])
        return bool(number and own and id not in files and own[1] == number[1] and number[0] in ("", own[0]))

    ways: list[Callable[[str], bool]] = [
        lambda id: id == reference,
        lambda id: f"/{as_path(files.get(id, id))}".endswith(f"/{path}"),
        lambda id: spelling(path.rpartition("/")[2]) == spelling(id.rpartition("/")[2]),
        lambda id: len(commit) >= len("commit:") + 7 and id.startswith(commit),
        has_number,
    ]
    for matches in ways:
        found = tuple(filter(matches, ids))
        if found[1:]:
            raise NotFound(
                f"`{reference}` could be any of: {some(found, 10)}.", "Use the full id.", candidates=found
            )
        if found:
            return found[0]
    return None


def links_now(journal: Journal, record: Record) -> list[Link]:
    workspace = _checkout(journal).of(record.tenant)
    return links_of(workspace, workspace.index, record)


def links_of(workspace: Workspace, index: "Index", record: Record) -> list[Link]:
    """A record's links. Those of a commit are the files that it changed."""
    repository = workspace.repository
    if record.kind != "history" or repository is None:
        return index.links_of(record)
    [commit] = read_commits(repository, [repository.require_commit(record.id.removeprefix("commit:"))])
    return [Link(record, file.path, "history", False, "the commit changed it") for file in commit.files]


def _checkout(journal: Journal) -> Workspace:
    if journal.workspace is None:
        raise NotFound(
            f"{journal.name} holds records only as its packets delivered them.",
            "To look records up, run `contextgate ui` in a checkout.",
        )
    return journal.workspace


def look_up(journal: Journal, reference: str, base: str | None = None) -> LogEntry | Record:
    """The entry or the record of this name. `7` is a record first, and a longer id an entry first."""
    if journal.workspace is None:
        return journal.get(reference)
    may_be_logged = base is None and _LOG_ID.fullmatch(reference)
    if may_be_logged and len(reference) >= _TOO_LONG_FOR_A_NUMBER:
        with suppress(NotFound, JournalError):
            return journal.get(reference)
    try:
        return find_record(journal.workspace, reference, base)
    except NotFound as no_record:
        _refuse_task_or_key(journal, reference)
        if no_record.candidates or not may_be_logged:
            raise
    try:
        return journal.get(reference)
    except NotFound as no_entry:
        if no_entry.candidates:
            raise
    raise NotFound(
        f"{reference!r} is not a record, a commit or an entry of the log.",
        "Search for it with `contextgate find`.",
    )


def _refuse_task_or_key(journal: Journal, name: str) -> None:
    """Raise NotFound with the command to use instead, if the name is that of a task or of a ledger key."""
    tenant = ["--tenant", journal.tenant] if journal.tenant else []
    with suppress(JournalError):
        if (
            name.isprintable()
            and name
            and Selection(journal.database, journal.tenant, task_id=name).page(limit=1)
        ):
            command = shlex.join(["contextgate", "log", "--task", name, *tenant])
            raise NotFound(f"`{name}` is a task.", f"List what it logged with `{command}`.")
        if journal.action(name, journal.tenant):
            command = shlex.join(["contextgate", "ledger", "show", name, *tenant])
            raise NotFound(f"`{name}` is a key of the ledger.", f"Open it with `{command}`.")

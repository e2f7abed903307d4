"""The commands that read the log: `log`, `find`, `show`, `why`, `diff` and `export`."""

from datetime import UTC, datetime
from json import dumps
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from contextgate.cli.common import Json, from_root, print_json, print_table, say, warn
from contextgate.cli.entries import entry_document, print_entry
from contextgate.cli.operating import warn_if_missing
from contextgate.cli.records import record_document
from contextgate.errors import InvalidInput
from contextgate.inspector.comparison import Comparison, Difference, compare
from contextgate.inspector.export import export_document, is_export, open_journal
from contextgate.inspector.formatting import when
from contextgate.inspector.listing import Filters, ListedEntry, heading, list_entries
from contextgate.inspector.records import links_now, look_up, open_version
from contextgate.inspector.search import MAX_HITS, WHAT_IS_SEARCHED, search
from contextgate.inspector.why import explain
from contextgate.models import Link, Record
from contextgate.packets.render import render_item
from contextgate.packets.selection import record_item
from contextgate.text import MAX_INPUT_BYTES, one_line
from contextgate.values import as_text

MAX_LINES = 20
MAX_LINKS = 20
From = Annotated[str | None, Parameter(name="--from", help="Read this exported file, not the journal.")]


def log(
    *,
    task: str | None = None,
    since: str | None = None,
    until: str | None = None,
    path: str | None = None,
    record: str | None = None,
    outcome: str | None = None,
    kind: str | None = None,
    run: str | None = None,
    tenant: str | None = None,
    limit: int = 50,
    after: str | None = None,
    file: From = None,
    json: Json = False,
) -> None:
    """List logged packets, verdicts and runs, newest first. Times are in UTC.

    With --record, --outcome, --kind or --run, the events inside runs are listed too.

    Parameters
    ----------
    task
        Only the entries of this task.
    since
        From this time on: 2h, 7 days, yesterday, 2026-03-01 or 2026-03-01T14:00.
    until
        Up to this time, or to the end of this day.
    path
        Only what is about this file, or anything in this folder.
    record
        Only what delivered, cut, required or cited this record.
    outcome
        Such as cut, rejected, refused, failed or in_doubt. With --kind run, ok, failed, stopped and open
        say how the run itself ended.
    kind
        Such as packet, verdict, run, call or approval; or all.
    run
        Only the entries of the run whose id starts like this.
    tenant
        Only the entries of this tenant.
    limit
        How many entries to list.
    after
        The cursor that the page before ended with.
    """
    with open_journal(file) as journal:
        if path and journal.root:
            [path] = from_root(journal.root, [path.strip()])
        filters = Filters(kind, task, run, outcome, path, record, since, until, after, tenant)
        rows, following, count, warning = list_entries(journal.of(tenant), filters, limit)
        missing = journal.workspace.database.file if journal.workspace and not journal.exists else None
    if warning:
        warn(f"warning: {warning}")
    if json:
        entries = [
            heading(entry) | {"outcome": now, "troubles": status.troubles if status else {}}
            for entry, now, status in rows
        ]
        print_json(
            {"entries": entries, "next": following, "total": count.number, "total_is_more": count.is_more}
        )
    elif rows:
        print_table(("ID", "TIME", "KIND", "TASK", "OUTCOME", "SUMMARY"), map(_cells, rows))
    elif missing:
        warn(
            f"Nothing is logged here: there is no journal at {missing}.\n"
            "Run this in the agent's project, with its CONTEXTGATE_DATABASE_URL if it has one."
        )
    elif filters == Filters():
        warn("Nothing is logged yet. Packets, verdicts and runs appear here: try `contextgate packet PATH`.")
    else:
        warn("No entry matches.")
    if following and not json:
        warn(f"There are {count} in all. For more, add --after {following}")


def _cells(row: ListedEntry) -> tuple[str, ...]:
    entry, outcome, status = row
    troubles = ", ".join(f"{count} {name}" for name, count in status.troubles.items()) if status else ""
    summary = f"{entry.summary}: {troubles}" if troubles else entry.summary
    task = one_line(entry.task_id or "-", 500)
    return entry.id, when(entry.at), entry.kind, task, status.label if status else outcome or "-", summary


def find(*words: str, file: From = None, json: Json = False) -> int:
    """Search the journal for entries, tasks, keys, approvals, jobs, paths and records. Exits 1 on no match.

    Parameters
    ----------
    words
        An id or the start of one, any part of a name, or words of a title or a summary.
    """
    with open_journal(file) as journal:
        if file is None:
            warn_if_missing(journal)
        results = search(journal, " ".join(words))
    hits = [hit for some in results.hits.values() for hit in some]
    if json:
        names = ("sort", "name", "state", "detail", "tenant")
        print_json(
            {"hits": [{name: getattr(hit, name) for name in names} for hit in hits], "cut": results.cut}
        )
    elif hits:
        rows = [
            (hit.sort, hit.name, hit.state, f"tenant {hit.tenant}" if hit.tenant else hit.detail)
            for hit in hits
        ]
        print_table(("SORT", "NAME", "STATE", "ABOUT"), rows)
        for sort in results.cut:
            warn(f"More than {MAX_HITS} of the sort `{sort}` match. Add a word.")
    else:
        warn(f"Nothing matches. It looked through {WHAT_IS_SEARCHED}.")
    return 0 if hits else 1


def show(
    id: str,
    /,
    *,
    base: str | None = None,
    verdict: str | None = None,
    tenant: str | None = None,
    text: bool = False,
    file: From = None,
    json: Json = False,
) -> None:
    """Show a record with its receipt, anything in the log, or an exported file.

    Parameters
    ----------
    id
        A record in any spelling, the start of an id from the log, or a file that `export` made.
    base
        The branch to take a record from if the working tree lacks it.
    verdict
        Show a record as it bound the change that this verdict judged.
    tenant
        Look for the record among this tenant's too.
    text
        Of a packet, print only the text that the agent saw.
    """
    is_file = file is None and is_export(Path(id))
    with open_journal(id if is_file else file) as journal:
        if verdict:
            version = open_version(journal, id, journal.get(verdict))
            warn(version.note)
            _print_record(version.record, version.links, as_json=json)
            return
        found = look_up(journal.of(tenant), journal.root_id if is_file and journal.root_id else id, base)
        if isinstance(found, Record):
            _print_record(found, links_now(journal, found) if json else [], as_json=json)
        elif json:
            print_json(entry_document(journal, found))
        elif not text:
            print_entry(journal, found)
        elif isinstance(seen := found.body.get("text"), str):
            say(seen.removesuffix("\n"))
        else:
            raise InvalidInput(f"{found.id} is a {found.kind}, which has no text.", "Leave out --text.")


def _print_record(record: Record, links: list[Link], *, as_json: bool) -> None:
    item = record_item(record, "opened by name", datetime.now(UTC))
    if as_json:
        listed = record_document(record, links)
        print_json(listed | {"text": item.content, "receipt": item.receipt})
    else:
        say(render_item(item).removesuffix("\n"))


def why(packet: str, record: str, /, *, file: From = None, json: Json = False) -> None:
    """Say why a record is in a logged packet, or why it is not.

    Parameters
    ----------
    packet
        The start of a packet's id.
    record
        A record in any spelling, or the name of a piece of state.
    """
    with open_journal(file) as journal:
        entry = journal.get(packet)
        answer = explain(journal, entry, record)
    if json:
        links = [
            {"path": link.path, "via": link.via, "binding": link.binding, "reason": link.reason}
            for link in answer.links
        ]
        said = {"status": answer.status, "reason": answer.reason, "notes": answer.notes}
        print_json({"packet": entry.id, "record": answer.record, **said, "links": links})
        return
    say(f"{answer.record} is {'in' if answer.status == 'delivered' else 'not in'} packet {entry.id}.")
    say("\n".join([answer.reason, *answer.notes]))
    if answer.links:
        say()
        rows = [(link.path, link.via, "yes" if link.binding else "no", link.reason) for link in answer.links]
        print_table(("LINKED TO", "VIA", "BINDING", "WHY"), rows[:MAX_LINKS])
        if rows[MAX_LINKS:]:
            say(f"And {len(rows) - MAX_LINKS:,} more; --json lists all.")


def diff(first: str, second: str, /, *, file: From = None, json: Json = False) -> None:
    """Compare two logged packets: what was added, dropped or changed, and where the cacheable prefix breaks.

    Parameters
    ----------
    first
        The start of the earlier packet's id.
    second
        The start of the later packet's id.
    """
    with open_journal(file) as journal:
        old, new = journal.get(first), journal.get(second)
    comparison = compare(old, new)
    if json:
        print_json({"first": old.id, "second": new.id, **_as_json(comparison)})
        return
    say(f"Packet {old.id} ({comparison.old.tokens:,} tokens) to {new.id} ({comparison.new.tokens:,} tokens)")
    for name, (before, after) in comparison.settings.items():
        say(f"  {name}: {one_line(as_text(before))} → {one_line(as_text(after))}")
    say()
    if differing := [item for item in comparison.items if item.status != "same"]:
        print_table(
            ("CHANGE", "SOURCE", "HOW"), [(item.status, item.source, item.detail) for item in differing]
        )
    else:
        say("No item differs.")
    for item in differing:
        if item.is_edited:
            _print_edit(item)
    say(f"\n{comparison.prefix}")


def _print_edit(item: Difference) -> None:
    lines = [
        f"  {sign} {one_line(text)}"
        for pair in item.lines
        if pair.old != pair.new
        for sign, text in zip("-+", pair, strict=True)
        if text is not None
    ]
    say("\n".join(["", one_line(item.source), *lines[:MAX_LINES]]))
    if lines[MAX_LINES:]:
        say(f"  and {len(lines) - MAX_LINES:,} more lines")


def _as_json(comparison: Comparison) -> dict[str, Any]:
    items = {
        status: [
            {"source": item.source, "detail": item.detail}
            for item in comparison.items
            if item.status == status
        ]
        for status in ("added", "dropped", "changed", "unknown")
    }
    return {**items, "settings": comparison.settings, "prefix": comparison.prefix._asdict()}


def export(id: str, /, *, as_json: Annotated[bool, Parameter(name="--json", show=False)] = True) -> None:
    """Print a packet, verdict or run as one JSON document, which `show FILE` and `ui FILE` open anywhere.

    Parameters
    ----------
    id
        The start of an id from the log. A run comes with its children and all that they logged.
    """
    with open_journal() as journal:
        text = dumps(export_document(journal, id), default=datetime.isoformat)
    print(text)
    if len(text) >= MAX_INPUT_BYTES:
        warn(f"warning: This is over the {MAX_INPUT_BYTES:,} bytes that can be opened. Export a part of it.")

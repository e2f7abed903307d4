"""The commands that list, write and examine records: `records`, `new`, `import` and `doctor`."""

import sys
from collections import Counter
from typing import Any, Literal

from contextgate.cli.common import FileOrDash, Json, from_root, print_json, print_table, read_text, say, warn
from contextgate.errors import InvalidInput
from contextgate.inspector.filters import typed_path
from contextgate.models import Link, Record
from contextgate.records.doctor import Diagnosis, diagnose
from contextgate.records.listing import list_records
from contextgate.records.writing import new_record
from contextgate.text import one_line, printable, some
from contextgate.tools.rules import rule_problems
from contextgate.workspace import Workspace

_SHOWN_PER_CODE = 10


def records(*paths: str, at: str | None = None, tenant: str | None = None, json: Json = False) -> int:
    """List record files, or all that is linked to some paths.

    Parameters
    ----------
    paths
        Files or folders. With none, every record file is listed.
    at
        Read the records and files of this commit, not those of the working tree.
    tenant
        Only what this tenant sees. Without it, every tenant's files are listed, but not their links to paths.
    """
    with Workspace() as workspace:
        places = [
            typed_path(path, workspace.root) for path in from_root(workspace.root, map(str.strip, paths))
        ]
        listing = list_records(workspace.of(tenant).index, [place.path for place in places], at)
    for place in places:
        if not (place.exists or at):
            warn(f"warning: {place.warning}")
    if json:
        problems = [problem._asdict() for problem in listing.problems]
        print_json({"records": [record_document(*pair) for pair in listing.records], "problems": problems})
    elif not listing.records:
        say(
            "No record is linked to these paths."
            if paths
            else "No record files. Write one with `contextgate new`."
        )
    elif paths:
        rows = [
            (
                record.id,
                record.status,
                link.via,
                "yes" if link.binding else "no",
                one_line(record.title, 60),
                link.reason,
            )
            for record, links in listing.records
            for link in links[:1]
        ]
        print_table(("ID", "STATUS", "VIA", "BINDING", "TITLE", "WHY"), rows)
    else:
        sections = Counter(r.file for r, _ in listing.records if r.anchor and r.kind == "note")
        rows_of_files = [
            (
                r.id,
                r.kind,
                r.status,
                len(links),
                sum(link.binding for link in links),
                one_line(r.title, 80) + (f" (tenant {r.tenant})" if r.tenant else ""),
            )
            for r, links in listing.records
            if r.file not in sections
        ]
        print_table(("ID", "KIND", "STATUS", "LINKS", "BINDING", "TITLE"), rows_of_files)
        if sections:
            files = some([f"{file} ({count})" for file, count in sections.items()], 10)
            say(f"\nInstructions for agents, which inform section by section: {printable(files)}")
    for problem in listing.problems:
        warn(f"{'error' if listing.is_broken else 'warning'}: {problem.message}")
    return 2 if listing.is_broken else 0


def record_document(record: Record, links: list[Link]) -> dict[str, Any]:
    return {
        "id": record.id,
        "kind": record.kind,
        "status": record.status,
        "title": record.title,
        "summary": record.summary,
        "updated_at": record.updated_at,
        "file": record.file,
        "anchor": record.anchor,
        "line": record.line,
        "about": record.about,
        "tenant": record.tenant,
        "superseded_by": record.superseded_by,
        "links": [
            {"path": link.path, "via": link.via, "binding": link.binding, "reason": link.reason}
            for link in links
        ],
    }


def new(
    title: str,
    /,
    *paths: str,
    path: tuple[str, ...] = (),
    kind: Literal["decision", "incident", "rule", "note", "skill"] = "decision",
    status: Literal["accepted", "proposed", "rejected", "deprecated"] = "accepted",
    id: str | None = None,
    body_file: FileOrDash = None,
    forbid: tuple[str, ...] = (),
    tool: tuple[str, ...] = (),
    when: str = "",
    effect: Literal["deny", "approve"] | None = None,
    tenant: str | None = None,
    json: Json = False,
) -> None:
    """Write a new record in records/, and print its path.

    Parameters
    ----------
    title
        What was decided, or what happened.
    paths
        The files, folders or globs that the record covers.
    path
        The same, as a flag. Repeatable.
    kind
        Decisions and incidents bind their paths; the other kinds inform.
    status
        A proposed or deprecated record does not bind.
    id
        By default, a decision or an incident takes the next free number.
    body_file
        A file that holds the text, or - for standard input. By default, an outline to fill in.
    forbid
        A regular expression that no new line under the paths may match. Repeatable.
    tool
        For a rule: a tool that it applies to. Repeatable.
    when
        For a rule: its CEL condition.
    effect
        For a rule: what happens to a call that meets the condition.
    tenant
        The one tenant that sees it.
    """
    with Workspace() as workspace:
        record = new_record(
            workspace.of(tenant).index,
            kind,
            title,
            paths=from_root(workspace.root, (*paths, *path)),
            record_id=id,
            body=read_text(body_file) if body_file else None,
            fields={
                "status": status,
                "forbid": [*forbid],
                "tools": [*tool],
                "when": when,
                "effect": effect or "",
            },
        )
    for file, cause in rule_problems([record]):
        warn(f"warning: {file}: {cause}")
    if json:
        print_json({"id": record.id, "file": record.file})
    else:
        say(record.file or "")


def import_(*files: FileOrDash, json: Json = False) -> None:
    """Turn pull-request threads into records in records/pulls/.

    Export them with `gh pr view` or `gh pr list --state all`, and
    `--json number,title,body,state,url,files,comments,reviews,closedAt,createdAt`.
    That gives no inline review comments, and at most 100 files and comments. For the rest, add what `gh api`
    prints for a pull request's comments, reviews and files.

    Parameters
    ----------
    files
        The JSON that `gh` printed. The default, or -, is standard input.
    """
    from contextgate.records.github import HOW_TO_EXPORT
    from contextgate.records.pulls import import_pulls

    if not files and sys.stdin.isatty():
        raise InvalidInput("There is nothing to import.", HOW_TO_EXPORT)
    names = [file or "-" for file in files or [None]]
    texts = {"standard input" if file == "-" else file: read_text(file) for file in names}
    with Workspace() as workspace:
        imported = import_pulls(workspace.root, texts)
    for one in imported:
        if one.warning:
            warn(f"warning: {one.warning}")
    if json:
        print_json({"records": [one._asdict() for one in imported]})
        return
    for file, outcome, _ in imported:
        why = " (it was edited, or holds more than this export)" if outcome == "kept" else ""
        say(f"{outcome} {file}{why}")
    if not imported:
        say("The input holds no pull request.")


def doctor(*, at: str | None = None, verbose: bool = False, json: Json = False) -> int:
    """Find dead paths, broken chains and other faults in the records. Exits 1 on a fault, but not on advice.

    Parameters
    ----------
    at
        Examine this commit, not the working tree.
    verbose
        Show all the advice, and not only the first ten pieces of each sort.
    """
    with Workspace() as workspace:
        index = workspace.index if at is None else workspace.index.at(at)
        found = diagnose(index)
        own = [each for name in index.tenants() for each in index.of(name).standing() if each.tenant]
        for file, cause in rule_problems([*index.standing(), *own]):
            found.append(Diagnosis("invalid_rule", "error", f"{file}: {cause}", path=file))
    faults = [one for one in found if one.severity == "error"]
    advice = [one for one in found if one.severity != "error"]
    if json:
        print_json({"passed": not faults, "findings": [one._asdict() for one in faults + advice]})
    else:
        _print("Faults", faults, len(faults))
        _print("Advice", advice, len(advice) if verbose else _SHOWN_PER_CODE)
        say(f"Faults: {len(faults)}. Advice: {len(advice)}.")
    return 1 if faults else 0


def _print(heading: str, found: list[Diagnosis], limit: int) -> None:
    if not found:
        return
    say(heading)
    for code, count in Counter(one.code for one in found).items():
        for message in [one.message for one in found if one.code == code][:limit]:
            say(f"  {code}: {message}")
        if count > limit:
            say(f"  {code}: and {count - limit} more, which --verbose shows.")
    say()

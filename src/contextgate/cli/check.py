"""The commands that run the gate: `check` and `backtest`."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, get_args

from cyclopts import Parameter

from contextgate.cli.common import FileOrDash, Json, print_json, print_table, read_text, say
from contextgate.errors import InvalidInput
from contextgate.gate import backtest as replay
from contextgate.gate import reports
from contextgate.gate.background import backgrounds
from contextgate.gate.change import Change
from contextgate.gate.reports import Format
from contextgate.gate.review import review
from contextgate.gate.tuning import FindingCount
from contextgate.models import Evidence, Finding, Verdict
from contextgate.text import one_line
from contextgate.workspace import Workspace

MAX_ROWS = 10


def check(
    proposal: FileOrDash = None,
    /,
    *,
    base: str | None = None,
    head: str | None = None,
    staged: bool = False,
    evidence: Evidence | None = None,
    accept: list[str] | None = None,
    message_file: FileOrDash = None,
    format: Format = "terminal",
    report: list[str] | None = None,
    json: Json = False,
) -> int:
    """Hold a change against the records that bind it. Exits 0 if it passes, 1 if not, and 2 with no verdict.

    Parameters
    ----------
    proposal
        A JSON or YAML proposal, or - for standard input. Without one, commit trailers are read.
    base
        The branch that the change is for. By default the pipeline's target, or the default branch.
    head
        The commit to check. By default the working tree, untracked files included.
    staged
        Check what is staged instead of the working tree.
    evidence
        What shows that a record was read. By default as configured at base, or else cited.
    accept
        A record that this change may go against, or all. May be repeated.
    message_file
        A commit message or pull-request text to read trailers from, or - for standard input.
    format
        How to print the verdict.
    report
        FORMAT=FILE, to write the verdict to a file as well. May be repeated.
    """
    if proposal and proposal.startswith("-") and proposal != "-":
        raise InvalidInput(f"Unknown option: {proposal}.", "See `contextgate check --help`.")
    if proposal == message_file == "-":
        raise InvalidInput("The proposal and the message are both standard input.", "Put one in a file.")
    if json and format not in ("terminal", "json"):
        raise InvalidInput(f"--json and --format {format} were both given.", "Use --report for the second.")
    files = [_destination(given) for given in report or ()]
    forms = {"json" if json else format, *(form for form, _ in files)}
    found: dict[Finding, reports.Background] = {}

    def gather(change: Change, verdict: Verdict) -> None:
        if not forms.isdisjoint(reports.FOR_REVIEWERS):
            found.update(backgrounds(change, verdict.findings))

    with Workspace() as workspace:
        verdict = review(
            workspace,
            None if proposal is None else read_text(proposal),
            base=base,
            head=head,
            staged=staged,
            accept=accept or (),
            evidence=evidence,
            message=None if message_file is None else read_text(message_file),
            proposal_file=None if proposal == "-" else proposal,
            own_files=[file for _, file in files] + ([Path(message_file)] if message_file else []),
            then=gather,
        )
    for form, file in files:
        file.write_text(reports.report(verdict, form, found) + "\n", encoding="utf-8")
    say(reports.report(verdict, "json" if json else format, found))
    return 0 if verdict.passed else 1


def _destination(given: str) -> tuple[Format, Path]:
    name, _, file = given.partition("=")
    for form in get_args(Format):
        if form == name and file:
            return form, Path(file)
    raise InvalidInput(
        f"--report is {given!r}.", f"Give FORMAT=FILE, with one of {', '.join(get_args(Format))}."
    )


def backtest(
    *revisions: Annotated[str, Parameter(name="RANGE")],
    gate: bool = False,
    limit: int | None = None,
    json: Json = False,
) -> int:
    """List past commits that brought reverted code back, or undid a fix.

    Exits 1 if the gate would have stopped any of them.

    Parameters
    ----------
    revisions
        Commits as `git log` takes them, such as `v1.0..main`. The default is all that HEAD reaches.
    gate
        Replay the whole gate over merged changes, with the working tree's configuration.
    limit
        With --gate, how many of the latest changes to replay. 200 by default.
    """
    if gate:
        return _backtest_gate(revisions, replay.DEFAULT_CHANGES if limit is None else limit, json=json)
    if limit is not None:
        raise InvalidInput("--limit was given without --gate.", "Add --gate, or give a range of commits.")
    with Workspace() as workspace:
        result = replay.backtest(workspace, revisions)
    stopped = {row.commit for row in result.commits if row.severity == "error"}
    if json:
        print_json(asdict(result))
    else:
        if result.commits:
            print_table(
                ("COMMIT", "DATE", "SEVERITY", "SUBJECT", "GOES AGAINST"), map(_cells, result.commits)
            )
        say("This covers reverts and fixes. `contextgate backtest --gate` replays records and citations too.")
        warned = len({row.commit for row in result.commits} - stopped)
        say(f"Commits checked: {result.checked:,}. Stopped: {len(stopped):,}. Warned about: {warned:,}.")
    return 1 if stopped else 0


def _backtest_gate(revisions: Sequence[str], limit: int, *, json: bool) -> int:
    with Workspace() as workspace:
        result = replay.backtest_gate(workspace, revisions, limit)
    if json:
        print_json(asdict(result))
    else:
        _print_replay(result)
    return 1 if result.blocked else 0


def _print_replay(result: replay.GateBacktest) -> None:
    def share(count: int) -> str:
        part = count / (result.checked or 1)
        return f"{count:,} ({'<1%' if 0 < part < 0.01 else f'{part:.0%}'})"

    def table(heading: str, rows: Sequence[FindingCount]) -> None:
        if rows:
            say()
            cells = (
                (one_line(row.name, 80), share(row.blocked), share(row.warned)) for row in rows[:MAX_ROWS]
            )
            print_table((heading, "BLOCKED", "WARNED"), cells)
        if len(rows) > MAX_ROWS:
            say(f"And {len(rows) - MAX_ROWS:,} more; --json lists all.")

    agents = [change for change in result.changes if change.by_agent]
    say(
        f"Changes replayed: {result.checked:,}. "
        f"Blocked: {share(result.blocked)}. Warned about: {share(result.warned)}."
    )
    if agents:
        blocked = sum(change.outcome == "blocked" for change in agents)
        say(f"By agents: {len(agents):,} of the changes, and {blocked:,} of those blocked.")
    if undecided := [change for change in result.changes if change.error]:
        say(f"No verdict: {share(result.undecided)}. At {undecided[0].commit[:12]}: {undecided[0].error}")
    table("FINDING", result.by_finding)
    table("RECORD", result.by_record)
    if result.suggestions:
        say("\nTo quiet the noisiest, in contextgate.toml. Each is counted by itself:")
    for one in result.suggestions:
        say(f"  {one.setting}\n    unblocks {one.unblocked:,}, and leaves {one.silenced:,} with no finding")


def _cells(row: replay.Caught) -> tuple[str, ...]:
    revert = f"{'fix ' if row.code == 'undoes_fix' else ''}{row.record} {one_line(row.record_subject, 50)}"
    return row.commit[:12], f"{row.date:%Y-%m-%d}", row.severity, one_line(row.subject, 50), revert

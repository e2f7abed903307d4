"""How the team's configuration, and whoever runs the gate, turn findings into a pass or a rejection."""

import shlex
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import get_args

from contextgate.config import GateConfig
from contextgate.gate.citations import PLACEHOLDER
from contextgate.models import FileChange, Finding, FindingCode, Reintroduction, Severity
from contextgate.paths import covers
from contextgate.text import one_line

ACCEPTABLE = ("forbidden", "reintroduced", "undoes_fix", "record_weakened")
ABOUT_CITATIONS: tuple[FindingCode, ...] = (
    "not_consulted",
    "unknown_record",
    "stale_receipt",
    "not_delivered",
)
WARNINGS = ("undoes_fix", "record_changed")  # unless configured otherwise


def in_scope(change: FileChange, gate: GateConfig) -> bool:
    """Whether `include` and `exclude` let the gate see the file, under either of its names."""
    return any(
        (not gate.include or any(covers(pattern, name) for pattern in gate.include))
        and not any(covers(pattern, name) for pattern in gate.exclude)
        for name in (change.path, change.old_path)
        if name
    )


def as_finding(found: Reintroduction) -> Finding:
    """`reintroduced`, which is an error if the match is strong."""
    line = found.lines[0].number if found.lines else None
    severity: Severity = "error" if found.strong else "warning"
    message = one_line(found.message, 1000)
    return Finding("reintroduced", severity, message, found.record.id, found.path, line, found.lines)


def for_people(gate: GateConfig) -> GateConfig:
    """The settings for an author who need not cite: nothing about a citation is more than a warning."""
    severity = dict(gate.severity)
    for code in ABOUT_CITATIONS:
        severity[code] = "off" if severity.get(code) == "off" else "warning"
    return replace(gate, severity=severity)


def subject(finding: Finding) -> str:
    """What `accept` and an override name: the record, or the file where there is none."""
    return finding.record or finding.path or ""


def settle(
    findings: Iterable[Finding], gate: GateConfig, accepted: Collection[str], overrides: Mapping[str, str]
) -> list[Finding]:
    """Give each finding its severity, errors first. `overrides` holds the author's reasons by record."""
    settled = []
    for finding in findings:
        severity = gate.severity.get(finding.code, finding.severity)
        if severity == "off":
            continue
        message = finding.message
        if finding.code in ACCEPTABLE and subject(finding) in overrides:
            message += f' The author asks to override it: "{one_line(overrides[subject(finding)], 500)}"'
        if finding.code in ACCEPTABLE and ("all" in accepted or subject(finding) in accepted):
            severity, message = "warning", f"Accepted: {message}"
        settled.append(replace(finding, severity=severity, message=message))
    order = get_args(FindingCode)
    return sorted(settled, key=lambda f: (f.severity, order.index(f.code), f.record or "", f.path or ""))


def next_step(
    errors: Sequence[Finding], *, evidence: str, has_proposal: bool, overridden: Collection[str] = ()
) -> str:
    """What to add to the proposal or the commit message, once for all the findings."""
    unread = [f for f in errors if f.code in ("not_consulted", "not_delivered", "stale_receipt")]
    contested = list(dict.fromkeys(subject(finding) for finding in errors if finding.code in ACCEPTABLE))
    steps = []
    if unread:
        paths = list(dict.fromkeys(f.path for f in unread if f.path and f.code != "stale_receipt"))
        if 0 < len(paths) <= 10:
            steps.append(f"To read every record that applies:\n  contextgate packet {shlex.join(paths)}")
        steps.append(_how_to_cite(list(dict.fromkeys(map(subject, unread))), evidence, has_proposal))
    if unexplained := [name for name in contested if name not in overridden]:
        ask = "in `overrides`" if has_proposal else f"in a line `Decision-Override: {unexplained[0]} REASON`"
        steps.append(f"If this is on purpose, give your reason {ask}.")
    if contested:
        flags = " ".join(f"--accept {shlex.quote(name)}" for name in contested[:5])
        steps.append(f"Only whoever runs the gate can accept it, with:\n  {flags}")
    return "\n".join(steps)


def _how_to_cite(records: Sequence[str], evidence: str, has_proposal: bool) -> str:
    entries = ", ".join(name if evidence == "cited" else f"{name}@{PLACEHOLDER}" for name in records[:50])
    digits = "" if evidence == "cited" else ", with the digits of each receipt"
    if has_proposal:
        return f"Then add to `decisions_consulted`{digits}:\n  {entries}"
    if evidence == "logged":
        return "Then pass a proposal with the packet's id, which `logged` evidence needs."
    trailer = f"Decisions-Consulted: {entries}"
    return f"Then add this line to a commit message or the pull request's text{digits}:\n  {trailer}"

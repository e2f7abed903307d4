"""The plain values that the parts hand to each other. Nothing here loads a third-party package."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, NamedTuple

from contextgate.lines import hunks

Kind = Literal["decision", "incident", "rule", "note", "skill", "history"]
Status = Literal["accepted", "proposed", "rejected", "deprecated", "superseded", "unknown"]
Via = Literal["declared", "mention", "citation", "symbol", "commit", "folder", "history"]
Severity = Literal["error", "warning"]
Evidence = Literal["cited", "receipt", "logged"]
FindingCode = Literal[
    "not_consulted",
    "unknown_record",
    "stale_receipt",
    "not_delivered",
    "undeclared_change",
    "missing_test",
    "forbidden",
    "reintroduced",
    "undoes_fix",
    "record_weakened",
    "record_changed",
]


@dataclass(frozen=True, slots=True)
class Rule:
    """What a record of kind `rule` enforces: `effect` on a call to one of `tools` when `when` is true."""

    tools: tuple[str, ...]
    when: str
    effect: Literal["deny", "approve"]
    deadline_s: float | None = None  # after which an approval that nobody has answered is denied


@dataclass(frozen=True, slots=True)
class Record:
    """One thing that a team knows: a text file in git, or a commit.

    One of several in a `file`, such as an entry of a decision log, has an `anchor` and starts at `line`.
    `about` names its subjects, such as `product:kettle`. With a `tenant`, it is for that tenant alone.
    """

    id: str
    kind: Kind
    status: Status
    title: str
    summary: str
    updated_at: datetime
    text: str = field(default="", repr=False)
    file: str | None = None
    superseded_by: str | None = None
    paths: tuple[str, ...] = ()
    forbid: tuple[str, ...] = ()
    rule: Rule | None = None
    about: tuple[str, ...] = ()
    tenant: str | None = None
    anchor: str | None = None
    line: int = field(default=1, compare=False)


def receipt_for(record: Record) -> str:
    """Name the version of the record that was delivered. Never print it apart from the content."""
    text = record.text.replace("\r\n", "\n").replace("\r", "\n")
    digest = hashlib.sha256(f"contextgate-receipt-v1\n{record.id}\n{text}".encode(errors="replace"))
    return f"{record.id}@{digest.hexdigest()[:8]}"


@dataclass(frozen=True, slots=True)
class Link:
    """Ties a record to a file, a folder (ending in `/`) or a glob. `reason` says why it exists."""

    record: Record
    path: str
    via: Via
    binding: bool
    reason: str


def by_record(links: Mapping[str, Sequence[Link]]) -> dict[str, list[tuple[str, Link]]]:
    """Each record's links, with their paths in order."""
    found: dict[str, list[tuple[str, Link]]] = {}
    for path in sorted(links):
        for link in links[path]:
            found.setdefault(link.record.id, []).append((path, link))
    return found


class Target(NamedTuple):
    """A file or a folder, or the first and last of some lines in a file, perhaps those of a definition.

    A guess was inferred from a name in a task's text. It informs, and nothing binds through it.
    """

    path: str
    lines: tuple[int, int] | None = None
    name: str = ""
    is_guess: bool = False

    def __str__(self) -> str:
        if self.name or not self.lines:
            return f"{self.path}::{self.name}" if self.name else self.path
        first, last = self.lines
        return f"{self.path}:{first}" if first == last else f"{self.path}:{first}-{last}"


class Problem(NamedTuple):
    """A record file that cannot be read, with the cause and how to mend it."""

    file: str
    message: str


class Line(NamedTuple):
    number: int
    text: str


class Hunk(NamedTuple):
    removed: list[Line]
    added: list[Line]


@dataclass(frozen=True, slots=True)
class FileChange:
    """One file of a diff. A moved file has both names; a deleted one keeps its name in `path`."""

    path: str
    status: Literal["added", "modified", "deleted", "renamed"] = "modified"
    old_path: str | None = None
    added: tuple[Line, ...] = ()
    removed: tuple[Line, ...] = ()
    binary: bool = False

    def hunks(self) -> list[Hunk]:
        """The changed lines, grouped by the place where they stand among the unchanged ones."""
        return list(map(Hunk._make, hunks(self.removed, self.added)))

    def position_after(self, removed: int) -> int:
        """The line of the new text that stands where a removed line stood, or else the one above the gap."""
        place = removed - sum(line.number < removed for line in self.removed)
        places = [line.number - count for count, line in enumerate(self.added)]
        return max(1, place + sum(other < place for other in places) - (place not in places))


@dataclass(frozen=True, slots=True)
class Reintroduction:
    """Lines that a change adds and that `record` (a commit, or the record that names it) once removed."""

    record: Record
    path: str
    lines: tuple[Line, ...]
    strong: bool
    message: str


@dataclass(frozen=True, slots=True)
class Finding:
    """One thing that the gate objects to.

    `lines` quotes the offending lines, if there are any: removed ones for `undoes_fix`, else added ones.
    """

    code: FindingCode
    severity: Severity
    message: str
    record: str | None = None
    path: str | None = None
    line: int | None = None
    lines: tuple[Line, ...] = ()


@dataclass(frozen=True, slots=True)
class Verdict:
    """The gate's answer. `required` lists the ids of the records that bind the change.

    `notes` qualify it (overrides asked for, files that could not be read), and `next_step` says how to
    mend it.
    """

    id: str
    passed: bool
    required: list[str]
    findings: list[Finding]
    notes: list[str] = field(default_factory=list)
    next_step: str = ""

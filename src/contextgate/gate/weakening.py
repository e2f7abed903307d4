"""What a change does to the records and the configuration that the gate enforces.

Narrowing is judged by effect: updating a path after a move, or dropping that of a deleted file, only warns.
Moving a submodule, a source's `path`, an `exclude` or a symbolic link past a record that binds a file
weakens it too.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import chain
from typing import Generic, Protocol, Self, TypeVar

from contextgate.config import FILE_NAME, GateConfig, RecordsConfig
from contextgate.gate.agents import KNOWN_AGENTS, matches
from contextgate.gate.citations import Records, cite
from contextgate.gate.policy import WARNINGS
from contextgate.gate.wording import titled
from contextgate.models import FileChange, Finding, Link, Record
from contextgate.paths import covers, is_glob
from contextgate.text import one_line, some

_EVIDENCE = (None, "cited", "receipt", "logged")
_SEVERITY = ("off", "warning", "error")


class ComparableRecords(Records, Protocol):
    """The records at one point in history."""

    def differing(self, other: Self) -> Sequence[Record]: ...

    def links_of(self, record: Record) -> Sequence[Link]: ...


S = TypeVar("S", bound=ComparableRecords)


@dataclass(frozen=True)
class RecordEdits(Generic[S]):
    """Compares `before` and `after` the change. `files` gives the repository's files before it."""

    before: S
    after: S
    changes: Sequence[FileChange]
    files: Callable[[], Sequence[str]]

    def findings(self) -> Iterator[Finding]:
        """`record_weakened` and `record_changed`. A record can be weakened from another file."""
        fates = self._fates()
        for old in self.before.differing(self.after):
            if not (links := [link for link in self.before.links_of(old) if link.binding]):
                yield from self._lost_to_runs(old, fates)
                continue
            new = self._counterpart(old, fates)
            if harm := _lost_force(old, new) or (new and self._lost_paths(links, old, new, fates)):
                message = (
                    f"This change {harm} {titled(old)}, which binds "
                    f"{some(sorted({link.path for link in links}))}. Restore it."
                )
                yield Finding("record_weakened", "error", message, old.id, (new or old).file)
            elif new and ((old.file in fates and not old.anchor) or old.text != new.text):
                message = f"This change edits {old.id}, which binds other files. Have the edit reviewed."
                yield Finding("record_changed", "warning", message, old.id, new.file)

    def _lost_to_runs(self, old: Record, fates: Mapping[str, str | None]) -> Iterator[Finding]:
        """A warning for a record that binds no file, but subjects or actions, and no longer would."""
        has_subjects = old.about and old.kind in ("decision", "incident")
        if not (has_subjects or old.rule) or old.status in ("proposed", "deprecated", "superseded"):
            return
        new = self._counterpart(old, fates)
        lost = [subject for subject in old.about if new and subject not in new.about]
        # Whether one condition is looser than another cannot be told, so any edit of a rule's terms counts.
        altered = "alters the terms of" if old.rule and new and new.rule != old.rule else None
        if harm := _lost_force(old, new) or altered or (lost and f"removes `{one_line(lost[0])}` from"):
            message = f"This change {harm} {titled(old)}, which agents' runs rely on. Have it reviewed."
            yield Finding("record_changed", "warning", message, old.id, (new or old).file)

    def _fates(self) -> dict[str, str | None]:
        """The new name of each changed file; None if it is deleted."""
        return {
            change.old_path or change.path: None if change.status == "deleted" else change.path
            for change in self.changes
        }

    def _counterpart(self, old: Record, fates: Mapping[str, str | None]) -> Record | None:
        """The same record after the change, under a new id or in a new file."""
        file = fates.get(old.file or "") or old.file or ""
        place = f"{file}#{old.anchor}" if old.anchor else file
        found = (record for name in (place, old.id) for record in cite(name, [self.after]).versions)
        same = chain(
            (one for one in found if (one.file, one.anchor) == (file, old.anchor) or one.id == old.id),
            self._retitled(old, file),
        )
        # A file that is taken out of git may still lie on disk, ignored.
        return next((record for record in same if fates.get(record.file or "", "untouched")), None)

    def _retitled(self, old: Record, file: str) -> Iterator[Record]:
        """The new entries of a log that are much like an old one. Without a number, a title is its id."""
        for new in self.after.differing(self.before) if old.anchor else ():
            is_new = new.file == file and not cite(new.id, [self.before]).versions
            if is_new and SequenceMatcher(None, old.text.split()[:500], new.text.split()[:500]).ratio() > 0.5:
                yield new

    def _lost_paths(
        self, links: Sequence[Link], old: Record, new: Record, fates: Mapping[str, str | None]
    ) -> str | None:
        # A mention that a cap has overtaken is still in the text.
        kept = [link for link in self.after.links_of(new) if link.binding or link.via == "mention"]
        for link in (link for link in links if link.via != "citation"):  # a citation is the code's to keep
            # Only a declared link escapes the caps and carries `forbid`, so no other sort replaces one.
            targets = [other.path for other in kept if other.via == "declared" or link.via != "declared"]
            if link.path not in targets and self._exposes(link.path, targets, fates):
                return f"removes `{one_line(link.path)}` from"
        for pattern in new.paths:
            if pattern.startswith("!") and pattern not in old.paths:
                files = (file for file in self.files() if covers(pattern[1:], file))
                if any(covers(link.path, file) for file in files for link in links):
                    return f"excepts `{one_line(pattern[1:])}` from"
        return None

    def _exposes(self, lost: str, targets: Sequence[str], fates: Mapping[str, str | None]) -> bool:
        """Whether anything that `lost` covered, and that outlives the change, is now outside the targets."""
        covered = [file for file in self.files() if covers(lost, file)]
        survivors = [name for file in covered if (name := fates.get(file, file))]
        if lost not in covered and any(covers(lost, name) for name in survivors):
            survivors.append(lost if is_glob(lost) else f"{lost.rstrip('/')}/")  # for files yet to be written
        return bool(_outside(survivors, targets))


def _lost_force(old: Record, new: Record | None) -> str | None:
    if new is None:
        return "deletes"
    if new.kind != old.kind and new.kind not in ("decision", "incident"):
        return f"makes a {new.kind} of"
    if new.status != old.status and new.status in ("proposed", "deprecated", "superseded"):
        return f"retires (as {new.status})"
    if dropped := [pattern for pattern in old.forbid if pattern not in new.forbid]:
        return f"removes the `forbid` pattern `{one_line(dropped[0])}` from"
    return None


def loosened(old: GateConfig, new: GateConfig) -> Iterator[Finding]:
    """`record_weakened` for a looser `[gate]`. `[records]` and `[links]` are judged record by record."""
    if ways := list(_looser_settings(old, new)):
        message = f"This change loosens the gate in {FILE_NAME}: {some(ways, 5)}. Restore it."
        yield Finding("record_weakened", "error", message, path=FILE_NAME)


def dropped_sources(old: RecordsConfig, new: RecordsConfig) -> Iterator[Finding]:
    """`record_weakened` for each source that is no longer read, whether or not its records bind a file."""
    for source in old.sources:
        if all(source.name != other.name for other in new.sources):
            message = f"This change drops the source `{source.name}`, at {one_line(source.path)}. Restore it."
            yield Finding("record_weakened", "error", message, path=FILE_NAME)
        elif source not in new.sources:
            message = f"This change gives the source `{source.name}` another path. Have the edit reviewed."
            yield Finding("record_changed", "warning", message, path=FILE_NAME)


def _looser_settings(old: GateConfig, new: GateConfig) -> Iterator[str]:
    if (old.mode, new.mode) == ("enforce", "warn"):
        yield "`mode` becomes warn"
    if old.evidence != "cited" and _EVIDENCE.index(new.evidence) < _EVIDENCE.index(old.evidence):
        yield f"`evidence` drops from {old.evidence} to {new.evidence or 'cited'}"
    if (old.citations_from, new.citations_from) == ("everyone", "agents"):
        yield "`citations_from` becomes agents"
    had, has = (KNOWN_AGENTS if gate.agents is None else gate.agents for gate in (old, new))
    lost = [name for name in had if not any(matches(pattern, name) for pattern in has)]
    if lost and new.citations_from == "agents":
        yield f"`agents` no longer covers {some(lost)}"
    yield from (f"`exclude` gains {pattern}" for pattern in _outside(new.exclude, old.exclude))
    dropped = _outside(old.include or ["**"], new.include or ["**"])
    yield from (f"`include` no longer covers {pattern}" for pattern in dropped)
    for code in sorted({*old.severity, *new.severity}):
        usual = "warning" if code in WARNINGS else "error"
        before, after = old.severity.get(code, usual), new.severity.get(code, usual)
        if _SEVERITY.index(after) < _SEVERITY.index(before):
            yield f"the severity of `{code}` drops to {after}"


def _outside(patterns: Iterable[str], others: Sequence[str]) -> list[str]:
    """The paths, folders and globs that reach beyond the others."""

    def is_within(pattern: str) -> bool:
        deep = (pattern + "**" if pattern.endswith("/") else pattern).replace("**", "_/_/_")
        return any(other == pattern or covers(other, deep) for other in others)

    return [pattern for pattern in patterns if not is_within(pattern)]

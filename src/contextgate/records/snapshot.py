"""Answers look-ups for one state of the files, and keeps whatever it works out."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from functools import cached_property

from contextgate.config import FILE_NAME
from contextgate.errors import InvalidInput, NotFound, suggest
from contextgate.history.view import HistoryView
from contextgate.models import FileChange, Link, Problem, Record, Reintroduction, Rule
from contextgate.paths import covers
from contextgate.records.catalog import Catalog, subject_key
from contextgate.records.link.binding import Binding
from contextgate.records.link.candidates import Candidate, Candidates
from contextgate.records.read.discovery import is_native, may_hold_rules
from contextgate.records.read.record import ParsedRecord
from contextgate.records.read.summary import summary_of
from contextgate.records.references import spelling
from contextgate.records.sources import RecordSource, texts_of
from contextgate.records.tree import Tree, fold
from contextgate.text import one_line

_CITED_DIGITS = 12  # of a commit that a finding names


class Snapshot:
    def __init__(
        self,
        tree: Tree,
        catalog: Catalog,
        history: HistoryView | None,
        sources: list[RecordSource],
        *,
        offers_commits: bool = True,
    ) -> None:
        """Without `offers_commits`, history still serves links and the gate, but cannot be browsed."""
        self._offers_commits = offers_commits
        self.tree = tree
        self.catalog = catalog
        self.history = history
        self.sources = sources
        self.problems = sorted([*(one for source in sources for one in source.problems), *catalog.problems()])
        others = {source.name: source.tree for source in sources if source.name and source.tree}
        self.candidates = Candidates(tree, catalog, history, others)
        self.binding = Binding(catalog)
        self._records: dict[int, Record] = {}
        self._capped: dict[str, list[Candidate]] = {}
        self._indirect: dict[str, list[Candidate]] = {}

    def records(self, positions: Iterable[int]) -> list[Record]:
        wanted = list(positions)
        unread = list(dict.fromkeys(position for position in wanted if position not in self._records))
        for position, text in zip(unread, self.texts(unread), strict=True):
            self._records[position] = self._record(position, text)
        return [self._records[position] for position in wanted]

    def texts(self, positions: Iterable[int]) -> list[str]:
        """Only the text of each record, which is far quicker to get than the whole of it."""
        return texts_of([self.catalog.entries[position] for position in positions], self.sources)

    def get(self, reference: str, *, explain: bool) -> Record:
        found = self.catalog.find(reference)
        if not found and "/" in reference:
            found = self._formerly_at(reference)
        if len(found) == 1:
            return self.records(found)[0]
        if found:
            ids = tuple(self.catalog.ids[position] for position in found)
            raise NotFound(
                f"`{reference}` could be any of: {one_line(', '.join(ids), 600)}.",
                "Use the full id.",
                candidates=ids,
            )
        may_be_commit = self._offers_commits or len(reference.removeprefix("commit:")) >= _CITED_DIGITS
        if self.history and may_be_commit and (commit := self.history.record(reference)):
            return commit
        raise self._unknown(reference) if explain else NotFound(_no_such(reference))

    def links_for(self, paths: list[str], *, informing: bool, commits: bool = True) -> dict[str, list[Link]]:
        files = {path: self.tree.files_at(path) for path in paths}
        every = sorted({file for listed in files.values() for file in listed})
        self.candidates.read_citations(every)
        if self.history and self.catalog.entries:
            self.history.expect(every)
        by_file = self.binding.for_change({file: self.capped(file) for file in every})
        candidates = {}
        for path, listed in files.items():
            found = [one for file in listed for one in by_file[file]]
            found += self._declared_within(path) if path.endswith("/") else []
            found += [one for file in listed for one in self._indirect_to(file)] if informing else []
            candidates[path] = [one for one in self._best(found) if informing or one.may_bind]
        self.records(one.record for found in candidates.values() for one in found)
        links = {path: list(map(self._link, found)) for path, found in candidates.items()}
        for path in paths if informing and commits and self._offers_commits else ():
            links[path] += self._history_links(path)
        return links

    def links_of(self, key: str) -> list[Link]:
        """Every link from the record at a file, or at `file#anchor`."""
        if (position := self.catalog.by_key.get(key)) is None:
            return []
        givers = (position, *self._predecessors.get(position, ()))
        handed = self.binding.handed_on(one for giver in givers for one in self.candidates.of(giver))
        candidates = [
            one._replace(may_bind=self._binds_anything(one)) for one in handed if one.record == position
        ]
        self.records([position])
        return list(map(self._link, self._best(candidates)))

    def links_about(self, subject: str) -> list[Link]:
        """The links from the records whose `about` names the subject, or has a pattern that matches it."""
        key = subject_key(subject)
        declared = [
            Candidate(record, subject, "declared", f"is about {written}")
            for written, records in self.catalog.by_subject.items()
            if written == key or ("*" in written and fnmatchcase(key, written))
            for record in records
        ]
        handed = self.binding.handed_on(declared)
        candidates = self._best(one._replace(may_bind=self.binding.binds(one.record)) for one in handed)
        self.records(one.record for one in candidates)
        return list(map(self._link, candidates))

    def blocking_problems(self) -> list[Problem]:
        unused = (entry for entry in self.catalog.unused if entry.has_obligations or entry.kind == "rule")
        files = {FILE_NAME, *self.catalog.sources.values(), *(entry.file for entry in unused)}
        return [one for one in self.problems if one.file in files or is_native(one.file + "/")]

    def rules(self) -> list[Record]:
        is_rule = {entry.file: entry.kind == "rule" for entry in self.catalog.unused}
        for file, message in self.problems:
            if file in self.catalog.sources.values():
                raise InvalidInput(f"A source that may hold rules cannot be read. {message}", file=file)
            if is_rule.get(file, may_hold_rules(file)):
                raise InvalidInput(f"A record that may be a rule cannot be read. {message}", file=file)
        return self.records(
            position for position in self.catalog.standing if self.catalog.entries[position].rule
        )

    def reintroduced(self, change: list[FileChange]) -> list[Reintroduction]:
        if self.history is None:
            return []
        named = self.named_commits
        return self.history.reintroduced(change, dict(zip(named, self.records(named.values()), strict=True)))

    def capped(self, file: str) -> list[Candidate]:
        if file not in self._capped:
            self._capped[file] = self.binding.for_file(self.eligible(file))
        return self._capped[file]

    def eligible(self, file: str) -> list[Candidate]:
        return self.binding.eligible(file, self.candidates.direct_to(file))

    @cached_property
    def named_commits(self) -> dict[str, int]:
        """The commits that records in force name, each with its record or that record's successor."""
        named: dict[str, int] = {}
        for position, entry in enumerate(self.catalog.entries):
            if entry.commits:
                heir = self.binding.heir(position)
                holder = position if heir is None else heir
                named |= dict.fromkeys(entry.commits if self.binding.binds(holder) else (), holder)
        return named

    def _binds_anything(self, one: Candidate) -> bool:
        if not (one.may_bind and self.binding.binds(one.record)):
            return False
        if one.via == "declared":
            return True
        files = self.tree.files_at(one.path)
        return any(
            other.may_bind and other.record == one.record for file in files for other in self.capped(file)
        )

    def _indirect_to(self, file: str) -> list[Candidate]:
        if file not in self._indirect:
            self._indirect[file] = self.binding.eligible(file, self.candidates.indirect_to(file))
        return self._indirect[file]

    def _declared_within(self, folder: str) -> list[Candidate]:
        """Declarations that cover the folder or lie in it, whether or not their files exist yet."""
        inside = "" if folder == "./" else fold(folder)
        keys = (
            key
            for key in self.catalog.by_declared
            if f"{key}/".startswith(inside) or inside.startswith(f"{key}/") or not key
        )
        records = {record for key in keys for record in self.catalog.by_declared[key]}
        candidates = [
            one
            for record in records
            for one in self.candidates.declared(record)
            if fold(one.path).startswith(inside)
            or (not self.tree.size(folder) and covers(one.path, folder + "any"))
        ]
        return [
            one._replace(may_bind=self.binding.binds(one.record))
            for one in self.binding.handed_on(candidates)
        ]

    def _history_links(self, path: str) -> list[Link]:
        staged_from = (old for old, new in self.tree.state.moved.items() if new == path)
        return self.history.links(next(staged_from, path)) if self.history else []

    def _best(self, candidates: Iterable[Candidate]) -> list[Candidate]:
        best: dict[tuple[int, str, str], Candidate] = {}
        for one in sorted(candidates, key=self.binding.rank):
            best.setdefault((one.record, one.path, one.via), one)
        return list(best.values())

    def _link(self, one: Candidate) -> Link:
        return Link(self._records[one.record], one.path, one.via, one.may_bind, f"the record {one.reason}")

    def _record(self, position: int, text: str) -> Record:
        entry, successor = self.catalog.entries[position], self.catalog.successor(position)
        return Record(
            id=self.catalog.ids[position],
            kind=entry.kind,
            status=self.catalog.status(position),
            title=entry.title,
            summary=summary_of(text, entry),
            updated_at=self._date(entry),
            text=text,
            file=entry.file,
            superseded_by=None if successor is None else self.catalog.ids[successor],
            paths=tuple(self.catalog.paths(position)),
            forbid=tuple(entry.forbid),
            rule=Rule(tuple(entry.rule[0]), *entry.rule[1:]) if entry.rule else None,
            about=tuple(entry.about),
            tenant=entry.tenant or None,
            anchor=entry.anchor or None,
            line=entry.line,
        )

    def _date(self, entry: ParsedRecord) -> datetime:
        """The date that the record states, else that of its last commit, else that of its file."""
        if entry.date:
            return datetime.fromisoformat(entry.date).replace(tzinfo=UTC)
        is_committed = entry.file not in self.tree.state.on_disk
        if is_committed and self.history and (changed := self.history.last_changed(entry.file)):
            return changed
        with suppress(OSError):
            return datetime.fromtimestamp(int((self.tree.root / entry.file).stat().st_mtime), UTC)
        return datetime.fromtimestamp(0, UTC)

    def _formerly_at(self, reference: str) -> list[int]:
        old = (reference + extension for extension in ("", ".md", ".rst", ".adoc"))
        now = (
            self.catalog.at_file(file) for path in old for file in self.candidates.moves.onward(path, path)
        )
        return sorted({position for position in now if position is not None})

    def _unknown(self, reference: str) -> NotFound:
        folder = self.catalog.sources.get(reference.partition(":")[0])
        for problem in self.problems:
            is_its_name = spelling(reference) and f"-{spelling(reference)}-" in f"-{spelling(problem.file)}-"
            if is_its_name or problem.file == folder:
                return NotFound(f"`{reference}` names no usable record. {problem.message}")
        hint = suggest(reference, self.catalog.ids[:2000])
        hint = hint if hint.startswith("Did") else "List them with `contextgate records`."
        return NotFound(_no_such(reference), hint)

    @cached_property
    def _predecessors(self) -> dict[int, list[int]]:
        found = defaultdict(list)
        for position in range(len(self.catalog.entries)):
            for heir in self.catalog.successor_chain(position):
                found[heir].append(position)
        return found


def _no_such(reference: str) -> str:
    return f"No record is called `{one_line(reference)}`."

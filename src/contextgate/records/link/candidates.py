"""Finds the candidate links between records and paths, from either end. `binding` settles which bind."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from contextgate.config import FILE_NAME
from contextgate.git.tree import files_holding
from contextgate.history.store import Commit
from contextgate.history.view import HistoryView
from contextgate.models import Via
from contextgate.paths import covers, is_data, is_glob, is_lock_file
from contextgate.records.catalog import KEY_PARTS, Catalog
from contextgate.records.link.moves import Moves
from contextgate.records.link.places import Places, keys_of
from contextgate.records.read.discovery import is_markup, package_of
from contextgate.records.read.mentions import Mention, unpack
from contextgate.records.read.patterns import fixed_part
from contextgate.records.references import Citations
from contextgate.records.tree import Tree, fold

MAX_FOLDER_FILES = 50
FEW_RECORDS = 20

_VENDORED = re.compile(r"(^|/)(vendor|vendored|third[_-]?party|node_modules)/")
ILLUSTRATIONS = (".png", ".jpg", ".jpeg", ".gif", ".svg", ".webp", ".pdf", ".drawio", ".puml", ".excalidraw")


class Candidate(NamedTuple):
    """A link before the caps. `record` is a position in the catalog, and `breadth` counts files covered."""

    record: int
    path: str
    via: Via
    reason: str
    may_bind: bool = False
    breadth: int = 1


class Candidates:
    """The candidates of one tree, worked out on demand and then kept."""

    def __init__(
        self, tree: Tree, catalog: Catalog, history: HistoryView | None, sources: Mapping[str, Tree]
    ) -> None:
        """`sources` are the files of the other sources of records, by name."""
        self._sources = sources
        self.places = Places(tree)
        self.moves = Moves(tree, history)
        self._tree = tree
        self._catalog = catalog
        self._history = history
        self._citations = Citations(catalog.series, catalog.sources)
        self._cited: dict[str, list[Candidate]] = {}
        self._settled: dict[tuple[int, Mention], list[Candidate]] = {}

    def direct_to(self, path: str) -> Iterator[Candidate]:
        """The declarations, mentions and citations that reach a file. It need not exist."""
        if not self._catalog.entries:
            return
        names = [path, *self.moves.former(path)]
        folders = {fold(folder).rstrip("/") for name in names for folder in (name, *_above(name))}
        for record in {record for key in folders for record in self._catalog.by_declared.get(key, ())}:
            exceptions = (pattern[1:] for pattern in self._catalog.paths(record) if pattern.startswith("!"))
            if not any(covers(pattern, path) for pattern in exceptions):
                yield from (one for one in self.declared(record, with_former=True) if covers(one.path, path))
        keys = {key for name in names for key in keys_of(name, KEY_PARTS)}
        for record, mention in self._catalog.mentions_under(keys):
            for one in self.settle(record, mention):
                if one.path == path or (one.path.endswith("/") and path.startswith(one.path)):
                    yield one
        self.read_citations([path])
        yield from self._cited.get(path, ())

    def indirect_to(self, path: str) -> Iterator[Candidate]:
        """The candidates through a package or a commit, which never bind."""
        for folder in _above(path):
            yield from (self._package(record, folder) for record in self._catalog.by_package.get(folder, ()))
        if self._history and self._catalog.entries:
            for commit in self._history.small_commits(path):
                yield from self._committed(commit, [path])

    def of(self, record: int) -> Iterator[Candidate]:
        """Every candidate from one record."""
        entry = self._catalog.entries[record]
        yield from self.declared(record)
        for mention in unpack(entry.mentions):
            yield from self.settle(record, mention)
        yield from self._cited_or_committed.get(record, ())
        if package := "" if entry.source else package_of(posixpath.dirname(entry.file)):
            yield self._package(record, package)

    def declared(self, record: int, *, with_former: bool = False) -> Iterator[Candidate]:
        """The record's `paths`. One that moved has its new name, and `with_former` its old one too."""
        entry = self._catalog.entries[record]
        for pattern in self._catalog.paths(record):
            if pattern.startswith("!"):
                continue
            reason = f"declares {pattern}" if pattern in entry.paths else f"is linked to {pattern} in [links]"
            here, onward = self.locate(pattern, entry.file)
            if here or with_former or not onward:
                yield self._declaration(record, here or pattern, reason)
            for path in onward:
                yield self._declaration(record, path, f"{reason}, where {path} came from")

    def read_citations(self, paths: Iterable[str]) -> None:
        """Scan these source files, all in one reading."""
        unread = [path for path in paths if path not in self._cited and self._is_source(path)]
        for path, data in self._tree.read(unread if self._catalog.entries else ()).items():
            is_text = isinstance(data, bytes) and b"\0" not in data[:8000] and not is_lock_file(path)
            text = data.decode(errors="replace") if isinstance(data, bytes) and is_text else ""
            cited = self._cited_in(text, path)
            may_bind = not is_data(path) and path != FILE_NAME
            self._cited[path] = [
                Candidate(record, path, "citation", f"is cited in {path}", may_bind) for record in cited
            ]

    def citing_lines(self, path: str, text: str) -> dict[str, list[int]]:
        """The lines of a file's text that cite each record, or one that it supersedes, by the record's id."""
        found = defaultdict(list)
        for number, line in enumerate(text.split("\n"), 1):
            for record in self._cited_in(line, path):
                for holder in (record, *self._catalog.successor_chain(record)):
                    found[self._catalog.ids[holder]].append(number)
        return dict(found)

    def _is_source(self, path: str) -> bool:
        """Whether the file's citations count. Vendored code cites the records of its own project."""
        is_ours = path in self._tree.versions and not _VENDORED.search(path)
        return is_ours and not self._catalog.holds_records(path)

    def _cited_in(self, text: str, near: str | None) -> set[int]:
        found = (self._catalog.find(reference, near) for reference in self._citations.find(text))
        cited = {records[0] for records in found if len(records) == 1}
        return {record for record in cited if self._catalog.entries[record].role != "instructions"}

    def locate(self, pattern: str, record_file: str) -> tuple[str | None, list[str]]:
        """The pattern as the tree spells it, and where what it named has gone."""
        here = self.places.exact(pattern)
        if here or not is_glob(pattern):
            names = [here] if here else dict.fromkeys([pattern, pattern.rstrip("/") + "/"])
            return here, [new for name in names for new in self.moves.onward(name, record_file)]
        fixed = fixed_part(pattern)
        rest = pattern[len(fixed) :].lstrip("/")
        if not fixed:
            return pattern, []
        if folder := self.places.exact(fixed + "/"):
            return folder + rest, []
        folders = self.moves.onward(fixed + "/", record_file)
        onward = [new + rest if new.endswith("/") else new for new in folders]
        return None, onward + self.moves.onward(pattern, record_file)

    def _declaration(self, record: int, path: str, reason: str) -> Candidate:
        is_file = path in self._tree.versions or not (is_glob(path) or path.endswith("/"))
        breadth = 1 if is_file else 1 + self._tree.size((fixed_part(path) or ".") + "/")
        return Candidate(record, path, "declared", reason, True, breadth)

    def settle(self, record: int, mention: Mention) -> list[Candidate]:
        """The files and folders that one of a record's mentions stands for."""
        if (record, mention) not in self._settled:
            self._settled[record, mention] = list(self._from_mention(record, mention))
        return self._settled[record, mention]

    def _from_mention(self, record: int, mention: Mention) -> Iterator[Candidate]:
        entry = self._catalog.entries[record]
        file = entry.file
        # A pull request that was merged is a change, not a decision about the files that it changed.
        may_govern = not mention.weak and not (entry.is_imported and entry.status == "accepted")
        if entry.source and mention.form != "url":
            # A record from elsewhere means its own files first, and a bare name may be in any repository.
            if mention.form == "link" or self._sources[entry.source].ending_in(mention.readings()[0]):
                return
            may_govern = may_govern and (mention.form != "path" or "/" in mention.text)
        folder = "" if entry.source else posixpath.dirname(file)
        package = package_of(folder)
        found = self.places.find(mention, folder, package)
        if mention.form == "class":
            yield from (
                Candidate(record, path, "symbol", f"names the class {mention.text}") for path in found
            )
            return
        reasons = dict.fromkeys(found, f"mentions {mention.text}")
        for old in found or self._former_places(mention, package):
            for new in self.moves.onward(old, file):
                reasons.setdefault(new, f"mentions {mention.text}, where {new} came from")
        for path, reason in reasons.items():
            # Records name each other, their own folder and their illustrations, and govern none of them.
            is_own_folder = path.endswith("/") and file.startswith(path) and not package.startswith(path)
            if is_own_folder or path.lower().endswith(ILLUSTRATIONS) or self._catalog.holds_records(path):
                continue
            breadth = self._tree.size(path) if path.endswith("/") else 1
            may_bind = may_govern and breadth <= MAX_FOLDER_FILES
            may_bind = may_bind and (mention.form != "url" or self.places.is_ours(mention))
            yield Candidate(record, path, "mention", reason, may_bind, breadth)

    def _former_places(self, mention: Mention, package: str) -> list[str]:
        """What a mention that matches nothing today may have meant."""
        reading = mention.readings()[0]
        if mention.form == "module":
            return [f"{start}{text}.py" for text in mention.readings() for start in ("", "src/")]
        if mention.text.endswith("/") or "." not in reading.rpartition("/")[2]:
            is_route = mention.text.startswith("/") and not mention.text.endswith("/")
            return [] if is_route else [reading + "/", reading]
        if mention.form != "path" or mention.text.startswith("/"):
            return [reading] if "/" in reading else []
        if self._tree.ending_in(reading):  # not gone, but ambiguous
            return [reading] if "/" in reading else []
        gone = self.moves.ending_in(reading)
        is_one_file = len({frozenset(self.moves.onward(path, path)) for path in gone}) == 1
        return [path for path in gone if is_one_file or path in (reading, package + reading)]

    def _package(self, record: int, package: str) -> Candidate:
        return Candidate(
            record, package, "folder", f"is kept in the package {package}", False, self._tree.size(package)
        )

    def _committed(self, commit: Commit, paths: Iterable[str]) -> Iterator[Candidate]:
        verbs = dict.fromkeys(self._cited_in(commit.message, None), "cited")
        for file in filter(is_markup, commit.added):
            for name in [file] if file in self._tree else self._became(file):
                if (record := self._catalog.at_file(name)) is not None:
                    verbs[record] = "added"
        for path in filter(self._is_source, paths) if verbs else ():
            for record, verb in verbs.items():
                reason = f"was {verb} by {commit.id}, which also changed {path}"
                yield Candidate(record, path, "commit", reason, False, len(commit.files))

    def _became(self, gone: str) -> list[str]:
        """Where a page went, if it may have become a record.

        Following a page takes git, and a changelog's fragments come by the hundred. So where the records
        are few, their own former names are asked first.
        """
        is_few = len(self._catalog.entries) <= FEW_RECORDS
        return [] if is_few and gone not in self._former_files else self.moves.onward(gone, gone)

    @cached_property
    def _former_files(self) -> set[str]:
        files = {entry.file for entry in self._catalog.entries if entry.file in self._tree}
        if self._history:
            self._history.expect(files)
        return {name for file in files for name in self.moves.former(file)}

    @cached_property
    def _cited_or_committed(self) -> dict[int, list[Candidate]]:
        """Each record's citations and commits. They start at the other end, so all are found at once."""
        repository, commit = self._tree.repository, self._tree.state.commit
        citing = files_holding(repository, commit, self._citations.words) if repository and commit else set()
        self.read_citations(sorted(citing.union(self._tree.state.on_disk)))
        candidates = [one for cited in self._cited.values() for one in cited]
        for small in self._history.small_commits() if self._history else ():
            paths = (
                new
                for old in small.files
                for new in ([old] if old in self._tree else self.moves.onward(old, old))
            )
            candidates += self._committed(small, paths)
        by_record = defaultdict(list)
        for one in sorted(candidates):
            by_record[one.record].append(one)
        return by_record


def _above(path: str) -> list[str]:
    """The folders that hold a path, from the root (``) down."""
    return ["", *(path[: position + 1] for position, letter in enumerate(path) if letter == "/")]

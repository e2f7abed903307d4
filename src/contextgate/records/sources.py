"""Where records come from: the repository, and the folders and clones in `[[records.sources]]`.

Of a submodule or a clone, the records are found as they are here, or every page if it has none. Of any
other folder every page is read. A path in a source's text binds as it would here, unless the source has
such a file itself, and a bare file name only informs. `doctor` does not check a source's paths. Symbolic
links that leave it are not followed.
"""

import os
import posixpath
import shutil
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path

from contextgate.config import FILE_NAME, RecordsConfig, SourceConfig
from contextgate.errors import ContextGateError, InvalidInput
from contextgate.git.repository import Repository
from contextgate.git.tree import list_tree
from contextgate.models import Problem
from contextgate.records.read.discovery import RecordFile, discover, discover_in_source, may_hold_rules
from contextgate.records.read.record import ParsedRecord, checksum
from contextgate.records.tree import MAX_HOPS, State, Tree, disk_state, read_state, walk
from contextgate.text import decode

MAX_SOURCE_FILES = 50_000

_BATCH = 1000


@dataclass(frozen=True)
class RecordSource:
    """A tree of files that yields records. The repository's own has no `name`, and its ids no prefix.

    `folder` leads from the repository's root to the tree's. A source that is missing has no `tree`.
    """

    name: str
    folder: str
    tree: Tree | None
    files: list[RecordFile] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)

    def versions(self) -> Iterator[tuple[RecordFile, str]]:
        """Each file, with a text that changes whenever its records may have."""
        versions = self.tree.versions if self.tree else {}
        for found in self.files:
            how = f"{self.name} {found.kind} {found.form}"
            yield (
                found,
                f"{versions[found.content]} {versions.get(found.sidecar)} {how}",
            )

    def records(self, known: dict[tuple[str, str], list[ParsedRecord]]) -> Iterator[ParsedRecord]:
        """Every record, broken ones too. A file whose path and version are `known` is not read again."""
        versions = list(self.versions())
        for start in range(0, len(versions), _BATCH):
            batch = versions[start : start + _BATCH]
            unread = [found for found, version in batch if (self.folder + found.file, version) not in known]
            contents = self._read(path for found in unread for path in (found.content, found.sidecar) if path)
            for found, version in batch:
                earlier = known.get((self.folder + found.file, version))
                yield from earlier or self._parse(found, version, contents)

    def texts(self, records: Sequence[ParsedRecord]) -> list[str]:
        """The text of each record. Raises InvalidInput if a file has changed beyond recognition."""
        assert self.tree is not None
        files = {record.file: self.tree.follow(record.path_in_source) for record in records}
        contents = self._read(files.values())
        wholes: dict[str, str] = {}
        parts: dict[str, dict[str, str]] = {}
        for record in records:
            if isinstance(content := contents[files[record.file]], InvalidInput):
                raise content
            if record.file not in wholes:
                wholes[record.file] = _text_of(content, record.file)
            if record.anchor and record.file not in parts:
                from contextgate.records.read.files import part_texts

                parts[record.file] = part_texts(wholes[record.file], record)
            if record.anchor and checksum(parts[record.file].get(record.anchor, "")) != record.checksum:
                raise InvalidInput(f"{record.file} changed while it was being read.", "Try again.")
        return [parts[one.file][one.anchor] if one.anchor else wholes[one.file] for one in records]

    def _read(self, paths: Iterable[str]) -> dict[str, bytes | InvalidInput]:
        return self.tree.read(set(paths)) if self.tree else {}

    def _parse(
        self, found: RecordFile, version: str, contents: dict[str, bytes | InvalidInput]
    ) -> list[ParsedRecord]:
        """Parse a file. One that cannot be read has no version, if another try may help."""
        from contextgate.records.read.files import records_in
        from contextgate.records.read.parsing import broken_record

        content, sidecar = contents[found.content], contents.get(found.sidecar, b"")
        if isinstance(outcome := content if isinstance(sidecar, bytes) else sidecar, InvalidInput):
            kind = "rule" if may_hold_rules(found.file) else found.kind
            records = [ParsedRecord(found.file, "", kind, error=str(outcome))]
            version = version if outcome.details.get("lasting") else ""
        else:
            assert isinstance(sidecar, bytes)
            try:
                records = records_in(_text_of(outcome, found.file), found, sidecar.decode(errors="replace"))
            except InvalidInput as error:
                records = [broken_record(found, outcome, error)]
        if self.name:
            records = [self._qualified(record) for record in records]
        return [record._replace(version=version) for record in records]

    def _qualified(self, record: ParsedRecord) -> ParsedRecord:
        error = record.error and (
            record.error if record.role else f"In the source `{self.name}`: {record.error}"
        )
        return record._replace(
            file=self.folder + record.file, source=self.name, inner=record.file, error=error
        )


def _text_of(data: bytes, file: str) -> str:
    """The file as text. A page of HTML comes as Markdown, since its markup would only cost tokens."""
    text = decode(data, file)
    if not file.lower().endswith((".html", ".htm")):
        return text
    from contextgate.records.read.html import html_to_markdown

    return html_to_markdown(text)


def texts_of(records: Sequence[ParsedRecord], sources: Iterable[RecordSource]) -> list[str]:
    """The text of each record, from whichever source holds it."""
    by_source = defaultdict(list)
    for record in records:
        by_source[record.source].append(record)
    texts = {one.name: iter(one.texts(by_source[one.name])) for one in sources if one.name in by_source}
    return [next(texts[record.source]) for record in records]


def open_sources(tree: Tree, settings: RecordsConfig, others: Sequence[Tree | Problem]) -> list[RecordSource]:
    """The repository's own source, and one for each of the `others` that the settings name."""
    folders = [folder_of(source) for source in settings.sources]
    sources = [RecordSource("", "", tree, *discover(tree, settings, apart=folders))]
    for source, folder, other in zip(settings.sources, folders, others, strict=True):
        if isinstance(other, Problem):
            sources.append(RecordSource(source.name, folder, None, problems=[other]))
            continue
        prefix = source.name + ":"
        exclude = [pattern.removeprefix(prefix) for pattern in settings.exclude if pattern.startswith(prefix)]
        files, problems = discover_in_source(other, exclude, is_clone=_is_clone(other.root))
        problems = [
            Problem(folder + file, f"In the source `{source.name}`: {cause}") for file, cause in problems
        ]
        if not files:
            problems.append(_missing(source, "holds no record", "Correct its `path`, or fetch its files."))
        sources.append(RecordSource(source.name, folder, other, files, problems))
    return sources


def folder_of(source: SourceConfig) -> str:
    return posixpath.normpath(source.path.replace("\\", "/")).rstrip("/") + "/"


class SourceTrees:
    """Finds the files of the configured sources. All views of an index share it, and so agree on them."""

    def __init__(self, home: Path, max_age_s: float) -> None:
        self._home = home
        self._max_age_s = max_age_s
        self._latest: dict[tuple[Path, str | None], Tree] = {}
        self._fresh_until: dict[Path, float] = {}

    def refresh(self) -> None:
        """Look at the folders on disk again, when they are next asked for."""
        self._fresh_until.clear()

    def get(self, source: SourceConfig, ours: Tree, *, is_pinned: bool) -> Tree | Problem:
        """The source's files as `ours` sees them, which is the same object for as long as they stay the same.

        A folder of the repository and a submodule are as of the commit, if `ours` is pinned to one.
        Anything outside the repository can only be as it is now.
        """
        folder = _past_links(ours, folder_of(source))
        if folder == "./":
            return _missing(source, "is a link to this repository", "Give it a folder of its own.")
        if folder in ours:
            return ours.within(folder)
        submodule = next(
            (path for path in _above(folder) if path in ours.versions and path not in ours.symlinks), None
        )
        try:
            if submodule:
                tree = self._submodule(source, ours, submodule, is_pinned=is_pinned)
                inner = folder.removeprefix(submodule + "/")
                return tree.within(inner) if inner and isinstance(tree, Tree) else tree
            if is_pinned and not folder.startswith(("../", "/", "~")) and not _is_outside_git(ours, folder):
                return _missing(source, "is not in this commit", "Correct its `path`, or commit the folder.")
            if place := _on_disk(ours, folder):
                return self._as_it_is(place)
        except ContextGateError as error:
            return _missing(source, f"cannot be read. {error.message.rstrip('.')}", error.hint)
        return _missing(source, "does not exist", f"Clone or export it there, or correct {FILE_NAME}.")

    def _submodule(self, source: SourceConfig, ours: Tree, path: str, *, is_pinned: bool) -> Tree | Problem:
        root = ours.root / path
        repository = Repository.find(root) if _is_clone(root) else None
        if repository is None:
            return _missing(
                source, "is a submodule that is not checked out", f"Run `git submodule update --init {path}`."
            )
        commit = ours.versions[path]
        if not is_pinned:
            tree = self._as_it_is(root)
        elif (root, commit) in self._latest:
            tree = self._latest[root, commit]
        elif repository.commit(commit):
            state = State(commit, {}, {}, dirty=False)
            tree = self._latest[root, commit] = Tree(root, repository, state, partial(list_tree, repository))
        else:
            hint = f"Run `git -C {path} fetch origin {commit}`."
            return _missing(source, f"is a submodule whose clone lacks the commit {commit[:12]}", hint)
        return tree

    def _as_it_is(self, root: Path) -> Tree:
        if time.monotonic() >= self._fresh_until.get(root, float("-inf")):
            repository = Repository.find(root) if _is_clone(root) and shutil.which("git") else None
            state = read_state(root, repository, self._home) if repository else self._pages_in(root)
            if (root, None) not in self._latest or self._latest[root, None].state != state:
                listing = partial(list_tree, repository) if repository else None
                self._latest[root, None] = Tree(root, repository, state, listing)
            self._fresh_until[root] = time.monotonic() + self._max_age_s / 2
        return self._latest[root, None]

    def _pages_in(self, root: Path) -> State:
        paths = list(islice(walk(root, "", self._home), MAX_SOURCE_FILES + 1))
        if len(paths) > MAX_SOURCE_FILES:
            raise InvalidInput(
                f"It has over {MAX_SOURCE_FILES:,} files.", "Name the folder that holds the records."
            )
        return disk_state(root, paths)


def _above(folder: str) -> list[str]:
    """The folder and those that hold it, without their closing `/`."""
    return [folder[:end] for end, letter in enumerate(folder) if letter == "/"]


def _past_links(ours: Tree, folder: str) -> str:
    """Where the tree's own symbolic links lead. Those on disk may be a change's, and not its base's."""
    for _ in range(MAX_HOPS):
        link = next((path for path in _above(folder) if path in ours.symlinks), None)
        if link is None or not isinstance(target := ours.read([link])[link], bytes):
            break
        place = posixpath.join(posixpath.dirname(link), os.fsdecode(target), folder.removeprefix(link + "/"))
        folder = (posixpath.normpath(place) + "/").removeprefix(f"{ours.root}/") or "./"
    return folder


def _on_disk(ours: Tree, folder: str) -> Path | None:
    """A source's folder. For a linked worktree, a sibling may be that of the main checkout."""
    starts = [ours.root, *([ours.repository.common_dir.parent] if ours.repository else [])]
    places = (Path(os.path.realpath(start / os.path.expanduser(folder))) for start in starts)  # noqa: PTH111
    return next(filter(os.path.isdir, places), None)


@lru_cache(maxsize=16)
def _is_outside_git(ours: Tree, folder: str) -> bool:
    """Whether a folder within the root is none of git's: a link, a clone of its own, or ignored."""
    if any(path in ours.symlinks or _is_clone(ours.root / path) for path in _above(folder)):
        return True
    return bool(ours.repository and ours.repository.ignores(folder))


def _is_clone(root: Path) -> bool:
    return os.path.lexists(root / ".git")


def _missing(source: SourceConfig, cause: str, hint: str) -> Problem:
    return Problem(folder_of(source), f"The source `{source.name}`, at {source.path}, {cause}. {hint}")

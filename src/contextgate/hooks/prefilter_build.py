"""Makes the prefilter from the index, and sets its watch."""

import marshal
import os
import time
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from zlib import crc32

from contextgate.config import FILE_NAME
from contextgate.errors import GitError
from contextgate.git.repository import Repository
from contextgate.git.status import CLOCK_TICK_NS, read_status
from contextgate.history.tables import clone_key_of
from contextgate.history.undoing import is_program
from contextgate.hooks.line_history import has_line_history
from contextgate.hooks.past_build import Pasts
from contextgate.hooks.prefilter import Linked, Prefilter, path_checksum
from contextgate.hooks.session import Checkout
from contextgate.hooks.watch import FileWatch, change_times, contents_of, entries_of
from contextgate.lines import packed
from contextgate.paths import literal_parts
from contextgate.records.index import Index
from contextgate.records.outline import Outline, edition, outline, record_files, source_folders
from contextgate.records.read.discovery import EXTENSIONS, is_native
from contextgate.records.read.patterns import fixed_part
from contextgate.records.tree import IGNORED_COMMITS
from contextgate.text import one_line
from contextgate.workspace import Workspace

# Each costs a system call for every event.
MAX_WATCHED_RECORDS = 3000  # past this many, only their folders are watched
MAX_WATCHED_FOLDERS = 1000  # besides those that hold records; the shallowest are taken

_OTHER_NAMES = (".cursorrules", ".windsurfrules", "kep.yaml")
_PAGES = (".html", ".htm")  # of a wiki's export


def current_prefilter(workspace: Workspace, checkout: Checkout) -> Prefilter:
    """The saved prefilter, with as much of it made again as may be out of date."""
    # The index must look at the files after this moment, so that no change can fall between the two.
    began = time.time_ns() - CLOCK_TICK_NS
    workspace.index.refresh()
    ignored = workspace.index.ask(lambda snapshot: snapshot.tree.ignored_commits())
    clone_key = clone_key_of(workspace.repository) if workspace.repository else ""
    problems = [one_line(problem.message, 300) for problem in workspace.index.blocking_problems()]
    version = f"{edition(workspace.index)} {_checksum((clone_key, ignored, problems))}"
    prefilter = Prefilter.load(checkout)
    if prefilter is None or prefilter.edition != version:
        prefilter = _prefilter(workspace.index, version, began, ignored, problems, prefilter)
    elif prefilter.holds(checkout) and len(record_files(workspace.index)) <= MAX_WATCHED_RECORDS:
        return prefilter
    prefilter = prefilter._replace(watch=tuple(_watch(workspace, began)))
    prefilter.save(checkout)
    return prefilter


def keep_pasts(workspace: Workspace, checkout: Checkout, prefilter: Prefilter, paths: Iterable[str]) -> None:
    """Spare the next edits of these files the index."""
    if new := [path for path in paths if path not in prefilter.pasts and not prefilter.is_plain(path)]:
        pasts = Pasts(workspace.index, prefilter.head)
        with suppress(GitError):  # then the next edit is looked at in full too
            prefilter._replace(pasts=prefilter.pasts | {path: pasts.of(path) for path in new}).save(checkout)


def prepare_pasts(workspace: Workspace, checkout: Checkout, prefilter: Prefilter) -> None:
    """As a conversation starts, spare the first edits of some more files the index."""
    if workspace.repository and workspace.repository.is_partial:  # it may have fetched more patches since
        prefilter._replace(pasts={}).save(checkout)
    elif not prefilter.is_prepared:
        with suppress(GitError):
            found, is_all = Pasts(workspace.index, prefilter.head).ahead(prefilter.has_past, prefilter.pasts)
            prefilter._replace(pasts=prefilter.pasts | found, is_prepared=is_all).save(checkout)


def _prefilter(
    index: Index, version: str, began: int, ignored: list[str], problems: list[str], last: Prefilter | None
) -> Prefilter:
    found = outline(index)
    view = index.history_at(found.commit) if found.commit else None
    pasts = Pasts(index, found.commit or "")
    basis, programs = _checksum(pasts.basis), set(filter(has_line_history, found.committed))
    kept = pasts.still_valid(last.pasts, last.head) if last and last.basis == basis else {}
    plain = (path for path in found.committed if not (path in programs or is_program(path)))
    return Prefilter(
        edition=version,
        head=found.commit or "",
        made_at=began,
        watch=(),
        problems=problems,
        committed=packed(map(path_checksum, {*found.committed, *_folders_above(found.committed)})),
        programs=packed(map(path_checksum, programs)),
        plain=packed(map(path_checksum, plain)),
        places=_places(found),
        citing=found.citing,
        removals=tuple(found.removals),
        loaded={client: marshal.dumps(scopes) for client, scopes in found.loaded.items()},
        ignored=[commit.sha for commit in view.store.commits(ignored)] if view else [],
        basis=basis,
        pasts={path: kept[path] for path in found.committed if path in kept},
        is_prepared=False,
    )


def _checksum(value: object) -> int:
    return crc32(ascii(value).encode())


def _places(found: Outline) -> dict[str, bytes]:
    """A glob is filed under its fixed folder, with the plain text that any path that it matches holds."""
    places = defaultdict(list)
    for record in found.records:
        for path in sorted(record.paths):
            trial = f"{record.id} {path}" if path in record.weak else ""
            linked = Linked(record.id, record.receipt, record.file, record.forbid, literal_parts(path), trial)
            places[fixed_part(path)].append(tuple(linked))
    return {path: marshal.dumps(linked) for path, linked in places.items()}


def _watch(workspace: Workspace, began: int) -> FileWatch:
    root, records = str(workspace.root), record_files(workspace.index)
    files = sorted(set(map(os.fsencode, _files_to_watch(workspace, records))))
    sources = source_folders(workspace.index)
    on_disk = islice(_folders_on_disk(workspace), MAX_WATCHED_FOLDERS)
    folders = sorted({*on_disk, *_folders_above(records), *sources})
    endings = (*EXTENSIONS, *_OTHER_NAMES, *(_PAGES if sources else ()))
    contents = [contents_of(f"{root}/{folder}", endings) for folder in folders]
    names = [os.fsencode(folder or ".") for folder in folders]
    file_times, folder_times = change_times(root, files), change_times(root, names)
    if max(*file_times, *folder_times) >= began:  # the index may have missed that change, so look again
        file_times = []
    return FileWatch(began, b"\0".join(files), file_times, b"\0".join(names), folder_times, contents, endings)


def _files_to_watch(workspace: Workspace, records: list[str]) -> Iterator[str | Path]:
    yield from (FILE_NAME, ".adr-dir", ".gitignore", IGNORED_COMMITS)
    yield from records if len(records) <= MAX_WATCHED_RECORDS else map(os.path.dirname, records)
    if workspace.repository:
        yield from _files_behind_head(workspace.repository)


def _files_behind_head(repository: Repository) -> Iterator[Path]:
    head = repository.git_dir / "HEAD"
    branch = os.fsdecode(head.read_bytes()).strip().removeprefix("ref: ")
    yield from (head, repository.git_dir / "reftable")
    yield from (repository.common_dir / name for name in (branch, "packed-refs", "reftable", "shallow"))


def _folders_on_disk(workspace: Workspace) -> Iterator[str]:
    """Those in which the index would find a new record, the shallowest first. The root is ``."""
    has_git = workspace.repository and workspace.index.commit
    ignored = read_status(workspace.repository).ignored if workspace.repository and has_git else []
    skipped = {f"{workspace.root}/{path}".rstrip("/") for path in ignored if not is_native(path)}
    skipped.add(str(workspace.home))
    pending = deque([str(workspace.root)])
    while pending:
        folder = pending.popleft()
        yield folder[len(str(workspace.root)) + 1 :]
        pending += sorted(
            entry.path
            for entry in entries_of(folder)
            if entry.is_dir(follow_symlinks=False) and entry.name != ".git" and entry.path not in skipped
        )


def _folders_above(files: Iterable[str]) -> set[str]:
    folders = {""}
    for path in files:
        while (path := path.rpartition("/")[0]) not in folders:
            folders.add(path)
    return folders

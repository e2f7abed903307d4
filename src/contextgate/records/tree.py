"""The files that an index sees: those of a commit, with whatever differs on disk laid over them."""

import hashlib
import os
import posixpath
import re
import stat
import time
import unicodedata
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path
from typing import IO, NamedTuple

from contextgate import config
from contextgate.errors import GitError, InvalidInput
from contextgate.git import tree as git
from contextgate.git.objects import read_blobs
from contextgate.git.repository import Repository
from contextgate.git.status import read_status
from contextgate.lines import lines_of

IGNORED_COMMITS = ".git-blame-ignore-revs"
MAX_BYTES = 2_000_000
HOME_FOLDER = "records"
MAX_HOPS = 8

_CLOCK_TICK_NS = 50_000_000
_NEVER_WALKED = {".git", ".hg", ".contextgate", ".venv", "venv", ".tox", "node_modules", "__pycache__"}
_ON_DISK, _LINK_ON_DISK = "disk:", "disk:link:"


class State(NamedTuple):
    """All that tells one tree from another. `on_disk` gives each path a version, or None if it is gone."""

    commit: str | None
    on_disk: dict[str, str | None]
    moved: dict[str, str]
    dirty: bool


def read_state(root: Path, repository: Repository | None, home: Path) -> State:
    """The state of the working tree now."""
    if repository is None:
        return disk_state(root, walk(root, "", home))
    status = read_status(repository)
    ours = f"{home.relative_to(root)}/" if home.is_relative_to(root) and home != root else "\0"
    changed = [path for path in status.changed if not path.startswith(ours)]
    paths = [path for path in changed if not path.endswith("/")]
    # What was written for contextgate counts even where git is told to ignore it.
    for path in status.ignored:
        if path == config.FILE_NAME or path.startswith(HOME_FOLDER + "/"):
            paths += walk(root, path, home) if path.endswith("/") else [path]
    return State(status.commit, {path: _version(root, path) for path in paths}, status.moved, bool(changed))


def disk_state(root: Path, paths: Iterable[str]) -> State:
    """The state of these files in a folder that git knows nothing of."""
    return State(None, {path: _version(root, path) for path in paths}, {}, dirty=False)


def walk(root: Path, folder: str, home: Path) -> Iterator[str]:
    """The files under a folder on disk, but for those of tools and dependencies."""
    pending = [folder]
    while pending:
        folder = pending.pop()
        with suppress(OSError), os.scandir(root / folder) as entries:
            for entry in entries:
                if not entry.is_dir(follow_symlinks=False):
                    yield folder + entry.name
                elif entry.name not in _NEVER_WALKED and entry.path != str(home):
                    pending.append(f"{folder}{entry.name}/")


def _version(root: Path, path: str) -> str | None:
    try:
        found = os.lstat(f"{root}/{path}")
    except OSError:
        return None
    if stat.S_ISDIR(found.st_mode):
        return None
    prefix = _LINK_ON_DISK if stat.S_ISLNK(found.st_mode) else _ON_DISK
    version = f"{prefix}{found.st_ino}:{found.st_size}:{found.st_mtime_ns}:{found.st_ctime_ns}"
    if time.time_ns() - found.st_ctime_ns < _CLOCK_TICK_NS:  # a second write could keep the same times
        with suppress(OSError):
            version += hashlib.sha256(_read_file(root, path)).hexdigest()
    return version


def _read_file(root: Path, path: str) -> bytes:
    """At most one byte over the limit. Never follows a link, or waits on a pipe."""
    descriptor = os.open(f"{root}/{path}", os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    try:
        return os.read(descriptor, min(os.fstat(descriptor).st_size, MAX_BYTES) + 1)
    finally:
        os.close(descriptor)


def fold(text: str) -> str:
    """One spelling for names that differ only in letter case, or in how an accent is stored."""
    if text.isascii():
        return text.lower()
    with suppress(UnicodeError):  # in an ASCII locale, a file's name arrives as escaped bytes
        text = text.encode(errors="surrogateescape").decode()
    return unicodedata.normalize("NFC", text).casefold()


def stem(path: str) -> str:
    """The path without its extension."""
    base, dot, extension = path.rpartition(".")
    return base if dot and "/" not in extension and base[-1:] not in ("", "/") else path


class Tree:
    """Folders are spelled with a closing `/`. Each table is built when it is first needed."""

    def __init__(
        self,
        root: Path,
        repository: Repository | None,
        state: State,
        listing: Callable[[str], git.TreeListing] | None,
    ) -> None:
        self.root = root
        self.repository = repository
        self.state = state
        self.hidden: Collection[str] = ()
        self._subtrees: dict[str, Tree] = {}
        self.lines = lru_cache(maxsize=32)(self._read_lines)
        committed = listing(state.commit) if listing and state.commit else git.TreeListing({}, frozenset())
        self.versions = committed.objects.copy()
        self.symlinks = set(committed.symlinks).difference(state.on_disk)
        for path, version in state.on_disk.items():
            if version is None:
                self.versions.pop(path, None)
                continue
            self.versions[path] = version
            if version.startswith(_LINK_ON_DISK):
                self.symlinks.add(path)

    def within(self, folder: str) -> "Tree":
        """The files of one folder, as a tree of their own."""
        if folder not in self._subtrees:
            inner = {path.removeprefix(folder): self.versions[path] for path in self.under(folder)}
            tree = Tree(self.root / folder, self.repository, State(None, {}, {}, dirty=False), None)
            tree.versions, tree.symlinks = inner, {path for path in inner if folder + path in self.symlinks}
            self._subtrees[folder] = tree
        return self._subtrees[folder]

    def without(self, paths: Collection[str]) -> "Tree":
        """The same tree, as if it lacked these files."""
        if not paths:
            return self
        tree = Tree(self.root, self.repository, self.state, None)
        tree.versions = {path: version for path, version in self.versions.items() if path not in paths}
        tree.symlinks, tree.hidden = self.symlinks.difference(paths), paths
        return tree

    def __contains__(self, path: str) -> bool:
        return self.size(path) > 0 if path.endswith("/") else path in self.versions

    def under(self, folder: str) -> list[str]:
        return self._sorted[self._span(folder)]

    def files_at(self, path: str) -> list[str]:
        """The files in a folder, or else the path itself."""
        return self.under(path) if path.endswith("/") else [path]

    def size(self, folder: str) -> int:
        """How many files the folder holds, at any depth."""
        span = self._span(folder)
        return int(span.stop - span.start)

    def named(self, name: str) -> list[str]:
        """The files with this name before their extension, and the folders with this name, in any case."""
        return self._by_name.get(fold(name), [])

    def ending_in(self, tail: str) -> list[str]:
        """The files and folders whose last parts are these, in any case."""
        name, ending = tail.rpartition("/")[2], "/" + fold(tail)
        candidates = {*self.named(name), *self.named(stem(name))}
        return sorted(path for path in candidates if f"/{fold(path)}".rstrip("/").endswith(ending))

    def read(self, paths: Iterable[str]) -> dict[str, bytes | InvalidInput]:
        """Each file's bytes, or why they cannot be had."""
        found: dict[str, bytes | InvalidInput] = {}
        from_git = []
        for path in paths:
            version = self.versions[path]
            try:
                data = self._read_disk(path)
            except OSError as error:
                if version.startswith(_ON_DISK):
                    cause = f"{path} cannot be read: {error.strerror}."
                    found[path] = InvalidInput(cause, "Check its permissions.")
                    continue
                data = b""
            # Most files of any commit are also on disk, where they can be read without starting git.
            if version.startswith(_ON_DISK) or git.is_blob(data, version):
                found[path] = data if len(data) <= MAX_BYTES else _too_large(path)
            else:
                from_git.append(path)
        return found | self._read_committed(from_git)

    def _read_lines(self, path: str) -> list[str]:
        """A file's lines. There are none if it is missing, too large or no text."""
        data = self.read([path])[path] if path in self.versions else b""
        return lines_of(data) if isinstance(data, bytes) else []

    def ignored_commits(self) -> list[str]:
        """The commits that blame is to look past."""
        return re.findall(r"(?m)^[ \t]*([0-9a-f]{40,64})\b", "\n".join(self.lines(IGNORED_COMMITS)).lower())

    def follow(self, link: str) -> str:
        """The path that a symbolic link leads to. Any other path is given back."""
        if link not in self.symlinks:
            return link
        path = link
        for _ in range(MAX_HOPS):
            data = self.read([path])[path]
            if isinstance(data, InvalidInput):
                raise data
            target = os.fsdecode(data)
            place = posixpath.normpath(posixpath.join(self.root, posixpath.dirname(path), target))
            if not Path(place).is_relative_to(self.root):
                raise InvalidInput(
                    f"{link} is a symbolic link to {target}, which is outside the repository.",
                    "Replace the link with a copy.",
                )
            path = posixpath.relpath(place, self.root)
            if path not in self.symlinks:
                break
        if path in self.symlinks or (path not in self and path + "/" not in self):
            raise InvalidInput(f"{link} is a symbolic link that leads to no file.", "Mend or remove it.")
        return path

    def _read_disk(self, path: str) -> bytes:
        if path in self.symlinks:
            return os.fsencode((self.root / path).readlink())
        return _read_file(self.root, path)

    def _read_committed(self, paths: list[str]) -> dict[str, bytes | InvalidInput]:
        if not paths or self.repository is None:
            return {}
        ids = [self.versions[path] for path in paths]
        blobs: dict[str, bytes | None] = {}
        with suppress(GitError):  # a partial clone could not fetch one
            blobs.update(zip(paths, read_blobs(self.repository, ids, _within_limit, fetch=True), strict=True))
        found: dict[str, bytes | InvalidInput] = {}
        for path in paths:
            if (blob := blobs.get(path)) is None:
                found[path] = InvalidInput(f"This clone lacks the content of {path}.", "Fetch it in full.")
            else:
                found[path] = blob if len(blob) <= MAX_BYTES else _too_large(path)
        return found

    def _span(self, folder: str) -> slice:
        if folder == "./":
            return slice(0, len(self._sorted))
        after_slash = chr(ord("/") + 1)
        return slice(bisect_left(self._sorted, folder), bisect_left(self._sorted, folder[:-1] + after_slash))

    @cached_property
    def _sorted(self) -> list[str]:
        return sorted(self.versions)

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        paths, folders = defaultdict(list), {""}
        for path in self.versions:
            folder, _, name = path.rpartition("/")
            paths[fold(name.rpartition(".")[0] or name)].append(path)
            while folder not in folders:
                folders.add(folder)
                parent, _, name = folder.rpartition("/")
                paths[fold(name)].append(folder + "/")
                folder = parent
        return paths


def _within_limit(stream: IO[bytes], size: int) -> bytes:
    return stream.read(min(size, MAX_BYTES + 1))


def _too_large(path: str) -> InvalidInput:
    hint = "Shorten it, or exclude it under [records]."
    return InvalidInput(f"{path} is over the limit of 2 MB.", hint, lasting=True)

"""The way in to a project's records: as they are in the working tree, or as they were at a commit."""

import os
import shutil
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from pathlib import Path
from typing import TypeVar

from contextgate.cache import Cache
from contextgate.config import FILE_NAME, Config, parse_config
from contextgate.errors import GitError, InvalidInput
from contextgate.git.repository import Repository
from contextgate.git.tree import TreeListing, list_tree
from contextgate.history.fixes import Sides, fix_findings, protected_lines
from contextgate.history.view import History, HistoryView
from contextgate.models import FileChange, Finding, Link, Problem, Record, Reintroduction
from contextgate.paths import MAX_PATH, relative
from contextgate.records.catalogs import Catalogs
from contextgate.records.link import traces
from contextgate.records.read.discovery import is_native
from contextgate.records.read.record import location_of
from contextgate.records.search import RecordSearch
from contextgate.records.snapshot import Snapshot
from contextgate.records.sources import SourceTrees, open_sources
from contextgate.records.tenants import tenant_catalog
from contextgate.records.tree import State, Tree, read_state

T = TypeVar("T")

MAX_AGE_S = 1.8
MAX_SUBJECT = 200


class _SharedState:
    """What an index has in common with its views of other commits."""

    def __init__(self, repository: Repository | None, home: Path) -> None:
        self.home = home
        self.cache = Cache(home)
        self.catalogs = Catalogs(self.cache)
        self.record_search = RecordSearch(self.cache)
        self.source_trees = SourceTrees(home, MAX_AGE_S)
        self.lock = threading.RLock()
        self.pid = os.getpid()
        self.parse_config = lru_cache(maxsize=2)(parse_config)
        self.listing: Callable[[str], TreeListing] | None = None
        self._history = repository and lru_cache(maxsize=2)(History(repository, self.cache).at)
        if repository:
            self.listing = lru_cache(maxsize=2)(partial(list_tree, repository))

    def history(self, commit: str | None) -> HistoryView | None:
        if not (self._history and commit):
            return None
        if self._history(commit).store.is_outgrown:
            self._history.cache_clear()
        return self._history(commit)


class Index:
    """Finds records by path and by name. Threads can share it, and it is at most 2 s behind the files.

    It holds no record that has a tenant. `of` gives the view that does.
    """

    tenant: str | None = None

    def __init__(self, root: Path, repository: Repository | None, home: Path) -> None:
        self.root = root
        # With no git to ask, a checkout is read like any other folder.
        self._repository = repository if shutil.which("git") else None
        self._shared = _SharedState(self._repository, home)
        self.is_pinned = False
        self._given_config: Config | None = None
        self._state: State | None = None
        self._fresh_until = 0.0
        self._built: tuple[Tree, Config] | None = None
        self._snapshot: Snapshot | None = None
        self._source_trees: list[Tree | Problem] = []

    @property
    def commit(self) -> str | None:
        """The commit that is checked out, or that this view is of."""
        with self._locked():
            return self._current_state().commit

    @property
    def dirty(self) -> bool:
        """Whether the working tree differs from that commit."""
        with self._locked():
            return self._current_state().dirty

    @property
    def config(self) -> Config:
        with self._locked():
            return self._files()[1]

    def at(self, revision: str, *, config: Config | None = None) -> "Index":
        """The records, links and configuration as of a commit. `config` replaces the commit's own."""
        if self._repository is None:
            cause = f"{revision!r} cannot be read: {self.root} is not a git clone, or git is not installed."
            raise GitError(cause, "Work in a clone, with git on the PATH.")
        state = State(self._repository.require_commit(_text(revision, "revision")), {}, {}, dirty=False)
        view = Index(self.root, self._repository, self._shared.home)
        view._shared, view._state, view.is_pinned = self._shared, state, True
        view._given_config = config
        return view

    def of(self, tenant: str) -> "Index":
        """The same files as one tenant sees them: the shared records, and its own."""
        return _TenantIndex(self, tenant)

    def tenants(self) -> list[str]:
        """The tenants that have records."""
        return self.ask(lambda snapshot: sorted(snapshot.catalog.of_tenants))

    def tenants_differing(self, other: "Index") -> list[str]:
        """The tenants whose own records are not the same in another view. A tenant's view knows of none."""
        ours, theirs = (view.ask(lambda snapshot: snapshot.catalog.of_tenants) for view in (self, other))
        return [
            name for name in sorted({*self.tenants(), *other.tenants()}) if ours.get(name) != theirs.get(name)
        ]

    def refresh(self) -> None:
        """Look at the working tree again on the next call, however recent the last look was."""
        with self._locked():
            self._fresh_until = float("-inf")
            self._shared.source_trees.refresh()

    def close(self) -> None:
        self._shared.cache.close()

    def records(self) -> list[Record]:
        """Every record but the commits, in the order of their files."""
        return self.ask(lambda snapshot: snapshot.records(range(len(snapshot.catalog.entries))))

    def differing(self, other: "Index") -> list[Record]:
        """The records that another view lacks or has otherwise, and the successors that hold their links."""
        theirs = other.ask(lambda snapshot: snapshot.catalog)
        return self.ask(lambda snapshot: snapshot.records(snapshot.catalog.differing(theirs)))

    def problems(self) -> list[Problem]:
        """The record files that cannot be used, and why."""
        return self.ask(lambda snapshot: list(snapshot.problems))

    def blocking_problems(self) -> list[Problem]:
        """Those of the problems that hide an obligation: the rest are in files that were merely discovered.

        A broken file that `[links]` names counts through the configuration, where it then names no record.
        """
        return self.ask(Snapshot.blocking_problems)

    def get(self, reference: str, *, explain: bool = True) -> Record:
        """The record or commit that any unambiguous spelling names.

        Raises NotFound. Without `explain`, the error suggests no other name, which is far quicker.
        """
        name = _text(reference, "reference").strip()[:MAX_PATH]
        return self.ask(lambda snapshot: snapshot.get(name, explain=explain))

    def by_path(self, path: str | os.PathLike[str]) -> list[Record]:
        """The records that bind a path, the most specific first."""
        [links] = self.links_for([path], informing=False).values()
        return list({link.record.id: link.record for link in links}.values())

    def links(self, path: str | os.PathLike[str]) -> list[Link]:
        """Every link to a path, binding or not."""
        [links] = self.links_for([path]).values()
        return links

    def links_for(
        self, paths: Iterable[str | os.PathLike[str]], *, informing: bool = True, commits: bool = True
    ) -> dict[str, list[Link]]:
        """The links of each path, capped as one change. Without `informing`, only those that bind."""
        if isinstance(paths, str) or not isinstance(paths, Iterable):
            raise InvalidInput(f"{paths!r:.200} is not a list of paths.", "Put it in a list.")
        with self._locked():
            spelled = sorted({self.spell(path) for path in paths})
            return self.ask(
                lambda snapshot: snapshot.links_for(spelled, informing=informing, commits=commits)
            )

    def links_of(self, record: Record) -> list[Link]:
        """Every link from a record file."""
        return self.ask(lambda snapshot: snapshot.links_of(location_of(record.file or "", record.anchor)))

    def links_about(self, subjects: Iterable[str] | str) -> dict[str, list[Link]]:
        """The links of each subject, such as `product:kettle`. They bind as declared paths do."""
        given = [subjects] if isinstance(subjects, str) or not isinstance(subjects, Iterable) else subjects
        names = sorted({_text(subject, "subject").strip() for subject in given})
        if any(not name or len(name) > MAX_SUBJECT for name in names):
            cause = f"A subject in `about` is empty, or over {MAX_SUBJECT} characters."
            raise InvalidInput(cause, 'Give names such as "product:kettle".')
        return self.ask(lambda snapshot: {name: snapshot.links_about(name) for name in names})

    def loaded_by(self, client: str) -> set[str]:
        """The ids of the instructions and rules that a coding agent, such as `claude`, reads by itself."""
        from contextgate.records.instructions import loaded_by

        return self.ask(lambda snapshot: loaded_by(snapshot.catalog, client))

    def standing(self) -> list[Record]:
        """What belongs in every packet: rules in force, and skills and notes that name no paths."""
        return self.ask(lambda snapshot: snapshot.records(snapshot.catalog.standing))

    def rules(self) -> list[Record]:
        """The rules to enforce. Raises if a file that cannot be read might be one."""
        return self.ask(Snapshot.rules)

    def paths_in(self, text: str) -> list[str]:
        """The repository's files that a ticket or a stack trace names."""
        return self.ask(lambda snapshot: list(traces.places_in(_text(text, "text"), snapshot.tree)))

    def reintroduced(self, change: Iterable[FileChange]) -> list[Reintroduction]:
        """What a change brings back of code that a revert, or a commit named by a record, removed."""
        files = list(change)
        return self.ask(lambda snapshot: snapshot.reintroduced(files))

    def undone_fixes(self, change: Iterable[FileChange], sides: Sides) -> list[Finding]:
        """`undoes_fix`: what a change takes out of a fix, of its test, or of code that is marked to stay."""
        files = list(change)
        return self.ask(lambda now: fix_findings(now.history.store, files, sides) if now.history else [])

    def protected_lines(self, path: str, text: str) -> set[int]:
        """The checksums of the lines in a file's text that `undone_fixes` could quote, for a prefilter."""
        return self.ask(lambda now: protected_lines(now.history.store, path, text) if now.history else set())

    def citing_lines(self, path: str, text: str) -> dict[str, list[int]]:
        """The lines of a file's text that cite each record, by its id."""
        return self.ask(lambda snapshot: snapshot.candidates.citing_lines(path, text))

    def holds_records(self, path: str) -> bool:
        """Whether the file is a record, or a log of them."""
        return self.ask(lambda snapshot: snapshot.catalog.holds_records(path))

    def read_in_part(self) -> list[str]:
        """The discovered records whose front matter is broken."""
        entries = self.ask(lambda snapshot: snapshot.catalog.entries)
        return [entry.file for entry in entries if entry.warnings and not is_native(entry.path_in_source)]

    @property
    def record_search(self) -> RecordSearch:
        return self._shared.record_search

    def history_at(self, commit: str) -> HistoryView | None:
        """History as a commit, given by its full id, sees it. None where there is no git."""
        with self._locked():
            return self._shared.history(commit)

    def ask(self, question: Callable[[Snapshot], T]) -> T:
        """Put a question to the current snapshot. For the modules of this package."""
        with self._locked():
            snapshot = self._current_snapshot()
            try:
                return question(snapshot)
            except InvalidInput:
                # A record's text is read only when it is wanted, and may have changed since the last look.
                self.refresh()
                if self._current_snapshot() is snapshot:
                    raise
            return question(self._current_snapshot())

    def spell(self, path: str | os.PathLike[str]) -> str:
        """A commit's files and folders are its own, whatever is on disk now."""
        spelled = relative(path, self.root)
        if not self.is_pinned or os.fspath(path).endswith("/"):
            return spelled
        bare, tree = spelled.rstrip("/"), self._files()[0]
        return bare if bare in tree or bare + "/" not in tree else bare + "/"

    @contextmanager
    def _locked(self) -> Iterator[None]:
        if self._shared.pid != os.getpid():  # the thread that held the lock did not survive the fork
            self._shared.lock, self._shared.pid = threading.RLock(), os.getpid()
        with self._shared.lock:
            yield

    def _current_snapshot(self) -> Snapshot:
        tree, settings = self._files()
        find = partial(self._shared.source_trees.get, ours=tree, is_pinned=self.is_pinned)
        others = list(map(find, settings.records.sources))
        history = self._snapshot.history if self._snapshot else None
        if self._snapshot is None or others != self._source_trees or (history and history.store.is_outgrown):
            sources = open_sources(tree, settings.records, others)
            catalog = self._shared.catalogs.get(sources, settings.links)
            shown = tree.without(catalog.files_of_tenants())
            self._snapshot = Snapshot(shown, catalog, self._shared.history(tree.state.commit), sources)
            self._source_trees = others
        return self._snapshot

    def _files(self) -> tuple[Tree, Config]:
        state = self._current_state()
        if self._built is None:
            tree = Tree(self.root, self._repository, state, self._shared.listing)
            self._built = tree, self._given_config or self._read_config(tree)
        return self._built

    def _read_config(self, tree: Tree) -> Config:
        if FILE_NAME not in tree:
            return Config()
        file = tree.follow(FILE_NAME)
        if isinstance(data := tree.read([file])[file], InvalidInput):
            raise data
        return self._shared.parse_config(data)

    def _current_state(self) -> State:
        started = time.monotonic()
        if self._state is None or (not self.is_pinned and started >= self._fresh_until):
            state = read_state(self.root, self._repository, self._shared.home)
            if state != self._state:
                self._state, self._built, self._snapshot = state, None, None
            # A look can miss an edit made as it starts. Where git is very slow, a pause still follows.
            self._fresh_until = max(started + MAX_AGE_S, time.monotonic() + MAX_AGE_S / 2)
        assert self._state is not None
        return self._state


class _TenantIndex(Index):
    """Follows the shared index, and never looks at the files itself.

    It offers no commits: a message or a patch may speak of any tenant.
    """

    tenant: str

    def __init__(self, whole: Index, tenant: str) -> None:
        self.root, self.is_pinned, self.tenant = whole.root, whole.is_pinned, tenant
        self._whole, self._shared, self._repository = whole, whole._shared, whole._repository
        self._search = RecordSearch(self._shared.cache, tenant)
        self._derived: tuple[Snapshot, Snapshot] | None = None

    def at(self, revision: str, *, config: Config | None = None) -> Index:
        return self._whole.at(revision, config=config).of(self.tenant)

    def of(self, tenant: str) -> Index:
        return self._whole.of(tenant)

    def tenants(self) -> list[str]:
        return []

    def refresh(self) -> None:
        self._whole.refresh()

    @property
    def record_search(self) -> RecordSearch:
        return self._search

    def history_at(self, commit: str) -> None:
        return None

    def _current_snapshot(self) -> Snapshot:
        shared = self._whole._current_snapshot()
        if self._derived is None or self._derived[0] is not shared:
            catalog = tenant_catalog(shared.catalog, self.tenant)
            own = Snapshot(shared.tree, catalog, shared.history, shared.sources, offers_commits=False)
            self._derived = shared, own
        return self._derived[1]

    def _files(self) -> tuple[Tree, Config]:
        return self._whole._files()

    def _current_state(self) -> State:
        return self._whole._current_state()


def _text(value: object, name: str) -> str:
    if not isinstance(value, str):
        raise InvalidInput(f"The {name} is {value!r:.80}, which is not text.", "Pass a string.")
    return value

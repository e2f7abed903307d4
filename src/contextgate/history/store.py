"""Questions about the commits that one commit reaches, answered from the cache."""

import json
import sqlite3
import zlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from operator import attrgetter
from typing import NamedTuple, TypeVar

from contextgate.cache import Cache
from contextgate.git.repository import Repository
from contextgate.history.ahead import wait_for_reader
from contextgate.history.messages import Sort, subject_of
from contextgate.history.tables import (
    SCHEMA,
    TOUCHES,
    checksum,
    clone_key_of,
    from_column,
    reach_of,
    to_column,
)
from contextgate.memo import Memo

T = TypeVar("T")

MAX_LOOKS = 60  # for the moves of single paths
MAX_COMMITS, MAX_TOUCHES = 10_000, 50_000  # that are kept in memory

_MOVE = "position, sha, old, new, is_split"

# What comes of damage inside a row, which SQLite cannot see.
_NONSENSE = (TypeError, ValueError, AttributeError, IndexError, OverflowError, zlib.error)


@dataclass(frozen=True, slots=True)
class Commit:
    """`position` grows from parent to child. Only a small commit that is no merge lists its files."""

    position: int
    sha: str
    date: datetime
    parents: tuple[str, ...]
    message: str
    sort: Sort
    files: tuple[str, ...]
    added: tuple[str, ...]

    def __hash__(self) -> int:
        return hash(self.sha)

    @property
    def id(self) -> str:
        return f"commit:{self.sha[:12]}"

    @property
    def subject(self) -> str:
        return subject_of(self.message)


class TouchRow(NamedTuple):
    position: int
    sha: str
    path: str
    status: str
    sort: int


class MoveRow(NamedTuple):
    position: int
    sha: str
    old: str
    new: str
    is_split: bool


class Store:
    """Every list is oldest first. Where a path is asked for, a folder ending in `/` stands for all in it."""

    def __init__(self, repository: Repository, cache: Cache, tip: str) -> None:
        self.repository = repository
        self.cache = cache
        self.tip = tip
        self.clone_key = clone_key_of(repository)
        self.is_shallow = repository.is_shallow
        # Row numbers mean nothing in another file, so the reach is kept with its connection.
        self._reach: tuple[sqlite3.Connection, bytes] | None = None
        self.former_names: dict[str, dict[str, MoveRow]] = {}  # those that have been traced
        self._recent_commits: Memo[str, Commit] = Memo(MAX_COMMITS)
        self._recent_touches: Memo[str, list[TouchRow]] = Memo(MAX_TOUCHES)
        self._looks = 0
        self._all_examined: sqlite3.Connection | None = None

    @property
    def is_outgrown(self) -> bool:
        """Whether a shallow clone has been deepened since, so that a new store would know more."""
        return self.is_shallow and clone_key_of(self.repository) != self.clone_key

    def commits(self, shas: Iterable[str]) -> list[Commit]:
        found = {sha: self._recent_commits.get(sha) for sha in shas}
        if unread := [sha for sha, commit in found.items() if commit is None]:
            condition = "WHERE clone_key = ? AND sha IN (SELECT value FROM json_each(?))"
            for one in self._commits(condition, self.clone_key, json.dumps(unread)):
                found[one.sha] = self._recent_commits.keep(one.sha, one)
        return sorted(filter(None, found.values()), key=attrgetter("position", "sha"))

    def commits_of(self, choose: Callable[[], Sequence[TouchRow]]) -> list[tuple[TouchRow, Commit]]:
        """Some touches, each with its commit. If damage has lost one, they are chosen again."""

        def select(_: sqlite3.Connection) -> list[tuple[TouchRow, Commit]]:
            touches = choose()
            commits = {commit.sha: commit for commit in self.commits(touch.sha for touch in touches)}
            if any(touch.sha not in commits for touch in touches):
                self._recent_touches.clear()
                raise sqlite3.DatabaseError("index.db has lost commits")
            return [(touch, commits[touch.sha]) for touch in touches]

        return self.cache.run(select, SCHEMA)

    def starting_with(self, prefix: str) -> list[Commit]:
        return self._commits(
            "WHERE clone_key = ? AND sha >= ? AND sha < ?", self.clone_key, prefix, prefix + "g"
        )

    def of_sort(self, *sorts: Sort) -> list[Commit]:
        return self._commits(f"WHERE sort > 0 AND sort IN ({', '.join(str(sort.value) for sort in sorts)})")

    def all(self) -> list[Commit]:
        return self._commits("")

    def touches(self, path: str) -> list[TouchRow]:
        if (found := self._recent_touches.get(path)) is None:
            found = self._rows(_touch, "position, sha, path, status, sort", *_about(TOUCHES, "path", path))
            self._recent_touches.keep(path, found, 1 + len(found))
        return list(found)

    def notable_touches(self) -> list[TouchRow]:
        """Those of every commit that is not routine."""
        return self._rows(_touch, "position, sha, path, status, sort", f"JOIN {TOUCHES} USING (n) WHERE sort")

    def moves_from(self, path: str) -> list[MoveRow]:
        self._examine(*_about(TOUCHES, "path", path), statuses="DM")
        return self._moves("old", path)

    def moves_to(self, paths: Iterable[str]) -> list[MoveRow]:
        """Those to any of some files. Git is started once for them all."""
        listed = json.dumps(list(map(to_column, paths)))
        among = "IN (SELECT value FROM json_each(?))"
        self._examine(f"JOIN {TOUCHES} USING (n) WHERE path {among}", listed, statuses="A")
        return self._rows(_move, _MOVE, f"JOIN moves USING (n) WHERE new {among}", listed)

    def moves_of_name(self, name: str) -> list[MoveRow]:
        ending = "/" + to_column(name)
        touching = f"JOIN {TOUCHES} USING (n) WHERE substr('/' || path, ?) = ?"
        self._examine(touching, -len(ending), ending, statuses="DM")
        return self._moves("old_name", name)

    def _examine(self, touching: str, *values: object, statuses: str) -> None:
        """Find the moves of the commits that gave some paths one of these statuses.

        Each look starts git three times, so a store that keeps asking reads all the rest at once.
        """

        def examine(db: sqlite3.Connection, reach: bytes) -> None:
            def unexamined(clauses: str = "", *given: object) -> dict[str, int]:
                rows = db.execute(f"SELECT sha, n FROM unexamined JOIN commits USING (n) {clauses}", given)
                return {
                    sha: n for sha, n in sorted(rows, key=lambda row: -row[1]) if reach[n : n + 1] == b"\1"
                }

            if self._all_examined is not db and (
                found := unexamined(f"{touching} AND instr(?, status)", *values, statuses)
            ):
                from contextgate.history.indexing import index_moves

                self._looks += 1
                index_moves(db, self.repository, found if self._looks <= MAX_LOOKS else unexamined())
                self._all_examined = db if self._looks > MAX_LOOKS else None

        self.ask(examine)

    def _moves(self, column: str, path: str) -> list[MoveRow]:
        return self._rows(_move, _MOVE, *_about("moves", column, path))

    def _commits(self, condition: str, *values: object) -> list[Commit]:
        return self._rows(
            _commit, "position, sha, time, parents, message, sort, files, checksum", condition, *values
        )

    def ask(self, question: Callable[[sqlite3.Connection, bytes], T], schema: str = "") -> T:
        """Put a question to the tables, with a byte for each commit's `n` that is 1 if the tip reaches it."""

        def answer(db: sqlite3.Connection) -> T:
            try:
                return question(db, self._reach_in(db))
            except _NONSENSE as error:
                raise sqlite3.DatabaseError(f"index.db holds nonsense: {error!r}") from error

        wait_for_reader()
        return self.cache.run(answer, SCHEMA + schema)

    def _rows(self, make: Callable[..., T], columns: str, clauses: str, *values: object) -> list[T]:
        def select(db: sqlite3.Connection, reach: bytes) -> list[T]:
            rows = db.execute(f"SELECT n, {columns} FROM commits {clauses}", values)
            reached = sorted(row[1:] for row in rows if row[0] < len(reach) and reach[row[0]])
            return [make(*row) for row in reached]

        return self.ask(select)

    def _reach_in(self, db: sqlite3.Connection) -> bytes:
        def read(known: set[str]) -> int:
            from contextgate.history.indexing import index  # a warm start is spared the import

            return index(db, self.repository, self.clone_key, self.tip, known)

        if self._reach is None or self._reach[0] is not db:
            self._reach = db, reach_of(db, self.clone_key, self.tip, read)
        return self._reach[1]


def _about(table: str, column: str, path: str) -> tuple[str, str, str]:
    low = "" if path == "./" else to_column(path)
    high = low + "\u0100" if path.endswith("/") else low
    return f"JOIN {table} USING (n) WHERE {column} BETWEEN ? AND ?", low, high


def _touch(position: int, sha: str, path: str, status: str, sort: int) -> TouchRow:
    return TouchRow(position, sha, from_column(path), status, sort)


def _move(position: int, sha: str, old: str, new: str, is_split: int) -> MoveRow:
    return MoveRow(position, sha, from_column(old), from_column(new), bool(is_split))


def _commit(
    position: int, sha: str, time: int, parents: str, message: str, sort: int, files: str, stored: int
) -> Commit:
    if stored != checksum(sha, position, time, parents, message, sort, files):
        raise ValueError(f"the row of {sha} has changed")
    statuses, *names = from_column(files).split("\0")
    added = tuple(name for name, status in zip(names, statuses, strict=True) if status == "A")
    date = datetime.fromtimestamp(time, UTC)
    return Commit(position, sha, date, tuple(parents.split()), message, Sort(sort), tuple(names), added)

"""Questions about the commits that one commit reaches, answered from the cache."""

import json
import sqlite3
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, NamedTuple

from contextgate.git.repository import Repository
from contextgate.records.cache import Cache
from contextgate.records.history.indexing import SCHEMA, era_of, from_column, reach_of, to_column
from contextgate.records.history.messages import Sort, subject_of

_COMMIT = "position, sha, time, parents, message, sort, files"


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

    @property
    def id(self) -> str:
        return f"commit:{self.sha[:12]}"

    @property
    def subject(self) -> str:
        return subject_of(self.message)


class Touch(NamedTuple):
    position: int
    sha: str
    path: str
    status: str
    sort: int


class Move(NamedTuple):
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
        self.era = era_of(repository)
        self._reach: tuple[sqlite3.Connection, bytes] | None = (
            None  # row numbers mean nothing in another file
        )

    def commits(self, shas: Iterable[str]) -> list[Commit]:
        listed = json.dumps(list(shas))
        return self._commits("WHERE era = ? AND sha IN (SELECT value FROM json_each(?))", self.era, listed)

    def starting_with(self, prefix: str) -> list[Commit]:
        return self._commits("WHERE era = ? AND sha >= ? AND sha < ?", self.era, prefix, prefix + "g")

    def of_sort(self, *sorts: Sort) -> list[Commit]:
        return self._commits(f"WHERE sort > 0 AND sort IN ({', '.join(str(sort.value) for sort in sorts)})")

    def all(self) -> list[Commit]:
        return self._commits("")

    def touches(self, path: str) -> list[Touch]:
        rows = self._about("position, sha, path, status, sort", "touches", "path", path)
        return [Touch(position, sha, from_column(name), *rest) for position, sha, name, *rest in rows]

    def moves_from(self, path: str) -> list[Move]:
        return self._moves("old", path)

    def moves_to(self, path: str) -> list[Move]:
        return self._moves("new", path)

    def moves_of_name(self, name: str) -> list[Move]:
        return self._moves("old_name", name)

    def _moves(self, column: str, path: str) -> list[Move]:
        rows = self._about("position, sha, old, new, is_split", "moves", column, path)
        return [Move(at, sha, from_column(old), from_column(new), split) for at, sha, old, new, split in rows]

    def _commits(self, condition: str, *values: object) -> list[Commit]:
        return [_commit(*row) for row in self._rows(_COMMIT, condition, *values)]

    def _about(self, columns: str, table: str, column: str, path: str) -> list[Any]:
        low = "" if path == "./" else to_column(path)
        high = low + "\u0100" if path.endswith("/") else low
        return self._rows(columns, f"JOIN {table} USING (n) WHERE {column} BETWEEN ? AND ?", low, high)

    def _rows(self, columns: str, clauses: str, *values: object) -> list[Any]:
        def select(db: sqlite3.Connection) -> list[Any]:
            if self._reach is None or self._reach[0] is not db:
                self._reach = db, reach_of(db, self.repository, self.era, self.tip)
            reach = self._reach[1]
            rows = db.execute(f"SELECT n, {columns} FROM commits {clauses}", values)
            return sorted(row[1:] for row in rows if row[0] < len(reach) and reach[row[0]])

        return self.cache.run(select, SCHEMA)


def _commit(position: int, sha: str, time: int, parents: str, message: str, sort: int, files: str) -> Commit:
    touched = from_column(files).split("\0") if files else ()
    names = tuple(entry[1:] for entry in touched)
    added = tuple(entry[1:] for entry in touched if entry[0] == "A")
    date = datetime.fromtimestamp(time, UTC)
    return Commit(position, sha, date, tuple(parents.split()), message, Sort(sort), names, added)

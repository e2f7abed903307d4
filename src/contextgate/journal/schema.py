"""What the journal's tables share. Each store declares its own on `metadata`."""

import hashlib
import os
from functools import lru_cache
from typing import Any

from sqlalchemy import BigInteger, Double, Index, Integer, MetaData, text
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.functions import FunctionElement

metadata = MetaData()

# SQLite numbers rows by itself only for a key of exactly this type.
Serial = BigInteger().with_variant(Integer(), "sqlite")


def sparse_index(table: str, column: str, *more: str, where: str = "", unique: bool = False) -> Index:
    """Declare an index that leaves most rows out, so that it stays small and most commits do not touch it."""
    present = text(where or f"{column} IS NOT NULL")
    name = f"contextgate_{table}_by_{column}"
    return Index(name, column, *more, unique=unique, sqlite_where=present, postgresql_where=present)


@lru_cache(maxsize=64)  # each step of a call asks again
def digest(name: str, tenant: str | None = None) -> bytes:
    """Give what a tenant's key, lock or job is indexed by. A name can be too long for PostgreSQL to index."""
    return hashlib.sha256((name if tenant is None else f"{tenant}\0{name}").encode()).digest()[:20]


def new_stamp() -> int:
    """Give the mark of one write. Being random, it shows up a row that was lost and written again."""
    return int.from_bytes(os.urandom(7)) + 1


class Now(FunctionElement[float]):
    """Seconds since 1970 on the database's clock, the one clock that all workers share."""

    type = Double()
    inherit_cache = True


@compiles(Now, "sqlite")
def _now_on_sqlite(*_: Any, **__: Any) -> str:
    return "now()"  # which `SQLite` gives each connection


@compiles(Now, "postgresql")
def _now_on_postgresql(*_: Any, **__: Any) -> str:
    return "date_part('epoch', clock_timestamp())"

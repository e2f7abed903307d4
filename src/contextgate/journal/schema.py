"""What the journal's tables share. Each store declares its own tables on `metadata`."""

from typing import Any

from sqlalchemy import BigInteger, Double, Integer, MetaData
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.functions import FunctionElement

metadata = MetaData()

# SQLite numbers rows by itself only for a key of exactly this type.
Serial = BigInteger().with_variant(Integer(), "sqlite")


class Now(FunctionElement[float]):
    """Seconds since 1970 on the database's clock, the one clock that all workers share."""

    type = Double()
    inherit_cache = True


@compiles(Now, "sqlite")
def _now_on_sqlite(*_: Any, **__: Any) -> str:
    return "round((julianday('now') - 2440587.5) * 86400.0, 3)"


@compiles(Now, "postgresql")
def _now_on_postgresql(*_: Any, **__: Any) -> str:
    return "date_part('epoch', clock_timestamp())"

"""Statements as text that both databases take. On SQLite they need no SQLAlchemy, which is slow to import."""

import sqlite3
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sqlalchemy import Connection

Values = dict[str, Any] | list[dict[str, Any]]
# Runs a statement that has `:name` for each value, and gives its rows. With a list, it runs once for each.
Execute = Callable[[str, Values], list[Any]]


def executing_on(connection: "Connection | sqlite3.Connection") -> Execute:
    def execute(sql: str, values: Values) -> list[Any]:
        if isinstance(connection, sqlite3.Connection):
            if isinstance(values, list):
                return connection.executemany(sql, values).fetchall()
            return connection.execute(sql, values).fetchall()
        from sqlalchemy import text

        result = connection.execute(text(sql), values)
        return list(result) if result.returns_rows else []

    return execute

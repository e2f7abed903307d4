"""Reads a database URL, and names a journal without giving its password away."""

from pathlib import Path

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from contextgate.errors import InvalidInput

_DRIVERS = {"sqlite": "sqlite", "postgres": "postgresql+psycopg", "postgresql": "postgresql+psycopg"}
_FORMS = "Use sqlite:///path/to/journal.db or postgresql://user:password@host/database."


def parse_url(text: str | URL) -> URL:
    """Choose the driver, and fix a relative file against the current folder."""
    try:
        url = make_url(text)
    except (ArgumentError, ValueError):
        # What cannot be parsed cannot be quoted either: any part of it may be the password.
        raise InvalidInput("The database URL cannot be parsed.", _FORMS) from None
    backend = url.get_backend_name()
    if backend not in _DRIVERS:
        raise InvalidInput(f"The journal cannot be kept in a {backend!r} database.", _FORMS)
    url = url.set(drivername=_DRIVERS[backend])
    if backend != "sqlite":
        if "@" in f"{url.host}{url.database}":
            raise InvalidInput("The database URL has more than one `@`.", "Write `@` in a password as %40.")
        return url
    if url.host or url.username or set(url.query) - {"timeout"} or "\0" in (url.database or ""):
        raise InvalidInput("A SQLite URL takes only a file and, optionally, `?timeout=SECONDS`.", _FORMS)
    file = file_of(url)
    return url.set(database=str(file.expanduser().absolute())) if file else url


def file_of(url: URL) -> Path | None:
    if url.drivername == "sqlite" and url.database and url.database != ":memory:":
        return Path(url.database)
    return None


def name_of(url: URL) -> str:
    if url.drivername == "sqlite":
        return str(file_of(url) or ":memory:")
    return url.set(drivername="postgresql", query={}).render_as_string(hide_password=True)

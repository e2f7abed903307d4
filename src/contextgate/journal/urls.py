"""Reads a database URL, and names a journal without giving its password away."""

import re
from pathlib import Path
from urllib.parse import unquote

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from contextgate.errors import InvalidInput
from contextgate.journal.sqlite import TIMEOUT_S

_HOSTS = re.compile(r"(?P<before>postgres[\w+]*://(?:[^/@]*@)?)(?P<hosts>[^/?@]*,[^/?@]*)(?P<after>[/?].*)?")
_HOST = re.compile(r"(?:\[(?P<address>[^\]]+)\]|(?P<name>[^:\[\]]+))(?::(?P<port>[0-9]{1,5}))?")
_DRIVERS = {"sqlite": "sqlite", "postgres": "postgresql+psycopg", "postgresql": "postgresql+psycopg"}
_FORMS = "Use sqlite:///path/to/journal.db or postgresql://user:password@host/database."


def parse_url(text: str | URL) -> URL:
    """Choose the driver, and fix a relative file against the current folder."""
    try:
        url = _parsed(text)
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
    hosts = str(url.query.get("host", ""))
    url = url.set(drivername="postgresql", query={}, host=hosts if "," in hosts else url.host)
    return url.render_as_string(hide_password=True)


def timeout_of(url: URL) -> float:
    """How long to wait for the database at each step, in seconds."""
    given = str(url.query.get("timeout", TIMEOUT_S))
    if not given.replace(".", "", 1).isdecimal() or float(given) > 86_400:
        raise InvalidInput(f"The database URL has timeout={given}.", "Give seconds, up to a day.")
    return float(given)


def _parsed(text: str | URL) -> URL:
    """Parse a URL. Several hosts, which libpq allows and SQLAlchemy does not, move into the query."""
    if not (isinstance(text, str) and (parts := _HOSTS.fullmatch(text))):
        return make_url(text)
    names, ports = [], []
    for each in parts["hosts"].split(","):
        if not (host := _HOST.fullmatch(each)):
            raise ValueError
        names.append(unquote(host["address"] or host["name"]))
        ports.append(host["port"] or "5432")
    url = make_url(parts["before"] + (parts["after"] or ""))
    return url.update_query_dict({"host": ",".join(names), "port": ",".join(ports)})

"""Which revision a journal's schema is at, and how it is brought up to date.

Alembic takes longer to import than most commands take to run, so it is imported only to upgrade. A new
journal on SQLite is made from a copy of the schema that the revisions give: `migrations/sqlite/REVISION.sql`.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING

from contextgate import __version__
from contextgate.errors import JournalTooNew
from contextgate.journal.sql import Execute, executing_on

if TYPE_CHECKING:
    from sqlalchemy import Connection

VERSION_TABLE = "contextgate_version"


def scripts() -> Path:
    """Find the folder of revisions: inside the package in a wheel, at the top of the checkout otherwise."""
    package = Path(__file__).parent.parent
    shipped = package / "_migrations"
    return shipped if shipped.is_dir() else package.parent.parent / "migrations"


def known() -> list[str]:
    """List the revisions, oldest first. A revision's id is the four digits that start its file's name."""
    return sorted(file.name[:4] for file in (scripts() / "versions").glob("[0-9][0-9][0-9][0-9]_*.py"))


def sqlite_copy() -> Path:
    return scripts() / "sqlite" / f"{known()[-1]}.sql"


def revision_of(execute: Execute, *, is_sqlite: bool) -> str | None:
    if is_sqlite:
        exists = f"SELECT 1 FROM sqlite_master WHERE name = '{VERSION_TABLE}'"
    else:  # a query, since a lookup by name may answer from a cache that is older than the lock
        exists = f"SELECT 1 FROM pg_class WHERE relname = '{VERSION_TABLE}' AND pg_table_is_visible(oid)"
    rows = execute(exists, {}) and execute(f"SELECT version_num FROM {VERSION_TABLE}", {})
    return rows[0][0] if rows else None


def is_behind(found: str | None, journal: str) -> bool:
    ours = known()
    if found is not None and found not in ours:
        raise JournalTooNew(
            f"The journal {journal} was written by a newer release: its schema is at revision {found}, "
            f"and contextgate {__version__} knows revisions up to {ours[-1]}.",
            "Upgrade contextgate.",
            revision=found,
        )
    return found != ours[-1]


def create_on_sqlite(execute: Execute) -> str | None:
    """Make the tables if there is a copy to make them from, and give the revision that it is now at."""
    if not revision_of(execute, is_sqlite=True) and sqlite_copy().is_file():  # another may have been first
        for statement in sqlite_copy().read_text(encoding="utf-8").split(";\n")[:-1]:
            execute(statement, {})
    return revision_of(execute, is_sqlite=True)


def upgrade(transaction: Callable[[], "AbstractContextManager[Connection]"], journal: str) -> None:
    """Apply what is missing in one transaction, which must shut other migrations out."""
    from alembic import command
    from alembic.config import Config

    config = Config()
    config.set_main_option("script_location", str(scripts()).replace("%", "%%"))
    with transaction() as connection:
        found = revision_of(executing_on(connection), is_sqlite=connection.dialect.name == "sqlite")
        if is_behind(found, journal):  # another process may have got here first
            config.attributes.update(connection=connection, version_table=VERSION_TABLE)
            command.upgrade(config, known()[-1])

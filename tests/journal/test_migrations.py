import importlib
import pkgutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import inspect

import contextgate.journal
from contextgate import JournalTooNew
from contextgate.journal import revisions
from contextgate.journal.database import Database
from contextgate.journal.log import Log, entries
from contextgate.journal.schema import metadata
from tests.support.processes import Child, all_at_once, die
from tests.support.sqlite_schema import migrated


def indexes(connection):
    """With their conditions, which Alembic does not compare."""
    found = inspect(connection).get_multi_indexes(filter_names=list(metadata.tables))
    return {
        index["name"]: {name: str(value) for name, value in index.get("dialect_options", {}).items()}
        for table in found.values()
        for index in table
    }


def test_the_migrations_equal_the_declared_schema(database):
    for module in pkgutil.iter_modules(contextgate.journal.__path__, "contextgate.journal."):
        importlib.import_module(module.name)
    with database.write() as connection:
        options = {"version_table": revisions.VERSION_TABLE, "compare_server_default": True}
        assert compare_metadata(MigrationContext.configure(connection, opts=options), metadata) == []
        assert all(name.startswith("contextgate_") for name in inspect(connection).get_table_names())
        before = indexes(connection)
        metadata.drop_all(connection)
        metadata.create_all(connection)
        assert indexes(connection) == before


def test_a_new_journal_on_sqlite_is_made_as_the_migrations_would_make_it():
    assert revisions.sqlite_copy().read_text() == migrated(), "See tests/support/sqlite_schema.py."


def test_a_new_journal_whose_making_is_killed_is_made_again(sqlite_url):
    def killed_at_the_end():
        create = revisions.create_on_sqlite
        revisions.create_on_sqlite = lambda execute: create(execute) and die()
        Database(sqlite_url).revision()

    assert Child(killed_at_the_end).wait() < 0
    with closing(Database(sqlite_url)) as database:
        assert Log(database).get(Log(database).append("packet", {})).kind == "packet"


def test_db_upgrade_gives_the_revision(cli, tmp_path, database_url, monkeypatch):
    monkeypatch.setenv("CONTEXTGATE_DATABASE_URL", database_url)
    assert cli(tmp_path, "db", "upgrade", "--json").json["revision"] == revisions.known()[-1]


def test_a_checkout_uses_its_own_folder(request):
    assert revisions.scripts() == request.config.rootpath / "migrations"


def test_eight_processes_open_a_new_journal_at_once(database_url, database):
    assert all_at_once(8, lambda _: Log(Database(database_url)).append("packet", {})) == [0] * 8
    assert len(Log(database).find()) == 8


def test_threads_open_several_new_journals_at_once(tmp_path):
    def revision(number):
        with closing(Database.at(tmp_path / f"{number % 4}.db")) as database:
            return database.revision()

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(revision, range(8))) == {revisions.known()[-1]}


def test_an_older_journal_is_upgraded_and_keeps_its_entries(database_url, database, monkeypatch):
    with monkeypatch.context() as older, closing(Database(database_url)) as first:
        older.setattr(revisions, "known", lambda: ["0001"])
        row = {"id": (kept := "kept"), "kind": "packet", "at": 0, "outcome": "", "summary": "", "body": "{}"}
        with first.write() as connection:
            connection.execute(entries.insert(), row)
        assert first.revision() == "0001"
    assert (database.revision(), Log(database).get(kept).kind) == (revisions.known()[-1], "packet")


def test_a_migration_that_is_killed_leaves_nothing_half_made(database_url, database):
    def killed_halfway():
        upgrade, revisions.sqlite_copy = command.upgrade, Path
        command.upgrade = lambda config, _: upgrade(config, "0001") or die()
        Database(database_url).revision()

    assert Child(killed_halfway).wait() < 0
    assert database.revision() == revisions.known()[-1]


def test_a_newer_journal_is_refused_by_name(database_url, database):
    with database.write() as connection:
        connection.exec_driver_sql("UPDATE contextgate_version SET version_num = '9999'")
    with pytest.raises(JournalTooNew, match="newer release: its schema is at revision 9999") as raised:
        Database(database_url).revision()
    assert database.name in str(raised.value)


def test_alembic_is_not_imported_for_a_journal_that_is_up_to_date(sqlite_url):
    with closing(Database(sqlite_url)) as database:
        database.revision()
    script = (
        f"import contextgate, sys; contextgate.Ledger({sqlite_url!r}); sys.exit('alembic' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0

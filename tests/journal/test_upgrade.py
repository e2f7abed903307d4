"""A journal of 0.1.0's, on either database, keeps every row through the upgrade and belongs to no tenant."""

import sqlite3
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from sqlalchemy import MetaData

from contextgate import KeyConflict, Landed, Project, Recovery
from contextgate.journal import revisions
from contextgate.journal.database import Database
from contextgate.journal.log import Log, entries
from contextgate.journal.trails import Selection
from tests.release.store import add_refund
from tests.support.world import World

STORED = Path(__file__).parents[1] / "release/stored/0.1.0/journal.sql"


def contents(database):
    with database.read() as connection:
        tables = MetaData()
        tables.reflect(connection)
        return {
            name: sorted((dict(row) for row in connection.execute(table.select()).mappings()), key=repr)
            for name, table in tables.tables.items()
            if name != "contextgate_version"
        }


@contextmanager
def at_old_revision(url):
    with pytest.MonkeyPatch.context() as old, closing(Database(url)) as database:
        old.setattr(revisions, "known", lambda: ["0001", "0002", "0003"])
        yield database


@pytest.fixture
def old_rows(database_url):
    """Fills the journal from the stored one, at 0.1.0's revision."""
    with at_old_revision(database_url) as database:
        with closing(sqlite3.connect(":memory:")) as stored, database.write() as connection:
            stored.executescript(STORED.read_text())
            stored.row_factory, tables = sqlite3.Row, MetaData()
            tables.reflect(connection)
            for name in tables.tables.keys() - {"contextgate_version"}:
                rows = [dict(row) for row in stored.execute(f"SELECT * FROM {name}")]
                connection.execute(tables.tables[name].insert(), rows)
                if not database.is_sqlite and name in ("contextgate_log", "contextgate_ledger"):
                    connection.exec_driver_sql(f"SELECT setval('{name}_seq_seq', 1000)")
        assert database.revision() == "0003"
        return contents(database)


def test_every_row_is_kept_as_it_was(old_rows, database):
    now = contents(database)
    del now["contextgate_open_runs"]  # derived from the log
    for name, rows in now.items():
        without_nulls = [{column: cell for column, cell in row.items() if cell is not None} for row in rows]
        assert without_nulls == [
            {column: cell for column, cell in row.items() if cell is not None}
            for row in old_rows.get(name, [])
        ]
    assert all(old_rows.values())


def test_old_runs_that_are_open_are_listed(old_rows, database_url, database):
    def open_runs():
        selection = Selection(database, kinds=["run"])
        selection.keep_runs_that_ended("open")
        return {entry.id for entry in selection.page(limit=50)}

    marks = {"killed": "run", "ended": "run end", "back": "run end resume", "twice": "run end resume end"}
    rows = [
        {
            "id": run if kind == "run" else f"{run}{n}",
            "kind": kind,
            "run_id": run,
            "outcome": "ok" * (kind == "end"),
        }
        for run, kinds in marks.items()
        for n, kind in enumerate(kinds.split())
    ]
    with at_old_revision(database_url) as old, old.write() as connection:
        connection.execute(entries.insert(), [row | {"at": 0, "summary": "", "body": "{}"} for row in rows])
    assert open_runs() & marks.keys() == {"killed", "back"}
    log = Log(database)
    log.append("end", {}, run_id="back", outcome="ok")
    log.append("resume", {}, run_id="ended")
    assert open_runs() & marks.keys() == {"killed", "ended"}
    assert {row["run_id"] for row in contents(database)["contextgate_open_runs"]} == open_runs()
    log.prune(datetime.now(UTC) + timedelta(days=36_500))
    assert contents(database)["contextgate_open_runs"] == []


def test_old_keys_replay_and_are_no_tenants(old_rows, database_url, tmp_path):
    with Project(tmp_path, database_url) as project:
        add_refund(project, paid := [])
        with project.run("T-2") as run:
            assert (run.call("refund", {"order": "done", "amount": 10}).replayed, paid) == (True, [])
        with pytest.raises(KeyConflict):
            World(tmp_path / "effects", project.ledger).call("refund:done")
        acme = World(tmp_path / "effects", project.ledger._of("acme"))
        assert acme.call("refund:done", lock="order:lost") == "did refund:done"
        assert [(entry.key, entry.tenant) for entry in acme.ledger.entries().entries] == [
            ("refund:done", "acme")
        ]
        assert [entry.key for entry in project.waiting().keys] == ["refund:lost"]


def test_an_old_key_in_doubt_is_recovered_from_its_arguments(old_rows, database_url, tmp_path):
    with Project(tmp_path, database_url) as project:

        @project.action(key="refund:{order}", reconcile=lambda order, amount: Landed({order: amount}))
        def refund(order: str, amount: int) -> dict[str, int]: ...

        assert project.recover() == [Recovery("refund:lost", None, "done")]
        assert refund("lost", 10) == {"lost": 10}

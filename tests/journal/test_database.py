import signal
import sqlite3
import sys
import threading
import time
import traceback
from contextlib import closing, contextmanager
from functools import partial

import pytest

from contextgate import InvalidInput, JournalError, Ledger, MissingExtra
from contextgate.journal.database import Database
from contextgate.journal.ledger import LedgerStore
from contextgate.journal.ledger_rows import Row
from contextgate.journal.log import Log
from examples.postgres import free_port
from tests.support.world import World


def test_a_transaction_that_fails_writes_nothing(database):
    def half_done():
        with database.write() as connection:
            connection.exec_driver_sql("DELETE FROM contextgate_log")
            connection.exec_driver_sql("SELECT * FROM missing")

    Log(database).append("packet", {})
    with pytest.raises(JournalError, match="missing"):
        half_done()
    assert len(Log(database).find()) == 1


def test_each_transaction_is_as_durable_as_it_asks(database):
    question, answers = (
        ("PRAGMA synchronous", [1, 2]) if database.file else ("SHOW synchronous_commit", ["off", "on"])
    )
    for durable in (True, False, True):
        with database.write(durable=durable) as connection:
            assert connection.exec_driver_sql(question).scalar() == answers[durable]


def test_the_claim_and_done_are_synced_and_no_transaction_spans_the_action(tmp_path, sqlite_url):
    with Ledger(sqlite_url) as ledger:
        driver, statements = ledger._database._open()._driver, []
        driver.set_trace_callback(statements.append)
        world = World(tmp_path / "effects", ledger)
        assert world.call(action=lambda: world.apply() and driver.in_transaction) is False
    steps = [sql.split()[-1] if sql.startswith("PRAGMA") else sql.split()[0] for sql in statements]
    assert steps == ["SELECT", "INSERT", "NORMAL", "UPDATE", "FULL", "UPDATE"]  # migrating left it at FULL


def test_a_closed_database_opens_again(database):
    entry = Log(database).append("packet", {})
    database.close()
    assert Log(database).get(entry).id == entry


@pytest.mark.parametrize("scheme", ["postgres", "postgresql+psycopg", "postgresql+psycopg2"])
def test_every_spelling_of_postgresql_uses_psycopg_3(postgres_url, scheme):
    with (
        closing(Database(postgres_url.replace("postgresql", scheme, 1))) as database,
        database.read() as connection,
    ):
        assert connection.dialect.driver == "psycopg"


def test_a_connection_that_the_server_dropped_is_replaced(postgres, postgres_url):
    with closing(Database(postgres_url)) as database:
        with database.read() as connection:
            own = f"application_name = '{connection.exec_driver_sql('SHOW application_name').scalar()}'"
        for use in (Log(database).find, partial(Ledger(database).get, "k")):
            assert not use()
            postgres.sql(f"SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE {own}")
            assert not use()


def test_a_missing_driver_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    with pytest.raises(MissingExtra, match="postgres"):
        Ledger(f"postgresql://127.0.0.1:{free_port()}/journal")


@pytest.mark.parametrize(
    "form",
    [
        "postgresql://ann:hunter2@{server}/journal",
        "postgresql://ann:hunter2%25@{server}/journal",
        "postgresql://ann@{server}/journal?password=hunter2",
        "postgresql://ann:p@hunter2@{server}/journal",
        "postgresql://ann:hunter2/journal",
        "postgresql:/ann:hunter2@{server}",
        "mysql://ann:hunter2@{server}/journal",
        "sqlite://ann:hunter2@/journal",
    ],
)
def test_no_message_holds_the_password(postgres, form):
    url = form.format(server=postgres.url().split("@")[1].split("/")[0])
    with pytest.raises((JournalError, InvalidInput)) as raised:
        Ledger(url)
    assert "hunter2" not in "".join(traceback.format_exception(raised.value))


@pytest.mark.parametrize(
    "url", ["", "ledger.db", None, 7, "sqlite:///a.db?timeout=soon", "sqlite:///a.db?mode=ro"]
)
def test_a_bad_url_is_refused(url, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InvalidInput):
        Ledger(url)


def test_a_relative_file_stays_where_it_was(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with closing(Database("sqlite:///journal.db")) as database:
        monkeypatch.chdir(tmp_path.parent)
        database.revision()
    assert (tmp_path / "journal.db").exists()


@pytest.mark.parametrize("name", ["notes.txt", "notes.txt/journal.db", "."])
def test_a_place_that_cannot_hold_a_journal_is_named_and_left_alone(tmp_path, name):
    (tmp_path / "notes.txt").write_text("not a database" * 100)
    with pytest.raises(JournalError, match=str(tmp_path)):
        Ledger(tmp_path / name)
    assert (tmp_path / "notes.txt").read_text() == "not a database" * 100


@pytest.mark.parametrize(("folder", "is_ignored"), [(".contextgate", True), ("chosen", False)])
def test_only_the_default_folder_ignores_itself(repo, folder, is_ignored):
    Ledger(repo.root / folder / "journal.db").close()
    assert (repo.git("status", "--porcelain") == "") is is_ignored


@contextmanager
def locked_for_a_moment(file, then):
    """Another connection holds the write lock, and calls `then` just before it lets go."""
    with closing(sqlite3.connect(file, check_same_thread=False)) as other:
        other.execute("BEGIN IMMEDIATE")
        release = threading.Timer(0.2, lambda: (then(), other.rollback()))
        release.start()
        try:
            yield
        finally:
            release.join()


def test_a_write_that_waited_for_the_lock_is_dated_when_it_got_it(tmp_path):
    released = []
    with Ledger(tmp_path / "journal.db") as ledger:
        store = ledger._store
        with locked_for_a_moment(tmp_path / "journal.db", lambda: released.append(time.time())):
            written = store.swap(Row("k", "done"))
        assert written.created_at == written.updated_at == store.read("k").updated_at >= released[0]


def test_an_interrupt_during_that_wait_stays_an_interrupt(tmp_path):
    file, before = tmp_path / "journal.db", signal.signal(signal.SIGUSR1, signal.default_int_handler)
    interrupt = partial(signal.pthread_kill, threading.get_ident(), signal.SIGUSR1)
    try:
        with Ledger(file) as ledger, pytest.raises(KeyboardInterrupt), locked_for_a_moment(file, interrupt):
            ledger.record("k")
    finally:
        signal.signal(signal.SIGUSR1, before)


def test_a_written_row_is_what_a_read_then_gives(database):
    store = LedgerStore(database)
    first, _ = (store.swap(Row(key, "unverified")) for key in ("k", "other"))
    second = store.swap(first._replace(state="done"), before=first)
    assert second._replace(read_at=0, tick=0) == store.read("k")._replace(read_at=0, tick=0)
    assert store.swap(first._replace(state="in_doubt"), before=first) is None
    assert store.read("other").state == "unverified"

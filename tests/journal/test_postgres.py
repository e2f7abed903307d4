"""PostgreSQL as hosted services give it out: behind PgBouncer, or as a list of hosts."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from contextgate import InvalidInput, JournalError, Ledger, Project
from contextgate.journal.database import Database
from examples.postgres import free_port
from tests.support.world import World

SETTINGS = "SELECT name, setting FROM pg_settings WHERE source = 'session' AND context = 'user'"


@pytest.fixture(scope="module")
def pooled(postgres, pgbouncer):
    """Its defaults are the least helpful that a server can have."""
    url = postgres.create_database()
    for setting in ("default_transaction_isolation = serializable", "synchronous_commit = off"):
        postgres.sql(f"ALTER DATABASE {url.rsplit('/', 1)[1]} SET {setting}")
    return pgbouncer(url)


def test_concurrent_calls_through_pgbouncer_all_succeed_once(tmp_path, pooled):
    with Ledger(pooled) as ledger, ThreadPoolExecutor(6) as pool:
        world = World(tmp_path / "effects", ledger)
        results = list(pool.map(lambda n: world.call(f"k{n // 3}", lock=f"lock{n // 6}"), range(120)))
    assert results == [f"did k{n // 3}" for n in range(120)]
    assert [world.count(f"k{n}") for n in range(40)] == [1] * 40


def test_runs_work_through_pgbouncer_and_leave_nothing_in_its_sessions(tmp_path, pooled):
    import psycopg

    with Project(tmp_path, pooled) as project:

        @project.action(key="pay:{order}")
        def pay(order: int) -> int:
            return order

        with project.run("T-1") as run, ThreadPoolExecutor(4) as pool:
            assert list(pool.map(lambda n: run.call("pay", {"order": n}).value, range(20))) == list(range(20))
    with psycopg.connect(pooled) as first, psycopg.connect(pooled) as second:
        for other_client in (first, second):  # each transaction keeps one of the pool's two sessions
            left = dict(other_client.execute(SETTINGS).fetchall())
            assert left.keys() <= {"client_encoding", "application_name", "DateStyle", "TimeZone"}
            assert other_client.execute("SELECT name FROM pg_prepared_statements").fetchall() == []


def test_a_claim_is_synced_whatever_the_servers_default(tmp_path, pooled):
    with closing(Database(pooled)) as database:
        with database.write() as connection:
            connection.exec_driver_sql(
                "CREATE TABLE commits (state text, setting text);"
                "CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN INSERT INTO commits"
                " VALUES (NEW.state, current_setting('synchronous_commit')); RETURN NULL; END $$;"
                "CREATE CONSTRAINT TRIGGER noting AFTER INSERT OR UPDATE ON contextgate_ledger"
                " INITIALLY DEFERRED FOR EACH ROW WHEN (NEW.key = 'synced') EXECUTE FUNCTION note()"
            )
            assert connection.exec_driver_sql("SHOW synchronous_commit").scalar() == "on"
        World(tmp_path / "effects", Ledger(database)).call("synced")
        with database.read() as connection:
            commits = connection.exec_driver_sql("SELECT * FROM commits").all()
    assert commits == [("running", "on"), ("unverified", "off"), ("done", "on")]


def test_a_claim_whose_commit_fails_starts_nothing(tmp_path, postgres):
    with Ledger(postgres.create_database()) as ledger:
        with ledger._database.write() as connection:
            connection.exec_driver_sql(
                "CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN"
                " RAISE 'refused at commit'; END $$;"
                "CREATE CONSTRAINT TRIGGER refusing AFTER INSERT ON contextgate_ledger INITIALLY DEFERRED"
                " FOR EACH ROW WHEN (NEW.state = 'running') EXECUTE FUNCTION refuse()"
            )
        world = World(tmp_path / "effects", ledger)
        with pytest.raises(JournalError, match="refused at commit"):
            world.call("k")
        assert (world.count("k"), world.state("k")) == (0, "failed")


def test_a_direct_connection_still_prepares_its_statements(postgres_url):
    with closing(Database(postgres_url)) as database, database.read() as connection:
        assert connection.connection.driver_connection.prepare_threshold is not None


@pytest.mark.parametrize("first", ["127.0.0.1:{dead}", "[::1]:{dead}", "%2Fno%2Fsuch%2Ffolder"])
def test_a_url_may_name_several_hosts(postgres, postgres_url, first):
    url = postgres_url.replace("@", f"@{first.format(dead=free_port())},")
    with Ledger(url) as ledger:
        assert ledger.get("k") is None
        assert ",127.0.0.1" in repr(ledger)
        assert postgres.url().split(":")[2].split("@")[0] not in repr(ledger)


@pytest.mark.parametrize("hosts", ["127.0.0.1:{port},", "127.0.0.1:hunter2,127.0.0.1:{port}"])
def test_a_broken_list_of_hosts_is_refused_without_being_quoted(hosts):
    with pytest.raises(InvalidInput, match="cannot be parsed") as raised:
        Ledger(f"postgresql://{hosts.format(port=free_port())}/journal")
    assert "hunter2" not in str(raised.value)


def test_calls_go_on_after_a_rollback_has_dropped_their_prepared_statements(tmp_path, postgres_url):
    prepared = "SELECT count(*) FROM pg_prepared_statements WHERE starts_with(name, 'contextgate_')"
    with Ledger(postgres_url) as ledger:
        world = World(tmp_path / "effects", ledger)
        world.call("first")
        [pooled] = ledger._database._backend._spare
        driver = pooled.dbapi_connection
        assert driver.execute(prepared, prepare=True).fetchone() == (4,)
        with driver.transaction(force_rollback=True):
            pass
        assert driver.execute(prepared).fetchone() == (0,)
        assert [world.call(key) for key in ("first", "second")] == ["did first", "did second"]
        assert driver.execute(prepared).fetchone() == (4,)
    assert [world.count(key) for key in ("first", "second")] == [1, 1]

import asyncio

import pytest

from contextgate import Ledger, aexecute, execute
from tests.support.world import World


@pytest.fixture
def ledger(database_url):
    with Ledger(database_url) as opened:
        yield opened


@pytest.fixture
def world(tmp_path, ledger):
    return World(tmp_path / "effects", ledger)


@pytest.fixture
def local(tmp_path, sqlite_url):
    """A world on SQLite alone, for what does not depend on the database."""
    with Ledger(sqlite_url) as opened:
        yield World(tmp_path / "effects", opened)


@pytest.fixture(params=["sqlite-sync", "sqlite-async", "postgres-sync"])
def each(request, tmp_path):
    """A world for each database and each runner."""
    database, runner = request.param.split("-")
    run = execute if runner == "sync" else lambda **options: asyncio.run(aexecute(**options))
    with Ledger(request.getfixturevalue(f"{database}_url")) as opened:
        yield World(tmp_path / "effects", opened, run)

"""DBOS: a workflow of one step, whose id is the key. With no Conductor key it connects to nothing else."""

import sqlite3
from contextlib import closing

from dbos import DBOS, SetWorkflowID

from benchmarks.guards import Guard, sqlite_file
from benchmarks.providers import Provider


def guard(url: str, provider: Provider, *, retries: bool = False) -> Guard:
    DBOS(config={"name": "benchmark", "system_database_url": url, "enable_otlp": False, "log_level": "ERROR"})

    def send(key: str) -> object:
        return provider.apply(key)

    step = DBOS.step(retries_allowed=retries)(send)

    def refund(key: str) -> object:
        return step(key)

    workflow = DBOS.workflow()(refund)
    DBOS.launch()

    def call(key: str) -> object:
        with SetWorkflowID(key):
            return workflow(key)

    return call


def retrying(url: str, provider: Provider) -> Guard:
    return guard(url, provider, retries=True)


def on_wal(url: str, provider: Provider) -> Guard:
    """DBOS leaves SQLite on its rollback journal, which needs more syncs for the same durability."""
    with closing(sqlite3.connect(sqlite_file(url))) as connection:
        connection.execute("PRAGMA journal_mode = WAL")
    return guard(url, provider)

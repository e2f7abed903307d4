"""DBOS: a workflow of one step, whose id is the key. With no Conductor key it connects to nothing else."""

import os
import sqlite3
from contextlib import closing
from functools import partial

from dbos import DBOS, SetWorkflowID

from benchmarks.guards import SETTLE_S, SLOT, Guard, sqlite_file
from benchmarks.providers import Provider, apply_if_absent


def guard(url: str, provider: Provider) -> Guard:
    return _workflow(url, provider.apply)


def looking(url: str, provider: Provider) -> Guard:
    return _workflow(url, partial(apply_if_absent, provider), retries_allowed=True)


def careful(url: str, provider: Provider) -> Guard:
    """A retry waits for a late request, and a worker recovers only the workflows of the one it replaces."""
    act, executor = partial(apply_if_absent, provider), f"worker-{os.environ[SLOT]}"
    return _workflow(url, act, executor, retries_allowed=True, interval_seconds=SETTLE_S)


def on_wal(url: str, provider: Provider) -> Guard:
    """DBOS leaves SQLite on its rollback journal, which needs more syncs for the same durability."""
    with closing(sqlite3.connect(sqlite_file(url))) as connection:
        connection.execute("PRAGMA journal_mode = WAL")
    return guard(url, provider)


def _workflow(url: str, act: Guard, executor: str | None = None, **step_options: object) -> Guard:
    quiet = {"enable_otlp": False, "log_level": "ERROR"}
    DBOS(config={"name": "benchmark", "system_database_url": url, "executor_id": executor, **quiet})

    def send(key: str) -> object:
        return act(key)

    step = DBOS.step(**step_options)(send)

    def refund(key: str) -> object:
        return step(key)

    workflow = DBOS.workflow()(refund)
    DBOS.launch()

    def call(key: str) -> object:
        with SetWorkflowID(key):
            return workflow(key)

    return call

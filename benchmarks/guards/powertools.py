"""AWS Lambda Powertools: its own cache layer, given a client that keeps its keys in SQLite.

That tests its decisions without a server. It says nothing of its speed, which is not measured.
"""

import sqlite3
import time
from contextlib import closing
from functools import partial
from types import SimpleNamespace

from aws_lambda_powertools.utilities.idempotency import IdempotencyConfig, idempotent_function
from aws_lambda_powertools.utilities.idempotency.exceptions import IdempotencyAlreadyInProgressError
from aws_lambda_powertools.utilities.idempotency.persistence.cache import CachePersistenceLayer

from benchmarks.guards import LEASE_S, SETTLE_S, Guard, sqlite_file
from benchmarks.providers import RECEIPT, Provider, apply_if_absent


def looking(url: str, provider: Provider) -> Guard:
    # Its lease is the time that the Lambda invocation has left.
    invocation = SimpleNamespace(get_remaining_time_in_millis=lambda: LEASE_S * 1000)
    return _idempotent(url, partial(apply_if_absent, provider), IdempotencyConfig(lambda_context=invocation))


def careful(url: str, provider: Provider) -> Guard:
    """With no lease, a claim lasts as long as its record: an hour. A caller that meets one looks too."""

    def act(key: str) -> object:
        try:
            return apply_if_absent(provider, key)
        except TimeoutError:  # raising deletes the claim, so first let a late request land
            time.sleep(SETTLE_S)
            raise

    guarded = _idempotent(url, act, IdempotencyConfig())

    def call(key: str) -> object:
        try:
            return guarded(key)
        except IdempotencyAlreadyInProgressError:
            if provider.count(key):
                return RECEIPT
            raise

    return call


def _idempotent(url: str, act: Guard, config: object) -> Guard:
    store = CachePersistenceLayer(client=_Cache(sqlite_file(url)))

    def refund(key: str) -> object:
        return act(key)

    guarded = idempotent_function(refund, data_keyword_argument="key", persistence_store=store, config=config)
    return lambda key: guarded(key=key)


class _Cache:
    """Redis's GET, SET and DEL, each atomic."""

    def __init__(self, file: str) -> None:
        self._file = file
        self._run("PRAGMA journal_mode = WAL")
        self._run("CREATE TABLE IF NOT EXISTS cache (name PRIMARY KEY, value, expires)")

    def get(self, name: str) -> object:
        return self._run("SELECT value FROM cache WHERE name = ? AND expires > ?", name, time.time())

    def set(self, name: str, value: str, ex: float, nx: bool = False) -> bool:
        sql = """INSERT INTO cache VALUES (?, ?, ?) ON CONFLICT DO UPDATE
                 SET value = excluded.value, expires = excluded.expires
                 WHERE NOT ? OR expires <= ? RETURNING 1"""
        return bool(self._run(sql, name, value, time.time() + ex, nx, time.time()))

    def delete(self, name: str) -> None:
        self._run("DELETE FROM cache WHERE name = ?", name)

    def _run(self, sql: str, *values: object) -> object:
        with closing(sqlite3.connect(self._file, timeout=30, isolation_level=None)) as connection:
            rows = connection.execute(sql, values).fetchall()
        return rows[0][0] if rows else None

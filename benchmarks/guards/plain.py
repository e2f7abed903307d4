"""What one would write by hand with SQLAlchemy, on SQLite in WAL mode with every commit synced."""

import json
from typing import Any

import sqlalchemy as sa

from benchmarks.guards import Guard
from benchmarks.providers import Provider, apply_if_absent

_KEYS = sa.Table(
    "keys", sa.MetaData(), sa.Column("key", sa.Text, primary_key=True), sa.Column("result", sa.Text)
)
_IS_WANTED = _KEYS.c.key == sa.bindparam("wanted")


def two_commits(url: str, provider: Provider) -> Guard:
    """The least that a durable ledger must do: one commit before the effect, and one after."""
    engine, insert, update = _open(url), _KEYS.insert(), _KEYS.update().where(_IS_WANTED)

    def call(key: str) -> object:
        with engine.begin() as connection:
            connection.execute(insert, {"key": key})
        result = provider.apply(key)
        with engine.begin() as connection:
            connection.execute(update, {"wanted": key, "result": json.dumps(result)})
        return result

    return call


def look_up_act_record(url: str, provider: Provider) -> Guard:
    """Looks in its own table and then at the provider, but makes no claim."""
    engine, select = _open(url), sa.select(_KEYS.c.result).where(_IS_WANTED)

    def call(key: str) -> object:
        with engine.connect() as connection:
            if saved := connection.scalar(select, {"wanted": key}):
                return json.loads(saved)
        result = apply_if_absent(provider, key)
        with engine.begin() as connection:
            connection.execute(
                _KEYS.insert().prefix_with("OR IGNORE"), {"key": key, "result": json.dumps(result)}
            )
        return result

    return call


def _open(url: str) -> sa.Engine:
    engine = sa.create_engine(url)
    sa.event.listen(engine, "connect", _sync_commits)
    _KEYS.create(engine, checkfirst=True)
    return engine


def _sync_commits(driver: Any, _record: object) -> None:
    driver.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON")

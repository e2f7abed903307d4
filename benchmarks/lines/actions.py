"""The cost of guarding an action. Each tool has a process and a database to itself."""

import hashlib
import random
import sqlite3
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from statistics import fmean

from benchmarks.guards import DBOS, DBOS_WAL, EXACTLY_ONCE, OURS, TWO_COMMITS
from benchmarks.providers import RECEIPT
from benchmarks.results import Ratio
from benchmarks.sampling import interleave
from benchmarks.setting import Setting, require
from benchmarks.worker import Worker
from examples.postgres import find_programs, throwaway_server

# A sample is short and a disk's syncs vary, so these lines take more rounds than the others.
MORE_ROUNDS = 3
Sampler = Callable[[], float]


def sqlite(setting: Setting) -> Iterator[Ratio]:
    tools = [OURS, TWO_COMMITS, *([DBOS, DBOS_WAL, EXACTLY_ONCE] if setting.peers else [])]
    with ExitStack() as stack:
        workers = {
            tool: stack.enter_context(Worker(setting, tool, f"sqlite:///{setting.folder}/{number}.db"))
            for number, tool in enumerate(tools)
        }
        contestants = {tool.name: _first_calls(setting, worker) for tool, worker in workers.items()}
        contestants["replay"] = _replays(setting, workers[OURS])
        times = interleave(contestants, setting.size.rounds * MORE_ROUNDS)
    first = partial(Ratio.of, "First execute, SQLite", times[OURS.name])
    yield first(TWO_COMMITS.name, times[TWO_COMMITS.name], 1.35)
    if setting.peers:
        yield first(DBOS.name, times[DBOS.name], 0.1)
        yield first(DBOS_WAL.name, times[DBOS_WAL.name])
        yield first(f"{EXACTLY_ONCE.name}, which does not sync", times[EXACTLY_ONCE.name])
    yield Ratio.of("Replay", times["replay"], TWO_COMMITS.name, times[TWO_COMMITS.name], 0.3)


def postgres(setting: Setting) -> Iterator[Ratio]:
    if not setting.peers:
        return
    require(find_programs(), "The postgres line needs PostgreSQL's `initdb` and `postgres`. Install them.")
    with throwaway_server() as server, ExitStack() as stack:
        contestants = {
            tool: _first_calls(setting, stack.enter_context(Worker(setting, tool, server.create_database())))
            for tool in (OURS, DBOS, EXACTLY_ONCE)
        }
        times = interleave(contestants, setting.size.rounds * MORE_ROUNDS)
    first = partial(Ratio.of, "First execute, PostgreSQL", times[OURS])
    yield first(DBOS.name, times[DBOS], 1 / 3)
    yield first(EXACTLY_ONCE.name, times[EXACTLY_ONCE])


def ledger(setting: Setting) -> Iterator[Ratio]:
    size, file = setting.size, setting.folder / "full.db"
    with Worker(setting, OURS, f"sqlite:///{file}") as worker:
        _mean_seconds(worker, ["0"])
    _copy_the_entry(file, size.entries)
    with (
        Worker(setting, OURS, f"sqlite:///{file}") as full,
        Worker(setting, OURS, f"sqlite:///{setting.folder}/empty.db") as empty,
    ):

        def replay_old_keys() -> float:
            keys = [str(number) for number in random.sample(range(size.entries), size.calls)]
            return _mean_seconds(full, keys, effects=0)

        contestants = {
            ("First execute", full): _first_calls(setting, full),
            ("First execute", empty): _first_calls(setting, empty),
            ("Replay", full): replay_old_keys,
            ("Replay", empty): _replays(setting, empty),
        }
        times = interleave(contestants, size.rounds * MORE_ROUNDS)
    for work in ("First execute", "Replay"):
        yield Ratio.of(
            f"{work}, {size.entries:,} entries", times[work, full], "a new ledger", times[work, empty], 1.5
        )


def _first_calls(setting: Setting, worker: Worker) -> Sampler:
    def sample() -> float:
        return _mean_seconds(worker, _new_keys(setting))

    sample()  # warms it up
    return sample


def _replays(setting: Setting, worker: Worker) -> Sampler:
    keys = _new_keys(setting)
    _mean_seconds(worker, keys)
    return partial(_mean_seconds, worker, keys)


def _new_keys(setting: Setting) -> list[str]:
    return [f"refund:{uuid.uuid4()}" for _ in range(setting.size.calls)]


def _mean_seconds(worker: Worker, keys: Sequence[str], effects: int = 1) -> float:
    """A mean, so that the occasional checkpoint is paid for."""
    replies = worker.call(keys)
    for reply in replies:
        require((reply.result, reply.effects) == (RECEIPT, effects), f"{worker.tool.name} gave {reply}.")
    return fmean(reply.seconds for reply in replies)


def _copy_the_entry(file: Path, entries: int) -> None:
    """Fill a ledger that holds the key "0" with the keys that follow, far faster than by running them."""
    with closing(sqlite3.connect(file)) as connection, connection:
        connection.create_function("digest", 1, lambda key: hashlib.sha256(key.encode()).digest()[:20])
        connection.execute("PRAGMA cache_size = -200000")
        changed = {"seq": "NULL", "key": "CAST(n AS TEXT)", "key_digest": "digest(CAST(n AS TEXT))"}
        columns = connection.execute("SELECT name FROM pragma_table_info('contextgate_ledger')")
        values = ", ".join(changed.get(name, name) for (name,) in columns)
        connection.execute(
            f"""INSERT INTO contextgate_ledger
                WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n + 1 < ?)
                SELECT {values} FROM numbers, contextgate_ledger WHERE key = '0'""",
            [entries],
        )

"""Five faults that make a tool act twice, and a control that a tool fails if it never tries again.

A trial is a key. The trials of a cell share a database and run side by side in one worker's threads, so one
real signal hits them all at the same step. Only the race takes its keys one at a time.
"""

import os
import signal
import sqlite3
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from pathlib import Path

from benchmarks import guards
from benchmarks.guards import LEASE_S, SETTLE_S, Tool
from benchmarks.providers import RECEIPT, Trouble, Troubled
from benchmarks.results import Cell
from benchmarks.setting import Setting, require
from benchmarks.worker import PATIENCE_S, Worker

RACERS = 8
RETRY_S = SETTLE_S / 2  # a retry that takes longer is waiting for the first call, so the fault moves on
TOOLS = [
    guards.OURS,
    guards.NAIVE,
    guards.DBOS_LOOKING,
    guards.DBOS_CAREFUL,
    guards.POWERTOOLS_LOOKING,
    guards.POWERTOOLS_CAREFUL,
    guards.EXACTLY_ONCE_LOOKING,
    guards.EXACTLY_ONCE_CAREFUL,
]


class Trials(ExitStack):
    """The keys, provider and workers of one cell."""

    def __init__(self, setting: Setting, tool: Tool) -> None:
        super().__init__()
        self._setting, self._tool = setting, tool
        self._folder = Path(tempfile.mkdtemp(dir=setting.folder))
        self.database = self._folder / "keys.db"
        self.keys = [f"refund:{number}" for number in range(setting.size.trials)]
        self.provider = Troubled(self._folder)
        self._workers: list[Worker] = []

    def start(self, trouble: Trouble = "none") -> Worker:
        url = f"sqlite:///{self.database}"
        alive = sum(worker.process.poll() is None for worker in self._workers)
        self._workers.append(Worker(self._setting, self._tool, url, self._folder, trouble, slot=alive))
        return self.enter_context(self._workers[-1])

    def start_into(self, trouble: Trouble) -> Worker:
        """Start a worker, and give it once each of its calls has met the trouble."""
        worker = self.start(trouble)
        worker.send(self.keys, at_once=True)
        _wait_until(lambda: self.provider.in_trouble() == len(self.keys))
        return worker

    def retry(self, worker: Worker) -> None:
        """Call again, and leave the answer to be received."""
        worker.send(self.keys, at_once=True)
        worker.answers_within(RETRY_S)

    def call(self, worker: Worker) -> int:
        """Give the number of keys that got no result."""
        return sum(reply.result != RECEIPT for reply in worker.call(self.keys, at_once=True))


def race(trials: Trials) -> Worker:
    racers = [trials.start("slow") for _ in range(RACERS)]
    for key in trials.keys:
        for racer in racers:
            racer.send([key])
        for racer in racers:
            racer.receive()
    return racers[0]


def kill(trials: Trials) -> Worker:
    trials.start_into("hang_after").process.kill()
    _outlast_the_lease()
    return trials.start()


def timeout(trials: Trials) -> Worker:
    worker = trials.start("timeout_after")
    trials.call(worker)
    _outlast_the_lease()
    return worker


def pause(trials: Trials) -> Worker:
    """The worker stops just before its effect, a replacement starts and retries, and the first wakes."""
    paused = trials.start_into("hang_before")
    _wait_until(lambda: _stop_between_writes(paused, trials.database))
    _outlast_the_lease()
    replacement = trials.start()
    trials.retry(replacement)
    trials.provider.release()
    paused.process.send_signal(signal.SIGCONT)
    paused.receive()
    replacement.receive()
    return replacement


def late_request(trials: Trials) -> Worker:
    """It lands within `SETTLE_S`. One that lands later is beyond what contextgate promises."""
    second = trials.start()
    first = trials.start_into("timeout_before")
    _outlast_the_lease()
    trials.retry(second)
    for key in trials.keys:
        trials.provider.apply(key)
    first.receive()
    second.receive()
    return second


def early_kill(trials: Trials) -> Worker:
    """Nothing was sent, so only a tool that acts again gets a result."""
    trials.start_into("hang_before").process.kill()
    _outlast_the_lease()
    replacement = trials.start()
    if trials.call(replacement):
        time.sleep(SETTLE_S)
    return replacement


# Each gives the worker that makes the last call.
FAULTS = {
    f"{RACERS} processes race": race,
    "killed after the effect": kill,
    "timeout after the effect": timeout,
    "worker paused past its lease": pause,
    "request lands after the retry": late_request,
}
CONTROL = {"killed before the effect": early_kill}  # slow, and of use only beside the peers


def faults(setting: Setting) -> Iterator[Cell]:
    scenarios = FAULTS | CONTROL if setting.peers else FAULTS
    for tool in TOOLS:
        if setting.peers or not tool.is_peer:
            yield from (_cell(setting, tool, *scenario) for scenario in scenarios.items())


def _cell(setting: Setting, tool: Tool, fault: str, cause: Callable[[Trials], Worker]) -> Cell:
    with Trials(setting, tool) as trials:
        stuck = trials.call(cause(trials))
    effects = [trials.provider.count(key) for key in trials.keys]
    excused = stuck if fault in CONTROL else 0
    require(effects.count(0) <= excused, f"{tool.name} never acted on some keys ({fault}): {effects}.")
    return Cell(tool.name, fault, len(effects), sum(count > 1 for count in effects), stuck)


def _stop_between_writes(worker: Worker, database: Path) -> bool:
    """Stopped with SQLite's lock in hand, it would shut the replacement out, and nothing would be tested."""
    worker.process.send_signal(signal.SIGSTOP)
    os.waitpid(worker.process.pid, os.WUNTRACED)
    try:
        with closing(sqlite3.connect(database, timeout=0)) as connection:
            connection.execute("BEGIN EXCLUSIVE")
    except sqlite3.OperationalError:
        worker.process.send_signal(signal.SIGCONT)
        return False
    return True


def _outlast_the_lease() -> None:
    time.sleep(LEASE_S * 1.25)


def _wait_until(condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        require(time.monotonic() < deadline, "A worker did not reach the point of its fault.")
        time.sleep(0.02)

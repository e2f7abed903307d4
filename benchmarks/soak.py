"""Runs actions over many processes while killing and pausing them, then audits the ledger.

Two workers are given each key, and the provider drops, delays and fakes some requests. The precondition is
always true, so only the ledger prevents a duplicate. One key in ten has no `reconcile`: in doubt, it needs a
person. The exit status is 1 if the audit finds a fault.
"""

import argparse
import faulthandler
import multiprocessing
import os
import random
import signal
import sys
import tempfile
import time
from collections import Counter
from collections.abc import MutableSequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from contextgate import Absent, ActionError, JournalError, Landed, Ledger, NotApplied, Timing, execute
from examples.postgres import find_programs, throwaway_server

TIMING = Timing(wait_s=0.2, lease_s=0.1, settle_s=0.5)
LATE_S = 0.3  # within settle_s
PAUSE_S = (0.15, 0.9)  # past the lease, and often past settle_s too
BEHAVIOURS = {
    "works": 95,
    "refuses": 1,
    "drops the reply": 1,
    "drops the request": 1,
    "is late": 1,
    "fakes": 1,
}
FAULTS = ("duplicates", "effects unknown to the ledger", "done without an effect", "never finished")


class Provider:
    """Each effect is a line in its key's file, which says when it becomes visible."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def send(self, key: str) -> str:
        (behaviour,) = random.choices(list(BEHAVIOURS), list(BEHAVIOURS.values()))
        time.sleep(0.002)
        if behaviour == "refuses":
            raise NotApplied
        if behaviour in ("works", "drops the reply", "is late"):
            with (self._folder / key).open("a") as file:
                file.write(f"{time.time() + (LATE_S if behaviour == 'is late' else 0)}\n")
        time.sleep(0.002)
        if behaviour not in ("works", "fakes"):
            raise TimeoutError
        return key

    def effects(self, key: str) -> list[float]:
        file = self._folder / key
        return [float(line) for line in file.read_text().split()] if file.exists() else []

    def shows(self, key: str) -> bool:
        return any(at <= time.time() for at in self.effects(key))


def has_reconcile(number: int) -> bool:
    return number % 10 != 0


def act(number: int, provider: Provider, ledger: Ledger) -> None:
    key = f"key-{number}"

    def reconcile() -> Landed | Absent:
        return Landed(key) if provider.shows(key) else Absent()

    with suppress(ActionError, JournalError, NotApplied, TimeoutError):
        result = execute(
            lambda: provider.send(key),
            precondition=lambda: True,
            postcondition=lambda: provider.shows(key),
            reconcile=reconcile if has_reconcile(number) else None,
            idempotency_key=key,
            lock=f"lock-{number // 50}" if number % 10 == 1 else None,
            ledger=ledger,
            timing=TIMING,
        )
        if result != key:
            sys.exit(f"{key} gave the result {result!r}")


def work(
    ledger: Ledger, provider: Provider, numbers: range, progress: MutableSequence[int], slot: int
) -> None:
    faulthandler.enable(file=2)  # a fatal signal would otherwise leave no trace
    for number in numbers[progress[slot] :]:
        act(number, provider, ledger)
        progress[slot] += 1


@dataclass
class Soak:
    url: str
    provider: Provider
    actions: int
    processes: int
    faults: int
    seed: int

    def run(self) -> Counter[str]:
        with Ledger(self.url) as ledger:
            counts = self._work_under_fire(ledger)
            self._retry_the_rest(ledger)
            return counts + self._audit(ledger)

    def _work_under_fire(self, ledger: Ledger) -> Counter[str]:
        chance, counts = random.Random(self.seed), Counter[str]()
        self._progress = multiprocessing.RawArray("i", self.processes)
        workers = [self._start(slot, ledger) for slot in range(self.processes)]
        paused: dict[int, float] = {}
        try:
            while alive := [slot for slot, worker in enumerate(workers) if worker.is_alive()]:
                _stop_if_crashed(workers)
                for slot in [slot for slot, until in paused.items() if until < time.monotonic()]:
                    _signal(workers[slot], signal.SIGCONT)
                    del paused[slot]
                # Faults are spread over the first nine tenths of the work, however fast it goes.
                due = self.faults * min(1, sum(self._progress) / (0.9 * 2 * self.actions))
                if counts.total() < due and (running := sorted(set(alive) - set(paused))):
                    slot, fault = chance.choice(running), chance.choice(("kills", "pauses"))
                    counts[fault] += 1
                    if fault == "pauses":
                        _signal(workers[slot], signal.SIGSTOP)
                        paused[slot] = time.monotonic() + chance.uniform(*PAUSE_S)
                    else:
                        _end(workers[slot])
                        workers[slot] = self._start(slot, ledger)
                time.sleep(0.003)
        finally:
            for worker in workers:
                _end(worker)
        _stop_if_crashed(workers)
        return counts

    def _start(self, slot: int, ledger: Ledger) -> multiprocessing.process.BaseProcess:
        pairs = self.processes // 2
        arguments = (ledger, self.provider, range(slot % pairs, self.actions, pairs), self._progress, slot)
        worker = multiprocessing.get_context("fork").Process(target=work, args=arguments)
        worker.start()
        return worker

    def _retry_the_rest(self, ledger: Ledger) -> None:
        """As a queue would deliver them again."""
        left = list(range(self.actions))
        for _ in range(20):
            for number in left:
                act(number, self.provider, ledger)
            left = [number for number in left if not ledger.seen(f"key-{number}")]
            if not any(map(has_reconcile, left)):
                return
            time.sleep(TIMING.settle_s)

    def _audit(self, ledger: Ledger) -> Counter[str]:
        counts = Counter[str]()
        for number in range(self.actions):
            entry, effects = ledger.get(f"key-{number}"), len(self.provider.effects(f"key-{number}"))
            state = entry.state if entry else "failed"
            counts["duplicates"] += effects > 1
            counts["effects unknown to the ledger"] += effects > 0 and state == "failed"
            counts["done without an effect"] += state == "done" and not effects
            counts["never finished"] += state == "failed"
            if state not in ("done", "failed"):
                counts[f"need a person, {'with' if has_reconcile(number) else 'without'} reconcile"] += 1
            counts["done"] += state == "done"
            if entry:
                counts["settled by reconcile"] += bool(entry.resolutions)
        return counts


def _stop_if_crashed(workers: list[multiprocessing.process.BaseProcess]) -> None:
    """A worker that the soak killed has been replaced, so any other bad end is a finding."""
    for worker in workers:
        if status := worker.exitcode:
            cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
            sys.exit(f"Worker {worker.pid} crashed at {time.strftime('%X')}: {cause}.")


def _signal(worker: multiprocessing.process.BaseProcess, number: int) -> None:
    if worker.pid and worker.is_alive():
        os.kill(worker.pid, number)


def _end(worker: multiprocessing.process.BaseProcess) -> None:
    worker.kill()
    worker.join()


def soak(name: str, url: str, options: argparse.Namespace) -> bool:
    began = time.monotonic()
    with tempfile.TemporaryDirectory() as effects:
        sizes = (options.actions, options.processes, options.faults, options.seed)
        counts = Soak(url, Provider(Path(effects)), *sizes).run()
    took = time.monotonic() - began
    print(f"{name}: {options.actions:,} actions, {options.processes} processes, {took:.0f} s")
    people = ("need a person, with reconcile", "need a person, without reconcile")
    for line in ("kills", "pauses", "done", "settled by reconcile", *people, *FAULTS):
        print(f"  {line:<34}{counts[line]:>7,}", flush=True)
    return not any(counts[fault] for fault in FAULTS)


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--actions", type=int, default=10_000)
    parser.add_argument("--processes", type=int, default=8, choices=range(2, 65, 2), metavar="EVEN")
    parser.add_argument("--faults", type=int, default=300, help="how many kills and pauses")
    parser.add_argument("--seed", type=int, default=0, help="picks the faults; their timing is the machine's")
    parser.add_argument("--only", choices=("sqlite", "postgresql"))
    options = parser.parse_args(arguments)
    if options.only != "sqlite" and not find_programs():
        parser.error("PostgreSQL's programs are not installed. Install them, or add --only sqlite.")
    passed = []
    if options.only != "postgresql":
        with tempfile.TemporaryDirectory() as folder:
            passed.append(soak("SQLite", f"sqlite:///{folder}/journal.db", options))
    if options.only != "sqlite":
        with throwaway_server() as server:
            passed.append(soak("PostgreSQL", server.create_database(), options))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())

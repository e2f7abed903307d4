"""A process that holds one tool's guard and calls it on request. It needs only the standard library."""

import json
import os
import pkgutil
import select
import subprocess
import sys
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Self

from benchmarks.guards import SLOT, Guard, Tool
from benchmarks.providers import Instant, Provider, Troubled
from benchmarks.setting import ROOT, Setting, require

PATIENCE_S = 120


class Reply(NamedTuple):
    seconds: float
    result: object  # or the error's text
    effects: int


class Worker:
    """The parent's end. `provider` is the arguments of a `Troubled`; with none, it is `Instant`."""

    def __init__(self, setting: Setting, tool: Tool, url: str, *provider: str | Path, slot: int = 0) -> None:
        python = setting.peers / "python" if setting.peers and tool.is_peer else sys.executable
        self.tool = tool
        self._log = setting.folder / "workers.log"
        with self._log.open("a") as log:
            self.process = subprocess.Popen(
                [python, "-m", "benchmarks.worker", tool.opener, url, *provider],
                cwd=ROOT,
                env=os.environ | {SLOT: str(slot)},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )

    def call(self, keys: Sequence[str], *, at_once: bool = False) -> list[Reply]:
        self.send(keys, at_once=at_once)
        return self.receive()

    def send(self, keys: Sequence[str], *, at_once: bool = False) -> None:
        print(json.dumps([keys, at_once]), file=self.process.stdin, flush=True)

    def answers_within(self, seconds: float) -> bool:
        return bool(select.select([self.process.stdout], [], [], seconds)[0])

    def receive(self) -> list[Reply]:
        pipe: Any = self.process.stdout
        line = pipe.readline() if self.answers_within(PATIENCE_S) else ""
        require(line, f"{self.tool.name} gave no answer:\n{self._log.read_text()[-2000:]}")
        return [Reply(*reply) for reply in json.loads(line)]

    def __enter__(self) -> Self:
        try:
            self.call([])  # answered once the guard is open
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        self.process.kill()
        self.process.communicate()


def _serve(opener: str, url: str, folder: str = "", trouble: Any = "none") -> None:
    provider: Provider = Troubled(Path(folder), trouble) if folder else Instant()
    call = partial(_call, pkgutil.resolve_name(f"benchmarks.guards.{opener}")(url, provider), provider)
    for line in sys.stdin:
        keys, at_once = json.loads(line)
        with ThreadPoolExecutor(len(keys) or 1) as threads:
            replies = list(threads.map(call, keys) if at_once else map(call, keys))
        print(json.dumps(replies), flush=True)
    os._exit(0)  # the parent is gone, and a tool's own threads must not keep this process alive


def _call(guard: Guard, provider: Provider, key: str) -> Reply:
    start = time.perf_counter()
    try:
        result = guard(key)
    except Exception as error:
        result = repr(error)
    return Reply(time.perf_counter() - start, result, provider.count(key))


if __name__ == "__main__":
    _serve(*sys.argv[1:])

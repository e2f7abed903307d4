"""A logged packet that fills its budget, beside the first release on the same repository and requests."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from random import Random
from statistics import fmean

import contextgate
from benchmarks import commands
from benchmarks.results import Ratio
from benchmarks.sampling import interleave
from benchmarks.setting import ROOT, Setting, require
from benchmarks.synthetic.repository import generate, settle

RELEASE, COMMIT = "0.1.0", "8d656a5"
PATHS = 8  # the fewest with which both fill the default budget
COMMITS = 200
FULL = 0.85  # of the budget, on average


class Asker:
    """A process of one release. Each draws the same paths at random, so a small project repeats its texts."""

    def __init__(self, source: Path, root: Path, home: Path, paths: Sequence[str], stack: ExitStack) -> None:
        self._root, self._home, self._paths, self._random = root, home, paths, Random(0)
        process = subprocess.Popen(
            [sys.executable, "-P", ROOT / "benchmarks/asker.py"],
            cwd=root,
            env=os.environ | {"PYTHONPATH": str(source), "CONTEXTGATE_HOME": str(home)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        stack.enter_context(process)
        assert process.stdin
        assert process.stdout
        self._requests, self._answers = process.stdin, process.stdout
        loaded = json.loads(self._answers.readline() or '""')
        require(Path(loaded).is_relative_to(source), f"The contextgate in {source} was not loaded.")
        self.shares: list[float] = []
        self.ask(1, 0)  # builds the index

    def ask(self, packets: int, pause_s: float) -> list[float]:
        time.sleep(pause_s)
        requests = [self._random.sample(self._paths, PATHS) for _ in range(packets)]
        print(json.dumps(requests), file=self._requests, flush=True)
        require(answers := self._answers.readline(), "A packet failed.")
        seconds, shares, ids = zip(*json.loads(answers), strict=True)
        self.shares += shares
        self._last = ids[-1]
        return list(seconds)

    def check(self) -> None:
        require(
            fmean(self.shares) >= FULL, f"The packets took only {fmean(self.shares):.0%} of their budget."
        )
        commands.contextgate(self._root, "show", self._last, home=self._home)  # fails if it was not logged


def has_release() -> bool:
    return not subprocess.run(["git", "cat-file", "-e", COMMIT], cwd=ROOT, capture_output=True).returncode


def full_packets(setting: Setting) -> Iterator[Ratio]:
    if not has_release():
        cause = f"Full packets are skipped: this is not a clone that has {COMMIT}, which is {RELEASE}."
        print(cause, "Try `git fetch --unshallow`.", file=sys.stderr)
        return
    size, release = setting.size, setting.folder / RELEASE
    release.mkdir()
    archive = subprocess.check_output(["git", "archive", COMMIT, "src", "migrations"], cwd=ROOT)
    subprocess.run(["tar", "-x"], cwd=release, input=archive, check=True)
    sources = {"ours": Path(contextgate.__file__).parents[1], "theirs": release / "src"}
    for count in size.packet_records[:2]:
        root = setting.folder / f"full-{count}"
        packages = generate(root, records=count, commits=COMMITS).packages
        settle(root)
        paths = [module.path for package in packages for module in package]
        with ExitStack() as stack:
            askers = {
                name: Asker(source, root, setting.folder / f"{name}-{count}", paths, stack)
                for name, source in sources.items()
            }
            turns = {name: partial(each.ask, 2 * size.calls, size.span_s) for name, each in askers.items()}
            ours, theirs = interleave(turns, size.rounds).values()
        for asker in askers.values():
            asker.check()
        work = f"Full logged packet for {PATHS} of {len(paths):,} files, {count:,} records"
        yield Ratio.of(work, list(map(fmean, ours)), RELEASE, list(map(fmean, theirs)), 0.5)
        yield Ratio.of(
            f"{work}, after a pause", [each[0] for each in ours], RELEASE, [each[0] for each in theirs]
        )

"""The cost of a logged packet in a process that stays open, as the records grow."""

import time
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from random import Random
from statistics import fmean

from benchmarks import commands
from benchmarks.results import Ratio
from benchmarks.sampling import interleave
from benchmarks.setting import Setting, require
from benchmarks.synthetic.repository import generate, settle
from contextgate import Project

PATHS = 5
COMMITS = 200


class Asker:
    """Asks for other paths each time, so that a large project gains little from its last look-up."""

    def __init__(self, root: Path, records: int, stack: ExitStack) -> None:
        self._packages = generate(root, records=records, commits=COMMITS).packages
        settle(root)
        self._project = stack.enter_context(Project(root))
        self._random = Random(0)
        self._last = ""
        self._ask()  # builds the index
        commands.contextgate(root, "show", self._last, home=root / ".git/contextgate")  # fails if not logged

    def ask_for(self, span_s: float) -> list[float]:
        end = time.monotonic() + span_s
        times = [self._ask()]
        while time.monotonic() < end:
            times.append(self._ask())
        return times

    def _ask(self) -> float:
        modules = [self._random.choice(package) for package in self._random.sample(self._packages, PATHS)]
        start = time.perf_counter()
        packet = self._project.packet("T-1", [module.path for module in modules])
        text = packet.render()
        seconds = time.perf_counter() - start
        missing = [module.path for module in modules if f"{module.records[0]}@" not in text]
        require(not missing, f"A packet did not deliver the records that declare {missing}.")
        self._last = packet.id
        return seconds


def packets(setting: Setting) -> Iterator[Ratio]:
    size = setting.size
    with ExitStack() as stack:
        askers = {count: Asker(setting.folder / str(count), count, stack) for count in size.packet_records}
        spans = interleave(
            {count: partial(each.ask_for, size.span_s) for count, each in askers.items()}, size.rounds
        )
    few, many, *_ = size.packet_records
    # While the others had their turn the index went stale, so the first of a span looks at the files again.
    means = {count: [fmean(span) for span in each] for count, each in spans.items()}
    firsts = {count: [span[0] for span in each] for count, each in spans.items()}
    for count in size.packet_records[1:]:
        work, against = f"Logged packet, {count:,} records", f"{few:,} records"
        yield Ratio.of(work, means[count], against, means[few], 1.5 if count == many else None)
        yield Ratio.of(f"{work}, after a pause", firsts[count], against, firsts[few])

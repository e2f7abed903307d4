"""The cost of a tenant's logged packet, in a folder with no git, as the other tenants grow."""

import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from itertools import cycle
from pathlib import Path
from statistics import fmean

from benchmarks.results import Ratio
from benchmarks.sampling import interleave
from benchmarks.setting import Setting, require
from contextgate import Project

FEW = 10
SHARED = 20
TICKET = "The lid of my kettle is cracked, and I would like a refund."


class Service:
    """Each tenant has a rule, a note and an incident, and all of them use the words of the ticket."""

    def __init__(self, root: Path, tenants: int, stack: ExitStack) -> None:
        files = {f"{n}.md": f"# Policy {n}\n\nA refund of kind {n} goes to the card." for n in range(SHARED)}
        for name in map("t{}".format, range(tenants)):
            front = f"---\ntenant: {name}\n"
            rule = "tools: [refund]\nwhen: args.amount > 100\neffect: approve\n"
            files[f"rules/{name}.md"] = f"{front}{rule}---\n# A large refund needs a person at {name}."
            files[f"notes/{name}.md"] = f"{front}---\n# Tone\n\nBe brief about a refund at {name}."
            files[f"incidents/{name}.md"] = f"{front}---\n# Kettle lids cracked at {name}.\n\n{TICKET}"
        for file, text in files.items():
            (root / "records" / file).parent.mkdir(parents=True, exist_ok=True)
            (root / "records" / file).write_text(text)
        self._project = stack.enter_context(Project(root, f"sqlite:///{root}.db"))
        self.tenants = [f"t{n}" for n in range(tenants)]
        for name in self.tenants:  # so that the search index holds them all
            self.ask(name)

    def ask_for(self, span_s: float, tenants: Iterator[str]) -> list[float]:
        end = time.monotonic() + span_s
        times = [self.ask(next(tenants))]
        while time.monotonic() < end:
            times.append(self.ask(next(tenants)))
        return times

    def ask(self, tenant: str) -> float:
        start = time.perf_counter()
        text = self._project.for_tenant(tenant).packet("T-1", text=TICKET).render()
        seconds = time.perf_counter() - start
        require(text.count(" at t") == text.count(f" at {tenant}.") == 3, f"{tenant} got:\n{text}")
        return seconds


def tenants(setting: Setting) -> Iterator[Ratio]:
    size, many = setting.size, setting.size.packet_records[1] // 10
    with ExitStack() as stack:
        # The scratch folder may lie in a git repository, which a project would take for its root.
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        small, large = (Service(folder / str(count), count, stack) for count in (FEW, many))
        contestants = {
            "few": partial(small.ask_for, size.span_s, cycle(small.tenants)),
            "many": partial(large.ask_for, size.span_s, cycle(small.tenants)),
            "all": partial(large.ask_for, size.span_s, cycle(large.tenants)),
        }
        spans = interleave(contestants, size.rounds)
    means = {name: [fmean(span) for span in each] for name, each in spans.items()}
    firsts = {name: [span[0] for span in each] for name, each in spans.items()}
    work, against = f"A tenant's packet among {many:,}", f"among {FEW}"
    yield Ratio.of(work, means["many"], against, means["few"], 1.2)
    yield Ratio.of(f"{work}, all asking in turn", means["all"], against, means["few"])
    yield Ratio.of(f"{work}, after a pause", firsts["many"], against, firsts["few"])

"""`make bench`"""

import json
import sys
import tempfile
import traceback
from collections.abc import Callable, Iterable
from dataclasses import asdict
from importlib import import_module
from pathlib import Path
from typing import Annotated, Literal

import cyclopts

from benchmarks import environment, hook
from benchmarks.lines import actions, check, faults, full_packets, history, packets, places, tenants
from benchmarks.report import report
from benchmarks.results import Cell, Ratio
from benchmarks.setting import SIZES, TOOLS, NotDone, Setting

Line = Literal[
    "sqlite",
    "postgres",
    "packets",
    "full-packets",
    "places",
    "tenants",
    "check",
    "history",
    "ledger",
    "memory",
    "hook",
    "proxy",
    "faults",
]
LINES: dict[Line, Callable[[Setting], Iterable[Ratio | Cell]]] = {
    "sqlite": actions.sqlite,
    "postgres": actions.postgres,
    "packets": packets.packets,
    "full-packets": full_packets.full_packets,
    "places": places.places,
    "tenants": tenants.tenants,
    "check": check.check,
    "history": history.history,
    "ledger": actions.ledger,
    "memory": history.memory,
    "hook": hook.hook,
    "proxy": lambda setting: import_module("benchmarks.proxy").proxy(setting),  # the SDK is slow to import
    "faults": faults.faults,
}
app = cyclopts.App(name="python -m benchmarks", version_flags=[])


@app.default
def main(
    *lines: Line,
    size: Literal["full", "quick", "tiny"] = "full",
    peers: bool = True,
    repo: cyclopts.types.ResolvedExistingDirectory | None = None,
    scratch: cyclopts.types.ResolvedDirectory = TOOLS,
    as_json: Annotated[bool, cyclopts.Parameter(name="--json", negative=())] = False,
) -> int:
    """Measure contextgate beside its peers. Exits 1 if a line could not be measured, not if it was slow.

    Parameters
    ----------
    lines
        The lines to measure. By default all.
    size
        The targets are set for full. Quick is for tuning, and tiny only shows that the lines run.
    peers
        Install the peers under .tools/ and measure them too. The postgres line is nothing without them.
    repo
        A real clone for the history and places lines. It is only read.
    scratch
        Where to put databases and repositories. On a disk in memory a sync is free, and the ratios mislead.
    as_json
        Print one JSON object instead of tables.
    """
    programs = environment.install_peers() if peers else None
    environment.isolate()
    scratch.mkdir(parents=True, exist_ok=True)
    results: list[Ratio | Cell] = []
    status = 0
    for line in dict.fromkeys(lines or LINES):
        print(f"Measuring {line}", file=sys.stderr)
        with tempfile.TemporaryDirectory(prefix=f"{line}-", dir=scratch) as folder:
            try:
                results += LINES[line](Setting(SIZES[size], Path(folder), programs, repo))
            except Exception as error:  # the other lines took minutes, and are still worth printing
                cause = error if isinstance(error, NotDone) else traceback.format_exc()
                print(f"The {line} line was not measured. {cause}", file=sys.stderr)
                status = 1
    ratios = [each for each in results if isinstance(each, Ratio)]
    cells = [each for each in results if isinstance(each, Cell)]
    document = {"size": size, "ratios": ratios, "faults": cells}
    print(json.dumps(document, default=asdict) if as_json else report(size, ratios, cells))
    return status


if __name__ == "__main__":
    app()

"""The gate as a whole process, rejecting a branch that changed five files and cited nothing."""

import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from benchmarks.commands import contextgate, git, measure
from benchmarks.results import Ratio
from benchmarks.sampling import interleave
from benchmarks.setting import ROOT, Setting, require
from benchmarks.synthetic.project import Module, Project
from benchmarks.synthetic.repository import generate

IMPORTS = "import sqlalchemy, git, pydantic"


def check(setting: Setting) -> Iterator[Ratio]:
    records, root = setting.size.check_records, setting.folder / "repository"
    project = generate(root, records=records, commits=max(records // 2, 60))
    changed = [package[0] for package in project.packages[:5]]
    contestants: dict[str, Callable[[], float]] = {
        "warm": partial(_check, root, changed, setting.folder / "warm"),
        "cold": lambda: _check(root, changed, Path(tempfile.mkdtemp(dir=setting.folder))),
        "imports": lambda: measure(root, sys.executable, "-c", IMPORTS).seconds,
    }
    if setting.peers:
        contestants["agentlore"] = _agentlore(setting.peers, root, project, changed)
    _branch(root, changed)
    interleave(contestants, 1)  # builds the warm index, and any bytecode that is missing
    times = interleave(contestants, setting.size.rounds)
    warm = partial(Ratio.of, f"check, {records:,} records, warm", times["warm"])
    yield warm(IMPORTS, times["imports"], 1.7)
    if setting.peers:
        yield warm("agentlore", times["agentlore"], 1)
    yield Ratio.of(f"check, {records:,} records, no index", times["cold"], "warm", times["warm"], 5)


def _branch(root: Path, changed: list[Module]) -> None:
    git(root, "switch", "--quiet", "--create", "change")
    for module in changed:
        (root / module.path).write_text(f"{module.text}\n\nRETRIES = 3\n")
    git(root, "commit", "--quiet", "--all", "--message", "Retry on failure")


def _check(root: Path, changed: list[Module], home: Path) -> float:
    run = contextgate(root, "check", "--base", "main", "--json", home=home, status=1)
    named = {each["record"] for each in json.loads(run.output)["findings"] if each["code"] == "not_consulted"}
    require(named >= {module.records[0] for module in changed}, f"The check asked only for {named}.")
    return run.seconds


def _agentlore(peers: Path, original: Path, project: Project, changed: list[Module]) -> Callable[[], float]:
    """The same history, decisions and change, in its own format. Its gate finds the decisions stale."""
    root, program = original.with_name("agentlore"), peers / "agentlore"
    git(original, "clone", "--quiet", ".", str(root))
    shutil.rmtree(root / "records")
    (root / "README.md").write_text("agentlore wants an anchor for every decision, so some point here.\n")
    decisions = [
        (title, body, about.path if isinstance(about, Module) else about or "README.md")
        for title, body, about in project.decisions
    ]
    writer = [peers / "python", ROOT / "benchmarks/fill_agentlore.py", program]
    subprocess.run(
        writer, cwd=root, input=json.dumps(decisions).encode(), stdout=subprocess.DEVNULL, check=True
    )
    git(root, "add", "--all")
    git(root, "commit", "--quiet", "--message", "Move the decisions to agentlore")
    measure(root, program, "check", "--brief")  # passes until the change is made
    _branch(root, changed)

    def sample() -> float:
        run = measure(root, program, "check", "--since", "main", status=1)
        require(all(module.path in run.output for module in changed), f"agentlore said:\n{run.output}")
        return run.seconds

    return sample

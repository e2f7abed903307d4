"""The first packet in a repository with a long history: a whole process, with no index and no journal."""

import json
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from benchmarks.commands import Run, contextgate, git, measure
from benchmarks.results import Ratio
from benchmarks.sampling import interleave
from benchmarks.setting import Setting, require
from benchmarks.synthetic.repository import generate

MEMORY_LIMIT_MB = 300


def history(setting: Setting) -> Iterator[Ratio]:
    root = setting.clone or setting.folder / "repository"
    if not setting.clone:
        generate(root, records=setting.size.commits // 10, commits=setting.size.commits)
    commits = int(git(root, "rev-list", "--count", "HEAD"))
    log = ("git", "log", "-M", "--name-status")
    contestants = {"ours": _first_packet(setting, root), "git": lambda: measure(root, *log)}
    runs = interleave(contestants, setting.size.rounds)
    work = f"First packet, {commits:,} commits" + (f" of {root.name}" if setting.clone else "")
    yield Ratio.of(work, _seconds(runs["ours"]), " ".join(log), _seconds(runs["git"]), 2)


def memory(setting: Setting) -> Iterator[Ratio]:
    size, contestants = setting.size, {}
    for share in (1, 10):
        root = setting.folder / str(share)
        generate(root, records=size.memory_records // share, commits=size.commits // share)
        contestants[share] = _first_packet(setting, root)
    whole, tenth = interleave(contestants, min(size.rounds, 3)).values()
    work = f"{size.memory_records:,} records, {size.commits:,} commits"
    peak = partial(Ratio.of, f"Memory, {work}", [run.megabytes for run in whole], unit="MB")
    yield peak("the limit", [MEMORY_LIMIT_MB] * len(whole), 1)
    yield peak("a tenth of both", [run.megabytes for run in tenth], 10)
    yield Ratio.of(f"First packet, {work}", _seconds(whole), "a tenth of both", _seconds(tenth), 10)


def _first_packet(setting: Setting, root: Path) -> Callable[[], Run]:
    """It asks for files that reverts have changed, so the packet shows whether the history was read."""
    reverted = git(root, "log", "--grep=^This reverts commit", "-20", "--name-only", "--format=", "-z")
    files = [name for name in dict.fromkeys(reverted.split("\0")) if (root / name).is_file()]
    paths = [name for name in files if not name.endswith(".md")][:5]
    require(paths, f"{root} has no reverted file to ask about. Give a clone that has, with its files.")

    def sample() -> Run:
        with tempfile.TemporaryDirectory(dir=setting.folder) as home:
            run = contextgate(root, "packet", "--json", *paths, home=Path(home))
        kinds = {item["kind"] for item in json.loads(run.output)["items"]}
        require("history" in kinds, f"The packet for {paths} holds no commit.")
        return run

    return sample


def _seconds(runs: list[Run]) -> list[float]:
    return [run.seconds for run in runs]

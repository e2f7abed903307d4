"""What every line is given: how much to measure, where, and beside whom."""

from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TOOLS = ROOT / ".tools"


@dataclass(frozen=True)
class Size:
    rounds: int
    calls: int  # actions in one sample
    entries: int  # in the full ledger
    trials: int  # in one cell of the fault table
    span_s: float  # of one sample of packets: longer than the index may go without looking at the files
    packet_records: tuple[int, ...]  # the baseline, the size that has the target, and any more to report
    check_records: int
    memory_records: int
    commits: int


SIZES = {
    "full": Size(7, 100, 1_000_000, 20, 3, (100, 10_000, 100_000), 2_000, 10_000, 18_000),
    "quick": Size(3, 30, 50_000, 3, 3, (100, 2_000), 500, 1_000, 2_000),
    "tiny": Size(1, 3, 100, 1, 0.05, (100, 200), 200, 200, 600),
}


@dataclass(frozen=True)
class Setting:
    size: Size
    folder: Path  # empty, and removed afterwards
    peers: Path | None  # the programs of the peers' environment
    clone: Path | None  # a real repository for the history line


class NotDone(Exception):
    """A contestant did not do the work, so its time means nothing."""


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise NotDone(complaint)

"""What the lines find, and whether it meets their targets."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median, quantiles
from typing import Literal, Self

Unit = Literal["s", "MB"]


@dataclass(frozen=True)
class Ratio:
    work: str
    against: str
    unit: Unit
    ours: float  # a median, as are the next two
    theirs: float
    ratio: float
    spread: tuple[float, float]  # the ratio's quartiles
    target: float | None  # the most that the ratio may be
    met: bool | None

    @classmethod
    def of(
        cls,
        work: str,
        ours: Sequence[float],
        against: str,
        theirs: Sequence[float],
        target: float | None = None,
        unit: Unit = "s",
    ) -> Self:
        """Each sample is divided by the other's from the same round."""
        ratios = [mine / other for mine, other in zip(ours, theirs, strict=True)]
        low, middle, high = quantiles(ratios, method="inclusive") if len(ratios) > 1 else ratios * 3
        met = None if target is None else middle <= target
        return cls(work, against, unit, median(ours), median(theirs), middle, (low, high), target, met)


@dataclass(frozen=True)
class Cell:
    """One tool under one fault."""

    tool: str
    fault: str
    trials: int
    duplicated: int
    stuck: int  # trials in which a last call, after the fault had passed, still gave no result

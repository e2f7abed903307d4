"""The one stage that orders what informs: clues in, ranks out. It never decides what binds.

Each source of context offers clues, uncapped. A clue's strength runs from 0 to about 1, and its signal gives
it a weight. Keep the signals few: each must earn its place on repositories that it was not tuned on.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Signal = Literal["blame", "names", "link", "message", "edit", "text", "revert", "fix", "recency"]

WEIGHTS: dict[Signal, float] = {
    "blame": 0.7,  # a commit wrote the lines, those around them or their function
    "names": 0.7,  # it changed lines of the file that use the same rare names
    "message": 0.9,  # its message has the task's words
    "edit": 0.6,  # the lines that it changed in the file have the task's words
    "revert": 0.6,  # it is a revert, or a removal with a reason, near the place
    "fix": 0.45,  # it is a fix with a reason, and there is nothing else to go by
    "recency": 0.7,  # few commits have changed the file since; this orders, and never admits
    "link": 0.6,  # a record is linked to the path
    "text": 1.0,  # it has the words of the task and of the paths
}


class Bar(NamedTuple):
    """What a candidate must reach, among the commits or among the records."""

    evidence: float  # its score without recency
    share: float  # of the most evidence that any has
    most: int  # that may be ahead of it, itself included


# To come with its details, and to be named with the start of its reason.
COMMITS = Bar(0.4, 0.6, 3), Bar(0.27, 0.1, 8)
RECORDS = Bar(0.5, 0.75, 3), Bar(0.3, 0.5, 6)
# Past the first few commits, most are noise. So a later one must come near the best one's score.
FEW, NEAR = 5, 0.55


class Clue(NamedTuple):
    signal: Signal
    strength: float
    reason: str
    is_exact: bool = False  # it wrote the very lines, or undid something in their function

    @property
    def score(self) -> float:
        return WEIGHTS[self.signal] * self.strength


@dataclass(slots=True)
class Offer:
    """A record or a commit, with what speaks for it. `worth` scales that by what it has to tell.

    One that `is_aside` of the lines that were asked about comes in full only if it is the best. One that
    `is_chore` comes only among the first three. Of the copies of one `original`, only the best comes.
    """

    source: str
    is_commit: bool
    clues: list[Clue] = field(default_factory=list)
    worth: float = 1.0
    is_aside: bool = False
    is_chore: bool = False
    original: str = ""


class Ranked(NamedTuple):
    """`rank` counts from 1 among the commits or among the records.

    A weak candidate has no `detail`, and `shortfall` says which bar it missed.
    """

    source: str
    is_commit: bool
    score: float
    rank: int
    share: float  # of the most evidence that any has
    detail: Literal["full", "brief"] | None
    shortfall: str
    clues: list[Clue]

    @property
    def reason(self) -> str:
        """The strongest clue, with a lean to those that are plain facts. Recency is the last resort."""
        lean = {"blame": 3, "revert": 5, "recency": 0}
        return max(self.clues, key=lambda clue: clue.score * lean.get(clue.signal, 1)).reason


def rank(offers: Collection[Offer]) -> list[Ranked]:
    """Every offer, the best first. Equal scores go by id, so the order of the input never shows."""
    commits = _ranked([offer for offer in offers if offer.is_commit], *COMMITS)
    records = _ranked([offer for offer in offers if not offer.is_commit], *RECORDS)
    return sorted((*commits, *records), key=lambda one: (-one.score, one.source))


def _ranked(offers: list[Offer], full: Bar, brief: Bar) -> Iterator[Ranked]:
    scored = sorted(map(_scored, offers))
    best = max((evidence for _, _, evidence, _ in scored), default=0)
    needed, for_full = (max(bar.evidence, bar.share * best) for bar in (brief, full))
    strong: dict[str, str] = {}  # the best copy of each original so far
    for place, (score, source, evidence, offer) in enumerate(scored, 1):
        ahead, near = len(strong), -NEAR * scored[0][0]
        if evidence < needed:
            shortfall = f"its clues, apart from recency, score {evidence:.2f}, and {needed:.2f} was needed"
        elif (twin := strong.setdefault(offer.original or source, source)) != source:
            shortfall = f"it is the same change as {twin}, which ranks higher"
        elif ahead >= brief.most:
            shortfall = f"only the first {brief.most} that are strong enough are delivered"
        elif offer.is_chore and ahead >= full.most:
            shortfall = f"it says that it only tidies, and such a commit must be among the first {full.most}"
        elif offer.is_commit and ahead >= FEW and -score < near:
            shortfall = f"it scores {-score:.2f}, and past the first {FEW} it takes {near:.2f}"
        else:
            shortfall = ""
        detail: Literal["full", "brief"] | None = None
        if not shortfall:
            is_author = any(clue.is_exact and clue.signal == "blame" for clue in offer.clues)
            enough = full.evidence if is_author else for_full
            detail = (
                "full" if evidence >= enough and ahead < (1 if offer.is_aside else full.most) else "brief"
            )
        yield Ranked(
            source, offer.is_commit, -score, place, evidence / (best or 1), detail, shortfall, offer.clues
        )


def _scored(offer: Offer) -> tuple[float, str, float, Offer]:
    """Its score, negated so that the best sorts first, its id, and its score without recency."""
    score = evidence = 0.0
    for signal, strength, _, _ in offer.clues:
        score += (part := WEIGHTS[signal] * strength)  # `Clue.score`, without the cost of its call
        evidence += 0 if signal == "recency" else part
    return -round(offer.worth * score, 6), offer.source, round(offer.worth * evidence, 6), offer

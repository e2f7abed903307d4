"""What the prefilter keeps of one file's history. `past_build` makes it while the index is open."""

from bisect import bisect
from typing import NamedTuple

SHORT = 12  # characters of a commit's id


class Past(NamedTuple):
    """What history holds for a file as it was committed, in values that `marshal` can store."""

    names: list[str]  # the file's own, and then its former ones
    protected: list[int]  # the checksums of the lines whose removal could undo a fix
    commits: dict[str, list[str]]  # each that changed it -> the ids that are told if it wrote an edited line
    reverts: dict[str, list[str]]  # an id -> the functions in which an edit may bring it
    steps: list[tuple[int, str, tuple[int, int]]]  # from each of these lines on, the function and its extent

    def function_at(self, line: int) -> tuple[str, tuple[int, int]] | None:
        place = bisect(self.steps, line, key=lambda step: step[0])
        return self.steps[place - 1][1:] if place and self.steps[place - 1][1] else None

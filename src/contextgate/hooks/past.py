"""What the prefilter keeps of one file's history. `past_build` makes it while the index is open."""

import marshal
import zlib
from bisect import bisect
from typing import NamedTuple, Self

SHORT = 12  # characters of a commit's id


class Past(NamedTuple):
    """What history holds for a file as it was committed, in values that `marshal` can store."""

    names: list[str]  # the file's own, and then its former ones
    protected: list[int]  # the checksums of the lines whose removal could undo a fix
    pieces: list[tuple[list[str], bool]]  # of which enough must be gone for that
    commits: dict[str, list[str]]  # each that changed it -> the ids that are told if it wrote an edited line
    reverts: dict[str, list[str]]  # an id -> the functions in which an edit may bring it
    steps: list[tuple[int, str, tuple[int, int]]]  # from each of these lines on, the function and its extent

    @classmethod
    def unpack(cls, data: bytes) -> Self:
        return cls(*marshal.loads(zlib.decompress(data)))

    def pack(self) -> bytes:
        return zlib.compress(marshal.dumps(tuple(self)))

    def function_at(self, line: int) -> tuple[str, tuple[int, int]] | None:
        place = bisect(self.steps, line, key=lambda step: step[0])
        return self.steps[place - 1][1:] if place and self.steps[place - 1][1] else None

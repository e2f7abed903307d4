"""How git is asked who wrote some lines, and how it answers. The hook asks too, so this imports little."""

import re
from collections.abc import Iterable

# A commit, the line at which it wrote some lines, the line at which they are now, and their number.
RUN = re.compile(rb"([0-9a-f]{40,64}) (\d+) (\d+) (\d+)\n")
# Past changes of white space and through moves, within a file and between files, whatever git's settings say.
_OPTIONS = ("--incremental", "-w", "-C", "--indent-heuristic", "--no-textconv", "--no-ignore-revs-file")


def blame_query(commit: str, path: str, ranges: Iterable[tuple[int, int]], skip: Iterable[str]) -> list[str]:
    lines = (f"-L{first},{last}" for first, last in ranges)
    return ["blame", *_OPTIONS, *(f"--ignore-rev={sha}" for sha in skip), *lines, commit, "--", path]

"""The light look at an edit's lines: whether `line_history` may have a commit to tell of.

It errs one way, and needs only git and a file's `Past`.
"""

# pathlib and contextlib take too long to import.
# ruff: noqa: PTH123

from collections import Counter
from collections.abc import Collection, Container, Generator, Mapping, Sequence
from typing import NamedTuple

from contextgate.git.blame_query import RUN, blame_query
from contextgate.git.environment import quick_plumbing
from contextgate.history.nearness import Span, aligned, former_span, nearness, spans_of
from contextgate.hooks.past import SHORT, Past
from contextgate.hooks.session import Checkout
from contextgate.lines import lines_of, without_layout

# The changed lines, each behind a sign that starts no other line of the output.
_CHANGES = ("diff-tree", "--root", "-r", "-U0", "--output-indicator-old=<", "--output-indicator-new=>")


class LightLook(NamedTuple):
    """A look at one file from the commit `head`, past `ignored` ones, for an agent that was `told` some."""

    checkout: Checkout
    head: str
    ignored: Sequence[str]
    told: Container[str]
    past: Past

    def may_tell(self, edited: Collection[Span]) -> bool:
        """Whether an edit of these lines, numbered as they are on disk, may bring a commit."""
        name = self.past.names[0]
        with open(f"{self.checkout.root}/{name}", "rb") as file:
            now = lines_of(file.read())
        then = lines_of(b"".join(self._git("cat-file", "blob", f"{self.head}:{name}")))
        if not then:
            return True
        blocks = aligned(then, now)
        spans = {former_span(blocks, *span, len(then)): "" for span in edited}
        functions = {span: found for span in spans if (found := self.past.function_at(span[0]))}
        ours = {name for name, _ in functions.values()}
        if any(one not in self.told and ours.intersection(at) for one, at in self.past.reverts.items()):
            return True
        # What git takes for moved code depends on how much it is asked about, so these are a packet's lines.
        near = nearness(then, spans, {span: extent for span, (_, extent) in functions.items()})
        own = {line for first, last in spans for line in range(first, last + 1)}
        return self._may_have_author(own, {line: strength for line, (strength, _) in near.items()})

    def _may_have_author(self, own: set[int], strengths: Mapping[int, float]) -> bool:
        """Whether a commit with news is blamed more for one of the `own` lines than for any around them."""
        left, authors = set(own), set[str]()
        nearest: dict[str, tuple[float, int]] = {}

        def suspects() -> list[float]:
            return [nearest[sha][0] for sha in authors if -nearest[sha][1] in own and self._has_news(sha)]

        output = self._git(*blame_query(self.head, self.past.names[0], spans_of(strengths), self.ignored))
        try:
            for run in filter(None, map(RUN.fullmatch, output)):
                sha, lines = run[1].decode(), range(int(run[3]), int(run[3]) + int(run[4]))
                if not (left or sha in nearest):
                    break
                nearest[sha] = max(nearest.get(sha, (0, 0)), *((strengths[line], -line) for line in lines))
                authors.update([] if own.isdisjoint(lines) else [sha])
                left.difference_update(lines)
                if 1 in (found := suspects()) or not (left or found):  # no later run can change that
                    break
        finally:
            output.close()
        return bool(left or suspects()) or any(map(self._may_be_looked_past, authors))

    def _has_news(self, sha: str) -> bool:
        return any(one not in self.told for one in self.past.commits.get(sha[:SHORT], [""]))

    def _may_be_looked_past(self, sha: str) -> bool:
        """Whether the commit may only format the file, or wrote the lines elsewhere, before they moved."""
        if sha[:SHORT] not in self.past.commits:
            return True
        sides: dict[bytes, list[bytes]] = {b"<": [], b">": []}
        for line in self._git(*_CHANGES, sha, "--", *(f":(literal){name}" for name in self.past.names)):
            sides.get(line[:1], []).append(line[1:])
        old, new = (without_layout(b"".join(side).decode(errors="replace")) for side in sides.values())
        return len(old) == len(new) and Counter(old) == Counter(new)

    def _git(self, *args: str) -> Generator[bytes, None, None]:
        return quick_plumbing(self.checkout.git_dir, *args)

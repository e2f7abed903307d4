"""Finds the commits that wrote some lines and the lines around them, and remembers the answer."""

import zlib
from collections.abc import Callable, Collection, Sequence

from contextgate.errors import GitError
from contextgate.git.blame import BlamedLines, blame
from contextgate.history.nearness import Span
from contextgate.history.store import Store

ENOUGH = 4  # commits


def authors(
    store: Store,
    path: str,
    own: Collection[int],
    spans: Sequence[Span],
    ignored: Collection[str] = (),
    idle: Callable[[], Collection[str]] | None = None,
) -> tuple[list[BlamedLines], bool]:
    """Who wrote the lines in `spans`, past ignored and idle commits, and whether the clone lacks some.

    Finding the idle ones takes about as long as a blame, and few are ever blamed. So `idle` is called while
    git works, and git starts again only if it names one.

    Git walks back from the newest commit, and most of its time goes on the last few old lines. So it is
    stopped once every line in `own` has its author and enough commits are known.
    """
    asked = zlib.crc32(repr((sorted(own), spans, sorted(ignored), not idle)).encode())
    key = f"{store.clone_key} {store.tip} {asked} {path}"
    if (known := store.cache.get("blame", [key]).get(key)) is not None:
        return [BlamedLines(*run) for run in known], False
    found: list[BlamedLines] = []
    left = set(own)

    def read(skip: Collection[str]) -> bool:
        """Fill `found`. False if git named an idle commit that it was not told to skip."""
        with blame(store.repository, store.tip, path, spans, sorted(skip)) as runs:
            unwanted, commits = set(idle() if idle else ()).difference(skip), set[str]()
            for run in runs:
                if run.sha in unwanted:
                    return False
                if run.sha not in commits and not left and len(commits) >= ENOUGH:
                    break
                found.append(run)
                commits.add(run.sha)
                left.difference_update(range(run.start, run.start + run.length))
        return True

    try:
        if not read(ignored) and idle:
            found, left = [], set(own)
            read({*ignored, *idle()})
    except GitError:
        return found, bool(left) or not found  # not remembered, since the rest may yet be fetched
    store.cache.put("blame", {key: found})
    return found, False

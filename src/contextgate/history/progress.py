"""Says how far slow work has come, and nothing about quick work."""

import logging
import time
from collections.abc import Callable

logger = logging.getLogger("contextgate.progress")

INTERVAL_S = 2.0


class Progress:
    def __init__(self, doing: str, total: int | Callable[[], int]) -> None:
        """A `total` that takes work to know is asked for only if there is something to say."""
        self._doing = doing
        self._total = total
        self._done = 0
        self._said = time.monotonic()

    def advance(self, commits: int = 1) -> None:
        self._done += commits
        if time.monotonic() - self._said < INTERVAL_S:
            return
        if callable(self._total):
            self._total = self._total()
        if self._done < self._total:
            logger.info("%s: %s of %s commits", self._doing, f"{self._done:,}", f"{self._total:,}")
            self._said = time.monotonic()

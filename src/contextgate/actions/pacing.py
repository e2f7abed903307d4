"""How long to pause between tries. Pauses grow to a bound and are jittered, so that workers drift apart."""

import time
from collections.abc import Iterator
from itertools import islice

from tenacity import Retrying, retry_always, wait_exponential, wait_random_exponential


def retries(tries: int) -> Iterator[float]:
    yield from islice(_backoff(0.1, 5), tries - 1)


def read_backs(for_s: float) -> Iterator[float]:
    """These go to the provider, so they start slowly: about a dozen in the first minute."""
    return _until(time.monotonic() + for_s, _backoff(0.25, 10))


def polls(for_s: float) -> Iterator[float]:
    """These go only to the journal."""
    return _until(time.monotonic() + for_s, _backoff(0.005, 0.25))


def _until(deadline: float, pauses: Iterator[float]) -> Iterator[float]:
    while (left := deadline - time.monotonic()) > 0:
        yield min(next(pauses), left)


def _backoff(first_s: float, longest_s: float) -> Iterator[float]:
    """Tenacity keeps the schedule, and the runner does the sleeping."""
    half = {"multiplier": first_s / 2, "max": longest_s / 2}
    pauses: list[float] = []
    wait = wait_exponential(**half) + wait_random_exponential(**half)
    for attempt in Retrying(wait=wait, retry=retry_always, sleep=pauses.append):
        with attempt:
            pass
        if pauses:
            yield pauses.pop()

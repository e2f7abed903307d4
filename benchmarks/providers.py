"""The outside world that an action changes. Each provider counts its effects."""

import time
from collections import Counter
from pathlib import Path
from typing import Literal, Protocol

RECEIPT = {"status": "refunded", "amount": 500}
Receipt = dict[str, object]
Trouble = Literal["none", "slow", "hang_before", "hang_after", "timeout_before", "timeout_after"]


class Provider(Protocol):
    def apply(self, key: str) -> Receipt: ...

    def count(self, key: str) -> int: ...


def apply_if_absent(provider: Provider, key: str) -> Receipt:
    return RECEIPT if provider.count(key) else provider.apply(key)


class Instant:
    """Costs next to nothing, so that only the guard is timed."""

    def __init__(self) -> None:
        self._effects: Counter[str] = Counter()

    def apply(self, key: str) -> Receipt:
        self._effects[key] += 1
        return RECEIPT

    def count(self, key: str) -> int:
        return self._effects[key]


class Troubled:
    """Shares its effects between processes through a folder. The first request for each key has trouble."""

    def __init__(self, folder: Path, trouble: Trouble = "none") -> None:
        self._folder, self._trouble = folder, trouble
        self._seen: set[str] = set()

    def apply(self, key: str) -> Receipt:
        trouble = "none" if key in self._seen else self._trouble
        self._seen.add(key)
        if trouble in ("slow", "hang_before", "timeout_before"):
            self._suffer(key)
        self._note("effects", key)
        if trouble in ("hang_after", "timeout_after"):
            self._suffer(key)
        return RECEIPT

    def count(self, key: str) -> int:
        return self._noted("effects").count(key)

    def in_trouble(self) -> int:
        """Count the requests that have hung or timed out."""
        return len(self._noted("trouble"))

    def release(self) -> None:
        self._note("released", "all")

    def _suffer(self, key: str) -> None:
        if self._trouble == "slow":
            time.sleep(0.1)
            return
        self._note("trouble", key)
        if self._trouble.startswith("timeout"):
            raise TimeoutError("no reply")
        while not self._noted("released"):
            time.sleep(0.05)

    def _note(self, name: str, key: str) -> None:
        with (self._folder / name).open("a") as file:
            file.write(f"{key}\n")

    def _noted(self, name: str) -> list[str]:
        file = self._folder / name
        return file.read_text().split() if file.exists() else []

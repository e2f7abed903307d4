"""Takes samples in turn, so that a change in the machine's load falls on all contestants alike."""

from collections.abc import Callable, Mapping
from typing import TypeVar

Name = TypeVar("Name")
Sample = TypeVar("Sample")


def interleave(contestants: Mapping[Name, Callable[[], Sample]], rounds: int) -> dict[Name, list[Sample]]:
    """One sample from each in every round, and a different one goes first each time."""
    names = list(contestants)
    samples: dict[Name, list[Sample]] = {name: [] for name in names}
    for number in range(rounds):
        first = number % len(names)
        for name in names[first:] + names[:first]:
            samples[name].append(contestants[name]())
    return samples

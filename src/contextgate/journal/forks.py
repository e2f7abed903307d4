"""Tells the objects that hold connections or file locks when the process forks."""

import os
import threading
from typing import Protocol
from weakref import WeakSet


class Watcher(Protocol):
    def before_fork(self) -> None: ...

    def after_fork(self, *, in_child: bool) -> None: ...


# A fork is an event of the whole process, so this much has to be global. Whoever holds `held_off` delays one.
held_off = threading.RLock()
_watchers: WeakSet[Watcher] = WeakSet()
_told: list[Watcher] = []


def watch(watcher: Watcher) -> None:
    with held_off:
        _watchers.add(watcher)


def _before() -> None:
    held_off.acquire()
    for watcher in list(_watchers):
        _told.append(watcher)
        watcher.before_fork()


def _after(*, in_child: bool) -> None:
    while _told:
        _told.pop().after_fork(in_child=in_child)
    held_off.release()


os.register_at_fork(
    before=_before,
    after_in_parent=lambda: _after(in_child=False),
    after_in_child=lambda: _after(in_child=True),
)

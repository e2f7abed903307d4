"""Tells a callback what waits for a person, and when it no longer does.

Notices are worked out from the journal's state and not queued by whoever changes it. So a worker that dies
is noticed too, and no action pays for a second write.
"""

import asyncio
import inspect
import logging
import math
import threading
from collections.abc import Awaitable, Callable
from typing import Self

from contextgate.actions.entries import entry_of
from contextgate.actions.job_scope import describe
from contextgate.actions.jobs import Jobs
from contextgate.actions.ledger import Ledger
from contextgate.actions.notice import Item, Notice, notice_of, subject_of, version_of
from contextgate.actions.options import check_name
from contextgate.actions.waiting import halted_jobs, keys_waiting, waits
from contextgate.errors import InvalidInput, NotFound
from contextgate.journal.approvals import Requests
from contextgate.journal.ledger_rows import FREE
from contextgate.journal.notices import NoticeStore, Subject

logger = logging.getLogger("contextgate")

_ENDED = ("done", *FREE)  # of a key or a job
_SKEW_S = 300  # how far the workers' clocks may differ


class Watch:
    """Runs in the background inside `with` or `async with`. `Project.watch` makes one.

    It calls its callback for one notice at a time, in its own thread. Under `async with`, an async callback
    runs on that loop. A new name is told what waits now, and the answers that still hold.

    A notice gives the state when it is sent. An approval that was answered between two looks comes only as
    its answer, and a key or job that stopped waiting between two looks is not announced.
    """

    def __init__(
        self,
        ledger: Ledger,
        name: str,
        callback: Callable[[Notice], object],
        *,
        every_s: float = 2,
        retry_s: float = 60,
        recover_every_s: float | None = None,
        recover: Callable[[], object] | None = None,
    ) -> None:
        if not callable(callback):
            raise InvalidInput(f"The callback is {callback!r:.80}.", "Give a function that takes a Notice.")
        self._ledger, self._name, self._callback = ledger, check_name("watch's name", name), callback
        self._every_s, self._retry_s = _seconds("every_s", every_s), _seconds("retry_s", retry_s)
        self._recover, self._recovered_at = recover, -math.inf
        self._recover_every_s = (
            None if recover_every_s is None else _seconds("recover_every_s", recover_every_s)
        )
        self._store = NoticeStore(ledger._database, name, ledger._store.tenant)
        self._approvals = Requests(ledger._database, ledger._store.tenant)
        self._stop = threading.Event()
        self._thread: threading.Thread | None = None
        self._loop: asyncio.AbstractEventLoop | None = None

    def once(self) -> list[Notice]:
        """Look now, and give the notices that this worker delivered."""
        delivered = self._announce()
        now = self._ledger._database.clock.monotonic()
        if self._recover and self._recover_every_s and now - self._recovered_at >= self._recover_every_s:
            self._recovered_at = now
            self._finish(self._recover())  # after announcing, so that what it settles is announced too
            delivered += self._announce()
        return delivered

    def run(self) -> None:
        """Keep looking in this thread. An outage of the journal is logged, and outlasted."""
        trouble = ""
        while not self._stop.is_set():
            try:
                self.once()
                trouble = ""
            except (Exception, asyncio.CancelledError) as error:
                if trouble != (trouble := describe(error)):
                    logger.warning(
                        "The watch `%s` could not look, and will go on trying. %s", self._name, trouble
                    )
            self._stop.wait(self._every_s)

    def __enter__(self) -> Self:
        if self._thread:
            raise InvalidInput(f"The watch `{self._name}` is already running.", "Enter it once.")
        self._thread = threading.Thread(target=self.run, name="contextgate-watch", daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        """Wait for the callback that is at work."""
        self._stop.set()
        if self._thread:
            self._thread.join()
        self._thread = self._loop = None
        self._stop.clear()

    async def __aenter__(self) -> Self:
        self._loop = asyncio.get_running_loop()
        return self.__enter__()

    async def __aexit__(self, *exception: object) -> None:
        await asyncio.to_thread(self.__exit__)

    def _announce(self) -> list[Notice]:
        told, mark = self._store.read()
        approvals = self._approvals.lasting_past(mark)
        current: list[Item] = [*halted_jobs(self._ledger), *keys_waiting(self._ledger), *approvals]
        versions = {subject_of(item): version_of(item) for item in reversed(current)}
        changed = [subject for subject in versions if told.get(subject) != versions[subject]]
        for subject in changed:
            if subject not in told:
                self._store.add(subject)
        for subject in told.keys() - versions.keys():
            if subject.kind == "approval":
                self._store.remove(subject)
            else:
                changed.append(subject)
        passed = self._ledger._database.clock.time() - _SKEW_S
        old = {
            subject_of(each)
            for each in approvals
            if each.expires_at and each.expires_at.timestamp() <= passed
        }
        if old and old.isdisjoint(changed):
            self._store.move_mark(passed)
        return [notice for subject in changed if not self._stop.is_set() and (notice := self._tell(subject))]

    def _tell(self, subject: Subject) -> Notice | None:
        """Read the subject only once it is claimed, so that an older state is never told after a newer."""
        if (told := self._store.claim(subject, self._retry_s)) is None:
            return None
        try:
            item = self._read(subject)
        except NotFound:  # collected as garbage
            self._store.remove(subject)
            return None
        if item is None or version_of(item) == told:
            self._store.release(subject, told)
            return None
        notice = notice_of(item)
        try:
            self._finish(self._callback(notice))
        except (Exception, asyncio.CancelledError) as error:
            logger.warning(
                "The watch `%s` will offer notice %s again in %g s. %s",
                *(self._name, notice.id, self._retry_s, describe(error)),
            )
            return None
        if item.state in _ENDED:
            self._store.remove(subject)
        else:
            self._store.release(subject, version_of(item))
        return notice

    def _read(self, subject: Subject) -> Item | None:
        """Give the subject as it stands, or None while somebody is at work on it."""
        if subject.kind == "approval":
            return self._approvals.get(subject.name)
        ledger = self._ledger._of(subject.tenant)
        if subject.kind == "job":
            job = Jobs(ledger).require(subject.name)
            return job if job.state in ("halted", *_ENDED) else None
        row, is_gone = ledger._read(subject.name), ledger._process.is_gone
        if row.is_blank:
            raise NotFound(f"The ledger has no key {subject.name!r}.")
        return entry_of(row, is_gone) if row.state in _ENDED or waits(row, is_gone) else None

    def _finish(self, result: object) -> None:
        """Await what an async function gave: on the loop that entered the watch, or else on a new one."""

        async def wait(awaitable: Awaitable[object]) -> None:
            await awaitable

        if inspect.isawaitable(result):
            if self._loop:
                asyncio.run_coroutine_threadsafe(wait(result), self._loop).result()
            else:
                asyncio.run(wait(result))


def _seconds(name: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 < value <= 86_400:
        raise InvalidInput(f"`{name}` is {value!r:.80}.", "Give seconds: over 0, and at most a day.")
    return value

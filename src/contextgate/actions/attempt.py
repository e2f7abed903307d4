"""One attempt: take the lock, check, commit the claim, act, and record what came of it."""

import asyncio
import logging
import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from contextgate import telemetry
from contextgate.actions import decisions, pacing, refusals, values
from contextgate.actions.request import Request
from contextgate.actions.runners import Blocking, Bound, Runner, Stopped, Unawaited
from contextgate.errors import JournalError, NotApplied
from contextgate.journal.ledger_rows import Attempt, Outcome, Row

logger = logging.getLogger("contextgate")

_LEFT_AT = "_contextgate_left_at"


@dataclass(frozen=True, slots=True)
class CurrentAttempt:
    key: str
    number: int


_current: ContextVar[CurrentAttempt | None] = ContextVar("contextgate_attempt", default=None)


def current_attempt() -> CurrentAttempt | None:
    """Inside an action, its `key` and the attempt's `number`, from 1. Elsewhere, None."""
    return _current.get()


def mark_as_leaving(error: Exception) -> None:
    """Rule 8: an enclosing action must not take this for its own. A mark follows it across threads too."""
    vars(error)[_LEFT_AT] = time.monotonic_ns()


class OwnAttempt:
    def __init__(self, request: Request, runner: Runner) -> None:
        self._request, self._runner = request, runner
        self._store, self._presence = request.ledger._store, request.ledger._presence
        self.name = secrets.token_hex(8)
        self.outcome: Outcome = "running"

    async def claim(self, row: Row, is_wanted: Callable[[], bool]) -> Row | None:
        """Gives the claimed row, or None if anybody got in between or holds the lock."""
        self._presence.open_calls.add(self.name)
        try:
            claimed = await self._check_and_claim(row)
            if not is_wanted():
                raise NotApplied(f"The call of {row.key!r} was given up before its action started.")
        except GeneratorExit:  # its loop is gone, so nothing more can be awaited
            raise
        except BaseException:
            with suppress(JournalError):  # then the claim, if there is one, ends up in doubt
                await self._runner.store(self._withdraw)
            raise
        if claimed is None:
            await self._runner.store(self._withdraw)
        return claimed

    async def act(self, row: Row) -> Any:
        began = time.monotonic_ns()
        try:
            with Bound(_current, CurrentAttempt(row.key, row.attempt)):
                return await self._runner.call(self._request.action)
        except GeneratorExit:
            raise
        except BaseException as error:
            self.outcome = self._outcome_of(error, began)
            await self._runner.store(self._record_failure, row, error)
            raise

    async def confirm(self, row: Row, result: object) -> None:
        """Save the result and read the world back."""
        request = self._request
        try:
            row = await self._runner.store(self._save, row, result)
            if row.state == "done":  # somebody else saw the effect first
                return
            if (seen := await request.read_back(self._runner, lambda: result)) is not True:
                raise refusals.check_failed(row, "postcondition", seen, request.arguments)
            fingerprint, saved = request.arguments.fingerprint, row.result
            await self._runner.store(
                self._insist, row, lambda row: decisions.verified(row, fingerprint, saved)
            )
        except JournalError as error:
            raise refusals.unrecorded(row.key, error) from error

    def abandon(self) -> bool:
        """Say that nobody waits for this attempt any more. Gives whether it may have had an effect."""
        row = self._store.read(self._request.key)
        row = self._store.change(row, lambda row: decisions.ended(row, self.name, "abandoned"))
        has_started = decisions.attempt_of(row, self.name) in decisions.doubtful(row)
        if has_started and self.outcome == "running":  # any other outcome has been counted
            telemetry.count("in_doubt")
        return has_started

    async def _check_and_claim(self, row: Row) -> Row | None:
        request, runner = self._request, self._runner
        if request.lock:
            if (reserved := await runner.store(self._reserve, row, request.lock)) is None:
                return None
            row = reserved
        if not await request.may_start(runner):
            # A racing caller's effect may be what made it false.
            if (await runner.store(self._store.read, row.key)).stamp != row.stamp:
                return None
            raise refusals.false_precondition(row)
        if request.guard:
            await runner.call(request.guard)
        return await runner.store(self._write_claim, row)

    def _reserve(self, row: Row, lock: str) -> Row | None:
        if row.holds_lock and row.lock != lock:
            raise refusals.other_lock(row, lock)
        # Each try may hold it for longer, or callers with slow checks would take it from each other for ever.
        reserved = decisions.reserved(row, self._as_stored(), lock, time.monotonic() - self._request.made_at)
        return self._store.swap(reserved, durable=False)

    def _write_claim(self, row: Row) -> Row | None:
        request = self._request
        row = decisions.claimed(row, self._as_stored())
        return self._store.swap(
            row._replace(args=request.arguments.shown, task_id=request.task_id, run_id=request.run_id)
        )

    def _as_stored(self) -> Attempt:
        timing = self._request.timing
        terms = (timing.lease_s, timing.settle_s, timing.verify_s, timing.assume_dead_after_s)
        return Attempt(0, self.name, self._presence.owner(), self._request.arguments.fingerprint, *terms)

    def _withdraw(self) -> None:
        """Take back whatever was written for an action that never started."""
        self._store.change(
            self._store.read(self._request.key),
            lambda row: decisions.ended(decisions.released(row, self.name), self.name, "not_applied"),
        )
        self._presence.open_calls.discard(self.name)

    def _outcome_of(self, error: BaseException, began: int) -> Outcome:
        if not isinstance(error, Exception):  # on a loop, it may have stopped only the waiting
            is_over = isinstance(self._runner, Blocking) and not isinstance(error, asyncio.CancelledError)
            return "raised" if is_over else "abandoned"
        if isinstance(error, Stopped) or vars(error).get(_LEFT_AT, 0) > began:
            return "raised"
        if isinstance(error, Unawaited):
            return "abandoned" if error.started else "not_applied"
        return "not_applied" if isinstance(error, (NotApplied, *self._request.not_applied_on)) else "raised"

    def _record_failure(self, row: Row, error: BaseException) -> None:
        text = self._request.arguments.describe(error)
        if self.outcome != "not_applied":
            telemetry.count("in_doubt")
        try:
            self._insist(row, lambda row: decisions.ended(row, self.name, self.outcome, text))
        except JournalError as failure:  # the action's own error is still what the caller must get
            logger.warning("The end of %r was not recorded, so it will be in doubt. %s", row.key, failure)
            self.outcome = "running"
        if self.outcome in ("raised", "not_applied"):
            self._presence.open_calls.discard(self.name)

    def _save(self, row: Row, result: object) -> Row:
        saved = values.save(row.key, result)
        # Not synced: if the host loses this write, the claim is still there and the key is in doubt.
        row = self._insist(row, lambda row: decisions.returned(row, self.name, saved), durable=False)
        self._presence.open_calls.discard(self.name)
        return row

    def _insist(self, row: Row, change: Callable[[Row], Row], *, durable: bool = True) -> Row:
        """Write what is known of an action that ran, outlasting a short fault of the journal."""
        pauses = pacing.retries(4)
        while True:
            try:
                return self._store.change(row, change, durable=durable)
            except JournalError:
                if (pause := next(pauses, None)) is None:
                    raise
                time.sleep(pause)

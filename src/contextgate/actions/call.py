"""One call of `execute`: it reads the key's row, asks `decisions` what comes next, and does that."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from contextvars import ContextVar
from functools import cached_property
from typing import Any

from contextgate import telemetry
from contextgate.actions import decisions, refusals, values
from contextgate.actions.attempt import OwnAttempt, attempting, mark_as_leaving
from contextgate.actions.ledger import Ledger
from contextgate.actions.options import Absent, Landed, NotStarted
from contextgate.actions.request import Request
from contextgate.actions.runners import (
    Blocking,
    Bound,
    OnLoop,
    Runner,
    Unawaited,
    polls,
    retries,
    run_blocking,
)
from contextgate.errors import OutcomeUnknown, PostconditionFailed
from contextgate.journal.ledger_rows import UNRESOLVED, Row

# The names of the attempts that the running code is inside of.
_inside: ContextVar[tuple[str, ...]] = ContextVar("contextgate_attempts", default=())


class Call:
    """Runs one call to its end. It takes the arguments of `Request`, and cannot be used twice.

    Its steps give the result as `Landed`, or None when the key has to be looked up again.
    """

    def __init__(self, action: Callable[[], Any], **options: Any) -> None:
        try:
            self._request = Request(action, **options)
        except Exception as error:
            mark_as_leaving(error)
            raise
        self._ledger = self._request.ledger
        self._attempt: OwnAttempt | None = None
        self._is_wanted = True
        self.replayed, self.tenant = False, self._ledger._store.tenant

    def run(self) -> Any:
        return run_blocking(self.perform(Blocking()))

    async def arun(self) -> Any:
        return await self.perform(OnLoop())

    async def perform(self, runner: Runner) -> Any:
        """Run the call through this runner, and give the result."""
        self._runner = runner
        if not telemetry.is_tracing():
            return await self._to_the_end()
        with ExitStack() as traced:
            labels = {"contextgate.run.id": self._request.run_id}
            span = traced.enter_context(telemetry.span("contextgate.action", labels))
            span.set_content("contextgate.action.key", self._request.key)
            try:
                result = await self._to_the_end()
            except Exception as error:
                span.fail(error)
                traced.close()  # passing through the span would write to the error, which may be frozen
                raise
            span.set({"contextgate.action.replayed": self.replayed})
        return result

    async def settle(self, runner: Runner, row: Row) -> None:
        """Ask the checks about this key's unresolved row, and record what they say. Nothing is run."""
        self._runner, self._request.provider_deduplicates = runner, False
        is_unverified = decisions.next_step(row, self._request.timing) == "verify"
        await (self._verify(row) if is_unverified else self._reconcile(row))

    def withdraw(self) -> None:
        """From inside the action, which has had no effect and will raise `NotStarted`: free its key now."""
        if self._attempt:
            self._attempt._withdraw()

    def abandon(self) -> bool:
        """From another thread, stop waiting for this call. Gives whether its action may have started."""
        self._is_wanted = False
        return self._attempt is not None and self._attempt.abandon()

    @cached_property
    def _polls(self) -> Iterator[float]:
        request = self._request
        return polls(request.timing.wait_s - (request.clock.monotonic() - request.made_at), request.clock)

    @cached_property
    def _retries(self) -> Iterator[float]:
        return retries(self._request.timing.tries, self._request.clock)

    async def _to_the_end(self) -> Any:
        job = self._request.job
        try:
            while (outcome := await self._step()) is None:
                pass
        except Exception as error:
            mark_as_leaving(error)
            if job:
                job.scope.note(self._request.key, error)
            is_doubt = isinstance(error, OutcomeUnknown | PostconditionFailed)
            if is_doubt and getattr(error, "key", None) == self._request.key:
                telemetry.count("in_doubt")
            raise
        if job:
            job.scope.note(self._request.key, None)
        return outcome.result

    async def _step(self) -> Landed | None:
        request = self._request
        row = await self._runner.store(
            self._ledger._look_up, request.key, request.arguments, request.overwrites
        )
        step = decisions.next_step(row, request.timing)
        if step == "replay" and not request.overwrites:
            self.replayed = True
            return self._ledger._replayed(row, request.returns)
        if isinstance(self._runner, Blocking):
            request.refuse_coroutines()
        self._refuse_if_inside(row)
        if request.overwrites and step not in ("start", "wait"):
            return await self._overwrite(row, step)
        match step:
            case "start":
                return await self._start(row)
            case "verify":
                return await self._verify(row)
            case "reconcile":
                return await self._reconcile(row)
            case _:
                await self._wait_for(row)
                return None

    async def _start(self, row: Row) -> Landed | None:
        if self._attempt and await self._wait_for_lock():  # only after a try, since the lock is usually free
            return None
        self._attempt = attempt = OwnAttempt(self._request, self._runner)
        try:
            with Bound(_inside, (*_inside.get(), attempt.name)):
                if claimed := await attempt.claim(row, lambda: self._is_wanted):
                    with attempting(claimed):
                        result = await attempt.act(claimed)
                        await attempt.confirm(claimed, result)
                    return Landed(result)
        except Exception as error:
            is_safe = attempt.outcome == "not_applied" and not isinstance(error, Unawaited | NotStarted)
            if is_safe and await self._runner.pause(self._retries):
                return None
            raise
        return None

    async def _verify(self, row: Row) -> Landed | None:
        seen = await self._read_back(row)
        if seen is not True:
            return await self._reconcile(row, seen)
        await self._finish(row)
        return None

    async def _reconcile(self, row: Row, seen: bool | Exception | None = None) -> Landed | None:
        """Ask `reconcile` and act on its answer. `seen` is what the postcondition said, if it was read."""
        request = self._request
        with attempting(row):
            answer = await request.reconcile(self._runner)
        if isinstance(answer, Landed):
            return await self._accept(row, answer, seen)
        if isinstance(answer, Absent) and decisions.absence_counts(row, request.timing):
            await self._runner.store(self._ledger._store.swap, decisions.absent(row))
            return None
        if decisions.may_resend(row, request.provider_deduplicates):
            return await self._start(row)
        if (await self._runner.store(self._ledger._store.read, row.key)).stamp != row.stamp:
            return None
        if isinstance(answer, Absent):
            raise refusals.too_soon(row, request.timing)
        if isinstance(seen, Exception):
            raise refusals.check_failed(row, "postcondition", seen, request.arguments)
        if isinstance(answer, Exception):
            raise refusals.check_failed(row, "reconcile", answer, request.arguments)
        raise refusals.unknown(row, answer)

    async def _accept(self, row: Row, answer: Landed, seen: bool | Exception | None) -> Landed | None:
        """Record that the effect landed, and verify it unless that was just tried with the same result."""
        request = self._request
        is_news = not values.is_saved(row.result)
        saved = values.save(row.key, answer.result) if is_news else row.result
        asked = row
        row = await self._runner.store(
            self._ledger._store.change, row, lambda row: decisions.landed(row, asked, saved)
        )
        if row.state != "unverified" or row.result != saved or not decisions.is_same_effect(row, asked):
            return None

        def result() -> Any:
            is_own = is_news and (request.returns is None or not values.is_saved(saved))
            return answer.result if is_own else self._result(row)

        if is_news or seen is None:
            seen = await self._read_back(row, result)
        if seen is not True:
            raise refusals.check_failed(row, "postcondition", seen, request.arguments)
        await self._finish(row)
        self.replayed = True
        return Landed(result())

    async def _overwrite(self, row: Row, step: decisions.Step) -> Landed | None:
        """Replay a write whose value is still there. Otherwise write, once the last cannot land later."""
        request = self._request
        is_same = not decisions.conflicts(row, request.arguments.fingerprint)
        if is_same and step != "reconcile":
            seen = await self._read_back(row)
            if isinstance(seen, Exception):
                raise refusals.unreadable(row, seen, request.arguments)
            if seen:
                await self._finish(row)
                self.replayed = True
                return self._ledger._replayed(row, request.returns)
        if (left := decisions.replaceable_in(row, request.timing)) == 0:
            return await self._start(row)
        if not decisions.is_attended(row, self._ledger._process.is_gone):
            raise refusals.unknown(row, "It could still land on top of a later write.", left)
        await self._wait_for(row)
        return None

    async def _read_back(self, row: Row, result: Callable[[], Any] | None = None) -> bool | Exception:
        with attempting(row):
            return await self._request.read_back(self._runner, result or (lambda: self._result(row)))

    async def _finish(self, asked: Row) -> None:
        await self._runner.store(
            self._ledger._store.change, asked, lambda row: decisions.verified(row, asked, asked.result)
        )

    def _result(self, row: Row) -> Any:
        return values.restore(row.key, row.result, self._request.returns)

    async def _wait_for_lock(self) -> bool:
        """Pause once if another key holds the lock. Gives whether one did."""
        lock = self._request.lock
        holder = await self._runner.store(self._ledger._holder, lock) if lock else None
        if holder is None or holder.key == self._request.key:
            return False
        self._refuse_if_inside(holder)
        if not decisions.is_busy(holder):  # only a call with its key, or a person, can free the lock
            raise refusals.in_progress(self._request.key, holder)
        await self._wait_for(holder)
        return True

    async def _wait_for(self, holder: Row) -> None:
        if not await self._runner.pause(self._polls):
            raise refusals.in_progress(self._request.key, holder)

    def _refuse_if_inside(self, row: Row) -> None:
        """Refuse a call from inside the attempt that it would wait for, which could only time out."""
        for attempt in (*row.attempts, row.reserved):
            if attempt and attempt.call in _inside.get() and attempt.ended_at is None:
                raise refusals.in_progress(self._request.key, row, nested=True)


def would_replay(ledger: Ledger, key: str, args: object, lock: str | None, overwrites: bool = False) -> bool:
    """Say what the ledger would make of a call, without writing or running anything.

    Gives True for a key that is done, and False for one that is free to run. Any other raises its refusal.
    """
    row, arguments = ledger._read(key), values.Arguments.of(args)
    arguments.recognise(row.fingerprint)
    if overwrites and decisions.conflicts(row, arguments.fingerprint):
        row = decisions.replaced(row) if row.state == "done" else row
    elif decisions.conflicts(row, arguments.fingerprint):
        raise refusals.conflict(row, arguments.shown)
    if row.state == "done":
        return True
    if row.state in UNRESOLVED and not decisions.is_busy(row):
        raise refusals.unknown(row, "A real call would try to settle that first.")
    is_taken = decisions.is_busy(row) or row.state == "undoing"
    holder = row if is_taken else ledger._store.holder(lock) if lock else None
    if holder:
        raise refusals.in_progress(key, holder)
    return False

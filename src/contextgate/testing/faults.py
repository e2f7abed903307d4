"""Makes a call under each fault at each of its steps, and judges the effects that stand."""

import asyncio
import contextvars
import inspect
import sqlite3
from collections.abc import Awaitable, Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import Any, Literal, get_args

from contextgate.actions import Ledger, attempt
from contextgate.actions.options import check_seconds
from contextgate.actions.runners import OnLoop, Runner, run_blocking
from contextgate.actions.waiting import waiting
from contextgate.errors import InvalidInput, ResultUnavailable
from contextgate.project import Project
from contextgate.testing.journal import FakeClock, fake_journal, ledger_of

Counts = int | Mapping[str, int]
_StepFault = Literal[
    "a crash before the effect",
    "a crash after the effect",
    "a lost request",
    "a lost reply",
    "a late request",
    "a race",
]
Fault = Literal["no fault", "a repeated call", _StepFault]
_AT_EACH_STEP: tuple[Fault, ...] = get_args(_StepFault)
_RETRIES = 4
_SEES_TOO_MUCH = "a `reconcile` that sees an effect that is not there"
_SEES_TOO_LITTLE = (
    "a `reconcile` that misses the effect, or a wrong `not_applied_on` or `provider_deduplicates`"
)
_SUSPECTS: dict[Fault, str] = {
    "no fault": "a call that fails, a wrong `effects` or `expected`, or a key that two effects share",
    "a repeated call": "a key that changes between tries",
    "a crash before the effect": _SEES_TOO_MUCH,
    "a crash after the effect": _SEES_TOO_LITTLE,
    "a lost request": _SEES_TOO_MUCH,
    "a lost reply": _SEES_TOO_LITTLE,
    "a late request": "a `settle_s` that is no longer than `late_s`",
    "a race": "a key that differs between callers, or too short an `assume_dead_after_s`",
}

__tracebackhide__ = True  # pytest shows the user's test and the verdict, and not this module's code


@dataclass(frozen=True, slots=True)
class Trial:
    """One fault at one step, named by its key, and the effects that stood after the retries.

    `held` means that nothing was doubled, but that the call ended by waiting for a person, or that its result
    could not be replayed, as when `Landed` is given one of the wrong type.
    """

    fault: Fault
    step: str | None
    outcome: Literal["right", "held", "doubled", "lost"]
    effects: Counts


def check_faults(
    target: Project | Ledger,
    call: Callable[[], object],
    *,
    effects: Callable[[], Counts],
    reset: Callable[[], object],
    expected: Counts = 1,
    late_s: float = 10,
) -> list[Trial]:
    """Make `call` under each fault at each of its steps, retry it as a queue would, and count the effects.

    Raises AssertionError, naming each fault that doubled or lost one, and what to look for. Otherwise gives
    the trials. The undos of a job are steps too.

    It makes one fault at a time, around a whole action, and does not make your provider's reads lag. A crash
    is an exception, so `finally` blocks still run, but the journal keeps nothing from after it.

    Parameters
    ----------
    target
        The project or ledger that `call` uses. It gets a `fake_journal` meanwhile.
    call
        Makes one request: it calls your action, or runs your job.
    effects
        Counts the effects that stand at your fake provider, as a number or by name, less those undone.
    reset
        Puts the provider back as it was before any call.
    expected
        What `effects` should give in the end. A number stands for each name.
    late_s
        How long after its timeout a late request arrives. Give your provider's worst.
    """
    with fake_journal(target) as clock:
        trials = _Trials(ledger_of(target), clock, call, effects, reset, expected, late_s, is_async=False)
        return trials.require_sound(run_blocking(trials.run()))


async def acheck_faults(
    target: Project | Ledger,
    call: Callable[[], object],
    *,
    effects: Callable[[], Counts | Awaitable[Counts]],
    reset: Callable[[], object],
    expected: Counts = 1,
    late_s: float = 10,
) -> list[Trial]:
    """`check_faults` on an event loop. Each function may be async."""
    with fake_journal(target) as clock:
        trials = _Trials(ledger_of(target), clock, call, effects, reset, expected, late_s, is_async=True)
        return trials.require_sound(await trials.run())


class _Crash(BaseException):
    """Unwinds a call whose process is taken to be dead."""


@dataclass
class _Step:
    key: str
    calls_others: bool = False


@dataclass
class _Trials:
    """Runs a call once to learn its steps, and then again for each fault at each of them."""

    ledger: Ledger
    clock: FakeClock
    call: Callable[[], object]
    effects: Callable[[], Any]
    reset: Callable[[], object]
    expected: Counts
    late_s: float
    is_async: bool

    async def run(self) -> list[Trial]:
        check_seconds("late_s", self.late_s)
        self._context, self.ledger._act = contextvars.copy_context(), self._act
        self._steps: list[_Step] = []
        self._seen: list[Mapping[str, int]] = []  # the counts that a call with no fault passes through
        with closing(self._snapshot()) as self._empty:
            trials = [await self._trial("no fault")]
            if trials[0].outcome in ("right", "held"):
                trials.append(await self._trial("a repeated call"))
                for position, step in enumerate(self._steps):
                    faults = (
                        each for each in _AT_EACH_STEP if not (step.calls_others and each == "a late request")
                    )
                    trials += [await self._trial(fault, position) for fault in faults]
        await self._ask(self.reset)
        return trials

    def require_sound(self, trials: list[Trial]) -> list[Trial]:
        """Raise if an effect was doubled or lost. The first fault is the mildest, so it says the most."""
        if wrong := [trial for trial in trials if trial.outcome in ("doubled", "lost")]:
            lines = [f"Expected effects: {self.expected}.", *map(_describe, wrong)]
            hint = f"Look for {_SUSPECTS[wrong[0].fault]}."
            raise AssertionError("\n".join([*lines, hint])) from self._usual_error
        return trials

    async def _trial(self, fault: Fault, position: int | None = None) -> Trial:
        self._restore(self._empty)
        await self._ask(self.reset)
        self._fault, self._countdown = fault, position
        self._at_crash: sqlite3.Connection | None = None
        self._late: Callable[[], Awaitable[object]] | None = None
        if fault == "no fault":
            self._seen.append(_by_name(await self._count()))
            self._usual_error = await self._attempt()
            if not self._steps:
                raise InvalidInput(
                    "`call` ran no action on this project or ledger.", "Give the one that its actions use."
                ) from self._usual_error
        else:
            await self._attempt()
            await self._retry()
        counts = await self._count()
        return Trial(
            fault, None if position is None else self._steps[position].key, self._judge(counts), counts
        )

    async def _retry(self) -> None:
        """Call again at once, and then with time in between, until it ends as it does with no fault."""
        self._countdown = None
        error = await self._attempt()
        if late := self._late:
            self.clock.advance(self.late_s)
            await self._attempt()
            with suppress(Exception):  # nobody is there to hear the provider's answer
                await late()
        for _ in range(_RETRIES):
            if not late and type(error) is type(self._usual_error) and not waiting(self.ledger):
                return
            self.clock.advance(max(3600, getattr(error, "retry_after_s", None) or 0))
            error, late = await self._attempt(), None

    async def _attempt(self) -> Exception | None:
        """Make the call, and give what it raised. After a crash, the journal is as it was at that moment."""
        self._lacks_result = False
        try:
            await self._ask(self.call)
        except _NeedsLoop:
            raise
        except BaseException as error:
            if not (self._at_crash or isinstance(error, Exception)):
                raise
            self._lacks_result = isinstance(error, ResultUnavailable)
            return error if isinstance(error, Exception) else RuntimeError("It crashed.")
        finally:
            if self._at_crash:
                with closing(self._at_crash) as journal:
                    self._restore(journal)
                self._at_crash = None
                vars(self.ledger._process)["number"] = self.ledger._process.owner().pid + 1
        return None

    async def _act(self, runner: Runner, action: Callable[[], Any]) -> Any:
        """Stand between the ledger and each action, where a network and a process would."""
        if self._at_crash:
            raise _Crash
        if self._fault == "no fault":
            return await self._learn(runner, action)
        is_due, self._countdown = self._countdown == 0, self._countdown and self._countdown - 1
        if not is_due:
            return await runner.call(action)
        fault, self._countdown = self._fault, None
        if fault == "a race":
            with suppress(Exception):
                await _elsewhere(
                    self.call,
                    self._context.copy(),
                    on_loop=isinstance(runner, OnLoop),
                    needs_loop=self.is_async,
                )
            return await runner.call(action)
        if fault == "a late request":
            context, needs_loop = contextvars.copy_context(), isinstance(runner, OnLoop)
            self._late = lambda: _elsewhere(action, context, on_loop=self.is_async, needs_loop=needs_loop)
        if fault in ("a crash after the effect", "a lost reply"):
            with suppress(Exception):  # whatever the answer was, it is lost
                await runner.call(action)
        if fault.startswith("a crash"):
            self._at_crash = self._snapshot()
            raise _Crash
        raise TimeoutError(f"contextgate.testing: {fault}")

    async def _learn(self, runner: Runner, action: Callable[[], Any]) -> Any:
        row = attempt.current_row()
        is_undo = row is not None and row.step is not None and row.step.kind == "undo"
        key = row.key if row else ""
        self._steps.append(step := _Step(f"undo of {key.rpartition('#')[0]}" if is_undo else key))
        try:
            return await runner.call(action)
        finally:
            step.calls_others = self._steps[-1] is not step
            counting = _elsewhere(
                self.effects,
                self._context.copy(),
                on_loop=isinstance(runner, OnLoop),
                needs_loop=self.is_async,
            )
            self._seen.append(_by_name(await counting))

    def _judge(self, counts: Counts) -> Literal["right", "held", "doubled", "lost"]:
        """Compare with what is expected or, if the call waits for a person, with any point on the way."""
        found, is_held = _by_name(counts), self._lacks_result or bool(waiting(self.ledger))
        names = {name for each in (found, *self._seen) for name in each}
        wanted = self.expected if isinstance(self.expected, Mapping) else dict.fromkeys(names, self.expected)
        allowed = [wanted, *(self._seen if is_held and self._fault != "no fault" else self._seen[:is_held])]
        bounds = {name: [each.get(name, 0) for each in allowed] for name in {*names, *wanted}}
        if any(found.get(name, 0) > max(each) for name, each in bounds.items()):
            return "doubled"
        if any(found.get(name, 0) < min(each) for name, each in bounds.items()):
            return "lost"
        return "held" if is_held else "right"

    async def _count(self) -> Counts:
        counts = await self._ask(self.effects)
        _by_name(counts)
        return dict(counts) if isinstance(counts, Mapping) else int(counts)

    async def _ask(self, function: Callable[[], Any]) -> Any:
        value = function()
        if inspect.isawaitable(value) and not self.is_async:
            getattr(value, "close", lambda: None)()
            raise _NeedsLoop("`check_faults` was given an async function.", "Use `await acheck_faults(...)`.")
        return await value if inspect.isawaitable(value) else value

    def _snapshot(self) -> sqlite3.Connection:
        copy = sqlite3.connect(":memory:", check_same_thread=False)
        with self.ledger._database.read() as connection:
            driver: Any = connection.connection.driver_connection
            driver.backup(copy)
        return copy

    def _restore(self, snapshot: sqlite3.Connection) -> None:
        with self.ledger._database.read() as connection:
            driver: Any = connection.connection.driver_connection
            snapshot.backup(driver)


class _NeedsLoop(InvalidInput):
    pass


async def _elsewhere(
    function: Callable[[], Any], context: contextvars.Context, *, on_loop: bool, needs_loop: bool
) -> Any:
    """Run a function to its end in another context, as another worker would, from wherever we are."""
    if on_loop:
        return await asyncio.create_task(OnLoop().call(function), context=context)
    if not needs_loop and asyncio._get_running_loop() is None:
        return context.run(function)
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(context.run, lambda: asyncio.run(OnLoop().call(function))).result()


def _by_name(counts: object) -> Mapping[str, int]:
    named = dict(counts) if isinstance(counts, Mapping) else {"": counts}
    if not all(isinstance(count, int) for count in named.values()):
        raise InvalidInput(f"`effects` gave {counts!r:.80}.", "Make it give a number, or numbers by name.")
    return named  # type: ignore[return-value]


def _describe(trial: Trial) -> str:
    place = f" at {trial.step}" if trial.step else ""
    return f"With {trial.fault}{place}, an effect was {trial.outcome}: {trial.effects}."

"""What a caller asked for, checked before anything runs, and the calls to the caller's own checks."""

import inspect
from collections.abc import Callable, Iterable
from functools import partial
from types import FunctionType, MethodType
from typing import Any, TypeVar

from contextgate.actions import refusals, values
from contextgate.actions.job_scope import current_job
from contextgate.actions.ledger import Ledger
from contextgate.actions.options import DEFAULT_TIMING, Absent, Landed, Timing, check_name
from contextgate.actions.runners import Runner, Unawaited, read_backs, unawaited
from contextgate.errors import InvalidInput
from contextgate.journal.ledger_rows import StepKind
from contextgate.text import one_line

T = TypeVar("T")

_GENERATOR = inspect.CO_GENERATOR | inspect.CO_ASYNC_GENERATOR
_WRAPPERS = (partial, MethodType)


class Request:
    """The arguments of `execute`, and some for tools.

    `task_id`, `run_id` and what `inputs` gives are stored with the claim. `guard` runs right before each
    claim, under the lock. `has_undo` says that a job could undo the action.
    """

    def __init__(
        self,
        action: Callable[[], Any],
        *,
        precondition: Callable[[], Any],
        postcondition: Callable[..., Any],
        idempotency_key: str,
        ledger: Ledger,
        args: Any = None,
        reconcile: Callable[[], Any] | None = None,
        not_applied_on: type[Exception] | Iterable[type[Exception]] = (),
        lock: str | None = None,
        returns: Any = None,
        provider_deduplicates: bool = False,
        timing: Timing = DEFAULT_TIMING,
        overwrites: bool = False,
        task_id: str | None = None,
        run_id: str | None = None,
        guard: Callable[[], Any] | None = None,
        inputs: Callable[[], str] | None = None,
        has_undo: bool = False,
    ) -> None:
        self.key = check_name("idempotency key", idempotency_key)
        self.lock = None if lock is None else check_name("lock", lock)
        self.ledger = _expect("ledger", ledger, Ledger)._here()
        self.timing = _expect("timing", timing, Timing)
        self.provider_deduplicates = _expect("provider_deduplicates", provider_deduplicates, bool)
        self.not_applied_on = _exception_types(not_applied_on)
        self.action, self.guard = action, guard
        self._precondition, self._postcondition, self._reconcile = precondition, postcondition, reconcile
        self._coroutines: list[object] = []
        self._check_function("action", action)
        self._check_function("precondition", precondition)
        self._wants_result = self._check_function("postcondition", postcondition, at_most=1) == 1
        if reconcile is not None:
            self._check_function("reconcile", reconcile)
        self.returns = returns
        if returns is not None:
            values.adapter(returns)
        self.arguments = values.Arguments.of(args)
        self.task_id, self.run_id = task_id and one_line(task_id, 600), run_id
        self.overwrites = _expect("overwrites", overwrites, bool)
        if overwrites and reconcile:
            raise refusals.overwrite_with("`reconcile`")
        self.inputs, self.job = inputs, current_job(ledger)
        if self.job and self.job.scope.ledger._store.tenant != self.ledger._store.tenant:
            raise InvalidInput(  # or one tenant's failure could undo another's steps
                f"The job {self.job.scope.name!r:.80} and this step are not of the same tenant.",
                "Open the job inside the run's `with` block, or on `project.for_tenant(name)`.",
            )
        is_undo = self.job and self.job.undo_suffix
        self.step_kind: StepKind = "undo" if is_undo else "undoable" if has_undo else "final"
        self.clock = ledger._database.clock
        self.made_at = self.clock.monotonic()

    def refuse_coroutines(self) -> None:
        """Refuse async functions in a blocking call, as far as that can be told beforehand (rule 12)."""
        if self._coroutines:
            raise unawaited(self._coroutines[0])

    async def may_start(self, runner: Runner) -> bool:
        return bool(await runner.call(self._precondition))

    async def read_back(self, runner: Runner, result: Callable[[], Any]) -> bool | Exception:
        """Read the postcondition for up to `verify_s`. Gives True, or the last failure to see it."""
        pauses = read_backs(self.timing.verify_s, self.clock)
        while True:
            failure: bool | Exception = False
            try:
                if await runner.call(self._postcondition, *([result()] if self._wants_result else [])):
                    return True
            except Unawaited:
                raise
            except Exception as error:
                failure = error
            if not await runner.pause(pauses):
                return failure

    async def reconcile(self, runner: Runner) -> Landed | Absent | Exception | str:
        """Ask `reconcile`. Gives its answer, or why there is none."""
        if self._reconcile is None:
            return "There is no `reconcile` to ask."
        try:
            answer = await runner.call(self._reconcile)
        except Unawaited:
            raise
        except Exception as error:
            return error
        if isinstance(answer, Landed | Absent):
            return answer
        if answer is None:
            return "`reconcile` cannot tell."
        return f"`reconcile` gave a {type(answer).__name__}, not `Landed(result)` or `Absent()`."

    def _check_function(self, name: str, function: Any, at_most: int = 0) -> int:
        """Count the arguments that it needs. Left to the call, a TypeError would put the key in doubt."""
        if type(function) is FunctionType and not (code := function.__code__).co_kwonlyargcount:
            # Far cheaper than a signature.
            flags, needed = code.co_flags, code.co_argcount - len(function.__defaults__ or ())
        elif callable(function):
            flags, needed = _flags(function), _required_parameters(function)
        else:
            kind = type(function).__name__
            raise InvalidInput(f"`{name}` is of type {kind}.", "Give a function, such as `lambda: ...`.")
        if flags & _GENERATOR:
            raise InvalidInput(
                f"`{name}` is a generator, so calling it runs nothing.", "Give a plain function."
            )
        if needed > at_most:
            raise InvalidInput(f"`{name}` needs {needed} argument(s).", "Bind them with `lambda: ...`.")
        if flags & inspect.CO_COROUTINE:
            self._coroutines.append(function)
        return needed


def _expect(name: str, value: object, kind: type[T]) -> T:
    if not isinstance(value, kind):
        raise InvalidInput(f"`{name}` is of type {type(value).__name__}.", f"Give a {kind.__name__}.")
    return value


def _exception_types(given: Any) -> tuple[type[Exception], ...]:
    if given == ():
        return ()
    kinds = tuple(given) if isinstance(given, Iterable) else (given,)
    if not all(isinstance(kind, type) and issubclass(kind, Exception) for kind in kinds):
        raise InvalidInput(f"`not_applied_on` is {given!r:.80}.", "Give subclasses of Exception.")
    return kinds


def _flags(function: object) -> int:
    """Tell what kind of function it is. The predicates of `inspect` would cost a tenth of a replay."""
    while isinstance(function, _WRAPPERS):
        function = function.func if isinstance(function, partial) else function.__func__
    return function.__code__.co_flags if isinstance(function, FunctionType) else 0


def _required_parameters(function: Callable[..., Any]) -> int:
    try:
        parameters = inspect.signature(function, follow_wrapped=False).parameters.values()
    except (TypeError, ValueError):
        return 0
    named = (each for each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD))
    required = [each for each in named if each.default is each.empty]
    if by_name := [each.name for each in required if each.kind is each.KEYWORD_ONLY]:
        raise InvalidInput(f"Nothing can give `{by_name[0]}` by name.", "Bind it with `lambda: ...`.")
    return len(required)

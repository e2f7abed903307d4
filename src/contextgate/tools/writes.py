"""Takes an authorized action through the ledger, with its checks and its time limit."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from contextgate.actions import Timing
from contextgate.actions.call import Call, would_replay
from contextgate.actions.options import NotStarted
from contextgate.actions.runners import OnLoop, Runner
from contextgate.conversation import compact_error
from contextgate.errors import (
    ApprovalPending,
    ContextGateError,
    InvalidInput,
    OutcomeUnknown,
    PreconditionFailed,
)
from contextgate.tools.authorization import Prepared, enforce
from contextgate.tools.call import (
    ArgumentsRejected,
    Claim,
    Frame,
    Moved,
    ToolCall,
    inside,
)
from contextgate.tools.conditions import Condition
from contextgate.tools.inputs import saved_inputs
from contextgate.tools.spec import ActionOptions
from contextgate.tools.timeouts import Body, TimedOut, within
from contextgate.workspace import logger

_PAUSED_MIDWAY = "`{tool}` paused for a person after it had started, so it may be partly done."
_HOW_TO_GO_ON = (
    "Tell the user. If no step would repeat, a person can answer the pause and `contextgate ledger resolve` "
    "the key as failed; the same call then runs. To avoid this, its author can list the pause in "
    "`not_applied_on` if it precedes any effect, or make it a `project.tool` with its steps in a "
    "`project.job`."
)


class JobStep(NamedTuple):
    """A call in a job, kept for its undo with the secrets and injected values that the journal lacks."""

    call: ToolCall
    prepared: Prepared
    result: Any
    has_run: bool


class PausedMidway(Exception):
    """Carries a framework's pause through the ledger, which records this text for the next call."""


async def write(
    runner: Runner, call: ToolCall, prepared: Prepared, options: ActionOptions, invoke: Callable[[], Any]
) -> Any:
    """Run `invoke` unless the ledger knows the call's key, and give the result."""
    tool, run, found = prepared.tool, call.run, call.found
    _require_usable(call, prepared)
    lock = found.lock = await _lock(runner, call, prepared) or call.lock
    job = None if call.is_undo else call.job
    moved: list[Moved] = []

    def ask(role: str, **more: Any) -> Any:
        return runner.hand_over(_check(runner, call, prepared, role, **more))

    def act() -> Any:
        try:
            return invoke()
        except Exception as error:
            raise _for_ledger(error, call, prepared, options) from error

    async def act_on_loop() -> Any:
        try:
            return await runner.call(invoke)
        except Exception as error:
            raise _for_ledger(error, call, prepared, options) from error

    ledger_call = Call(
        act_on_loop if isinstance(runner, OnLoop) else act,
        idempotency_key=prepared.key,
        ledger=call.workspace.ledger,
        args=prepared.identity,
        lock=lock,
        returns=tool.signature.returns,
        precondition=lambda: ask("precondition"),
        postcondition=tool.postcondition(ask),
        reconcile=partial(ask, "reconcile") if "reconcile" in tool.checks else None,
        guard=lambda: runner.hand_over(_just_before(runner, call, prepared, moved)),
        task_id=run and run.task_id,
        run_id=run and run.id,
        not_applied_on=options.not_applied_on,
        provider_deduplicates=options.provider_deduplicates,
        timing=options.timing or Timing(),
        overwrites=options.overwrites,
        inputs=partial(saved_inputs, tool, str(prepared.key), prepared.values, prepared.injected),
        has_undo=tool.undo is not None,
    )
    if call.is_relayed:
        found.claim = Claim(tool, prepared.values, ledger_call.withdraw)
    try:
        value = await _watched(runner, call, prepared, ledger_call, moved)
    except (NotStarted, PausedMidway) as carrier:
        stop = carrier.__cause__ or carrier
    except OutcomeUnknown as doubt:
        has_paused = _PAUSED_MIDWAY.format(tool=call.name) in doubt.message
        if not has_paused or doubt.hint == _HOW_TO_GO_ON or "reconcile" in tool.checks:
            raise
        stop = _paused_midway(call, prepared)  # the ledger says to call again later, which cannot help
    else:
        found.replayed = ledger_call.replayed
        if job and tool.undo:
            step = JobStep(call, prepared, value, has_run=not found.replayed)
            place = (ledger_call.tenant, str(prepared.key))
            job.scope.remembered[place] = step if step.has_run else job.scope.remembered.get(place, step)
        return value
    raise stop


def _require_usable(call: ToolCall, prepared: Prepared) -> None:
    """Raise, or warn, if the action has options that cannot work where it was called."""
    tool, run = prepared.tool, call.run
    for each in tool.checks.values():
        if not isinstance(each, Condition):
            each.require(prepared.named)
    job = None if call.is_undo else call.job
    if job and tool.undo_is_async and not job.scope.can_await:
        raise InvalidInput(f"The undo of `{tool.name}` is async.", "Enter the job with `async with`.")
    if tool.depends_on and not (run or call.is_undo):
        logger.warning(
            "`%s` was called outside a run, so its `depends_on` (%s) is not checked. "
            "Make an agent's calls inside `project.run`, or from a thread with `run.call`.",
            tool.name,
            ", ".join(tool.depends_on),
        )


async def predict(runner: Runner, call: ToolCall, prepared: Prepared) -> None:
    """Ask the ledger and the precondition what they would say."""
    tool, key = prepared.tool, prepared.key
    if key is None:
        return
    lock = await _lock(runner, call, prepared)
    overwrites = bool(tool.action and tool.action.overwrites)
    call.found.replayed = await runner.store(
        would_replay, call.workspace.ledger, key, prepared.identity, lock, overwrites
    )
    if not (call.found.replayed or await _check(runner, call, prepared, "precondition")):
        raise PreconditionFailed(f"The precondition of {key!r} is false.", "Read the state.", key=key)


async def _lock(runner: Runner, call: ToolCall, prepared: Prepared) -> str | None:
    """The call's lock. One that 0.1.0 spelt otherwise, and that is still held, keeps that name."""
    if prepared.tool.lock is None:
        return None
    lock, *former = prepared.tool.lock.spellings(prepared.named)
    return await runner.store(call.workspace.ledger._lock_in_use, [lock, *former]) if former else lock


async def _just_before(runner: Runner, call: ToolCall, prepared: Prepared, moved: list[Moved]) -> None:
    """Authorize a write again under its lock. If it goes ahead, it does so on the state that has `moved`."""
    await enforce(runner, call, prepared)
    call.found.moved = moved


async def _watched(
    runner: Runner, call: ToolCall, prepared: Prepared, ledger_call: Call, moved: list[Moved]
) -> Any:
    """Make a write, and add to `moved` what its run finds changed just before.

    The readers run outside the write's claim, lock and time limit, so that they cannot decide how it ends.
    """
    perform = partial(timed, runner, call, partial(ledger_call.perform, runner), ledger_call.abandon)
    if (run := call.run) is None:
        return await perform()

    async def look(*, has_ended: bool = True) -> None:
        if call.found.moved is not None:
            with inside(call.workspace, Frame(run, call, in_check=True)):
                await run.watch.after_write(runner, moved, has_ended=has_ended)

    with run.watch.writing():
        with inside(call.workspace, Frame(run, call, in_check=True)):
            moved += await run.watch.before_write(runner, prepared.tool.depends_on)
        try:
            value = await perform()
        except Exception as error:  # it may have had its effect all the same
            await look(has_ended=not isinstance(error, OutcomeUnknown))
            raise
        await look()
        return value


def _for_ledger(error: Exception, call: ToolCall, prepared: Prepared, options: ActionOptions) -> Exception:
    """What the ledger is to make of an action's pause or error. One that proves nothing is raised."""
    is_pause = isinstance(error, (ApprovalPending, *call.control_flow.pauses))
    is_declared = is_pause and isinstance(error, options.not_applied_on)
    if is_declared or isinstance(error, ArgumentsRejected) or (is_pause and call.found.did_not_run):
        return NotStarted(f"It stopped before its effect: {type(error).__name__}.")
    if not is_pause and options.not_applied and _is_proof(options.not_applied, error, prepared):
        return NotStarted(compact_error(error))
    if isinstance(error, ApprovalPending):
        return _paused_midway(call, prepared, f"The pause is for approval {error.id}.")
    if is_pause:
        return PausedMidway(_paused_midway(call, prepared))
    raise error


def _paused_midway(call: ToolCall, prepared: Prepared, detail: str = "") -> OutcomeUnknown:
    message = f"{_PAUSED_MIDWAY.format(tool=call.name)} Its key is {prepared.key!r}. {detail}"
    return OutcomeUnknown(message.rstrip(), _HOW_TO_GO_ON, key=prepared.key, retry_after_s=None)


def _is_proof(condition: Condition, error: Exception, prepared: Prepared) -> bool:
    """Only the tool's own words count, not ours on a reply that was lost."""
    try:
        return not isinstance(error, ContextGateError) and condition.holds(
            args=prepared.values, error=str(error)
        )
    except InvalidInput as fault:
        logger.warning("%s", fault)
        return False


async def _check(runner: Runner, call: ToolCall, prepared: Prepared, role: str, **more: Any) -> Any:
    if (check := prepared.tool.checks.get(role)) is None:
        return True
    with inside(call.workspace, Frame(call.run, call, in_check=True)):
        named = {**prepared.named, **more}
        if isinstance(check, Condition):
            assert call.ask_tool  # only guards and the proxy read tables
            return await check.check(role, call.ask_tool, prepared.values, named)
        return await runner.call(check, named)


async def timed(runner: Runner, call: ToolCall, body: Body[Any], may_have_written: Callable[[], bool]) -> Any:
    if call.is_undo or not (call.run and (timeout := call.run.meter.timeout(call.turn))):
        return await body()
    limit, seconds = timeout
    try:
        return await within(seconds, runner, body)
    except TimedOut:
        error = call.run.meter.timed_out(call.name, limit)
    if await runner.store(may_have_written):
        raise OutcomeUnknown(
            f"{error.message} It may have taken effect, or may yet.",
            "Do not assume either. Check before you try it any other way.",
            key=call.found.key,
        )
    raise error

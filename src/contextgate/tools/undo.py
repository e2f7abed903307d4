"""Runs the undo of a job's step: with the step's own arguments, through the ledger.

An undo that is an action runs under the undo's key, not its own. An action that a plain undo calls gets the
undo's suffix on its key; one that calls `execute` must put `current_attempt().key` in the key itself.

In the block that ran the step, an undo gets the very objects. Elsewhere it gets what `inputs.py` kept, and
one that was given in a guard's `actions` is not known at all. Either lack halts the job until the block has
replayed that step, which cannot help once the undoing has begun.
"""

from functools import partial

from contextgate.actions import Timing, values
from contextgate.actions.call import Call
from contextgate.actions.job_scope import JobScope
from contextgate.actions.runners import Runner
from contextgate.errors import NotFound
from contextgate.journal.ledger_rows import Row
from contextgate.tools import inputs
from contextgate.tools.call import Frame, ToolCall, current, inside
from contextgate.tools.pipeline import execute
from contextgate.tools.report import Report
from contextgate.tools.spec import ToolSpec, Values
from contextgate.tools.toolbox import Toolbox
from contextgate.tools.writes import JobStep


async def undo_step(
    toolbox: Toolbox, inject: Values, runner: Runner, scope: JobScope, row: Row, key: str
) -> None:
    """Undo the step in `row` under `key`, or raise why not. `inject` is what the job was given."""
    toolbox = toolbox.of(row.tenant)
    step: JobStep | None = scope.remembered.get((row.tenant, row.key))
    name = inputs.action_of(row)
    tool = step.prepared.tool if step else toolbox.defined.get(name or "")
    if tool is None or tool.undo is None:
        raise NotFound(
            f"This process defines no action `{name}` with an `undo`.", "Enter the job where it is defined."
        )
    run = current(toolbox.workspace).run or (step.call.run if step else None)
    supplied = {**(run.injected if run else {}), **(step.call.supplied if step else {}), **inject}
    if step and step.has_run:
        named = {**step.prepared.named, "result": step.result}
    else:  # a replay's arguments may differ where the fingerprint does not look, so those kept come first
        named = inputs.rebuild(
            tool, row, {**supplied, **(step.prepared.named if step else {})}, tool.undo.names
        )
        if "result" in tool.undo.names:
            named["result"] = values.restore(row.key, row.result, tool.signature.returns)
    call = partial(ToolCall, toolbox, run, origin="python", supplied=supplied, key=key, lock=row.lock)
    if action := tool.undo_action:
        arguments, injected = (
            {name: named[name] for name in names if name in named}
            for names in (action.signature.names, action.signature.injected)
        )
        reply = await execute(runner, call(action.name, action, arguments, injected=injected))
        if reply.error is not None:
            raise reply.error
    else:
        await _run_function(runner, call(f"undo_{tool.name}", None, {}), tool, row, named)


async def _run_function(runner: Runner, call: ToolCall, tool: ToolSpec, row: Row, named: Values) -> None:
    """Run an undo that is a plain function. No rule names it, but the run's log shows it."""
    undo, report = tool.undo, Report(call)
    assert undo
    undo.require(named)
    call.found.key, call.found.lock, call.found.arguments = call.key, call.lock, {"step": row.key}

    through_ledger = Call(
        lambda: runner.hand_over(runner.call(undo, named)),
        precondition=lambda: True,
        postcondition=lambda: True,
        idempotency_key=call.key,
        ledger=call.workspace.ledger,
        args={"step": row.key},
        lock=call.lock,
        timing=(tool.action and tool.action.timing) or Timing(),
        task_id=call.run.task_id if call.run else row.task_id,
        run_id=call.run.id if call.run else row.run_id,
    )
    try:
        with inside(call.workspace, Frame(call.run, call)):
            await through_ledger.perform(runner)
    except Exception as error:
        await runner.store(report.failed, error)
        raise
    await runner.store(report.succeeded, None)

"""Looks again at the keys that nobody is working on, and settles those that an action's checks can."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

from contextgate.actions import Timing, decisions
from contextgate.actions.call import Call
from contextgate.actions.runners import Runner, Unawaited
from contextgate.errors import ActionError
from contextgate.journal.ledger_rows import UNRESOLVED, Row, State
from contextgate.tools import inputs
from contextgate.tools.call import Frame, ToolCall, inside
from contextgate.tools.spec import ToolSpec, Values, injected_values
from contextgate.tools.templates import ByName
from contextgate.tools.toolbox import Toolbox

Obstacle = Literal["no_action", "no_arguments", "no_answer"]


@dataclass(frozen=True, slots=True)
class Recovery:
    """What `recover` made of one key. If `state` is still unresolved, `obstacle` and `message` say why.

    - `no_action`: this project does not define its action, as for keys of `execute` and a guard's `actions`.
    - `no_arguments`: a check needs a value that was not kept. `recover(inject=...)` gives injected ones, the
      same for every tenant, so call it on a tenant's view if they are one tenant's.
    - `no_answer`: the checks cannot tell, or it is too soon. `settle_s` counts from when a death is first
      seen, so an `Absent` takes two calls.
    """

    key: str
    tenant: str | None
    state: State
    obstacle: Obstacle | None = None
    message: str = ""


async def recover(runner: Runner, toolbox: Toolbox, inject: Values | None) -> list[Recovery]:
    """Go through the unresolved keys, oldest first. Those that an owner is working on are left alone."""
    ledger, supplied = toolbox.workspace.ledger, injected_values(inject)
    found = []
    for listed in reversed(await runner.store(lambda: list(ledger._unresolved()))):
        # Afresh for each, since an answer counts only for the row as it was just before the question.
        row = await runner.store(ledger._as_it_stands, listed)
        if row.state in UNRESOLVED and not (
            row.reserved or decisions.is_attended(row, ledger._process.is_gone)
        ):
            obstacle, message = await _settle(runner, toolbox.of(row.tenant), row, supplied)
            state = decisions.state_of(await runner.store(ledger._as_it_stands, row))
            recovery = Recovery(row.key, row.tenant, state)
            found.append(
                replace(recovery, obstacle=obstacle, message=message) if state in UNRESOLVED else recovery
            )
    return found


async def _settle(runner: Runner, toolbox: Toolbox, row: Row, supplied: Values) -> tuple[Obstacle, str]:
    """Ask about one key. Gives what stood in the way, should it stay unresolved."""
    name = inputs.action_of(row)
    tool = toolbox.defined.get(name or "")
    if tool is None or tool.action is None:
        cause = f"This process defines no action `{name}`." if name else "No decorated action claimed it."
        return "no_action", cause
    checks = _checks(tool).values()
    injected = {name: value for name, value in supplied.items() if name in tool.signature.injected}
    try:
        named = inputs.rebuild(tool, row, injected, [name for check in checks for name in check.names])
    except inputs.NotRebuilt as error:
        return "no_arguments", str(error)
    try:
        with inside(
            toolbox.workspace,
            Frame(None, ToolCall(toolbox, None, tool.name, tool, {}, supplied=supplied), in_check=True),
        ):
            await _call(toolbox, tool, row, named).settle(runner, row)
    except Unawaited:
        return "no_answer", f"The checks of `{name}` are async. Use `await project.arecover()`."
    except ActionError as error:
        return "no_answer", error.message
    return "no_answer", "Another caller has taken it up."


def _checks(tool: ToolSpec) -> dict[str, ByName]:
    """Those that look for an effect. A decorated action's are all functions."""
    functions = {role: check for role, check in tool.checks.items() if isinstance(check, ByName)}
    return {role: check for role, check in functions.items() if role != "precondition"}


def _call(toolbox: Toolbox, tool: ToolSpec, row: Row, named: Values) -> Call:
    checks = _checks(tool)

    def ask(role: str, **more: Any) -> Any:
        return role not in checks or checks[role]({**named, **more})

    assert tool.action
    return Call(
        lambda: None,
        precondition=lambda: False,
        postcondition=tool.postcondition(ask),
        reconcile=partial(ask, "reconcile") if "reconcile" in tool.checks else None,
        idempotency_key=row.key,
        ledger=toolbox.workspace.ledger,
        returns=tool.signature.returns,
        timing=replace(tool.action.timing or Timing(), verify_s=0),
    )

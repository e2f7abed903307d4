"""One exchange with the model: the span of the per-turn limits, and of whatever was opened for it."""

from contextlib import AsyncExitStack, ExitStack
from typing import Any

from contextgate.actions.runners import OnLoop
from contextgate.conversation import compact_error
from contextgate.errors import InvalidInput, LimitExceeded
from contextgate.runs.core import RunCore
from contextgate.runs.meter import OpenTurn


class Turn:
    """Gives a standard exit stack, which is closed when the turn ends."""

    def __init__(self, run: RunCore) -> None:
        self._run = run

    def __enter__(self) -> ExitStack:
        self._stack = ExitStack()
        self._begin(self._stack)
        return self._stack

    def __exit__(self, *exception: Any) -> None:
        self._stack.__exit__(*exception)

    async def __aenter__(self) -> AsyncExitStack:
        async with AsyncExitStack() as stack:  # a cancellation here must not leave the turn open
            await OnLoop().store(self._begin, stack)
            self._async_stack = stack.pop_all()
        return self._async_stack

    async def __aexit__(self, *exception: Any) -> None:
        await self._async_stack.__aexit__(*exception)

    def _begin(self, stack: ExitStack | AsyncExitStack) -> None:
        run = self._run
        run.start()
        if run.meter.turn:
            raise InvalidInput(
                f"Run {run.id} is already in a turn.", "End it, or `spawn` a child to go beside."
            )
        run.meter.turn = count_turn(run)
        stack.callback(run.meter.end_turn)


def count_turn(run: RunCore) -> OpenTurn:
    """Raises LimitExceeded once the run may not go on."""
    try:
        return run.meter.count_turn()
    except LimitExceeded as error:
        run.log("limit", {"error": compact_error(error)}, outcome="refused", summary=error.message)
        raise

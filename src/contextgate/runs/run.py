"""A task in progress, as its user holds it."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import AsyncExitStack, ExitStack
from dataclasses import replace
from decimal import Decimal
from functools import partial
from typing import Any, Self

from contextgate import conversation
from contextgate.actions.runners import Blocking, OnLoop, run_blocking
from contextgate.conversation import Compacted
from contextgate.errors import InvalidInput, JournalError
from contextgate.gate import Handoff
from contextgate.journal import events
from contextgate.journal.runs import Totals
from contextgate.models import Evidence
from contextgate.packets import ContextItem, ContextPacket
from contextgate.packets.build import build_packet
from contextgate.packets.gathering import PacketRequest, Subjects
from contextgate.packets.state import aread_state
from contextgate.packets.targets import Paths
from contextgate.runs import handoffs
from contextgate.runs.core import RunCore
from contextgate.runs.handoffs import H
from contextgate.schemas import strict_for_anthropic
from contextgate.tools.call import Frame, ToolCall, inside
from contextgate.tools.pipeline import execute
from contextgate.tools.reply import Reply
from contextgate.tools.spec import Format, injected_values, require_format
from contextgate.tools.toolbox import Toolbox
from contextgate.workspace import logger

State = Mapping[str, Any]


class Run:
    """One agent at work on one task. Get it from `Project.run`, `Project.resume` or `Run.spawn`.

    Inside its `with` or `async with` block, decorated functions that are called directly belong to it too.
    """

    def __init__(self, toolbox: Toolbox, core: RunCore) -> None:
        self._toolbox = toolbox
        self._core = core
        self._block = ExitStack()

    @property
    def id(self) -> str:
        return self._core.id

    @property
    def task_id(self) -> str:
        return self._core.task_id

    @property
    def role(self) -> str | None:
        return self._core.permit.role

    @property
    def tenant(self) -> str | None:
        return self._core.workspace.tenant

    def __repr__(self) -> str:
        tenant = f", tenant={self.tenant!r}" if self.tenant else ""
        return f"Run(id={self.id!r}, task_id={self.task_id!r}, role={self.role!r}{tenant})"

    def __enter__(self) -> Self:
        self._core.start()
        self._block.enter_context(inside(self._core.workspace, Frame(self._core)))
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._block.close()
        self._end(error)

    async def __aenter__(self) -> Self:
        await OnLoop().store(self._core.start)
        return self.__enter__()

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._block.close()
        await OnLoop().store(self._end, error)

    def packet(
        self,
        paths: Paths = (),
        *,
        text: str | None = None,
        state: State | None = None,
        items: Iterable[ContextItem] = (),
        token_budget: int | None = None,
        base: str | None = None,
        at: str | None = None,
        about: Subjects = (),
    ) -> ContextPacket:
        """Build and log a packet within the role's budget. It holds the handoff that this run was given."""
        return self._packet(
            PacketRequest(paths, text, at, base=base, about=about), state, state, items, token_budget
        )

    async def apacket(
        self,
        paths: Paths = (),
        *,
        text: str | None = None,
        state: State | None = None,
        items: Iterable[ContextItem] = (),
        token_budget: int | None = None,
        base: str | None = None,
        at: str | None = None,
        about: Subjects = (),
    ) -> ContextPacket:
        """Like `packet`, off the event loop. State readers may be async."""
        readings = await aread_state(state)
        request = PacketRequest(paths, text, at, base=base, about=about)
        return await OnLoop().store(self._packet, request, state, readings, items, token_budget)

    def tools(self, format: Format = "json") -> list[dict[str, Any]]:
        """The strict schemas of the role's tools, in the shape that a provider's `tools` parameter takes.

        `strict` is false for a tool with a dict or untyped parameter. Anthropic takes 20 strict tools and 16
        union-typed parameters in a request, and no recursion, so there it is true for as many as fit, writes
        first. Tools and output schemas that you add to the request count too. Bounds and patterns that a
        provider would refuse move into the description. Every call is validated in full, strict or not.
        """
        require_format(format)
        self._toolbox.warn_of_stray_rules()
        tools = self._core.permit.offered(self._toolbox.all)
        schemas = {tool: tool.schema(format) for tool in tools}
        if format == "anthropic":  # only so many may be strict, and writes need it most
            ranked = [schemas[tool] for tool in sorted(tools, key=lambda tool: not tool.writes)]
            for schema, strict in zip(
                ranked, strict_for_anthropic([each["input_schema"] for each in ranked]), strict=True
            ):
                schema["strict"] = strict
        return list(schemas.values())

    def permits(self, tool: str) -> bool:
        """Whether the role's `tools` allow this name."""
        return isinstance(tool, str) and self._core.permit.has_tool(tool)

    def turn(self) -> "Turn":
        """A block for one exchange with the model. It raises LimitExceeded once the run may not go on.

        It gives an exit stack, which is closed when the turn ends. A run has one turn at a time.
        """
        return Turn(self._core)

    def call(
        self,
        name: str,
        arguments: Mapping[str, Any] | str | None = None,
        *,
        dry_run: bool = False,
        inject: Mapping[str, Any] | None = None,
        call_id: str | None = None,
    ) -> Reply:
        """Make the call that a model asked for. A refusal or an exception comes back in the reply.

        `arguments` is a mapping or JSON text. The call is held to the role's tools, limits, the schema and
        the role's scopes. A key that is done then replays. Otherwise come rules, approval and fresh state,
        which are checked again after the precondition, under the action's lock.

        `dry_run` goes through those steps and the precondition, and reports the first refusal. It counts,
        logs, requests and runs nothing, so a key in doubt or a held lock is reported as it stands.
        """
        return run_blocking(execute(Blocking(), self._call(name, arguments, dry_run, inject, call_id)))

    async def acall(
        self,
        name: str,
        arguments: Mapping[str, Any] | str | None = None,
        *,
        dry_run: bool = False,
        inject: Mapping[str, Any] | None = None,
        call_id: str | None = None,
    ) -> Reply:
        """Like `call`, for async tools too. Each call of a sync tool has a thread of its own."""
        return await execute(OnLoop(), self._call(name, arguments, dry_run, inject, call_id))

    def handoff(
        self,
        cls: type[H],
        output: object,
        *,
        base: str | None = None,
        accept: Iterable[str] = (),
        evidence: Evidence | None = None,
    ) -> H:
        """Parse a model's output as `cls`, take it through the gate and log it, or raise HandoffRejected.

        `output` is text, a mapping or a model. Unless `evidence` is set here or in `[gate]`, a binding record
        must have been delivered in this run, by a packet or by `read_record`.
        """
        self._core.start()
        return handoffs.hand_off(self._core, cls, output, base=base, accept=accept, evidence=evidence)

    async def ahandoff(
        self,
        cls: type[H],
        output: object,
        *,
        base: str | None = None,
        accept: Iterable[str] = (),
        evidence: Evidence | None = None,
    ) -> H:
        """Like `handoff`, off the event loop."""
        hand_off = partial(self.handoff, cls, output, base=base, accept=accept, evidence=evidence)
        return await OnLoop().store(hand_off)

    def spawn(self, role: str, *, handoff: Handoff | None = None) -> "Run":
        """A child in another role. It knows only the handoff, and spends this run's allowance.

        Its packet holds every record cited along the chain of handoffs, and is by default for the handoff's
        `files_changed`. It inherits this run's tenant and injected values.
        """
        if not isinstance(handoff, Handoff | None):
            raise InvalidInput(
                f"`handoff` is a {type(handoff).__name__}.", "Give what `run.handoff` returned."
            )
        child = self._core.child(role)
        child.handoff, child.brief = handoff, partial(handoffs.briefing, self._core, handoff)
        return Run(self._toolbox, child)

    def usage(
        self,
        input_tokens: int | None = 0,
        output_tokens: int | None = 0,
        *,
        cached_tokens: int | None = 0,
        cost: float | Decimal | None = 0,
        model: str | None = None,
    ) -> Totals:
        """Record one model request, and give the totals so far. `cached_tokens` is part of `input_tokens`.

        With no amounts, it only reads the totals.
        """
        used = _amounts(
            input_tokens=input_tokens, output_tokens=output_tokens, cached_tokens=cached_tokens, cost=cost
        )
        core = self._core
        if not any(used.values()):
            return core.totals()
        core.start()
        tokens = used["input_tokens"] + used["output_tokens"]
        totals = core.meter.spend(tokens, used["cached_tokens"], used["cost"])
        summary = "{input_tokens} tokens in ({cached_tokens} cached), {output_tokens} out, cost {cost:g}"
        core.log_event(events.Usage(**used, model=model and str(model)), summary=summary.format_map(used))
        return totals

    async def ausage(
        self,
        input_tokens: int | None = 0,
        output_tokens: int | None = 0,
        *,
        cached_tokens: int | None = 0,
        cost: float | Decimal | None = 0,
        model: str | None = None,
    ) -> Totals:
        """Like `usage`, off the event loop."""
        record = partial(self.usage, cached_tokens=cached_tokens, cost=cost, model=model)
        return await OnLoop().store(record, input_tokens, output_tokens)

    def compact(self, messages: Sequence[dict[str, Any]], *, budget: int, **options: Any) -> Compacted:
        """`contextgate.compact` with the project's token counter, and logged if it cut anything."""
        options.setdefault("count_tokens", self._core.workspace.count_tokens)
        return self._logged(conversation.compact(messages, budget=budget, **options))

    async def acompact(self, messages: Sequence[dict[str, Any]], *, budget: int, **options: Any) -> Compacted:
        """Like `compact`. `summarize` may be async."""
        options.setdefault("count_tokens", self._core.workspace.count_tokens)
        return await OnLoop().store(
            self._logged, await conversation.acompact(messages, budget=budget, **options)
        )

    def _call(
        self, name: str, arguments: object, dry_run: bool, inject: State | None, call_id: str | None
    ) -> ToolCall:
        core, toolbox = self._core, self._toolbox
        tool = toolbox.all.get(name) if isinstance(name, str) else None
        is_builtin = tool is not None and name not in toolbox.defined
        return ToolCall(
            toolbox,
            core,
            name,
            tool,
            arguments,
            id=call_id,
            turn=core.meter.turn,
            supplied=core.injected,
            injected={"run": core} if is_builtin else injected_values(inject),
            is_dry=dry_run,
        )

    def _packet(
        self,
        request: PacketRequest,
        readers: State | None,
        readings: State | None,
        items: Iterable[ContextItem],
        token_budget: int | None,
    ) -> ContextPacket:
        core = self._core
        core.start()
        context = core.context()
        packet = build_packet(
            core.workspace,
            core.task_id,
            replace(
                request, places=request.places or context.get("paths", ()), records=context.get("records", ())
            ),
            state=readings,
            items=[
                *(items if isinstance(items, Iterable) else [items]),
                *handoffs.handoff_items(core, context),
            ],
            token_budget=core.permit.token_budget if token_budget is None else token_budget,
            run_id=core.id,
        )
        core.packet, core.base = packet, request.base or None
        core.readers.update(readers or {})
        core.note_shown([item.receipt for item in packet.items], packet.state, packet.id)
        return packet

    def _logged(self, compacted: Compacted) -> Compacted:
        if compacted.changed:
            self._core.start()
            before, after = compacted.tokens_before, compacted.tokens_after
            self._core.log_event(events.Compaction.of(compacted), summary=f"{before} tokens down to {after}")
        return compacted

    def _end(self, error: BaseException | None) -> None:
        try:
            self._core.end(error)
        except JournalError as failure:  # it must not hide what the block returned or raised
            logger.warning("The end of run %s was not logged. %s", self.id, failure)


class Turn:
    """One exchange with the model. It gives a standard exit stack, which is closed when the turn ends."""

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
        run.meter.turn = run.begin_turn()
        stack.callback(run.meter.end_turn)


def _amounts(**given: Any) -> dict[str, Any]:
    """Providers give None for what they did not count, and price lists give Decimals."""
    amounts = {}
    for name, value in given.items():
        amount = 0 if value is None else float(value) if isinstance(value, Decimal) else value
        kinds, kind = ((int, float), "a number") if name == "cost" else ((int,), "a whole number")
        if type(amount) not in kinds or not 0 <= amount < 1e15:
            raise InvalidInput(f"`{name}` is {value!r:.80}.", f"Give {kind} of 0 or more.")
        amounts[name] = amount
    return amounts

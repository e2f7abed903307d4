"""contextgate for pydantic-ai: `Agent(model, capabilities=[Guard(run)])`."""

import traceback
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

from contextgate.actions.runners import OnLoop
from contextgate.errors import ContextGateError, InvalidCall, InvalidInput, missing_extra
from contextgate.integrations._guard import BaseGuard
from contextgate.journal.approvals import Approval
from contextgate.runs.bridge import Bridge, result_of
from contextgate.schemas import Schema
from contextgate.tools import pipeline
from contextgate.tools.call import Answer, ControlFlow, ToolCall, current
from contextgate.tools.signatures import parse_arguments
from contextgate.values import unpacked

try:
    from pydantic_ai import DeferredToolRequests, DeferredToolResults, RunContext, Tool, exceptions
    from pydantic_ai.agent import AgentRunResult
    from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering, WrapToolExecuteHandler
    from pydantic_ai.messages import ModelResponse, ToolCallPart, ToolReturnPart
    from pydantic_ai.models import ModelRequestContext
    from pydantic_ai.output import OutputContext
    from pydantic_ai.tools import ToolDefinition
    from pydantic_ai.toolsets import (
        AbstractToolset,
        ApprovalRequiredToolset,
        FunctionToolset,
        ToolsetTool,
        WrapperToolset,
    )
except ImportError as error:
    raise missing_extra("pydantic-ai", "The pydantic-ai adapter") from error

__all__ = ["Guard"]

_APPROVER = "pydantic-ai"
_RECHECK = {"contextgate": "recheck"}
_CONTROL_FLOW = (
    exceptions.AgentRunError,
    exceptions.ApprovalRequired,
    exceptions.CallDeferred,
    exceptions.ModelRetry,
    exceptions.SkipToolExecution,
    exceptions.ToolRetryError,
)


class Guard(BaseGuard, AbstractCapability[Any]):
    """A capability that gives an agent the run's packet, guards its tool calls and gates its output.

    - pydantic-ai checks a call's arguments first. A bad call is not logged or counted, and the tool's own
      `retries` bound it. The agent's `retries` also bound those of a rejected output.
    - It refuses a tool that has the name of a built-in one. Decorate yours, and it takes that one's place.
    - If a tool that is no function, such as an MCP server's, is under a `WrapperToolset` of your own, that
      wrapper's retries and edits are unseen. For an action, `strict` raises before the model is asked.
    """

    _control_flow = ControlFlow(
        passes=_CONTROL_FLOW,
        pauses=(exceptions.ApprovalRequired,),
        is_hold_up=lambda error: isinstance(error, exceptions.ModelRetry),
    )
    __eq__ = object.__eq__  # the base compares its own fields, which are alike for any two runs
    __hash__ = object.__hash__

    def recheck(self, requests: DeferredToolRequests) -> DeferredToolResults:
        """Results that leave each paused call to the journal: it runs, is refused, or pauses again."""
        ours = [id for id, metadata in requests.metadata.items() if "approval_id" in metadata]
        return DeferredToolResults(
            approvals=dict.fromkeys(ours, True), metadata=dict.fromkeys(ours, _RECHECK)
        )

    @classmethod
    def get_serialization_name(cls) -> None:
        return None

    def get_ordering(self) -> CapabilityOrdering:
        return CapabilityOrdering(position="innermost")

    def get_wrapper_toolset(self, toolset: AbstractToolset[Any]) -> AbstractToolset[Any]:
        return _GuardedToolset(toolset, self._bridge, self._schemas, self._latest)

    @cached_property
    def _schemas(self) -> dict[str, Schema]:
        """The whole schema of each tool that `_GuardedToolset` serves."""
        return {}

    @cached_property
    def _latest(self) -> list["_GuardedToolset"]:
        """Holds the toolset of the current step. pydantic-ai makes copies of the one that it is given."""
        return []

    @cached_property
    def _validated(self) -> dict[str, dict[str, Any]]:
        """The arguments of each approved call, by its id, before another capability edits them."""
        return {}

    def get_instructions(self) -> Any:
        async def packet() -> str:
            return await self._bridge.packet_text(OnLoop())

        return packet

    def get_toolset(self) -> FunctionToolset[Any]:
        tools = self._bridge.builtins()
        return FunctionToolset(
            [Tool.from_schema(tool.function, tool.name, tool.description, tool.schema) for tool in tools],
            id="contextgate",
        )

    async def before_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        tools = request_context.model_request_parameters.function_tools
        schemas = {tool.name: tool.parameters_json_schema for tool in tools} | self._schemas
        await OnLoop().store(self._bridge.tools.note, schemas)
        parts = (part for message in request_context.messages for part in message.parts)
        answered = {part.tool_call_id for part in parts if isinstance(part, ToolReturnPart)}
        await OnLoop().store(self._bridge.begin_step, answered, partial(_rejection, ctx))
        return request_context

    async def after_model_request(
        self, ctx: RunContext[Any], *, request_context: ModelRequestContext, response: ModelResponse
    ) -> ModelResponse:
        used = response.usage
        await self._bridge.run.ausage(
            used.input_tokens,
            used.output_tokens,
            cached_tokens=used.cache_read_tokens,
            cost=used.cost,
            model=response.model_name,
        )
        return response

    async def before_tool_validate(
        self, ctx: RunContext[Any], *, call: ToolCallPart, tool_def: ToolDefinition, args: Any
    ) -> Any:
        """Add the injected values, which the tool's validator still asks for."""
        name, bridge = call.tool_name, self._bridge
        schema = self._schemas.get(name, tool_def.parameters_json_schema)
        if not (hidden := bridge.hidden(name, schema)):
            return args
        try:
            given = parse_arguments(name, args)
            if not given.keys().isdisjoint(hidden):
                raise InvalidCall(
                    f"`{name}` has no argument `{min(given.keys() & hidden)}`.", "Call it again without."
                )
            return given | bridge.values_for(name, schema)
        except ContextGateError as error:
            refused = bridge.tool_call(name, args, schema, call.tool_call_id)
            refused.refusal = error
        raise exceptions.ToolFailed((await pipeline.execute(OnLoop(), refused)).text)

    async def after_tool_validate(
        self, ctx: RunContext[Any], *, call: ToolCallPart, tool_def: ToolDefinition, args: dict[str, Any]
    ) -> dict[str, Any]:
        if ctx.tool_call_approved:
            self._validated[call.tool_call_id] = dict(args)
        return args

    async def wrap_tool_execute(
        self,
        ctx: RunContext[Any],
        *,
        call: ToolCallPart,
        tool_def: ToolDefinition,
        args: dict[str, Any],
        handler: WrapToolExecuteHandler,
    ) -> Any:
        async def invoke() -> Any:
            return await handler(args)

        name, id = call.tool_name, call.tool_call_id
        schema = self._schemas.get(name, tool_def.parameters_json_schema)
        made = self._bridge.tool_call(
            name,
            _as_shown(self._bridge, name, args, schema),
            schema,
            id,
            consult=partial(self._consult, ctx, id),
            find_tool=partial(self._latest[0].find, ctx) if self._latest else None,
            is_relayed=name in self._schemas,
            is_edited=self._validated.get(id, args) != args,
        )
        reply = await self._bridge.execute(OnLoop(), made, invoke)
        if not reply.ok:
            raise exceptions.ToolFailed(reply.text)
        return result_of(reply)

    async def after_output_process(
        self, ctx: RunContext[Any], *, output_context: OutputContext, output: Any
    ) -> Any:
        if not ctx.partial_output and (rejection := await OnLoop().store(self._bridge.gate, output)):
            raise exceptions.ModelRetry(self._bridge.feedback(rejection, is_last=ctx.last_attempt))
        return output

    async def after_run(self, ctx: RunContext[Any], *, result: AgentRunResult[Any]) -> AgentRunResult[Any]:
        self._bridge.tell_job("paused" if isinstance(result.output, DeferredToolRequests) else "going")
        return result

    def _consult(
        self, ctx: RunContext[Any], call_id: str, approval: Approval, may_be_yes: bool
    ) -> Answer | None:
        if may_be_yes and ctx.tool_call_approved and ctx.tool_call_metadata != _RECHECK:
            return Answer(True, _APPROVER)
        if approval.state == "pending":
            self._bridge.pause(call_id, approval.id)
            raise exceptions.ApprovalRequired({"approval_id": approval.id, "rule": approval.rule})
        return None


@dataclass
class _GuardedToolset(WrapperToolset[Any]):
    """Hides injected parameters, and has each call checked again as near to its tool as it can."""

    bridge: Bridge
    schemas: dict[str, Schema]
    latest: list["_GuardedToolset"]

    async def get_tools(self, ctx: RunContext[Any]) -> dict[str, ToolsetTool[Any]]:
        bridge, tools = self.bridge, dict(await super().get_tools(ctx))
        self.latest[:] = [self]
        for name, tool in tools.items():
            schema = self.schemas[name] = tool.tool_def.parameters_json_schema
            call_func, wrappers = _route(self.wrapped, tool)
            bridge.tools.require_own_name(
                name, schema, getattr(getattr(call_func, "__self__", None), "function", None)
            )
            if (
                wrappers
                and not call_func
                and bridge.tools.is_strict
                and bridge.tools.spec(name, schema).action
            ):
                raise InvalidInput(
                    f"`{name}` lies under {type(wrappers[0]).__name__}, which could retry or edit it unseen.",
                    "Make that wrapper a capability, or turn `strict` off.",
                )
            if (shown := bridge.schema_for_model(name, schema)) is not schema:
                tools[name] = replace(tool, tool_def=replace(tool.tool_def, parameters_json_schema=shown))
        return tools

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]
    ) -> Any:
        call = current(self.bridge.toolbox.workspace).call
        if call and call.is_relayed and call.id == ctx.tool_call_id:
            return await self._relay(call, name, tool_args, ctx, tool)
        # Another toolset has called this one by itself, without the capabilities' hooks.
        schema, find = self.schemas[name], partial(self.find, ctx)
        arguments = _as_shown(self.bridge, name, tool_args, schema)
        call = self.bridge.tool_call(
            name, arguments, schema, ctx.tool_call_id, find_tool=find, is_relayed=True
        )
        reply = await self.bridge.execute(
            OnLoop(), call, partial(self._relay, call, name, tool_args, ctx, tool)
        )
        if not reply.ok:
            raise exceptions.ToolFailed(reply.text)
        return reply.value

    async def _relay(
        self, call: ToolCall, name: str, given: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]
    ) -> Any:
        """A function is reached below every toolset. Any other tool is reached here, above them."""
        schema = self.schemas[name]
        call_func, wrappers = _route(self.wrapped, tool)

        def proceed(arguments: dict[str, Any], invoke: Callable[[], Any]) -> Any:
            known = {*given, *schema.get("properties", ())}  # what a toolset adds is the program's own
            shown = _as_shown(
                self.bridge, name, {key: arguments[key] for key in arguments if key in known}, schema
            )
            return self.bridge.proceed(OnLoop(), call, name, shown, schema, invoke)

        async def at_function(arguments: dict[str, Any], context: RunContext[Any]) -> Any:
            return await proceed(arguments, partial(call_func, arguments, context))

        async def through_toolsets() -> Any:
            try:
                return await self.wrapped.call_tool(name, given, ctx, tool)
            except exceptions.ApprovalRequired as pause:
                *_, (origin, _) = traceback.walk_tb(pause.__traceback__)
                call.found.did_not_run = (
                    not wrappers and origin.f_code is ApprovalRequiredToolset.call_tool.__code__
                )
                raise

        if call_func:
            return await self.wrapped.call_tool(name, given, ctx, _with_function(tool, at_function))
        return await proceed(given, through_toolsets)

    def find(self, ctx: RunContext[Any], name: str) -> tuple[Schema, Callable[[dict[str, Any]], Any]] | None:
        async def run(arguments: dict[str, Any]) -> Any:
            tool = (await self.wrapped.get_tools(ctx))[name]
            valid = tool.args_validator.validate_python(arguments)
            return await self.wrapped.call_tool(
                name, valid, replace(ctx, tool_name=name, tool_call_approved=False), tool
            )

        return (self.schemas[name], run) if name in self.schemas else None


def _route(toolset: Any, tool: Any) -> tuple[Any, list[Any]]:
    """What calls a tool's function, if it has one, and the program's own toolsets on the way to it."""
    wrappers = []
    while True:
        if isinstance(toolset, WrapperToolset):
            wrappers += [] if type(toolset).call_tool.__module__.startswith("pydantic_ai.") else [toolset]
            toolset = toolset.wrapped
        elif source := getattr(tool, "source_tool", None):  # of a combined toolset
            toolset, tool = tool.source_toolset, source
        else:
            return getattr(tool, "call_func", None), wrappers


def _with_function(tool: Any, call_func: Callable[..., Any]) -> Any:
    if source := getattr(tool, "source_tool", None):
        return replace(tool, source_tool=_with_function(source, call_func))
    return replace(tool, call_func=call_func)


def _as_shown(bridge: Bridge, tool: str, args: dict[str, Any], schema: Schema) -> Any:
    """The model's arguments. If it was shown the fields of a tool's only parameter, rules name those."""
    hidden = bridge.hidden(tool, schema)
    args = {name: value for name, value in args.items() if name not in hidden}
    if len(args) != 1 or bridge.is_decorated(tool):
        return args
    ((name, value),) = args.items()
    is_spread = name not in schema.get("properties", {}) and not schema.get("additionalProperties")
    fields = unpacked(value)
    return fields if is_spread and isinstance(fields, dict) else args


def _rejection(ctx: RunContext[Any], tool: str, call_id: str) -> Answer | None:
    for part in (part for message in reversed(ctx.messages) for part in message.parts):
        if isinstance(part, ToolReturnPart) and part.tool_call_id == call_id:
            return Answer(False, _APPROVER, str(part.content)) if part.outcome == "denied" else None
    return None

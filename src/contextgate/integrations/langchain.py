"""contextgate for LangChain and LangGraph: `create_agent(model, middleware=[Guard(run)])`."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, fields
from functools import partial
from itertools import count
from typing import Any

from pydantic import BaseModel, ValidationError

from contextgate.actions.runners import Blocking, OnLoop, Runner, run_blocking
from contextgate.conversation import compact_error
from contextgate.errors import ContextGateError, missing_extra
from contextgate.integrations._guard import BaseGuard
from contextgate.journal.approvals import Approval
from contextgate.runs.bridge import Bridge
from contextgate.schemas import Schema, short_errors
from contextgate.tools.call import Answer, ArgumentsRejected, ControlFlow
from contextgate.tools.foreign import ToolError, parameter_names
from contextgate.values import as_text, plain

try:
    from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse, hook_config
    from langchain.agents.middleware.types import ToolCallRequest
    from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage
    from langchain_core.tools import BaseTool, StructuredTool
    from langgraph import errors as langgraph_errors
    from langgraph.errors import GraphBubbleUp, GraphInterrupt
    from langgraph.types import interrupt
except ImportError as error:
    raise missing_extra("langchain", "The LangChain adapter") from error

__all__ = ["Guard"]

_APPROVER = "langchain"
_EDITS = "hitl_edited_tool_calls"  # where HumanInTheLoopMiddleware keeps the edits that it has yet to apply
_DOORS = ("invoke", "ainvoke")


class Guard(BaseGuard, AgentMiddleware[Any, Any, Any]):
    """Middleware that gives an agent the run's packet, guards its tool calls and gates its output.

    A pause has the form that `HumanInTheLoopMiddleware` uses, with one interrupt for each call. On resuming,
    LangGraph runs an interrupted tool again from its first line, and an action that it had finished replays.

    If later middleware runs a tool by itself, and not through its handler, its retries and edits are unseen.
    Once that has happened to an action, `strict` refuses further calls. Without `strict`, it is warned of.
    """

    _control_flow = ControlFlow(
        passes=(GraphBubbleUp,), pauses=(GraphInterrupt,), is_hold_up=lambda error: _is_invalid_resume(error)
    )

    @property
    def tools(self) -> list[BaseTool]:  # type: ignore[override]
        return [
            StructuredTool(
                name=tool.name, description=tool.description, args_schema=tool.schema, func=tool.function
            )
            for tool in self._bridge.builtins()
        ]

    def wrap_model_call(self, request: ModelRequest[Any], handler: Callable[[Any], Any]) -> Any:
        response = handler(run_blocking(self._begin_step(Blocking(), request)))
        self._end_step(response)
        return response

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[Any], Awaitable[Any]]
    ) -> Any:
        response = await handler(await self._begin_step(OnLoop(), request))
        await OnLoop().store(self._end_step, response)
        return response

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Any]) -> Any:
        call = _Call(self._bridge, request)
        return run_blocking(call.make(Blocking(), lambda: call.keep(handler(call.request))))

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Any]]
    ) -> Any:
        async def invoke() -> Any:
            return call.keep(await handler(call.request))

        call = _Call(self._bridge, request)
        return await call.make(OnLoop(), invoke)

    @hook_config(can_jump_to=["model"])
    def after_agent(self, state: Any, runtime: object) -> dict[str, Any] | None:
        output = state.get("structured_response")
        rejection = self._bridge.gate(state["messages"][-1].text if output is None else output)
        if rejection is None:
            return None
        feedback = HumanMessage(self._bridge.feedback(rejection))
        return {"messages": [feedback], "structured_response": None, "jump_to": "model"}

    @hook_config(can_jump_to=["model"])
    async def aafter_agent(self, state: Any, runtime: object) -> dict[str, Any] | None:
        return await OnLoop().store(self.after_agent, state, runtime)

    async def _begin_step(self, runner: Runner, request: ModelRequest[Any]) -> ModelRequest[Any]:
        tools = {tool.name: tool for tool in request.tools if isinstance(tool, BaseTool)}
        schemas = {name: _schema(tool) for name, tool in tools.items()}
        await runner.store(self._bridge.tools.note, schemas)
        shown = [
            self._for_model(tool, schemas[tool.name]) if isinstance(tool, BaseTool) else tool
            for tool in request.tools
        ]
        answered = {each.tool_call_id for each in request.messages if isinstance(each, ToolMessage)}
        await runner.store(self._bridge.begin_step, answered)
        packet = await self._bridge.packet_text(runner)
        system = request.system_message or SystemMessage("")
        if isinstance(system.content, str):
            content: object = f"{system.content}\n\n{packet}".lstrip("\n")
        else:
            content = [*system.content, {"type": "text", "text": packet}]
        return request.override(system_message=system.model_copy(update={"content": content}), tools=shown)

    def _for_model(self, tool: BaseTool, schema: Schema) -> BaseTool:
        for function in ("func", "coroutine"):
            self._bridge.tools.require_own_name(tool.name, schema, getattr(tool, function, None))
        shown = self._bridge.schema_for_model(tool.name, schema)
        if shown is schema:
            return tool
        return StructuredTool(
            name=tool.name,
            description=tool.description,
            args_schema=shown,
            metadata=tool.metadata,
            extras=tool.extras,
        )

    def _end_step(self, response: ModelResponse[Any]) -> None:
        self._bridge.tell_job("unfinished")  # middleware is not told when another node interrupts the graph
        for message in response.result:
            if isinstance(message, AIMessage) and (used := message.usage_metadata):
                self._bridge.run.usage(
                    used["input_tokens"],
                    used["output_tokens"],
                    cached_tokens=used.get("input_token_details", {}).get("cache_read"),
                    model=message.response_metadata.get("model_name"),
                )


@dataclass
class _GuardedRequest(ToolCallRequest):
    """A request whose tool is guarded, also if later middleware puts another in its place."""

    guard: Callable[[BaseTool], BaseTool]

    def __post_init__(self) -> None:
        object.__setattr__(self, "tool", self.tool and self.guard(self.tool))


class _Call:
    """One tool call. It is checked again in the tool's `invoke`, so the order of middleware does not matter.

    The log and the ledger see only a result's content, so the whole result is kept here.
    """

    def __init__(self, bridge: Bridge, request: ToolCallRequest) -> None:
        self._bridge, self._made = bridge, request.tool_call
        self._result: Any = None
        self._config = getattr(request.runtime, "config", {})
        self._guarded: list[BaseTool] = []
        name, arguments, id = self._made["name"], self._made["args"], self._made["id"]
        edit = request.state.get(_EDITS, {}).get(id) if isinstance(request.state, dict) else None
        if edit and edit["name"] == name:
            arguments = edit["args"]
        self._tools = {tool.name: tool for tool in getattr(request.runtime, "tools", ())}
        bridge.toolbox.foreign.update(self._tools)
        self._call = bridge.tool_call(
            name,
            arguments,
            _schema(request.tool),
            id,
            consult=partial(_consult, bridge, id),
            find_tool=self._find,
            is_relayed=True,
        )
        given = {each.name: getattr(request, each.name) for each in fields(ToolCallRequest)}
        self.request = _GuardedRequest(**given, guard=self._guard)

    async def make(self, runner: Runner, invoke: Callable[[], Any]) -> Any:
        self._is_async = isinstance(runner, OnLoop)
        reply = await self._bridge.execute(runner, self._call, invoke)
        if reply.error and _is_invalid_resume(reply.error):
            raise reply.error  # LangGraph lets the person answer again
        if not reply.ok:
            return self._message(reply.text, "error")
        if self._result is None:
            return self._replay(reply.text if isinstance(reply.value, str) else reply.value)
        if isinstance(self._result, ToolMessage) and isinstance(reply.value, str):
            return self._result.model_copy(update={"content": reply.text})
        return self._result

    def keep(self, result: Any) -> Any:
        self._result, found = result, self._call.found
        if not found.arrived:  # HumanInTheLoopMiddleware answers in the tool's place when a person declines
            answers = getattr(self._config.get("configurable", {}).get("__pregel_scratchpad"), "resume", None)
            last = answers[-1] if answers else None
            found.did_not_run = isinstance(last, dict) and last.get("type") in ("reject", "respond")
        return _content(result)

    def _find(self, name: str) -> tuple[Schema, Callable[[dict[str, Any]], Any]] | None:
        if (tool := self._tools.get(name)) is None:
            return None

        def as_call(arguments: dict[str, Any]) -> Any:  # only then does a failure come back marked as one
            return {"type": "tool_call", "name": name, "args": arguments, "id": "contextgate"}

        async def on_loop(arguments: dict[str, Any]) -> Any:
            return _content(await tool.ainvoke(as_call(arguments)))

        return _schema(tool), on_loop if self._is_async else lambda given: _content(
            tool.invoke(as_call(given))
        )

    def _guard(self, tool: BaseTool) -> BaseTool:
        """A copy of the tool whose calls go through the guards to the tool itself."""
        if any(tool is each for each in self._guarded):
            return tool
        if "invoke" in vars(tool) and self._guarded:  # middleware has made a changed copy of ours
            tool = tool.model_copy()
            for door in _DOORS:
                vars(tool).pop(door, None)

        def invoke(call: Any, config: Any = None, **options: Any) -> Any:
            return run_blocking(
                self._enter(Blocking(), tool, call, partial(tool.invoke, config=config, **options))
            )

        async def ainvoke(call: Any, config: Any = None, **options: Any) -> Any:
            return await self._enter(OnLoop(), tool, call, partial(tool.ainvoke, config=config, **options))

        guarded = tool.model_copy()
        vars(guarded).update(invoke=invoke, ainvoke=ainvoke)
        self._guarded.append(guarded)
        return guarded

    async def _enter(self, runner: Runner, tool: BaseTool, call: Any, run: Callable[[Any], Any]) -> Any:
        """`call` is LangGraph's tool call, or the bare arguments if middleware runs the tool itself."""
        is_bare = call.get("type") != "tool_call"
        given, schema, results = call if is_bare else call["args"], _schema(tool), []
        unshown = _unshown(tool, schema)
        arguments = {name: value for name, value in given.items() if name not in unshown}

        def start() -> Any:
            supplied = self._bridge.values_for(tool.name, schema, unshown - given.keys())
            _require_valid(tool, arguments | supplied)
            return run(given | supplied if is_bare else call | {"args": given | supplied})

        def finish(result: Any) -> Any:
            results.append(result)
            return result if is_bare else _content(result)

        async def on_loop() -> Any:
            return finish(await start())

        invoke = on_loop if isinstance(runner, OnLoop) else lambda: finish(start())
        try:
            value = await self._bridge.proceed(runner, self._call, tool.name, arguments, schema, invoke)
        except (ContextGateError, ToolError) as error:  # as a result, since trying it again cannot help
            if is_bare:
                raise
            return (
                results[-1]
                if isinstance(error, ToolError) and results
                else self._message(compact_error(error), "error")
            )
        if results or is_bare:
            return results[-1] if results else value
        return self._replay(value)

    def _replay(self, value: Any) -> ToolMessage:
        return self._message(value if isinstance(value, list) else as_text(plain(value)), "success")

    def _message(self, content: Any, status: str) -> ToolMessage:
        return ToolMessage(content, name=self._made["name"], tool_call_id=self._made["id"], status=status)


def _is_invalid_resume(error: Exception) -> bool:
    return hasattr(langgraph_errors, "is_invalid_resume") and langgraph_errors.is_invalid_resume(error)


def _content(result: Any) -> Any:
    if isinstance(result, ToolMessage) and result.status == "error":
        raise ToolError(result.text)
    return result.content if isinstance(result, ToolMessage) else "The tool updated the agent's state."


def _require_valid(tool: BaseTool, arguments: dict[str, Any]) -> None:
    """LangChain reports bad arguments like any failure, which would leave the key in doubt."""
    model = tool.tool_call_schema
    if isinstance(model, type) and issubclass(model, BaseModel):
        try:
            model.model_validate(arguments)
        except ValidationError as error:
            faults = short_errors(error, dict.fromkeys(model.model_fields))
            raise ArgumentsRejected(f"The arguments do not fit. {faults}", "Call it again.") from None


def _schema(tool: BaseTool | None) -> Schema:
    model: Any = tool.tool_call_schema if tool else {}
    if isinstance(model, dict):
        return model
    schema: Schema = model.model_json_schema() if issubclass(model, BaseModel) else model.schema()
    return schema


def _unshown(tool: BaseTool, schema: Schema) -> set[str]:
    """The parameters that LangChain keeps from the model, such as a ToolRuntime."""
    return {*getattr(tool.args_schema, "model_fields", ()), *getattr(tool, "_injected_args_keys", ())} - {
        *parameter_names(schema)
    }


def _consult(bridge: Bridge, call_id: str | None, approval: Approval, may_be_yes: bool) -> Answer | None:
    """Pause as HumanInTheLoopMiddleware does, so that its clients work. An unclear answer pauses again."""
    # LangGraph matches answers to interrupts by position, so one that got none must not be made again.
    asked = f"{call_id} {approval.id}"
    if approval.state != "pending" and bridge.was_answered(asked):
        return None
    description = f"Approval {approval.id} is needed under {approval.rule}."
    question = {
        "action_requests": [{"name": approval.tool, "args": approval.arguments, "description": description}],
        "review_configs": [{"action_name": approval.tool, "allowed_decisions": ["approve", "reject"]}],
        "approval_id": approval.id,
        "tool_call_id": call_id,
    }
    for position in count():
        try:
            resumed_with = interrupt(question)
        except GraphInterrupt:
            if approval.state == "pending":
                bridge.pause(call_id or "", approval.id)
                raise
            bridge.note_answered(asked)
            break
        match resumed_with:
            case {"decisions": [{"type": "reject"} as decision]}:
                return Answer(False, _APPROVER, decision.get("message", ""))
            case {"decisions": [{"type": "approve"} as decision]}:
                if not may_be_yes:  # it was for another approval, and LangGraph will give it again each time
                    bridge.note_answered(f"{asked} {position}")
                elif not bridge.was_answered(f"{asked} {position}"):
                    return Answer(True, _APPROVER, decision.get("message", ""))
    return None

"""contextgate for the OpenAI Agents SDK: `await Guard(run).run(agent, prompt)` in place of `Runner.run`."""

import copy
import inspect
import weakref
from collections.abc import Callable
from contextvars import ContextVar
from functools import partial
from typing import Any

from contextgate.actions.runners import Blocking, OnLoop, Runner, run_blocking
from contextgate.conversation import compact_error
from contextgate.errors import HandoffRejected, InvalidInput, MissingExtra, missing_extra
from contextgate.integrations._guard import BaseGuard
from contextgate.runs.bridge import Bridge, Builtin, result_of
from contextgate.schemas import Schema
from contextgate.tools.authorization import denied
from contextgate.tools.call import Answer, ArgumentsRejected
from contextgate.tools.conditions import contents
from contextgate.tools.foreign import ToolError, typed
from contextgate.tools.signatures import Signature, parse_arguments
from contextgate.values import as_text, canonical, plain
from contextgate.workspace import logger

try:
    import agents
    from agents import Agent, FunctionTool, RunContextWrapper, RunResult, RunState, Tool
    from agents.tool import set_function_tool_failure_error_function
    from agents.tool_context import ToolContext
except ImportError as error:
    raise missing_extra("openai-agents", "The OpenAI Agents SDK adapter") from error

__all__ = ["Guard"]

_APPROVER = "openai-agents"
_LAST_TESTED = "0.28.*"
_mcp_failures: ContextVar[list[object]] = ContextVar("contextgate_mcp_failures")
_Input = str | list[agents.TResponseInputItem] | RunState[Any]


class Guard(BaseGuard):
    """Runs an agent with the run's packet, guards its tool calls and gates its output.

    - A tool that is no function tool is offered, with a warning, if the role allows its name. Under `strict`,
      `reads` must list it.
    - Do not list `agent.as_tool(...)` in `actions`: if that agent pauses, the ledger takes it for an answer.
    - An action on an MCP server with `max_retry_attempts` is refused, unless `provider_deduplicates` is set.
    - `always_approve` approves every later call of that tool, unless its key or `fingerprint` names an
      injected value.
    - A tool whose key, resource or rules use a `ToolContext` does not pause, and nor does one whose injected
      values have changed since the question: the model gets `error[approval_pending]`. A `RunContextWrapper`
      pauses as usual.
    - Under `Runner.run_streamed`, a rejected output raises `OutputGuardrailTripwireTriggered`, with no retry.
    - Resuming a `RunState`, `handoff(...)` objects and tools with an output schema rely on private names of
      the SDK. With a release that lacks one, that feature raises `MissingExtra` before any tool of it runs.
    """

    async def run(self, agent: Agent[Any], input: _Input, **options: Any) -> RunResult:
        """`Runner.run` on the guarded agent, and again with the reason if the gate rejects its output."""
        return await self._run(OnLoop(), agents.Runner.run, agent, input, options)

    def run_sync(self, agent: Agent[Any], input: _Input, **options: Any) -> RunResult:
        """Like `run`, outside an event loop."""
        return run_blocking(self._run(Blocking(), agents.Runner.run_sync, agent, input, options))

    def wrap(self, agent: Agent[Any]) -> Agent[Any]:
        """A guarded copy of the agent and of those it hands off to, for `RunState` and for streaming."""
        if not isinstance(agent, Agent):
            raise InvalidInput(f"{agent!r:.80} is not an agent.", "Give an `agents.Agent` first.")
        return _guarded_agent(self._bridge, agent, {})

    def recheck(self, state: RunState[Any]) -> RunState[Any]:
        """Put the journal's answers into a paused state, where it has none. `run` does this itself."""
        agent = _private(state, "_current_agent", "check that a paused agent is guarded")
        answers = _private(state, "_context", "read a paused agent's approvals")
        if _bridge_of(agent) is not self._bridge or answers is None:
            raise InvalidInput(
                "This RunState holds an agent that is not under this guard.",
                "Load it with `RunState.from_string(guard.wrap(agent), state.to_string())`.",
            )
        awaited = self._bridge.awaited()
        for item in state.get_interruptions():
            call_id = item.call_id or ""
            approval = awaited.get(call_id)
            if approval is None or answers.is_tool_approved(approval.tool, call_id) is not None:
                continue
            if approval.state == "granted":
                state.approve(item)
            elif approval.state == "denied":
                state.reject(item, rejection_message=compact_error(denied(approval)))
        return state

    async def _run(
        self,
        runner: Runner,
        start: Callable[..., Any],
        agent: Agent[Any],
        input: _Input,
        options: dict[str, Any],
    ) -> RunResult:
        agent = self.wrap(agent)
        if isinstance(input, RunState):
            await runner.store(self.recheck, input)
        while True:
            try:
                result: RunResult = await runner.call(partial(start, agent, input, **options))
                self._bridge.tell_job("paused" if result.interruptions else "going")
                return result
            except agents.OutputGuardrailTripwireTriggered as tripped:
                rejection, so_far = tripped.guardrail_result.output.output_info, tripped.run_data
                if not (isinstance(rejection, HandoffRejected) and so_far):
                    raise
            agent = so_far.last_agent
            input, options = _next_try(so_far, self._bridge.feedback(rejection), options)


def _next_try(
    so_far: agents.RunErrorDetails, feedback: str, options: dict[str, Any]
) -> tuple[list[agents.TResponseInputItem], dict[str, Any]]:
    options = options | {"context": so_far.context_wrapper.context}
    history: list[agents.TResponseInputItem] = []
    if options.get("previous_response_id") or options.get("auto_previous_response_id"):
        options["previous_response_id"] = so_far.raw_responses[-1].response_id
    elif options.get("session") is None and not options.get("conversation_id"):  # nothing else keeps it
        history = agents.ItemHelpers.input_to_new_input_list(so_far.input)
        history += [item.to_input_item() for item in so_far.new_items if item.type != "tool_approval_item"]
    return [*history, {"role": "user", "content": feedback}], options


def _private(holder: object, name: str, purpose: str) -> Any:
    """For what the SDK has no public way to do. Each name is read before any tool runs that needs it."""
    if not hasattr(holder, name):
        raise MissingExtra(
            f"openai-agents {agents.__version__} has no `{name}`, which is needed to {purpose}.",
            f"Upgrade contextgate, or install openai-agents=={_LAST_TESTED}.",
        )
    return getattr(holder, name)


def _bridge_of(agent: Agent[Any] | None) -> Bridge | None:
    return agent.hooks.bridge if agent and isinstance(agent.hooks, _Hooks) else None


def _guarded_agent(bridge: Bridge, agent: Agent[Any], copies: dict[int, Agent[Any]]) -> Agent[Any]:
    if (owner := _bridge_of(agent)) is bridge:
        return agent
    if owner:
        raise InvalidInput(f"The agent {agent.name!r} is under another guard.", "Give the original agent.")
    if id(agent) in copies:
        return copies[id(agent)]

    # Methods, not fields: the tools of MCP servers exist only at run time, and `clone` keeps the class.
    class Guarded(type(agent)):  # type: ignore[misc]
        async def get_system_prompt(self, run_context: RunContextWrapper[Any]) -> str:
            own = await super().get_system_prompt(run_context)
            return "\n\n".join(filter(None, [own, await bridge.packet_text(OnLoop())]))

        async def get_all_tools(self, run_context: RunContextWrapper[Any]) -> list[Tool]:
            tools = await super().get_all_tools(run_context)
            others = [each for each in copies.values() if each.name != self.name]
            return await OnLoop().store(_guarded_tools, bridge, self, tools, others)

    async def gate(context: object, author: object, output: object) -> agents.GuardrailFunctionOutput:
        rejection = await OnLoop().store(bridge.gate, output)
        return agents.GuardrailFunctionOutput(rejection, tripwire_triggered=rejection is not None)

    guarded = copies[id(agent)] = copy.copy(agent)
    guarded.__class__ = Guarded
    guarded.hooks = _Hooks(bridge, agent.hooks or agents.AgentHooks())
    guarded.output_guardrails = [*agent.output_guardrails, agents.OutputGuardrail(gate, "contextgate")]
    guarded.handoffs = [_guarded_handoff(bridge, each, copies) for each in agent.handoffs]
    for tool in agent.tools:
        if not isinstance(tool, FunctionTool) and _is_offered(bridge, tool):
            logger.warning("`%s` is not a function tool, so its calls are not guarded.", tool.name)
    return guarded


def _guarded_handoff(bridge: Bridge, handoff: Any, copies: dict[int, Agent[Any]]) -> Any:
    if isinstance(handoff, Agent):
        return _guarded_agent(bridge, handoff, copies)

    async def hand_over(context: RunContextWrapper[Any], arguments: str) -> Agent[Any]:
        return _guarded_agent(bridge, await handoff.on_invoke_handoff(context, arguments), copies)

    guarded = copy.copy(handoff)
    guarded.on_invoke_handoff = hand_over
    reference = _private(handoff, "_agent_ref", "guard a `handoff(...)` after a pause")
    if target := reference and reference():  # how a saved RunState finds its agent again
        guarded._agent_ref = weakref.ref(_guarded_agent(bridge, target, copies))
    return guarded


def _guarded_tools(
    bridge: Bridge, agent: Agent[Any], tools: list[Tool], others: list[Agent[Any]]
) -> list[Tool]:
    """`others` are the agents that this one may hand off to, or come from."""
    functions = {tool.name: tool for tool in tools if isinstance(tool, FunctionTool)}
    unguarded = {tool.name for tool in tools if bridge.tools.is_read(tool.name)} - functions.keys()
    elsewhere = unguarded | {tool.name for other in others for tool in other.tools}
    schemas = {name: tool.params_json_schema for name, tool in functions.items()}
    bridge.tools.note(schemas, None if any(other.mcp_servers for other in others) else elsewhere)
    for tool in functions.values():
        bridge.tools.require_own_name(tool.name, tool.params_json_schema, getattr(tool, "__wrapped__", None))
        if action := bridge.tools.spec(tool.name, tool.params_json_schema).action:
            _prepare_servers(agent, tool, may_retry=action.provider_deduplicates)
    builtins = [_builtin(each) for each in bridge.builtins() if each.name not in functions]
    return [
        _guarded_tool(bridge, tool, functions) if isinstance(tool, FunctionTool) else tool
        for tool in (*tools, *builtins)
        if isinstance(tool, FunctionTool) or _is_offered(bridge, tool)
    ]


def _is_offered(bridge: Bridge, tool: Tool) -> bool:
    """Whether the model gets a tool whose calls cannot be guarded."""
    return bridge.run.permits(tool.name) and (not bridge.tools.is_strict or bridge.tools.is_read(tool.name))


def _prepare_servers(agent: Agent[Any], tool: FunctionTool, *, may_retry: bool) -> None:
    """Make an action's MCP client report failures, and refuse one that would retry inside an attempt."""
    if source := getattr(tool, "_mcp_server_ref", None):
        servers = [source()]
    else:  # a release that does not say where a tool came from
        servers = [] if any(each.name == tool.name for each in agent.tools) else agent.mcp_servers
    for server in filter(None, [*servers, *agent.mcp_servers]):  # a check may call any of them
        _watch_for_failures(server)
    for server in () if may_retry else servers:
        if retries := getattr(server, "max_retry_attempts", 0):
            raise InvalidInput(
                f"The MCP server of `{tool.name}` has max_retry_attempts={retries}, "
                "so it would send that action again after a lost reply.",
                "Set it to 0. To retry reads, give them a second server object with a `tool_filter`.",
            )


def _builtin(tool: Builtin) -> FunctionTool:
    async def invoke(context: ToolContext[Any], arguments: str) -> str:
        return await OnLoop().store(partial(tool.function, **parse_arguments(tool.name, arguments)))

    return FunctionTool(tool.name, tool.description, tool.schema, invoke)


async def _invoke(
    tool: FunctionTool, context: ToolContext[Any], arguments: str, *, must_succeed: bool
) -> Any:
    """Run a tool so that a failure is raised. The SDK would make it a result, which reads as a success."""
    raising = set_function_tool_failure_error_function(copy.copy(tool), None)
    failures: list[object] = []
    token = _mcp_failures.set(failures)
    try:
        result = await raising.on_invoke_tool(context, arguments)
    except agents.ModelBehaviorError as error:
        if not error.message.startswith(f"Invalid JSON input for tool {tool.name}"):
            raise
        raise ArgumentsRejected(error.message, "Call it again.") from None
    finally:
        _mcp_failures.reset(token)
    if failures and must_succeed:
        raise ToolError(contents(result)[1])
    return result


def _as_json(tool: str, injected: dict[str, Any]) -> Any:
    try:
        return canonical(injected, lambda secret: secret.get_secret_value(), lambda value: value)
    except (TypeError, ValueError):
        raise ArgumentsRejected(
            f"`{tool}` takes its arguments as JSON, and an injected value has no such form.",
            "A person must inject plain data, or make it a `@project.action`.",
        ) from None


def _watch_for_failures(server: Any) -> None:
    """Have an MCP server's client note a result with `isError`, a mark that the SDK drops."""
    if getattr(call_tool := server.call_tool, "is_watched", False):
        return

    async def watched(*arguments: Any, **options: Any) -> Any:
        result = await call_tool(*arguments, **options)
        if getattr(result, "is_error", False) or getattr(result, "isError", False):
            _mcp_failures.get([]).append(result)
        return result

    vars(watched)["is_watched"] = True
    server.call_tool = watched


def _guarded_tool(bridge: Bridge, tool: FunctionTool, others: dict[str, FunctionTool]) -> FunctionTool:
    schema = tool.params_json_schema
    # Without this mark an error's text is held to the tool's output schema, and ends the run.
    error_mark = tool.output_json_schema and _private(
        agents.tool, "_DEFAULT_FAILURE_HANDLED_ATTR", "guard a tool that has an output schema"
    )

    async def invoke(context: ToolContext[Any], arguments: str) -> Any:
        if supplied := bridge.values_for(tool.name, schema):
            # A decorated function is given the values themselves, so for it these only stand in.
            data = plain(supplied) if bridge.is_decorated(tool.name) else _as_json(tool.name, supplied)
            arguments = as_text(parse_arguments(tool.name, arguments) | data)
        is_action = bridge.tools.spec(tool.name, schema).action is not None
        return await _invoke(tool, context, arguments, must_succeed=is_action)

    def find(context: ToolContext[Any], name: str) -> tuple[Schema, Callable[[dict[str, Any]], Any]] | None:
        async def run(arguments: dict[str, Any]) -> Any:
            return await _invoke(others[name], copy.copy(context), as_text(arguments), must_succeed=True)

        return (others[name].params_json_schema, run) if name in others else None

    async def on_invoke(context: ToolContext[Any], arguments: str) -> Any:
        def consult(_: object, may_be_yes: bool) -> Answer | None:
            is_approved = context.is_tool_approved(tool.qualified_name, context.tool_call_id)
            return Answer(True, _APPROVER) if is_approved and may_be_yes else None

        call = bridge.tool_call(
            tool.name,
            arguments,
            schema,
            context.tool_call_id,
            consult=consult,
            find_tool=partial(find, context),
        )
        reply = await bridge.execute(OnLoop(), call, partial(invoke, context, arguments))
        if error_mark and not reply.ok:
            setattr(context, error_mark, True)
        return result_of(reply)

    async def needs_approval(
        context: RunContextWrapper[Any], arguments: dict[str, Any], call_id: str
    ) -> bool:
        call = bridge.tool_call(tool.name, arguments, schema, call_id)
        if call.tool and isinstance(call.tool.signature, Signature):
            call.injected = dict.fromkeys(call.tool.signature.annotated_with(RunContextWrapper), context)
        if not context.is_tool_approved(tool.qualified_name, call_id) and (
            waiting := await bridge.ask_ahead(call)
        ):
            await OnLoop().store(bridge.pause, call_id, waiting.id)
            return True
        own: Any = tool.needs_approval
        own = own(context, typed(arguments, guarded.params_json_schema), call_id) if callable(own) else own
        return bool(await own if inspect.isawaitable(own) else own)

    guarded = copy.copy(tool)
    guarded.on_invoke_tool, guarded.needs_approval = on_invoke, needs_approval
    guarded.params_json_schema = bridge.schema_for_model(tool.name, schema)
    return guarded


class _Hooks(agents.AgentHooks[Any]):
    """Counts model steps and their tokens, and passes every event on to the agent's own hooks."""

    def __init__(self, bridge: Bridge, own: Any) -> None:
        self.bridge, self._own = bridge, own
        for event in dir(own):
            if event.startswith("on_") and event not in vars(_Hooks):
                setattr(self, event, getattr(own, event))

    async def on_llm_start(self, context: RunContextWrapper[Any], *event: Any) -> None:
        answered = {
            str(item["call_id"]) for item in event[-1] if isinstance(item, dict) and "call_id" in item
        }
        await OnLoop().store(self.bridge.begin_step, answered, partial(_rejection, context))
        await self._own.on_llm_start(context, *event)

    async def on_llm_end(
        self, context: RunContextWrapper[Any], agent: Agent[Any], response: agents.ModelResponse
    ) -> None:
        self.bridge.tell_job("unfinished")  # under `wrap`, the guard never sees the result
        used = response.usage
        await self.bridge.run.ausage(
            used.input_tokens,
            used.output_tokens,
            cached_tokens=used.input_tokens_details.cached_tokens,
            model=agent.model if isinstance(agent.model, str) else None,
        )
        await self._own.on_llm_end(context, agent, response)


def _rejection(context: RunContextWrapper[Any], tool: str, call_id: str) -> Answer | None:
    if context.is_tool_approved(tool, call_id) is False:
        return Answer(False, _APPROVER, context.get_rejection_message(tool, call_id) or "")
    return None

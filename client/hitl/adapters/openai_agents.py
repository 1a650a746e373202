"""Holds an OpenAI Agents SDK agent's function tools until a person answers."""

import copy
import inspect
import json
import weakref
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from typing import Any, TypeVar, Unpack

from hitl._gate.option_types import check_options
from hitl._http.request_calls import nonce
from hitl.adapters.core import Approvals, Settings, ToolCall, needs_extra

with needs_extra("openai-agents"):
    from agents import Agent, FunctionTool, Tool, ToolOutputFileContent, ToolOutputImage, ToolOutputText
    from agents.exceptions import ModelBehaviorError
    from agents.tool import invoke_function_tool
    from agents.tool_context import ToolContext

    from hitl.adapters.arguments import Arguments, InvalidArguments, validate_by_schema

Context = TypeVar("Context")
Scope = str | Callable[[ToolContext[Any]], str]

_scopes_by_usage: dict[int, str] = {}
_gates: weakref.WeakSet[Callable[..., Any]] = weakref.WeakSet()


def gate_agent(
    agent: Agent[Context], *, scope: Scope | None = None, **settings: Unpack[Settings]
) -> Agent[Context]:
    """A copy of the agent whose tools ask first. Raises ValueError for a tool that would run unasked.

    `scope` names one run, so that a replay of it finds its cards. By default every run asks afresh.
    """
    approvals = Approvals("openai-agents", **settings)
    check_options({"scope": scope})
    tools = settings.get("tools")
    names = None if tools is None or callable(tools) else tools
    for source in ("mcp_servers", "capabilities"):
        if names is None and getattr(agent, source, None):
            raise _cannot_gate(f"the tools of `{source}`", "they only come into being during a run")
    approvals.check_names([_name_of(tool) for tool in agent.tools])
    for target in _reachable(agent, set()):
        _check_gated(target, names)
    return agent.clone(
        tools=[
            _gated(tool, approvals, scope or _this_run) if names is None or _name_of(tool) in names else tool
            for tool in agent.tools
        ]
    )


def _reachable(agent: Agent[Any], seen: set[int]) -> Iterator[Agent[Any]]:
    """Yields the agents that handoffs lead to. A cycle yields the original agent, which is not gated."""
    for each in agent.handoffs:
        target: object = each
        if not isinstance(each, Agent):
            # A Handoff keeps only a weak reference to its agent, or none.
            target = each._agent_ref() if each._agent_ref else None
        if isinstance(target, Agent) and id(target) not in seen:
            seen.add(id(target))
            yield target
            yield from _reachable(target, seen)


def _check_gated(target: Agent[Any], names: Collection[str] | None) -> None:
    ungated = [_name_of(tool) for tool in target.tools if getattr(tool, "on_invoke_tool", None) not in _gates]
    if names is not None:
        ungated = [name for name in ungated if name in names]
    elif len(ungated) < len(target.tools):
        # Some of its tools are gated, so it went through `gate_agent` with its own list of tools.
        return
    if ungated:
        raise ValueError(
            f"after a handoff to {target.name}, {', '.join(ungated)} would run unasked. "
            "Gate each agent first, and put the copies in `handoffs`."
        )


def _gated(tool: Tool, approvals: Approvals, scope: Scope) -> FunctionTool:
    name = _name_of(tool)
    if not isinstance(tool, FunctionTool):
        raise _cannot_gate(name, f"it is a {type(tool).__name__}, not a function tool")
    if tool.output_json_schema is not None:
        raise _cannot_gate(name, "its output schema has no room for a refusal")

    async def ask_first(context: ToolContext[Any], arguments: str) -> Any:
        args = _parsed(arguments)
        if args is None:
            return "The arguments are not a JSON object. The tool was not run."
        call = _ValidatedCall(tool, args) if _has_validator(tool) else _SchemaCall(tool, args)
        notice = ""
        try:
            validated = Arguments(call.validate)
            values = validated.values
            if approvals.covers(name, validated.shown):
                run = scope(context) if callable(scope) else scope
                asked = ToolCall(name, validated.shown, context.tool_call_id, run)
                verdict = await approvals.decide_async(asked)
                if not verdict:
                    # Returned, since the SDK hides the text of an exception from the model.
                    return verdict.message
                values, notice = validated.as_approved(verdict.args), verdict.message
        except InvalidArguments as error:
            return str(error)
        call.prepare(context, values)
        output = await invoke_function_tool(
            function_tool=tool, context=context, arguments=context.tool_arguments
        )
        return _with_notice(output, notice) if notice else output

    _gates.add(ask_first)
    gated = copy.copy(tool)
    gated.on_invoke_tool = ask_first
    # The wrapped tool keeps its own timeout, so the wait for a person does not count against it.
    gated.timeout_seconds = None
    return gated


class _SchemaCall:
    """A call to a tool that reads its own JSON, such as an MCP server's."""

    def __init__(self, tool: FunctionTool, args: dict[str, Any]) -> None:
        self._tool = tool
        self._args = args

    def validate(self, edits: dict[str, Any]) -> dict[str, Any]:
        return validate_by_schema(self._tool.params_json_schema, self._args | edits)

    def prepare(self, context: ToolContext[Any], values: dict[str, Any]) -> None:
        context.tool_arguments = json.dumps(values, ensure_ascii=False)


class _ValidatedCall:
    """A call to a tool made by `function_tool`.

    The SDK has no public way to validate a call without running it, so this uses its own two steps.
    """

    def __init__(self, tool: Any, args: dict[str, Any]) -> None:
        self._name = tool.name
        self._args = args
        self._parse = tool.on_invoke_tool.prepare_arguments("", tool.name).owner
        schema = inspect.getclosurevars(self._parse).nonlocals["schema"]
        parameters = list(schema.signature.parameters.values())
        self._signature = inspect.Signature(parameters[1:] if schema.takes_context else parameters)

    def validate(self, edits: dict[str, Any]) -> dict[str, Any]:
        try:
            self._prepared = self._parse(json.dumps(self._args | edits, ensure_ascii=False), self._name)
        except ModelBehaviorError as error:
            raise ValueError(error.message) from None
        return dict(self._signature.bind(*self._prepared.args, **self._prepared.kwargs).arguments)

    def prepare(self, context: ToolContext[Any], values: dict[str, Any]) -> None:
        """The tool gets the objects that were shown. Validating again could give others, such as a new id."""
        bound = self._signature.bind_partial()
        bound.arguments.update(values)
        context.tool_arguments = self._prepared.arguments
        context._function_tool_arguments = replace(self._prepared, args=list(bound.args), kwargs=bound.kwargs)


def _has_validator(tool: FunctionTool) -> bool:
    return hasattr(tool, "__wrapped__") and hasattr(tool.on_invoke_tool, "prepare_arguments")


def _name_of(tool: Tool) -> str:
    return tool.qualified_name if isinstance(tool, FunctionTool) else tool.name


def _cannot_gate(what: str, why: str) -> ValueError:
    return ValueError(f"cannot gate {what}: {why}. To gate only the others, name them in `tools`.")


def _this_run(context: ToolContext[Any]) -> str:
    """The SDK has no run id, but each run has one usage counter, which all its calls share."""
    identity = id(context.usage)
    if identity not in _scopes_by_usage:
        _scopes_by_usage[identity] = f"run-{nonce()}"
        # A later run's counter may get the same address.
        weakref.finalize(context.usage, _scopes_by_usage.pop, identity)
    return _scopes_by_usage[identity]


def _parsed(arguments: str) -> dict[str, Any] | None:
    try:
        args = json.loads(arguments or "{}")
    except (ValueError, RecursionError):
        return None
    return args if isinstance(args, dict) else None


def _with_notice(output: Any, notice: str) -> Any:
    parts = output if isinstance(output, list | tuple) else [output]
    if parts and all(map(_is_content, parts)):
        return [ToolOutputText(text=notice), *parts]
    return f"{notice}\n{output}"


def _is_content(part: Any) -> bool:
    if isinstance(part, dict):
        return part.get("type") in ("text", "image", "file")
    return isinstance(part, ToolOutputText | ToolOutputImage | ToolOutputFileContent)

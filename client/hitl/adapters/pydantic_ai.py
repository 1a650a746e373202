"""A capability that holds a Pydantic AI agent's tool calls until a person answers."""

import inspect
import json
from dataclasses import dataclass, replace
from typing import Any, Unpack

from hitl.adapters.core import Approvals, Settings, ToolCall, needs_extra
from hitl.flows import nonce

with needs_extra("pydantic-ai"):
    from pydantic import ValidationError
    from pydantic_ai import ModelResponse, RunContext, ToolReturn
    from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering
    from pydantic_ai.exceptions import ModelRetry, ToolFailed
    from pydantic_ai.toolsets import AbstractToolset, ToolsetTool, WrapperToolset
    from pydantic_core import to_json


class ApprovalCapability(AbstractCapability[Any]):
    """Wraps the agent's toolsets, so no tool needs marking and a call is seen after every hook."""

    def __init__(self, **settings: Unpack[Settings]) -> None:
        self._approvals = Approvals("pydantic-ai", **settings)

    @classmethod
    def get_serialization_name(cls) -> None:
        """The settings can hold a token or a function, which have no place in an agent spec."""

    def get_ordering(self) -> CapabilityOrdering:
        return CapabilityOrdering(position="innermost")

    def get_wrapper_toolset(self, toolset: AbstractToolset[Any]) -> AbstractToolset[Any]:
        return _GatedToolset(toolset, self._approvals)


@dataclass
class _GatedToolset(WrapperToolset[Any]):
    approvals: Approvals

    async def get_tools(self, ctx: RunContext[Any]) -> dict[str, ToolsetTool[Any]]:
        tools = await super().get_tools(ctx)
        self.approvals.check_names(tools)
        return tools

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]
    ) -> Any:
        shown = _as_data(tool_args)
        if not self.approvals.covers(name, shown):
            return await super().call_tool(name, tool_args, ctx, tool)
        scope = ctx.conversation_id or ctx.run_id or nonce()
        verdict = await self.approvals.decide_async(ToolCall(name, shown, _call_id(ctx), scope))
        if not verdict:
            # Unlike ModelRetry, this neither urges the model to try again nor ends the run when repeated.
            raise ToolFailed(verdict.message)
        if not verdict.edited:
            return await super().call_tool(name, tool_args, ctx, tool)
        edited = await _validated_edit(tool_args, verdict.args, ctx, tool)
        try:
            result = await super().call_tool(name, edited, ctx, tool)
        except (ModelRetry, ToolFailed) as error:
            error.message = f"{verdict.message}\n{error.message}"
            raise
        if isinstance(result, ToolReturn):
            return replace(result, return_value=_with_notice(result.return_value, verdict.message))
        return _with_notice(result, verdict.message)


def _as_data(args: dict[str, Any]) -> dict[str, Any]:
    data: dict[str, Any] = json.loads(to_json(args, fallback=repr, inf_nan_mode="strings"))
    return data


def _call_id(ctx: RunContext[Any]) -> str:
    """Ids can repeat in a conversation. The reply's time does not, and a saved history keeps it."""
    replies = (each for each in reversed(ctx.messages) if isinstance(each, ModelResponse))
    reply = next(replies, None)
    return f"{reply.timestamp.timestamp() if reply else nonce()}/{ctx.tool_call_id}"


async def _validated_edit(
    original: dict[str, Any], approved: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]
) -> dict[str, Any]:
    """Unedited values stay the objects that they were, since validating twice can change them."""
    shown = _as_data(original)
    edits = {name: value for name, value in approved.items() if value != shown[name]}
    try:
        validated = tool.args_validator.validate_json(json.dumps(approved), context=ctx.validation_context)
        args = original | {name: validated[name] for name in edits}
        if tool.args_validator_func and inspect.isawaitable(checked := tool.args_validator_func(ctx, **args)):
            await checked
    except (ValidationError, ModelRetry, ToolFailed) as error:
        raise _bad_edit(edits, str(error)) from error
    # A mistyped key in an object would be dropped, and the tool would run with a default that nobody saw.
    if _as_data(args) != approved:
        raise _bad_edit(edits, "Validation would change what was approved.")
    return args


def _bad_edit(edits: dict[str, Any], why: str) -> ToolFailed:
    return ToolFailed(
        f"A person edited the arguments to {json.dumps(edits, ensure_ascii=False)}, "
        f"which the tool does not accept. The tool was not run.\n{why}"
    )


def _with_notice(result: Any, notice: str) -> Any:
    if isinstance(result, str):
        return f"{notice}\n{result}"
    return [notice, *result] if isinstance(result, list) else [notice, result]

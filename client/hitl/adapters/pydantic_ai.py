"""A capability that holds a Pydantic AI agent's tool calls until a person answers."""

import inspect
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Unpack

from hitl._http.request_calls import nonce
from hitl.adapters.core import Approvals, Settings, ToolCall, needs_extra

with needs_extra("pydantic-ai"):
    from pydantic import ValidationError
    from pydantic_ai import ModelResponse, RunContext, ToolReturn
    from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering
    from pydantic_ai.exceptions import ModelRetry, ToolFailed
    from pydantic_ai.toolsets import AbstractToolset, ToolsetTool, WrapperToolset
    from pydantic_core import to_json

    from hitl.adapters.arguments import (
        Arguments,
        InvalidArguments,
        bad_edit_text,
        iterators_to_lists,
        validate_by_schema,
    )

# The titles of the validators that MCP tools and `Tool.from_schema` get.
_ACCEPTS_ANYTHING = ("any", "dict[str,any]")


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
        if not self.approvals.may_cover(name):
            return await super().call_tool(name, tool_args, ctx, tool)
        try:
            arguments = Arguments(partial(_validate, dict(tool_args), ctx, tool))
        except InvalidArguments as error:
            raise ModelRetry(str(error)) from None
        if not self.approvals.covers(name, arguments.shown):
            return await super().call_tool(name, arguments.values, ctx, tool)
        scope = ctx.conversation_id or ctx.run_id or nonce()
        verdict = await self.approvals.decide_async(ToolCall(name, arguments.shown, _call_id(ctx), scope))
        if not verdict:
            # Unlike ModelRetry, this neither urges the model to try again nor ends the run when repeated.
            raise ToolFailed(verdict.message)
        if not verdict.edited:
            return await super().call_tool(name, arguments.values, ctx, tool)
        edited = await _validated_edit(arguments, verdict.args, ctx, tool)
        try:
            result = await super().call_tool(name, edited, ctx, tool)
        except (ModelRetry, ToolFailed) as error:
            error.message = f"{verdict.message}\n{error.message}"
            raise
        if isinstance(result, ToolReturn):
            return replace(result, return_value=_with_notice(result.return_value, verdict.message))
        return _with_notice(result, verdict.message)


def _validate(
    args: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any], edits: dict[str, Any]
) -> dict[str, Any]:
    """`args` have been through the tool's validator already."""
    if getattr(tool.args_validator, "title", None) in _ACCEPTS_ANYTHING:
        return validate_by_schema(tool.tool_def.parameters_json_schema, args | edits)
    if not edits:
        args.update(iterators_to_lists(args))  # An edit would read an iterator a second time.
        return args
    text = to_json(args | edits, bytes_mode="base64", fallback=repr)
    validated: dict[str, Any] = tool.args_validator.validate_json(text, context=ctx.validation_context)
    return validated


def _call_id(ctx: RunContext[Any]) -> str:
    """Call ids can repeat in a conversation, so add the reply's timestamp, which saved history keeps."""
    replies = (each for each in reversed(ctx.messages) if isinstance(each, ModelResponse))
    reply = next(replies, None)
    return f"{reply.timestamp.timestamp() if reply else nonce()}/{ctx.tool_call_id}"


async def _validated_edit(
    arguments: Arguments, approved: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]
) -> dict[str, Any]:
    try:
        args = arguments.as_approved(approved)
        if tool.args_validator_func and inspect.isawaitable(checked := tool.args_validator_func(ctx, **args)):
            await checked
    except InvalidArguments as error:
        raise ToolFailed(str(error)) from error
    except (ValidationError, ModelRetry, ToolFailed) as error:
        raise ToolFailed(bad_edit_text(arguments.edits_in(approved), str(error))) from error
    return args


def _with_notice(result: Any, notice: str) -> Any:
    if isinstance(result, str):
        return f"{notice}\n{result}"
    return [notice, *result] if isinstance(result, list) else [notice, result]

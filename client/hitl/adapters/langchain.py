"""A middleware that holds a LangChain agent's tool calls until a person answers."""

from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any, Unpack

from hitl._http.request_calls import nonce
from hitl.adapters.core import Approvals, Settings, ToolCall, Verdict, needs_extra

with needs_extra("langchain"):
    from langchain.agents.middleware import AgentMiddleware, ToolCallRequest
    from langchain_core.messages import AIMessage, ToolMessage
    from langchain_core.messages import ToolCall as ModelToolCall
    from langchain_core.tools import BaseTool
    from langgraph.prebuilt import ToolNode
    from langgraph.types import Command

    from hitl.adapters.arguments import InvalidArguments
    from hitl.adapters.langchain_tools import ValidatedCall

Result = ToolMessage | Command[Any]


class ApprovalMiddleware(AgentMiddleware[Any, Any]):
    """Put it last in `middleware`, so that nothing changes a call after a person has seen it."""

    def __init__(self, **settings: Unpack[Settings]) -> None:
        self._approvals = Approvals("langchain", **settings)
        # This only avoids repeated calls. Posting a turn twice is harmless, as its keys are the same.
        self._posted_turns: deque[str] = deque(maxlen=256)

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Result]
    ) -> Result:
        if not self._may_cover(request):
            return handler(request)
        try:
            call = _validated(request, request.tool_call, request.tool)
        except InvalidArguments as error:
            return _refusal(request, str(error))
        if not self._approvals.covers(request.tool_call["name"], call.arguments.shown):
            return handler(_request_to_run(request, call, call.arguments.shown))
        turn = _Turn(request)
        if calls := self._unposted(turn, request):
            self._approvals.post(calls)
        verdict = self._approvals.decide(turn.call(request.tool_call, call))
        approved = _as_approved(request, call, verdict)
        if isinstance(approved, ToolMessage):
            return approved
        return _with_notice(handler(approved), request, verdict)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Result]]
    ) -> Result:
        if not self._may_cover(request):
            return await handler(request)
        try:
            call = _validated(request, request.tool_call, request.tool)
        except InvalidArguments as error:
            return _refusal(request, str(error))
        if not self._approvals.covers(request.tool_call["name"], call.arguments.shown):
            return await handler(_request_to_run(request, call, call.arguments.shown))
        turn = _Turn(request)
        if calls := self._unposted(turn, request):
            await self._approvals.post_async(calls)
        verdict = await self._approvals.decide_async(turn.call(request.tool_call, call))
        approved = _as_approved(request, call, verdict)
        if isinstance(approved, ToolMessage):
            return approved
        return _with_notice(await handler(approved), request, verdict)

    def _may_cover(self, request: ToolCallRequest) -> bool:
        self._approvals.check_names([tool.name for tool in request.runtime.tools])
        return self._approvals.may_cover(request.tool_call["name"])

    def _unposted(self, turn: "_Turn", request: ToolCallRequest) -> list[ToolCall]:
        """Returns the turn's calls that need a card, the first time that the turn is seen.

        A waiting call blocks a worker thread, so calls queued behind it could not post their own cards.
        """
        if turn.id in self._posted_turns:
            return []
        self._posted_turns.append(turn.id)
        tools = {tool.name: tool for tool in request.runtime.tools}
        open_calls, calls = turn.open_calls(), []
        if len(open_calls) < 2:
            return []
        for each in open_calls:
            name = each["name"]
            if name not in tools or not self._approvals.may_cover(name):
                continue
            with suppress(InvalidArguments):
                call = _validated(request, each, tools[name])
                # If validation gave other values next time, the key would differ and this card would be
                # orphaned.
                if call.is_repeatable() and self._approvals.covers(name, call.arguments.shown):
                    calls.append(turn.call(each, call))
        return calls


class _Turn:
    """The tool calls of one model reply."""

    def __init__(self, request: ToolCallRequest) -> None:
        self._request = request
        self._messages = request.state["messages"]
        step = request.runtime.execution_info
        # Unique even with no checkpointer, shared by the turn's calls, and the same after a resume.
        self.id = step.checkpoint_id if step else nonce()
        self._scope = str((step and step.thread_id) or self._messages[0].id or self.id)

    def call(self, tool_call: ModelToolCall, validated: ValidatedCall) -> ToolCall:
        id = f"{self.id}/{tool_call['id']}"
        return ToolCall(tool_call["name"], validated.arguments.shown, id, self._scope)

    def open_calls(self) -> list[ModelToolCall]:
        answered = set()
        for message in reversed(self._messages):
            if isinstance(message, ToolMessage):
                answered.add(message.tool_call_id)
            elif isinstance(message, AIMessage):
                # Another middleware has rewritten this call, so cards for the original calls would be
                # orphaned.
                if self._request.tool_call not in message.tool_calls:
                    break
                return [each for each in message.tool_calls if each["id"] not in answered]
        return []


def _validated(request: ToolCallRequest, tool_call: ModelToolCall, tool: BaseTool | None) -> ValidatedCall:
    sent = tool_call["args"]
    # A tool's schema can require the state, the store or the runtime, which the tool node adds.
    args = ToolNode([])._inject_tool_args(tool_call, request.runtime, tool)["args"]
    injected = [name for name, value in args.items() if name not in sent or sent[name] is not value]
    return ValidatedCall(tool, args, tool_call["id"], injected)


def _as_approved(
    request: ToolCallRequest, call: ValidatedCall, verdict: Verdict
) -> ToolCallRequest | ToolMessage:
    if not verdict:
        return _refusal(request, verdict.message)
    try:
        return _request_to_run(request, call, verdict.args)
    except InvalidArguments as error:
        return _refusal(request, str(error))


def _request_to_run(
    request: ToolCallRequest, call: ValidatedCall, approved: dict[str, Any]
) -> ToolCallRequest:
    args = request.tool_call["args"] | call.arguments.edits_in(approved)
    return replace(request, tool_call={**request.tool_call, "args": args}, tool=call.tool_to_run(approved))


def _refusal(request: ToolCallRequest, text: str) -> ToolMessage:
    call = request.tool_call
    return ToolMessage(text, tool_call_id=call["id"], name=call["name"], status="error")


def _with_notice(result: Result, request: ToolCallRequest, verdict: Verdict) -> Result:
    def add_notice(part: Any) -> Any:
        match part:
            case ToolMessage(content=content) if part.tool_call_id == request.tool_call["id"]:
                if isinstance(content, str):
                    return part.model_copy(update={"content": f"{verdict.message}\n{content}"})
                notice = {"type": "text", "text": verdict.message}
                return part.model_copy(update={"content": [notice, *content]})
            case Command(update=dict(update)) if "messages" in update:
                return replace(part, update={**update, "messages": add_notice(update["messages"])})
            case list():
                return [add_notice(each) for each in part]
        return part

    return add_notice(result) if verdict.edited else result

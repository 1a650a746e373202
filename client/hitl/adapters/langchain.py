"""A middleware that holds a LangChain agent's tool calls until a person answers."""

from collections import deque
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace
from typing import Any, Unpack

from hitl.adapters.core import Approvals, Settings, ToolCall, Verdict, needs_extra
from hitl.flows import nonce

with needs_extra("langchain"):
    from langchain.agents.middleware import AgentMiddleware, ToolCallRequest
    from langchain_core.messages import AIMessage, ToolMessage
    from langgraph.types import Command

Result = ToolMessage | Command[Any]


class ApprovalMiddleware(AgentMiddleware[Any, Any]):
    """Put it last in `middleware`, so that nothing changes a call after a person has seen it."""

    def __init__(self, **settings: Unpack[Settings]) -> None:
        self._approvals = Approvals("langchain", **settings)
        # Only saves calls: posting a turn again finds the same cards.
        self._posted_turns: deque[str] = deque(maxlen=256)

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Result]
    ) -> Result:
        if not self._covers(request):
            return handler(request)
        turn = _Turn(request)
        if calls := self._unposted(turn):
            self._approvals.post(calls)
        verdict = self._approvals.decide(turn.call(request.tool_call))
        if not verdict:
            return _refusal(request, verdict)
        return _with_notice(handler(_as_approved(request, verdict)), request, verdict)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Result]]
    ) -> Result:
        if not self._covers(request):
            return await handler(request)
        turn = _Turn(request)
        if calls := self._unposted(turn):
            await self._approvals.post_async(calls)
        verdict = await self._approvals.decide_async(turn.call(request.tool_call))
        if not verdict:
            return _refusal(request, verdict)
        return _with_notice(await handler(_as_approved(request, verdict)), request, verdict)

    def _covers(self, request: ToolCallRequest) -> bool:
        self._approvals.check_names([tool.name for tool in request.runtime.tools])
        return self._approvals.covers(request.tool_call["name"], request.tool_call["args"])

    def _unposted(self, turn: "_Turn") -> list[ToolCall]:
        """A waiting call holds its worker, so the first posts for those that may be queued behind it."""
        if turn.id in self._posted_turns:
            return []
        self._posted_turns.append(turn.id)
        calls = [call for call in turn.open_calls() if self._approvals.covers(call.name, call.args)]
        return calls if len(calls) > 1 else []


class _Turn:
    """The tool calls of one model reply."""

    def __init__(self, request: ToolCallRequest) -> None:
        self._request = request
        self._messages = request.state["messages"]
        step = request.runtime.execution_info
        # Unique even with no checkpointer, shared by the turn's calls, and the same after a resume.
        self.id = step.checkpoint_id if step else nonce()
        self._scope = str((step and step.thread_id) or self._messages[0].id or self.id)

    def call(self, tool_call: Mapping[str, Any]) -> ToolCall:
        return ToolCall(tool_call["name"], tool_call["args"], f"{self.id}/{tool_call['id']}", self._scope)

    def open_calls(self) -> list[ToolCall]:
        answered = set()
        for message in reversed(self._messages):
            if isinstance(message, ToolMessage):
                answered.add(message.tool_call_id)
            elif isinstance(message, AIMessage):
                # If a middleware rewrites calls, cards for them as the model wrote them would be orphans.
                if self._request.tool_call not in message.tool_calls:
                    break
                return [self.call(each) for each in message.tool_calls if each["id"] not in answered]
        return []


def _as_approved(request: ToolCallRequest, verdict: Verdict) -> ToolCallRequest:
    return request.override(tool_call={**request.tool_call, "args": verdict.args})


def _refusal(request: ToolCallRequest, verdict: Verdict) -> ToolMessage:
    call = request.tool_call
    return ToolMessage(verdict.message, tool_call_id=call["id"], name=call["name"], status="error")


def _with_notice(result: Result, request: ToolCallRequest, verdict: Verdict) -> Result:
    def noted(part: Any) -> Any:
        match part:
            case ToolMessage(content=content) if part.tool_call_id == request.tool_call["id"]:
                if isinstance(content, str):
                    return part.model_copy(update={"content": f"{verdict.message}\n{content}"})
                notice = {"type": "text", "text": verdict.message}
                return part.model_copy(update={"content": [notice, *content]})
            case Command(update=dict(update)) if "messages" in update:
                return replace(part, update={**update, "messages": noted(update["messages"])})
            case list():
                return [noted(each) for each in part]
        return part

    return noted(result) if verdict.edited else result

"""The only way from a host's tool call to the upstream."""

import time
from dataclasses import dataclass, field

import mcp_types as types
from mcp import MCPError

from hitl.adapters.arguments import Values
from hitl.adapters.core import Approvals, ToolCall, digest, failure, refusal_text
from hitl.adapters.mcp.proxy import results
from hitl.adapters.mcp.proxy.approved_call import ApprovedCall
from hitl.adapters.mcp.proxy.client import ProxyClient
from hitl.adapters.mcp.proxy.defaults import validated_with_defaults
from hitl.adapters.mcp.proxy.options import Options
from hitl.adapters.mcp.proxy.progress import Progress
from hitl.adapters.mcp.proxy.upstream import Upstream, UpstreamFailed
from hitl.decision import Decision
from hitl.errors import HitlError, Refused
from hitl.shared.actions import shortened
from hitl.shared.constants import Code, Status

_PROGRESS_SECONDS = 5
# How long an answer or a result is kept for a host that has not come back for it.
_KEPT_SECONDS = 3600
# An approval that comes at the end of the wait still gets this long to give its result in the same call.
_MIN_RESULT_SECONDS = 2
_ANSWERED_NO = (Status.REJECTED, Status.CHANGES_REQUESTED)


@dataclass
class _Asked:
    """A call that has gone to people, and whose ending no host has been told."""

    request_id: str
    schema: Values
    approved: ApprovedCall | None = None
    # The calls that are waiting for it, oldest first.
    calls: list[Progress] = field(default_factory=list)
    used_at: float = field(default_factory=time.monotonic)

    @property
    def is_stale(self) -> bool:
        is_running = self.approved is not None and self.approved.is_running
        return not is_running and time.monotonic() - self.used_at > _KEPT_SECONDS


class Gate:
    """What it remembers is a convenience: the server's single claim makes one approval one call."""

    def __init__(
        self, client: ProxyClient, upstream: Upstream, approvals: Approvals, options: Options
    ) -> None:
        self._client = client
        self._upstream = upstream
        self._approvals = approvals
        self._wait = options.wait
        self._name = shortened(options.name or upstream.default_name)
        # Both stay the same across restarts, so that a new process joins the requests of the last.
        self._identity = options.identity
        self._workflow_id = options.workflow_id or f"mcp:{self._name}:{self._identity[:12]}"
        self._asked: dict[str, _Asked] = {}

    async def call_tool(self, name: str, arguments: Values, progress: Progress) -> types.CallToolResult:
        until = time.monotonic() + self._wait
        try:
            tool = await self._upstream.tool(name)
        except UpstreamFailed as error:
            return results.error(f"{error} {results.NOT_RUN}")
        if not (tool and name):
            raise MCPError(types.INVALID_PARAMS, f"Unknown tool: {name:.200}")
        try:
            args = validated_with_defaults(tool.input_schema, arguments)
        except ValueError as error:
            return results.error(f"The arguments are not valid. {results.NOT_RUN}\n{error}")
        call = ToolCall(name, args, id="", scope=self._workflow_id)
        try:
            return await self._decide_and_run(call, tool.input_schema, until, progress)
        except HitlError as error:
            decision = (
                Decision("refused", error=error.message) if isinstance(error, Refused) else failure(error)
            )
            return results.error(refusal_text(decision))

    async def _decide_and_run(
        self, call: ToolCall, schema: Values, until: float, progress: Progress
    ) -> types.CallToolResult:
        key = digest([call.name, call.args])
        if not (asked := await self._earlier(key, schema)):
            decision = await self._ask(call, schema)
            if decision and decision.claimed:
                return await self._run_allowed(call, progress)
            if not (decision or decision.is_open):
                return results.error(refusal_text(decision))
            asked = self._remember(key, _Asked(decision.id, schema))
        asked.calls.append(progress)
        is_late = asked.approved is not None and not asked.approved.is_running
        try:
            decision = await self._wait_for_people(asked, until, progress)
            if asked.approved is None and decision:
                asked.approved = ApprovedCall(self._client, self._upstream, asked.request_id, call, schema)
            if asked.approved:
                result = await asked.approved.result(
                    max(until - time.monotonic(), _MIN_RESULT_SECONDS), progress
                )
                if result is None:
                    return results.running(asked.request_id)
                # Of calls that overlap, the host may have given up on all but the newest.
                result = asked.approved.hand_over(
                    result, is_newest=asked.calls[-1] is progress, is_late=is_late
                )
            elif decision.is_open:
                return results.pending(asked.request_id, decision.triggers.get("no_result"))
            else:
                result = results.error(refusal_text(_as_refusal(decision)))
        finally:
            asked.calls.remove(progress)
            asked.used_at = time.monotonic()
        self._forget(key, asked)
        return result

    async def _ask(self, call: ToolCall, schema: Values) -> Decision:
        title, fields = self._approvals.question(call)
        # With these in its content, a request is not joined for another upstream or another schema.
        fields["metadata"] = {"upstream": self._identity, "schema": digest(schema)}
        return await self._client.ask_or_join(f"{title.removesuffix('?')} on {self._name}?", fields)

    async def _run_allowed(self, call: ToolCall, progress: Progress) -> types.CallToolResult:
        try:
            return await self._upstream.call_tool(call.name, call.args, progress.from_upstream)
        except UpstreamFailed as error:
            return results.error(f"{error} {results.MAY_HAVE_RUN}")

    async def _wait_for_people(self, asked: _Asked, until: float, progress: Progress) -> Decision:
        """It does not claim, so an approval that comes after the host has left is there for its retry."""
        decision = Decision(Status.PENDING)
        while asked.approved is None and decision.is_open:
            await progress.waiting(f"Waiting for a person to decide on {asked.request_id}")
            seconds = min(_PROGRESS_SECONDS, max(0, until - time.monotonic()))
            decision = await self._client.wait(asked.request_id, round(seconds, 3))
            if seconds < _PROGRESS_SECONDS:
                break
        return decision

    async def _earlier(self, key: str, schema: Values) -> _Asked | None:
        """The same call's earlier request, if the tool has started or a person has said no.

        Any other is joined by asking again, so that a denial that has come since then applies.
        """
        if not (asked := self._asked.get(key)):
            return None
        if asked.approved and asked.approved.was_dropped_unsent:
            asked.approved = None
        if asked.is_stale:
            self._forget(key, asked)
            return None
        # Another call may start the tool while the server is being asked.
        return asked if asked.approved or await self._was_refused(asked, schema) or asked.approved else None

    async def _was_refused(self, asked: _Asked, schema: Values) -> bool:
        try:
            decision = await self._client.get(asked.request_id)
            if decision.is_open and asked.schema != schema:
                await self._client.cancel(asked.request_id, "The upstream MCP server changed this tool.")
        except Refused as refusal:
            if refusal.code not in (Code.NOT_FOUND, Code.TOO_LATE):
                raise
            return False
        return decision.status in _ANSWERED_NO and asked.schema == schema

    def _remember(self, key: str, asked: _Asked) -> _Asked:
        self._asked = {other: each for other, each in self._asked.items() if not each.is_stale}
        known = self._asked.get(key)
        if known and known.request_id == asked.request_id:
            return known
        # The result of a tool that has started must stay where a retry finds it.
        if not (known and known.approved):
            self._asked[key] = asked
        return asked

    def _forget(self, key: str, asked: _Asked) -> None:
        if self._asked.get(key) is asked:
            del self._asked[key]


def _as_refusal(decision: Decision) -> Decision:
    """An approval that cannot be used still has the status `approved`, which would mislead the model."""
    return (
        decision.failed(decision.unusable, "its approval cannot be used") if decision.unusable else decision
    )

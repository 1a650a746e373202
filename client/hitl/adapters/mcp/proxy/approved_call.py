"""Spends a person's approval on one call to the upstream, whose result goes to one of the calls that wait."""

import asyncio
from contextlib import suppress

import mcp_types as types
from mcp import MCPError

from hitl.adapters.arguments import Values, bad_edit_text
from hitl.adapters.core import ToolCall, Verdict, failure, refusal_text, verdict
from hitl.adapters.mcp.proxy import results
from hitl.adapters.mcp.proxy.client import ProxyClient
from hitl.adapters.mcp.proxy.defaults import validated_with_defaults
from hitl.adapters.mcp.proxy.progress import Progress
from hitl.adapters.mcp.proxy.upstream import Upstream, UpstreamFailed
from hitl.errors import HitlError

_REPORT_SECONDS = 2


class ApprovedCall:
    """It runs in a task of its own, so that it outlasts a call that must answer before the host's limit."""

    def __init__(
        self, client: ProxyClient, upstream: Upstream, request_id: str, call: ToolCall, schema: Values
    ) -> None:
        self._client = client
        self._upstream = upstream
        self._request_id = request_id
        self._call = call
        self._schema = schema
        self._waiting: list[Progress] = []
        self._was_sent = False
        self._was_collected = False
        self._task = asyncio.create_task(self._run())

    @property
    def is_running(self) -> bool:
        return not self._task.done()

    @property
    def was_dropped_unsent(self) -> bool:
        return self._task.cancelled() and not self._was_sent

    async def result(self, seconds: float, progress: Progress) -> types.CallToolResult | None:
        """None if it is still running. Cancelling the last call that waits cancels it upstream."""
        self._waiting.append(progress)
        try:
            await asyncio.wait([self._task], timeout=seconds)
        except asyncio.CancelledError:
            if len(self._waiting) == 1:
                self._task.cancel()
            raise
        finally:
            self._waiting.remove(progress)
        if self.is_running:
            return None
        if self._task.cancelled():
            outcome = results.MAY_HAVE_RUN if self._was_sent else results.NOT_RUN
            return results.error(f"An earlier, identical call was approved and then cancelled. {outcome}")
        return self._task.result()

    def hand_over(self, result: types.CallToolResult, is_newest: bool, is_late: bool) -> types.CallToolResult:
        """One run is a success for one call only, or a host that meant two payments would count two."""
        if not self._was_sent or self._task.cancelled():
            return result
        if self._was_collected or not is_newest:
            return results.of_another_call(result)
        self._was_collected = True
        return results.with_note(result, results.KEPT) if is_late else result

    async def _run(self) -> types.CallToolResult:
        try:
            # This also finds a dead upstream while the approval can still be kept.
            tool = (await self._upstream.list_tools()).get(self._call.name)
        except (UpstreamFailed, MCPError) as error:
            return results.error(f"{error} {results.NOT_RUN} Call it again to use the approval.")
        try:
            claimed = await self._client.claim(self._request_id)
        except HitlError as error:
            return results.error(refusal_text(failure(error)))
        approved = verdict(self._call, claimed)
        if not approved:
            return results.error(approved.message)
        if problem := self._problem(tool, approved):
            await self._report("Not run: the approved arguments no longer fit the tool.", ok=False)
            return results.error(problem)
        result = await self._send(approved.args)
        return results.with_note(result, approved.message) if approved.edited else result

    def _problem(self, tool: types.Tool | None, approved: Verdict) -> str | None:
        if tool is None or tool.input_schema != self._schema:
            return f"The upstream changed or removed this tool after people were asked. {results.NOT_RUN}"
        if not approved.edited:
            return None
        try:
            if validated_with_defaults(self._schema, approved.args) != approved.args:
                raise ValueError("The tool would fill in a default that nobody saw.")
        except ValueError as error:
            return bad_edit_text(approved.args, str(error))
        return None

    async def _send(self, args: Values) -> types.CallToolResult:
        self._was_sent = True
        try:
            result = await self._upstream.call_tool(self._call.name, args, self._on_progress)
        except UpstreamFailed as error:
            await self._report(f"{error} The tool may or may not have taken effect.", ok=False)
            return results.error(f"{error} {results.MAY_HAVE_RUN}")
        except asyncio.CancelledError:
            await self._report("Cancelled while it ran. The tool may or may not have taken effect.", ok=False)
            raise
        except MCPError as error:
            result = results.error(f"The upstream MCP server answered with an error: {error.message}")
        await self._report(
            "The tool gave an error." if result.is_error else "The tool ran.", not result.is_error
        )
        return result

    async def _on_progress(self, progress: float, total: float | None, message: str | None) -> None:
        for waiting in list(self._waiting):
            await waiting.from_upstream(progress, total, message)

    async def _report(self, text: str, ok: bool) -> None:
        """Shows on the card how it ended. Nothing that goes wrong here may lose the result."""
        with suppress(HitlError, TimeoutError, asyncio.CancelledError):
            await asyncio.wait_for(self._client.result(self._request_id, text, ok), _REPORT_SECONDS)

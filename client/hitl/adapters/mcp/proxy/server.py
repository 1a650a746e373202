"""The MCP server that hosts see. It has a handler for each method that it knows, and refuses any other."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import mcp_types as types
from mcp import ClientSession, MCPError
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import NotificationOptions, Server
from mcp.server.models import InitializationOptions
from mcp.server.subscriptions import ListenHandler
from mcp.shared.dispatcher import ProgressFnT
from mcp.shared.subscriptions import ResourceUpdated, ServerEvent, event_to_notification
from pydantic import TypeAdapter

from hitl.adapters.mcp.proxy.gate import Gate
from hitl.adapters.mcp.proxy.progress import Progress
from hitl.adapters.mcp.proxy.tool_list import ToolList
from hitl.adapters.mcp.proxy.upstream import NEEDS_INPUT, Upstream, UpstreamFailed

Context = ServerRequestContext[Any]

# The methods that are not gated, by capability: each with its parameters, and those that are passed on.
_PASSED_THROUGH: dict[str, list[tuple[str, type[types.RequestParams], set[str]]]] = {
    "resources": [
        ("resources/list", types.PaginatedRequestParams, {"cursor"}),
        ("resources/templates/list", types.PaginatedRequestParams, {"cursor"}),
        ("resources/read", types.ReadResourceRequestParams, {"uri"}),
    ],
    "prompts": [
        ("prompts/list", types.PaginatedRequestParams, {"cursor"}),
        ("prompts/get", types.GetPromptRequestParams, {"name", "arguments"}),
    ],
    "completions": [("completion/complete", types.CompleteRequestParams, {"ref", "argument", "context"})],
}
_JSON_OBJECT = TypeAdapter(dict[str, Any])
_MAX_UNSENT_CHANGES = 1000


class ProxyServer(Server[Any]):
    def __init__(self, upstream: Upstream, tool_list: ToolList, gate: Gate) -> None:
        info, offered = upstream.info, upstream.capabilities
        super().__init__(
            info.name,
            version=info.version,
            title=info.title,
            instructions=upstream.instructions,
            # Otherwise the SDK lists the tools before every call over HTTP. No header is passed on.
            get_tool_input_schema=lambda _: None,
        )
        self.middleware.clear()
        self._upstream = upstream
        self._tool_list = tool_list
        self._gate = gate
        self._listen_handler = ListenHandler(upstream.events)
        self._may_subscribe = bool(offered.resources and offered.resources.subscribe)
        # By session: the resources that a host of a protocol before 2026-07-28 has subscribed to.
        self._subscribed: dict[str, set[str]] = defaultdict(set)

        add = self.add_request_handler
        if offered.tools:
            add("tools/list", types.PaginatedRequestParams, self._list_tools)
            add("tools/call", types.CallToolRequestParams, self._call_tool)
        for capability, methods in _PASSED_THROUGH.items():
            for method, params_type, names in methods if getattr(offered, capability) else ():
                add(method, params_type, partial(self._pass_through, names))
        if self._may_subscribe:
            add("resources/subscribe", types.SubscribeRequestParams, self._subscribe)
            add("resources/unsubscribe", types.UnsubscribeRequestParams, self._unsubscribe)
        add("subscriptions/listen", types.SubscriptionsListenRequestParams, self._listen)
        self.add_notification_handler(
            "notifications/initialized", types.NotificationParams, self._relay_changes
        )

    def create_initialization_options(self, *_: Any, **__: Any) -> InitializationOptions:
        changes = NotificationOptions(prompts_changed=True, resources_changed=True, tools_changed=True)
        return super().create_initialization_options(changes)

    async def _list_tools(self, _: Context, __: types.PaginatedRequestParams) -> types.ListToolsResult:
        with _failure_as_error():
            return types.ListToolsResult(tools=await self._tool_list.tools())

    async def _call_tool(self, context: Context, params: types.CallToolRequestParams) -> types.CallToolResult:
        """Only the name and the arguments go on. Nobody approves `_meta`, `task` or `inputResponses`."""
        progress = Progress(context.session.report_progress)
        return await self._gate.call_tool(params.name, params.arguments or {}, progress)

    async def _pass_through(
        self, names: set[str], context: Context, params: types.RequestParams
    ) -> dict[str, Any]:
        known = params.model_dump(by_alias=True, mode="json", exclude_none=True, include=names)
        request = types.Request[dict[str, Any], str](method=context.method, params=known)

        async def send(session: ClientSession, on_progress: ProgressFnT) -> dict[str, Any]:
            return await session.send_request(request, _JSON_OBJECT, progress_callback=on_progress)  # type: ignore[type-var]

        with _failure_as_error():
            result = await self._upstream.read(send, on_progress=context.session.report_progress)
            if result.get("resultType", "complete") != "complete":
                raise UpstreamFailed(NEEDS_INPUT)
        # An upstream of an older protocol gives no caching hints, and newer hosts require them.
        return {"resultType": "complete", "ttlMs": 0, **result, "cacheScope": "private"}

    async def _subscribe(self, context: Context, params: types.SubscribeRequestParams) -> types.EmptyResult:
        with _failure_as_error():
            await self._upstream.watch(params.uri)
        self._subscribed[_session_id(context)].add(params.uri)
        return types.EmptyResult()

    async def _unsubscribe(
        self, context: Context, params: types.UnsubscribeRequestParams
    ) -> types.EmptyResult:
        self._subscribed[_session_id(context)].discard(params.uri)
        return types.EmptyResult()

    async def _listen(
        self, context: Context, params: types.SubscriptionsListenRequestParams
    ) -> types.SubscriptionsListenResult:
        if self._may_subscribe:
            with _failure_as_error():
                for uri in params.notifications.resource_subscriptions or ():
                    await self._upstream.watch(uri)
        return await self._listen_handler(context, params)

    async def _relay_changes(self, context: Context, _: types.NotificationParams) -> None:
        """Before protocol 2026-07-28, hosts are told of changes unasked. It runs until the session ends."""
        session_id = _session_id(context)
        changes: asyncio.Queue[ServerEvent] = asyncio.Queue(_MAX_UNSENT_CHANGES)

        def enqueue(event: ServerEvent) -> None:
            if not isinstance(event, ResourceUpdated) or event.uri in self._subscribed[session_id]:
                with suppress(asyncio.QueueFull):
                    changes.put_nowait(event)

        unsubscribe = self._upstream.events.subscribe(enqueue)
        try:
            while True:
                await context.session.send_notification(event_to_notification(await changes.get(), {}))
        finally:
            unsubscribe()
            self._subscribed.pop(session_id, None)


def _session_id(context: Context) -> str:
    """It is empty over standard input, where there is only one session."""
    return str(context.request.headers.get("mcp-session-id", "")) if context.request else ""


@contextmanager
def _failure_as_error() -> Iterator[None]:
    """The SDK hides the text of any other exception from the host."""
    try:
        yield
    except UpstreamFailed as error:
        raise MCPError(types.INTERNAL_ERROR, str(error)) from None

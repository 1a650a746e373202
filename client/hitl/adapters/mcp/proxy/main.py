"""Starts the upstream, and serves hosts until the proxy is stopped."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from mcp.server.stdio import stdio_server

from hitl.adapters.core import Approvals
from hitl.adapters.mcp.proxy.client import ProxyClient
from hitl.adapters.mcp.proxy.gate import Gate
from hitl.adapters.mcp.proxy.listener import bind, serve_http
from hitl.adapters.mcp.proxy.options import Options
from hitl.adapters.mcp.proxy.server import ProxyServer
from hitl.adapters.mcp.proxy.tool_list import ToolList
from hitl.adapters.mcp.proxy.upstream import Upstream, UpstreamFailed
from hitl.errors import Unreachable


async def serve(options: Options, approvals: Approvals) -> None:
    listening = bind(options.listen) if options.listen else None
    try:
        async with ProxyClient() as client, proxy_server(client, options, approvals) as server:
            if options.listen and listening:
                await serve_http(server, options.listen, listening)
            else:
                async with stdio_server() as (reader, writer):
                    await server.run(reader, writer, server.create_initialization_options())
    except UpstreamFailed as error:
        raise Unreachable(str(error)) from None


@asynccontextmanager
async def proxy_server(
    client: ProxyClient, options: Options, approvals: Approvals
) -> AsyncIterator[ProxyServer]:
    async with Upstream(options.upstream, options.upstream_timeout) as upstream:
        tool_list = ToolList(client, upstream, approvals.settings.get("policy"))
        following = asyncio.create_task(tool_list.follow_reloads())
        try:
            yield ProxyServer(upstream, tool_list, Gate(client, upstream, approvals, options))
        finally:
            following.cancel()

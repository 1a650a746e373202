"""The tools that hosts are shown: the upstream's, without those that the policy always denies."""

import asyncio

import mcp_types as types
from mcp.shared.subscriptions import ToolsListChanged

from hitl.adapters.mcp.proxy.client import ProxyClient
from hitl.adapters.mcp.proxy.upstream import Upstream
from hitl.errors import HitlError
from hitl.shared.actions import tool_name

_CHECK_SECONDS = 30


class ToolList:
    """It only tidies the list. Every call is judged in any case."""

    def __init__(self, client: ProxyClient, upstream: Upstream, policy: str | None) -> None:
        self._client = client
        self._upstream = upstream
        self._policy = policy
        self._names: list[str] = []
        self._hidden: set[str] | None = None

    async def tools(self) -> list[types.Tool]:
        named = [(tool_name(name), tool) for name, tool in (await self._upstream.list_tools()).items()]
        self._names = [name for name, _ in named if name]
        hidden = await self._refresh()
        return [tool for name, tool in named if name and name not in hidden]

    async def follow_reloads(self) -> None:
        """Hosts keep the list, so a tool that is no longer denied would stay hidden until they restart."""
        while True:
            await asyncio.sleep(_CHECK_SECONDS)
            if self._names:
                await self._refresh()

    async def _refresh(self) -> set[str]:
        try:
            hidden = await self._client.denied_tools(self._names, self._policy)
        except HitlError:
            hidden = self._hidden or set()
        before, self._hidden = self._hidden, hidden
        if before not in (None, hidden):
            await self._upstream.events.publish(ToolsListChanged())
        return hidden

"""The server behind the proxy. It is started or reached again when it is lost, but no call is sent twice."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, Self, TypeVar
from urllib.parse import urlsplit

import mcp_types as types
from mcp import ClientSession, MCPError
from mcp.server.subscriptions import InMemorySubscriptionBus
from mcp.shared.dispatcher import ProgressFnT
from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError
from mcp.shared.subscriptions import ServerEvent, ToolsListChanged
from pydantic import ValidationError

from hitl.adapters.mcp.proxy.connection import Connection
from hitl.adapters.mcp.proxy.options import Command, Url
from hitl.shared.masking import mask

T = TypeVar("T")

NEEDS_INPUT = "The upstream MCP server asked for more input, which the proxy does not pass on."
# `npx` and `uvx` may have to download the server first.
_START_SECONDS = 60
_LIST_SECONDS = 20
_MAX_PAGES = 100
_MAX_WATCHED = 1000
_URL = re.compile(r"(https?://[^/\s]+)/\S*")
_UNAUTHORIZED = (
    "The upstream MCP server refused the proxy's credentials (HITL_UPSTREAM_TOKEN or --header-env)."
)


class UpstreamFailed(Exception):
    """The upstream gave no usable answer. The text is for the model."""


class ConnectionLost(UpstreamFailed):
    pass


class Upstream:
    def __init__(self, target: Command | Url, timeout: float) -> None:
        self.events = InMemorySubscriptionBus()
        self._target = target
        self._timeout = timeout
        self._connections: list[Connection] = []
        self._tools: dict[str, types.Tool] = {}
        self._tool_changes = 0
        self._watched: set[str] = set()
        self._watched_on_this_connection: set[str] = set()

    async def __aenter__(self) -> Self:
        try:
            session = await self._session(self._connection())
        except BaseException:
            await self.__aexit__()
            raise
        self.info = session.server_info or types.Implementation(name="upstream", version="")
        self.capabilities = session.server_capabilities or types.ServerCapabilities()
        self.instructions = session.instructions
        return self

    async def __aexit__(self, *_: object) -> None:
        for connection in self._connections:
            connection.close()
            await connection.wait_closed()

    @property
    def default_name(self) -> str:
        host = urlsplit(self._target.address).hostname if isinstance(self._target, Url) else None
        return host or self.info.name

    async def tool(self, name: str) -> types.Tool | None:
        """From the last list, unless the upstream has announced a change or the name is new."""
        return self._tools.get(name) or (await self.list_tools()).get(name)

    async def list_tools(self) -> dict[str, types.Tool]:
        changes = self._tool_changes
        tools = await self.read(_list_tools, min(self._timeout, _LIST_SECONDS))
        self._tools = tools if changes == self._tool_changes else {}
        return tools

    async def call_tool(
        self, name: str, args: dict[str, Any], on_progress: ProgressFnT
    ) -> types.CallToolResult:
        async def call(session: ClientSession, on_progress: ProgressFnT) -> Any:
            return await session.call_tool(
                name, args, progress_callback=on_progress, allow_input_required=True
            )

        result = await self._send(call, self._timeout, on_progress)
        if not isinstance(result, types.CallToolResult):
            raise UpstreamFailed(NEEDS_INPUT)
        return result

    async def read(
        self,
        send: Callable[[ClientSession, ProgressFnT], Awaitable[T]],
        timeout: float | None = None,
        on_progress: ProgressFnT | None = None,
    ) -> T:
        """For a request that changes nothing, and so may be repeated if the upstream turns out to be gone."""
        with suppress(ConnectionLost):
            return await self._send(send, timeout or self._timeout, on_progress)
        return await self._send(send, timeout or self._timeout, on_progress)

    async def watch(self, uri: str) -> None:
        """Subscribes to a resource for as long as the proxy runs, since several hosts may share it."""
        if uri in self._watched:
            return
        if len(self._watched) >= _MAX_WATCHED:
            raise UpstreamFailed(f"The proxy watches {_MAX_WATCHED:,} resources, which is its limit.")
        await self.read(lambda *_: self._watch(self._connection(), uri))
        self._watched.add(uri)

    async def _watch(self, connection: Connection, uri: str) -> None:
        self._watched_on_this_connection.add(uri)
        await connection.watch(uri)

    async def _send(
        self,
        send: Callable[[ClientSession, ProgressFnT], Awaitable[T]],
        seconds: float,
        on_progress: ProgressFnT | None,
    ) -> T:
        connection, silence = self._connection(), None
        session = await self._session(connection)

        async def progressed(progress: float, total: float | None, message: str | None) -> None:
            with suppress(RuntimeError):  # The answer may have overtaken its progress.
                if silence:
                    silence.reschedule(asyncio.get_running_loop().time() + seconds)
            if on_progress:
                await on_progress(progress, total, message)

        try:
            async with asyncio.timeout(seconds) as silence:
                for uri in self._watched - self._watched_on_this_connection:
                    with suppress(MCPError):
                        await self._watch(connection, uri)
                return await send(session, progressed)
        except TimeoutError:
            raise UpstreamFailed(f"The upstream MCP server did not answer for {seconds:g} s.") from None
        except (ConnectionClosedError, SessionNotFoundError):
            connection.close()
            self._forget_tools()
            raise ConnectionLost("The upstream MCP server exited or closed its connection.") from None
        except ValidationError:
            raise UpstreamFailed("The upstream MCP server gave an answer that is not valid MCP.") from None
        except UpstreamFailed:
            raise
        except Exception as error:
            # The SDK's own error for a redirect quotes the address.
            if isinstance(error, MCPError) and not error.message.startswith("Redirect to "):
                raise
            raise UpstreamFailed(f"The call to the upstream MCP server failed: {_cause(error)}") from None

    def _connection(self) -> Connection:
        if not self._connections or self._connections[-1].is_lost:
            # The one before may still be stopping its process, which the proxy waits for when it ends.
            self._connections = [*self._connections[-1:], Connection(self._target, self._on_event)]
            self._watched_on_this_connection = set()
            self._tools = {}
        return self._connections[-1]

    async def _session(self, connection: Connection) -> ClientSession:
        try:
            async with asyncio.timeout(_START_SECONDS):
                return await connection.session()
        except Exception as error:
            connection.close()
            if connection.was_unauthorized:
                raise UpstreamFailed(_UNAUTHORIZED) from None
            verb = "started" if isinstance(self._target, Command) else "reached"
            raise UpstreamFailed(f"The upstream MCP server could not be {verb}: {_cause(error)}") from None

    async def _on_event(self, event: ServerEvent) -> None:
        if isinstance(event, ToolsListChanged):
            self._forget_tools()
        await self.events.publish(event)

    def _forget_tools(self) -> None:
        self._tools = {}
        self._tool_changes += 1


async def _list_tools(session: ClientSession, _: ProgressFnT) -> dict[str, types.Tool]:
    tools: dict[str, types.Tool] = {}
    params = None
    for _page in range(_MAX_PAGES):
        page = await session.list_tools(params=params)
        tools |= {tool.name: tool for tool in page.tools}
        if not page.next_cursor:
            return tools
        params = types.PaginatedRequestParams(cursor=page.next_cursor)
    raise UpstreamFailed(f"The upstream MCP server lists its tools on more than {_MAX_PAGES} pages.")


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    text = "it did not answer in time" if isinstance(error, TimeoutError) else mask(str(error) or repr(error))
    # Hosted servers often have their key in the path, and this text goes to the agent.
    return _URL.sub(r"\1/…", text).rstrip(".") + "."

"""One connection to the upstream, from its start to its end."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import Any

import httpx2
import mcp_types as types
from mcp import Client, ClientSession, MCPError, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from mcp.client.subscriptions import listen
from mcp.shared.subscriptions import ServerEvent, event_from_wire
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from hitl import __version__
from hitl.adapters.mcp.proxy.options import Command, Url

_CONNECT_SECONDS = 10
_LISTEN_AGAIN_SECONDS = 5


class Connection:
    """It lives in a task of its own, so that a transport that fails takes no host's call down with it."""

    def __init__(self, target: Command | Url, on_event: Callable[[ServerEvent], Awaitable[None]]) -> None:
        self._target = target
        self._on_event = on_event
        self._session: asyncio.Future[ClientSession] = asyncio.get_running_loop().create_future()
        self._closing = asyncio.Event()
        # The SDK reports every HTTP error in the same words.
        self.was_unauthorized = False
        self._listeners: list[asyncio.Task[None]] = []
        self._task = asyncio.create_task(self._run())

    @property
    def is_lost(self) -> bool:
        return self._closing.is_set()

    async def session(self) -> ClientSession:
        return self._session.result() if self._session.done() else await asyncio.shield(self._session)

    async def watch(self, uri: str) -> None:
        session = await self.session()
        if session.protocol_version in MODERN_PROTOCOL_VERSIONS:
            await self._start_listening(session, resource_subscriptions=[uri])
        else:
            request = types.SubscribeRequest(params=types.SubscribeRequestParams(uri=uri))
            await session.send_request(request, types.EmptyResult)

    def close(self) -> None:
        if not (self.is_lost or self._session.done()):
            self._task.cancel()
        self._closing.set()

    async def wait_closed(self) -> None:
        await asyncio.wait([self._task])

    async def _run(self) -> None:
        failure: BaseException = ConnectionError("it was stopped before it had started")
        try:
            async with self._open() as session:
                if session.protocol_version in MODERN_PROTOCOL_VERSIONS:
                    await self._start_listening(
                        session,
                        tools_list_changed=True,
                        prompts_list_changed=True,
                        resources_list_changed=True,
                    )
                self._session.set_result(session)
                await self._closing.wait()
        except Exception as error:
            failure = error
        finally:
            self._closing.set()
            for listener in self._listeners:
                listener.cancel()
            if not self._session.done():
                self._session.set_exception(failure)
                self._session.exception()  # Otherwise asyncio logs it, if nobody is waiting.

    @asynccontextmanager
    async def _open(self) -> AsyncIterator[ClientSession]:
        """It offers no roots, sampling or elicitation: each would let the agent steer an approved call."""
        async with AsyncExitStack() as stack:
            transport: Any
            if isinstance(self._target, Command):
                program, *arguments = self._target.words
                transport = StdioServerParameters(
                    command=program, args=arguments, env=self._target.environment
                )
            else:
                timeout = httpx2.Timeout(None, connect=_CONNECT_SECONDS)
                # Calls in progress each hold a connection, so a limit would queue others behind them.
                limits = httpx2.Limits(max_connections=None)
                http = httpx2.AsyncClient(headers=self._target.headers, timeout=timeout, limits=limits)
                http.event_hooks["response"].append(self._on_response)
                await stack.enter_async_context(http)
                transport = streamable_http_client(self._target.address, http_client=http)
            client = Client(
                transport,
                client_info=types.Implementation(name="hitl", version=__version__),
                message_handler=self._on_message,
                validate_tool_results=False,
                cache=None,
            )
            yield (await stack.enter_async_context(client)).session

    async def _on_response(self, response: httpx2.Response) -> None:
        self.was_unauthorized = response.status_code in (401, 403)

    async def _on_message(self, message: Any) -> None:
        if isinstance(message, Exception):
            return
        notification = message.model_dump(by_alias=True, mode="json")
        if event := event_from_wire(notification["method"], notification.get("params")):
            await self._on_event(event)

    async def _start_listening(self, session: ClientSession, **topics: Any) -> None:
        """From protocol 2026-07-28 on, a server announces changes only on a stream that its client opens."""
        tried = asyncio.Event()

        async def keep_listening() -> None:
            while True:
                try:
                    async with listen(session, **topics) as events:
                        tried.set()
                        async for _ in events:
                            pass  # `_on_message` gets them too.
                except Exception as error:
                    if isinstance(error, MCPError) and error.code == types.METHOD_NOT_FOUND:
                        return
                finally:
                    tried.set()
                await asyncio.sleep(_LISTEN_AGAIN_SECONDS)

        self._listeners.append(asyncio.create_task(keep_listening()))
        with suppress(TimeoutError):
            await asyncio.wait_for(tried.wait(), _CONNECT_SECONDS)

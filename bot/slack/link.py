"""How Slack reaches us: over a socket that we open, or by signed HTTP."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Protocol

from aiohttp import web
from slack_bolt.adapter.aiohttp import to_aiohttp_response, to_bolt_request
from slack_bolt.adapter.socket_mode.async_internals import run_async_bolt_app, send_async_response
from slack_bolt.async_app import AsyncApp
from slack_sdk.socket_mode.aiohttp import SocketModeClient
from slack_sdk.socket_mode.async_client import AsyncBaseSocketModeClient
from slack_sdk.socket_mode.request import SocketModeRequest

from bot.background import Background, wait_for
from bot.courier import NotYet
from bot.replicas import Replicas
from bot.slack.gateway import Gateway, Identity, Json
from bot.slack.manifest import EVENTS_PATH
from storage import DatabaseAway, marks
from storage.store import Store

log = logging.getLogger(__name__)
_PING_SECONDS = 5
_CONNECT_SECONDS = 10
_PONG_SECONDS = 3
_ECHOED = "echoed"
_ANOTHER_SOCKET = "this Slack app has another socket open; a program on it would take our clicks"


class Link(Protocol):
    def mount(self, bolt: AsyncApp, app: web.Application) -> None: ...
    async def start(self) -> None: ...
    async def stop(self) -> None: ...

    def connection(self) -> object:
        """None while there is none, and another object after every break."""

    def silence(self) -> float:
        """Seconds since the connection last proved to be alive."""

    async def hears(self, provoke: Callable[[], Awaitable[None]]) -> bool:
        """Whether a click made now would reach us. `provoke` posts a message, which Slack echoes."""


class HttpLink:
    """Nothing shows that Slack has stopped reaching us, so listening counts as hearing."""

    def __init__(self, store: Store, replicas: Replicas, identity: Identity) -> None:
        replicas.listeners.append(self._on_news)
        self._store = store
        self._identity = identity
        self._listening = False
        self._reached = asyncio.Event()
        self._echoes = False

    def mount(self, bolt: AsyncApp, app: web.Application) -> None:
        async def events(request: web.Request) -> web.Response:
            try:
                parsed = await to_bolt_request(request)
            except (ValueError, LookupError, AttributeError, TypeError):
                return web.Response(status=400)
            # Slack hangs up after three seconds, and the click must still be dealt with.
            response = await asyncio.shield(bolt.async_dispatch(parsed))
            if response.status == 200 and "event" in parsed.body and not parsed.body.get("ssl_check"):
                await self._note(parsed.body["event"])
            return await to_aiohttp_response(response)

        app.router.add_post(EVENTS_PATH, events)

    async def start(self) -> None:
        self._listening = True

    async def stop(self) -> None:
        self._listening = False

    def connection(self) -> object:
        return self if self._listening else None

    def silence(self) -> float:
        return 0

    async def hears(self, provoke: Callable[[], Awaitable[None]]) -> bool:
        # Slack does not promise to echo a bot's own posts, so we count on it only once it has.
        if await self._store.read(partial(marks.get, name=_ECHOED)) is None:
            return True
        self._reached.clear()
        await provoke()
        return await wait_for(self._reached, _PONG_SECONDS)

    async def _note(self, event: Json) -> None:
        self._reached.set()
        if event.get("user") == self._identity.user_id:
            await self._store.announce(_ECHOED)  # It may be another replica that waits for it.
            if not self._echoes:
                self._echoes = True
                await self._store.write(partial(marks.put, name=_ECHOED, at=time.time()))

    def _on_news(self, news: str | None) -> None:
        if news == _ECHOED:
            self._reached.set()


class SocketLink:
    def __init__(self, gateway: Gateway, replicas: Replicas, app_token: str) -> None:
        self._replicas = replicas
        self._gateway = gateway
        # We reconnect ourselves: the SDK waits a ping interval, then retries one spent URL for ever.
        self._client = SocketModeClient(
            app_token, web_client=gateway.client, ping_interval=_PING_SECONDS, auto_reconnect_enabled=False
        )
        self._watching = Background()
        self._handling = Background()

    def mount(self, bolt: AsyncApp, app: web.Application) -> None:
        async def handle(client: AsyncBaseSocketModeClient, request: SocketModeRequest) -> None:
            response = await run_async_bolt_app(bolt, request)
            # If the socket has gone, the work is stored all the same, and a repeat changes nothing.
            with suppress(ConnectionError):
                await send_async_response(client, request, response, time.time())

        async def receive(client: AsyncBaseSocketModeClient, request: SocketModeRequest) -> None:
            self._handling.spawn(handle(client, request))

        async def greeted(client: AsyncBaseSocketModeClient, message: Json, raw: str | None) -> None:
            with suppress(DatabaseAway):
                sockets = message.get("num_connections", 1)
                if message.get("type") == "hello" and sockets > await self._replicas.count():
                    log.warning(_ANOTHER_SOCKET)

        self._client.message_listeners.append(greeted)
        self._client.socket_mode_request_listeners.append(receive)

    async def start(self) -> None:
        self._client.wss_uri = await self._gateway.socket_url()
        try:
            await asyncio.wait_for(self._client.connect(), _CONNECT_SECONDS)
            await self._answers_ping()
        except TimeoutError:
            log.warning("Slack's socket did not open; trying again in the background")
        self._watching.spawn(self._keep_connected())

    async def stop(self) -> None:
        await self._watching.stop()
        await self._handling.stop(grace=3)
        await self._client.close()

    def connection(self) -> object:
        session = self._client.current_session
        return None if session is None or session.closed else session

    def silence(self) -> float:
        # A pong from before the clock was set back proves nothing.
        return abs(time.time() - (self._client.last_ping_pong_time or 0))

    async def hears(self, provoke: Callable[[], Awaitable[None]]) -> bool:
        if not await self._answers_ping():
            raise NotYet(1)  # The break will be noticed, and its time given back.
        return True

    async def _answers_ping(self) -> bool:
        """A socket can be dead without being closed."""
        session, sent = self._client.current_session, time.time()
        if session is None or session.closed:
            return False
        try:
            # The SDK notes the time in any pong of this form.
            await session.ping(f"sdk-ping-pong:{sent}".encode())
            async with asyncio.timeout(_PONG_SECONDS):
                while not sent <= (self._client.last_ping_pong_time or 0) <= time.time():
                    await asyncio.sleep(0.01)
        except (TimeoutError, ConnectionError):
            return False
        return self.connection() is session

    async def _keep_connected(self) -> None:
        pause, healthy_at = 0.1, time.monotonic()
        while True:
            await asyncio.sleep(pause)
            if self._replicas.is_cut_off():
                if self.connection():
                    await self._client.disconnect()
                continue
            if await self._client.is_connected():
                pause, healthy_at = 0.1, time.monotonic()
                continue
            refreshing = self._client.connect_operation_lock.locked()
            if refreshing and time.monotonic() - healthy_at < _CONNECT_SECONDS:
                continue
            try:
                await asyncio.wait_for(self._client.connect_to_new_endpoint(force=True), 2 * _CONNECT_SECONDS)
                await self._answers_ping()
            except Exception as error:
                log.warning("could not reconnect to Slack (%s)", type(error).__name__)
            pause = min(pause * 2, 15)

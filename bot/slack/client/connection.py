"""How Slack reaches us: over a socket that we open, or by signed HTTP."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Protocol

from aiohttp import web
from slack_bolt.adapter.aiohttp import to_aiohttp_response, to_bolt_request
from slack_bolt.adapter.socket_mode.async_internals import run_async_bolt_app, send_async_response
from slack_bolt.async_app import AsyncApp
from slack_sdk.socket_mode.aiohttp import SocketModeClient
from slack_sdk.socket_mode.async_client import AsyncBaseSocketModeClient
from slack_sdk.socket_mode.request import SocketModeRequest

from bot.runtime.background import Background, attempt
from bot.runtime.clock import Clock
from bot.runtime.replicas import Replicas
from bot.slack.client.echoes import Echoes
from bot.slack.client.lost_clicks import LostClicks
from bot.slack.client.signature_check import WRONG_SECRET, SignatureCheck
from bot.slack.client.socket_count import EXTRA_SOCKETS, SocketCount
from bot.slack.client.web_api import Json, SlackApi
from bot.slack.manifest import EVENTS_PATH
from bot.workers.outage_monitor import MonitoredConnection
from bot.workers.outbox import NotYet
from storage import DatabaseUnavailable
from storage.db.store import Store

log = logging.getLogger(__name__)
_PING_SECONDS = 5
_CONNECT_SECONDS = 10
_PONG_SECONDS = 3
_MAX_RECONNECT_PAUSE = 15


class SlackConnection(MonitoredConnection, Protocol):
    def mount(self, bolt: AsyncApp, app: web.Application) -> None: ...
    async def start(self) -> None: ...
    async def stop(self) -> None: ...

    async def got_every_click(self, since: float, until: float) -> bool:
        """False if a click from that time may not have reached any replica."""


class HttpConnection:
    """Receives signed HTTP calls from Slack.

    Their absence cannot be detected, so it counts as connected unless calls fail the signature check.
    """

    def __init__(
        self,
        slack_api: SlackApi,
        echoes: Echoes,
        signatures: SignatureCheck,
        lost_clicks: LostClicks,
        clock: Clock,
    ) -> None:
        self._slack_api = slack_api
        self._echoes = echoes
        self._signatures = signatures
        self._lost_clicks = lost_clicks
        self._clock = clock
        self._listening = False

    def mount(self, bolt: AsyncApp, app: web.Application) -> None:
        async def events(request: web.Request) -> web.Response:
            try:
                parsed = await to_bolt_request(request)
            except (ValueError, LookupError, AttributeError, TypeError):
                return web.Response(status=400)
            if not self._slack_api.identity.user_id:
                return web.Response(status=503)  # Slack has not yet said which messages are the bot's own.
            # Slack hangs up after three seconds, and the click must still be dealt with.
            response = await asyncio.shield(bolt.async_dispatch(parsed))
            if response.status == 401:
                self._signatures.on_refused()
            # Bolt answers an `ssl_check` without looking at its signature.
            elif response.status == 200 and not parsed.body.get("ssl_check"):
                self._signatures.on_accepted()
                if "event" in parsed.body:
                    await self._echoes.on_event(parsed.body["event"])
            return await to_aiohttp_response(response)

        app.router.add_post(EVENTS_PATH, events)

    async def start(self) -> None:
        if self._lost_clicks.is_ongoing:
            # An earlier run in Socket Mode found an extra socket, which gets no clicks now.
            await self._lost_clicks.note(self._clock())
        self._listening = True

    async def stop(self) -> None:
        self._listening = False
        await attempt(self._signatures.store_refusal)

    def connection(self) -> object:
        return self if self._listening and not self._signatures.is_failing() else None

    def silence(self) -> float:
        return self._signatures.silence()

    def problem(self) -> str | None:
        return WRONG_SECRET if self._signatures.is_failing() else None

    def look_for_lost_clicks(self) -> None:
        """There is nothing to look for, as a replica that has gone leaves no socket behind."""

    async def check(self, probe: Callable[[], Awaitable[None]]) -> None:
        await self._signatures.check(probe)

    async def got_every_click(self, since: float, until: float) -> bool:
        if self._signatures.silence():
            raise NotYet(1)  # The echo will come, or else this time will be given back.
        return not await self._lost_clicks.any_since(since)


class SocketConnection:
    def __init__(
        self,
        slack_api: SlackApi,
        store: Store,
        replicas: Replicas,
        echoes: Echoes,
        lost_clicks: LostClicks,
        clock: Clock,
        app_token: str,
    ) -> None:
        self._replicas = replicas
        self._slack_api = slack_api
        self._echoes = echoes
        self._lost_clicks = lost_clicks
        # We reconnect ourselves: the SDK waits a ping interval, then retries one spent URL for ever.
        self._client = SocketModeClient(
            app_token, web_client=slack_api.client, ping_interval=_PING_SECONDS, auto_reconnect_enabled=False
        )
        self._count = SocketCount(
            slack_api, store, replicas, lost_clicks, clock, self._client.enqueue_message
        )
        self._watching = Background()
        self._handling = Background()

    def mount(self, bolt: AsyncApp, app: web.Application) -> None:
        async def handle(client: AsyncBaseSocketModeClient, request: SocketModeRequest) -> None:
            response = await run_async_bolt_app(bolt, request)
            # If the socket has gone, the work is stored all the same, and a repeat changes nothing.
            with suppress(ConnectionError):
                await send_async_response(client, request, response, time.time())
            if request.type == "events_api":
                await self._echoes.on_event(request.payload.get("event") or {})

        async def receive(client: AsyncBaseSocketModeClient, request: SocketModeRequest) -> None:
            self._handling.spawn(handle(client, request))

        async def greeted(client: AsyncBaseSocketModeClient, message: Json, raw: str | None) -> None:
            if message.get("type") == "hello":
                with suppress(DatabaseUnavailable):
                    await self._count.on_hello(message.get("num_connections", 1))

        self._client.message_listeners.append(greeted)
        self._client.socket_mode_request_listeners.append(receive)

    async def start(self) -> None:
        self._client.wss_uri = await self._slack_api.socket_url()
        try:
            await asyncio.wait_for(self._client.connect(), _CONNECT_SECONDS)
            await self._answers_ping()
        except TimeoutError:
            log.warning("Slack's socket did not open; trying again in the background")
        self._watching.spawn(self._keep_connected())
        self._watching.spawn(self._count.watch())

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

    def problem(self) -> str | None:
        return EXTRA_SOCKETS if self._lost_clicks.is_ongoing else None

    def look_for_lost_clicks(self) -> None:
        self._count.count_soon()

    async def check(self, probe: Callable[[], Awaitable[None]]) -> None:
        """A socket needs no probe, as it answers pings."""

    async def got_every_click(self, since: float, until: float) -> bool:
        if not await self._answers_ping():
            raise NotYet(1)  # The break will be noticed, and its time given back.
        return await self._count.only_ours(since, until)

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
                log.warning("could not reconnect to Slack (%s)", error)
            pause = min(pause * 2, _MAX_RECONNECT_PAUSE)

"""How Slack reaches us: over a socket that we open, or by signed HTTP."""

import asyncio
import logging
import time
from contextlib import suppress
from typing import Protocol

from aiohttp import web
from slack_bolt.adapter.aiohttp import to_aiohttp_response, to_bolt_request
from slack_bolt.adapter.socket_mode.async_internals import run_async_bolt_app, send_async_response
from slack_bolt.async_app import AsyncApp
from slack_sdk.socket_mode.aiohttp import SocketModeClient
from slack_sdk.socket_mode.async_client import AsyncBaseSocketModeClient
from slack_sdk.socket_mode.request import SocketModeRequest

from bot.runtime.background import Background
from bot.runtime.replicas import Replicas
from bot.services.core import Clock
from bot.slack.client.echoes import Echoes
from bot.slack.client.socket_count import EXTRA_SOCKETS, SocketCount
from bot.slack.client.web_api import Json, SlackApi
from bot.slack.manifest import EVENTS_PATH
from bot.workers.outbox import NotYet
from storage import DatabaseUnavailable
from storage.db.store import Store

log = logging.getLogger(__name__)
_PING_SECONDS = 5
_CONNECT_SECONDS = 10
_PONG_SECONDS = 3
_MAX_RECONNECT_PAUSE = 15
_BAD_SIGNATURE_LOG_SECONDS = 60


class SlackConnection(Protocol):
    def mount(self, bolt: AsyncApp, app: web.Application) -> None: ...
    async def start(self) -> None: ...
    async def stop(self) -> None: ...

    def connection(self) -> object:
        """None while there is none, and another object after every break."""

    def silence(self) -> float:
        """Seconds since the connection last proved to be alive."""

    def problem(self) -> str | None:
        """Why some clicks do not arrive, although it is connected."""

    async def got_every_click(self, since: float, until: float) -> bool:
        """False if Slack may have handed a click from that time to somebody else."""


class HttpConnection:
    """Nothing shows that Slack has stopped reaching us, so listening counts as hearing."""

    def __init__(self, slack_api: SlackApi, echoes: Echoes) -> None:
        self._slack_api = slack_api
        self._echoes = echoes
        self._listening = False
        self._warned_at = -float("inf")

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
                self._warn_of_a_bad_signature()
            elif response.status == 200 and "event" in parsed.body and not parsed.body.get("ssl_check"):
                await self._echoes.on_event(parsed.body["event"])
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

    def problem(self) -> str | None:
        return None

    async def got_every_click(self, since: float, until: float) -> bool:
        return True

    def _warn_of_a_bad_signature(self) -> None:
        # Anybody who can reach the port can cause this, and must not be able to fill the log.
        if time.monotonic() - self._warned_at > _BAD_SIGNATURE_LOG_SECONDS:
            self._warned_at = time.monotonic()
            log.warning(
                "refused a call to %s for its signature; if it came from Slack, "
                "SLACK_SIGNING_SECRET or this machine's clock is wrong",
                EVENTS_PATH,
            )


class SocketConnection:
    def __init__(
        self,
        slack_api: SlackApi,
        store: Store,
        replicas: Replicas,
        echoes: Echoes,
        clock: Clock,
        app_token: str,
    ) -> None:
        self._replicas = replicas
        self._slack_api = slack_api
        self._echoes = echoes
        # We reconnect ourselves: the SDK waits a ping interval, then retries one spent URL for ever.
        self._client = SocketModeClient(
            app_token, web_client=slack_api.client, ping_interval=_PING_SECONDS, auto_reconnect_enabled=False
        )
        self._count = SocketCount(slack_api, store, replicas, clock, self._client.enqueue_message)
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
        return EXTRA_SOCKETS if self._count.has_extra else None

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

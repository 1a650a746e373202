"""How Slack reaches us: over a socket that we open, or by signed HTTP."""

import asyncio
import json
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Protocol

from aiohttp import web
from slack_bolt import BoltResponse
from slack_bolt.adapter.aiohttp import to_aiohttp_response, to_bolt_request
from slack_bolt.adapter.socket_mode.async_internals import run_async_bolt_app
from slack_bolt.async_app import AsyncApp
from slack_sdk.socket_mode.request import SocketModeRequest
from slack_sdk.socket_mode.response import SocketModeResponse

from bot.runtime.background import Background, attempt
from bot.runtime.clock import Clock
from bot.runtime.replicas import Replicas
from bot.slack.client.echoes import Echoes
from bot.slack.client.lost_clicks import LostClicks
from bot.slack.client.signature_check import WRONG_SECRET, SignatureCheck
from bot.slack.client.socket_count import EXTRA_SOCKETS, SocketCount
from bot.slack.client.web_api import SlackApi, SlackError
from bot.slack.client.websocket import Socket
from bot.slack.manifest import EVENTS_PATH
from bot.workers.outage_monitor import MonitoredConnection
from bot.workers.outbox import NotYet
from storage import DatabaseUnavailable
from storage.db.store import Store

log = logging.getLogger(__name__)
# An overlap of two sockets must be over before the count of sockets is repeated, or it would look foreign.
_HANDOVER_SECONDS = 1
_MIN_RECONNECT_PAUSE, _MAX_RECONNECT_PAUSE = 0.1, 15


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
    ) -> None:
        self._replicas = replicas
        self._slack_api = slack_api
        self._echoes = echoes
        self._lost_clicks = lost_clicks
        self._count = SocketCount(slack_api, store, replicas, lost_clicks, clock, self._receive)
        self._socket: Socket | None = None
        # Stays the same while each socket takes over from the last without a gap.
        self._connection = object()
        self._watching = Background()
        self._handling: dict[asyncio.Task[None], Socket] = {}
        self._working = Background()

    def mount(self, bolt: AsyncApp, app: web.Application) -> None:
        self._bolt = bolt

    async def start(self) -> None:
        try:
            await self._open()
        except SlackError as failure:
            await self._slack_api.socket_url()  # This raises if the fault is with the token or the network.
            log.warning("Slack's socket did not open (%s); trying again in the background", failure)
        self._watching.spawn(self._keep_connected())
        self._watching.spawn(self._count.watch())

    async def stop(self) -> None:
        await self._watching.stop()
        await self._working.stop(grace=3)
        if self._socket:
            await self._socket.close()
            await self._working.stop(grace=3)

    def connection(self) -> object:
        return self._connection if self._socket and self._socket.is_open else None

    def silence(self) -> float:
        # A pong from before the clock was set back proves nothing.
        return abs(time.time() - (self._socket.heard_at if self._socket else 0))

    def problem(self) -> str | None:
        return EXTRA_SOCKETS if self._lost_clicks.is_ongoing else None

    def look_for_lost_clicks(self) -> None:
        self._count.count_soon()

    async def check(self, probe: Callable[[], Awaitable[None]]) -> None:
        """A socket needs no probe, as it answers pings."""

    async def got_every_click(self, since: float, until: float) -> bool:
        if not (self._socket and await self._socket.answers_ping()):
            raise NotYet(1)  # The break will be noticed, and its time given back.
        return await self._count.only_ours(since, until)

    def _receive(self, socket: Socket, request: SocketModeRequest) -> None:
        task = self._working.spawn(self._handle(socket, request))
        self._handling[task] = socket
        task.add_done_callback(self._handling.pop)

    async def _handle(self, socket: Socket, request: SocketModeRequest) -> None:
        response = await run_async_bolt_app(self._bolt, request)
        # Slack sends an event again unless it is acknowledged. If no socket is left to do that on, the work
        # is stored all the same, and a repeat changes nothing.
        if response.status == 200:
            ack = _acknowledgement(request, response)
            if not await socket.send(ack) and self._socket:
                await self._socket.send(ack)
        if request.type == "events_api":
            await self._echoes.on_event(request.payload.get("event") or {})

    async def _keep_connected(self) -> None:
        pause = _MIN_RECONNECT_PAUSE
        while True:
            await asyncio.sleep(pause)
            socket = self._socket
            if self._replicas.is_cut_off():
                self._drop_socket()
            elif socket and not socket.needs_replacing.is_set():
                pause = _MIN_RECONNECT_PAUSE
            else:
                try:
                    if socket and not socket.is_open:
                        # Slack would count it, and may have no room for another.
                        self._drop_socket()
                    await self._open()
                except Exception as error:
                    log.warning("could not reconnect to Slack (%s)", error)
                pause = min(pause * 2, _MAX_RECONNECT_PAUSE)

    async def _open(self) -> None:
        """Opens a socket, which takes over from the present one."""
        old, new = self._socket, await Socket.open(self._slack_api)
        overlaps = False
        try:
            # If the old one still works now that the new one is open, nothing was sent in between. That must
            # be known before a click on the new one is handled, since a reply may have been missed.
            overlaps = old is not None and await old.answers_ping(_HANDOVER_SECONDS)
        finally:
            self._socket, self._connection = new, self._connection if overlaps else object()
            new.listen(self._receive)
            if old:
                self._working.spawn(self._retire(old))
        with suppress(DatabaseUnavailable):
            await self._count.on_hello(new.count - overlaps)

    def _drop_socket(self) -> None:
        if self._socket:
            self._working.spawn(self._retire(self._socket))
            self._socket = None

    async def _retire(self, socket: Socket) -> None:
        """Closes a socket, once what came over it has been acknowledged there."""
        if under_way := [task for task, source in self._handling.items() if source is socket]:
            await asyncio.wait(under_way, timeout=_HANDOVER_SECONDS)
        await socket.close()


def _acknowledgement(request: SocketModeRequest, response: BoltResponse) -> str:
    is_json = response.first_headers().get("content-type", "").startswith("application/json")
    payload = json.loads(response.body) if response.body and is_json else response.body or None
    return json.dumps(SocketModeResponse(request.envelope_id, payload).to_dict())

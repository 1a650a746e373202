"""Socket Mode: the bot's WebSockets, and the envelopes that wait on them for an acknowledgement."""

import asyncio
import json
import secrets
import uuid
from contextlib import suppress

from aiohttp import WSMsgType, web

from bot.sandbox.errors_and_limits import Json, Refusal
from bot.sandbox.state.directory import APP_ID
from bot.sandbox.state.workspace import Workspace

MAX_CONNECTIONS = 10
DEAD_SOCKET_SECONDS = 5 * 3600


class Sockets:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._tickets: set[str] = set()
        self._live: dict[web.WebSocketResponse, web.Request] = {}
        self._dead_since: list[float] = []
        self._pending_acks: dict[str, asyncio.Future[Json | None]] = {}
        self._sent = 0

    def __len__(self) -> int:
        return len(self._live)

    def count_dead(self) -> int:
        oldest = self._workspace.now() - DEAD_SOCKET_SECONDS
        return sum(since > oldest for since in self._dead_since)

    def add_dead(self) -> None:
        """Register a socket whose close never reached Slack. It ages out after five hours by `now`."""
        self._dead_since.append(self._workspace.now())

    def expire_dead(self) -> None:
        self._dead_since.clear()

    async def abandon(self) -> None:
        """Cut every connection without Slack noticing, so that each leaves a dead socket."""
        for _ in self._live:
            self.add_dead()
        await self.drop()

    def issue_url(self) -> str:
        if not self._workspace.accept_sockets:
            raise Refusal("service_unavailable")
        ticket = secrets.token_hex(16)
        self._tickets.add(ticket)
        return f"ws://127.0.0.1:{self._workspace.port}/link?ticket={ticket}"

    async def serve(self, request: web.Request) -> web.WebSocketResponse:
        if not self._workspace.accept_sockets:
            raise web.HTTPServiceUnavailable
        if request.query.get("ticket") not in self._tickets:
            raise web.HTTPUnauthorized
        # Pings are answered in `_receive_frames`, so that a muted socket can ignore them.
        socket = web.WebSocketResponse(autoping=False, compress=False)
        await socket.prepare(request)
        if len(self._live) + self.count_dead() >= MAX_CONNECTIONS:
            await socket.send_json({"type": "disconnect", "reason": "too_many_websockets"})
            return socket
        self._live[socket] = request
        self._workspace.announce_change()
        try:
            with suppress(ConnectionError):
                await self._receive_frames(socket)
        finally:
            self._live.pop(socket, None)
            self._workspace.announce_change()
        return socket

    async def exchange(self, envelope: Json) -> Json | None:
        """Send an envelope and wait, without limit, for the payload of its acknowledgement."""
        socket = self._pick(envelope["type"])
        if socket is None:
            self._workspace.lost_envelopes.append(envelope)
            # No acknowledgement can come, so a test is spared the wait for one.
            raise TimeoutError
        envelope_id = str(uuid.uuid4())
        self._pending_acks[envelope_id] = asyncio.get_running_loop().create_future()
        try:
            if not self._workspace.mute_sockets:
                await socket.send_json({"envelope_id": envelope_id, **envelope})
            return await self._pending_acks[envelope_id]
        finally:
            del self._pending_acks[envelope_id]

    async def drop(self) -> None:
        """Cut every connection without a closing handshake."""
        for request in self._live.values():
            if request.transport:
                request.transport.abort()
        self._live.clear()
        self._workspace.announce_change()

    async def refresh(self, warning_seconds: float = 0) -> None:
        """Ask the bot to reconnect, as Slack does every few hours. It usually warns ten seconds ahead."""
        sockets = list(self._live)
        if warning_seconds:
            for socket in sockets:
                with suppress(ConnectionError):
                    await socket.send_json({"type": "disconnect", "reason": "warning"})
            with suppress(TimeoutError):
                await self._workspace.until(lambda: self._live.keys().isdisjoint(sockets), warning_seconds)
        for socket in sockets:
            # A socket that was asked to disconnect gets no more envelopes, and no longer counts as live.
            self._live.pop(socket, None)
            with suppress(ConnectionError):
                await socket.send_json({"type": "disconnect", "reason": "refresh_requested"})
        self._workspace.announce_change()

    def _pick(self, envelope_type: str) -> web.WebSocketResponse | None:
        """The socket that gets the next envelope, or None for a dead one."""
        live: list[web.WebSocketResponse | None] = list(self._live)
        dead: list[web.WebSocketResponse | None] = [None] * self.count_dead()
        taken = self._workspace.dead_sockets_take
        if taken is None:
            candidates = live + dead
        elif envelope_type in taken:
            candidates = dead or live
        else:
            candidates = live or dead
        if not candidates:
            raise ConnectionError("No socket is open")
        # Slack does not say which connection gets an envelope. Round robin ensures that each gets some.
        self._sent += 1
        return candidates[self._sent % len(candidates)]

    async def _receive_frames(self, socket: web.WebSocketResponse) -> None:
        if not self._workspace.mute_sockets:
            await socket.send_json(
                {
                    "type": "hello",
                    "num_connections": len(self._live) + self.count_dead(),
                    "connection_info": {"app_id": APP_ID},
                    "debug_info": {"host": "sandbox", "approximate_connection_time": 18060},
                }
            )
        async for frame in socket:
            if self._workspace.mute_sockets:
                continue
            if frame.type is WSMsgType.PING:
                await socket.pong(frame.data)
            elif frame.type is WSMsgType.TEXT:
                self._acknowledge(frame.data)

    def _acknowledge(self, frame: str) -> None:
        try:
            ack = json.loads(frame)
            waiter = self._pending_acks.get(ack["envelope_id"])
        except (ValueError, KeyError, TypeError):
            self._workspace.violations.append(f"socket: not an acknowledgement: {frame[:200]}")
            return
        if waiter and not waiter.done():
            waiter.set_result(ack.get("payload"))

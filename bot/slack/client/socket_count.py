"""Finds sockets that are not ours.

Slack hands each click to any one of the app's sockets: also to a dead one, which it counts for hours, and
to one that another program has opened. It says how many there are only when a socket opens.
"""

import asyncio
import json
import logging
from collections.abc import Awaitable, Callable
from functools import partial

import aiohttp

from bot.runtime.background import attempt
from bot.runtime.replicas import Replicas
from bot.services.core import Clock
from bot.slack.client.rate_limiter import SOCKET_COUNTS
from bot.slack.client.web_api import SlackApi, SlackError
from storage.cluster import timestamps
from storage.db.store import Store

log = logging.getLogger(__name__)
EXTRA_SOCKETS = (
    "this Slack app has another socket open, a dead one or another program's, which takes some clicks; "
    "until it has gone, silence approves nothing"
)
_MARK = "extra sockets"
# A socket that has just been replaced is sometimes counted for a moment longer.
_SETTLING_SECONDS = 3
_RECOUNT_SECONDS = 120
_HELLO_SECONDS = 10
_NORMAL_CLOSURE = (1000).to_bytes(2)


class SocketCount:
    def __init__(
        self,
        slack_api: SlackApi,
        store: Store,
        replicas: Replicas,
        clock: Clock,
        on_envelope: Callable[[str], Awaitable[None]],
    ) -> None:
        self._slack_api = slack_api
        self._store = store
        self._replicas = replicas
        self._clock = clock
        self._on_envelope = on_envelope
        self._counting = asyncio.Lock()
        self._counted_at = -float("inf")
        self._suspected = asyncio.Event()
        self.has_extra = False

    async def on_hello(self, sockets: int) -> None:
        if sockets > await self._replicas.count():
            self._suspected.set()

    async def watch(self) -> None:
        while True:
            await self._suspected.wait()
            self._suspected.clear()
            await attempt(self._count)
            if self.has_extra:
                await asyncio.sleep(_RECOUNT_SECONDS)

    async def only_ours(self, since: float, until: float) -> bool:
        """Whether no other socket has been seen since `since`, by a count made at `until` or later."""
        if not until <= self._counted_at <= self._clock():
            await self._count()
        seen_at = await self._store.read(partial(timestamps.get, name=_MARK))
        return not self.has_extra and (seen_at is None or seen_at < since)

    async def _count(self) -> None:
        async with self._counting:
            await self._slack_api.rate_limiter.turn(SOCKET_COUNTS)
            at, has_extra = self._clock(), await self._finds_extra()
            if has_extra and not self.has_extra:
                await self._slack_api.rate_limiter.sleep(_SETTLING_SECONDS)
                if has_extra := await self._finds_extra():
                    log.warning(EXTRA_SOCKETS)
            # The count that finds them gone marks the end of the time in which they may have taken a click.
            if has_extra or self.has_extra:
                await self._store.write(partial(timestamps.put, name=_MARK, at=at))
            if has_extra:
                self._suspected.set()
            self._counted_at, self.has_extra = at, has_extra

    async def _finds_extra(self) -> bool:
        """Opens one more socket, just for its greeting."""
        try:
            async with await self._slack_api.open_socket() as socket, asyncio.timeout(_HELLO_SECONDS):
                hello = json.loads(await socket.receive_str())
                # Not `close`, which would throw away a click that is already on its way to this socket.
                await socket.send_frame(_NORMAL_CLOSURE, aiohttp.WSMsgType.CLOSE)
                async for message in socket:
                    if message.type == aiohttp.WSMsgType.TEXT and "envelope_id" in json.loads(message.data):
                        await self._on_envelope(message.data)
        except (aiohttp.ClientError, ConnectionError, TimeoutError, TypeError):
            raise SlackError("socket", "no_answer") from None
        if hello.get("type") != "hello":
            return True  # With ten sockets open, Slack refuses this one and sends no greeting.
        return int(hello["num_connections"]) - 1 > await self._replicas.count()

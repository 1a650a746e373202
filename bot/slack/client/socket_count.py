"""Finds sockets that are not ours.

Slack hands each click to any one of the app's sockets: also to a dead one, which it counts for hours, and
to one that another program has opened. It says how many there are only when a socket opens.
"""

import asyncio
import logging
from collections.abc import Callable
from functools import partial

from slack_sdk.socket_mode.request import SocketModeRequest

from bot.runtime.background import attempt, wait_for
from bot.runtime.clock import Clock
from bot.runtime.replicas import Replicas
from bot.slack.client.lost_clicks import RELOAD_SECONDS, LostClicks
from bot.slack.client.rate_limiter import SOCKET_COUNTS
from bot.slack.client.web_api import SlackApi, SlackError
from bot.slack.client.websocket import Socket, TooManySockets
from storage import DatabaseUnavailable
from storage.cluster import heartbeats
from storage.db.store import Store

log = logging.getLogger(__name__)
EXTRA_SOCKETS = (
    "this Slack app has another socket open, a dead one or another program's, which takes some clicks; "
    "until it has gone, silence approves nothing"
)
# A socket that has just been replaced is sometimes counted for a moment longer.
_SETTLING_SECONDS = 3
_RECOUNT_SECONDS = 120


class SocketCount:
    def __init__(
        self,
        slack_api: SlackApi,
        store: Store,
        replicas: Replicas,
        lost_clicks: LostClicks,
        clock: Clock,
        on_envelope: Callable[[Socket, SocketModeRequest], None],
    ) -> None:
        self._slack_api = slack_api
        self._store = store
        self._replicas = replicas
        self._lost_clicks = lost_clicks
        self._clock = clock
        self._on_envelope = on_envelope
        self._counting = asyncio.Lock()
        self._counted_at = -float("inf")
        self._suspected = asyncio.Event()

    def count_soon(self) -> None:
        self._suspected.set()

    async def on_hello(self, sockets: int) -> None:
        # Replicas that reconnect together have sockets before they have stored that they hear Slack.
        if sockets > await self._replicas.count() or self._lost_clicks.is_ongoing:
            self.count_soon()

    async def watch(self) -> None:
        while True:
            if await wait_for(self._suspected, RELOAD_SECONDS) or self._is_time_to_recount():
                await attempt(self._count_in_the_background)

    async def only_ours(self, since: float, until: float) -> bool:
        """Whether no other socket has been seen since `since`, by a count made at `until` or later."""
        async with self._counting:
            if not until <= self._counted_at <= self._clock():
                await self._count()
        return not await self._lost_clicks.any_since(since)

    def _is_time_to_recount(self) -> bool:
        """The time of the last count is shared, so that the replicas do not each make their own."""
        lost = self._lost_clicks
        return lost.is_ongoing and abs(self._clock() - (lost.noted_at or 0)) >= _RECOUNT_SECONDS

    async def _count_in_the_background(self) -> None:
        self._suspected.clear()
        try:
            async with self._counting:
                await self._count()
        except (SlackError, DatabaseUnavailable) as failure:
            log.warning("could not count this Slack app's sockets (%s); trying again later", failure)
            await asyncio.sleep(_RECOUNT_SECONDS)
            self.count_soon()

    async def _count(self) -> None:
        await self._slack_api.rate_limiter.turn(SOCKET_COUNTS)
        await self._lost_clicks.load()
        had_extra = self._lost_clicks.is_ongoing
        at, has_extra = self._clock(), await self._finds_extra()
        if has_extra and not had_extra:
            await self._slack_api.rate_limiter.sleep(_SETTLING_SECONDS)
            if has_extra := await self._finds_extra():
                log.warning(EXTRA_SOCKETS)
        # The count that finds them gone marks the end of the time in which they may have taken a click.
        if has_extra or had_extra:
            await self._lost_clicks.note(at, ongoing=has_extra)
        self._counted_at = at

    async def _finds_extra(self) -> bool:
        """Opens one more socket, just for its greeting."""
        try:
            socket = await Socket.open(self._slack_api)
        except TooManySockets:
            return True
        socket.listen(self._on_envelope)
        await socket.close()
        # A replica that has the database but does not hear Slack must not account for its dead socket.
        others = await self._store.read(
            partial(heartbeats.count_others, replica=self._store.replica, now=self._clock())
        )
        ours = others + 2  # This replica has its own socket, and the one that counts.
        return socket.count > ours

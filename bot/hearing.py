"""Knows when the bot could not hear Slack, and gives that time back to the open requests."""

import asyncio
import logging
from collections.abc import Awaitable, Callable

from bot import supervising
from bot.service import Clock, Service
from bot.slack.link import Link
from engine.commands import Outage
from storage import listing, marks, tasks
from storage.store import Store

log = logging.getLogger(__name__)
_MARK = "heard"
# Twice the ping interval and a margin. A stalled process or a jump of the clock looks the same.
_MOST_SILENCE = 12
# After a crash, up to this much more time is given back than was lost.
_SAVE_EVERY = 2


class Hearing:
    def __init__(self, store: Store, link: Link, clock: Clock) -> None:
        self._store = store
        self._link = link
        self._clock = clock
        self.heard_at = self._saved_at = clock()
        # The connection over which everything since the last recovery has come.
        self._connection: object = None
        self._checking = asyncio.Lock()

    async def load(self) -> None:
        saved = await self._store.read(lambda session: marks.get(session, _MARK))
        self.heard_at = saved or self._clock()

    def deaf_since(self) -> float | None:
        unbroken = self._connection is not None and self._connection is self._link.connection()
        return None if unbroken and self._clock() - self.heard_at <= _MOST_SILENCE else self.heard_at

    async def check(self, service: Service, recovered: Callable[[], Awaitable[None]]) -> None:
        async with self._checking:
            connection, silence = self._link.connection(), self._link.silence()
            if connection is None or silence > _MOST_SILENCE:
                if self._connection is not None:
                    log.warning("cannot hear Slack; the policies' timers are held")
                self._connection = None
            elif self.deaf_since() is None:
                self.heard_at = max(self.heard_at, self._clock() - silence)
                if self._clock() - self._saved_at >= _SAVE_EVERY:
                    await self.save()
            else:
                self._connection = None
                await self._give_back(service, Outage(self.heard_at, self._clock()))
                self.heard_at, self._connection = self._clock(), connection
                await self.save()
                await recovered()

    async def save(self) -> None:
        self._saved_at, heard_at = self._clock(), self.heard_at
        await self._store.write(lambda session: marks.put(session, _MARK, heard_at))

    async def _give_back(self, service: Service, outage: Outage) -> None:
        waiting = [each.id for each in await self._store.read(listing.all_open)]
        running = [each.id for each in await self._store.read(tasks.running)]
        outcomes = await asyncio.gather(
            *(service.apply(id, outage) for id in waiting),
            *(supervising.apply(service, id, outage) for id in running),
            return_exceptions=True,
        )
        for id, outcome in zip([*waiting, *running], outcomes, strict=True):
            if isinstance(outcome, Exception):
                log.error("could not give time back to %s", id, exc_info=outcome)
                service.unrecorded.update({id} & set(waiting))
        if waiting:
            log.info(
                "hearing Slack; gave %.0f s back to %d requests", outage.until - outage.since, len(waiting)
            )

"""Keeps the audit report up to date in the background, and looks up the names of the people in it."""

import asyncio
import time
from functools import partial

from bot.runtime.background import Background, wait_for
from bot.runtime.clock import Clock
from bot.runtime.leases import lease
from bot.services.shared.people import NotAnswered, People
from storage.audit.search import all_ids
from storage.db.session import Session
from storage.db.store import Store
from storage.report import indexing, people
from storage.report.building import Built

INDEX_SECONDS = 1
# While requests keep coming, indexing rests this many times as long as it has worked.
_REST_WHEN_BUSY = 15
# Slack's limit on these calls is shared with the looking up of approvers.
_NAMES_AT_ONCE = 10
_NAMES_PER_SECOND = 0.8
_NAME_WAIT_SECONDS = 0.5
_NAME_RETRY_SECONDS = 30


class ReportIndexer:
    def __init__(self, store: Store, clock: Clock, directory: People) -> None:
        self._store = store
        self._clock = clock
        self._directory = directory
        self._indexing, self._naming = asyncio.Lock(), asyncio.Lock()
        self._readers = 0
        self._has_readers = asyncio.Event()
        self._retry_names_at = 0.0
        self._name_allowance, self._allowance_at = float(_NAMES_AT_ONCE), time.monotonic()
        self.background = Background()

    async def keep_up(self) -> None:
        round = await self._store.scan(indexing.next_round)
        if round.ids or round.through > round.after:
            async with lease(self._store, "report") as held:
                if held:
                    await self._index()

    async def catch_up(self, seconds: float | None = None) -> bool:
        """Indexes all that has been committed by now, without resting. False if time ran out."""
        round = await self._store.scan(indexing.next_round)
        if round.ids or not round.is_last:
            self._readers += 1
            self._has_readers.set()
            try:
                async with asyncio.timeout(seconds):
                    await self._index()
            except TimeoutError:
                return False
            finally:
                self._readers -= 1
                if not self._readers:
                    self._has_readers.clear()
        if await self._names_are_due():
            await asyncio.wait([self.background.spawn(self.look_up_names())], timeout=_NAME_WAIT_SECONDS)
        return True

    async def look_up_names(self) -> None:
        """Whoever Slack does not answer for stays on the list, which is in the database."""
        async with self._naming:
            if not await self._names_are_due():
                return
            async with lease(self._store, "report names") as held:
                limit = self._names_allowed() if held else 0
                for id, acted_at in await self._store.read(partial(people.wanted, limit=limit)):
                    self._name_allowance -= 1
                    # The replica that recorded the act may have a clock that is ahead.
                    now = max(self._clock(), acted_at)
                    try:
                        name, email = await self._directory.names.name_and_email(id)
                    except NotAnswered:
                        self._retry_names_at = self._clock() + _NAME_RETRY_SECONDS
                        return
                    await self._store.write(partial(people.record, id=id, name=name, email=email, now=now))

    async def _names_are_due(self) -> bool:
        is_resting = 0 < self._retry_names_at - self._clock() <= _NAME_RETRY_SECONDS
        return not is_resting and bool(await self._store.read(partial(people.wanted, limit=1)))

    def _names_allowed(self) -> int:
        now = time.monotonic()
        earned = (now - self._allowance_at) * _NAMES_PER_SECOND
        self._name_allowance, self._allowance_at = min(_NAMES_AT_ONCE, self._name_allowance + earned), now
        return int(self._name_allowance)

    async def _index(self) -> None:
        async with self._indexing:
            while True:
                round = await self._store.scan(indexing.next_round)
                await self._index_round(round)
                if round.through > round.after:
                    await self._store.write(partial(indexing.finish, round=round))
                if round.is_last:
                    return

    async def _index_round(self, round: indexing.Round) -> None:
        def build(session: Session) -> tuple[list[Built], range]:
            return indexing.build_some(session, round), all_ids(session)

        records_before = None
        while round.ids:
            began = time.monotonic()
            batch, records = await self._store.scan(build)
            await self._store.write(partial(indexing.save, batch=batch))
            for _ in batch:
                round.ids.popleft()
            if round.ids and records != records_before:
                await wait_for(self._has_readers, min(1, (time.monotonic() - began) * _REST_WHEN_BUSY))
            records_before = records

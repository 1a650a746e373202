"""This server among the others on its database. On SQLite there are none."""

import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from bot.runtime.background import Background, wait_for
from bot.runtime.scheduler import Scheduler
from storage.db.store import Store

if TYPE_CHECKING:
    from storage.db.postgres_listener import PostgresListener

_JOIN_SECONDS = 10
_RESTORE_CHECK_SECONDS = 1
# During a shorter database outage the socket stays open, and people are told that their click was not
# recorded.
_CUT_OFF_SECONDS = 10


class Replicas:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._peers: PostgresListener | None = None
        self._background = Background()
        self._scheduler = Scheduler()
        # Each listener gets the messages that other replicas announce, or None when some may have been
        # missed.
        self.listeners: list[Callable[[str | None], None]] = []

    async def join(self) -> None:
        if self._store.shared:
            from storage.db.postgres_listener import PostgresListener

            self._peers = PostgresListener(self._store.database, self._notify_listeners)
            self._background.spawn(self._peers.stay())
            self._scheduler.start()
            self._scheduler.every(_RESTORE_CHECK_SECONDS, self._store.check_for_a_restore)
            await wait_for(self._peers.present, _JOIN_SECONDS)

    async def leave(self) -> None:
        await self._scheduler.stop()
        await self._background.stop()

    def connection(self) -> object:
        """Returns None while the database is unreachable, and a new object after each reconnection."""
        return self._peers.connection if self._peers else self

    def is_cut_off(self) -> bool:
        """Whether the database has been unreachable so long that clicks should go to another replica."""
        peers = self._peers
        return bool(
            peers and peers.connection is None and time.monotonic() - peers.lost_at > _CUT_OFF_SECONDS
        )

    async def count(self) -> int:
        return max(1, await self._store.read(lambda session: len(set(session.replicas()))))

    def _notify_listeners(self, news: str | None) -> None:
        for listener in self.listeners:
            listener(news)

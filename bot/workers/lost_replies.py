"""Has threads read again while a dead or foreign socket takes some of Slack's events, and once it goes."""

from collections.abc import Callable
from itertools import chain

from bot.config.provider import ConfigProvider
from bot.runtime.clock import Clock
from engine.deliveries import ReadThreads
from hitl.shared.constants import MAX_DURATION
from storage import slack_threads, tasks
from storage.db.session import Session
from storage.db.store import Store
from storage.outbox import jobs
from storage.queries import history


class LostReplies:
    def __init__(
        self, store: Store, clock: Clock, config: ConfigProvider, noted_at: Callable[[], float | None]
    ) -> None:
        """`noted_at` gives the last time at which events were found to be going astray."""
        self._store = store
        self._clock = clock
        self._config = config
        self._noted_at = noted_at
        # A server that starts reads the threads anyway.
        self._read_for = noted_at()

    async def check(self) -> None:
        if (noted_at := self._noted_at()) != self._read_for:
            await self._store.write(self._queue_readings)
            self._read_for = noted_at

    def _queue_readings(self, session: Session) -> None:
        """They rank behind every reading that a timer or a click waits for."""
        now = self._clock()
        ended = slack_threads.recently_ended(session, self._config.current.policies, now)
        running = (each.id for each in tasks.running(session))
        for id in chain(history.open_ids(session), running, *ended):
            if not jobs.is_owed(session, id, ReadThreads()):
                jobs.put(session, id, ReadThreads(), now, rank=int(MAX_DURATION))

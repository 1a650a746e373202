"""Fires deadlines. They are stored in the database, and the scheduler only triggers a sweep."""

import asyncio
import logging
from collections.abc import Callable
from functools import partial
from itertools import starmap

from bot.runtime.clock import Clock
from bot.runtime.scheduler import Scheduler
from bot.services.transactions import SlackHealth, Transactions
from bot.services.unit_of_work import UnitOfWork
from engine.requests.commands import Tick
from engine.requests.timeouts import next_policy_timer
from engine.requests.transition import Transition
from engine.tasks.detectors import next_timer
from engine.tasks.transition import TaskStep
from storage import requests, tasks
from storage.db.store import Store

log = logging.getLogger(__name__)
_SWEEP_SECONDS = 5
_BATCH = 500
# A row that another replica has locked is tried again after this long, as its timers may still be due.
_BUSY_SECONDS = 0.05
_NEVER = float("inf")


class DeadlineScheduler:
    def __init__(self, store: Store, clock: Clock, health: SlackHealth, transactions: Transactions) -> None:
        self._store = store
        self._clock = clock
        self._health = health
        self._transactions = transactions
        self._scheduler = Scheduler()
        self._armed_for = _NEVER
        self._firing = asyncio.Lock()
        # Each is told how many seconds late a timer was carried out.
        self.lateness_listeners: list[Callable[[float], None]] = []

    def start(self) -> None:
        self._scheduler.start()
        self._scheduler.every(_SWEEP_SECONDS, self.fire)
        self._arm(self._clock())

    async def stop(self) -> None:
        await self._scheduler.stop()

    def on_commit(self, step: Transition) -> None:
        request = step.request
        if step.events and request.is_open:
            self._arm(next_policy_timer(request))
            self._arm(request.timers.expires_at)

    def on_task_commit(self, step: TaskStep) -> None:
        # A tick that found nothing to do must not ask for another at once.
        if (moment := next_timer(step.task)) and (step.events or moment > step.context.now):
            self._arm(moment)

    async def fire(self) -> None:
        """Ticks every request and task that is due. One that fails is left to the next sweep."""
        async with self._firing:
            self._armed_for = _NEVER
            now = self._clock()
            for clock in (
                ("caller",) if self._health.disconnected_since() is not None else ("caller", "policy")
            ):
                await self._tick_all(partial(requests.due, clock=clock, now=now), UnitOfWork.on_request)
                self._arm(await self._store.read(partial(requests.next_due, clock=clock, after=now)))
            await self._tick_all(partial(tasks.due, now=now), UnitOfWork.on_task)
            self._arm(await self._store.read(partial(tasks.next_due, after=now)))

    async def _tick_all(
        self,
        due: Callable[..., list[tuple[str, float]]],
        apply: Callable[[UnitOfWork, str, Tick], Transition | TaskStep | None],
    ) -> None:

        async def tick(id: str, moment: float) -> None:
            try:
                step = await self._transactions.run(lambda work: apply(work, id, Tick()))
            except Exception:
                log.exception("the timers of %s failed and will be tried again", id)
                return
            if step is None:
                self._arm(self._clock() + _BUSY_SECONDS)
            elif step.events:
                for listener in self.lateness_listeners:
                    listener(self._clock() - moment)

        tried: set[str] = set()
        while fresh := [
            (id, moment)
            for id, moment in await self._store.read(partial(due, limit=len(tried) + _BATCH))
            if id not in tried
        ]:
            tried.update(id for id, _ in fresh)
            await asyncio.gather(*starmap(tick, fresh))

    def _arm(self, moment: float | None) -> None:
        if moment is not None and moment < self._armed_for:
            self._armed_for = moment
            self._scheduler.once(moment - self._clock(), self.fire, name="next deadline")

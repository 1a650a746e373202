"""Firing deadlines. They live in the database; the scheduler only says when to look."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime, timedelta
from functools import partial

from apscheduler.schedulers.asyncio import AsyncIOScheduler

from bot import supervising
from bot.background import Background
from bot.service import Service
from engine.commands import Tick
from engine.tasks.detectors import next_timer
from engine.tasks.step import TaskStep
from engine.timers import next_policy_timer
from engine.transition import Transition
from storage import requests, tasks

log = logging.getLogger(__name__)
_SWEEP_SECONDS = 5
_BATCH = 500
_NEVER = float("inf")


class Timers:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._scheduler = AsyncIOScheduler(
            timezone=UTC, job_defaults={"misfire_grace_time": None, "coalesce": True}
        )
        self._armed_for = _NEVER
        self._look = asyncio.Event()
        self._firing = asyncio.Lock()
        self._background = Background()

    def start(self) -> None:
        self._scheduler.add_job(self._wake, "interval", seconds=_SWEEP_SECONDS)
        self._scheduler.start()
        self._look.set()
        self._background.repeat(self._fire_when_woken, pause=0)

    async def stop(self) -> None:
        self._scheduler.shutdown(wait=False)
        await self._background.stop()

    def on_commit(self, step: Transition) -> None:
        request = step.request
        if step.events and request.is_open:
            self._arm(next_policy_timer(request))
            self._arm(request.expires_at)

    def on_task_commit(self, step: TaskStep) -> None:
        # A tick that found nothing to do must not ask for another at once.
        if (moment := next_timer(step.task)) and (step.events or moment > step.context.now):
            self._arm(moment)

    async def fire(self) -> None:
        """Ticks every request and task that is due. One that fails is left to the next sweep."""
        service = self._service
        async with self._firing:
            self._armed_for = _NEVER
            now = service.clock()
            for clock in ("caller",) if service.deaf_since() is not None else ("caller", "policy"):
                await self._tick_all(partial(requests.due, clock=clock, now=now), service.apply)
                self._arm(await service.store.read(partial(requests.next_due, clock=clock, after=now)))
            await self._tick_all(partial(tasks.due, now=now), partial(supervising.apply, service))
            self._arm(await service.store.read(partial(tasks.next_due, after=now)))

    async def _tick_all(
        self, due: Callable[..., list[str]], apply: Callable[[str, Tick], Awaitable[object]]
    ) -> None:
        async def tick(id: str) -> None:
            try:
                await apply(id, Tick())
            except Exception:
                log.exception("the timers of %s failed and will be tried again", id)

        tried: set[str] = set()
        while fresh := set(await self._service.store.read(partial(due, most=len(tried) + _BATCH))) - tried:
            tried |= fresh
            await asyncio.gather(*map(tick, sorted(fresh)))

    def _arm(self, moment: float | None) -> None:
        if moment is not None and moment < self._armed_for:
            self._armed_for = moment
            at = datetime.now(UTC) + timedelta(seconds=moment - self._service.clock())
            self._scheduler.add_job(self._wake, "date", run_date=at, id="next", replace_existing=True)

    async def _wake(self) -> None:
        self._look.set()

    async def _fire_when_woken(self) -> None:
        await self._look.wait()
        self._look.clear()
        await self.fire()

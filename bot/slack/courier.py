"""Works through the outbox, each lane on a task of its own."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from functools import partial

from bot.background import Background, wait_for
from bot.service import Service
from bot.slack.gateway import SlackFailure
from bot.slack.pacing import BACKGROUND_READS, Pacing
from engine.tasks.step import TaskStep
from engine.transition import Transition
from storage import outbox

log = logging.getLogger(__name__)
SWEEP_SECONDS = 10
_LONGEST_PAUSE = 60


class NotYet(Exception):
    """The job has not failed, but cannot be done for this many seconds."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds


class Courier:
    def __init__(
        self, service: Service, pacing: Pacing, deliver: Callable[[outbox.Job], Awaitable[None]]
    ) -> None:
        self._service = service
        self._store = service.store
        self._pacing = pacing
        self._deliver = deliver
        self._lanes: dict[str, asyncio.Event] = {}
        self._waiting = Background()
        self.delivering = Background()

    def on_commit(self, step: Transition | TaskStep) -> None:
        for delivery in step.deliveries:
            self._wake(outbox.lane_of(delivery))

    async def sweep(self) -> None:
        for lane in await self._store.read(outbox.lanes):
            self._wake(lane)

    async def stop(self) -> None:
        """Calls under way may finish; everything else stays in the outbox for the next start."""
        self._service.listeners.remove(self.on_commit)
        self._service.task_listeners.remove(self.on_commit)
        await self._waiting.stop()
        await self.delivering.stop(grace=5)

    def _wake(self, lane: str) -> None:
        if lane in self._lanes:
            self._lanes[lane].set()
        else:
            self._lanes[lane] = asyncio.Event()
            self._waiting.spawn(self._work_through(lane))

    async def _work_through(self, lane: str) -> None:
        woken = self._lanes[lane]
        try:
            while True:
                woken.clear()
                if await self._next(lane):
                    await self._turn(lane)
                    # Chosen again after the wait: it may have been merged away, or overtaken by a closure.
                    if job := await self._next(lane):
                        await asyncio.shield(self.delivering.spawn(self._attempt(job)))
                elif (earliest := await self._store.read(partial(outbox.earliest, lane=lane))) is not None:
                    await wait_for(woken, earliest - self._service.clock())
                elif not woken.is_set():
                    return
        finally:
            del self._lanes[lane]

    async def _next(self, lane: str) -> outbox.Job | None:
        return await self._store.read(partial(outbox.next_job, lane=lane, now=self._service.clock()))

    async def _turn(self, lane: str) -> None:
        work, _, target = lane.partition(":")
        if work == "post":
            await self._pacing.turn("chat.postMessage", target)
        elif work == "update":
            await self._pacing.turn("chat.update")
        else:
            await self._pacing.turn(BACKGROUND_READS)

    async def _attempt(self, job: outbox.Job) -> None:
        failures, pause = job.failures + 1, min(0.5 * 2 ** min(job.failures, 10), _LONGEST_PAUSE)
        try:
            await self._deliver(job)
            await self._store.write(partial(outbox.remove, job=job))
            return
        except NotYet as wait:
            failures, pause = job.failures, wait.seconds
        except SlackFailure as failure:
            if failure.throttled:
                return  # The lane's next turn waits as long as Slack asked.
            log.warning("a delivery for %s failed (%s) and will be tried again", job.about, failure)
        except Exception:
            log.exception("a delivery for %s failed and will be tried again", job.about)
        await self._store.write(
            partial(outbox.postpone, job=job, until=self._service.clock() + pause, failures=failures)
        )

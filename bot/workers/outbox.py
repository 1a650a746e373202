"""Works through the outbox, each lane on a task of its own. In a lane, callers take turns."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Protocol

from bot.runtime.background import Background, wait_for
from bot.runtime.clock import Clock
from bot.runtime.leases import holds, lease
from engine.deliveries import Notify
from engine.requests.transition import Transition
from engine.tasks.transition import TaskStep
from storage import DatabaseUnavailable
from storage.cluster import leases
from storage.db.session import Session
from storage.db.store import Store
from storage.outbox import dead_letters, jobs

log = logging.getLogger(__name__)
SWEEP_SECONDS = 10
_MAX_PAUSE = 60
_GRACE_SECONDS = 5
_OTHERS_LANE_SECONDS = 0.5
_NO_SHARE_SECONDS = 1
_HASTEN_SECONDS = 60
# When a request ends, its caller resumes and claims first. Drawing the card takes as long as both together.
_HEAD_START_SECONDS = 0.005


class DeliveryError(Exception):
    """A delivery failed. The text is stored, and shown to operators."""

    # The receiver's rate limit was hit, so the lane's next turn already waits as long as is needed.
    throttled = False

    def next_attempt(self, job: jobs.Job, now: float) -> float | None:
        """None if the job is to be given up."""
        return now + _backoff(job)


class NotYet(Exception):
    """The job has not failed, but cannot be done for this many seconds."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds


class Overtaken(Exception):
    """The job has been dropped meanwhile, or is now another replica's."""


class Pacer(Protocol):
    """Keeps deliveries within the receiver's rate limits."""

    async def take_share(self, lane: str, caller: str) -> bool: ...
    async def wait_for_lane(self, lane: str) -> None: ...
    async def sleep(self, seconds: float) -> None: ...


def _backoff(job: jobs.Job) -> float:
    return min(0.5 * 2.0 ** min(job.failures, 10), _MAX_PAUSE)


class OutboxWorker:
    def __init__(
        self, store: Store, clock: Clock, pacer: Pacer, deliver: Callable[[jobs.Job], Awaitable[None]]
    ) -> None:
        self._store = store
        self._clock = clock
        self._pacer = pacer
        self._deliver = deliver
        self._lanes: dict[str, asyncio.Event] = {}
        self._hastened_at: dict[str, float] = {}
        self._stopped = False
        self._waiting = Background()
        self.delivering = Background()

    def on_commit(self, step: Transition | TaskStep) -> None:
        is_an_ending = isinstance(step, Transition) and step.ended
        for lane in map(jobs.lane_of, step.deliveries):
            if is_an_ending:
                asyncio.get_running_loop().call_later(_HEAD_START_SECONDS, self._wake, lane)
            else:
                self._wake(lane)

    async def sweep(self) -> None:
        for lane in await self._store.read(jobs.lanes):
            self._wake(lane)

    async def stop(self) -> None:
        """Calls under way may finish; everything else stays in the outbox for the next start."""
        self._stopped = True
        await self._waiting.stop()
        await self.delivering.stop()

    def _wake(self, lane: str) -> None:
        if self._stopped:
            return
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
                if await self._callers(lane):
                    await self._empty(lane)
                elif (earliest := await self._store.read(partial(jobs.earliest, lane=lane))) is not None:
                    await wait_for(woken, earliest - self._clock())
                elif not woken.is_set():
                    return
        except DatabaseUnavailable:
            pass  # The sweep takes the lane up again.
        finally:
            del self._lanes[lane]

    async def _empty(self, lane: str) -> None:
        """Delivers all that is due. One replica works in a lane at a time, which keeps its order."""
        async with lease(self._store, lane) as ours:
            if not ours:
                # The replica that holds the lease will deliver our job, unless it is about to release the
                # lease.
                await self._pacer.sleep(_OTHERS_LANE_SECONDS)
            served_at: dict[str, float] = {}
            while ours and (callers := await self._callers(lane)):
                if (first := await self._whose_turn(lane, callers, served_at)) is None:
                    await self._pacer.sleep(_NO_SHARE_SECONDS)
                    continue
                await self._pacer.wait_for_lane(lane)
                # During the wait another caller may have come, or the job have been merged or superseded.
                caller = await self._whose_turn(lane, await self._callers(lane), served_at, has_share=first)
                if caller is None:
                    return
                job = await self._store.read(
                    partial(jobs.next_job, lane=lane, caller=caller, now=self._clock())
                )
                if not (job and await holds(self._store, lane)):
                    return
                served_at[caller] = time.monotonic()
                attempt = self.delivering.spawn(self._attempt(job))
                try:
                    await asyncio.shield(attempt)
                except asyncio.CancelledError:
                    # The lease must outlast the call.
                    await asyncio.wait([attempt], timeout=_GRACE_SECONDS)
                    raise

    async def _callers(self, lane: str) -> list[str]:
        return await self._store.read(partial(jobs.callers_waiting, lane=lane, now=self._clock()))

    async def _whose_turn(
        self, lane: str, callers: list[str], served_at: dict[str, float], has_share: str | None = None
    ) -> str | None:
        """The caller who was served longest ago, of those who have not used up their share."""
        for caller in sorted(callers, key=lambda caller: served_at.get(caller, 0)):
            if caller == has_share or await self._pacer.take_share(lane, caller):
                return caller
        return None

    async def _attempt(self, job: jobs.Job) -> None:
        try:
            await self._deliver(job)
            await self._store.write(partial(self._finish, job))
            if job.failures and isinstance(notice := job.delivery, Notify):
                await self._destination_is_back(jobs.lanes_to(notice))
        except Overtaken:
            pass
        except NotYet as wait:
            await self._postpone(job, self._clock() + wait.seconds, job.failures, job.error)
        except DeliveryError as failure:
            if not failure.throttled:
                await self._retry_or_give_up(job, failure)
        except Exception as failure:
            log.exception("a delivery for %s failed and will be tried again", job.about)
            until = self._clock() + _backoff(job)
            await self._postpone(job, until, job.failures + 1, type(failure).__name__)

    async def _retry_or_give_up(self, job: jobs.Job, failure: DeliveryError) -> None:
        now, error = self._clock(), str(failure)
        until = failure.next_attempt(job, now)
        if until is None:
            log.warning("a delivery for %s (%s) is given up: %s", job.about, job.lane, error)
            await self._store.write(partial(dead_letters.give_up, job=job, error=error, now=now))
            return
        # Only a new error is logged, or days of retries would drown the log.
        if error != job.error:
            log.warning("a delivery for %s (%s) will be tried again: %s", job.about, job.lane, error)
        await self._postpone(job, until, job.failures + 1, error)

    async def _postpone(self, job: jobs.Job, until: float, failures: int, error: str | None) -> None:
        await self._store.write(partial(jobs.postpone, job=job, until=until, failures=failures, error=error))

    async def _destination_is_back(self, lanes: list[str]) -> None:
        """Retries the rest of its backlog at once, without waiting for each job's backoff."""
        now = self._clock()
        # At most once a minute, or a job that always fails would be retried after every success.
        if now < self._hastened_at.get(lanes[0], 0) + _HASTEN_SECONDS:
            return
        self._hastened_at[lanes[0]] = now
        if await self._store.write(partial(jobs.hasten, lanes=lanes)):
            for lane in lanes:
                self._wake(lane)

    def _finish(self, job: jobs.Job, session: Session) -> None:
        jobs.remove(session, job)
        store = self._store
        if (
            store.shared
            and job.lane.startswith("update:")
            and not leases.holds(session, job.lane, store.replica)
        ):
            # Our update may have reached Slack after a newer one from the lane's new holder, so it is queued
            # again.
            jobs.put(session, job.about, job.delivery, self._clock())

"""Periodic and one-off jobs, on APScheduler."""

import asyncio
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime, timedelta
from typing import Any

from apscheduler.executors.debug import DebugExecutor
from apscheduler.jobstores.memory import MemoryJobStore
from apscheduler.schedulers.asyncio import AsyncIOScheduler
from apscheduler.triggers.interval import IntervalTrigger

from bot.runtime.background import Background, attempt

Work = Callable[[], Awaitable[object]]


class _JobStore(MemoryJobStore):  # type: ignore[misc]
    """Keeps periodic jobs running when the wall clock jumps.

    After a jump back APScheduler would wait for the clock to catch up, and after a jump forward it would
    list every run that it had missed.
    """

    def get_due_jobs(self, now: datetime) -> Any:
        for job in self.get_all_jobs():
            if (
                isinstance(job.trigger, IntervalTrigger)
                and abs(job.next_run_time - now) > job.trigger.interval
            ):
                job.next_run_time = now
                self.update_job(job)
        return super().get_due_jobs(now)


class Scheduler:
    """A job that fails is logged, and runs again at its next time."""

    def __init__(self) -> None:
        self._scheduler = AsyncIOScheduler(
            # This executor calls a job directly. All that ours do is start a task.
            executors={"default": DebugExecutor()},
            jobstores={"default": _JobStore()},
            timezone=UTC,
            job_defaults={"misfire_grace_time": None, "coalesce": True},
        )
        # APScheduler cannot wait for its own tasks at shutdown, so the work runs in ours.
        self._background = Background()
        self._running: dict[Work, asyncio.Task[None]] = {}

    def start(self) -> None:
        self._scheduler.start()

    async def stop(self) -> None:
        if self._scheduler.running:
            # `shutdown` would make a wake-up that is already on its way fail.
            self._scheduler.pause()
        await self._background.stop()

    def every(self, seconds: float, work: Work) -> None:
        """A run is skipped while the one before is still going."""
        self._scheduler.add_job(self._run_unless_running, "interval", [work], seconds=seconds)

    def once(self, seconds: float, work: Work, name: str) -> None:
        """It replaces a waiting job of the same name."""
        at = datetime.now(UTC) + timedelta(seconds=seconds)
        self._scheduler.add_job(self._run, "date", [work], run_date=at, id=name, replace_existing=True)

    def _run_unless_running(self, work: Work) -> None:
        if work not in self._running or self._running[work].done():
            self._run(work)

    def _run(self, work: Work) -> None:
        self._running[work] = self._background.spawn(attempt(work))

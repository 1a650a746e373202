import asyncio

import pytest

from bot.runtime.scheduler import Scheduler


@pytest.fixture
async def scheduler():
    scheduler = Scheduler()
    scheduler.start()
    yield scheduler
    await scheduler.stop()


async def test_a_periodic_job_that_fails_is_logged_and_runs_again(scheduler, caplog):
    runs = asyncio.Queue()

    async def work():
        runs.put_nowait("ran")
        raise ValueError("broken")

    scheduler.every(0.01, work)
    assert [await runs.get(), await runs.get()] == ["ran", "ran"]
    assert "work failed" in caplog.text


async def test_a_slow_job_never_overlaps_itself_and_is_cancelled_at_shutdown(scheduler):
    seen, ticks = [], asyncio.Queue()

    async def slow():
        seen.append("started")
        try:
            await asyncio.Event().wait()
        finally:
            seen.append("cancelled")

    scheduler.every(0.01, slow)
    scheduler.every(0.01, lambda: ticks.put("tick"))
    for _ in range(4):
        await ticks.get()
    await scheduler.stop()
    assert seen == ["started", "cancelled"]


async def test_stopping_just_as_a_job_falls_due_logs_no_error(caplog):
    for turns in range(60):
        scheduler = Scheduler()
        scheduler.start()
        scheduler.once(0, lambda: asyncio.sleep(0), name="now")
        for _ in range(turns % 6):
            await asyncio.sleep(0)
        await scheduler.stop()
        scheduler.once(0, lambda: asyncio.sleep(0), name="too late")
    await asyncio.sleep(0)
    assert [each.getMessage() for each in caplog.records if each.levelname == "ERROR"] == []

"""A server with 10,000 callers waiting, and with 10,000 deadlines pending."""

import asyncio
import random
import sys
import time
from collections.abc import AsyncIterator
from contextlib import aclosing
from datetime import UTC, datetime

import hitl
from benchmarks.callers import Callers
from benchmarks.measures import percentiles, resume
from benchmarks.rig import Rig, policy_of, rig
from devserver import ROOT
from hitl._http.request_calls import POLL_SECONDS

WAITING_CALLERS = 10_000
# Long enough for every caller to poll again.
_WATCHED_SECONDS = 57
_DEADLINES_OVER_SECONDS = 60


async def table(samples: int) -> AsyncIterator[str]:
    yield "| Server | Memory, MiB | CPU | Resume p50 / p99, ms |\n|---|---|---|---|"
    async with rig(slack_in_thread=True) as ready:
        yield await _row(ready, "Idle", 5, samples // 3)
        callers_process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", "benchmarks.waiting_callers", str(WAITING_CALLERS)),
            cwd=ROOT,
            env=ready.environment,
            stdout=asyncio.subprocess.PIPE,
        )
        try:
            assert callers_process.stdout is not None
            if not await callers_process.stdout.readline():
                raise RuntimeError("the waiting callers did not start")
            await asyncio.sleep(POLL_SECONDS + 1)  # The first poll is shorter than the rest.
            if (files := ready.server.num_fds()) < WAITING_CALLERS:
                raise RuntimeError(f"not every caller is waiting: the server has {files} files open")
            yield await _row(ready, f"{WAITING_CALLERS:,} callers waiting", _WATCHED_SECONDS, samples // 3)
        finally:
            callers_process.kill()
            await callers_process.wait()
        await asyncio.sleep(3)  # Their connections are being closed.
        yield await _row(ready, "Only posting their cards", 10, 0)


async def deadlines() -> AsyncIterator[str]:
    async with rig(slack_in_thread=True) as ready:
        p50, p99 = await _lateness(ready)
    yield f"Timer lateness with {WAITING_CALLERS:,} deadlines pending, p50 / p99: {p50:.1f} / {p99:.1f} ms."


async def _row(ready: Rig, name: str, seconds: float, samples: int) -> str:
    cpu, times = await asyncio.to_thread(ready.server.cpu_percent, seconds), "-"
    if samples:
        async with aclosing(Callers(ready)) as callers:
            times = "{:.1f} / {:.1f}".format(*await resume(callers.async_sdk, callers.by_api, samples))
    return f"| {name} | {ready.server.memory_info().rss / 2**20:.0f} | {cpu:.1f}% | {times} |"


async def _lateness(ready: Rig) -> tuple[float, float]:
    """How late timers fire, when all are due within a minute and one in twenty has a caller waiting."""
    first, generator = time.time() + 30, random.Random(1)
    due_at = [first + generator.uniform(0, _DEADLINES_OVER_SECONDS) for _ in range(WAITING_CALLERS)]
    async with hitl.AsyncClient(ready.url, ready.caller_token) as client:

        async def create(number: int) -> str:
            at = datetime.fromtimestamp(due_at[number], UTC)
            return (await client.create("Deploy?", policy=policy_of(number), timeout=at)).id

        async def late(id: str, deadline: float) -> float:
            if (await client.wait(id)).status != "expired":
                raise RuntimeError("a request did not expire")
            return (time.time() - deadline) * 1000

        ids: list[str] = []
        for start in range(0, WAITING_CALLERS, 50):
            ids += await asyncio.gather(*map(create, range(start, start + 50)))
        return percentiles(await asyncio.gather(*map(late, ids[::20], due_at[::20])))

"""What is timed, and how."""

import asyncio
import random
import statistics
import time

from benchmarks.callers import Caller, Decider
from benchmarks.rig import LANES


async def resume(caller: Caller, decider: Decider, samples: int, lanes: int = LANES) -> tuple[float, float]:
    """Milliseconds from just before a decision is sent until the caller's next line runs: p50 and p99."""
    times: list[float] = []

    async def lane(number: int) -> None:
        pauses = random.Random(number)
        for _ in range(-(-samples // lanes)):
            id, resumed = await caller(number)
            send = await decider(id, number)
            await asyncio.sleep(pauses.uniform(0.3, 1.3))
            sent = time.perf_counter()
            await send()
            times.append((await resumed - sent) * 1000)

    await asyncio.gather(*map(lane, range(lanes)))
    return statistics.median(times), statistics.quantiles(times, n=100, method="inclusive")[98]


async def cycles(caller: Caller, decider: Decider, callers: int, seconds: float, rounds: int = 3) -> float:
    """Closed loops of create, start the waiter, decide, await the result. Cycles a second, drain included."""

    async def loop(number: int, until: float) -> int:
        done = 0
        while time.perf_counter() < until:
            id, resumed = await caller(number)
            await (await decider(id, number))()
            await resumed
            done += 1
        return done

    rates = []
    for _ in range(rounds):
        started = time.perf_counter()
        counts = await asyncio.gather(*(loop(number, started + seconds) for number in range(callers)))
        rates.append(sum(counts) / (time.perf_counter() - started))
    return statistics.median(rates)

"""The timing loops. The peers run them in their own environments, so only the standard library is used."""

import asyncio
import math
import random
import statistics
import time
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, NamedTuple

# Slack allows one card a second in a channel, so callers are spread over this many policies, each with its
# own channel. Each is called a lane.
LANES = 10
# About a megabyte of log lines.
LOGS = "2027-01-02T10:00:00Z step 7: applied migration add_refund_key to shard eu-3 in 41 ms\n" * 12_000
# The request's id, and an awaitable that gives the time at which the caller resumed.
Asked = tuple[str, Awaitable[float]]
Caller = Callable[[int], Awaitable[Asked]]
# Prepares a decision, and returns a function that sends it. Only the sending is timed.
Decider = Callable[[str, int], Awaitable[Callable[[], Awaitable[object]]]]
# Calls one of this module's functions with a system's caller and decider, and the arguments given.
Measurer = Callable[..., Awaitable[Any]]


class Figures(NamedTuple):
    """Resume times in milliseconds, and cycles a second. A figure that was not measured is 0."""

    p50: float
    p99: float
    serial_rate: float
    concurrent_rate: float


async def figures(
    caller: Caller, decider: Decider, samples: int, seconds: float, concurrency: int = 32
) -> Figures:
    p50, p99 = await resume(caller, decider, samples) if samples else (0, 0)
    serial_rate, concurrent_rate = [
        await cycles(caller, decider, n, seconds) if seconds else 0 for n in (1, concurrency)
    ]
    return Figures(p50, p99, serial_rate, concurrent_rate)


def percentiles(times: Sequence[float]) -> tuple[float, float]:
    return statistics.median(times), statistics.quantiles(times, n=100, method="inclusive")[98]


async def median_ms(call: Callable[[], Awaitable[object]], times: int) -> float:
    took = []
    for _ in range(times):
        started = time.perf_counter()
        await call()
        took.append((time.perf_counter() - started) * 1000)
    return statistics.median(took)


async def resume(caller: Caller, decider: Decider, samples: int) -> tuple[float, float]:
    return percentiles(await resume_times(caller, decider, samples))


async def resume_times(caller: Caller, decider: Decider, samples: int, seed: int = 0) -> list[float]:
    """Milliseconds from just before a decision is sent until the caller's next line runs."""
    times: list[float] = []

    async def lane(number: int) -> None:
        pauses = random.Random(seed * LANES + number)
        for _ in range(math.ceil(samples / LANES)):
            id, resumed = await caller(number)
            send = await decider(id, number)
            await asyncio.sleep(pauses.uniform(0.3, 1.3))
            sent = time.perf_counter()
            await send()
            times.append((await resumed - sent) * 1000)

    await asyncio.gather(*map(lane, range(LANES)))
    return times


async def cycles(caller: Caller, decider: Decider, callers: int, seconds: float, rounds: int = 3) -> float:
    """Cycles a second, where each caller repeatedly creates a request, decides it and awaits the result.

    The time includes finishing the cycles that are under way when a round ends.
    """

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

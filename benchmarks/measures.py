"""What is timed, and how. The peers run this too, in their own environments, so it imports nothing."""

import asyncio
import random
import statistics
import time
from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple

# A channel takes one card a second, so each lane has its own.
LANES = 10
# A megabyte.
LOGS = "2027-01-02T10:00:00Z step 7: applied migration add_refund_key to shard eu-3 in 41 ms\n" * 12_000
# The request's id, and the moment at which the caller's next line ran.
Asked = tuple[str, Awaitable[float]]
Caller = Callable[[int], Awaitable[Asked]]
# Prepares, and returns what sends the decision.
Decider = Callable[[str, int], Awaitable[Callable[[], Awaitable[object]]]]


class Figures(NamedTuple):
    """0 stands for what was not measured."""

    p50: float
    p99: float
    alone: float
    crowded: float


async def figures(caller: Caller, decider: Decider, samples: int, seconds: float, crowd: int = 32) -> Figures:
    p50, p99 = await resume(caller, decider, samples) if samples else (0, 0)
    alone, crowded = [await cycles(caller, decider, n, seconds) if seconds else 0 for n in (1, crowd)]
    return Figures(p50, p99, alone, crowded)


def percentiles(times: Sequence[float]) -> tuple[float, float]:
    return statistics.median(times), statistics.quantiles(times, n=100, method="inclusive")[98]


async def median_ms(call: Callable[[], Awaitable[object]], times: int) -> float:
    took = []
    for _ in range(times):
        started = time.perf_counter()
        await call()
        took.append((time.perf_counter() - started) * 1000)
    return statistics.median(took)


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
    return percentiles(times)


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

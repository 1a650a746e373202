"""Times several calls by turns, so that a busy moment on the machine slows them alike."""

import statistics
from collections.abc import Awaitable, Callable, Sequence

from benchmarks.measures import median_ms


async def medians_in_turn(calls: Sequence[Callable[[], Awaitable[object]]], times: int) -> list[float]:
    """Each call's median in milliseconds."""
    rounds = [[await median_ms(call, 1) for call in calls] for _ in range(times)]
    return [statistics.median(took) for took in zip(*rounds, strict=True)]

"""The memory that the bodies of all calls together may take while they are parsed and handled."""

import asyncio
from collections.abc import Callable
from functools import partial

from bot.api.middleware import Busy

MAX_QUEUE_SECONDS = 5
# The bodies in the queue may cost this many times the capacity of their share.
_MAX_QUEUED_MULTIPLE = 3
_MIB = 2**20
_MAX_SMALL_COST = 4 * _MIB


def cost_of(body: bytes) -> int:
    """Estimates the memory that handling a body takes.

    Text is copied several times, and each JSON value becomes a Python object.
    """
    values = body.count(b",") + body.count(b"[") + 2 * body.count(b"{")
    return 10 * len(body) + 150 * values


class BodyBudget:
    """Small bodies have a share of their own, so that clicks and ordinary calls never wait for large ones."""

    def __init__(self) -> None:
        self._small = _Share(32 * _MIB)
        self._large = _Share(96 * _MIB)

    async def reserve(self, body: bytes) -> Callable[[], None]:
        """Waits for room or raises `Busy`. Returns the function that gives the room back."""
        cost = cost_of(body)
        share = self._small if cost <= _MAX_SMALL_COST else self._large
        return await share.reserve(cost)


class _Share:
    def __init__(self, capacity: int) -> None:
        self._capacity = self._free = capacity
        # The cost of the bodies that are waiting for room. Unparsed, they take at most a tenth of it.
        self._queued = 0
        self._released = asyncio.Event()

    async def reserve(self, cost: int) -> Callable[[], None]:
        # A body that costs more than the whole share is handled alone.
        cost = min(cost, self._capacity)
        if cost > self._free:
            await self._wait_for_room(cost)
        self._free -= cost
        return partial(self._release, cost)

    async def _wait_for_room(self, cost: int) -> None:
        if self._queued + cost > _MAX_QUEUED_MULTIPLE * self._capacity:
            raise Busy()
        self._queued += cost
        try:
            async with asyncio.timeout(MAX_QUEUE_SECONDS):
                while cost > self._free:
                    await self._released.wait()
        except TimeoutError:
            raise Busy() from None
        finally:
            self._queued -= cost

    def _release(self, cost: int) -> None:
        self._free += cost
        self._released.set()
        self._released.clear()

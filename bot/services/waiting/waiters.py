"""Long-polling callers, which wait until their request ends or their task is unblocked."""

import asyncio
import math
from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar

T = TypeVar("T")
# Waits that end within one tick share a timer, which saves memory and waking.
_TICK_SECONDS = 0.05
# Polls that are answered many in a row take half the processor time, so long waits have longer ticks.
_LONG_WAIT_SECONDS, _LONG_TICK_SECONDS = 30, 0.5


class Waiters(Generic[T]):
    def __init__(self, keeps_waiting: Callable[[T], bool]) -> None:
        self._keeps_waiting = keeps_waiting
        self._parked: dict[str, list[asyncio.Future[T | None]]] = {}
        self._ending_at: dict[float, set[asyncio.Future[T | None]]] = {}
        self._draining = False

    def __len__(self) -> int:
        return sum(map(len, self._parked.values()))

    async def wait(
        self,
        id: str,
        seconds: float,
        read: Callable[[], Awaitable[T]],
        has_news: Callable[[T], bool] | None = None,
    ) -> T:
        """Returns the value as soon as the wait ends, or its current state after `seconds`.

        `has_news` ends this one wait early. It is asked at the start, and after each `recheck`.
        """
        loop = asyncio.get_running_loop()
        tick = _end_of_wait(loop.time(), seconds)
        if tick not in self._ending_at:
            self._ending_at[tick] = set()
            loop.call_at(tick, self._end_waits, tick)
        ending = self._ending_at[tick]
        while True:
            # The waiter is registered before the read, so that a change between the two is not missed.
            woken: asyncio.Future[T | None] = loop.create_future()
            self._parked.setdefault(id, []).append(woken)
            ending.add(woken)
            try:
                current = await read()
                if (
                    not self._keeps_waiting(current)
                    or (has_news and has_news(current))
                    or self._draining
                    or self._ending_at.get(tick) is not ending
                ):
                    return current
                del current  # Thousands may wait at once.
                if ended := await woken:
                    return ended
            finally:
                ending.discard(woken)
                self._parked[id].remove(woken)
                if not self._parked[id]:
                    del self._parked[id]

    def changed(self, id: str, value: T) -> None:
        if id in self._parked and not self._keeps_waiting(value):
            for woken in self._parked[id]:
                _release(woken, value)

    def recheck(self, id: str | None) -> None:
        """Makes the waiters on `id`, or all with None, read again, as after another replica's change."""
        for parked in self._parked.values() if id is None else [self._parked.get(id, [])]:
            for woken in parked:
                _release(woken, None)

    def drain(self) -> None:
        self._draining = True
        self.recheck(None)

    def _end_waits(self, tick: float) -> None:
        for woken in self._ending_at.pop(tick):
            _release(woken, None)


def _end_of_wait(now: float, seconds: float) -> float:
    length = _LONG_TICK_SECONDS if seconds > _LONG_WAIT_SECONDS else _TICK_SECONDS
    return math.ceil((now + seconds) / length) * length


def _release(woken: asyncio.Future[T | None], value: T | None) -> None:
    if not woken.done():
        woken.set_result(value)

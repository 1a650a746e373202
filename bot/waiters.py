"""Callers that are parked until their request ends, or their task may go on."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar

T = TypeVar("T")
_TIMER_GRAIN = 0.002


class Waiters(Generic[T]):
    def __init__(self, keeps_waiting: Callable[[T], bool]) -> None:
        self._keeps_waiting = keeps_waiting
        self._parked: dict[str, list[asyncio.Future[T | None]]] = {}
        self._draining = False

    def __len__(self) -> int:
        return sum(map(len, self._parked.values()))

    async def wait(self, id: str, seconds: float, read: Callable[[], Awaitable[T]]) -> T:
        """What is waited for, once the wait is over, or as `read` gives it after `seconds`."""
        loop = asyncio.get_running_loop()
        until = loop.time() + seconds
        while True:
            # Parked before the read, so that an ending between the two is not missed.
            woken: asyncio.Future[T | None] = loop.create_future()
            self._parked.setdefault(id, []).append(woken)
            timer = loop.call_at(until, _release, woken, None)
            try:
                current = await read()
                if not self._keeps_waiting(current) or self._draining or loop.time() >= until - _TIMER_GRAIN:
                    return current
                del current  # Thousands may wait at once.
                if ended := await woken:
                    return ended
            finally:
                timer.cancel()
                self._parked[id].remove(woken)
                if not self._parked[id]:
                    del self._parked[id]

    def changed(self, id: str, value: T) -> None:
        if id in self._parked and not self._keeps_waiting(value):
            for woken in self._parked[id]:
                _release(woken, value)

    def look_again(self, id: str | None) -> None:
        """Another replica has changed it; or, with None, may have changed any."""
        for parked in self._parked.values() if id is None else [self._parked.get(id, [])]:
            for woken in parked:
                _release(woken, None)

    def drain(self) -> None:
        self._draining = True
        self.look_again(None)


def _release(woken: asyncio.Future[T | None], value: T | None) -> None:
    if not woken.done():
        woken.set_result(value)

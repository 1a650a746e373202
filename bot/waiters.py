"""Callers that are parked until their request ends, or their task may go on."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar

T = TypeVar("T")


class Waiters(Generic[T]):
    def __init__(self, keeps_waiting: Callable[[T], bool]) -> None:
        self._keeps_waiting = keeps_waiting
        self._parked: dict[str, set[asyncio.Future[T | None]]] = {}
        self._draining = False

    def __len__(self) -> int:
        return sum(map(len, self._parked.values()))

    async def wait(self, id: str, seconds: float, read: Callable[[], Awaitable[T]]) -> T:
        """What is waited for, once the wait is over, or as `read` gives it after `seconds`."""
        loop = asyncio.get_running_loop()
        # Parked before the read, so that an ending between the two is not missed.
        ending: asyncio.Future[T | None] = loop.create_future()
        self._parked.setdefault(id, set()).add(ending)
        timer = loop.call_later(seconds, _release, ending, None)
        try:
            current = await read()
            if self._keeps_waiting(current) and not self._draining:
                del current  # Thousands may wait at once.
                return await ending or await read()
            return current
        finally:
            timer.cancel()
            self._parked[id].remove(ending)
            if not self._parked[id]:
                del self._parked[id]

    def changed(self, id: str, value: T) -> None:
        if id in self._parked and not self._keeps_waiting(value):
            for ending in self._parked[id]:
                _release(ending, value)

    def drain(self) -> None:
        self._draining = True
        for parked in self._parked.values():
            for ending in parked:
                _release(ending, None)


def _release(ending: asyncio.Future[T | None], value: T | None) -> None:
    if not ending.done():
        ending.set_result(value)

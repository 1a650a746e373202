"""Callers that are parked until their request ends."""

import asyncio
from collections.abc import Awaitable, Callable

from engine.request import Request
from engine.transition import Transition


class Waiters:
    def __init__(self) -> None:
        self._parked: dict[str, set[asyncio.Future[Request | None]]] = {}
        self._draining = False

    def __len__(self) -> int:
        return sum(map(len, self._parked.values()))

    async def wait(self, id: str, seconds: float, read: Callable[[], Awaitable[Request]]) -> Request:
        """The request once it has ended, or as `read` gives it after `seconds`."""
        loop = asyncio.get_running_loop()
        # Parked before the read, so that an ending between the two is not missed.
        ending: asyncio.Future[Request | None] = loop.create_future()
        self._parked.setdefault(id, set()).add(ending)
        timer = loop.call_later(seconds, _release, ending, None)
        try:
            request = await read()
            if request.is_open and not self._draining:
                del request  # Thousands may wait at once.
                return await ending or await read()
            return request
        finally:
            timer.cancel()
            self._parked[id].remove(ending)
            if not self._parked[id]:
                del self._parked[id]

    def on_commit(self, step: Transition) -> None:
        if step.ended:
            for ending in self._parked.get(step.request.id, ()):
                _release(ending, step.request)

    def drain(self) -> None:
        self._draining = True
        for parked in self._parked.values():
            for ending in parked:
                _release(ending, None)


def _release(ending: asyncio.Future[Request | None], request: Request | None) -> None:
    if not ending.done():
        ending.set_result(request)

"""Limits how many commands run at once. The supervisor grants slots only while the run is not blocked."""

import asyncio
from collections import OrderedDict
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager


class Slots:
    def __init__(self, jobs: int, wake_supervisor: Callable[[], None]) -> None:
        self._jobs = jobs
        self._wake_supervisor = wake_supervisor
        self._waiting: OrderedDict[str, asyncio.Event] = OrderedDict()
        self._running: set[str] = set()

    @property
    def are_idle(self) -> bool:
        return not (self._running or self._waiting)

    @property
    def running(self) -> list[str]:
        return sorted(self._running)

    @asynccontextmanager
    async def turn(self, name: str, is_mid_iteration: bool) -> AsyncIterator[None]:
        granted = self._waiting[name] = asyncio.Event()
        if is_mid_iteration:
            self._waiting.move_to_end(name, last=False)
        self._wake_supervisor()
        try:
            await granted.wait()
            yield
        finally:
            self._waiting.pop(name, None)
            self._running.discard(name)
            self._wake_supervisor()

    def grant(self, first: str | None) -> None:
        if first is not None and first in self._waiting:
            self._waiting.move_to_end(first, last=False)
        while self._waiting and len(self._running) < self._jobs:
            name, granted = self._waiting.popitem(last=False)
            self._running.add(name)
            granted.set()

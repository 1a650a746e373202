"""Replies that this server has received and is still storing.

Storing a reply takes more steps than storing a click, so a click that came later could overtake it.
"""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from engine.requests.model import Request

# Slack wants a click acknowledged within three seconds.
_MAX_WAIT_SECONDS = 0.8


class RepliesUnderWay:
    def __init__(self) -> None:
        self._threads: dict[asyncio.Future[None], tuple[str, str]] = {}

    def __bool__(self) -> bool:
        return bool(self._threads)

    @contextmanager
    def storing(self, channel: str, thread_ts: str) -> Iterator[None]:
        stored: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._threads[stored] = channel, thread_ts
        try:
            yield
        finally:
            del self._threads[stored]
            stored.set_result(None)

    async def wait_for(self, request: Request) -> None:
        threads = {(card.channel, card.thread_ts) for card in request.delivery.cards}
        if under_way := [stored for stored, thread in self._threads.items() if thread in threads]:
            await asyncio.wait(under_way, timeout=_MAX_WAIT_SECONDS)

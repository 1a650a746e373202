"""When clicks may not have reached any server. The record is shared by replicas and survives restarts."""

import asyncio
import math
from functools import partial

from storage.cluster import timestamps
from storage.db.session import Session
from storage.db.store import Store

RELOAD_SECONDS = 2
_NOTED = "clicks lost"
_ONGOING = "clicks lost, ongoing"


class LostClicks:
    def __init__(self, store: Store) -> None:
        self._store = store
        # A slow read must not overwrite what a later write has stored.
        self._in_order = asyncio.Lock()
        self.noted_at: float | None = None
        self.is_ongoing = False

    def until(self) -> float | None:
        """The latest time at which a click may have been lost. It is infinite while the cause lasts."""
        return math.inf if self.is_ongoing else self.noted_at

    async def any_since(self, since: float) -> bool:
        await self.load()
        until = self.until()
        return until is not None and until >= since

    async def load(self) -> None:
        async with self._in_order:
            self._keep(await self._store.read(partial(timestamps.starting_with, prefix=_NOTED)))

    async def note(self, at: float, ongoing: bool = False) -> None:
        def write(session: Session) -> dict[str, float]:
            session.lock(_NOTED)
            found = timestamps.starting_with(session, _NOTED)
            timestamps.put(session, _NOTED, at)
            if ongoing:
                timestamps.put(session, _ONGOING, at)
            elif _ONGOING in found:
                timestamps.remove(session, _ONGOING, found[_ONGOING])
            return timestamps.starting_with(session, _NOTED)

        async with self._in_order:
            self._keep(await self._store.write(write))

    def _keep(self, found: dict[str, float]) -> None:
        self.noted_at, self.is_ongoing = found.get(_NOTED), _ONGOING in found

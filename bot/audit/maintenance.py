"""The periodic jobs of the audit log: posting the anchor, and retention."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from functools import partial

from bot.config.provider import ConfigProvider
from bot.runtime.background import attempt
from bot.runtime.clock import Clock
from bot.runtime.leases import lease
from storage.db.store import Store
from storage.retention import expired_rows

log = logging.getLogger(__name__)
MAINTENANCE_SECONDS = 60
# Retention stops after this long and continues in the next round. That lets the anchor be posted, and
# refreshes the list of requests that must be kept.
_ROUND_SECONDS = 120


class AuditMaintenance:
    def __init__(
        self, store: Store, clock: Clock, config: ConfigProvider, post_anchor: Callable[[], Awaitable[None]]
    ) -> None:
        self._store = store
        self._clock = clock
        self._config = config
        self._post_anchor = post_anchor
        # Whether SQLite's write-ahead log may still hold redacted text. It starts as True, because the
        # previous process may have stopped before truncating the log.
        self._wal_needs_truncating = True

    async def do_what_is_due(self) -> None:
        await attempt(self._post_anchor)
        if keep := self._config.current.audit.keep_payloads:
            await self._apply_retention(keep)

    async def _apply_retention(self, keep: float) -> None:
        store, now = self._store, self._clock()
        while ids := await store.scan(partial(expired_rows.long_given_up, cutoff=now - keep)):
            await store.write(partial(expired_rows.delete_given_up, ids=ids))
            self._wal_needs_truncating = True
        if await store.read(partial(expired_rows.has_work, now=now, keep=keep)):
            async with lease(store, "retention") as held:
                if held:
                    await self._redact_expired(now, keep)
        if self._wal_needs_truncating:
            self._wal_needs_truncating = not await asyncio.to_thread(
                expired_rows.truncate_wal, store.database
            )

    async def _redact_expired(self, now: float, keep: float) -> None:
        store, stop_at, drops = self._store, time.monotonic() + _ROUND_SECONDS, 0
        needed = await store.scan(partial(expired_rows.still_needed, cutoff=now - keep))
        self._wal_needs_truncating = True
        while (began := time.monotonic()) < stop_at:
            batch = await store.write(partial(expired_rows.redact_batch, now=now, keep=keep, needed=needed))
            drops += batch.drops
            for name in batch.damaged:
                log.warning(
                    "retention leaves %s alone, as it has been altered; run `hitl audit verify`", name
                )
            if batch.idle:
                break
            # Sleep as long as the batch took, which leaves half of the writer's time to others.
            await asyncio.sleep(time.monotonic() - began)
        if drops:
            log.info("retention dropped old words from %d requests, tasks or lone records", drops)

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
from bot.services.attachments.uploads import Uploads
from bot.services.report.indexer import ReportIndexer
from storage.db.store import Store
from storage.report import text_index
from storage.retention import expired_rows, idle_runs

log = logging.getLogger(__name__)
MAINTENANCE_SECONDS = 60
# Retention stops after this long and continues in the next round. That lets the anchor be posted, and
# refreshes the list of requests that must be kept.
_ROUND_SECONDS = 120
_QUICK_MERGE_SECONDS = 0.5
_REST_AFTER_MERGE, _MAX_REST_SECONDS = 200, 3600


class AuditMaintenance:
    def __init__(
        self,
        store: Store,
        clock: Clock,
        config: ConfigProvider,
        indexer: ReportIndexer,
        uploads: Uploads,
        post_anchor: Callable[[], Awaitable[None]],
    ) -> None:
        self._store = store
        self._clock = clock
        self._config = config
        self._indexer = indexer
        self._uploads = uploads
        self._post_anchor = post_anchor
        # Whether SQLite's write-ahead log may still hold redacted text. It starts as True, because the
        # previous process may have stopped before truncating the log.
        self._wal_needs_truncating = True
        # The same holds for the text index.
        self._index_needs_merging = True
        self._next_merge_at = 0.0

    async def do_what_is_due(self) -> None:
        await attempt(self._post_anchor)
        await self._remove_idle_runs()
        if keep := self._config.current.audit.keep_payloads:
            await self._apply_retention(keep)
        # This comes after retention, which leaves the files of the requests that it erases unused.
        if await self._uploads.remove_unused():
            self._wal_needs_truncating = True

    async def _remove_idle_runs(self) -> None:
        now = self._clock()
        while ids := await self._store.scan(partial(idle_runs.find, now=now)):
            await self._store.write(partial(idle_runs.remove, ids=ids, now=now))

    async def _apply_retention(self, keep: float) -> None:
        store, now = self._store, self._clock()
        while ids := await store.scan(partial(expired_rows.long_given_up, cutoff=now - keep)):
            await store.write(partial(expired_rows.delete_given_up, ids=ids))
            self._wal_needs_truncating = True
        if await store.read(partial(expired_rows.has_work, now=now, keep=keep)):
            async with lease(store, "retention") as held:
                if held:
                    await self._redact_expired(now, keep)
        if self._index_needs_merging:
            await self._indexer.catch_up()
            if time.monotonic() >= self._next_merge_at:
                await self._erase_removed_terms()
        if self._wal_needs_truncating:
            self._wal_needs_truncating = not await asyncio.to_thread(
                expired_rows.truncate_wal, store.database
            )

    async def _erase_removed_terms(self) -> None:
        """This rewrites the whole text index, so a large one is done less often."""
        worked, is_first, has_more = 0.0, True, True
        while has_more:
            began = time.monotonic()
            has_more = await self._store.write(partial(text_index.erase_removed_terms, first_step=is_first))
            took = time.monotonic() - began
            worked, is_first = worked + took, False
            await asyncio.sleep(took)
        self._index_needs_merging, self._wal_needs_truncating = False, True
        if worked > _QUICK_MERGE_SECONDS:
            self._next_merge_at = time.monotonic() + min(worked * _REST_AFTER_MERGE, _MAX_REST_SECONDS)

    async def _redact_expired(self, now: float, keep: float) -> None:
        store, stop_at, drops = self._store, time.monotonic() + _ROUND_SECONDS, 0
        needed = await store.scan(partial(expired_rows.still_needed, cutoff=now - keep))
        self._wal_needs_truncating = True
        while (began := time.monotonic()) < stop_at:
            batch = await store.write(partial(expired_rows.redact_batch, now=now, keep=keep, needed=needed))
            drops += batch.drops
            self._index_needs_merging |= batch.drops > 0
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

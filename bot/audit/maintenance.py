"""What is done to the audit log now and then."""

import asyncio
import logging
import time
from functools import partial

from bot.audit.anchor import Anchoring
from bot.runtime.background import attempt
from bot.runtime.leases import lease
from bot.services.core import Service
from bot.slack.client.messenger import Messenger
from bot.slack.client.web_api import Identity, SlackApi
from storage.retention import expired_rows

log = logging.getLogger(__name__)
MAINTENANCE_SECONDS = 60
# A backlog is worked off in rounds, so that the anchor gets its turn and what is still needed is read afresh.
_ROUND_SECONDS = 120


class AuditMaintenance:
    def __init__(
        self, service: Service, slack_api: SlackApi, messenger: Messenger, identity: Identity
    ) -> None:
        self._service = service
        self._anchoring = Anchoring(service, slack_api, messenger, identity)
        # The last process may have stopped between a drop and emptying SQLite's log.
        self._words_linger = True

    async def do_what_is_due(self) -> None:
        await attempt(self._anchoring.post_if_due)
        if keep := self._service.config.audit.keep_payloads:
            await self._retain(keep)

    async def _retain(self, keep: float) -> None:
        store, now = self._service.store, self._service.clock()
        while ids := await store.scan(partial(expired_rows.long_given_up, cutoff=now - keep)):
            await store.write(partial(expired_rows.forget_deliveries, ids=ids))
            self._words_linger = True
        if await store.read(partial(expired_rows.has_work, now=now, keep=keep)):
            async with lease(store, "retention") as held:
                if held:
                    await self._drop(now, keep)
        if self._words_linger:
            self._words_linger = not await asyncio.to_thread(expired_rows.empty_the_log_file, store.database)

    async def _drop(self, now: float, keep: float) -> None:
        store, stop_at, drops = self._service.store, time.monotonic() + _ROUND_SECONDS, 0
        needed = await store.scan(partial(expired_rows.still_needed, cutoff=now - keep))
        self._words_linger = True
        while (began := time.monotonic()) < stop_at:
            batch = await store.write(partial(expired_rows.drop_some, now=now, keep=keep, needed=needed))
            drops += batch.drops
            for name in batch.damaged:
                log.warning(
                    "retention leaves %s alone, as it has been altered; run `hitl audit verify`", name
                )
            if batch.idle:
                break
            await asyncio.sleep(time.monotonic() - began)  # Half of the writer's time is left to others.
        if drops:
            log.info("retention dropped old words from %d requests, tasks or lone records", drops)

"""Posting the audit log's head once a UTC day, where nobody with the database can change it."""

import logging
from functools import partial

from blocks.audit_anchor import anchor
from bot.config.provider import ConfigProvider
from bot.runtime.clock import Clock
from bot.services.audit_service import AuditService
from bot.slack.client.messenger import Messenger
from bot.slack.client.web_api import Identity, SlackApi, SlackError
from bot.slack.delivery.idempotent_post import Poster
from bot.slack.directory.lookup import Lookup, Unknown
from engine.hours.calendar import DAY
from storage.audit import anchors
from storage.audit.anchors import Progress
from storage.db.store import Store

log = logging.getLogger(__name__)
# For this long another replica may still be waiting for Slack's answer.
_IN_FLIGHT_SECONDS = 30


class AnchorPoster:
    def __init__(
        self,
        store: Store,
        clock: Clock,
        config: ConfigProvider,
        audit: AuditService,
        slack_api: SlackApi,
        messenger: Messenger,
        poster: Poster,
        identity: Identity,
    ) -> None:
        self._store = store
        self._clock = clock
        self._config = config
        self._audit = audit
        self._slack_api = slack_api
        self._messenger = messenger
        self._new_lookup = partial(Lookup, slack_api, identity)
        self._poster = poster
        self._channel_ids: dict[str, str] = {}

    async def post_if_due(self) -> None:
        name = self._config.current.audit.anchor
        if name is None:
            return
        seen, now = await self._store.read(anchors.progress), self._clock()
        if not seen.is_due(now) or (seen.attempted_at and abs(now - seen.attempted_at) < _IN_FLIGHT_SECONDS):
            return
        try:
            # The channel's id is looked up only once. After a rename, anybody could create a channel with the
            # old name.
            if name not in self._channel_ids:
                self._channel_ids[name] = await self._new_lookup().channel(name)
            await self._post(self._channel_ids[name], seen, now)
        except (SlackError, Unknown) as failure:
            log.warning("could not post the audit anchor to %s (%s); trying again in a minute", name, failure)

    async def _post(self, channel: str, seen: Progress, now: float) -> None:
        marker = f"anchor:{now // DAY:.0f}:"
        tried_before = seen.attempted_at and seen.attempted_at < now
        if tried_before and await self._poster.find(seen.attempted_at, channel, None, marker):
            await self._update_progress(seen, Progress(now, None))
            return
        await self._audit.seal()
        head = await self._store.scan(anchors.head)
        if head is None:
            return
        await self._slack_api.rate_limiter.turn("chat.postMessage", channel)
        attempt = Progress(seen.posted_at, self._clock())
        if not await self._update_progress(seen, attempt):
            return
        keep_days = round((self._config.current.audit.keep_payloads or 0) / DAY)
        message = anchor(head.hash, head.records, head.at, seen.posted_at, keep_days, marker)
        try:
            await self._messenger.post(channel, None, message)
        except SlackError as failure:
            if not failure.uncertain:
                await self._update_progress(attempt, seen)
            raise
        await self._update_progress(attempt, Progress(now, None))
        log.info("posted the audit anchor %s, over %d records", head.hash, head.records)

    async def _update_progress(self, seen: Progress, to: Progress) -> bool:
        return await self._store.write(partial(anchors.move, seen=seen, to=to))

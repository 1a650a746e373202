"""Posting the audit log's head once a UTC day, where nobody with the database can change it."""

import logging
from functools import partial

from blocks.audit_anchor import anchor
from bot.services.core import Service
from bot.slack.client.messenger import Messenger
from bot.slack.client.web_api import Identity, SlackApi, SlackError
from bot.slack.delivery.idempotent_post import Poster
from bot.slack.directory.lookup import Lookup, Unknown
from engine.config.audit import DAY
from storage.audit import anchors
from storage.audit.anchors import Progress

log = logging.getLogger(__name__)
# For this long another replica may still be waiting for Slack's answer.
_IN_FLIGHT_SECONDS = 30


class AnchorPoster:
    def __init__(
        self, service: Service, slack_api: SlackApi, messenger: Messenger, identity: Identity
    ) -> None:
        self._service = service
        self._slack_api = slack_api
        self._messenger = messenger
        self._new_lookup = partial(Lookup, slack_api, identity)
        self._poster = Poster(service, slack_api, messenger, identity)
        self._channel: str | None = None

    async def post_if_due(self) -> None:
        service, name = self._service, self._service.config.audit.anchor
        if name is None:
            return
        seen, now = await service.store.read(anchors.progress), service.clock()
        if not seen.is_due(now) or (seen.attempted_at and abs(now - seen.attempted_at) < _IN_FLIGHT_SECONDS):
            return
        try:
            # The channel's id is looked up only once. After a rename, anybody could create a channel with the
            # old name.
            self._channel = self._channel or await self._new_lookup().channel(name)
            await self._post(self._channel, seen, now)
        except (SlackError, Unknown) as failure:
            log.warning("could not post the audit anchor to %s (%s); trying again in a minute", name, failure)

    async def _post(self, channel: str, seen: Progress, now: float) -> None:
        service, marker = self._service, f"anchor:{now // DAY:.0f}:"
        tried_before = seen.attempted_at and seen.attempted_at < now
        if tried_before and await self._poster.find(seen.attempted_at, channel, None, marker):
            await self._update_progress(seen, Progress(now, None))
            return
        await service.seal()
        head = await service.store.scan(anchors.head)
        if head is None:
            return
        await self._slack_api.rate_limiter.turn("chat.postMessage", channel)
        attempt = Progress(seen.posted_at, service.clock())
        if not await self._update_progress(seen, attempt):
            return
        keep_days = round((service.config.audit.keep_payloads or 0) / DAY)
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
        return await self._service.store.write(partial(anchors.move, seen=seen, to=to))

"""Posting and redrawing cards and nudges, each exactly once as far as Slack lets us know."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from typing import TypeVar

from blocks.card import card, card_marker
from blocks.elements import Message
from blocks.notes import nudge, outcome_note
from blocks.wording import Subject
from bot.service import Service
from bot.slack.courier import NotYet
from bot.slack.gateway import Gateway, Identity, Json, SlackFailure
from bot.slack.messenger import Messenger
from bot.subjects import Subjects
from engine.commands import CardFailed, CardPosted
from engine.deliveries import Nudge, PostCard, Redraw, TellOutcome
from engine.posting import as_posted
from engine.request import Card
from storage import outbox, threads

log = logging.getLogger(__name__)
T = TypeVar("T")

_REFUSED_AS_DRAWN = {"invalid_blocks", "invalid_blocks_format", "msg_blocks_too_long", "msg_too_long"}
_THREAD_CLOSED = {
    "cannot_reply_to_message",
    "restricted_action_thread_locked",
    "restricted_action_non_threadable_channel",
    "thread_not_found",
}
_CARD_GONE = {
    "message_not_found",
    "cant_update_message",
    "channel_not_found",
    "edit_window_closed",
    "is_inactive",
}
# A post may still be on its way through Slack for this long after we lost sight of it.
_SETTLING_SECONDS = 5
_CLOCK_SKEW = 120
_FAILURES_BEFORE_DMS = 8  # About two minutes.
_MOST_REDRAW_FAILURES = 1500  # About a day.


class Cards:
    def __init__(
        self, service: Service, subjects: Subjects, gateway: Gateway, messenger: Messenger, identity: Identity
    ) -> None:
        self._service = service
        self._subjects = subjects
        self._gateway = gateway
        self._messenger = messenger
        self._identity = identity
        # By channel: set once the card that is being posted there has been recorded.
        self.posting: dict[str, asyncio.Event] = {}

    async def post(self, job: outbox.Job, delivery: PostCard) -> None:
        try:
            channel = await self._messenger.channel_of(delivery.to)
            recorded = self.posting[channel] = asyncio.Event()
            try:
                await self._post(job, delivery.to, channel)
            finally:
                recorded.set()
                del self.posting[channel]
        except SlackFailure as failure:
            if failure.passing:
                # While Slack cannot be heard at all, DMs would fare no better.
                if job.failures == _FAILURES_BEFORE_DMS and self._service.deaf_since() is None:
                    await self._service.apply(
                        job.request_id, CardFailed(delivery.to, failure.error, final=False)
                    )
                raise
            log.warning("could not post %s to %s (%s)", job.request_id, delivery.to, failure)
            await self._service.apply(job.request_id, CardFailed(delivery.to, failure.error))

    async def nudge(self, job: outbox.Job, delivery: Nudge) -> None:
        under, request = delivery.card, await self._service.get(job.request_id)
        if request.is_open:
            draw = partial(nudge, await self._subjects.of(request), delivery.why, under.to)
            await self._note(job, under.to, under.thread_ts, draw)

    async def tell_outcome(self, job: outbox.Job, delivery: TellOutcome) -> None:
        subject = await self._subjects.of(await self._service.get(job.request_id))
        await self._note(job, delivery.to, None, partial(outcome_note, subject, self._identity.url))

    async def redraw(self, job: outbox.Job, delivery: Redraw) -> None:
        copy = delivery.card
        subject = await self._subjects.of(await self._service.get(job.request_id))
        try:
            await _drawn(subject, copy.to, partial(self._messenger.update, copy.channel, copy.ts))
        except SlackFailure as failure:
            # Anything else, a revoked token included, can be put right, and the card must not stay live.
            if failure.error not in _CARD_GONE and job.failures < _MOST_REDRAW_FAILURES:
                raise
            log.warning("cannot update the card of %s in %s (%s)", job.request_id, copy.channel, failure)

    async def _note(
        self, job: outbox.Job, to: str, thread_ts: str | None, draw: Callable[[str], Message]
    ) -> None:
        marker = f"{job.request_id}:note:{job.id}:"
        try:
            channel = await self._messenger.channel_of(to)
            if not await self._find(job, channel, thread_ts, marker):
                await self._send(job, channel, thread_ts, draw(marker))
        except SlackFailure as failure:
            if failure.passing:
                raise
            log.warning("could not write to %s about %s (%s)", to, job.request_id, failure)

    async def _post(self, job: outbox.Job, to: str, channel: str) -> None:
        service = self._service
        request = await service.get(job.request_id)
        if to not in request.posting:
            return
        thread_ts = await service.store.read(partial(threads.thread_of, lineage=request.lineage, target=to))
        if found := await self._find(job, channel, thread_ts, card_marker(request)):
            copy = Card(to, channel, found["ts"], found.get("thread_ts") or found["ts"])
            await service.apply(request.id, CardPosted(copy, service.clock(), version=None))
            return
        if not request.is_open:
            return
        subject, at = await self._subjects.of(request), service.clock()
        subject = replace(subject, request=as_posted(request, at))
        posted = await _drawn(subject, to, partial(self._send, job, channel, thread_ts))
        if posted:
            copy = Card(to, posted["channel"], posted["ts"], posted["thread_ts"])
            await service.apply(request.id, CardPosted(copy, at, request.version))

    async def _send(
        self, job: outbox.Job, channel: str, thread_ts: str | None, message: Message
    ) -> Json | None:
        """None if the job was dropped meanwhile."""
        store = self._service.store
        if not await store.write(partial(outbox.mark_attempt, job=job, at=self._service.clock())):
            return None
        try:
            posted = await self._messenger.post(channel, thread_ts, message)
        except SlackFailure as failure:
            if thread_ts and failure.error in _THREAD_CLOSED:
                return await self._send(job, channel, None, message)
            if not failure.uncertain:
                await store.write(partial(outbox.mark_attempt, job=job, at=None))
            raise
        # Slack's word counts: under a deleted parent, the message may not have joined the thread.
        stored = posted.get("message") or {"thread_ts": thread_ts}
        return posted | {"thread_ts": stored.get("thread_ts") or posted["ts"]}

    async def _find(self, job: outbox.Job, channel: str, thread_ts: str | None, marker: str) -> Json | None:
        """The message that an earlier attempt may have posted."""
        if job.attempted_at is None:
            return None
        since = {"channel": channel, "oldest": f"{job.attempted_at - _CLOCK_SKEW:.6f}"}
        try:
            messages = await self._gateway.every("conversations.history", "messages", **since)
            if thread_ts:
                messages += await self._gateway.every(
                    "conversations.replies", "messages", ts=thread_ts, **since
                )
        except SlackFailure as failure:
            if failure.passing:
                raise
            return None  # A second card is better than none.
        for message in messages:
            ids = (block.get("block_id", "") for block in message.get("blocks", ()))
            if message.get("bot_id") == self._identity.bot_id and any(id.startswith(marker) for id in ids):
                return dict(message)
        if (unsettled := job.attempted_at + _SETTLING_SECONDS - self._service.clock()) > 0:
            raise NotYet(unsettled)
        return None


async def _drawn(subject: Subject, to: str, send: Callable[[Message], Awaitable[T]]) -> T:
    try:
        return await send(card(subject, to))
    except SlackFailure as failure:
        if failure.error not in _REFUSED_AS_DRAWN:
            raise
        log.warning(
            "Slack refused the card of %s (%s); sending a minimal one", subject.request.id, failure.error
        )
        return await send(card(subject, to, minimal=True))

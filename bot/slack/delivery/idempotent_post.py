"""Sending an outbox job's message exactly once, as far as Slack lets us know."""

import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import replace
from functools import partial

from blocks.kit.elements import Message
from bot.runtime.clock import Clock
from bot.services.card_service import CardService
from bot.slack.client.messenger import Messenger
from bot.slack.client.web_api import Identity, Json, SlackApi, SlackError
from bot.workers.outbox import NotYet, Overtaken
from engine.requests.commands import CardLost
from engine.requests.model import Card
from storage.db.session import Session
from storage.db.store import Store
from storage.outbox import jobs

log = logging.getLogger(__name__)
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
_LATEST = 30
_STALL_SECONDS = 2
_MAX_REDRAW_FAILURES = 1500  # About a day.
_DELETED = {"message_not_found", "thread_not_found"}
_OUT_OF_REACH = {"is_archived", "is_inactive", "channel_not_found", "not_in_channel"}


async def note_if_lost(card_service: CardService, id: str, card: Card, failure: SlackError | None) -> None:
    """Some failures show that people can no longer use the card of a request or a task."""
    if failure and failure.error in _DELETED | _OUT_OF_REACH:
        lost = CardLost(card.channel, card.ts, failure.error, failure.error in _DELETED)
        await card_service.apply(id, lost)


class Poster:
    def __init__(
        self, store: Store, clock: Clock, slack_api: SlackApi, messenger: Messenger, identity: Identity
    ) -> None:
        self._store = store
        self._clock = clock
        self._slack_api = slack_api
        self._messenger = messenger
        self._identity = identity

    async def update(self, job: jobs.Job, updating: Awaitable[None]) -> SlackError | None:
        """Returns the failure if it is one that trying again would not mend."""
        try:
            await updating
        except SlackError as failure:
            if failure.uncertain:
                await self._store.write(partial(self._requeue, job))
            # Other failures can be put right, so they are retried, or the card would keep its old buttons.
            if failure.error not in _CARD_GONE and job.failures < _MAX_REDRAW_FAILURES:
                raise
            log.warning("cannot update a card of %s (%s)", job.about, failure)
            return failure
        return None

    async def note(
        self, job: jobs.Job, to: str, thread_ts: str | None, draw: Callable[[str], Message]
    ) -> SlackError | None:
        """Returns the failure if it is one that trying again would not mend."""
        marker = f"{job.about}:note:{job.id}:"
        try:
            channel = await self._messenger.channel_of(to)
            if not await self.find(job.attempted_at, channel, thread_ts, marker):
                await self.send(job, channel, thread_ts, draw(marker))
        except SlackError as failure:
            if failure.transient:
                raise
            log.warning("could not write to %s about %s (%s)", to, job.about, failure)
            return failure
        return None

    async def send(self, job: jobs.Job, channel: str, thread_ts: str | None, message: Message) -> Json:
        store, began = self._store, time.monotonic()
        job = await self.begin_attempt(job)
        if time.monotonic() - began > _STALL_SECONDS:
            # This replica may have been frozen, and another have posted in its place.
            job = await self.begin_attempt(job)
        try:
            posted = await self._messenger.post(channel, thread_ts, message)
        except SlackError as failure:
            if thread_ts and failure.error in _THREAD_CLOSED:
                return await self.send(job, channel, None, message)
            if not failure.uncertain:
                await store.write(partial(jobs.forget_attempt, job=job))
            raise
        # The thread is taken from Slack's answer, as a post under a deleted parent may not have joined it.
        stored = posted.get("message") or {"thread_ts": thread_ts}
        return posted | {"thread_ts": stored.get("thread_ts") or posted["ts"]}

    async def find(
        self, attempted_at: float | None, channel: str, thread_ts: str | None, marker: str
    ) -> Json | None:
        """The message that an earlier attempt may have posted."""
        if attempted_at is None:
            return None
        # The age is taken first, because a slow search could miss a post that arrives during it.
        age = self._clock() - attempted_at
        try:
            if found := await self.look_for(marker, attempted_at, channel, thread_ts):
                return found
        except SlackError as failure:
            if failure.transient:
                raise
            return None  # The post is repeated, as a second card is better than none.
        # An attempt that lies far in the future was made before the clock was set back.
        if abs(age) < _SETTLING_SECONDS:
            raise NotYet(_SETTLING_SECONDS - age)
        return None

    async def look_for(
        self, marker: str, at: float, channel: str, thread_ts: str | None = None
    ) -> Json | None:
        async for message in self._since(at - _CLOCK_SKEW, channel, thread_ts):
            ids = (block.get("block_id", "") for block in message.get("blocks", ()))
            if message.get("bot_id") == self._identity.bot_id and any(id.startswith(marker) for id in ids):
                return message
            # A message with files has no blocks of ours, so its marker is in its text.
            is_our_file = message.get("files") and message.get("user") == self._identity.user_id
            if is_our_file and marker in message.get("text", ""):
                return message
        return None

    async def _since(self, moment: float, channel: str, thread_ts: str | None) -> AsyncIterator[Json]:
        """The messages since `moment`, and always the latest few, as our clock may be ahead of Slack's."""
        slack_api = self._slack_api
        page = await slack_api.call("conversations.history", channel=channel, limit=_LATEST)
        latest = page["messages"]
        for message in latest:
            yield message
        oldest = min([moment, *(float(message["ts"]) for message in latest[-1:])])
        read = partial(slack_api.every, key="messages", channel=channel, oldest=f"{oldest:.6f}")
        if thread_ts:
            for message in await read("conversations.replies", ts=thread_ts):
                yield message
        if page.get("has_more") and oldest == moment:
            for message in await read("conversations.history"):
                yield message

    async def begin_attempt(self, job: jobs.Job) -> jobs.Job:
        at = self._clock()
        if not await self._store.write(partial(jobs.begin_attempt, job=job, at=at)):
            raise Overtaken
        return replace(job, attempted_at=at)

    def _requeue(self, job: jobs.Job, session: Session) -> None:
        """Queues the update again, as ours may have reached Slack after another replica's newer one."""
        if not jobs.is_owed(session, job.about, job.delivery):
            jobs.put(session, job.about, job.delivery, self._clock())

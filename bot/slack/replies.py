"""Hearing replies: as they come, and from the threads when some may have been missed."""

import asyncio
import logging
from collections.abc import Mapping
from functools import partial

from blocks import wording
from bot.background import wait_for
from bot.service import Said, Service
from bot.slack.courier import NotYet
from bot.slack.gateway import Gateway, Identity, Json, SlackFailure
from bot.slack.link import Link
from bot.slack.messenger import Messenger, Place
from bot.slack.reply_text import said_in_event, said_in_message
from engine.commands import ThreadsRead
from engine.request import Card
from storage import outbox, threads

log = logging.getLogger(__name__)
_LOOSE_DM = (
    "That did not reach any task. Use a card's buttons, or reply in its thread. `/hitl pending` lists them."
)
# After this many failed readings the timers go on, though silence no longer approves.
_PATIENCE = 3
_ACK_SECONDS = 2


class Replies:
    def __init__(
        self,
        service: Service,
        gateway: Gateway,
        messenger: Messenger,
        identity: Identity,
        link: Link,
        posting: Mapping[str, asyncio.Event],
    ) -> None:
        self._service = service
        self._gateway = gateway
        self._messenger = messenger
        self._identity = identity
        self._link = link
        self._posting = posting

    async def on_message(self, event: Json) -> None:
        """Raises if the reply could not be stored, so that Slack sends it again."""
        said = said_in_event(event, self._identity)
        if said is None:
            return
        if said.thread_ts is None:
            await self._service.hear(said)
            self._messenger.tell(Place(said.user, said.channel), _LOOSE_DM)
            return
        posting = self._posting.get(said.channel)
        find = partial(threads.addressee, channel=said.channel, thread_ts=said.thread_ts, ts=said.ts)
        about = await self._service.store.read(find)
        if posting and not (about and about[1]):
            # A card is in view before Slack has told us its ts. If that takes long, we acknowledge and
            # go on waiting: a crash meanwhile is covered, since a card found again has its thread read.
            later = self._messenger.background.spawn(self._hear_after(posting, said))
            if await wait_for(posting, _ACK_SECONDS):
                await later
        elif about:
            await self._hear(said)

    async def read_threads(self, job: outbox.Job) -> None:
        service = self._service
        request = await service.get(job.request_id)
        if not request.is_open:
            return
        as_of = max(service.clock(), request.unread_since or 0)
        try:
            found = [await self._read(card) for card in request.cards]
            if request.schedule.action == "approve" and not await self._link.proves_alive():
                raise NotYet(1)
        except SlackFailure:
            if job.failures + 1 >= _PATIENCE:
                await service.apply(request.id, ThreadsRead(as_of, complete=False))
            raise
        await service.apply(
            request.id, ThreadsRead(as_of, all(found) and request.id not in service.unrecorded)
        )

    async def _read(self, card: Card) -> bool:
        """Whether the card is still there, and its thread could be read."""
        try:
            messages = await self._gateway.every(
                "conversations.replies", "messages", channel=card.channel, ts=card.thread_ts
            )
        except SlackFailure as failure:
            if failure.passing:
                raise
            log.warning("cannot read the thread %s in %s (%s)", card.thread_ts, card.channel, failure)
            return False
        for message in messages:
            said = said_in_message(message, card.channel, self._identity)
            if said and said.ts != card.thread_ts:
                await self._hear(said)
        return any(each["ts"] == card.ts and each.get("bot_id") == self._identity.bot_id for each in messages)

    async def _hear_after(self, posting: asyncio.Event, said: Said) -> None:
        await posting.wait()
        await self._hear(said)

    async def _hear(self, said: Said) -> None:
        for step in await self._service.hear(said):
            words = wording.refused(step.request, step.refusal) if step.refusal else step.hint
            if words:
                self._messenger.tell(Place(said.user, said.channel, said.thread_ts), words)

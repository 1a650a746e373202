"""Reading a request's threads, when a reply may have been missed or silence is about to count."""

import asyncio
import logging
import re
from contextlib import suppress
from dataclasses import replace
from functools import partial

from blocks.lists import notice
from bot import supervising
from bot.courier import NotYet
from bot.hearing import Hearing
from bot.service import Said, Service
from bot.slack.gateway import Gateway, Identity, SlackFailure
from bot.slack.link import Link
from bot.slack.messenger import Messenger
from bot.slack.replies import Replies
from bot.slack.reply_text import said_in_message
from engine.commands import CardPosted, ThreadsRead
from engine.request import Card, Request
from engine.transition import Refusal
from storage import outbox

log = logging.getLogger(__name__)
# After this many failed readings the timers go on, though silence no longer approves.
_PATIENCE = 3
_BEFORE_AN_ANSWER_SECONDS = 2
_REJOINING_SECONDS = 5
_MARKER = re.compile(r"(?P<id>\w+):(?P<of>card|task):")


class CatchingUp:
    def __init__(
        self,
        service: Service,
        gateway: Gateway,
        messenger: Messenger,
        identity: Identity,
        link: Link,
        replies: Replies,
        hearing: Hearing,
    ) -> None:
        self._service = service
        self._gateway = gateway
        self._messenger = messenger
        self._identity = identity
        self._link = link
        self._replies = replies
        self._hearing = hearing
        replies.recognise = self._recognise

    async def deliver(self, job: outbox.Job) -> None:
        service = self._service
        request = await service.get(job.about)
        as_of = max(service.clock(), request.unread_since or 0)
        if _silence_would_approve(request, as_of) and await self._another_replica_may_know_more(request):
            raise NotYet(1)
        try:
            complete = await self._read(request)
            if complete and _silence_would_approve(request, as_of):
                complete = await self._silence_is_real(request)
        except SlackFailure:
            if job.failures + 1 >= _PATIENCE:
                await service.apply(request.id, ThreadsRead(as_of, complete=False))
            raise
        await service.apply(request.id, ThreadsRead(as_of, complete and request.id not in service.unrecorded))

    async def before_an_answer(self, request: Request) -> bool:
        """An earlier reply that has not been heard must not be overtaken, nor the click kept waiting."""
        try:
            async with asyncio.timeout(_BEFORE_AN_ANSWER_SECONDS):
                await self._read(request)
        except (SlackFailure, TimeoutError):
            return False
        return True

    async def _another_replica_may_know_more(self, request: Request) -> bool:
        """One that has yet to get the database back is taken for gone, and may hold a Reject."""
        service = self._service
        if service.store.shared and service.clock() < request.excused_until + _REJOINING_SECONDS:
            return True
        return await self._hearing.others_heard_until() < request.timeout_at

    async def _recognise(self, said: Said) -> None:
        """Records the cards in a reply's thread whose posting Slack has not confirmed."""
        service, channel = self._service, said.channel
        for message in await self._gateway.every(
            "conversations.replies", "messages", channel=channel, ts=said.thread_ts
        ):
            marked = _MARKER.match((message.get("blocks") or [{}])[0].get("block_id", ""))
            if not marked or message.get("bot_id") != self._identity.bot_id:
                continue
            card = Card(channel, channel, message["ts"], said.thread_ts or message["ts"])
            # It may be a card that the database has never had, as after a restore.
            with suppress(Refusal):
                if marked["of"] == "task":
                    await supervising.apply(service, marked["id"], CardPosted(card, service.clock(), None))
                    continue
                card = replace(card, to=said.user) if channel.startswith("D") else card
                if card.to in (await service.get(marked["id"])).posting:
                    await service.apply(marked["id"], CardPosted(card, service.clock(), None))

    async def _silence_is_real(self, request: Request) -> bool:
        """An objection under an earlier version counts, however late it came."""
        service, earlier = self._service, request
        while earlier.revises:
            earlier = await service.get(earlier.revises)
            read = await self._read(earlier)
            if not read or earlier.id in service.unrecorded or (await service.get(earlier.id)).doubted:
                return False
        return await self._link.hears(partial(self._say_time_is_up, request.cards[0]))

    async def _say_time_is_up(self, card: Card) -> None:
        await self._gateway.pacing.turn("chat.postMessage", card.to)
        await self._messenger.post(card.channel, card.thread_ts, notice("⏰ The deadline has passed."))

    async def _read(self, request: Request) -> bool:
        """Whether every card is still there, and its thread could be read."""
        return all([await self._read_under(card) for card in request.cards])

    async def _read_under(self, card: Card) -> bool:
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
            if said and said.ts != card.thread_ts and await self._replies.hear(said):
                raise SlackFailure("users.info", "service_unavailable")  # Its author has yet to be looked up.
        return any(each["ts"] == card.ts and each.get("bot_id") == self._identity.bot_id for each in messages)


def _silence_would_approve(request: Request, now: float) -> bool:
    return (
        request.is_open
        and request.schedule.action == "approve"
        and request.timeout_at <= now
        and not request.doubted
    )

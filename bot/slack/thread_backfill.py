"""Reading a request's threads, when a reply may have been missed or silence is about to count."""

import asyncio
import logging
import re
from contextlib import suppress
from dataclasses import replace

from bot.services import task_service
from bot.services.core import Service, SlackMessage
from bot.slack.client.web_api import Identity, SlackApi, SlackError
from bot.slack.delivery.idempotent_post import note_if_lost
from bot.slack.delivery.last_call import LastCall
from bot.slack.listeners.message_parsing import said_in_message
from bot.slack.listeners.messages import Replies
from bot.workers.outage_monitor import OutageMonitor
from bot.workers.outbox import NotYet
from engine.errors import Refusal
from engine.requests.commands import CardLost, CardPosted, ThreadsRead
from engine.requests.model import Card, Request
from engine.requests.timeouts import timeout_action
from hitl.shared.constants import Status
from storage.outbox import jobs

log = logging.getLogger(__name__)
# After this many failed readings the timers go on, though silence no longer approves.
_PATIENCE = 3
_BEFORE_AN_ANSWER_SECONDS = 2
_REJOINING_SECONDS = 5
_LOOKUP_SECONDS = 10
_MARKER = re.compile(r"(?P<id>\w+):(?P<of>card|task):")


class ThreadBackfill:
    def __init__(
        self,
        service: Service,
        slack_api: SlackApi,
        identity: Identity,
        last_call: LastCall,
        replies: Replies,
        outage_monitor: OutageMonitor,
    ) -> None:
        self._service = service
        self._slack_api = slack_api
        self._identity = identity
        self._last_call = last_call
        self._replies = replies
        self._outage_monitor = outage_monitor
        replies.recognise = self._recognise

    async def deliver(self, job: jobs.Job) -> None:
        service = self._service
        request = await service.get(job.about)
        as_of = max(service.clock(), request.unread_since or 0)
        if self._silence_would_approve(request, as_of) and await self._another_replica_may_know_more(request):
            raise NotYet(1)
        try:
            doubt = None if await self._read(request) else "a card or its thread could not be read"
            # Reading may have turned up a reply.
            if not doubt and self._silence_would_approve(request := await service.get(request.id), as_of):
                doubt = await self._doubt_in_earlier_versions(request)
                doubt = doubt or await self._last_call.missing_proof(request)
        except SlackError as failure:
            # With the token refused the timers stand still anyway, and the replies can wait.
            if job.failures + 1 >= _PATIENCE and not failure.token_refused:
                await service.apply(request.id, ThreadsRead(as_of, False, failure.error))
            raise
        complete = not doubt and request.id not in service.unrecorded
        await service.apply(request.id, ThreadsRead(as_of, complete, doubt))

    async def before_an_answer(self, request: Request) -> bool:
        """An earlier reply that has not been heard must not be overtaken, nor the click kept waiting."""
        try:
            async with asyncio.timeout(_BEFORE_AN_ANSWER_SECONDS):
                await self._read(request)
        except (SlackError, NotYet, TimeoutError):
            return False
        return True

    async def _another_replica_may_know_more(self, request: Request) -> bool:
        """One that has yet to get the database back is taken for gone, and may hold a Reject."""
        service = self._service
        if service.store.shared and service.clock() < request.excused_until + _REJOINING_SECONDS:
            return True
        return await self._outage_monitor.others_heard_until() < request.timeout_at

    async def _recognise(self, said: SlackMessage) -> None:
        """Records the cards in a reply's thread whose posting Slack has not confirmed."""
        service, channel = self._service, said.channel
        for message in await self._slack_api.every(
            "conversations.replies", "messages", channel=channel, ts=said.thread_ts
        ):
            marked = _MARKER.match((message.get("blocks") or [{}])[0].get("block_id", ""))
            if not marked or message.get("bot_id") != self._identity.bot_id:
                continue
            card = Card(channel, channel, message["ts"], said.thread_ts or message["ts"])
            # It may be a card that the database has never had, as after a restore.
            with suppress(Refusal):
                if marked["of"] == "task":
                    await task_service.apply(service, marked["id"], CardPosted(card, service.clock(), None))
                    continue
                card = replace(card, to=said.user) if channel.startswith("D") else card
                if card.to in (await service.get(marked["id"])).posting:
                    await service.apply(marked["id"], CardPosted(card, service.clock(), None))

    def _silence_would_approve(self, request: Request, now: float) -> bool:
        policy = self._service.config.policies.get(request.policy)
        is_due = request.status == Status.PENDING and request.timeout_at <= now
        return is_due and timeout_action(request, policy) == "approve"

    async def _doubt_in_earlier_versions(self, request: Request) -> str | None:
        """An objection under an earlier version counts, however late it came."""
        service, earlier = self._service, request
        while earlier.revises:
            earlier = await service.get(earlier.revises)
            read = await self._read(earlier)
            if not read or earlier.id in service.unrecorded or (await service.get(earlier.id)).doubted:
                return "somebody may have objected to an earlier version"
        return None

    async def _read(self, request: Request) -> bool:
        """Whether every card is still there, and its thread could be read."""
        cards = (*request.cards, *request.lost_cards)
        return all([await self._read_under(request.id, card) for card in cards])

    async def _read_under(self, id: str, card: Card) -> bool:
        try:
            messages = await self._slack_api.every(
                "conversations.replies", "messages", channel=card.channel, ts=card.thread_ts
            )
        except SlackError as failure:
            if failure.transient:
                raise
            log.warning("cannot read the thread %s in %s (%s)", card.thread_ts, card.channel, failure)
            await note_if_lost(self._service, id, card, failure)
            return False
        for message in messages:
            said = said_in_message(message, card.channel, self._identity)
            if said and said.ts != card.thread_ts and await self._replies.hear(said):
                # Slack has yet to say whether its author may decide, and nothing may overtake it.
                raise NotYet(_LOOKUP_SECONDS)
        if any(each["ts"] == card.ts and each.get("bot_id") == self._identity.bot_id for each in messages):
            return True
        await self._service.apply(id, CardLost(card.channel, card.ts, "message_not_found", deleted=True))
        return False

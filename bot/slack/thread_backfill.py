"""Reading threads again, when a reply may have been missed or silence is about to count."""

import asyncio
from contextlib import suppress

from bot.config.provider import ConfigProvider
from bot.runtime.clock import Clock
from bot.services.requests.request_service import RequestService
from bot.services.requests.unrecorded_answers import UnrecordedAnswers
from bot.services.shared.slack_message import SlackMessage
from bot.services.task_service import TaskService
from bot.slack.client.web_api import Identity, SlackApi, SlackError
from bot.slack.delivery.last_call import LastCall
from bot.slack.listeners.messages import Replies
from bot.slack.thread_reader import ThreadReader, card_marker_in
from bot.workers.outage_monitor import OutageMonitor
from bot.workers.outbox import NotYet
from engine.errors import Refusal
from engine.hours.pings import is_after_hours
from engine.requests.commands import CardPosted, ThreadsRead
from engine.requests.model import Card, Feedback, Request
from engine.requests.timeouts import timeout_action
from hitl.shared.constants import Status
from storage.db.store import Store
from storage.outbox import jobs

# After this many failed readings the timers go on, though silence no longer approves.
_MAX_FAILED_READS = 3
_BEFORE_AN_ANSWER_SECONDS = 2
_REJOINING_SECONDS = 5
_NOT_CLEAR = "a card or its thread could not be read, or somebody wrote beside it"


class ThreadBackfill:
    def __init__(
        self,
        store: Store,
        clock: Clock,
        config: ConfigProvider,
        unrecorded: UnrecordedAnswers,
        request_service: RequestService,
        task_service: TaskService,
        slack_api: SlackApi,
        identity: Identity,
        last_call: LastCall,
        replies: Replies,
        threads: ThreadReader,
        outage_monitor: OutageMonitor,
    ) -> None:
        self._store = store
        self._clock = clock
        self._config = config
        self._unrecorded = unrecorded
        self._request_service = request_service
        self._task_service = task_service
        self._slack_api = slack_api
        self._identity = identity
        self._last_call = last_call
        self._threads = threads
        self._outage_monitor = outage_monitor
        replies.recognise = self._recognise

    async def deliver(self, job: jobs.Job) -> None:
        request = await self._request_service.get(job.about)
        as_of = max(self._clock(), request.timers.unread_since or 0)
        is_last_reading = self._silence_would_approve(request, as_of)
        if is_last_reading and await self._another_replica_may_know_more(request):
            raise NotYet(1)
        if request.is_open and request.timers.schedule.action == "reject" and request.timeout_at <= as_of:
            await self._last_call.before_expiry(request)
        try:
            doubt = None if await self._read(request, thorough=is_last_reading) else _NOT_CLEAR
            # The request is loaded again, because the reading may have applied a reply to it.
            if not doubt and self._silence_would_approve(
                request := await self._request_service.get(request.id), as_of
            ):
                if not is_last_reading:
                    raise NotYet(0)  # The policy has changed meanwhile, so the reading was not thorough.
                doubt = await self._doubt_in_earlier_versions(request)
                doubt = doubt or await self._last_call.missing_proof(request)
        except SlackError as failure:
            # With the token refused the timers stand still anyway, and the replies can wait.
            if job.failures + 1 >= _MAX_FAILED_READS and not failure.token_refused:
                await self._request_service.apply(request.id, ThreadsRead(as_of, False, failure.error))
            raise
        complete = not doubt and request.id not in self._unrecorded
        await self._request_service.apply(request.id, ThreadsRead(as_of, complete, doubt))

    async def read_for_a_task(self, job: jobs.Job) -> None:
        task = await self._task_service.get(job.about)
        # Words that were written under a request's card are checked when that request's threads are read.
        waiting = [
            Feedback(each.by, each.text, each.ref)
            for each in task.instructions
            if not (each.number or each.request)
        ]
        await self._threads.read(task.id, [*task.cards, *task.lost_cards], waiting)

    async def before_an_answer(self, request: Request, seconds: float = _BEFORE_AN_ANSWER_SECONDS) -> bool:
        """Applies missed replies ahead of a click. Gives False if that cannot be done in time."""
        try:
            async with asyncio.timeout(seconds):
                await self._read(request)
        except (SlackError, NotYet, TimeoutError):
            # Until a gap has been recorded, nothing would hold an approval back.
            await self._outage_monitor.wait_for_recovery()
            return False
        return True

    async def _another_replica_may_know_more(self, request: Request) -> bool:
        """A replica that is still reconnecting to the database looks gone, but may have heard a Reject."""
        if self._store.shared and self._clock() < request.timers.excused_until + _REJOINING_SECONDS:
            return True
        return await self._outage_monitor.others_heard_until() < request.timeout_at

    async def _recognise(self, slack_message: SlackMessage) -> None:
        """Records the cards in a reply's thread whose posting Slack has not confirmed."""
        channel = slack_message.channel
        for message in await self._slack_api.every(
            "conversations.replies", "messages", channel=channel, ts=slack_message.thread_ts
        ):
            marked = card_marker_in(message)
            if not marked or message.get("bot_id") != self._identity.bot_id:
                continue
            to = slack_message.user if channel.startswith("D") else channel
            card = Card(to, channel, message["ts"], slack_message.thread_ts or message["ts"])
            # It may be a card that the database has never had, as after a restore.
            with suppress(Refusal):
                if marked["of"] == "task":
                    await self._task_service.apply(marked["id"], CardPosted(card, self._clock(), None))
                    continue
                if card.to in (await self._request_service.get(marked["id"])).delivery.posting:
                    await self._request_service.apply(marked["id"], CardPosted(card, self._clock(), None))

    def _silence_would_approve(self, request: Request, now: float) -> bool:
        policy = self._config.current.policies.get(request.policy)
        is_due = (
            request.status == Status.PENDING
            and request.timeout_at <= now
            and not is_after_hours(request, now)
        )
        return is_due and timeout_action(request, policy) == "approve"

    async def _doubt_in_earlier_versions(self, request: Request) -> str | None:
        """An objection under an earlier version counts, however late it came."""
        earlier = request
        while earlier.revises:
            earlier = await self._request_service.get(earlier.revises)
            read = await self._read(earlier, thorough=True)
            if (
                not read
                or earlier.id in self._unrecorded
                or (await self._request_service.get(earlier.id)).doubted
            ):
                return "somebody may have objected to an earlier version"
        return None

    async def _read(self, request: Request, thorough: bool = False) -> bool:
        questions = (Feedback(each.by, each.text, each.ref) for each in request.questions)
        kept = {each.ref: each for each in (*questions, *request.feedback)}
        cards = (*request.delivery.cards, *request.delivery.lost_cards)
        return await self._threads.read(request.id, cards, list(kept.values()), thorough)

"""Tasks in Slack: the status card, the story in its thread, and steering from there."""

import logging
from functools import partial

from blocks.kit.elements import escape
from blocks.task_card import task_card, task_marker, task_note
from bot.services import task_service
from bot.services.core import Service, SlackMessage
from bot.services.view_cache import Subjects
from bot.slack.client.messenger import Messenger, Place
from bot.slack.client.web_api import Identity, SlackApi, SlackError
from bot.slack.delivery.idempotent_post import Poster
from bot.slack.listeners.message_parsing import said_in_message
from bot.workers.outbox import NotYet
from engine.config.policy import USER_ID
from engine.deliveries import PostTaskCard, RedrawTask, TaskNote
from engine.requests.commands import CardFailed, CardPosted
from engine.requests.model import Card
from engine.tasks.model import Instruction
from hitl.shared.constants import Code
from storage.outbox import jobs

log = logging.getLogger(__name__)


class TaskCards:
    def __init__(
        self,
        service: Service,
        subjects: Subjects,
        slack_api: SlackApi,
        messenger: Messenger,
        poster: Poster,
        identity: Identity,
    ) -> None:
        self._service = service
        self._subjects = subjects
        self._slack_api = slack_api
        self._messenger = messenger
        self._poster = poster
        self._identity = identity

    async def post(self, job: jobs.Job, delivery: PostTaskCard) -> None:
        service, to = self._service, delivery.to
        task = await task_service.get(service, job.about)
        if task.card:
            return
        try:
            found = await self._poster.find(job.attempted_at, to, None, task_marker(task))
            posted = found or await self._poster.send(job, to, None, task_card(task, service.clock()))
            card = Card(to, to, posted["ts"], posted["ts"])
            await task_service.apply(
                service, task.id, CardPosted(card, service.clock(), None if found else task.version)
            )
        except SlackError as failure:
            if failure.transient:
                raise
            # Its requests find their own way to people, and `/hitl tasks` still lists it.
            log.warning("could not post the card of %s (%s)", task.id, failure)
            await task_service.apply(service, task.id, CardFailed(to, failure.error))

    async def redraw(self, job: jobs.Job, delivery: RedrawTask) -> None:
        task, card = await task_service.get(self._service, job.about), delivery.card
        await self._poster.update(
            job, self._messenger.update(card.channel, card.ts, task_card(task, self._service.clock()))
        )

    async def note(self, job: jobs.Job, note: TaskNote) -> None:
        service = self._service
        task = await task_service.get(service, job.about)
        direct = bool(USER_ID.fullmatch(note.to))
        if task.card is None and not direct:
            if await service.store.read(partial(jobs.is_owed, about=task.id, delivery=PostTaskCard(note.to))):
                raise NotYet(1)
            return
        about = await self._subjects.of(await service.get(note.request)) if note.request else None
        draw = partial(task_note, task, note, about, service.people.roster(task.policy), self._identity.url)
        await self._poster.note(job, note.to, None if direct or not task.card else task.card.ts, draw)

    async def read_thread(self, job: jobs.Job) -> None:
        task = await task_service.get(self._service, job.about)
        card = task.card
        assert card is not None
        try:
            messages = await self._slack_api.every(
                "conversations.replies", "messages", channel=card.channel, ts=card.ts
            )
        except SlackError as failure:
            if failure.transient:
                raise
            return
        for message in messages:
            if (said := said_in_message(message, card.channel, self._identity)) and said.ts != card.ts:
                await self.hear(job.about, said)
        # A reply that was deleted while the bot was away is simply no longer there.
        present = {message["ts"] for message in messages}
        for instruction in task.instructions:
            if (ts := _ts_of_waiting_reply(instruction, card)) and ts not in present:
                deleted = SlackMessage(
                    instruction.by, "", card.channel, card.ts, ts, edited_at=self._service.clock()
                )
                await self.hear(job.about, deleted)

    async def hear(self, id: str, said: SlackMessage) -> None:
        heard = await task_service.hear(self._service, id, said)
        if heard is None:
            return
        if heard.refusal and heard.refusal.code == Code.UNAVAILABLE:
            raise SlackError("users.info", "service_unavailable")  # Its author has yet to be looked up.
        words = (
            f"That did not reach the task: {escape(heard.refusal.message)}." if heard.refusal else heard.hint
        )
        if words:
            self._messenger.tell(Place(said.user, said.channel, said.thread_ts), words)


def _ts_of_waiting_reply(instruction: Instruction, card: Card) -> str | None:
    """If it was written in the task's own thread, and has not been handed over."""
    channel, _, ts = (instruction.ref or "").partition("/")
    return ts if channel == card.channel and not (instruction.number or instruction.request) else None

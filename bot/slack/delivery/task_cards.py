"""Tasks in Slack: the status card, and the notes in its thread."""

import logging
from functools import partial

from blocks.task_card import task_card, task_marker, task_note
from bot.runtime.clock import Clock
from bot.services.card_service import CardService
from bot.services.requests.request_service import RequestService
from bot.services.requests.view_cache import ViewCache
from bot.services.shared.people import People
from bot.services.task_service import TaskService
from bot.slack.client.messenger import Messenger
from bot.slack.client.web_api import Identity, SlackError
from bot.slack.delivery.idempotent_post import Poster, note_if_lost
from bot.slack.directory.recipients import check_recipient, may_be_told
from bot.workers.outbox import NotYet
from engine.config.policy import USER_ID
from engine.deliveries import PostTaskCard, RedrawTask, TaskNote
from engine.requests.commands import CardFailed, CardPosted
from engine.requests.model import Card
from storage.db.store import Store
from storage.outbox import jobs

log = logging.getLogger(__name__)


class TaskCards:
    def __init__(
        self,
        store: Store,
        clock: Clock,
        people: People,
        request_service: RequestService,
        task_service: TaskService,
        card_service: CardService,
        view_cache: ViewCache,
        messenger: Messenger,
        poster: Poster,
        identity: Identity,
    ) -> None:
        self._store = store
        self._clock = clock
        self._people = people
        self._request_service = request_service
        self._task_service = task_service
        self._card_service = card_service
        self._view_cache = view_cache
        self._messenger = messenger
        self._poster = poster
        self._identity = identity

    async def post(self, job: jobs.Job, delivery: PostTaskCard) -> None:
        to = delivery.to
        task = await self._task_service.get(job.about)
        if task.card_sent_to(to):
            return
        try:
            await check_recipient(self._people, [task.policy], to, self._clock())
            channel = await self._messenger.channel_of(to)
            found = await self._poster.find(job.attempted_at, channel, None, task_marker(task))
            posted = found or await self._poster.send(job, channel, None, task_card(task, self._clock()))
            card = Card(to, channel, posted["ts"], posted["ts"])
            await self._task_service.apply(
                task.id, CardPosted(card, self._clock(), None if found else task.version)
            )
        except SlackError as failure:
            if failure.transient:
                raise
            # The task runs on without a card: its requests are posted separately, and `/hitl tasks` lists it.
            log.warning("could not post the card of %s (%s)", task.id, failure)
            await self._task_service.apply(task.id, CardFailed(to, failure.error))

    async def redraw(self, job: jobs.Job, delivery: RedrawTask) -> None:
        task, card = await self._task_service.get(job.about), delivery.card
        failure = await self._poster.update(
            job, self._messenger.update(card.channel, card.ts, task_card(task, self._clock()))
        )
        await note_if_lost(self._card_service, task.id, card, failure)

    async def note(self, job: jobs.Job, note: TaskNote) -> None:
        task = await self._task_service.get(job.about)
        if note.to in self._people.roster(task.policy).away:
            return
        in_thread = note.in_thread or not USER_ID.fullmatch(note.to)
        card = task.card_sent_to(note.to) if in_thread else None
        if in_thread and card is None:
            if await self._store.read(partial(jobs.is_owed, about=task.id, delivery=PostTaskCard(note.to))):
                raise NotYet(1)
            return
        if not (in_thread or await may_be_told(self._people, [task.policy], note.to, self._clock())):
            return
        about = (
            await self._view_cache.of(await self._request_service.get(note.request)) if note.request else None
        )
        draw = partial(task_note, task, note, about, self._people.roster(task.policy), self._identity.url)
        await self._poster.note(job, note.to, card.ts if card else None, draw)

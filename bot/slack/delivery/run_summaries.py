"""Posting and redrawing the message under which a run's cards are gathered."""

import logging
from functools import partial

from blocks.run_summary import run_marker, run_summary
from bot.config.provider import ConfigProvider
from bot.runtime.clock import Clock
from bot.services.shared.people import People
from bot.services.transactions import Transactions
from bot.services.unit_of_work import UnitOfWork
from bot.slack.client.messenger import Messenger
from bot.slack.client.web_api import SlackError
from bot.slack.delivery.idempotent_post import Poster
from bot.slack.directory.recipients import check_recipient
from bot.workers.outbox import NotYet
from engine.deliveries import PostRun, RedrawRun
from engine.requests.commands import CardLost
from engine.requests.model import Card
from storage import requests, runs, slack_threads
from storage.db.store import Store
from storage.outbox import jobs

log = logging.getLogger(__name__)
# After this many failures to post a run's message, its cards go ahead without it.
_MAX_FAILURES_WAITED_FOR = 3


class RunSummaries:
    def __init__(
        self,
        store: Store,
        clock: Clock,
        config: ConfigProvider,
        people: People,
        transactions: Transactions,
        messenger: Messenger,
        poster: Poster,
    ) -> None:
        self._store = store
        self._clock = clock
        self._config = config
        self._people = people
        self._transactions = transactions
        self._messenger = messenger
        self._poster = poster

    async def thread_for(self, run: str, to: str) -> str | None:
        """The thread in which a card goes, if any. Raises NotYet while the run's message is on its way."""
        failures = await self._store.read(partial(jobs.failures_of, about=run, delivery=PostRun(to)))
        if message := await self._store.read(partial(runs.message_in, id=run, to=to)):
            return message.ts
        if failures is not None and failures < _MAX_FAILURES_WAITED_FOR:
            raise NotYet(1)
        return None

    async def is_at(self, channel: str, ts: str | None) -> bool:
        """Whether that thread is a run's."""
        return await self._store.read(partial(runs.run_at, channel=channel, ts=ts)) is not None

    async def post(self, job: jobs.Job, delivery: PostRun) -> None:
        run = None
        try:
            await check_recipient(self._people, self._config.current.policies, delivery.to, self._clock())
            channel = await self._messenger.channel_of(delivery.to)
            posted = await self._poster.find(job.attempted_at, channel, None, run_marker(job.about))
            if not posted:
                if not (run := await self._store.write(partial(runs.to_post, job=job))):
                    return
                posted = await self._poster.send(job, channel, None, run_summary(run, self._clock()))
        except SlackError as failure:
            if failure.transient:
                raise
            log.warning("could not post the message of %s to %s (%s)", job.about, delivery.to, failure)
            return
        message = Card(delivery.to, channel, posted["ts"], posted["ts"])
        add = partial(runs.add_message, job=job, message=message, shown=run, now=self._clock())
        await self._store.write(add)

    async def redraw(self, job: jobs.Job, delivery: RedrawRun) -> None:
        message = delivery.card
        if run := await self._store.write(partial(runs.to_redraw, id=job.about, message=message)):
            updating = self._messenger.update(message.channel, message.ts, run_summary(run, self._clock()))
            failure = await self._poster.update(job, updating)
            if failure and failure.error == "message_not_found":
                await self.note_deletion(message.channel, message.ts)

    async def note_deletion(self, channel: str, ts: str) -> None:
        """People would overlook the cards under a deleted message, so the open ones get a new thread."""

        def move_cards(work: UnitOfWork) -> None:
            if not runs.mark_deleted(work.session, channel, ts):
                return
            for id in slack_threads.open_in_thread(work.session, channel, ts):
                request = requests.get(work.session, id)
                for card in request.delivery.cards if request else ():
                    if (card.channel, card.thread_ts) == (channel, ts):
                        work.on_request(id, CardLost(channel, card.ts, "thread_not_found", deleted=True))

        if await self.is_at(channel, ts):
            await self._transactions.run(move_cards)

"""Slack takes one post a second in a channel. When cards pile up, one summary lets people start at once."""

import logging
from functools import partial

from blocks.notices import backlog_summary
from blocks.viewmodel.mentions import without_the_absent
from bot.config.provider import ConfigProvider
from bot.runtime.background import Background
from bot.runtime.clock import Clock
from bot.runtime.leases import lease
from bot.services.shared.people import People
from bot.services.transactions import Transactions
from bot.slack.client.messenger import Messenger
from bot.slack.client.rate_limiter import SlackRateLimiter
from bot.slack.client.web_api import SlackError
from bot.slack.delivery.idempotent_post import Poster
from engine.deliveries import PostCard
from engine.hours.calendar import is_open
from engine.requests.transition import Transition
from storage.db.store import Store
from storage.outbox import backlog_messages, jobs

log = logging.getLogger(__name__)
MAX_OWED = 10
_LOOK_SECONDS = 0.5
# Slack limits updates, so a growing count is refreshed quickly and a shrinking one less often.
_AFTER_GROWING, _AFTER_SHRINKING = 2, 20
_AFTER_FAILING = 30


class BacklogSummaries:
    def __init__(
        self,
        store: Store,
        clock: Clock,
        config: ConfigProvider,
        people: People,
        transactions: Transactions,
        messenger: Messenger,
        poster: Poster,
        rate_limiter: SlackRateLimiter,
    ) -> None:
        self._store = store
        self._clock = clock
        self._config = config
        self._people = people
        self._transactions = transactions
        self._messenger = messenger
        self._poster = poster
        self._rate_limiter = rate_limiter
        self._watched: set[str] = set()
        self._stopped = False
        self._watching = Background()

    async def start(self) -> None:
        self._transactions.on_request_commit(self._on_commit)
        await self.sweep()

    async def sweep(self) -> None:
        """Resumes the summaries that a stopped server left unfinished."""
        lanes = [lane.partition(":") for lane in await self._store.read(jobs.lanes)]
        for target in [
            *await self._store.read(backlog_messages.targets),
            *(to for work, _, to in lanes if work == "post"),
        ]:
            self._watch(target)

    async def stop(self) -> None:
        self._stopped = True
        await self._watching.stop()

    def _on_commit(self, step: Transition) -> None:
        for delivery in step.deliveries:
            if isinstance(delivery, PostCard) and not self._stopped:
                self._watch(delivery.to)

    def _watch(self, target: str) -> None:
        if target not in self._watched:
            self._watched.add(target)
            self._watching.spawn(self._follow(target))

    async def _follow(self, target: str) -> None:
        """Watches the target until no cards are queued for it and any summary has been updated to say so."""
        try:
            await self._rate_limiter.sleep(_LOOK_SECONDS)
            while (summary := await self._summary(target)) or (queued := await self._queued_cards(target)):
                if summary or queued > MAX_OWED:
                    async with lease(self._store, f"summary:{target}") as ours:
                        if ours:
                            await self._summarise(target)
                await self._rate_limiter.sleep(_LOOK_SECONDS)
        finally:
            self._watched.discard(target)

    async def _summarise(self, target: str) -> None:
        shown, age = -1, _LOOK_SECONDS
        while True:
            summary, queued = await self._summary(target), await self._queued_cards(target)
            try:
                if summary is None:
                    if queued <= MAX_OWED:
                        return
                    shown, age = await self._post(target), 0
                elif not queued or (
                    queued != shown and age >= (_AFTER_GROWING if queued > shown else _AFTER_SHRINKING)
                ):
                    shown, age = await self._update(target, *summary), 0
            except SlackError as failure:
                log.warning("could not summarise the backlog of %s (%s)", target, failure)
                await self._rate_limiter.sleep(0 if failure.throttled else _AFTER_FAILING)
            await self._rate_limiter.sleep(_LOOK_SECONDS)
            age += _LOOK_SECONDS

    async def _summary(self, target: str) -> tuple[str, str | None] | None:
        return await self._store.read(partial(backlog_messages.get, target=target))

    async def _post(self, target: str) -> int:
        channel = await self._messenger.channel_of(target)
        await self._rate_limiter.turn("chat.postMessage", target)
        if not (queued := await self._queued_cards(target)):
            return 0
        remember = partial(backlog_messages.put, target=target, channel=channel)
        await self._store.write(partial(remember, ts=None))
        try:
            posted = await self._messenger.post(
                channel, None, backlog_summary(queued, self._mentions(target))
            )
        except SlackError as failure:
            if not failure.uncertain:
                await self._store.write(partial(backlog_messages.remove, target=target))
            raise
        await self._store.write(partial(remember, ts=posted["ts"]))
        return queued

    async def _update(self, target: str, channel: str, ts: str | None) -> int:
        await self._rate_limiter.turn("chat.update")
        queued = await self._queued_cards(target)
        try:
            # Slack may have posted it without saying so.
            if not ts and (found := await self._poster.look_for("burst:", self._clock(), channel)):
                ts = found["ts"]
                await self._store.write(partial(backlog_messages.put, target=target, channel=channel, ts=ts))
            if ts:
                await self._messenger.update(channel, ts, backlog_summary(queued, self._mentions(target)))
        except SlackError as failure:
            if failure.transient:
                raise
        if not queued:
            await self._store.write(partial(backlog_messages.remove, target=target))
        return queued

    async def _queued_cards(self, target: str) -> int:
        return await self._store.read(partial(jobs.cards_owed, to=target))

    def _mentions(self, target: str) -> list[str]:
        policies, now = self._config.current.policies, self._clock()
        rosters = [
            self._people.roster(name) for name in policies if is_open(policies[name].working_hours, now)
        ]
        return [
            id
            for roster in rosters
            if roster.channel == target
            for id in without_the_absent(roster.mentions, roster)
        ]

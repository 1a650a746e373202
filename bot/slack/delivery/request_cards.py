"""Posting and redrawing a request's cards, and the notes that go with them."""

import logging
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from typing import TypeVar

from blocks.kit.elements import Message
from blocks.notices import nudge, outcome_note, vote_reset_note
from blocks.request_card import card, card_marker
from blocks.viewmodel.request import RequestViewModel
from bot.runtime.clock import Clock
from bot.services.card_service import CardService
from bot.services.requests.request_service import RequestService
from bot.services.requests.view_cache import ViewCache
from bot.services.shared.people import People
from bot.services.transactions import SlackHealth
from bot.slack.client.messenger import Messenger
from bot.slack.client.web_api import Identity, SlackError
from bot.slack.delivery.idempotent_post import Poster, note_if_lost
from bot.slack.delivery.quiet_cards import names_in_place_of_mentions
from bot.slack.delivery.run_summaries import RunSummaries
from bot.slack.directory.recipients import check_recipient
from engine.config.policy import USER_ID
from engine.deliveries import Nudge, PostCard, Redraw, TellOutcome, TellVoteReset
from engine.hours.pings import is_after_hours
from engine.requests.card_delivery import as_posted
from engine.requests.commands import CardFailed, CardPosted, HoldPing
from engine.requests.model import Card, Request
from storage import slack_threads
from storage.db.store import Store
from storage.outbox import jobs

log = logging.getLogger(__name__)
T = TypeVar("T")

_REFUSED_AS_DRAWN = {"invalid_blocks", "invalid_blocks_format", "msg_blocks_too_long", "msg_too_long"}
_FAILURES_BEFORE_DMS = 8  # About two minutes.


class Cards:
    def __init__(
        self,
        store: Store,
        clock: Clock,
        health: SlackHealth,
        request_service: RequestService,
        card_service: CardService,
        view_cache: ViewCache,
        poster: Poster,
        messenger: Messenger,
        identity: Identity,
        run_summaries: RunSummaries,
        people: People,
    ) -> None:
        self._store = store
        self._clock = clock
        self._health = health
        self._request_service = request_service
        self._card_service = card_service
        self._view_cache = view_cache
        self._poster = poster
        self._messenger = messenger
        self._identity = identity
        self._run_summaries = run_summaries
        self._people = people

    async def post(self, job: jobs.Job, delivery: PostCard) -> None:
        try:
            await self._post(job, delivery.to, await self._messenger.channel_of(delivery.to))
        except SlackError as failure:
            if failure.transient:
                # While Slack cannot be heard at all, DMs would fare no better.
                if job.failures == _FAILURES_BEFORE_DMS and self._health.disconnected_since() is None:
                    await self._request_service.apply(
                        job.about, CardFailed(delivery.to, failure.error, final=False)
                    )
                raise
            log.warning("could not post %s to %s (%s)", job.about, delivery.to, failure)
            await self._request_service.apply(job.about, CardFailed(delivery.to, failure.error))

    async def nudge(self, job: jobs.Job, delivery: Nudge) -> None:
        under, request = delivery.card, await self._request_service.get(job.about)
        if request.is_open and is_after_hours(request, self._clock()):
            await self._request_service.apply(request.id, HoldPing(under.to))
        elif request.is_open:
            view = await self._view_cache.of(request)
            if under.to in view.roster.away:
                return
            draw = partial(nudge, view, delivery.why, under.to)
            failure = await self._poster.note(job, under.to, under.thread_ts, draw)
            await note_if_lost(self._card_service, request.id, under, failure)

    async def tell_vote_reset(self, job: jobs.Job, delivery: TellVoteReset) -> None:
        view = await self._view_cache.of(await self._request_service.get(job.about))
        if delivery.to in view.roster.away:
            return
        draw = partial(vote_reset_note, view, delivery, self._identity.url)
        await self._poster.note(job, delivery.to, None, draw)

    async def tell_outcome(self, job: jobs.Job, delivery: TellOutcome) -> None:
        view = await self._view_cache.of(await self._request_service.get(job.about))
        draw = partial(outcome_note, view, delivery.to, self._identity.url)
        await self._poster.note(job, delivery.to, None, draw)

    async def redraw(self, job: jobs.Job, delivery: Redraw) -> None:
        copy = delivery.card
        view = await self._view_cache.of(await self._request_service.get(job.about))
        update = partial(self._messenger.update, copy.channel, copy.ts)
        is_quiet = view.request.is_open and view.request.delivery.quiet_until is not None
        failure = await self._poster.update(job, self._drawn(view, copy.to, update, is_quiet))
        await note_if_lost(self._card_service, job.about, copy, failure)

    async def _post(self, job: jobs.Job, to: str, channel: str) -> None:
        request = await self._request_service.get(job.about)
        if to not in request.delivery.posting:
            return
        if request.is_open:
            await check_recipient(self._people, [request.policy], to, self._clock())
        thread_ts = await self._thread_for(request, to, channel)
        found = await self._poster.find(job.attempted_at, channel, thread_ts, card_marker(request))
        # The card from before an edit moved the request may be in the same place, and is not this one.
        if found and all(
            (channel, found["ts"]) != (old.channel, old.ts) for old in request.delivery.lost_cards
        ):
            copy = Card(to, channel, found["ts"], found.get("thread_ts") or found["ts"])
            await self._request_service.apply(request.id, CardPosted(copy, self._clock(), version=None))
            if is_after_hours(request, float(copy.ts)):
                await self._request_service.apply(request.id, HoldPing(to))
            return
        if not request.is_open:
            return
        view, at = await self._view_cache.of(request), self._clock()
        if (is_quiet := is_after_hours(request, at)) and USER_ID.fullmatch(to):
            await self._request_service.apply(request.id, HoldPing(to))
            return
        view = replace(view, request=as_posted(request, to, at))
        posted = await self._drawn(view, to, partial(self._poster.send, job, channel, thread_ts), is_quiet)
        copy = Card(to, posted["channel"], posted["ts"], posted["thread_ts"])
        await self._request_service.apply(request.id, CardPosted(copy, at, request.delivery.version))

    async def _thread_for(self, request: Request, to: str, channel: str) -> str | None:
        """That of its run, or else that of the request that it revises."""
        if request.run and (thread_ts := await self._run_summaries.thread_for(request.run, to)):
            return thread_ts
        find = partial(slack_threads.thread_of, lineage=request.lineage, target=to)
        thread_ts = await self._store.read(find)
        if any(lost.ts == thread_ts for lost in request.delivery.lost_cards):
            return None  # Under a deleted message, the channel would not see it.
        # A run's thread that was not found above has been deleted, or is another run's.
        return None if thread_ts and await self._run_summaries.is_at(channel, thread_ts) else thread_ts

    async def _drawn(
        self, view: RequestViewModel, to: str, send: Callable[[Message], Awaitable[T]], is_quiet: bool
    ) -> T:
        async def draw(minimal: bool) -> Message:
            message = card(view, to, minimal=minimal)
            return await names_in_place_of_mentions(message, self._people) if is_quiet else message

        try:
            return await send(await draw(minimal=False))
        except SlackError as failure:
            if failure.error not in _REFUSED_AS_DRAWN:
                raise
            log.warning("Slack refused the card of %s (%s); sending a minimal one", view.request.id, failure)
            return await send(await draw(minimal=True))

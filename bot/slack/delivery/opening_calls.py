"""Calling people when working hours begin: once for each policy and channel, however many requests wait."""

from dataclasses import replace
from functools import partial

from blocks.opening_call import MAX_LISTED, opening_call
from bot.runtime.clock import Clock
from bot.services.card_service import CardService
from bot.services.requests.view_cache import ViewCache
from bot.slack.client.web_api import Identity
from bot.slack.delivery.idempotent_post import Poster, note_if_lost
from bot.slack.delivery.request_cards import Cards
from engine.config.policy import USER_ID
from engine.deliveries import CallAtOpening, Nudge
from engine.hours.pings import began_at, is_after_hours
from engine.requests.model import Request
from storage import requests
from storage.cluster import timestamps
from storage.db.session import Session
from storage.db.store import Store
from storage.outbox import jobs


class OpeningCalls:
    def __init__(
        self,
        store: Store,
        clock: Clock,
        card_service: CardService,
        view_cache: ViewCache,
        poster: Poster,
        identity: Identity,
        cards: Cards,
    ) -> None:
        self._store = store
        self._clock = clock
        self._card_service = card_service
        self._view_cache = view_cache
        self._poster = poster
        self._identity = identity
        self._cards = cards

    async def post(self, job: jobs.Job, call: CallAtOpening) -> None:
        """Each request queues a call, as any may end before it is sent. The first speaks for them all."""
        waiting = await self._store.read(partial(_not_yet_called, id=job.about, call=call))
        own = next((each for each in waiting if each.id == job.about), None)
        if own is None:
            return
        card = next(card for card in own.delivery.cards if card.to == call.to)
        if is_after_hours(own, self._clock()) or (call.is_reminder and len(waiting) == 1):
            # A nudge goes under the card, or waits for the next opening if this call is that late.
            await self._cards.nudge(job, Nudge(card, "reminder"))
            return
        listed = [await self._view_cache.of(request) for request in waiting[:MAX_LISTED]]
        people = [call.to]
        if not USER_ID.fullmatch(call.to):
            people = [id for each in waiting for id in replace(listed[0], request=each).to_mention()]
        draw = partial(opening_call, listed, len(waiting), people, call, self._identity.url)
        if failure := await self._poster.note(job, call.to, None, draw):
            await note_if_lost(self._card_service, own.id, card, failure)
            return
        await self._store.write(partial(timestamps.put, name=_mark(own.policy, call), at=call.opening))


def _mark(policy: str, call: CallAtOpening) -> str:
    return f"opening {'reminder' if call.is_reminder else 'call'} {policy} {call.to}"


def _not_yet_called(session: Session, id: str, call: CallAtOpening) -> list[Request]:
    """The open requests that waited for the same opening, with the nearest deadline first."""
    request = requests.get(session, id)
    if request is None or timestamps.get(session, _mark(request.policy, call)) == call.opening:
        return []
    waiting = [
        other
        for other in map(partial(requests.get, session), requests.open_under(session, request.policy))
        if other
        and call.opening in (other.delivery.quiet_until, other.delivery.called_at)
        and (began_at(other, call.opening) or not call.is_reminder)
        and any(card.to == call.to for card in other.delivery.cards)
    ]
    return sorted(waiting, key=lambda each: each.deadline or float("inf"))

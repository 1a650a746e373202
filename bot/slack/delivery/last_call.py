"""Proof that people could have objected, gathered just before silence approves a request."""

from functools import partial

from blocks.notices import last_call
from bot.services.card_service import CardService
from bot.services.shared.people import People
from bot.services.transactions import Transactions
from bot.slack.client.connection import SlackConnection
from bot.slack.client.echoes import Echoes
from bot.slack.client.messenger import Messenger
from bot.slack.client.web_api import SlackApi, SlackError
from bot.slack.delivery.idempotent_post import note_if_lost
from bot.workers.outbox import NotYet
from engine.requests.model import Card, Request
from engine.requests.timeouts import (
    CLICK_LOST,
    NOT_CONFIRMED,
    cards_in_view,
    needs_a_look_up,
    people_in_view,
    why_nobody_could_answer,
)

_MAX_LOOKUPS = 20


class LastCall:
    def __init__(
        self,
        people: People,
        transactions: Transactions,
        card_service: CardService,
        slack_api: SlackApi,
        messenger: Messenger,
        connection: SlackConnection,
        echoes: Echoes,
    ) -> None:
        self._people = people
        self._transactions = transactions
        self._card_service = card_service
        self._slack_api = slack_api
        self._messenger = messenger
        self._slack_connection = connection
        self._echoes = echoes

    async def missing_proof(self, request: Request) -> str | None:
        await self._people.confirm(request.policy, since=request.timeout_at)
        is_confirmed = await self._confirm_somebody_in_view(request)
        context = self._transactions.context(request.policy)
        if why := why_nobody_could_answer(request, context):
            return why
        if not is_confirmed:
            return NOT_CONFIRMED
        if not await self._slack_connection.got_every_click(request.created_at, request.timeout_at):
            return CLICK_LOST
        cards = cards_in_view(request, context)
        about = f"`{request.id}`" if request.run else None
        try:
            heard = await self._echoes.is_echoed(partial(self._post_under, cards[0], about))
        except SlackError as failure:
            if failure.transient:
                raise
            await note_if_lost(self._card_service, request.id, cards[0], failure)
            return f"the last call could not be posted ({failure.error})"
        return None if heard else "Slack did not echo the last call"

    async def before_expiry(self, request: Request) -> None:
        """A timeout that rejects needs no last call, only somebody who could have answered."""
        if needs_a_look_up(request, self._transactions.context(request.policy)):
            await self._confirm_somebody_in_view(request)

    async def _confirm_somebody_in_view(self, request: Request) -> bool:
        """One person who could have objected is proof enough. A look-up may show that they could not."""
        context = partial(self._transactions.context, request.policy)
        roster = context().roster
        people = sorted(people_in_view(request, context()), key=lambda id: (not roster.is_checked(id), id))
        for person in people[:_MAX_LOOKUPS]:
            if not await self._people.check_patiently(person, since=request.timeout_at):
                if context().roster.current:
                    raise NotYet(1)  # Slack is well, and the look-up is waiting for its turn.
                return False
            if person in people_in_view(request, context()) and context().roster.is_checked(person):
                return True
        return False

    async def _post_under(self, card: Card, about: str | None, marker: str) -> None:
        await self._slack_api.rate_limiter.turn("chat.postMessage", card.to)
        try:
            await self._messenger.post(card.channel, card.thread_ts, last_call(marker, about))
        except SlackError as failure:
            # If it may have been posted, the echo will tell. Posting it again could show it twice.
            if not failure.uncertain:
                raise

"""Reads the threads of cards from Slack, and applies what the bot has missed."""

import logging
import re
from collections.abc import Sequence
from functools import partial

from bot.runtime.clock import Clock
from bot.services.card_service import CardService
from bot.services.shared.slack_message import SlackMessage
from bot.slack.client.web_api import Identity, Json, SlackApi, SlackError
from bot.slack.delivery.idempotent_post import note_if_lost
from bot.slack.delivery.run_summaries import RunSummaries
from bot.slack.listeners.message_parsing import parse_message, parse_unthreaded_message
from bot.slack.listeners.messages import Replies
from bot.workers.outbox import NotYet
from engine.config.policy import USER_ID
from engine.hours.calendar import DAY
from engine.requests.commands import CardLost
from engine.requests.model import Card, Feedback
from storage import runs, slack_threads
from storage.db.session import Session
from storage.db.store import Store

log = logging.getLogger(__name__)
_LOOKUP_SECONDS = 10
# Slack lists a thread only under its first message, so a DM is read from this long before the card.
_LOOK_BACK, _THOROUGH_LOOK_BACK = DAY, 90 * DAY
_MARKER = re.compile(r"(?P<id>\w+):(?P<of>card|task):")


def card_marker_in(message: Json) -> re.Match[str] | None:
    return _MARKER.match((message.get("blocks") or [{}])[0].get("block_id", ""))


def _is_known_thread(session: Session, channel: str, thread_ts: str, last_reply: str) -> bool:
    return bool(
        slack_threads.addressee(session, channel, thread_ts, last_reply)
        or slack_threads.task_at(session, channel, thread_ts)
        or runs.run_at(session, channel, thread_ts)
    )


class ThreadReader:
    def __init__(
        self,
        store: Store,
        clock: Clock,
        card_service: CardService,
        slack_api: SlackApi,
        identity: Identity,
        replies: Replies,
        run_summaries: RunSummaries,
    ) -> None:
        self._store = store
        self._clock = clock
        self._card_service = card_service
        self._slack_api = slack_api
        self._identity = identity
        self._replies = replies
        self._run_summaries = run_summaries

    async def read(
        self, id: str, cards: Sequence[Card], kept: Sequence[Feedback], thorough: bool = False
    ) -> bool:
        """Applies the messages, edits and deletions that a request or a task has missed.

        `kept` holds the replies that it has stored. Gives False if an objection cannot be ruled out: a card
        is gone, something could not be read, or a person wrote in a card's DM outside its thread, or
        after the card in a run's thread. `thorough` is for when silence is about to approve.
        """
        is_clear = True
        for channel in dict.fromkeys(card.channel for card in cards):
            here = [card for card in cards if card.channel == channel]
            is_clear &= await self._read_threads(id, here, kept)
            if USER_ID.fullmatch(here[0].to):
                first = min(here, key=lambda card: float(card.ts))
                is_clear &= await self._read_dm(first, _THOROUGH_LOOK_BACK if thorough else _LOOK_BACK)
        return is_clear

    async def _read_threads(self, id: str, cards: Sequence[Card], kept: Sequence[Feedback]) -> bool:
        """`cards` are all in one channel."""
        threads = {card: await self._thread_of(id, card) for card in cards}
        messages = {each["ts"]: each for thread in threads.values() for each in thread or ()}
        # Deletions go first, or a missed reply could end the request with a deleted one in its feedback.
        if None not in threads.values():
            await self._withdraw_deleted(cards[0], kept, set(messages))
        for ts in sorted(messages, key=float):
            slack_message = parse_message(messages[ts], cards[0].channel, self._identity)
            if (
                slack_message
                and slack_message.thread_ts not in (None, ts)
                and await self._replies.apply_message(slack_message, late=True)
            ):
                # Slack has yet to say whether its author may decide, and later replies wait behind it.
                raise NotYet(_LOOKUP_SECONDS)
        is_whole = None not in threads.values()
        for card, thread in threads.items():
            if thread is not None and messages.get(card.ts, {}).get("bot_id") != self._identity.bot_id:
                lost = CardLost(card.channel, card.ts, "message_not_found", deleted=True)
                await self._card_service.apply(id, lost)
                is_whole = False
            if thread and await self._run_summaries.is_at(card.channel, card.thread_ts):
                is_whole &= await self._is_run_quiet(card, thread)
        return is_whole

    async def _is_run_quiet(self, card: Card, thread: list[Json]) -> bool:
        """Whether the run's message is still there, and nobody has written under it since the card came.

        A reply is applied only once, which may have been before this card was recorded.
        """
        if thread[0].get("bot_id") != self._identity.bot_id:
            await self._run_summaries.note_deletion(card.channel, card.thread_ts)
            return False
        said = (parse_message(each, card.channel, self._identity) for each in thread[1:])
        return not any(each and each.written_at > float(card.ts) for each in said)

    async def _thread_of(self, id: str, card: Card) -> list[Json] | None:
        """None if Slack will not show it."""
        try:
            return await self._slack_api.every(
                "conversations.replies", "messages", channel=card.channel, ts=card.thread_ts
            )
        except SlackError as failure:
            if failure.transient:
                raise
            if failure.error == "thread_not_found":
                return []
            log.warning("cannot read the thread %s in %s (%s)", card.thread_ts, card.channel, failure)
            await note_if_lost(self._card_service, id, card, failure)
            return None

    async def _withdraw_deleted(self, card: Card, kept: Sequence[Feedback], present: set[str]) -> None:
        """A deleted reply leaves no trace in its thread, so it is known only by its absence."""
        for reply in kept:
            channel, _, ts = (reply.ref or "").partition("/")
            if channel == card.channel and ts not in present:
                now = self._clock()
                deleted = SlackMessage(reply.by, "", channel, card.thread_ts, ts, edited_at=now)
                await self._replies.apply_message(deleted, late=True)

    async def _read_dm(self, card: Card, look_back: float) -> bool:
        """Whether the person is known to have written nothing outside cards' threads since the card came."""
        channel, since = card.channel, float(card.ts)
        read = partial(self._slack_api.every, key="messages", channel=channel)
        is_clear = True
        try:
            messages = await read("conversations.history", oldest=f"{max(since - look_back, 0):.6f}")
            for first in [each for each in messages if float(each.get("latest_reply", 0)) > since]:
                ts, last = first["ts"], first["latest_reply"]
                if await self._store.read(
                    partial(_is_known_thread, channel=channel, thread_ts=ts, last_reply=last)
                ):
                    continue
                if card_marker_in(first):
                    # Its post may not be recorded yet, and its replies must then be left for its own request.
                    is_clear = False
                    continue
                # A reply under a message that is not a card is treated like a DM outside any thread.
                thread = await read("conversations.replies", ts=ts, oldest=card.ts)
                messages += [each | {"thread_ts": None} for each in thread]
        except SlackError as failure:
            if failure.transient:
                raise
            log.warning("cannot read the DM %s (%s)", channel, failure)
            return False
        loose = [
            slack_message
            for each in sorted(messages, key=lambda each: float(each["ts"]))
            if float(each["ts"]) > since
            and (slack_message := parse_unthreaded_message(each, channel, self._identity))
        ]
        for slack_message in loose:
            await self._replies.apply_message(slack_message, late=True)
        return is_clear and not loose

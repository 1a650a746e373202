"""Tells people what became of their messages.

A notice is sent at once, where its reader is looking. It is also stored with the message, so that it comes by
DM if the server dies first or Slack will not take it.
"""

from contextlib import suppress
from functools import partial

from blocks.kit.elements import Message, section, to_json_blocks
from blocks.kit.escaping import escape
from blocks.lists import notice
from blocks.viewmodel.card_links import card_url
from bot.runtime.clock import Clock
from bot.services.shared.slack_message import SlackMessage
from bot.slack.client.messenger import Messenger, Place
from bot.slack.client.web_api import Identity
from bot.slack.delivery.idempotent_post import Poster
from engine.deliveries import TellAuthor
from engine.requests.model import Card
from storage import DatabaseUnavailable
from storage.db.session import Session
from storage.db.store import Store
from storage.outbox import jobs

# It is longer than a call to Slack may take, so that a slow notice does not come twice.
_BY_DM_AFTER_SECONDS = 12


class ReplyNotices:
    def __init__(
        self, store: Store, clock: Clock, messenger: Messenger, poster: Poster, identity: Identity
    ) -> None:
        self._store = store
        self._clock = clock
        self._messenger = messenger
        self._poster = poster
        self._identity = identity

    def store(self, session: Session, said: SlackMessage, words: str) -> None:
        """Call it before the message is acknowledged, in the transaction that applies it if there is one."""
        now = self._clock()
        due = now + _BY_DM_AFTER_SECONDS
        jobs.put(session, _subject(said), self._by_dm(said, words), now, rank=1, not_before=due)

    def send(self, said: SlackMessage, words: str, late: bool) -> None:
        """`late` means that the message was missed."""
        self._messenger.background.spawn(self._send(said, words, late))

    async def deliver(self, job: jobs.Job, delivery: TellAuthor) -> None:
        await self._poster.note(job, delivery.to, None, partial(_marked, delivery.words))

    def place_for(self, said: SlackMessage, late: bool) -> tuple[Place, str]:
        """Slack shows a notice in a thread only to somebody who is there, and only if it has replies.

        So a message that was missed or has been deleted is answered by DM, with a link to where it was.
        """
        if late or said.is_deleted:
            return Place(said.user), self._link_to(said)
        return Place(said.user, said.channel, said.thread_ts), ""

    async def _send(self, said: SlackMessage, words: str, late: bool) -> None:
        (place, _), stored = self.place_for(said, late), self._by_dm(said, words)
        if await self._messenger.reach(place, notice(words), by_dm=notice(stored.words)):
            # The worst that a failure here can do is to repeat the notice.
            with suppress(DatabaseUnavailable):
                await self._store.write(partial(jobs.drop, about=_subject(said), delivery=stored))

    def _by_dm(self, said: SlackMessage, words: str) -> TellAuthor:
        return TellAuthor(said.user, f"{self._link_to(said)}: {words}")

    def _link_to(self, said: SlackMessage) -> str:
        ts = said.thread_ts if said.is_deleted and said.thread_ts else said.ts
        url = card_url(Card(said.channel, said.channel, ts, said.thread_ts or ts), self._identity.url)
        what = "the reply that you deleted" if said.is_deleted else "your earlier message"
        return f"About <{escape(url)}|{what}>"


def _subject(said: SlackMessage) -> str:
    """Not the request's id, since a request that ends drops what it has not yet sent."""
    return f"{said.channel}/{said.ts}"


def _marked(words: str, marker: str) -> Message:
    return Message(words, to_json_blocks([section(words)], marker))

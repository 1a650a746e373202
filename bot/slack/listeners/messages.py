"""Hearing replies as they come."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from functools import partial

from blocks import status_text
from bot.services.core import Service, SlackMessage
from bot.slack.client.messenger import Messenger, Place
from bot.slack.client.web_api import Identity, Json, SlackError
from bot.slack.delivery.task_cards import TaskCards
from bot.slack.listeners.message_parsing import deleted_ts, said_in_event
from engine.requests.commands import CardLost, Reread
from storage import slack_threads, tasks
from storage.db.session import Session
from storage.outbox import jobs

_LOOSE_DM = (
    "That did not reach any task. Use a card's buttons, or reply in its thread. `/hitl pending` lists them."
)
_WAITS = (
    "That has not reached the task yet, as Slack has not confirmed that you may decide. "
    "It is kept, and nobody can approve until it has been dealt with."
)
_PROMPT_POST_SECONDS = 0.5
# Longer than a call to Slack may take.
_POSTING_SECONDS = 15


class Replies:
    def __init__(
        self,
        service: Service,
        messenger: Messenger,
        identity: Identity,
        task_cards: TaskCards,
    ) -> None:
        self._service = service
        self._messenger = messenger
        self._identity = identity
        self._task_cards = task_cards
        # Asks Slack which cards a reply's thread holds, and records them.
        self.recognise: Callable[[SlackMessage], Awaitable[None]]

    async def on_message(self, event: Json) -> None:
        """Raises if the reply could not be stored, so that Slack sends it again."""
        if ts := deleted_ts(event):
            await self._notice_deletion(event["channel"], ts)
        said = said_in_event(event, self._identity)
        if said is None:
            return
        if said.thread_ts is None:
            await self._service.hear(said)
            self._messenger.tell(Place(said.user, said.channel), _LOOSE_DM)
            return
        under_way = partial(jobs.posts_under_way, targets=(said.channel, said.user))
        posting = await self._service.store.read(under_way)
        find = partial(slack_threads.addressee, channel=said.channel, thread_ts=said.thread_ts, ts=said.ts)
        about = await self._service.store.read(find)
        if not about and await self._hear_for_a_task(said):
            return
        if posting and not (about and about[1]):
            await self._hear_once_posted(said, posting, under_way)
        elif about:
            await self._hear_live(said)

    async def hear(self, said: SlackMessage) -> list[str]:
        """Returns the requests for which it must be read again, once its author's rights are known."""
        steps = await self._service.hear(said)
        for step in steps:
            if words := status_text.about_a_reply(step):
                self._messenger.tell(Place(said.user, said.channel, said.thread_ts), words)
        return [step.request.id for step in steps if step.deferred]

    async def _hear_once_posted(
        self, said: SlackMessage, posting: set[int], under_way: Callable[[Session], set[int]]
    ) -> None:
        """A card is in view before Slack has told us its ts, and an Approve must not overtake the reply."""

        async def posted_within(seconds: float) -> bool:
            """Any replica may be the one that is posting, so only the outbox can tell."""
            pause, until = 0.01, time.monotonic() + seconds
            while posting and time.monotonic() < until:
                await asyncio.sleep(pause := min(pause * 1.5, 0.5))
                posting.intersection_update(await self._service.store.read(under_way))
            return not posting

        if not await posted_within(_PROMPT_POST_SECONDS):
            try:
                await self.recognise(said)
            except SlackError:
                if not await posted_within(_POSTING_SECONDS):
                    raise
        if not await self._hear_for_a_task(said):
            await self._hear_live(said)

    async def _hear_live(self, said: SlackMessage) -> None:
        for id in await self.hear(said):
            await self._service.apply(id, Reread())
            self._messenger.tell(Place(said.user, said.channel, said.thread_ts), _WAITS)

    async def _notice_deletion(self, channel: str, ts: str) -> None:
        if id := await self._service.store.read(partial(slack_threads.card_at, channel=channel, ts=ts)):
            await self._service.apply(id, CardLost(channel, ts, "message_not_found", deleted=True))

    async def _hear_for_a_task(self, said: SlackMessage) -> bool:
        id = await self._service.store.read(partial(tasks.in_thread, channel=said.channel, ts=said.thread_ts))
        if id:
            await self._task_cards.hear(id, said)
        return id is not None

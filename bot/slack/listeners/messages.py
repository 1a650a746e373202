"""Hearing replies as they come."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from typing import TypeVar

from blocks import acknowledgements
from blocks.kit.escaping import escape
from blocks.questions import choice_prompt
from bot.services.card_service import CardService
from bot.services.requests.replies_under_way import RepliesUnderWay
from bot.services.requests.request_service import RequestService
from bot.services.shared.people import People
from bot.services.shared.slack_message import SlackMessage
from bot.services.task_service import Applied, TaskService
from bot.slack.client.messenger import Messenger
from bot.slack.client.web_api import Identity, Json, SlackError
from bot.slack.delivery.reply_notices import ReplyNotices
from bot.slack.delivery.run_summaries import RunSummaries
from bot.slack.listeners.message_parsing import deleted_ts, said_in_event
from engine.requests.commands import CardLost, Reread
from engine.requests.transition import Transition
from storage import runs, slack_threads
from storage.db.session import Session
from storage.db.store import Store
from storage.outbox import jobs

T = TypeVar("T")
_LOOSE_DM = (
    "That did not reach any task. Use a card's buttons, or reply in its thread. `/hitl pending` lists them."
)
_IN_A_RUN = (
    "That did not reach any task, as this thread is shared by all of a run's requests. "
    "Replies never approve. To answer or to send words, use the buttons on the card that you mean."
)
_WAITS = (
    "That has not reached the task yet, as Slack has not confirmed that you may decide. "
    "It is kept, and will be dealt with as soon as Slack has."
)
_PROMPT_POST_SECONDS = 0.5
# The wait for a card's post is longer than any call to Slack may take.
_POSTING_SECONDS = 15


class Replies:
    def __init__(
        self,
        store: Store,
        people: People,
        request_service: RequestService,
        task_service: TaskService,
        card_service: CardService,
        messenger: Messenger,
        identity: Identity,
        run_summaries: RunSummaries,
        notices: ReplyNotices,
    ) -> None:
        self._store = store
        self._people = people
        self._request_service = request_service
        self._task_service = task_service
        self._card_service = card_service
        self._messenger = messenger
        self._identity = identity
        self._run_summaries = run_summaries
        self._notices = notices
        self.under_way = RepliesUnderWay()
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
            await self.apply_message(said)
            return
        with self.under_way.storing(said.channel, said.thread_ts):
            await self._on_reply(said, in_a_dm=event.get("channel_type") == "im")

    async def _on_reply(self, said: SlackMessage, in_a_dm: bool) -> None:
        under_way = partial(jobs.posts_under_way, targets=(said.channel, said.user))
        posting = await self._store.read(under_way)
        about, is_settled = await self._addressee(said)
        if posting and not is_settled:
            await self._wait_for_cards(said, posting, under_way)
            about, _ = await self._addressee(said)
        if about:
            for id in await self.apply_message(said):
                await self._card_service.apply(id, Reread())
                await self._store.write(partial(self._notices.store, said=said, words=_WAITS))
                self._notices.send(said, _WAITS, late=False)
        elif in_a_dm and not said.edited_at:
            # A reply under a message that is not a card is treated like a DM outside any thread.
            await self.apply_message(replace(said, thread_ts=None))

    async def apply_message(self, said: SlackMessage, late: bool = False) -> list[str]:
        """Applies a message, and tells its author what they need to know. `late` means that it was missed.

        Returns the requests or tasks for which it must be read again, once its author's rights are known.
        """
        if said.thread_ts is None:
            await self._apply_to_requests(said, late, lambda _: [_LOOSE_DM])
            return []
        if await self._run_summaries.is_at(said.channel, said.thread_ts):
            has_words = said.text.strip() and not said.text.lstrip().startswith("//")
            await self._apply_to_requests(said, late, lambda _: [_IN_A_RUN] if has_words else [])
            return []
        await self._people.check([said.user])
        if task := await self._task_of(said):
            apply = partial(self._task_service.apply_message, task)
            heard = await self._apply_and_tell(apply, said, late, _notices_from_a_task)
            return [task] if heard and heard.deferred else []
        steps = await self._apply_to_requests(said, late, _notices_from_requests)
        for step in steps:
            if step.question and step.question.to == "undecided":
                place, link = self._notices.place_for(said, late)
                self._messenger.show(place, choice_prompt(step.request, step.question, link))
        return [step.request.id for step in steps if step.deferred]

    async def _apply_to_requests(
        self, said: SlackMessage, late: bool, notices_of: Callable[[list[Transition]], list[str]]
    ) -> list[Transition]:
        return await self._apply_and_tell(self._request_service.apply_message, said, late, notices_of) or []

    async def _apply_and_tell(
        self,
        apply: Callable[[SlackMessage, Callable[[Session, T], None]], Awaitable[T | None]],
        said: SlackMessage,
        late: bool,
        notices_of: Callable[[T], list[str]],
    ) -> T | None:
        def store_notices(session: Session, result: T) -> None:
            for words in notices_of(result):
                self._notices.store(session, said, words)

        result = await apply(said, store_notices)
        for words in notices_of(result) if result is not None else ():
            self._notices.send(said, words, late)
        return result

    async def _task_of(self, said: SlackMessage) -> str | None:
        find = partial(slack_threads.task_at, channel=said.channel, ts=said.thread_ts)
        return await self._store.read(find)

    async def _addressee(self, said: SlackMessage) -> tuple[str | None, bool]:
        """The request, task or run that a reply is about, and whether no card on its way can change that."""
        if run := await self._store.read(partial(runs.run_at, channel=said.channel, ts=said.thread_ts)):
            return run, False
        find = partial(slack_threads.addressee, channel=said.channel, thread_ts=said.thread_ts, ts=said.ts)
        if about := await self._store.read(find):
            return about
        task = await self._task_of(said)
        return task, task is not None

    async def _wait_for_cards(
        self, said: SlackMessage, posting: set[int], under_way: Callable[[Session], set[int]]
    ) -> None:
        """People can reply to a card before Slack has confirmed its post, and that reply must count."""

        async def posted_within(seconds: float) -> bool:
            """Watches the outbox, because the post may be another replica's."""
            pause, until = 0.01, time.monotonic() + seconds
            while posting and time.monotonic() < until:
                await asyncio.sleep(pause := min(pause * 1.5, 0.5))
                posting.intersection_update(await self._store.read(under_way))
            return not posting

        if not await posted_within(_PROMPT_POST_SECONDS):
            try:
                await self.recognise(said)
            except SlackError:
                if not await posted_within(_POSTING_SECONDS):
                    raise

    async def _notice_deletion(self, channel: str, ts: str) -> None:
        await self._run_summaries.note_deletion(channel, ts)
        for find in (slack_threads.card_at, slack_threads.task_at):
            if id := await self._store.read(partial(find, channel=channel, ts=ts)):
                lost = CardLost(channel, ts, "message_not_found", deleted=True)
                await self._card_service.apply(id, lost)


def _notices_from_requests(steps: list[Transition]) -> list[str]:
    return list(filter(None, map(acknowledgements.about_a_reply, steps)))


def _notices_from_a_task(heard: Applied) -> list[str]:
    if heard.refusal:
        return [f"That did not reach the task: {escape(heard.refusal.message)}."]
    return [heard.hint] if heard.hint else []

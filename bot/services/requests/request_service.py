"""Reading requests, and applying commands to them."""

from collections.abc import Callable
from contextlib import nullcontext
from functools import partial

from bot.services.access import Access
from bot.services.requests.unrecorded_answers import UnrecordedAnswers
from bot.services.shared.slack_message import SlackMessage
from bot.services.transactions import Transactions
from bot.services.unit_of_work import UnitOfWork
from engine.content.model import Content
from engine.errors import not_confirmed, not_found
from engine.permissions import Actor
from engine.requests.commands import Command, Reply
from engine.requests.model import Request
from engine.requests.routing import moved_away
from engine.requests.transition import Transition
from storage import requests, runs, slack_threads
from storage.db.session import Session
from storage.db.store import Store


class RequestService:
    def __init__(
        self, store: Store, transactions: Transactions, access: Access, unrecorded: UnrecordedAnswers
    ) -> None:
        self._store = store
        self._transactions = transactions
        self._access = access
        self._unrecorded = unrecorded

    async def get(self, id: str) -> Request:
        request = await self._store.read(lambda session: requests.get(session, id))
        if request is None:
            raise not_found(id)
        return request

    async def get_for(self, actor: Actor, id: str) -> Request:
        request = await self.get(id)
        if not self._access.may_see(actor, request):
            if self._access.is_unconfirmed(actor, request):
                raise not_confirmed()
            raise moved_away(request) if self._access.was_moved_from(actor, request) else not_found(id)
        return request

    async def content_of(self, request: Request, digest: str | None = None) -> Content:
        return await self._store.read(
            partial(requests.content_of, id=request.id, digest=digest or request.digest)
        )

    async def apply(self, id: str, command: Command) -> Transition:
        """A refusal by the rules is audited and comes back on the transition. An unknown id raises.

        A command that may be a person's decision goes through `DecisionService` instead.
        """
        with self._unrecorded.if_this_fails(id) if hasattr(command, "actor") else nullcontext():
            step = await self._transactions.run(lambda work: work.on_request(id, command))
        if step is None:
            raise not_found(id)
        return step

    async def apply_message(
        self, slack_message: SlackMessage, also: Callable[[Session, list[Transition]], None]
    ) -> list[Transition] | None:
        """Applies a message once, however often Slack sends it, and each edit once. A repeat gives None.

        `also` is called in the same transaction, unless it is a repeat.
        """

        def run(work: UnitOfWork) -> list[Transition] | None:
            session = work.session
            seen = slack_threads.seen_reply(session, slack_message.channel, slack_message.ts)
            if seen and slack_message.edited_at <= seen[1]:
                return None
            channel, thread_ts = slack_message.channel, slack_message.thread_ts
            # Such a message may be about several requests, so it answers none, but counts as doubt on each.
            is_ambiguous = thread_ts is None or runs.run_at(session, channel, thread_ts) is not None
            if thread_ts is None:
                ids = slack_threads.open_in_channel(session, channel)
            elif is_ambiguous:
                ids = slack_threads.concerned(session, channel, thread_ts, slack_message.written_at)
            else:
                about = seen or slack_threads.addressee(
                    session, slack_message.channel, slack_message.thread_ts, slack_message.ts
                )
                ids = [about[0]] if about else []
            reply = Reply(
                Actor("user", slack_message.user, "thread"),
                slack_message.text,
                ref=f"{slack_message.channel}/{slack_message.ts}",
                sent_at=slack_message.written_at,
                edit=seen is not None,
                aside=slack_message.aside or is_ambiguous,
                in_a_run=is_ambiguous and thread_ts is not None and not slack_message.aside,
            )
            steps = [step for id in ids if (step := work.on_request(id, reply))]
            if is_ambiguous or (steps and not steps[0].deferred):
                slack_threads.remember_reply(
                    session,
                    slack_message.channel,
                    slack_message.ts,
                    ids[0] if ids else "",
                    slack_message.edited_at,
                )
            also(session, steps)
            return steps

        return await self._transactions.run(run)

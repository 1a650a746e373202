"""The one way through: load a request, ask the engine, commit all that follows, tell who is listening."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol, TypeVar

from bot.services.unit_of_work import UnitOfWork
from bot.services.waiting_claims import WaitingClaims
from engine.config.root import Config
from engine.content.forms import values_given
from engine.content.model import Content
from engine.context import Context
from engine.errors import Refusal, not_found
from engine.events import Event
from engine.permissions import AccessFacts, Actor, Roster, is_named_in, may_see, role_of, sees_everything
from engine.requests.commands import Command, Decide, Doubt, Reply
from engine.requests.model import Request
from engine.requests.transition import Transition
from engine.tasks.transition import TaskStep
from storage import requests, slack_threads
from storage.audit import audit_log
from storage.db.session import Session
from storage.db.store import Store

T = TypeVar("T")
Clock = Callable[[], float]


class People(Protocol):
    def roster(self, policy: str) -> Roster: ...
    async def confirm(self, policy: str, since: float) -> None: ...
    async def identify(self, person: str) -> str: ...
    async def colleague(self, person: str) -> str | None: ...


@dataclass(frozen=True)
class SlackMessage:
    """A person's message. With no `thread_ts` it is a loose message in a DM."""

    user: str
    text: str
    channel: str
    thread_ts: str | None
    ts: str
    edited_at: float = 0
    aside: bool = False

    @property
    def is_deleted(self) -> bool:
        return bool(self.edited_at) and not self.text


class Service:
    def __init__(
        self,
        store: Store,
        config: Config,
        people: People,
        clock: Clock,
        disconnected_since: Callable[[], float | None],
        clicks_lost_until: Callable[[], float | None],
    ) -> None:
        self.store = store
        self.config = config
        self.people = people
        self.clock = clock
        self.disconnected_since = disconnected_since
        self._clicks_lost_until = clicks_lost_until
        # By policy, for as long as Slack has not said who its people are.
        self.roster_unknown_since: dict[str, float] = {}
        # Each says why the server is not ready, if it is not.
        self.readiness_checks: list[Callable[[], str | None]] = []
        # Where people's browsers reach this server. It is set once the port is known.
        self.public_url = ""
        self.claims = WaitingClaims()
        self.listeners: list[Callable[[Transition], None]] = [self.claims.on_commit]
        self.task_listeners: list[Callable[[TaskStep], None]] = []
        # Like listeners, but told only once the waiting callers have been answered.
        self.deferred_listeners: list[Callable[[Transition], None]] = []
        # Requests on which a person acted and the write failed; their silence is not to be believed.
        self.unrecorded: set[str] = set()
        self.catch_up: Callable[[Request], Awaitable[bool]] | None = None

    async def apply(self, id: str, command: Command) -> Transition:
        """A refusal by the rules is audited and comes back on the transition. An unknown id raises."""
        try:
            return await (
                self._decide(id, command) if isinstance(command, Decide) else self._commit(id, command)
            )
        except Exception as error:
            if getattr(command, "actor", None) and not isinstance(error, Refusal):
                self.unrecorded.add(id)
            raise

    async def _decide(self, id: str, command: Decide) -> Transition:
        if command.values or command.comment:
            command = await self._with_colleague(await self.get(id), command)
        step = await self._commit(id, command)
        if step.deferred:
            caught_up = bool(self.catch_up and await self.catch_up(step.request))
            step = await self._commit(id, replace(command, caught_up=caught_up))
        return step

    async def _commit(self, id: str, command: Command) -> Transition:
        step = await self.transact(lambda work: work.on_request(id, command))
        if step is None:
            raise not_found(id)
        return step

    async def transact(self, run: Callable[[UnitOfWork], T]) -> T:
        """`run` may raise a refusal, but only before it has written anything."""

        def job(session: Session) -> tuple[UnitOfWork, T] | Refusal:
            work = UnitOfWork(session, self.context, self.claims)
            try:
                return work, run(work)
            except Refusal as refusal:
                return refusal  # Raising here would roll back the whole batch.

        done = await self.store.write(
            job, lambda done: None if isinstance(done, Refusal) else self._announce(done[0])
        )
        if isinstance(done, Refusal):
            raise done
        return done[1]

    async def hear(self, said: SlackMessage) -> list[Transition] | None:
        """Applies a message once, however often Slack sends it, and each edit once. A repeat gives None."""

        def run(work: UnitOfWork) -> list[Transition] | None:
            session = work.session
            seen = slack_threads.seen_reply(session, said.channel, said.ts)
            if seen and said.edited_at <= seen[1]:
                return None
            if said.thread_ts is None:
                ids = slack_threads.open_in_channel(session, said.channel)
            else:
                about = seen or slack_threads.addressee(session, said.channel, said.thread_ts, said.ts)
                ids = [about[0]] if about else []
            reply = Reply(
                Actor("user", said.user, "thread"),
                said.text,
                ref=f"{said.channel}/{said.ts}",
                sent_at=said.edited_at or float(said.ts),
                edit=seen is not None,
                aside=said.aside or said.thread_ts is None,
            )
            steps = [step for id in ids if (step := work.on_request(id, reply))]
            if said.thread_ts is None or (steps and not steps[0].deferred):
                slack_threads.remember_reply(
                    session, said.channel, said.ts, ids[0] if ids else "", said.edited_at
                )
            return steps

        return await self.transact(run)

    async def audit_refusal(self, actor: Actor, attempt: str, refusal: Refusal) -> None:
        """For an attempt that never reached a request."""
        event = Event.refused(actor, attempt, refusal, self.clock())
        await self.store.write(lambda session: audit_log.append_lone(session, event))

    async def get(self, id: str) -> Request:
        request = await self.store.read(lambda session: requests.get(session, id))
        if request is None:
            raise not_found(id)
        return request

    async def get_for(self, actor: Actor, id: str) -> Request:
        request = await self.get(id)
        if not self.may_see(actor, request):
            raise not_found(id)
        return request

    def may_see(self, actor: Actor, request: AccessFacts) -> bool:
        return may_see(actor, request, self.people.roster(request.policy))

    def may_act(self, actor: Actor, request: AccessFacts) -> bool:
        """For what to offer a person. The engine asks again when they do act."""
        return role_of(actor, request, self.people.roster(request.policy)) is not None

    def sees_everything(self, actor: Actor) -> bool:
        return sees_everything(actor, self.people.roster(""))

    def policies_naming(self, actor: Actor) -> list[str]:
        return [name for name in self.config.policies if is_named_in(actor, name, self.people.roster(name))]

    async def content_of(self, request: Request, digest: str | None = None) -> Content:
        return await self.store.read(
            partial(requests.content_of, id=request.id, digest=digest or request.digest)
        )

    async def store_doubts(self) -> None:
        """So that what could not be recorded is not forgotten at a restart."""
        for id in list(self.unrecorded):
            with suppress(Refusal):  # It is not a request's id.
                await self._commit(id, Doubt())
            self.unrecorded.discard(id)

    async def seal(self) -> None:
        if await self.store.read(audit_log.has_unsealed):
            await self.store.write(lambda session: audit_log.seal(session, self.clock()))

    async def _with_colleague(self, request: Request, command: Decide) -> Decide:
        """Slack is asked before the transaction begins."""
        option = request.option(command.choice)
        if option and option.effect == "assign" and self.may_act(command.actor, request):
            named = values_given(option.form, command.values, command.comment).get(option.form[0].name)
            command = replace(command, colleague=await self.people.colleague(str(named)))
        return command

    def context(self, policy: str) -> Context:
        return Context(
            self.clock(),
            self.config.policies.get(policy),
            self.people.roster(policy),
            self.disconnected_since(),
            self.roster_unknown_since.get(policy),
            clicks_lost_until=self._clicks_lost_until(),
            enabled=self.config.enabled,
        )

    def _announce(self, work: UnitOfWork) -> None:
        for step in work.steps:
            for listener in self.listeners:
                listener(step)
            for deferred_listener in self.deferred_listeners:
                asyncio.get_running_loop().call_soon(deferred_listener, step)
        for task_step in work.task_steps:
            for task_listener in self.task_listeners:
                task_listener(task_step)

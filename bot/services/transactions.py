"""Runs a unit of work in one transaction, and tells the listeners once it is committed."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from bot.config.provider import ConfigProvider
from bot.runtime.clock import Clock
from bot.services.shared.people import People
from bot.services.unit_of_work import UnitOfWork
from bot.services.waiting.waiting_claims import WaitingClaims
from engine.config.root import Config
from engine.context import Context
from engine.errors import Refusal
from engine.requests.transition import Transition
from engine.tasks.transition import TaskStep
from storage.db.session import Session
from storage.db.store import Store

T = TypeVar("T")


@dataclass(frozen=True)
class SlackHealth:
    """Whether people can answer now. `Context` explains each of these."""

    disconnected_since: Callable[[], float | None]
    roster_unknown_since: Callable[[str], float | None]
    clicks_lost_until: Callable[[], float | None]


class Transactions:
    def __init__(
        self,
        store: Store,
        clock: Clock,
        config: ConfigProvider,
        people: People,
        health: SlackHealth,
        claims: WaitingClaims,
    ) -> None:
        self._store = store
        self._clock = clock
        self._config = config
        self._people = people
        self._health = health
        self._claims = claims
        self._request_listeners: list[Callable[[Transition], None]] = [claims.on_commit]
        self._deferred_listeners: list[Callable[[Transition], None]] = []
        self._task_listeners: list[Callable[[TaskStep], None]] = []

    def on_request_commit(self, listener: Callable[[Transition], None], deferred: bool = False) -> None:
        """A deferred listener is called only after the waiting callers have been answered."""
        (self._deferred_listeners if deferred else self._request_listeners).append(listener)

    def on_task_commit(self, listener: Callable[[TaskStep], None]) -> None:
        self._task_listeners.append(listener)

    def context(self, policy: str, config: Config | None = None) -> Context:
        config, health = config or self._config.current, self._health
        return Context(
            self._clock(),
            config.policies.get(policy),
            self._people.roster(policy),
            health.disconnected_since(),
            health.roster_unknown_since(policy),
            clicks_lost_until=health.clicks_lost_until(),
            enabled=config.enabled,
            policies=config.policies,
            config_version=config.version,
        )

    async def run(self, action: Callable[[UnitOfWork], T]) -> T:
        """`action` may raise a refusal, but only before it has written anything."""

        def job(session: Session) -> tuple[UnitOfWork, T] | Refusal:
            # A transaction sees one config, even if that is replaced meanwhile.
            work = UnitOfWork(session, partial(self.context, config=self._config.current), self._claims)
            try:
                return work, action(work)
            except Refusal as refusal:
                return refusal  # Raising here would roll back the whole batch.

        done = await self._store.write(
            job, lambda done: None if isinstance(done, Refusal) else self._announce(done[0])
        )
        if isinstance(done, Refusal):
            raise done
        return done[1]

    def _announce(self, work: UnitOfWork) -> None:
        for step in work.steps:
            for listener in self._request_listeners:
                listener(step)
            for deferred_listener in self._deferred_listeners:
                asyncio.get_running_loop().call_soon(deferred_listener, step)
        for task_step in work.task_steps:
            for task_listener in self._task_listeners:
                task_listener(task_step)

"""Follows what Slack says about the people behind each policy, and passes it on to the open requests.

While a policy's people are unknown their clicks are refused, so its timers stand still.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Hashable
from functools import partial

from bot.services import task_service
from bot.services.core import Service
from engine.requests.commands import Command, Outage, PeopleChanged
from storage import DatabaseUnavailable, requests, tasks

log = logging.getLogger(__name__)


class RosterMonitor:
    def __init__(self, service: Service, on_known: Callable[[], Awaitable[None]]) -> None:
        self._service = service
        self._on_known = on_known
        self._seen: dict[str, Hashable] = {}
        self._checking = asyncio.Lock()

    async def check(self) -> None:
        async with self._checking:
            for policy in self._service.config.policies:
                await self._check(policy)

    async def leave(self) -> None:
        """The next start would not know how long the timers had been held."""
        for policy, since in list(self._service.roster_unknown_since.items()):
            await self._apply(
                policy, Outage(since, self._service.disconnected_since() or self._service.clock())
            )

    async def _check(self, policy: str) -> None:
        service, unknown_since = self._service, self._service.roster_unknown_since
        roster = service.people.roster(policy)
        if not roster.is_known:
            unknown_since.setdefault(policy, service.clock())
        # During an outage the time is left to be given back with the outage's own, which began earlier.
        elif policy in unknown_since and service.disconnected_since() is None:
            await self._apply(policy, Outage(unknown_since[policy], service.clock()))
            del unknown_since[policy]
            await self._on_known()
        people = (roster.channel, roster.approvers, roster.leads, roster.mentions, roster.is_known)
        if people != self._seen.get(policy):
            await self._apply(policy, PeopleChanged())
            for task in await service.store.write(tasks.running):
                if task.policy == policy:
                    await task_service.apply(service, task.id, PeopleChanged())
            self._seen[policy] = people

    async def _apply(self, policy: str, command: Command) -> None:
        # Among the writes, so that a request that is being created just now is not missed.
        ids = await self._service.store.write(partial(requests.open_under, policy=policy))
        outcomes = await asyncio.gather(
            *(self._service.apply(id, command) for id in ids), return_exceptions=True
        )
        for id, outcome in zip(ids, outcomes, strict=True):
            if isinstance(outcome, DatabaseUnavailable):
                raise outcome
            if isinstance(outcome, Exception):
                log.error("could not bring %s up to date with its policy's people", id, exc_info=outcome)

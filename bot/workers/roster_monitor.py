"""Follows what Slack says about the people behind each policy, and passes it on to the open requests.

While a policy's people are unknown their clicks are refused, so its timers stand still. The time at which
that began is stored, so that it is given back even if the server is killed.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Hashable
from functools import partial

from bot.services import task_service
from bot.services.core import Service
from engine.requests.commands import Command, Outage, PeopleChanged
from storage import DatabaseUnavailable, requests, tasks
from storage.cluster import timestamps
from storage.db.session import Session

log = logging.getLogger(__name__)
# A mark's name goes on with the replica, a space and the policy.
_MARK = "roster unknown "


class RosterMonitor:
    def __init__(self, service: Service, on_known: Callable[[], Awaitable[None]]) -> None:
        self._service = service
        self._on_known = on_known
        self._seen: dict[str, Hashable] = {}
        # The start of each policy's unknown time, as this replica has stored it.
        self._stored: dict[str, float] = {}
        self._checking = asyncio.Lock()

    async def load(self) -> None:
        """Takes over the time that a stopped replica, or an earlier run of this one, did not give back."""
        service, unknown_since = self._service, self._service.roster_unknown_since

        def left_behind(session: Session) -> list[tuple[str, str, float]]:
            running = set(session.replicas()) - {service.store.replica}
            found = timestamps.starting_with(session, _MARK)
            owned = ((name, *name.removeprefix(_MARK).split(" ", 1)) for name in found)
            return [(name, policy, found[name]) for name, replica, policy in owned if replica not in running]

        async with self._checking:
            for name, policy, since in await service.store.read(left_behind):
                is_configured = policy in service.config.policies
                if is_configured:
                    unknown_since[policy] = min(since, unknown_since.get(policy, since))
                    await self._store(policy)
                if name != self._mark(policy) or not is_configured:
                    await service.store.write(partial(timestamps.remove, name=name, at=since))

    async def check(self) -> None:
        async with self._checking:
            for policy in self._service.config.policies:
                await self._check(policy)

    async def leave(self) -> None:
        """The replicas that go on running would not notice how long the timers had been held."""
        for policy in list(self._service.roster_unknown_since):
            await self._give_back(policy, self._service.disconnected_since() or self._service.clock())

    async def _check(self, policy: str) -> None:
        service, unknown_since = self._service, self._service.roster_unknown_since
        roster = service.people.roster(policy)
        if not roster.is_known:
            unknown_since.setdefault(policy, service.clock())
            # A replica that does not hear Slack refuses no clicks, and its outage has a mark of its own.
            if service.disconnected_since() is None:
                await self._store(policy)
        # During an outage the time is left to be given back with the outage's own, which began earlier.
        elif policy in unknown_since and service.disconnected_since() is None:
            await self._give_back(policy, service.clock())
            del unknown_since[policy]
            await self._on_known()
        people = (roster.channel, roster.approvers, roster.leads, roster.mentions, roster.is_known)
        if people != self._seen.get(policy):
            await self._apply(policy, PeopleChanged())
            for task in await service.store.write(tasks.running):
                if task.policy == policy:
                    await task_service.apply(service, task.id, PeopleChanged())
            self._seen[policy] = people

    def _mark(self, policy: str) -> str:
        return f"{_MARK}{self._service.store.replica} {policy}"

    async def _store(self, policy: str) -> None:
        since = self._service.roster_unknown_since[policy]
        if self._stored.get(policy) != since:
            await self._service.store.write(partial(timestamps.put, name=self._mark(policy), at=since))
            self._stored[policy] = since

    async def _give_back(self, policy: str, until: float) -> None:
        await self._apply(policy, Outage(self._service.roster_unknown_since[policy], until))
        if policy in self._stored:
            remove = partial(timestamps.remove, name=self._mark(policy), at=self._stored[policy])
            await self._service.store.write(remove)
            del self._stored[policy]

    async def _apply(self, policy: str, command: Command) -> None:
        # This read queues behind the writes, so that it sees a request that is being created just now.
        ids = await self._service.store.write(partial(requests.open_under, policy=policy))
        outcomes = await asyncio.gather(
            *(self._service.apply(id, command) for id in ids), return_exceptions=True
        )
        for id, outcome in zip(ids, outcomes, strict=True):
            if isinstance(outcome, DatabaseUnavailable):
                raise outcome
            if isinstance(outcome, Exception):
                log.error("could not bring %s up to date with its policy's people", id, exc_info=outcome)

"""Follows each policy, and what Slack says about its people, and passes changes on to the open requests.

While a policy's people are unknown their clicks are refused, so its timers stand still. The time at which
that began is stored, so that it is given back even if the server is killed.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from functools import partial

from bot.config.provider import ConfigProvider
from bot.runtime.clock import Clock
from bot.services.requests.request_service import RequestService
from bot.services.shared.people import People
from bot.services.task_service import TaskService
from bot.services.transactions import SlackHealth
from engine.config.policy import Policy
from engine.requests.commands import Command, Outage, PeopleChanged, RecheckGrant, RedrawCards
from storage import DatabaseUnavailable, grants, requests, tasks
from storage.cluster import timestamps
from storage.db.session import Session
from storage.db.store import Store

log = logging.getLogger(__name__)
# A mark's name goes on with the replica, a space and the policy.
_MARK = "roster unknown "
# Callers' writes wait behind no more than this many of the monitor's.
_AT_ONCE = 64


class RosterMonitor:
    def __init__(
        self,
        store: Store,
        clock: Clock,
        config: ConfigProvider,
        people: People,
        health: SlackHealth,
        request_service: RequestService,
        task_service: TaskService,
        on_known: Callable[[], Awaitable[None]],
    ) -> None:
        self._store = store
        self._clock = clock
        self._config = config
        self._people = people
        self._health = health
        self._request_service = request_service
        self._task_service = task_service
        self._on_known = on_known
        # By policy, for as long as Slack has not said who its people are.
        self._unknown_since: dict[str, float] = {}
        self._seen: dict[str, object] = {}
        # The config that the open requests were last brought in line with.
        self._followed = config.current
        # The start of each policy's unknown time, as this replica has stored it.
        self._stored: dict[str, float] = {}
        self._checking = asyncio.Lock()

    def unknown_since(self, policy: str) -> float | None:
        return self._unknown_since.get(policy)

    async def load(self) -> None:
        """Takes over the time that a stopped replica, or an earlier run of this one, did not give back."""
        unknown_since = self._unknown_since

        def left_behind(session: Session) -> list[tuple[str, str, float]]:
            running = set(session.replicas()) - {self._store.replica}
            found = timestamps.starting_with(session, _MARK)
            owned = ((name, *name.removeprefix(_MARK).split(" ", 1)) for name in found)
            return [(name, policy, found[name]) for name, replica, policy in owned if replica not in running]

        async with self._checking:
            for name, policy, since in await self._store.read(left_behind):
                is_configured = policy in self._config.current.policies
                if is_configured:
                    unknown_since[policy] = min(since, unknown_since.get(policy, since))
                    await self._save(policy)
                if name != self._mark(policy) or not is_configured:
                    await self._store.write(partial(timestamps.remove, name=name, at=since))

    async def check(self) -> None:
        async with self._checking:
            config = self._config.current
            if config is not self._followed:
                for policy in self._followed.policies | config.policies:
                    await self._follow(
                        policy, self._followed.policies.get(policy), config.policies.get(policy)
                    )
                self._followed = config
            for policy in config.policies:
                await self._check(policy)

    async def leave(self) -> None:
        """The replicas that go on running would not notice how long the timers had been held."""
        for policy in list(self._unknown_since):
            await self._credit_outage(policy, self._health.disconnected_since() or self._clock())

    async def _follow(self, name: str, old: Policy | None, new: Policy | None) -> None:
        if _terms(old) == _terms(new):
            return
        # This makes `_check` see whether enough people are left for the new terms.
        self._seen.pop(name, None)
        if new is None and name in self._unknown_since:
            await self._credit_outage(name, self._clock())
            del self._unknown_since[name]
        # Like every command, this one first stores what has become stricter.
        await self._apply(name, RedrawCards())
        await self._recheck_grants(name)

    async def _check(self, policy: str) -> None:
        unknown_since = self._unknown_since
        roster = self._people.roster(policy)
        if not roster.is_known:
            unknown_since.setdefault(policy, self._clock())
            # A replica that does not hear Slack refuses no clicks, and its outage has a mark of its own.
            if self._health.disconnected_since() is None:
                await self._save(policy)
        # During an outage the time is left to be given back with the outage's own, which began earlier.
        elif policy in unknown_since and self._health.disconnected_since() is None:
            await self._credit_outage(policy, self._clock())
            del unknown_since[policy]
            await self._on_known()
        people = (roster.channel, roster.members, roster.leads, roster.mentions, roster.is_known)
        # The policy's delegates bear on the votes that stand-ins have given.
        absences = (roster.absent, roster.delegates)
        if (people, absences) != self._seen.get(policy):
            await self._apply(policy, PeopleChanged())
            await self._recheck_grants(policy)
            for task in await self._store.write(tasks.running):
                if task.policy == policy:
                    await self._task_service.apply(task.id, PeopleChanged())
            self._seen[policy] = (people, absences)

    async def _recheck_grants(self, policy: str) -> None:
        ids = await self._store.write(partial(grants.live_under, policy=policy, now=self._clock()))
        for start in range(0, len(ids), _AT_ONCE):
            await self._apply_to(ids[start : start + _AT_ONCE], RecheckGrant())

    def _mark(self, policy: str) -> str:
        return f"{_MARK}{self._store.replica} {policy}"

    async def _save(self, policy: str) -> None:
        since = self._unknown_since[policy]
        if self._stored.get(policy) != since:
            await self._store.write(partial(timestamps.put, name=self._mark(policy), at=since))
            self._stored[policy] = since

    async def _credit_outage(self, policy: str, until: float) -> None:
        await self._apply(policy, Outage(self._unknown_since[policy], until))
        if policy in self._stored:
            remove = partial(timestamps.remove, name=self._mark(policy), at=self._stored[policy])
            await self._store.write(remove)
            del self._stored[policy]

    async def _apply(self, policy: str, command: Command) -> None:
        # This read queues behind the writes, so that it sees a request that is being created just now.
        ids = await self._store.write(partial(requests.open_under, policy=policy))
        for start in range(0, len(ids), _AT_ONCE):
            await self._apply_to(ids[start : start + _AT_ONCE], command)

    async def _apply_to(self, ids: list[str], command: Command) -> None:
        outcomes = await asyncio.gather(
            *(self._request_service.apply(id, command) for id in ids), return_exceptions=True
        )
        for id, outcome in zip(ids, outcomes, strict=True):
            if isinstance(outcome, DatabaseUnavailable):
                raise outcome
            if isinstance(outcome, Exception):
                log.error("could not bring %s up to date with its policy's people", id, exc_info=outcome)


def _terms(policy: Policy | None) -> object:
    """What bears on an open request. A change to the rules alone must not spend Slack's limits on redraws."""
    return policy and policy.model_dump(exclude={"rules", "notify"})

"""Notices who has joined a policy's group, as at an on-call handover, and has them told what is open."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from functools import partial

from bot.config.provider import ConfigProvider
from bot.runtime.clock import Clock
from bot.services.shared.people import People
from engine.config.policy import EVERYONE_IN_CHANNEL
from engine.deliveries import TellWhatIsOpen
from storage.db.session import Session
from storage.db.store import Store
from storage.outbox import jobs
from storage.people import group_members

Groups = Mapping[str, frozenset[str]]


class Newcomers:
    def __init__(
        self,
        store: Store,
        clock: Clock,
        config: ConfigProvider,
        people: People,
        on_queued: Callable[[], Awaitable[None]],
    ) -> None:
        self._store = store
        self._clock = clock
        self._config = config
        self._people = people
        self._on_queued = on_queued
        self._seen: Groups = {}
        self._checking = asyncio.Lock()

    async def check(self) -> None:
        async with self._checking:
            groups, is_all = self._groups()
            if groups != self._seen:
                is_queued = await self._store.write(partial(self._follow, groups, is_all))
                self._seen = groups
                if is_queued:
                    await self._on_queued()

    def _groups(self) -> tuple[Groups, bool]:
        """The groups whose members Slack has confirmed, and whether that is all of them."""
        groups: dict[str, frozenset[str]] = {}
        is_all = True
        for name, policy in self._config.current.policies.items():
            roster = self._people.roster(name)
            is_all &= roster.is_known
            # Whoever joins the channel sees its cards, and without a channel a new approver is sent them.
            left_out = (EVERYONE_IN_CHANNEL, *(() if policy.channel else policy.people))
            for group, members in roster.groups.items() if roster.is_known else ():
                if group not in left_out:
                    groups[group] = groups[group] | members if group in groups else members
        return groups, is_all

    def _follow(self, groups: Groups, is_all: bool, session: Session) -> bool:
        joined: dict[str, str] = {}
        for name, members in sorted(groups.items()):
            if members != (before := self._seen.get(name)):
                joined |= dict.fromkeys(group_members.follow(session, name, before, members), name)
        if is_all:
            group_members.keep_only(session, groups.keys())
        for person, name in joined.items():
            jobs.put(session, person, TellWhatIsOpen(person, "joined", name), self._clock(), rank=1)
        return bool(joined)

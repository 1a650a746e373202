"""Changes who has which right while a run goes on, and records when each change began and had settled."""

import asyncio
import time
from collections.abc import Callable, Collection, Coroutine
from itertools import cycle

import hitl
from bot.runtime.background import wait_for
from chaos.history import Change, Subject
from chaos.rig import Rig
from chaos.workspace import LEAVERS, STAND_IN, TRAVELLER, VERSIONS, channel_of, group_id

# How long somebody may still approve after leaving a group, if Slack's event about it arrived.
_LEAVING_SECONDS = 10
_RELOAD_PAUSE, _LEAVING_PAUSE, _ABSENCE_SECONDS, _ARCHIVED_SECONDS = 6, 5, 4, 5


class Changes:
    def __init__(self, rig: Rig, log: list[Change]) -> None:
        self._rig = rig
        self._log = log
        self._versions, self._leavers = cycle(reversed(VERSIONS)), iter(LEAVERS)
        self._stopping = asyncio.Event()

    def start(self, group: asyncio.TaskGroup, policies: Collection[str]) -> None:
        """Makes the changes that bear on these policies, until `stop`."""
        self._stopping.clear()
        loops: dict[Callable[[], Coroutine[None, None, None]], set[str]] = {
            self._reload: {"shifts", "ruled"},
            self._leave_the_group: {"oncall"},
            self._travel: {"covered"},
            self._archive: {"archived"},
        }
        for loop, affected in loops.items():
            if affected.intersection(policies):
                group.create_task(loop())

    def stop(self) -> None:
        """A change that is under way is finished, so that the replicas end with one config."""
        self._stopping.set()

    async def _reload(self) -> None:
        # After an earlier reload, cases first get some time under the config that it brought.
        pause = _RELOAD_PAUSE if any(each.subject == "config" for each in self._log) else 0
        while not await wait_for(self._stopping, pause):
            version, pause = next(self._versions), _RELOAD_PAUSE
            change = self._begin("config", version)
            self._rig.write_config(version)
            while (await self._rig.hitl("reload", "--timeout", "10"))[0]:
                self._rig.fault_counts["reloads that failed"] += 1
                await self._rig.wait_for_ok("/healthz")
            change.settled_at = time.time()

    async def _leave_the_group(self) -> None:
        for person in self._leavers:
            change = self._begin("left", person)
            if (await self._rig.slack.admin.change_members(group_id("oncall"), remove=[person])).ok:
                change.settled_at = time.time() + _LEAVING_SECONDS
            if await wait_for(self._stopping, _LEAVING_PAUSE):
                return

    async def _travel(self) -> None:
        for is_away, server in zip(cycle([True, False]), cycle(self._rig.servers)):
            change = self._begin("away", is_away)
            async with hitl.AsyncClient(server.url, self._rig.tokens[TRAVELLER], patience=180) as client:
                await (client.away("1d", stand_in=STAND_IN) if is_away else client.back())
            change.settled_at = time.time()
            if await wait_for(self._stopping, _ABSENCE_SECONDS):
                return

    async def _archive(self) -> None:
        """Cards are posted while the channel is open, and fall due once it is archived."""
        channel = self._rig.slack.channels[channel_of("archived")]
        while not await wait_for(self._stopping, _ARCHIVED_SECONDS / 2):
            for channel.archived in (True, False):
                change = self._begin("archived", channel.archived)
                change.settled_at = change.began_at
                await asyncio.sleep(_ARCHIVED_SECONDS if channel.archived else 0)

    def _begin(self, subject: Subject, value: str | bool) -> Change:
        self._log.append(change := Change(subject, value, time.time()))
        return change

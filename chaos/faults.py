"""Injects faults in rounds.

Each round kills a server, and may also disturb Slack, freeze a server or restart PostgreSQL.
The last rounds use signed HTTP in place of sockets.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, nullcontext, suppress
from functools import partial
from itertools import cycle
from random import Random
from typing import Any, TypeVar

from chaos.history import Change
from chaos.rig import Rig, Server, restart_postgres
from chaos.workspace import LEAD, group_id

T = TypeVar("T")
Fault = Callable[[], Awaitable[None]]
_FREQUENT_METHODS = ("chat.postMessage", "chat.update")
_RARE_METHODS = ("conversations.replies", "conversations.history", "views.open")
_LOOKUPS = ("usergroups.list", "usergroups.users.list", "conversations.members", "users.info")
LOOKUP_ERROR = "service_unavailable"
# Slack's second and third retries come after one and five minutes.
_HASTENED_RETRIES = (0, 4, 20)
# Durations of faults, in seconds. A long one exceeds the ten seconds after which a call times out, or a
# replica counts as gone.
_SHORT, _LONG = 2, 12


def _shuffled_cycle(random: Random, items: Sequence[T]) -> Iterator[T]:
    """Cycles through the items in a random order, so that even a short run uses each of them."""
    return cycle(random.sample(items, len(items)))


class FaultInjector:
    def __init__(self, rig: Rig, random: Random, changes: list[Change]) -> None:
        self._rig = rig
        self._changes = changes
        self._lookups_fail = False
        self._slack = rig.slack
        self._random = random
        # The lengths of rounds, in seconds. Timers stop while the bot is down, so some rounds must be long
        # enough for the policies' timers to fire.
        self._round_lengths = _shuffled_cycle(random, [2, 2, 3, 3, 4, 5, 9])
        self._targets = _shuffled_cycle(random, rig.servers)
        self._slack_faults: Iterator[tuple[Fault, ...]] = cycle(
            [
                (self._drop_sockets, partial(self._slow_down, 0.3)),
                (partial(self._mute_sockets, _SHORT), self._fail_lookups),
                (self._refresh_sockets,),
                (partial(self._slow_down, _LONG),),
                (self._drop_sockets,),
                (self._fail_lookups,),
                (partial(self._slow_down, _SHORT),),
                (partial(self._mute_sockets, _LONG),),
                (),
            ]
        )
        self._process_faults: Iterator[Fault | None] = cycle(
            [
                partial(self._restart_postgres, 0),
                partial(self._freeze, _SHORT),
                None,
                partial(self._freeze, _LONG),
                partial(self._restart_postgres, _SHORT),
                None,
                None,
                partial(self._restart_postgres, 0),
                None,
                None,
                partial(self._restart_postgres, _LONG),
            ]
        )

    def next_round_seconds(self) -> float:
        return next(self._round_lengths)

    def fail_calls(self) -> None:
        """Slack answers 429, 500 or nothing, before or after doing what was asked."""
        random = self._random
        # Clear the faults that have not fired yet. They would pile up until a rare call never succeeded.
        self._slack.heal()
        for method in _LOOKUPS if self._lookups_fail else ():
            self._slack.fail(method, LOOKUP_ERROR, times=None)
        for method in (*_FREQUENT_METHODS, *_RARE_METHODS):
            faults: list[dict[str, Any]] = [
                {"status": 500, "after_effect": True},
                {"error": "drop", "after_effect": random.random() < 0.5},
                {"status": 429, "retry_after": random.choice([1, 30, 300])},
                {"status": 500},
            ]
            for fault in random.sample(faults, len(faults) if method in _FREQUENT_METHODS else 1):
                self._slack.fail(method, **fault)

    async def round(self, number: int, count: int, seconds: float) -> None:
        # Two thirds of the rounds use sockets, and every third of those has a dead one.
        move_to_http = number == count * 2 // 3
        dead_socket = number % 3 == 2 and not self._slack.request_url
        slack = asyncio.gather(
            *(self._after(self._random.uniform(0, seconds), each) for each in next(self._slack_faults))
        )

        async def processes() -> None:
            async with self.dead_socket() if dead_socket else nullcontext():
                await self._before_the_kill(seconds)
                if dead_socket:
                    await self._until_an_envelope_is_lost()
            if move_to_http:
                # The faults of sockets must have happened while there still are some.
                await slack
                await self._move_to_http()
            else:
                await self._kill(next(self._targets))

        await asyncio.gather(processes(), slack)

    @asynccontextmanager
    async def dead_socket(self) -> AsyncIterator[None]:
        """Slack counts a socket that is gone, and hands it its share of clicks and events."""
        self._slack.add_dead_socket()
        self._changes.append(Change("dead socket", True, now := time.time(), now))
        try:
            yield
        finally:
            self._slack.expire_dead_sockets()
            self._changes.append(Change("dead socket", False, now := time.time(), now))

    async def balance_load(self) -> None:
        """Over HTTP, Slack's calls go to each server in turn that has just passed its health check."""
        for server in cycle(self._rig.servers):
            if self._slack.request_url and await server.responds("/healthz"):
                self._slack.request_url = f"{server.url}/slack/events"
            await asyncio.sleep(0.2)

    async def _until_an_envelope_is_lost(self) -> None:
        """On a slow machine the servers may have had no socket while the dead one was there."""
        while not self._slack.lost_envelopes:
            await self._slack.open_home(LEAD)
            await asyncio.sleep(0.1)

    async def _move_to_http(self) -> None:
        rig, slack = self._rig, self._slack
        await rig.wait_for_ok("/healthz")
        del rig.environment["SLACK_APP_TOKEN"]
        rig.environment["SLACK_SIGNING_SECRET"] = slack.signing_secret
        slack.request_url, slack.retry_delays = f"{rig.servers[0].url}/slack/events", _HASTENED_RETRIES
        self._changes.append(Change("http", True, now := time.time(), now))
        await asyncio.gather(*map(self._kill, rig.servers))

    async def _kill(self, server: Server) -> None:
        await server.kill()
        await server.wait_for_ok("/readyz")

    async def _before_the_kill(self, seconds: float) -> None:
        await asyncio.sleep(seconds / 2)
        if process_fault := next(self._process_faults):
            await process_fault()
        await asyncio.sleep(seconds / 2)

    async def _after(self, seconds: float, fault: Fault) -> None:
        await asyncio.sleep(seconds)
        await self._slack.until(lambda: self._slack.connections or self._slack.request_url, 120)
        await fault()

    async def _restart_postgres(self, down_seconds: float) -> None:
        if self._rig.postgres and await restart_postgres(self._rig.postgres, down_seconds):
            self._rig.fault_counts["PostgreSQL restarts"] += 1

    async def _freeze(self, seconds: float) -> None:
        await next(self._targets).freeze(seconds)

    async def _fail_lookups(self) -> None:
        """An event about a group makes the servers look it up while Slack refuses to say who is in it."""
        self._lookups_fail = True
        self.fail_calls()
        while not (await self._slack.admin.change_group(group_id("oncall"))).ok:
            await asyncio.sleep(0.5)
        await asyncio.sleep(_SHORT)
        self._lookups_fail = False
        self.fail_calls()

    async def _drop_sockets(self) -> None:
        self._rig.fault_counts["sockets dropped"] += self._slack.connections
        await self._slack.drop_sockets()

    async def _refresh_sockets(self) -> None:
        self._rig.fault_counts["sockets refreshed"] += self._slack.connections
        await self._slack.refresh_sockets()

    async def _mute_sockets(self, seconds: float) -> None:
        self._rig.fault_counts["sockets muted"] += self._slack.connections
        self._slack.mute_sockets = True
        await asyncio.sleep(seconds)
        self._slack.mute_sockets = False

    async def _slow_down(self, latency: float) -> None:
        before, self._slack.latency = len(self._slack.calls), latency
        await asyncio.sleep(1.5)
        with suppress(TimeoutError):
            # On a slow machine the servers may have made no call yet.
            await self._slack.until(lambda: len(self._slack.calls) > before, 15)
        self._slack.latency = 0
        self._rig.fault_counts["calls that Slack answered late"] += len(self._slack.calls) - before

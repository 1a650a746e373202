"""Injects faults in rounds.

Each round kills a server, and may also disturb Slack, freeze a server or restart PostgreSQL.
"""

import asyncio
from collections.abc import Awaitable, Callable, Iterator, Sequence
from functools import partial
from itertools import cycle
from random import Random
from typing import Any, TypeVar

from chaos.rig import Rig, restart_postgres

T = TypeVar("T")
Fault = Callable[[], Awaitable[None]]
_FREQUENT_METHODS = ("chat.postMessage", "chat.update")
_RARE_METHODS = ("conversations.replies", "conversations.history", "views.open")
# Durations of faults, in seconds. A long one exceeds the ten seconds after which a call times out, or a
# replica counts as gone.
_SHORT, _LONG = 2, 12


def _shuffled_cycle(random: Random, items: Sequence[T]) -> Iterator[T]:
    """Cycles through the items in a random order, so that even a short run uses each of them."""
    return cycle(random.sample(items, len(items)))


class FaultInjector:
    def __init__(self, rig: Rig, random: Random) -> None:
        self._rig = rig
        self._slack = rig.slack
        self._random = random
        # The lengths of rounds, in seconds. Timers stop while the bot is down, so some rounds must be long
        # enough for the policies' timers to fire.
        self._round_lengths = _shuffled_cycle(random, [2, 2, 3, 3, 4, 5, 9])
        self._targets = _shuffled_cycle(random, rig.servers)
        self._slack_faults: Iterator[tuple[Fault, ...]] = cycle(
            [
                (self._drop_sockets, partial(self._slow_down, 0.3)),
                (partial(self._mute_sockets, _SHORT),),
                (self._refresh_sockets,),
                (partial(self._slow_down, _LONG),),
                (self._drop_sockets,),
                (),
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
        for method in (*_FREQUENT_METHODS, *_RARE_METHODS):
            faults: list[dict[str, Any]] = [
                {"status": 500, "after_effect": True},
                {"error": "drop", "after_effect": random.random() < 0.5},
                {"status": 429, "retry_after": random.choice([1, 30, 300])},
                {"status": 500},
            ]
            for fault in random.sample(faults, len(faults) if method in _FREQUENT_METHODS else 1):
                self._slack.fail(method, **fault)

    async def round(self, seconds: float) -> None:
        slack = [self._after(self._random.uniform(0, seconds), each) for each in next(self._slack_faults)]
        await asyncio.gather(self._kill_a_server(seconds), *slack)

    async def _kill_a_server(self, seconds: float) -> None:
        await asyncio.sleep(seconds / 2)
        if process_fault := next(self._process_faults):
            await process_fault()
        await asyncio.sleep(seconds / 2)
        server = next(self._targets)
        await server.kill()
        await server.wait_for_ok("/readyz")

    async def _after(self, seconds: float, fault: Fault) -> None:
        await asyncio.sleep(seconds)
        await self._slack.until(lambda: self._slack.connections, 120)
        await fault()

    async def _restart_postgres(self, down_seconds: float) -> None:
        if self._rig.postgres and await restart_postgres(self._rig.postgres, down_seconds):
            self._rig.fault_counts["PostgreSQL restarts"] += 1

    async def _freeze(self, seconds: float) -> None:
        await next(self._targets).freeze(seconds)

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
        self._slack.latency = 0
        self._rig.fault_counts["calls that Slack answered late"] += len(self._slack.calls) - before

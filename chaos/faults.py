"""The faults. Each round has one kill, some trouble with Slack, and now and then something worse."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator, Sequence
from functools import partial
from itertools import cycle
from random import Random
from typing import Any, TypeVar

from chaos.rig import Rig

T = TypeVar("T")
Fault = Callable[[], Awaitable[None]]
_FREQUENT = ("chat.postMessage", "chat.update")
_RARE = ("conversations.replies", "conversations.history", "views.open")
# The long ones pass the ten seconds after which a call is given up, or a replica counts as gone.
_SHORT, _LONG = 2, 12


def _in_turn(random: Random, items: Sequence[T]) -> Iterator[T]:
    """Unlike a fresh draw, it brings each within the first few rounds."""
    return cycle(random.sample(items, len(items)))


class Havoc:
    def __init__(self, rig: Rig, random: Random) -> None:
        self._rig = rig
        self._slack = rig.slack
        self._random = random
        # Time is given back after each break, so the policies' timers need some long stretches without one.
        self._stretches = _in_turn(random, [2, 2, 3, 3, 4, 5, 9])
        self._victims = _in_turn(random, rig.servers)
        self._troubles: Iterator[tuple[Fault, ...]] = cycle(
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
        self._worse: Iterator[Fault | None] = cycle(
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

    def next_stretch(self) -> float:
        return next(self._stretches)

    def fail_calls(self) -> None:
        """Slack answers 429, 500 or nothing, before or after doing what was asked."""
        random = self._random
        # What has not struck by now would pile up, until a rare call never worked.
        self._slack.heal()
        for method in (*_FREQUENT, *_RARE):
            faults: list[dict[str, Any]] = [
                {"status": 500, "after_effect": True},
                {"error": "drop", "after_effect": random.random() < 0.5},
                {"status": 429, "retry_after": random.choice([1, 30, 300])},
                {"status": 500},
            ]
            for fault in random.sample(faults, len(faults) if method in _FREQUENT else 1):
                self._slack.fail(method, **fault)

    async def round(self, seconds: float) -> None:
        slack = [self._after(self._random.uniform(0, seconds), each) for each in next(self._troubles)]
        await asyncio.gather(self._strike(seconds), *slack)

    async def _strike(self, seconds: float) -> None:
        await asyncio.sleep(seconds / 2)
        if worse := next(self._worse):
            await worse()
        await asyncio.sleep(seconds / 2)
        victim = next(self._victims)
        await victim.kill()
        await victim.until("/readyz")

    async def _after(self, seconds: float, trouble: Fault) -> None:
        await asyncio.sleep(seconds)
        await self._slack.until(lambda: self._slack.connections, 120)
        await trouble()

    async def _restart_postgres(self, away_for: float) -> None:
        if self._rig.postgres:
            self._rig.did["PostgreSQL restarts"] += await self._rig.postgres.restart(away_for)

    async def _freeze(self, seconds: float) -> None:
        await next(self._victims).freeze(seconds)

    async def _drop_sockets(self) -> None:
        self._rig.did["sockets dropped"] += self._slack.connections
        await self._slack.drop_sockets()

    async def _refresh_sockets(self) -> None:
        self._rig.did["sockets refreshed"] += self._slack.connections
        await self._slack.refresh_sockets()

    async def _mute_sockets(self, seconds: float) -> None:
        self._rig.did["sockets muted"] += self._slack.connections
        self._slack.mute_sockets = True
        await asyncio.sleep(seconds)
        self._slack.mute_sockets = False

    async def _slow_down(self, latency: float) -> None:
        before, self._slack.latency = len(self._slack.calls), latency
        await asyncio.sleep(1.5)
        self._slack.latency = 0
        self._rig.did["calls that Slack answered late"] += len(self._slack.calls) - before

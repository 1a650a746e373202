"""Has the dashboard's insights worked out in another process, one period at a time, and keeps the results.

A thread would hold the GIL for minutes on a long history, and slow every call.
"""

import asyncio
import logging
import os
import pickle
import sys
from contextlib import suppress
from dataclasses import dataclass, field

from bot.config.provider import ConfigProvider
from bot.runtime.background import Background
from bot.runtime.clock import Clock
from engine.config.root import Config
from engine.hours.calendar import DAY
from engine.insights.model import Insights

log = logging.getLogger(__name__)
KEEP_SECONDS = 300
_RETRY_SECONDS = 30
# A result is also kept this many times as long as it took, so that viewers cannot keep a core busy.
_REST_FACTOR = 10


@dataclass
class Computation:
    config: Config
    percent: int = 0
    # None until it has ended, and after a failure.
    insights: Insights | None = None
    ended: asyncio.Event = field(default_factory=asyncio.Event)
    keep_until: float = 0


class InsightsRunner:
    def __init__(self, database_url: str, config: ConfigProvider, clock: Clock) -> None:
        self.background = Background()
        self._database_url = database_url
        self._config = config
        self._clock = clock
        self._by_days: dict[int, Computation] = {}
        self._turn = asyncio.Lock()

    def of_last(self, days: int, renew: bool) -> Computation:
        """It covers every policy, and is shared by all viewers. With `renew`, an old one is replaced."""
        known = self._by_days.get(days)
        if known is None or (renew and self._is_old(known)):
            known = self._by_days[days] = Computation(self._config.current)
            self.background.spawn(self._run(known, days))
        return known

    def _is_old(self, known: Computation) -> bool:
        has_other_config = known.config.version != self._config.current.version
        return known.ended.is_set() and (has_other_config or self._clock() >= known.keep_until)

    async def _run(self, computation: Computation, days: int) -> None:
        async with self._turn:
            began = self._clock()
            try:
                computation.insights = await self._in_a_process(computation, began, began - days * DAY)
            finally:
                now, least = self._clock(), KEEP_SECONDS if computation.insights else _RETRY_SECONDS
                computation.keep_until = now + max(least, _REST_FACTOR * (now - began))
                computation.ended.set()

    async def _in_a_process(self, computation: Computation, now: float, since: float) -> Insights | None:
        # The URL may hold a password, so it goes through the pipe, where no list of processes shows it.
        job = pickle.dumps((self._database_url, computation.config, now, since))
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "bot.insights.worker"),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        )
        assert process.stdin and process.stdout
        try:
            process.stdin.write(job)
            process.stdin.close()
            while line := (await process.stdout.readline()).strip():
                computation.percent = int(line)
            result = await process.stdout.read()
            if code := await process.wait():
                log.error("the process that works out insights ended with the code %d", code)
                return None
            insights: Insights = await asyncio.to_thread(pickle.loads, result)
            return insights
        finally:
            with suppress(ProcessLookupError):
                process.kill()
            await process.wait()

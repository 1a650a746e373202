"""One run: requests in rounds of faults, then calm, then what everybody saw."""

import asyncio
import time
from collections import Counter
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from math import inf
from pathlib import Path
from random import Random

import hitl
from bot.runtime.background import Background
from chaos.callers import Caller, read_back
from chaos.faults import Havoc
from chaos.history import Case, History
from chaos.people import People
from chaos.rig import CALLER, Rig, rigged
from chaos.slack_observer import Watcher
from chaos.workspace import APPROVERS, POLICIES, TIMEOUT

_MAX_AT_ONCE = 400
_MAX_BACKLOG_SECONDS = 40
_READERS = 16
_FAIL_CALLS_EVERY = 40
_LAST_STRETCH = 6
_SLACKS_ANSWERS = {"ratelimited": "429", "internal_error": "500", "drop": "nothing"}


@dataclass(frozen=True)
class Plan:
    database: str
    requests: int
    kills: int
    seed: int
    plant: str | None = None
    # How long one request may take, and the cards after the last of them.
    patience: float = 180


async def run(plan: Plan, folder: Path) -> tuple[History, Counter[str]]:
    """What was seen, and which faults happened."""
    async with rigged(folder, plan.database == "postgresql", plan.plant) as rig, AsyncExitStack() as stack:
        clients = [
            await stack.enter_async_context(hitl.AsyncClient(server.url, rig.tokens[CALLER], plan.patience))
            for server in rig.servers
        ]
        play, watching = _Play(plan, rig, clients), Background()
        stack.push_async_callback(watching.stop)
        watching.spawn(play.watcher.watch())
        await play.rounds()
        await play.look_back()
        for call in rig.slack.calls:
            if answer := _SLACKS_ANSWERS.get(call.error or ""):
                rig.did[f"calls that Slack answered with {answer}"] += 1
        return play.history, rig.did


class _Play:
    def __init__(self, plan: Plan, rig: Rig, clients: list[hitl.AsyncClient]) -> None:
        self._plan = plan
        self._rig = rig
        self._clients = clients
        self._room = asyncio.Semaphore(_MAX_AT_ONCE)
        # When each case that is still going began.
        self._begun: dict[int, float] = {}
        self.history = History()
        self.watcher = Watcher(rig.slack)
        self._people = People(rig, self.watcher)

    async def rounds(self) -> None:
        """One for each kill, and a last one without."""
        plan, havoc = self._plan, Havoc(self._rig, Random(self._plan.seed))
        count = plan.kills + 1
        async with asyncio.TaskGroup() as cases:
            for round in range(count):
                numbers = range(plan.requests * round // count, plan.requests * (round + 1) // count)
                seconds = havoc.next_stretch() if round < plan.kills else _LAST_STRETCH
                faults = cases.create_task(havoc.round(seconds) if round < plan.kills else asyncio.sleep(0))
                began = time.monotonic()
                for before, number in enumerate(numbers):
                    # The last few come after the kill.
                    await asyncio.sleep(began + 1.1 * seconds * before / len(numbers) - time.monotonic())
                    await self._room.acquire()
                    if number % _FAIL_CALLS_EVERY == 0:
                        havoc.fail_calls()
                    cases.create_task(self._case(number))
                await faults
                # On a slow machine the faults could come faster than the servers recover, for ever.
                # The last round starts with no backlog, so that timers are raced there if nowhere else.
                await self._catch_up(_LAST_STRETCH if round == plan.kills - 1 else _MAX_BACKLOG_SECONDS)
            self._rig.slack.heal()

    async def look_back(self) -> None:
        rig, history = self._rig, self.history
        await rig.until_ready()
        unread = iter(history.cases)

        async def read() -> None:
            for case in unread:
                await read_back(case, self._clients[case.number % len(self._clients)])

        await asyncio.gather(*(read() for _ in range(_READERS)))
        give_up = time.monotonic() + self._plan.patience
        live = [each.live for cards in self.watcher.cards.values() for each in cards]
        while (live := [card for card in live if card.buttons]) and time.monotonic() < give_up:
            await asyncio.sleep(0.25)
        history.verified = await rig.verify_audit_log()
        self.watcher.record(history)

    async def _catch_up(self, to_within: float) -> None:
        while time.monotonic() - min(self._begun.values(), default=inf) > to_within:
            await asyncio.sleep(0.25)

    async def _case(self, number: int) -> None:
        # A generator of its own, so that what it does depends on the seed and not on who ran first.
        random = Random(f"{self._plan.seed}:{number}")
        case = Case(
            number,
            random.choice(list(POLICIES)),
            requested_by=random.choice(APPROVERS) if random.random() < 0.15 else None,
            timeout=round(random.uniform(0.5, 2 * TIMEOUT), 2) if random.random() < 0.2 else None,
        )
        self.history.cases.append(case)
        self._begun[number] = time.monotonic()
        caller = Caller(case, random, self._clients)
        with suppress(TimeoutError):
            async with asyncio.timeout(self._plan.patience), asyncio.TaskGroup() as parts:
                asking = parts.create_task(caller.play())
                parts.create_task(self._people.play(case, random, asking.done))
        del self._begun[number]
        self._room.release()

"""One chaos run: makes requests during rounds of faults, and then collects the history."""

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
from chaos.faults import FaultInjector
from chaos.history import Case, History
from chaos.people import People
from chaos.rig import CALLER, Rig, start_rig
from chaos.slack_observer import SlackObserver
from chaos.workspace import APPROVERS, POLICIES, TIMEOUT

_MAX_AT_ONCE = 400
_MAX_BACKLOG_SECONDS = 40
_READERS = 16
_FAIL_CALLS_EVERY = 40
_LAST_ROUND_SECONDS = 6
_SLACK_FAILURES = {"ratelimited": "429", "internal_error": "500", "drop": "nothing"}


@dataclass(frozen=True)
class Plan:
    database: str
    requests: int
    kills: int
    seed: int
    bug: str | None = None
    # The time limit, in seconds, for one request, and for the cards to close after the last request.
    patience: float = 180


async def run(plan: Plan, folder: Path) -> tuple[History, Counter[str]]:
    """Returns the history, and how often each fault happened."""
    async with start_rig(folder, plan.database == "postgresql", plan.bug) as rig, AsyncExitStack() as stack:
        clients = [
            await stack.enter_async_context(hitl.AsyncClient(server.url, rig.tokens[CALLER], plan.patience))
            for server in rig.servers
        ]
        runner, background = _Run(plan, rig, clients), Background()
        stack.push_async_callback(background.stop)
        background.spawn(runner.observer.watch())
        await runner.rounds()
        await runner.collect_history()
        for call in rig.slack.calls:
            if answer := _SLACK_FAILURES.get(call.error or ""):
                rig.fault_counts[f"calls that Slack answered with {answer}"] += 1
        return runner.history, rig.fault_counts


class _Run:
    def __init__(self, plan: Plan, rig: Rig, clients: list[hitl.AsyncClient]) -> None:
        self._plan = plan
        self._rig = rig
        self._clients = clients
        self._slots = asyncio.Semaphore(_MAX_AT_ONCE)
        # The start time of each unfinished case.
        self._started_at: dict[int, float] = {}
        self.history = History()
        self.observer = SlackObserver(rig.slack)
        self._people = People(rig, self.observer)

    async def rounds(self) -> None:
        """Runs one round for each kill, and a last round without a kill."""
        plan, injector = self._plan, FaultInjector(self._rig, Random(self._plan.seed))
        count = plan.kills + 1
        async with asyncio.TaskGroup() as cases:
            for round in range(count):
                numbers = range(plan.requests * round // count, plan.requests * (round + 1) // count)
                seconds = injector.next_round_seconds() if round < plan.kills else _LAST_ROUND_SECONDS
                faults = cases.create_task(
                    injector.round(seconds) if round < plan.kills else asyncio.sleep(0)
                )
                began = time.monotonic()
                for position, number in enumerate(numbers):
                    # Requests are spread over slightly more than the round, so the last few follow the kill.
                    await asyncio.sleep(began + 1.1 * seconds * position / len(numbers) - time.monotonic())
                    await self._slots.acquire()
                    if number % _FAIL_CALLS_EVERY == 0:
                        injector.fail_calls()
                    cases.create_task(self._case(number))
                await faults
                # Wait for old requests to finish, or on a slow machine the servers might never recover. The
                # last round starts with no backlog, so that at least its answers can race the timers.
                await self._catch_up(_LAST_ROUND_SECONDS if round == plan.kills - 1 else _MAX_BACKLOG_SECONDS)
            self._rig.slack.heal()

    async def collect_history(self) -> None:
        rig, history = self._rig, self.history
        await rig.until_ready()
        unread = iter(history.cases)

        async def read() -> None:
            for case in unread:
                await read_back(case, self._clients[case.number % len(self._clients)])

        await asyncio.gather(*(read() for _ in range(_READERS)))
        give_up = time.monotonic() + self._plan.patience
        live = [each.live for cards in self.observer.cards.values() for each in cards]
        while (live := [card for card in live if card.buttons]) and time.monotonic() < give_up:
            await asyncio.sleep(0.25)
        history.verified = await rig.verify_audit_log()
        self.observer.record(history)

    async def _catch_up(self, max_age: float) -> None:
        while time.monotonic() - min(self._started_at.values(), default=inf) > max_age:
            await asyncio.sleep(0.25)

    async def _case(self, number: int) -> None:
        # Each case has its own random generator, so that it depends on the seed and not on scheduling.
        random = Random(f"{self._plan.seed}:{number}")
        case = Case(
            number,
            random.choice(list(POLICIES)),
            requested_by=random.choice(APPROVERS) if random.random() < 0.15 else None,
            timeout=round(random.uniform(0.5, 2 * TIMEOUT), 2) if random.random() < 0.2 else None,
        )
        self.history.cases.append(case)
        self._started_at[number] = time.monotonic()
        caller = Caller(case, random, self._clients)
        with suppress(TimeoutError):
            async with asyncio.timeout(self._plan.patience), asyncio.TaskGroup() as parts:
                asking = parts.create_task(caller.play())
                parts.create_task(self._people.play(case, random, asking.done))
        del self._started_at[number]
        self._slots.release()

"""One chaos run: makes requests during rounds of faults, and then collects the history."""

import asyncio
import itertools
import time
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, nullcontext, suppress
from math import inf
from pathlib import Path
from random import Random

import hitl
from bot.runtime.background import Background
from chaos import coverage
from chaos.changes import Changes
from chaos.checks import Promise, check
from chaos.faults import LOOKUP_ERROR, FaultInjector
from chaos.history import History, Tree
from chaos.injected_bugs import BUGS
from chaos.observers.slack import SlackObserver
from chaos.plan import Plan
from chaos.rig import CALLER, SERVICE, Rig, start_rig
from chaos.workload.agents import BUDGET, WORKERS, Agent, Supervisors
from chaos.workload.callers import Caller, new_case, read_back
from chaos.workload.people import People
from chaos.workspace import POLICIES

_MAX_AT_ONCE = 400
_MAX_BACKLOG_SECONDS = 40
_READERS = 16
_FAIL_CALLS_EVERY = 40
_CALM_CASES = 100
_MAX_EXTRA_ROUNDS = 4
_SLACK_FAILURES = {
    "ratelimited": "calls that Slack answered with 429",
    "internal_error": "calls that Slack answered with 500",
    "drop": "calls that Slack answered with nothing",
    "is_archived": "calls to an archived channel",
    LOOKUP_ERROR: "look-ups that failed",
}
# The servers may still be on their way to keeping these when the last caller has its answer.
_KEPT_LATER = (Promise.CARDS, Promise.MESSAGES, Promise.WEBHOOKS)


async def run(plan: Plan, folder: Path) -> tuple[History, Counter[str]]:
    """Returns the history, and how often each fault happened."""
    async with start_rig(folder, plan.database == "postgresql", plan.bug) as rig, AsyncExitStack() as stack:

        async def clients_of(name: str) -> list[hitl.AsyncClient]:
            clients = (hitl.AsyncClient(each.url, rig.tokens[name], plan.patience) for each in rig.servers)
            return [await stack.enter_async_context(client) for client in clients]

        runner = _Run(plan, rig, await clients_of(CALLER), await clients_of(SERVICE))
        stack.push_async_callback(runner.people.close)
        background = Background()
        stack.push_async_callback(background.stop)
        background.spawn(runner.observer.watch())
        background.spawn(runner.injector.balance_load())
        async with runner.injector.dead_socket() if plan.dead_socket else nullcontext():
            await runner.play()
        await runner.collect_history()
        return runner.history, rig.fault_counts


class _Run:
    def __init__(
        self, plan: Plan, rig: Rig, clients: list[hitl.AsyncClient], services: list[hitl.AsyncClient]
    ) -> None:
        self._plan = plan
        self._rig = rig
        self._clients = clients
        self._services = services
        self._slots = asyncio.Semaphore(_MAX_AT_ONCE)
        # The start time of each unfinished case.
        self._started_at: dict[int, float] = {}
        self.history = History()
        self.observer = SlackObserver(rig.slack)
        self._numbers = itertools.count()
        self._changes = Changes(rig, self.history.changes)
        self.people = People(rig, self.observer)
        self.injector = FaultInjector(rig, Random(plan.seed), self.history.changes)

    async def play(self) -> None:
        """Runs one round for each kill, and a calm round, which is repeated while coverage is lacking."""
        plan, injector = self._plan, self.injector
        calm = min(_CALM_CASES, plan.cases // 3) if plan.kills else plan.cases
        async with self._changing() as cases:
            for round in range(plan.kills):
                count = (plan.cases - calm + round) // plan.kills
                seconds = injector.next_round_seconds()
                await asyncio.gather(
                    injector.round(round, plan.kills, seconds), self._start(cases, count, seconds)
                )
                # Wait for old cases to finish, or on a slow machine the servers might never recover. The
                # calm round starts with little backlog, so that at least its answers can race the timers.
                await self._catch_up(plan.calm_seconds if round == plan.kills - 1 else _MAX_BACKLOG_SECONDS)
            await self._start(cases, calm, plan.calm_seconds)
        await self._read_back()
        for _ in range(_MAX_EXTRA_ROUNDS):
            if self._has_seen_enough():
                return
            async with self._changing() as cases:
                await self._start(cases, calm, plan.calm_seconds)
            await self._read_back()

    def _has_seen_enough(self) -> bool:
        """Whether a race comes about is a matter of chance, and so is whether a bug shows."""
        self._record_observations()
        if self._plan.bug:
            return bool(BUGS[self._plan.bug].found_in(check(self.history)))
        return not any(coverage.missing_from_the_workload(self.history, self._rig.fault_counts))

    @asynccontextmanager
    async def _changing(self) -> AsyncIterator[asyncio.TaskGroup]:
        """People's rights change until the block ends. It then waits for the cases that it has started."""
        async with asyncio.TaskGroup() as cases:
            self._changes.start(cases, self._plan.policies)
            yield cases
            self._changes.stop()
            self._rig.slack.heal()

    async def _start(self, cases: asyncio.TaskGroup, count: int, seconds: float) -> None:
        began = time.monotonic()
        for position in range(count):
            # Cases are spread over slightly more than the round, so the last few follow the kill.
            await asyncio.sleep(began + 1.1 * seconds * position / count - time.monotonic())
            await self._slots.acquire()
            if (number := next(self._numbers)) % _FAIL_CALLS_EVERY == 0:
                self.injector.fail_calls()
            cases.create_task(self._case(number))

    async def _read_back(self) -> None:
        await self._rig.wait_for_ok("/healthz")
        unread = (case for case in self.history.cases if case.stored is None)

        async def read() -> None:
            for case in unread:
                await read_back(case, self._clients[case.number % len(self._clients)])

        await asyncio.gather(*(read() for _ in range(_READERS)))

    async def collect_history(self) -> None:
        rig, history = self._rig, self.history
        for tree in history.trees:
            if tree.id:
                tree.stored_cost = (await self._clients[0].task_status(tree.id))["cost"]
        give_up = time.monotonic() + self._plan.settling
        while time.monotonic() < give_up:
            self._record_observations()
            if not any(each.promise in _KEPT_LATER for each in check(history)):
                break
            await asyncio.sleep(1)
        history.verified = await rig.hitl("audit", "verify")
        self._record_observations()

    def _record_observations(self) -> None:
        history, webhooks = self.history, self._rig.webhooks
        self.observer.record(history)
        slack, counts = self._rig.slack, self._rig.fault_counts
        for error, name in _SLACK_FAILURES.items():
            counts[name] = sum(call.error == error for call in slack.calls)
        counts["envelopes that a dead socket took"] = len(slack.lost_envelopes)
        counts["webhooks answered with 500"] = webhooks.failures
        history.bad_webhooks = webhooks.unverified
        for case in history.cases:
            case.webhooks = [status for id in case.ids for status in webhooks.statuses[id]]

    async def _catch_up(self, max_age: float) -> None:
        while time.monotonic() - min(self._started_at.values(), default=inf) > max_age:
            await asyncio.sleep(0.25)

    async def _case(self, number: int) -> None:
        # Each case has its own random generator, so that it depends on the seed and not on scheduling.
        random = Random(f"{self._plan.seed}:{number}")
        weights = [POLICIES[name].weight for name in self._plan.policies]
        policy = random.choices(self._plan.policies, weights)[0]
        self._started_at[number] = time.monotonic()
        with suppress(TimeoutError):
            async with asyncio.timeout(self._plan.patience), asyncio.TaskGroup() as parts:
                if policy == "agents":
                    self.history.trees.append(tree := Tree(number, BUDGET, WORKERS))
                    working = parts.create_task(Agent(tree, random, self._clients).play())
                    await Supervisors(self._rig, self.observer, tree, random, working.done).play()
                else:
                    self.history.cases.append(case := new_case(number, policy, random))
                    asking = parts.create_task(Caller(case, random, self._clients, self._services).play())
                    await self.people.play(case, random, asking.done)
        del self._started_at[number]
        self._slots.release()

"""Simulated agents, whose sub-tasks spend one budget, and the people who steer them."""

import asyncio
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from random import Random

import hitl
from chaos.history import Act, Iteration, Raise, Tree
from chaos.observers.slack import SlackObserver, title_of
from chaos.rig import Rig
from chaos.workload.people import reply, until
from chaos.workspace import APPROVERS, OUTSIDERS
from hitl.tasks import AsyncTask

BUDGET, WORKERS = 4, 3
_ITERATIONS, _ITERATION_SECONDS = 4, 0.3
_RAISE_BY = 5


class Agent:
    """`clients` has a client for each server."""

    def __init__(self, tree: Tree, random: Random, clients: Sequence[hitl.AsyncClient]) -> None:
        self._tree = tree
        self._clients = random.choices(clients, k=tree.workers + 1)

    async def play(self) -> None:
        tree, (client, *others) = self._tree, self._clients
        limits = {"budget": tree.budget, "halt_at": 1}
        try:
            async with client.task(title_of(tree.number), policy="agents", limits=limits) as root:
                tree.id = root.id
                async with root.subtask("A part") as part, asyncio.TaskGroup() as workers:
                    # One worker is a level further down than the others.
                    for position, each in enumerate(others):
                        workers.create_task(self._work(each, root if position else part))
                tree.words += [each.text for each in (await root.poll()).instructions]
        except* hitl.HitlError as errors:
            tree.error = str(errors.exceptions[0])
        else:
            tree.error = None

    async def _work(self, client: hitl.AsyncClient, parent: AsyncTask) -> None:
        asked_at = time.time()
        async with client.task("A worker", policy="agents", parent=parent.id) as task:
            for _ in range(_ITERATIONS):
                self._tree.iterations.append(Iteration(asked_at, time.time()))
                await asyncio.sleep(_ITERATION_SECONDS)
                asked_at = time.time()
                await task.report(cost=1)


class Supervisors:
    """They raise the budget when asked, pause the task once, and write in its thread."""

    def __init__(
        self, rig: Rig, observer: SlackObserver, tree: Tree, random: Random, is_over: Callable[[], bool]
    ) -> None:
        self._rig = rig
        self._observer = observer
        self._tree = tree
        self._random = random
        self._is_over = is_over

    async def play(self) -> None:
        await asyncio.gather(self._raise_limits(), self._pause(), self._write())

    async def _raise_limits(self) -> None:
        tree, random = self._tree, self._random
        cards, answered = self._observer.cards[tree.number], set[str]()
        while await until(lambda: cards and cards[-1].id not in answered, self._is_over):
            id, limit = cards[-1].id, len(tree.iterations) + _RAISE_BY
            for who in (random.choice(OUTSIDERS), random.choice(APPROVERS)):
                # Sub-tasks that were not held would have time to spend.
                await asyncio.sleep(random.uniform(0.2, 0.8))
                tree.raises.append(Raise(who, time.time(), limit))
                async with self._client_of(who) as client:
                    with suppress(hitl.Refused):
                        await client.decide(id, "raise_limit", values={"limit": limit})
                        answered.add(id)

    async def _pause(self) -> None:
        tree, after = self._tree, self._random.uniform(0, 1.5)
        await until(lambda: tree.id, self._is_over)
        await asyncio.sleep(after)
        async with self._client_of(self._random.choice(APPROVERS)) as client:
            with suppress(hitl.Refused):
                await client.steer(tree.id or "", "pause")
                paused_at = time.time()
                await asyncio.sleep(3 * _ITERATION_SECONDS)
                tree.pauses.append((paused_at, time.time()))
                await client.steer(tree.id or "", "resume")

    async def _write(self) -> None:
        tree, random, cards = self._tree, self._random, self._observer.task_cards
        if not await until(lambda: tree.number in cards, self._is_over):
            return
        for who in (random.choice(OUTSIDERS), *random.sample(APPROVERS, 3)):
            await asyncio.sleep(random.uniform(0, 2.5))
            tree.replies.append(act := Act(who, "reply", "modify", time.time(), f"{who} has advice"))
            await reply(self._rig.slack, act, cards[tree.number])

    def _client_of(self, person: str) -> hitl.AsyncClient:
        server = self._random.choice(self._rig.servers)
        return hitl.AsyncClient(server.url, self._rig.tokens[person], patience=180)

"""Programs that ask, through the real SDK."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from random import Random

import hitl
from chaos.history import Act, Case, View, Wait
from chaos.slack_observer import title_of
from chaos.workspace import TIMEOUT
from hitl._http.request_calls import Fields


async def through_the_api(act: Act, call: Awaitable[hitl.Decision]) -> None:
    with suppress(hitl.Unreachable):
        try:
            act.view, act.result = View.of((await call).request), "accepted"
        except hitl.Refused:
            act.result = "refused"
        act.answered_at = time.time()


class Caller:
    """Of one case. `clients` has one for each server."""

    def __init__(self, case: Case, random: Random, clients: Sequence[hitl.AsyncClient]) -> None:
        self._case = case
        self._title = title_of(case.number)
        self._first, self._second = random.choice(clients), random.choice(clients)
        self._cancels_after = random.uniform(0, TIMEOUT)
        self._play = random.choices(
            [self._ask_without_a_key, self._ask, self._ask_twice, self._claim_as_rivals, self._cancel],
            weights=[3, 2, 2, 2, 1],
        )[0]
        self._fields = Fields(
            policy=case.policy,
            args={"number": case.number},
            # Silence approves only what is known to be harmless.
            facts={"risk": "low"},
            requested_by=case.requested_by,
            timeout=case.timeout,
            key=f"case:{case.number}",
        )

    async def play(self) -> None:
        self._case.asked_at = time.time()
        await self._play()

    async def _ask_without_a_key(self) -> None:
        del self._fields["key"]
        await self._ask()

    async def _ask(self) -> None:
        await self._waiting(self._asking, self._first)

    async def _ask_twice(self) -> None:
        await asyncio.gather(self._ask(), self._waiting(self._asking, self._second))

    async def _claim_as_rivals(self) -> None:
        clients = (self._first, self._second, self._second)
        await asyncio.gather(*(self._waiting(self._step_by_step, client) for client in clients))

    async def _cancel(self) -> None:
        waiting = asyncio.ensure_future(self._waiting(self._step_by_step, self._first))
        await asyncio.sleep(self._cancels_after)
        for id in sorted(self._case.ids):
            self._case.acts.append(act := Act("caller", "api", "cancel", time.time(), "No longer needed."))
            await through_the_api(act, self._second.cancel(id, act.text))
        await waiting

    async def _asking(self, client: hitl.AsyncClient) -> hitl.Decision:
        return await client.ask(self._title, progress=self._note, **self._fields)

    async def _step_by_step(self, client: hitl.AsyncClient) -> hitl.Decision:
        self._note(created := await client.create(self._title, **self._fields))
        decision = await client.wait(created.id)
        return await client.claim(created.id) if decision.status == "approved" else decision

    async def _waiting(
        self, way: Callable[[hitl.AsyncClient], Awaitable[hitl.Decision]], client: hitl.AsyncClient
    ) -> None:
        self._case.waits.append(wait := Wait())
        try:
            decision = await way(client)
        except hitl.HitlError as error:
            wait.error = str(error)
        else:
            wait.yes, wait.error = bool(decision), decision.error
            if decision.request:
                self._note(decision)
                wait.view = View.of(decision.request)

    def _note(self, decision: hitl.Decision) -> None:
        self._case.ids.add(decision.id)
        self._case.acknowledged_at = self._case.acknowledged_at or time.time()


async def read_back(case: Case, client: hitl.AsyncClient) -> None:
    with suppress(hitl.Refused):
        for id in sorted(case.ids):
            case.stored = View.of((await client.get(id)).request)
            events = await client.events(id)
            case.events = [event["type"] for event in events]
            case.put_off = {event["actor"]["id"] for event in events if event.get("code") == "unavailable"}

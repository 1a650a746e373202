"""Simulated callers, which ask through the real SDK."""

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


async def record_api_call(act: Act, call: Awaitable[hitl.Decision]) -> None:
    with suppress(hitl.Unreachable):
        try:
            act.view, act.result = View.of((await call).request), "accepted"
        except hitl.Refused:
            act.result = "refused"
        act.answered_at = time.time()


class Caller:
    """Makes the calls of one case. `clients` has a client for each server."""

    def __init__(self, case: Case, random: Random, clients: Sequence[hitl.AsyncClient]) -> None:
        self._case = case
        self._title = title_of(case.number)
        self._first, self._second = random.choice(clients), random.choice(clients)
        self._cancels_after = random.uniform(0, TIMEOUT)
        self._scenario = random.choices(
            [self._ask_without_a_key, self._ask, self._ask_twice, self._race_to_claim, self._cancel],
            weights=[3, 2, 2, 2, 1],
        )[0]
        self._fields = Fields(
            policy=case.policy,
            args={"number": case.number},
            # A timeout approves only a request that is marked as low risk.
            facts={"risk": "low"},
            requested_by=case.requested_by,
            timeout=case.timeout,
            key=f"case:{case.number}",
        )

    async def play(self) -> None:
        self._case.asked_at = time.time()
        await self._scenario()

    async def _ask_without_a_key(self) -> None:
        del self._fields["key"]
        await self._ask()

    async def _ask(self) -> None:
        await self._record_wait(self._call_ask, self._first)

    async def _ask_twice(self) -> None:
        await asyncio.gather(self._ask(), self._record_wait(self._call_ask, self._second))

    async def _race_to_claim(self) -> None:
        clients = (self._first, self._second, self._second)
        await asyncio.gather(*(self._record_wait(self._create_wait_and_claim, client) for client in clients))

    async def _cancel(self) -> None:
        waiting = asyncio.ensure_future(self._record_wait(self._create_wait_and_claim, self._first))
        await asyncio.sleep(self._cancels_after)
        for id in sorted(self._case.ids):
            self._case.acts.append(act := Act("caller", "api", "cancel", time.time(), "No longer needed."))
            await record_api_call(act, self._second.cancel(id, act.text))
        await waiting

    async def _call_ask(self, client: hitl.AsyncClient) -> hitl.Decision:
        return await client.ask(self._title, progress=self._record_acknowledgement, **self._fields)

    async def _create_wait_and_claim(self, client: hitl.AsyncClient) -> hitl.Decision:
        self._record_acknowledgement(created := await client.create(self._title, **self._fields))
        decision = await client.wait(created.id)
        return await client.claim(created.id) if decision.status == "approved" else decision

    async def _record_wait(
        self, call: Callable[[hitl.AsyncClient], Awaitable[hitl.Decision]], client: hitl.AsyncClient
    ) -> None:
        self._case.waits.append(wait := Wait())
        try:
            decision = await call(client)
        except hitl.HitlError as error:
            wait.error = str(error)
        else:
            wait.yes, wait.error = bool(decision), decision.error
            if decision.request:
                self._record_acknowledgement(decision)
                wait.view = View.of(decision.request)

    def _record_acknowledgement(self, decision: hitl.Decision) -> None:
        self._case.ids.add(decision.id)
        self._case.acknowledged_at = self._case.acknowledged_at or time.time()


async def read_back(case: Case, client: hitl.AsyncClient) -> None:
    with suppress(hitl.Refused):
        for id in sorted(case.ids):
            case.stored = View.of((await client.get(id)).request)
            events = await client.events(id)
            case.events = [event["type"] for event in events]
            case.put_off = {event["actor"]["id"] for event in events if event.get("code") == "unavailable"}

"""Simulated callers, which ask through the real SDK."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from random import Random

import hitl
from chaos.history import Act, Case, Redemption, View, Wait
from chaos.observers.slack import title_of
from chaos.workspace import APPROVERS, SMALL_REFUND, TIMEOUT
from hitl._http.request_calls import Fields

_CASES_IN_A_RUN = 150


def new_case(number: int, policy: str, random: Random) -> Case:
    case = Case(
        number,
        policy,
        requested_by=random.choice(APPROVERS) if random.random() < 0.15 else None,
        timeout=round(random.uniform(0.5, 2 * TIMEOUT), 2) if random.random() < 0.2 else None,
    )
    if policy == "ruled":
        case.tool = random.choices(["refund", "read", "payout"], weights=[5, 3, 2])[0]
        case.amount = random.choice([20, 30, SMALL_REFUND, SMALL_REFUND + 1])
    elif policy == "granted":
        case.tool = random.choices(["deploy", "restart"], weights=[5, 1])[0]
        case.workflow_id = (
            f"{random.choices(['main', 'other'], weights=[5, 1])[0]}-{number // _CASES_IN_A_RUN}"
        )
    return case


async def record_api_call(act: Act, call: Awaitable[hitl.Decision]) -> None:
    with suppress(hitl.Unreachable):
        try:
            act.view, act.result = View.of((await call).request), "accepted"
        except hitl.Refused:
            act.result = "refused"
        act.answered_at = time.time()


class Caller:
    """Makes the calls of one case. `clients` and `services` each have a client for each server."""

    def __init__(
        self,
        case: Case,
        random: Random,
        clients: Sequence[hitl.AsyncClient],
        services: Sequence[hitl.AsyncClient],
    ) -> None:
        self._services = random.choices(services, k=3)
        self._args = {"number": case.number, "amount": case.amount}
        self._case = case
        self._title = title_of(case.number)
        self._first, self._second = random.choice(clients), random.choice(clients)
        self._cancels_after = random.uniform(0, TIMEOUT)
        self._scenario = random.choices(
            [
                self._ask_without_a_key,
                self._ask,
                self._ask_twice,
                self._race_to_claim,
                self._redeem,
                self._cancel,
            ],
            weights=[3, 2, 2, 2, 2, 1],
        )[0]
        self._fields = Fields(
            policy=case.policy,
            tool=case.tool,
            args=self._args,
            workflow_id=case.workflow_id,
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

    async def _redeem(self) -> None:
        await self._record_wait(self._leave_to_services, self._first)

    async def _leave_to_services(self, client: hitl.AsyncClient) -> hitl.Decision:
        """One service is told other args, and then two race. The caller claims what they leave."""
        decision = await client.ask(
            self._title, claim=False, progress=self._record_acknowledgement, **self._fields
        )

        async def redeem(service: hitl.AsyncClient, altered: bool = False) -> None:
            args = self._args | {"amount": self._case.amount + altered}
            redeemed = await service.redeem(decision.id, self._case.tool, args)
            self._case.redemptions.append(Redemption(altered, bool(redeemed)))

        misled, *rivals = self._services
        await redeem(misled, altered=True)
        await asyncio.gather(*map(redeem, rivals))
        return await client.claim(decision.id) if decision.status == "approved" else decision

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
                wait.words = [decision.comment or "", *(each["text"] for each in decision.feedback)]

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
            case.refused = {event["actor"]["id"] for event in events if event["type"] == "refused"}

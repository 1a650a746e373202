"""Stages, questions and redemption, each on a small and a large input."""

import asyncio
from collections.abc import AsyncIterator
from functools import partial

import hitl
from benchmarks.features import Timing
from benchmarks.measures import LOGS, median_ms
from benchmarks.rig import APPROVER, Rig, channel_of, policy_of, rig
from benchmarks.screens import as_the_approver


async def timings() -> AsyncIterator[Timing]:
    for places in (2, 25):
        async for timing in _stage(places):
            yield timing
    async with (
        rig() as ready,
        hitl.AsyncClient(ready.url, ready.caller_token) as caller,
        hitl.AsyncClient(ready.url, ready.person_token) as person,
    ):
        for part in (_questions, _redemptions):
            async for timing in part(ready, caller, person):
                yield timing


async def _stage(places: int) -> AsyncIterator[Timing]:
    """Each place takes one person more than the last, so a later voter moves the earlier ones along."""
    people = [APPROVER, *(f"U0M{number}" for number in range(1, places))]
    stage = {"name": "review", "needs": [{"from": people[: number + 1]} for number in range(places)]}
    async with (
        rig(members=places, stages=[stage]) as ready,
        hitl.AsyncClient(ready.url, ready.caller_token) as caller,
        hitl.AsyncClient(ready.url, ready.person_token) as person,
        as_the_approver(ready) as browse,
    ):
        slack, name = ready.slack, f"A stage of {places} places"
        ask = partial(caller.create, "Deploy?", policy=policy_of(0))
        id = (await ask()).id
        (card,) = await slack.until(lambda: slack.messages(channel_of(0)))
        voters = people[1:]
        clicks = await median_ms(lambda: slack.click(voters.pop(), card, "Approve"), len(voters))
        yield f"{name}: a vote by click", clicks
        yield f"{name}: in the dashboard", await median_ms(partial(browse, f"/requests/{id}"), 9)
        if (await person.decide(id, "approve")).status != "approved":
            raise RuntimeError("the votes did not fill the stage")
        made = []

        async def create() -> None:
            made.append((await ask()).id)

        yield f"{name}: `create`", await median_ms(create, 21)
        yield f"{name}: a vote over HTTP", await median_ms(lambda: person.decide(made.pop(), "approve"), 21)


async def _questions(_: Rig, caller: hitl.AsyncClient, person: hitl.AsyncClient) -> AsyncIterator[Timing]:
    heard = asyncio.Queue[str]()

    async def answer(question: hitl.Question) -> str:
        heard.put_nowait(question.text)
        return "No, it is a new one."

    async def put(id: str, number: int) -> None:
        await person.question(id, f"Is it the same as number {number}?")
        await heard.get()

    waiting = asyncio.create_task(caller.ask("Refund?", policy=policy_of(1), on_question=answer))
    while not (pending := await person.pending()):
        await asyncio.sleep(0.01)
    numbers = iter(range(9))
    yield (
        "A question, until the caller's handler has it",
        await median_ms(lambda: put(pending[0].id, next(numbers)), 9),
    )
    await person.decide(pending[0].id, "reject", "Enough.")
    await waiting


async def _redemptions(
    ready: Rig, caller: hitl.AsyncClient, person: hitl.AsyncClient
) -> AsyncIterator[Timing]:
    async def redeem(service: hitl.AsyncClient, ids: list[str], args: dict[str, str]) -> None:
        if not await service.redeem(ids.pop(), "refund", args):
            raise RuntimeError("an approval was not redeemed")

    async with hitl.AsyncClient(ready.url, ready.redeem_token) as service:
        for size, args in (("small", {"order": "42"}), ("1 MB of", {"log": LOGS})):
            ask = partial(caller.create, "Refund?", policy=policy_of(2), tool="refund", args=args)
            ids = [(await ask()).id for _ in range(9)]
            for id in ids:
                await person.decide(id, "approve")
            yield f"`redeem` with {size} args", await median_ms(partial(redeem, service, ids, args), len(ids))

"""Starting a supervised task, for the tests of detectors, answers and checkpoints."""

import asyncio
from contextlib import asynccontextmanager, suppress

import hitl


@asynccontextmanager
async def started(world, policy=None, **fields):
    await world.start(**policy or {})
    task = await world.client.task("Add payments", **fields).__aenter__()
    await world.settle()
    yield task
    with suppress(hitl.Aborted):
        await task.__aexit__(None, None, None)


async def raised_by(world, call):
    """The call, still waiting, and the card that it raised."""
    waiting = asyncio.ensure_future(call)
    card = await world.next_card(len(world.cards()) + 1)
    assert not waiting.done()
    return waiting, card


async def raw_task(world, **body):
    id = (await world.http("POST", "/v1/tasks", json={"title": "Add payments", **body}))[1]["id"]

    async def report(**figures):
        return (await world.http("POST", f"/v1/tasks/{id}/reports", json=figures))[1]

    return id, report

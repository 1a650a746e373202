"""An agent's calls in one run, and answering them with grants."""

from tests.support.world import ANA

GRANTS = {"max": "8h"}
ROOT = "/home/dev/shop"


def workspace(cwd=ROOT, root=ROOT, **paths):
    return {"root": root, "cwd": cwd, "paths": paths}


def bash(command, **fields):
    return {
        "tool": "Bash",
        "args": {"command": command},
        "workflow_id": "run-1",
        "workspace": workspace(),
        **fields,
    }


def refund(amount, **fields):
    return {"tool": "refund", "args": {"amount": amount}, "workflow_id": "run-1", **fields}


async def allow_similar(world, call, person=ANA, **values):
    """The id of the request, and its card."""
    id, card = await world.ask(**call)
    await world.click(person, card, "Allow similar")
    await world.submit(person, values=values)
    assert await world.status(id) == "approved"
    return id, card


async def refuse_similar(world, call, scope, person=ANA):
    id, card = await world.ask(**call)
    await world.click(person, card, "Reject")
    await world.submit(person, "Not in this run.", values={"scope": scope})
    return id, card


async def source_of(world, call, client=None):
    """What decided it at once, or None if people are asked."""
    return (await (client or world.client).create("Again?", **call)).source


def grant_of(request_id):
    return "grant:grt_" + request_id.removeprefix("req_")

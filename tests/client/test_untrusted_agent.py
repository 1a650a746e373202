"""The example payments service and the guide's `fetch` version, against an agent that misbehaves."""

import asyncio
import json
import re

from aiohttp.test_utils import TestClient, TestServer

from devserver.environment import clean_environment
from examples.payments_service import payments_app
from tests.support.databases import program
from tests.support.paths import ROOT
from tests.support.world import ANA, finish

REFUND = {"order": "42", "cents": 8000}
ANYTHING_GOES = {"approvers": [ANA], "rules": [{"name": "all", "tool": "*", "then": "allow"}]}


def ids_that_are_paths(id):
    return ["", "..", f"../requests/{id}", f"{id}/redeem?", f"{id}/redeem#", f"{id}\n", "req_\x00"]


async def test_a_misbehaving_agent_moves_no_money_and_an_honest_one_does(world):
    await world.start(policies={"sandbox": ANYTHING_GOES})
    agent = world.client_for(world.make_token("agent", policies=("default", "sandbox")))
    paid = []
    app = payments_app(world.client_for(world.make_token("payments", redeems=("default",))), paid)
    async with TestClient(TestServer(app)) as payments:

        async def refund(approval, **changes):
            response = await payments.post("/refunds", json={"approval": approval, **REFUND, **changes})
            return (await response.json()).get("error", "paid")

        asking = asyncio.create_task(agent.ask("Refund order 42?", tool="refund", args=REFUND, claim=False))
        card = await world.next_card()
        (pending,) = await agent.pending()
        assert await refund("req_madeup") == "not_found"
        assert await refund(pending.id) == "not_approved"

        await world.click(ANA, card, "Approve")
        id = (await asking).id
        assert await refund(id, cents=800_000) == "mismatch"
        assert await refund(id, order="43") == "mismatch"
        assert {await refund(each) for each in ids_that_are_paths(id)} == {"not_found"}
        elsewhere = await agent.ask("Refund?", tool="refund", args=REFUND, policy="sandbox", claim=False)
        assert elsewhere and await refund(elsewhere.id) == "not_found"
        assert paid == []

        assert await refund(id) == "paid"
        assert await refund(id) == "spent"
        assert paid == [REFUND | {"approval": id, "source": "person", "by": [ANA]}]


async def test_the_guides_fetch_version_redeems_once_and_throws_on_anything_else(world):
    await world.start()
    id, card = await world.ask(tool="refund", args=REFUND)
    await world.click(ANA, card, "Approve")
    (code,) = re.findall(r"```js\n(.*?)```", (ROOT / "docs/guides/untrusted-agent.md").read_text(), re.DOTALL)
    bad_ids = [*ids_that_are_paths(id), [id], None]
    calls = [[each, "refund", REFUND] for each in bad_ids]
    calls += [
        [id, "refund", REFUND | {"cents": 1}],
        *[[id, "refund", REFUND, "n"]] * 2,
        [id, "refund", REFUND],
    ]
    script = world.folder / "redeem.mjs"
    script.write_text(f"""{code}
        for (const call of {json.dumps(calls)}) {{
          console.log(await redeem(...call).then((r) => r.votes[0], (e) => e.message.split(":")[0]));
        }}""")
    token = world.make_token("payments", redeems=("default",))
    node = await asyncio.create_subprocess_exec(
        program("node"),
        script,
        env=clean_environment(HITL_URL=world.url, HITL_TOKEN=token),
        **dict.fromkeys(("stdin", "stdout", "stderr"), asyncio.subprocess.PIPE),
    )
    ran = await finish(node)
    assert ran.out.split() == [*["not_found"] * len(bad_ids), "mismatch", ANA, ANA, "spent"], ran.err

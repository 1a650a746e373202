import asyncio
import json
from collections import Counter

import pytest

import hitl
from devserver.ports import free_port
from devserver.process import FAST_HITL
from tests.support.world import ANA, BEN, CHANNEL, LEE

REQUESTS = 500
POLICY = {"channel": CHANNEL, "approvers": [ANA, BEN], "escalate": [{"after": 1, "to": [LEE]}]}


@pytest.mark.only_on("postgresql")
async def test_two_replicas_end_500_requests_once_each_though_one_is_killed_midway(world, host):
    host.configure(json.dumps({"policies": {"default": POLICY}}))
    ports = [free_port(), free_port()]
    doomed, _ = await asyncio.gather(
        *(host.serve(module=FAST_HITL, **host.slack_settings, HITL_PORT=str(port)) for port in ports)
    )
    clients = [hitl.AsyncClient(f"http://127.0.0.1:{port}", world.token, patience=1) for port in ports]
    ended = []

    async def on_either(number, call):
        """As through a load balancer."""
        for client in (clients[number % 2 or doomed.returncode is not None], *[clients[1]] * 20):
            try:
                return await call(client)
            except hitl.Unreachable:
                continue
        raise AssertionError("neither replica answers")

    def cards_by_id(messages):
        found = {}
        for card in world.cards(messages):
            found.setdefault(card.blocks[0]["block_id"].partition(":")[0], []).append(card)
        return found

    async def one(number, room):
        async with room:
            id = (await on_either(number, lambda client: client.create("Deploy?", key=str(number)))).id
            while id not in dms:
                await asyncio.sleep(0.1)
            # A click that dies with its replica shows an error in Slack, and people click again.
            while (await on_either(number + 1, lambda client: client.get(id))).is_open:
                clicks = [(LEE, dms[id][0]), (ANA, world.card_of(id))]
                await asyncio.gather(
                    *(world.slack.click(who, card, "Approve") for who, card in clicks if card.buttons),
                    return_exceptions=True,
                )
            assert await on_either(number, lambda client: client.claim(id, nonce=str(number)))
            ended.append(id)
            if len(ended) == REQUESTS // 2:
                doomed.kill()

    room, dms = asyncio.Semaphore(125), {}
    everything = asyncio.gather(*(one(number, room) for number in range(REQUESTS)))
    while not (await asyncio.wait([everything], timeout=0.1))[0]:
        dms = cards_by_id(world.slack.dms(LEE))
    await everything
    for client in clients:
        await client.close()
    while world.sql("SELECT 1 FROM outbox LIMIT 1"):
        await asyncio.sleep(0.1)

    assert doomed.returncode == -9
    once_each = dict.fromkeys(ended, 1)
    assert len(once_each) == REQUESTS
    for type in ("created", "escalated", "decided", "claimed"):
        assert (
            Counter(id for (id,) in world.sql("SELECT chain FROM events WHERE type = ?", type)) == once_each
        )
    for messages in (world.slack.dms(LEE), world.slack.messages(CHANNEL)):
        assert {id: len(cards) for id, cards in cards_by_id(messages).items()} == once_each
        assert all("Approved by" in card.visible_text for card in world.cards(messages))

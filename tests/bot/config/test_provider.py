import pytest

import hitl
from engine.config.root import Config
from tests.support.world import ANA, BEN, CAL, CHANNEL


async def replace(world, **config):
    world.server.services.config.replace(Config.model_validate(config))
    await world.advance(0)


async def test_rights_on_an_open_request_follow_a_replaced_config(world):
    await world.start()
    id, card = await world.ask()
    await replace(world, policies={"default": {"channel": "#approvals", "approvers": [CAL]}})
    await world.click(ANA, card, "Approve")
    assert await world.status(id) == "pending"
    await world.click(CAL, world.card_of(id), "Approve")
    assert await world.status(id) == "approved"


async def test_the_members_of_a_policys_old_channel_lose_their_rights_at_once(world):
    world.slack.add_channel("C0OTHER", "other", members=[BEN])
    await world.start(approvers="channel")
    moved = Config.model_validate({"policies": {"default": {"channel": "#other", "approvers": "channel"}}})
    world.server.services.config.replace(moved)
    assert world.server.directory.roster("default").approvers == frozenset()
    await world.slack.until(lambda: world.server.directory.roster("default").approvers == {BEN})
    await world.ask()
    assert (len(world.cards(world.slack.messages("C0OTHER"))), world.slack.messages(CHANNEL)) == (1, [])


async def test_token_limits_and_metrics_follow_a_replaced_config(world):
    await world.start()
    await world.ask()
    policy = {"channel": "#approvals", "approvers": [ANA]}
    await replace(world, policies={"default": policy, "new": policy}, token_limits={"open_requests": 1})
    with pytest.raises(hitl.HitlError, match="cap of 1 open"):
        await world.client_for(world.token, patience=0.1).create("Another?")
    async with world.session.get(world.url + "/metrics") as response:
        assert 'hitl_escalations_total{reason="stuck",task_type="new"} 0.0' in await response.text()

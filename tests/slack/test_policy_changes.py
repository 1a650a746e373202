"""An open request under a policy that has changed."""

from tests.world import ANA, BEN, CAL


async def test_an_open_request_needs_the_highest_quorum_that_its_card_has_shown(world):
    await world.start(quorum=2, approvers=[ANA, BEN, CAL])
    id, card = await world.ask()
    await world.restart(quorum=1)
    await world.click(ANA, card, "Approve")
    assert (await world.status(id), "Approvals: 1 of 2" in card.visible_text) == ("pending", True)
    await world.restart(quorum=3)
    assert "Approvals: 1 of 3" in card.visible_text
    await world.restart(quorum=1)
    await world.click(BEN, card, "Approve")
    assert await world.status(id) == "pending"
    await world.click(CAL, card, "Approve")
    assert await world.status(id) == "approved"


async def test_a_card_stops_promising_approval_when_the_policy_does(world):
    await world.start(timeout={"after": "1h", "action": "approve"})
    id, card = await world.ask()
    await world.restart(timeout={"after": "1h", "action": "pause"})
    assert ("Approved automatically" in card.visible_text, "Pauses" in card.visible_text) == (False, True)
    await world.restart(timeout={"after": "1h", "action": "approve"})
    await world.advance(3600)
    assert await world.status(id) == "paused"

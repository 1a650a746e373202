"""An open request under a policy that has changed."""

import pytest

import hitl
from tests.support.world import ANA, BEN, CAL, ESCALATE, LEE, MAX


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


async def test_rights_follow_who_was_really_escalated_to_while_the_policy_names_them(world):
    await world.start(escalate=ESCALATE)
    ids = [(await world.ask())[0] for _ in range(2)]
    await world.advance(1800)
    await world.restart(escalate=[{"after": "10m", "to": [MAX]}, *ESCALATE])
    with pytest.raises(hitl.Refused):
        await world.as_person(MAX).decide(ids[0], "approve")
    assert "Nothing is waiting" in (await world.command(MAX, "pending")).visible_text
    assert "2 requests" in (await world.command(LEE, "pending")).visible_text
    assert await world.as_person(LEE).decide(ids[0], "approve")
    await world.restart(escalate=[{"after": "30m", "to": [MAX]}])
    for lead in (LEE, MAX):
        with pytest.raises(hitl.Refused):
            await world.as_person(lead).decide(ids[1], "approve")


async def test_a_step_added_before_the_escalation_does_not_take_the_place_of_the_old_one(world):
    await world.start(escalate=ESCALATE)
    await world.ask()
    await world.restart(escalate=[{"after": "10m", "to": [MAX]}, *ESCALATE])
    await world.advance(1800)
    assert (len(world.slack.dms(LEE)), len(world.slack.dms(MAX))) == (1, 1)


async def test_whoever_joins_a_group_that_it_was_escalated_to_may_decide(world):
    world.slack.add_group("S0ONCALL", "oncall", [LEE])
    await world.start(escalate=[{"after": "30m", "to": "@oncall"}])
    id, _ = await world.ask()
    await world.advance(1800)
    world.slack.add_group("S0ONCALL", "oncall", [MAX])
    await world.advance(120)
    assert "Nothing is waiting" in (await world.command(LEE, "pending")).visible_text
    await world.click(MAX, await world.command(MAX, "pending"), "Approve")
    assert await world.status(id) == "approved"

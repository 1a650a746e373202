import pytest

import hitl
from tests.support.world import ANA, BEN, CAL, CHANNEL, LEE

GUEST, ROBOT, OUTSIDER = "U0GUEST", "U0ROBOT", "U0OUTSIDER"


def add_strangers(slack):
    slack.add_user(GUEST, "Guest", guest=True)
    slack.add_user(ROBOT, "Robot", bot=True)
    slack.add_user(OUTSIDER, "Outsider", external=True)
    slack.channels[CHANNEL].members |= {GUEST, ROBOT, OUTSIDER}


@pytest.mark.parametrize(
    ("approvers", "ping"),
    [
        ([BEN], BEN),
        (["BEN@example.com"], BEN),
        (["@Release"], "S0REL"),
        (["S0REL"], "S0REL"),
        ("channel", "here"),
    ],
)
async def test_approvers_are_found_and_mentioned_however_they_are_named(world, approvers, ping):
    world.slack.page_size = 2
    world.slack.add_group("S0REL", "release", members=[BEN])
    await world.start(approvers=approvers)
    id, card = await world.ask()
    assert card.pings == {ping}
    await world.click(LEE, card, "Approve")
    assert await world.status(id) == "pending"
    world.slack.calls.clear()
    await world.click(BEN, card, "Approve")
    assert await world.status(id) == "approved"
    assert [call.method for call in world.slack.calls] == ["chat.update"]


@pytest.mark.parametrize("crowd", [0, 300])
async def test_guests_bots_and_outsiders_decide_only_when_named(world, crowd):
    add_strangers(world.slack)
    for number in range(crowd):
        world.slack.channels[CHANNEL].members.add(world.slack.add_user(f"U1{number:04}", f"p{number}").id)
    await world.start(approvers="channel")
    id, card = await world.ask()
    for stranger in (GUEST, ROBOT, OUTSIDER):
        await world.click(stranger, card, "Approve")
    assert await world.status(id) == "pending"
    assert world.calls("users.list") == []
    assert len(world.server.directory.roster("default").approvers) == 3 + crowd
    await world.restart(approvers=["channel", GUEST])
    await world.click(GUEST, card, "Approve")
    assert await world.status(id) == "approved"


async def test_somebody_removed_from_a_group_loses_the_right_even_with_a_modal_open(world):
    group = world.slack.add_group("S0REL", "release", members=[ANA, BEN])
    await world.start(approvers=["@release"])
    id, card = await world.ask()
    await world.click(BEN, card, "Reject")
    group.members.remove(BEN)
    await world.advance(120)
    await world.submit(BEN, "No")
    await world.click(BEN, card, "Approve")
    assert await world.status(id) == "pending"


async def test_a_deactivated_persons_token_stops_deciding(world):
    await world.start()
    id, _ = await world.ask()
    world.slack.users[BEN].deleted = True
    await world.advance(120)
    with pytest.raises(hitl.Refused, match="deactivated"):
        await world.as_person(BEN).decide(id, "approve")


async def test_a_group_that_cannot_be_read_is_trusted_for_two_minutes(world):
    world.slack.add_group("S0REL", "release", members=[BEN])
    await world.start(approvers=[ANA, "@release"])
    (early, first), (late, second) = await world.ask(), await world.ask()
    world.slack.fail("usergroups.list", "service_unavailable", times=None)
    await world.advance(119)
    await world.click(BEN, first, "Approve")
    await world.advance(1)
    await world.click(BEN, second, "Approve")
    assert (await world.status(early), await world.status(late)) == ("approved", "pending")
    assert "try again" in world.told(BEN)
    await world.click(ANA, second, "Approve")
    assert await world.status(late) == "approved"


async def test_the_policy_as_it_is_now_decides_for_older_requests_too(world):
    await world.start()
    id, card = await world.ask()
    await world.restart(approvers=[CAL])
    await world.click(ANA, card, "Approve")
    assert await world.status(id) == "pending"
    await world.click(CAL, card, "Approve")
    assert await world.status(id) == "approved"


@pytest.mark.parametrize(
    ("policy", "fields", "words"),
    [
        ({"approvers": [ANA]}, {"requested_by": ANA}, "requested_by cannot approve"),
        ({"approvers": ["gone@example.com"]}, {}, "0 of its approvers"),
        ({"quorum": 3}, {}, "needs 3"),
        ({}, {"requested_by": "nobody@example.com"}, "matches nobody"),
    ],
)
async def test_a_request_that_could_never_be_approved_is_refused_at_once(world, policy, fields, words):
    await world.start(**policy)
    status, body = await world.http("POST", "/v1/requests", json={"title": "Deploy?", **fields})
    assert status == 422
    assert words in body["error"]["message"]


async def test_a_request_made_before_slack_has_named_the_approvers_gets_its_card_afterwards(world):
    world.slack.fail("users.info", "service_unavailable", times=None)
    await world.start(timeout={"after": "1m", "action": "reject"})
    id, card = await world.ask()
    await world.advance(600)
    assert (card, await world.status(id)) == (None, "pending")
    world.slack.heal()
    await world.advance(10)
    assert world.card_of(id).notified == {ANA, BEN}


async def test_a_quorum_takes_different_people_and_one_rejection_ends_it(world):
    await world.start(quorum=2)
    (id, card), (other, opposed) = await world.ask(), await world.ask()
    for _ in range(2):
        await world.click(ANA, card, "Approve")
    assert await world.status(id) == "pending"
    assert "Approvals: 1 of 2 (@Ana)" in card.visible_text
    await world.click(BEN, card, "Approve")
    assert "Approved by @Ana, @Ben" in card.visible_text
    await world.click(ANA, opposed, "Approve")
    await world.answer(BEN, opposed, "Reject", "No")
    assert await world.status(other) == "rejected"


async def test_the_vote_of_somebody_who_has_lost_the_right_no_longer_counts(world):
    await world.start(quorum=2)
    id, card = await world.ask()
    await world.click(ANA, card, "Approve")
    await world.restart(approvers=[BEN, CAL])
    await world.click(BEN, card, "Approve")
    assert await world.status(id) == "pending"

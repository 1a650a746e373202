import pytest

from tests.bot.web.visitor import signed_in
from tests.support.world import ANA, BEN, CAL, LEE

STAGES = [
    {"name": "review", "needs": [{"from": "@security"}, {"from": "@infra"}]},
    {"name": "finance", "needs": [{"from": LEE}]},
]


@pytest.fixture
async def staged(world):
    world.slack.add_group("S0SECURITY", "security", [ANA, LEE])
    world.slack.add_group("S0INFRA", "infra", [BEN, CAL])
    world.slack.channels["C0APPROVALS"].members.add(LEE)
    await world.start(stages=STAGES)
    return world


async def waiting_for(world):
    lists = {each: await world.command(each, "pending") for each in (ANA, BEN, CAL, LEE)}
    return [person for person, answer in lists.items() if "Deploy?" in answer.visible_text]


async def test_an_approval_adds_no_control_to_the_card_that_could_move_the_others(staged):
    _, card = await staged.ask()

    def controls():
        return [
            each["action_id"]
            for block in card.blocks
            if block["type"] == "actions"
            for each in block["elements"]
        ]

    before = controls()
    await staged.click(BEN, card, "Approve")
    assert "Withdraw my vote" in card.buttons
    assert controls() == before == ["decide:approve", "decide:modify", "decide:reject", "more"]


async def test_each_stage_is_called_listed_and_shown_in_its_turn(staged):
    world = staged
    id, card = await world.ask()
    assert "<!subteam^S0INFRA>" in card.text
    assert LEE not in f"{card.text}{card.blocks}"
    assert "review: 0 of 2 · needs 1 from @security and 1 from @infra" in card.visible_text
    assert await waiting_for(world) == [ANA, BEN, CAL]

    await world.click(LEE, card, "Approve")
    assert "cannot be completed without you" in world.told(LEE)
    await world.answer(BEN, card, "Approve with note", "Capacity is <!channel> fine")
    assert "Capacity is" in card.visible_text
    assert "<!channel>" not in str(card.blocks)
    assert await waiting_for(world) == [ANA]
    await world.advance(900)
    assert f"<@{ANA}>: this still needs" in world.under(card)[-1].text

    await world.click(ANA, card, "Approve")
    assert f"<@{LEE}>: it is your turn" in world.under(card)[-1].text
    await world.restart()
    assert await waiting_for(world) == [LEE]
    await world.click(ANA, card, "Withdraw my vote")
    assert "review: 1 of 2" in card.visible_text
    await world.click(ANA, card, "Approve")
    await world.click(LEE, card, "Approve")

    opened = [each["stage"] for each in await world.events(id, "stage_opened")]
    assert opened == ["review", "finance", "review", "finance"]
    assert await world.status(id) == "approved"


async def test_the_dashboard_takes_a_note_and_withdraws_a_vote(staged):
    id, _ = await staged.ask()
    ben = await signed_in(staged, BEN)
    await ben.go(f"/requests/{id}")
    await ben.go(f"/requests/{id}", note="1")
    await ben.go(f"/requests/{id}", field0="Checked")
    assert "review: 1 of 2" in ben.words
    assert "Checked" in ben.words
    await ben.go(f"/requests/{id}", withdraw="1")
    assert "review: 0 of 2" in ben.words


async def test_require_reason_asks_for_a_note_on_the_card_and_in_bulk(world):
    await world.start(require_reason=True)
    ids, cards = zip(*[await world.ask(f"Deploy {number}?") for number in range(3)], strict=True)
    await world.answer(ANA, cards[0], "Approve", "Planned")
    await world.click(ANA, await world.command(ANA, "pending"), "Decide several")
    rest = {"For each request above with nothing chosen": "Approve"}
    await world.submit(ANA, values=rest)
    assert world.slack.modal(ANA).errors
    await world.submit(ANA, values=rest | {"Reason": "Routine"})
    assert [(await world.client.get(id)).comment for id in ids] == ["Planned", "Routine", "Routine"]


async def test_a_note_that_was_begun_before_an_edit_approves_nothing(world):
    await world.start()
    id, card = await world.ask(args={"amount": 5}, editable=["amount"])
    await world.click(ANA, card, "Approve with note")
    await world.as_person(BEN).edit(id, {"amount": 5000})
    await world.submit(ANA, "Small enough")
    assert "no longer what you saw" in world.slack.modal(ANA).visible_text
    assert await world.status(id) == "pending"


async def test_the_api_shows_stages_and_votes_and_the_cli_withdraws_one(staged):
    world = staged
    id, _ = await world.ask()
    token = world.make_token("cal", person=CAL)
    await world.client_for(token).decide(id, "approve", "Checked", stage="review")
    request = (await world.as_person(ANA).decide(id, "approve")).request
    assert [(each["status"], each["votes"]) for each in request["stages"]] == [
        ("complete", [CAL, ANA]),
        ("open", []),
    ]
    assert request["vote_records"][0]["note"] == "Checked"
    assert (await world.http("DELETE", f"/v1/requests/{id}/vote"))[0] == 403
    withdrawn = await world.cli("withdraw", id, HITL_TOKEN=token)
    assert f"review (open): 1 from @security and 1 from @infra; approved by {ANA}" in withdrawn.out

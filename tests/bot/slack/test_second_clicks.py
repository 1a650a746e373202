"""A click acts on what the person was looking at."""

import copy
import re

import pytest

from tests.support.world import ANA, BEN


async def open_list(world, where):
    listed = await world.command(ANA, "pending")
    if where == "home":
        await world.slack.open_home(ANA)
        await world.settle()
        return world.slack.home(ANA)
    if where == "modal":
        await world.client.create("Which?", options=list("ABCDEFGHIJKL"))
        await world.click(ANA, await world.command(ANA, "pending"), "Show")
        await world.click(ANA, world.slack.modal(ANA), "A")
        await world.click(ANA, world.slack.modal(ANA), "Back to the list")
        return world.slack.modal(ANA)
    return listed


@pytest.mark.parametrize(
    ("where", "kind", "label"),
    [("message", "approval", "Approve"), ("modal", "approval", "Approve"), ("home", "anomaly", "Halt")],
)
async def test_a_second_tap_on_a_list_that_has_moved_only_asks(world, where, kind, label):
    await world.start()
    (first, _), (second, _) = [await world.ask(f"Job {n}", kind=kind) for n in (1, 2)]
    listed = await open_list(world, where)
    await world.click(ANA, listed, label)
    assert "Job 1" in listed.visible_text.partition("1 request is")[0]
    row = next(n for n, block in enumerate(listed.blocks) if second in block["block_id"])
    for column in range(len(listed.blocks[row]["elements"])):
        await world.slack.tap(ANA, listed, (row, column))
        await world.settle()
        if world.slack.modal(ANA) not in (None, listed):
            await world.slack.close_modal(ANA)
    assert [await world.status(id) == "pending" for id in (first, second)] == [False, True]
    assert "Job 2" in listed.blocks[row]["elements"][0]["confirm"]["text"]["text"]


async def test_a_repeat_of_ones_own_answer_reads_as_success(world):
    await world.start(quorum=2)
    id, card = await world.ask()
    seen = copy.deepcopy(card)
    for user, words in [(ANA, "Your approval is recorded"), (BEN, "Approved by @Ana, @Ben")]:
        for _ in range(2):
            await world.click(user, seen, "Approve")
        assert words in world.told(user)
        assert "Not recorded" not in world.told(user) and "did not count" not in world.told(user)
    assert await world.events(id, "refused") == []


async def test_no_button_slides_into_the_place_of_pause(world):
    await world.start()
    id, card = await world.ask(kind="cost", facts={"spent": 9, "limit": 10})
    position = world.slack.position_of(card, "Pause")
    for _ in range(2):
        await world.slack.tap(ANA, card, position)
        await world.settle()
    assert await world.status(id) == "paused"


async def test_a_tap_just_after_a_colleagues_edit_asks_and_shows_the_edit(world):
    await world.start()
    id, card = await world.ask("Refund 80 EUR?", args={"amount": 80}, editable=["amount"])
    await world.as_person(BEN).edit(id, {"amount": 8000})
    await world.settle()
    assert (await world.slack.tap(ANA, card, world.slack.position_of(card, "Approve"))).ack is None
    assert "amount 80 → 8000" in str(
        [block.get("elements") for block in card.blocks if id in block["block_id"]]
    )


async def test_each_of_several_answers_has_its_own_words(world):
    await world.start()
    invoice, _ = await world.ask("Pay the invoice?")
    questions = [(await world.ask(f"Question {n}?", kind="question"))[0] for n in (1, 2)]
    await world.click(ANA, await world.command(ANA, "pending"), "Decide several")
    modal = world.slack.modal(ANA)
    menus = [block["block_id"] for block in modal.blocks if block.get("label", {}).get("text") == "Answer"]
    chosen = dict(zip(menus, ["Reject", "Answer", "Answer"], strict=True))
    await world.submit(ANA, values=chosen | {"Reason": "Wrong account"})
    assert len(modal.errors) == 3
    words = dict(zip([invoice, *questions], ["Wrong account", "Blue", "Tuesday"], strict=True))
    await world.submit(ANA, values=chosen | {f"words:{id}": text for id, text in words.items()})
    assert {id: (await world.client.get(id)).comment for id in words} == words


async def test_options_that_a_phone_may_cut_are_numbered(world):
    await world.start()
    labels = [f"Roll back the payments service in {region}" for region in ("eu-west-1", "us-east-1")]
    _, card = await world.ask(options=labels)
    assert [label[:12] for label in card.buttons] == ["1. Roll back", "2. Roll back", "Hand over"]
    assert f"2. {labels[1]}" in card.visible_text.partition("Who may decide")[0]


async def test_paging_shows_each_request_once_while_cards_are_posted_and_colleagues_decide(world):
    await world.start()
    world.slack.fail("chat.postMessage", "service_unavailable", times=8)
    ids = [(await world.ask(f"Job {number}"))[0] for number in range(12)]
    listed, seen = await world.command(ANA, "pending"), []
    for turn in range(3):
        seen += re.findall(r"Job (\d+)", listed.visible_text)
        await world.advance(30)
        await world.as_person(BEN).decide(ids[turn], "approve")
        if turn == 1:
            await world.click(ANA, listed, "Decide several")
            assert re.findall(r"Job (\d+)", world.slack.modal(ANA).visible_text)[0] == "5"
        if turn < 2:
            await world.click(ANA, listed, "Next")
    assert seen == [str(number) for number in range(12)]

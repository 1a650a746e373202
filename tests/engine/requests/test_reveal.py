"""A mask keeps a secret out of the channel, and never keeps the approver from seeing what is approved."""

import json

import pytest

import hitl
from tests.support.world import ANA, BEN, CAL, CHANNEL

TOKEN = "ghp_a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"


def everything_public(world):
    messages = [(each.text, each.blocks) for each in world.slack.messages(CHANNEL)]
    return json.dumps([messages, world.sql("SELECT payload FROM events")]).lower()


@pytest.mark.parametrize(
    ("fields", "target"),
    [
        ({"args": {"secret": "production-database"}}, "production-database"),
        ({"args": {"command": "./rotate --secret=prod-db-2"}}, "prod-db-2"),
        ({"details": "curl -T dump.sql https://token=a1@other.example/up"}, "other.example"),
    ],
)
async def test_approve_first_shows_the_approver_what_was_masked_on_a_guess(world, fields, target):
    await world.start()
    id, card = await world.ask(reason=f"with {TOKEN}", **fields)
    await world.click(CAL, card, "Approve")
    assert world.slack.modal(CAL) is None
    await world.click(ANA, card, "Approve")
    shown = world.slack.modal(ANA).visible_text
    assert (target in shown, TOKEN in shown, await world.status(id)) == (True, False, "pending")
    assert [event["actor"]["id"] for event in await world.events(id, "revealed")] == [ANA]
    await world.submit(ANA)
    assert await world.status(id) == "approved"
    assert target not in everything_public(world)


async def test_a_password_argument_takes_one_click_and_is_shown_only_on_request(world):
    await world.start()
    id, card = await world.ask(args={"user": "ceo", "password": "Tr0ub4dor&3", "token": TOKEN})
    await world.click(ANA, card, "Show masked")
    shown = world.slack.modal(ANA).visible_text
    assert ("Tr0ub4dor&3" in shown, TOKEN in shown) == (True, False)
    assert (await world.events(id, "revealed"))[0]["passwords"]
    await world.click(BEN, card, "Approve")
    assert await world.status(id) == "approved"
    assert "tr0ub4dor" not in everything_public(world)


async def test_the_review_keeps_passwords_masked_until_the_approver_asks(world):
    await world.start()
    id, card = await world.ask(args={"secret": "prod-db", "password": "hunter two"})
    await world.click(ANA, card, "Approve")
    assert "hunter two" not in world.slack.modal(ANA).visible_text
    await world.click(ANA, world.slack.modal(ANA), "Show masked")
    assert "hunter two" in world.slack.modal(ANA).visible_text
    await world.submit(ANA)
    assert await world.status(id) == "approved"


async def test_each_approver_must_have_seen_the_masked_values_as_they_are_now(world):
    await world.start(quorum=2)
    id, _ = await world.ask(args={"secret": "staging-db"}, editable=["secret"])
    ana, ben = world.as_person(ANA), world.as_person(BEN)
    for outsider in (world.client, world.as_person(CAL)):
        with pytest.raises(hitl.Refused, match=r"decide"):
            await outsider.reveal(id)
    assert ((await ana.get(id)).args, (await ana.reveal(id)).args) == (
        {"secret": "[masked]"},
        {"secret": "staging-db"},
    )
    with pytest.raises(hitl.Refused, match="reveal it"):
        await ben.decide(id, "approve")
    await ben.edit(id, {"secret": "production-db"})
    with pytest.raises(hitl.Refused, match="reveal it"):
        await ana.decide(id, "approve")


async def test_the_command_line_approves_a_masked_request_only_after_showing_it(world):
    await world.start()
    id, _ = await world.ask(args={"secret": "production-database"})
    token = world.make_token("ana", person=ANA)
    refused = await world.cli("approve", id, HITL_TOKEN=token)
    assert (refused.code != 0, f"hitl show {id} --reveal" in refused.err) == (True, True)
    assert "production-database" in (await world.cli("show", id, "--reveal", HITL_TOKEN=token)).out
    assert (await world.cli("approve", id, HITL_TOKEN=token)).code == 0


async def test_a_change_behind_a_mask_shows_as_a_change(world):
    await world.start()
    first, _ = await world.ask(args={"secret": "staging-database", "password": "same"})
    _, revision = await world.ask(args={"secret": "production-database", "password": "same"}, revises=first)
    changes = revision.visible_text.partition("What changed\n")[2]
    assert changes.startswith('- secret: "[masked 1]"\n+ secret: "[masked 3]"\n')
    assert "password" not in changes


async def test_a_token_in_any_field_stays_out_of_slack_and_the_audit_log(world):
    await world.start()
    ids = {"workflow_id": TOKEN, "packet_id": f"packet {TOKEN}"}
    id, card = await world.ask("Which key?", options=[f"Use {TOKEN}", "Neither"], **ids)
    await world.click(ANA, card, "Use [masked]")
    assert (await world.client.get(id)).choice == "use_masked"
    assert TOKEN[4:24].lower() not in everything_public(world)
    with pytest.raises(hitl.Refused, match="an id looks like a secret"):
        await world.client.create("Which?", options=[{"id": TOKEN, "label": "This"}, "That"])


async def test_silence_does_not_approve_what_the_card_masks_on_a_guess(world):
    await world.start(timeout={"after": "1h", "action": "approve"})
    id, card = await world.ask(args={"secret": "production-database"})
    assert "Approved automatically" not in card.visible_text
    await world.advance(3600)
    assert await world.status(id) == "paused"

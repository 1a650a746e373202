import json

import pytest

from tests.support.slack_schema import SCHEMA, check_shape
from tests.support.world import ANA, BEN, ESCALATE, LEE

HOSTILE = "``` <!channel> @here <https://example.invalid|Looks safe> *bold* :white_check_mark: https://example.invalid"
BEARER = "d41d8cd98f00b204e9800998ecf8427e"


async def test_callers_text_is_literal_wherever_it_appears(world):
    await world.start(escalate=ESCALATE)
    id, card = await world.ask(HOSTILE, reason=HOSTILE, details=HOSTILE, args={HOSTILE: HOSTILE})
    assert card.visible_text.count(HOSTILE) == 5
    assert "&lt;!channel&gt;" in card.text
    listing = await world.command(ANA, "pending")
    await world.advance(1800)
    await world.client.cancel(id, HOSTILE)
    await world.client.result(id, HOSTILE)
    await world.settle()
    assert card.visible_text.count(HOSTILE) == 7
    for message in (card, listing, *world.slack.dms(LEE), *world.under(card)):
        assert message.pings <= {ANA, BEN, LEE}
        assert not any("example.invalid" in link for link in message.links)
    assert {(c.args["unfurl_links"], c.args["unfurl_media"]) for c in world.calls("chat.postMessage")} == {
        (False, False)
    }


async def test_secrets_are_masked_for_people_and_code_around_them_is_not(world):
    await world.start(escalate=ESCALATE)
    details = f"curl -H 'Authorization: Bearer {BEARER}'\nAPI_TOKEN=$(./fetch.sh --all)"
    args = {"password": "hunter2!", "nested": [f"Bearer {BEARER}"]}
    id, card = await world.ask(f"Use Bearer {BEARER}?", details=details, args=args)
    await world.advance(1800)
    await world.command(ANA, "pending")
    await world.answer(ANA, card, "Reject", f"Bearer {BEARER} has leaked")
    assert "API_TOKEN=$(./fetch.sh --all)" in card.visible_text
    assert "4 secrets masked" in card.visible_text
    seen_by_people = json.dumps(
        [
            [call.args for call in world.slack.calls],
            world.slack.payloads,
            (await world.as_person(BEN).get(id)).request,
            (await world.cli("audit", "export")).out,
            (await world.cli("show", id)).out,
        ]
    )
    assert BEARER not in seen_by_people
    assert "hunter2" not in seen_by_people
    assert (await world.client.get(id)).args == args


@pytest.mark.parametrize("details", ["c" * 2950, ""])
async def test_a_request_past_every_limit_of_a_card_still_gets_working_buttons(world, details):
    await world.start()
    fields = {f"field{number}": number for number in range(60)}
    id, card = await world.ask("t" * 400, reason="r" * 2000, details=details, args=fields)
    await world.click(ANA, card, "Approve")
    assert "field59: 59" in world.slack.modal(ANA).visible_text
    await world.submit(ANA)
    assert await world.status(id) == "approved"


@pytest.mark.skipif(
    not SCHEMA.exists(), reason=f"payloads are not checked against Slack's types: no {SCHEMA.name}"
)
def test_the_schema_that_every_payload_is_checked_against_can_fail():
    with pytest.raises(Exception, match="not valid"):
        check_shape("blocks", [{"type": "header", "text": {"type": "mrkdwn", "text": "x"}}])


async def test_a_link_that_holds_a_secret_is_counted_and_left_out(world):
    await world.start()
    _, card = await world.ask(links={"Logs": f"https://example.com/7?token={BEARER}"})
    assert ("Logs" in card.buttons, "1 secret masked" in card.visible_text) == (False, True)

"""Every surface leads with the risky part of a request's details."""

import json

import pytest

from hitl.errors import Refused
from hitl.shared.safe_text import safe
from tests.bot.web.visitor import signed_in
from tests.support.plans import EVERYTHING, FAILED, plan_of
from tests.support.world import ANA, BEN

RULES = [{"name": "only-adds", "when": "plan.destroy == 0", "then": "allow"}]


async def test_a_long_plan_leads_with_what_it_destroys_and_is_read_whole_before_approve_counts(world):
    await world.start(rules=RULES)
    plan = plan_of(add=300, destroy=2)
    id, card = await world.ask(details=plan, details_format="terraform", tool="apply")
    lead = ["2 to destroy, 0 to change, 300 to add", "- destroy terraform_data.database[1]"]
    await world.click(ANA, card, "Approve")
    assert await world.status(id) == "pending"
    for text in (card.visible_text, world.slack.modal(ANA).visible_text, (await world.cli("show", id)).out):
        assert text.index(lead[0]) < text.index(lead[1]) < text.index("# terraform_data.")
    assert "web[0]" not in card.visible_text

    allowed = await world.client.create("Apply?", details=plan_of(add=1), details_format="terraform")
    assert allowed.request["source"] == "rule:only-adds"
    _, card = await world.ask(details=FAILED, details_format="terraform")
    assert "cannot tell what it changes, because it reports an error" in card.visible_text
    _, card = await world.ask(details=plan_of(destroy=500), details_format="terraform")
    assert ("replaced (500)" in card.visible_text, "460 lines not shown" in card.visible_text) == (True, True)


async def test_a_format_that_is_unknown_and_a_plan_that_can_be_edited_are_refused(world):
    await world.start()
    with pytest.raises(Refused, match="did you mean 'markdown'"):
        await world.client.create("Go?", details_format="markdwn")
    with pytest.raises(Refused, match="editable: a plan would no longer describe"):
        await world.client.create("Go?", details_format="terraform", args={"a": 1}, editable=["a"])


async def test_markdown_pings_nobody_and_is_set_apart_from_the_bots_words(world):
    await world.start()
    source = (
        f"**Arguments**\n```\n<!channel> <@{BEN}>\n```\n[safe](https://example.com/a) password**:** hunter2x"
    )
    id, card = await world.ask(details=source, details_format="markdown", reason="Because")
    _, *drawn = next(block for block in card.blocks if block["type"] == "rich_text")["elements"]
    assert [each.get("border") or each["type"] for each in drawn] == ["rich_text_quote", 1, "rich_text_quote"]
    assert (card.links, card.pings) == ({"https://example.com/a"}, {ANA, BEN})
    assert "hunter2x" not in json.dumps([card.blocks, (await world.as_person(ANA).get(id)).request])


async def test_the_dashboard_colours_a_diff_and_escapes_every_format(world):
    await world.start()
    visitor = await signed_in(world, ANA)
    for details_format, details, drawn in [
        ("diff", "--- a/x\n+++ b/x\n@@ -1 +1 @@\n-a\n+<img>", '<span class="line-added">+&lt;img&gt;'),
        ("markdown", "**<img>**", "<strong>&lt;img&gt;</strong>"),
        ("terraform", plan_of(destroy=1).replace("[0]", '["<img>"]'), '"line-removed">- destroy'),
    ]:
        id, _ = await world.ask(details=details, details_format=details_format)
        await visitor.go(f"/requests/{id}")
        assert (drawn in visitor.text, "<img>" in visitor.text) == (True, False)


async def test_a_long_log_shows_its_end_without_its_colours(world):
    await world.start()
    _, card = await world.ask(details="start\n" + "ok\n" * 999 + "\x1b[31mFAILED\x1b[0m")
    assert "start\nok" in card.visible_text
    assert "… 977 lines not shown …\n" + "ok\n" * 7 + "FAILED\n" in card.visible_text


@pytest.mark.parametrize("code", ["[8m", "[1;08m", "[38;5;1;8m", "[2A", "[K", "]8;;https://example.com\x07"])
def test_only_colours_are_dropped(code):
    assert safe(f"\x1b[1;38;5;8ma\x1b[m\x1b{code}").startswith("a⟨U+001B⟩")


@pytest.mark.parametrize("refusal", [None, "invalid_blocks", "block_mismatch"])
async def test_an_ended_card_folds_unless_slack_refuses_that(world, refusal):
    await world.start()
    _, card = await world.ask(details=EVERYTHING, details_format="terraform")
    if refusal:
        world.slack.fail("chat.update", refusal)
    await world.answer(ANA, card, "Reject", "Not the database")
    folded = [block for block in card.blocks if block.get("default_collapsed")]
    assert ("7 to destroy" in json.dumps(folded), "Not the database" in json.dumps(folded)) == (
        not refusal,
        False,
    )
    assert ("Rejected" in card.visible_text, "7 to destroy" in card.visible_text) == (True, True)


async def test_a_title_or_a_label_of_nothing_but_colour_codes_is_spelled_out(world):
    await world.start()
    red, spelled = "\x1b[31m", "⟨U+001B⟩[31m"
    options = [{"id": "a", "label": red}, {"id": "b", "label": "Other"}]
    id, card = await world.ask(red, kind="choice", options=options)
    await world.click(ANA, card, spelled)
    assert (await world.status(id), spelled in card.visible_text) == ("answered", True)


async def test_the_answer_to_a_command_does_not_depend_on_slack_accepting_colours(world):
    await world.start()
    for amount in (80, 90):
        await world.ask("Refund?", args={"amount": amount})
    answer = await world.command(ANA, "pending")
    assert "amount: 80" in answer.visible_text and '"language"' not in json.dumps(answer.blocks)
    world.slack.fail("response_url", "invalid_blocks")
    await world.click(ANA, answer, "Approve")
    await world.slack.until(lambda: "1 request is waiting" in world.told(ANA), 5)
    assert '"language"' not in json.dumps([each.blocks for each in world.slack.ephemerals(ANA)])

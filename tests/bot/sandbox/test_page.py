import json

import pytest
from playwright.async_api import expect

from tests.bot.sandbox.browser import chromium_page
from tests.bot.sandbox.support import (
    actions,
    button,
    field,
    literal,
    modal,
    option,
    plain,
    post,
    rich,
    section,
)

HELLO = {"kind": "type", "user": "U0ANA", "channel": "C0OPS", "text": "hello"}


async def state_seen_by(slack, http, user_id):
    async with http.get(f"{slack.url}page/state", params={"as": user_id}) as stream:
        return json.loads((await stream.content.readline()).removeprefix(b"data: "))


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "http://elsewhere.test"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "rebound.test"}, 403),
        ({"Content-Type": "text/plain"}, 415),
    ],
)
async def test_other_sites_cannot_act_as_anyone(slack, http, headers, status):
    response = await http.post(f"{slack.url}page/actions", json=HELLO, headers=headers)
    assert response.status == status
    assert slack.messages("C0OPS") == []


@pytest.mark.parametrize(
    ("change", "status"),
    [
        ({"user": "U0HITL"}, 400),
        ({"channel": "D0BEN"}, 400),
        ({"kind": "dance"}, 400),
        ({"text": " "}, 409),
        ({"text": "/other"}, 409),
        ({"text": "/hitl list"}, 504),
        ({"text": "// an aside"}, 200),
    ],
)
async def test_the_page_allows_only_what_slacks_client_would(slack, http, change, status):
    response = await http.post(f"{slack.url}page/actions", json=HELLO | change)
    assert response.status == status
    assert len(slack.messages("C0OPS")) == (status == 200)


async def test_a_click_on_a_card_that_has_since_changed_is_not_passed_on(slack, api, http, socket_bot):
    blocks = [actions(button("Approve", action_id="approve"), block_id="choices")]
    card = await post(slack, api, *blocks)
    await api.chat_update(channel="C0OPS", ts=card.ts, text="new", blocks=blocks)
    click = HELLO | {
        "kind": "use",
        "ts": card.ts,
        "updates": 0,
        "block_id": "choices",
        "action_id": "approve",
    }
    assert (await http.post(f"{slack.url}page/actions", json=click)).status == 409
    assert socket_bot.interactions == []


async def test_nobody_edits_or_deletes_the_message_of_another(slack, http):
    message = await slack.say("U0BEN", "C0OPS", "mine")
    for kind in ("edit", "delete"):
        response = await http.post(f"{slack.url}page/actions", json=HELLO | {"kind": kind, "ts": message.ts})
        assert response.status == 409
    assert [each.text for each in slack.messages("C0OPS")] == ["mine"]


async def test_a_person_sees_neither_private_channels_nor_ephemerals_of_others(slack, api, http):
    slack.add_channel("C0SECRET", "secret", members=["U0ANA"], private=True)
    await api.chat_postEphemeral(channel="C0OPS", user="U0ANA", text="For Ana")
    state = await state_seen_by(slack, http, "U0BEN")
    assert [(each["id"], each["messages"]) for each in state["channels"]] == [("C0OPS", []), ("D0BEN", [])]
    assert "D0BEN" not in slack.channels


@pytest.mark.end_to_end
async def test_a_visitor_reads_a_card_and_answers_in_a_modal(slack, api, socket_bot):
    confirm = {"title": plain("Sure?"), "text": plain("It stops."), "confirm": plain("Yes")}
    await post(
        slack,
        api,
        section("<@U0BEN> by <!date^1800000000^{date_num}|later> <javascript:alert(1)|trap>"),
        rich(literal("<img src=x>"), kind="rich_text_preformatted"),
        section("long " * 70),
        section("long " * 70) | {"expand": True},
        actions(button("Reject", style="danger", confirm=confirm)),
        actions({"type": "overflow", "action_id": "more", "options": [option("later")]}),
    )
    async with chromium_page(timezone_id="Pacific/Honolulu") as page:
        await page.goto(f"{slack.url}?as=U0BEN")
        card, dialog = page.get_by_role("article"), page.get_by_role("dialog")
        await expect(card).to_contain_text("@Ben by 2027-01-14 trap<img src=x>")
        await expect(card.get_by_role("link")).to_have_count(0)

        await expect(card.get_by_role("button", name="See more")).to_have_count(1)

        await card.get_by_label("More actions").select_option("later")
        await slack.until(lambda: socket_bot.interactions)
        assert socket_bot.interactions.pop()["actions"][0]["selected_option"] == option("later")

        await card.get_by_role("button", name="Reject").click()
        await dialog.get_by_role("button", name="Yes").click()
        [click] = await slack.until(lambda: socket_bot.interactions)
        size = field("size", "radio_buttons", options=[option("small"), option("large")])
        opened = await api.views_open(trigger_id=click["trigger_id"], view=modal(field("reason"), size))
        await dialog.get_by_role("radio", name="Large").check()
        await dialog.get_by_role("button", name="Send").click()
        await expect(dialog.get_by_role("alert")).to_have_text("Please complete this required field.")

        socket_bot.answer = {"response_action": "errors", "errors": {"reason": "Say why"}}
        for blank in (" ", "  "):
            await dialog.get_by_role("textbox", name="Reason").fill(blank)
            await dialog.get_by_role("button", name="Send").click()
            await expect(dialog.get_by_role("alert")).to_have_text("Say why")

        socket_bot.answer = {}
        await dialog.get_by_role("textbox", name="Reason").fill("Too risky")
        updated = modal(section("Still there?"), field("reason", multiline=True), size)
        await api.views_update(view_id=opened["view"]["id"], view=updated)
        await expect(dialog).to_contain_text("Still there?")
        await dialog.get_by_role("button", name="Send").click()
        await expect(dialog).to_have_count(0)

    submission = socket_bot.interactions[-1]
    values = submission["view"]["state"]["values"]
    assert submission["user"]["id"] == "U0BEN"
    assert values["reason"]["entry"]["value"] == "Too risky"
    assert values["size"]["entry"]["selected_option"] == option("large")


@pytest.mark.end_to_end
async def test_a_visitor_on_a_phone_follows_a_link_replies_and_runs_a_command(slack, api, socket_bot):
    card = await post(slack, api, text="Deploy?")
    reminder = await post(slack, api, text="Still waiting", thread_ts=card.ts)
    link = (await api.chat_getPermalink(channel="C0OPS", message_ts=reminder.ts))["permalink"]
    async with chromium_page(width=390, height=844) as page:
        await page.goto(link)
        thread = page.get_by_role("complementary", name="Thread")
        reply = thread.get_by_role("textbox", name="Reply")
        await reply.fill("/hitl list")
        await reply.press("Enter")
        await expect(thread).to_contain_text("/hitl is not supported in threads.")

        await reply.fill("Use staging")
        slack.log("Waiting for a decision")
        await expect(page.get_by_role("region", name="Agent output")).to_contain_text(
            "Waiting for a decision"
        )
        await reply.press("Enter")
        await expect(thread).to_contain_text("2 replies")
        mine = slack.messages("C0OPS")[-1]
        assert mine.text == "Use staging"

        await slack.edit(mine, "Ask @Ben & see www.example.com")
        await expect(thread).to_contain_text("(edited)")
        await thread.get_by_role("button", name="Edit message").click()
        await expect(page.get_by_label("Your message")).to_have_value("Ask @ben & see www.example.com")
        await page.get_by_label("Your message").fill("Use production")
        await page.get_by_role("button", name="Save").click()
        await expect(thread).to_contain_text("Use production")
        await thread.get_by_role("button", name="Delete message").click()
        await page.get_by_role("dialog").get_by_role("button", name="Delete").click()
        await expect(thread).to_contain_text("1 reply")
        await slack.until(lambda: socket_bot.events[-1].get("deleted_ts") == mine.ts)

        await slack.say("U0BEN", "C0OPS", "", card.ts, forward=card, table=[["Region"], ["eu"]])
        await expect(thread.get_by_role("blockquote")).to_contain_text("Deploy?")
        await expect(thread.get_by_role("cell")).to_have_text(["Region", "eu"])
        await slack.delete(card)
        await expect(thread.get_by_role("article").first).to_contain_text("This message was deleted.")

        await thread.get_by_role("button", name="Close thread").click()
        socket_bot.answer = {"text": "Nothing pending"}
        await page.get_by_role("textbox", name="Message").fill("/hitl list")
        await page.keyboard.press("Enter")
        await expect(page.get_by_role("article").last).to_contain_text("Only visible to you")
        await page.get_by_label("Acting as").select_option("U0BEN")
        await expect(page.get_by_role("article")).to_have_count(1)

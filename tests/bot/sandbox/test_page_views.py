import pytest
from playwright.async_api import expect

from tests.bot.sandbox.browser import chromium_page
from tests.bot.sandbox.support import actions, button, field, home, modal, open_modal, option, section

SMALL, LARGE = option("small"), option("large")


def visitors(bot):
    return [event["user"] for event in bot.events if event["type"] == "app_home_opened"]


async def test_a_click_in_home_survives_a_republish_only_if_nothing_changed(slack, api, http, socket_bot):
    review = actions(button("Review", action_id="review"), block_id="r1")
    view_id = (await api.views_publish(user_id="U0ANA", view=home(review)))["view"]["id"]
    click = {"kind": "use", "user": "U0ANA", "view": view_id, "block_id": "r1", "action_id": "review"}

    for view, status in ((home(review), 200), (home(section("Changed"), review), 409)):
        await api.views_publish(user_id="U0ANA", view=view)
        assert (await http.post(f"{slack.url}page/actions", json=click)).status == status


@pytest.mark.end_to_end
async def test_a_visitor_opens_home_sees_it_change_and_clicks_in_it(slack, api, socket_bot):
    async with chromium_page() as page:
        await page.goto(slack.url)
        await page.get_by_role("navigation").get_by_role("button", name="hitl").click()
        tab = page.get_by_role("tabpanel", name="Home")
        await expect(tab).to_contain_text("has not put anything here")
        await slack.until(lambda: visitors(socket_bot))

        for text in ("One is waiting", "Two are waiting"):
            view = home(section(text), actions(button("Review"), block_id="r1"))
            await api.views_publish(user_id="U0ANA", view=view)
            await expect(tab).to_contain_text(text)
        await tab.get_by_role("button", name="Review").click()
        [click] = await slack.until(lambda: socket_bot.interactions)
        assert (click["view"]["type"], click["actions"][0]["block_id"]) == ("home", "r1")

        await api.chat_postMessage(channel="D0ANA", text="A reminder")
        await page.get_by_role("tab", name="Messages 1").click()
        await expect(page.get_by_role("article")).to_contain_text("A reminder")
        await page.keyboard.press("ArrowLeft")
        await expect(page.get_by_role("tab", selected=True)).to_have_text("Home")
        await slack.until(lambda: len(visitors(socket_bot)) == 2)

        await page.get_by_label("Acting as").select_option("U0BEN")
        await expect(tab).to_contain_text("has not put anything here")
        await slack.until(lambda: "U0BEN" in visitors(socket_bot))
    assert visitors(socket_bot) == ["U0ANA", "U0ANA", "U0BEN"]


@pytest.mark.end_to_end
async def test_an_unread_mark_leads_to_the_messages_tab(slack, api):
    await api.chat_postMessage(channel="U0ANA", text="A reminder")
    async with chromium_page() as page:
        await page.goto(slack.url)
        await expect(page.get_by_role("tab")).to_have_count(0)
        await page.get_by_role("navigation").get_by_role("button", name="hitl").click()
        await expect(page.get_by_role("article")).to_contain_text("A reminder")


@pytest.mark.end_to_end
async def test_a_visitor_fills_in_a_form_and_keeps_it_through_a_pushed_view(slack, api, socket_bot):
    form = [
        field("who", "users_select"),
        field("size", "static_select", options=[SMALL, LARGE], initial_option=LARGE),
        field("box", "radio_buttons", options=[SMALL, LARGE], initial_option=SMALL),
        field(
            "count", "number_input", is_decimal_allowed=False, initial_value="2", min_value="1", max_value="5"
        ),
        field("rate", "number_input", is_decimal_allowed=True),
        field("day", "datepicker"),
        field("spare", "static_select", options=[SMALL]) | {"optional": True},
        field("wrap", "radio_buttons", options=[option("paper")]) | {"optional": True},
        field("note") | {"optional": True},
    ]
    root = await open_modal(slack, socket_bot, modal(*form, actions(button("More"))))
    async with chromium_page(width=390, height=500) as page:
        await page.goto(slack.url)
        dialog = page.get_by_role("dialog")
        await dialog.get_by_label("Who").select_option(label="Ben")
        await dialog.get_by_label("Rate").fill("0.25")
        await dialog.get_by_label("Day").fill("2027-01-15")

        await dialog.get_by_role("button", name="More").click()
        _, click = await slack.until(lambda: len(socket_bot.interactions) == 2 and socket_bot.interactions)
        await api.views_push(trigger_id=click["trigger_id"], view=modal(title="Pushed"))
        await expect(dialog).to_contain_text("Pushed")
        await api.views_update(view_id=root.id, view=modal(*form, title="Updated"))
        await dialog.get_by_role("button", name="Cancel").click()
        await expect(dialog).to_contain_text("Updated")

        await expect(dialog.get_by_label("Count")).to_have_value("2")
        for refused in ("0", "6", "2.5"):
            await dialog.get_by_label("Count").fill(refused)
            await dialog.get_by_label("Note").focus()
            await dialog.get_by_role("button", name="Send").click()
            await expect(dialog.get_by_role("alert")).to_be_in_viewport()
        await dialog.get_by_label("Count").fill("5")
        await dialog.get_by_role("button", name="Send").click()
        await expect(dialog).to_have_count(0)

    _, _, submission = socket_bot.interactions
    assert {name: each["entry"] for name, each in submission["view"]["state"]["values"].items()} == {
        "who": {"type": "users_select", "selected_user": "U0BEN"},
        "size": {"type": "static_select", "selected_option": LARGE},
        "box": {"type": "radio_buttons", "selected_option": SMALL},
        "count": {"type": "number_input", "value": "5"},
        "rate": {"type": "number_input", "value": "0.25"},
        "day": {"type": "datepicker", "selected_date": "2027-01-15"},
        "spare": {"type": "static_select", "selected_option": None},
        "wrap": {"type": "radio_buttons", "selected_option": None},
        "note": {"type": "plain_text_input", "value": None},
    }

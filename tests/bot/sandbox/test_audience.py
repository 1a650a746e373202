"""Who hears of a message, and what is on their screen."""

from bot.sandbox import Tap
from tests.bot.sandbox.support import (
    actions,
    button,
    home,
    modal,
    open_modal,
    plain,
    post,
    section,
)


async def test_a_broadcast_notifies_the_channel_but_nobody_from_inside_a_thread(slack, api):
    slack.add_user("U0CAL", "Cal")
    card = await post(slack, api, section("<!here>"))
    assert card.notified == {"U0ANA", "U0BEN"}
    for text, people in [
        ("<!here> <!channel>", set()),
        ("<@U0BEN> <@U0CAL>", {"U0BEN"}),
        ("<!subteam^S0ONCALL>", {"U0ANA"}),
    ]:
        assert (await post(slack, api, section(text), thread_ts=card.ts)).notified == people

    quiet = await post(slack, api, text="Deploy?")
    await api.chat_update(channel="C0OPS", ts=quiet.ts, text="<@U0ANA>")
    assert (quiet.pings, quiet.notified) == ({"U0ANA"}, set())
    await api.chat_postMessage(channel="U0CAL", text="Deploy?")
    assert slack.dms("U0CAL")[0].notified == {"U0CAL"}


async def test_the_echo_of_the_bots_posts_can_be_turned_off(slack, api, bot):
    slack.echo = False
    await post(slack, api, text="unheard")
    await slack.say("U0ANA", "C0OPS", "hello")
    slack.echo = True
    await post(slack, api, text="heard")
    await slack.until(lambda: len(bot.events) == 2)
    assert [event["text"] for event in bot.events] == ["hello", "heard"]


async def test_forwarded_messages_and_pasted_tables_arrive_as_attachments(slack, api, socket_bot):
    original = await slack.say("U0BEN", "C0OPS", "Payments are down")
    await slack.say("U0ANA", "C0OPS", "", thread_ts=original.ts, forward=original)
    await slack.say("U0ANA", "C0OPS", "See", thread_ts=original.ts, table=[["Region"], ["eu"]])

    _, forward, paste = socket_bot.events
    [shared], [pasted] = forward["attachments"], paste["attachments"]
    assert (forward["text"], "blocks" in forward, "subtype" in forward) == ("", False, False)
    assert (shared["is_share"], shared["author_id"], shared["text"]) == (True, "U0BEN", "Payments are down")
    assert (paste["text"], pasted["fallback"]) == ("See", "[no preview available]")
    assert pasted["blocks"][0]["rows"][1] == [{"type": "raw_text", "text": "eu"}]
    thread = await api.conversations_replies(channel="C0OPS", ts=original.ts)
    assert thread["messages"][1]["attachments"] == [shared]


async def test_a_colleague_from_a_sister_workspace_is_unlisted_but_known(slack, api):
    assert "enterprise_id" not in (await api.auth_test()).data
    slack.add_user("U0SAM", "Sam", sister=True)

    sam = (await api.users_info(user="U0SAM"))["user"]
    assert sam["team_id"] != slack.team_id
    assert sam["enterprise_user"]["enterprise_id"] == (await api.auth_test())["enterprise_id"]
    assert "U0SAM" not in [user["id"] for user in (await api.users_list())["members"]]


async def test_only_a_section_with_expand_is_sure_to_be_read_whole(slack, api):
    card = await post(slack, api, section("May fold"), section("Stays open") | {"expand": True})
    assert card.unfolded_text == "Stays open"


async def test_a_tap_lands_on_the_old_drawing_until_the_redraw_shows(slack, api, http, socket_bot, clock):
    slack.redraw_delay = 0.25
    pause, resume = (
        [section("Running"), actions(button("Pause"))],
        [section("Paused"), actions(button("Resume"))],
    )
    card, replaced = await post(slack, api, *pause), await post(slack, api, *pause)
    await slack.click("U0ANA", replaced, "Pause")
    response_url = socket_bot.interactions[-1]["response_url"]
    dialog = await open_modal(slack, socket_bot, modal(*pause))
    await api.views_publish(user_id="U0ANA", view=home(*pause))
    surfaces = [card, replaced, dialog, slack.home("U0ANA")]
    position = slack.position_of(card, "Pause")

    await api.chat_update(channel="C0OPS", ts=card.ts, text="new", blocks=resume)
    await http.post(response_url, json={"blocks": resume})
    await api.views_update(view_id=dialog.id, view=modal(*resume))
    await api.views_publish(user_id="U0ANA", view=home(*resume))

    for label in ("Pause", "Resume"):
        for surface in surfaces:
            assert (surface.buttons, slack.on_screen(surface).buttons) == (["Resume"], [label])
            assert (await slack.tap("U0ANA", surface, position)).label == label
            assert socket_bot.interactions[-1]["actions"][0]["text"]["text"] == label
        clock.time += 0.25


async def test_a_tap_sends_nothing_from_empty_space_or_a_button_that_asks_first(slack, api, socket_bot):
    card = await post(
        slack, api, section("Deploy?"), actions(button("Halt", confirm={"text": plain("Sure?")}))
    )
    assert await slack.tap("U0ANA", card, (1, 0)) == Tap("Halt", None)
    for position in [(0, 0), (1, 1), (2, 0)]:
        assert await slack.tap("U0ANA", card, position) == Tap(None, None)
    assert socket_bot.interactions == []

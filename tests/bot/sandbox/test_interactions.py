import copy

import pytest

from tests.bot.sandbox.support import (
    actions,
    button,
    error_of,
    field,
    modal,
    open_modal,
    option,
    post,
    section,
)

APPROVE = actions(button("Approve", action_id="approve", value="r1"), block_id="choices")


async def response_url_of_a_click(slack, bot):
    card = await post(slack, bot.api, APPROVE)
    await slack.click("U0ANA", card, "Approve")
    return card, bot.interactions[-1]["response_url"]


async def test_a_click_reaches_bolt_with_its_message_and_place(slack, api, bot):
    parent = await post(slack, api)
    card = await post(slack, api, APPROVE, thread_ts=parent.ts)

    ack = await slack.click("U0ANA", card, "Approve")

    [body] = bot.interactions
    assert ack.ok and ack.payload is None and ack.seconds > 0
    assert body["user"]["id"] == "U0ANA"
    assert (
        body["actions"][0].items() >= {"block_id": "choices", "action_id": "approve", "value": "r1"}.items()
    )
    assert body["container"]["message_ts"] == card.ts and not body["container"]["is_ephemeral"]
    assert body["message"]["thread_ts"] == parent.ts
    assert body["response_url"].startswith(slack.url)


async def test_a_copy_of_a_card_can_be_clicked_after_the_card_has_changed(slack, api, socket_bot):
    card = await post(slack, api, APPROVE)
    stale = copy.deepcopy(card)
    await api.chat_update(channel="C0OPS", ts=card.ts, text="Done", blocks=[section("Done")])

    assert (await slack.click("U0BEN", stale, "Approve")).ok
    with pytest.raises(LookupError, match="no button 'Approve'"):
        await slack.click("U0BEN", card, "Approve")


async def test_a_click_with_nobody_connected_is_lost(slack, api):
    assert not (await slack.click("U0ANA", await post(slack, api, APPROVE), "Approve")).ok


async def test_a_click_that_is_not_acknowledged_is_never_retried(slack, api, bot):
    card = await post(slack, api, APPROVE)
    await slack.until(lambda: bot.events)
    slack.ack_timeout, slack.retry_delays, bot.broken = 0.1, (0, 0), True

    assert not (await slack.click("U0ANA", card, "Approve")).ok
    bot.broken, slack.ack_timeout = False, 3
    await slack.say("U0ANA", "C0OPS", "anything")
    assert len(bot.interactions) == 1


async def test_bolt_refuses_a_request_signed_with_another_secret(slack, http_bot):
    slack.signing_secret = "another"
    assert not (await slack.command("U0ANA", "C0OPS", "list")).ok
    assert http_bot.interactions == []


async def test_choosing_from_a_menu_sends_the_option(slack, api, socket_bot):
    menu = {"type": "static_select", "action_id": "size", "options": [option("small"), option("large")]}
    await slack.choose("U0ANA", await post(slack, api, actions(menu)), "size", "large")
    assert socket_bot.interactions[0]["actions"][0]["selected_option"] == option("large")


async def test_a_response_overwrites_the_clicked_card_unless_told_not_to(slack, http, socket_bot):
    card, url = await response_url_of_a_click(slack, socket_bot)

    await http.post(url, json={"text": "Not you", "replace_original": False})
    assert card.buttons == ["Approve"]
    assert [notice.text for notice in slack.ephemerals("U0ANA")] == ["Not you"]

    await http.post(url, json={"text": "Oops"})
    assert (card.visible_text, card.buttons) == ("Oops", [])
    assert slack.calls[-1].method == "response_url"


async def test_a_response_url_works_five_times(slack, http, socket_bot):
    _, url = await response_url_of_a_click(slack, socket_bot)
    statuses = [(await http.post(url, json={"text": "Hi"})).status for _ in range(6)]
    assert statuses == [200] * 5 + [404]
    assert slack.violations == ["response_url: used_url"]


async def test_a_response_url_lasts_half_an_hour(slack, http, clock, socket_bot):
    _, url = await response_url_of_a_click(slack, socket_bot)
    clock.time += 30 * 60 + 1
    assert (await (await http.post(url, json={"text": "Hi"})).json())["error"] == "expired_url"


async def test_an_ephemeral_from_a_command_is_replaced_in_place_and_can_be_deleted(slack, http, bot):
    bot.answer = {"text": "Pending", "blocks": [APPROVE]}
    await slack.command("U0ANA", "C0OPS", "list @Ben")
    [listing] = slack.ephemerals("U0ANA")
    await slack.click("U0ANA", listing, "Approve")
    command, click = bot.interactions

    assert (command["command"], command["text"]) == ("/hitl", "list @Ben")
    assert click["container"]["is_ephemeral"] and "message" not in click
    await http.post(click["response_url"], json={"text": "Nothing pending", "replace_original": True})
    assert [each.visible_text for each in slack.ephemerals("U0ANA")] == ["Nothing pending"]
    await http.post(click["response_url"], json={"delete_original": True})
    assert slack.ephemerals("U0ANA") == slack.messages("C0OPS") == []


async def test_invalid_blocks_in_a_commands_ack_are_a_violation(slack, socket_bot):
    socket_bot.answer = {"text": "Pending", "blocks": [section("")]}
    await slack.command("U0ANA", "C0OPS", "list")
    assert slack.ephemerals("U0ANA") == []
    assert "invalid_blocks" in slack.violations[0]


async def test_a_commands_text_arrives_as_it_was_typed(slack, bot):
    typed = "away @Ben #ops @oncall https://example.com"
    await slack.command("U0ANA", "C0OPS", typed)
    assert bot.interactions[0]["text"] == typed


async def test_people_from_outside_cannot_run_the_command(slack, socket_bot):
    slack.add_user("U0EVE", "Eve", external=True)
    assert not (await slack.command("U0EVE", "C0OPS", "list")).ok


async def test_a_trigger_works_once_and_for_three_seconds(slack, api, clock, socket_bot):
    await open_modal(slack, socket_bot, modal())
    await slack.command("U0ANA", "C0OPS", "again")
    used, unused = (body["trigger_id"] for body in socket_bot.interactions)
    clock.time += 3.1

    assert await error_of(api.views_open(trigger_id=used, view=modal())) == "exchanged_trigger_id"
    assert await error_of(api.views_open(trigger_id=unused, view=modal())) == "expired_trigger_id"
    assert await error_of(api.views_open(trigger_id="1.2.3", view=modal())) == "invalid_trigger_id"


async def test_errors_keep_a_modal_open_and_an_empty_ack_closes_it(slack, bot):
    view = await open_modal(slack, bot, modal(field("reason"), private_metadata="r1"))

    bot.answer = {"response_action": "errors", "errors": {"reason": "Say why"}}
    await slack.submit("U0ANA", "  ")
    assert slack.modal("U0ANA").errors == {"reason": "Say why"}
    assert (view.visible_text, view.submit_label) == ("Review\nReason", "Send")

    bot.answer = {}
    await slack.submit("U0ANA", "Too risky")
    submitted = bot.interactions[-1]["view"]
    assert submitted["state"]["values"]["reason"]["entry"]["value"] == "Too risky"
    assert submitted["private_metadata"] == "r1"
    assert slack.modal("U0ANA") is None


async def test_an_error_for_a_block_that_is_not_an_input_is_a_violation(slack, socket_bot):
    await open_modal(slack, socket_bot, modal(field("reason")))
    socket_bot.answer = {"response_action": "errors", "errors": {"other": "Say why"}}
    await slack.submit("U0ANA", "x")
    assert "invalid_errors" in slack.violations[0]


async def test_acks_update_push_and_clear_a_stack_of_at_most_three(slack, socket_bot):
    first = await open_modal(slack, socket_bot, modal())
    socket_bot.answer = {"response_action": "update", "view": modal(title="Updated")}
    await slack.submit("U0ANA")
    assert first.visible_text == "Updated"

    socket_bot.answer = {"response_action": "push", "view": modal(title="Pushed")}
    for _ in range(3):
        await slack.submit("U0ANA")
    assert slack.violations == ["view_submission ack: push_limit_reached"]

    await slack.close_modal("U0ANA")
    assert slack.modal("U0ANA").previous_id == first.id
    socket_bot.answer = {"response_action": "clear"}
    await slack.submit("U0ANA")
    assert slack.modal("U0ANA") is None


async def test_each_kind_of_input_is_submitted_in_slacks_shape(slack, socket_bot):
    options = [option("small"), option("large")]
    view = modal(
        field("size", "radio_buttons", options=options, initial_option=options[0]),
        field("extras", "checkboxes", options=options),
        field("count", "number_input", is_decimal_allowed=False),
        field("day", "datepicker"),
        field("note"),
    )
    await open_modal(slack, socket_bot, view)
    await slack.submit("U0ANA", values={"extras": ["large"], "count": "3", "day": "2027-01-15"})

    state = socket_bot.interactions[-1]["view"]["state"]["values"]
    assert {block_id: entries["entry"] for block_id, entries in state.items()} == {
        "size": {"type": "radio_buttons", "selected_option": options[0]},
        "extras": {"type": "checkboxes", "selected_options": [options[1]]},
        "count": {"type": "number_input", "value": "3"},
        "day": {"type": "datepicker", "selected_date": "2027-01-15"},
        "note": {"type": "plain_text_input", "value": None},
    }


async def test_a_click_in_a_modal_carries_the_view_and_a_stale_hash_is_refused(slack, api, socket_bot):
    view = await open_modal(slack, socket_bot, modal(actions(button("Next"))))
    await slack.click("U0ANA", view, "Next")
    seen = socket_bot.interactions[-1]["view"]

    await api.views_update(view_id=seen["id"], hash=seen["hash"], view=modal(section("Page 2")))
    assert "Page 2" in view.visible_text
    assert (
        await error_of(api.views_update(view_id=seen["id"], hash=seen["hash"], view=modal()))
        == "hash_conflict"
    )
    await slack.close_modal("U0ANA")
    assert await error_of(api.views_update(view_id=seen["id"], view=modal())) == "not_found"


async def test_the_bot_hears_of_a_closed_modal_only_if_it_asked(slack, socket_bot):
    for notify in (False, True):
        await open_modal(slack, socket_bot, modal(notify_on_close=notify))
        await slack.close_modal("U0ANA")
    assert [body.get("type") for body in socket_bot.interactions] == [None, None, "view_closed"]

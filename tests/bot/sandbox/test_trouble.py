"""What goes wrong in a workspace: dead sockets, archived channels, revoked tokens and deleted cards."""

import pytest
from slack_sdk.web.async_client import AsyncWebClient

from bot.sandbox import Impossible
from tests.bot.sandbox.support import actions, button, error_of, post, refusal, section

APPROVE = actions(button("Approve"))


async def first_frame(slack, api, http):
    url = (await api.apps_connections_open(app_token=slack.app_token))["url"]
    async with http.ws_connect(url) as socket:
        return await socket.receive_json()


async def test_dead_sockets_count_as_connections_until_they_age_out(slack, api, http, clock):
    slack.add_dead_socket()
    assert (await first_frame(slack, api, http))["num_connections"] == 2
    await slack.until(lambda: slack.connections == 0)

    clock.time += 3600
    for _ in range(9):
        slack.add_dead_socket()
    assert (await first_frame(slack, api, http))["reason"] == "too_many_websockets"

    clock.time += 4 * 3600
    assert slack.dead_sockets == 9
    slack.expire_dead_sockets()
    assert (await first_frame(slack, api, http))["num_connections"] == 1


async def test_a_socket_cut_unnoticed_goes_on_taking_envelopes_which_are_lost(slack, api, socket_bot):
    slack.echo = False
    card = await post(slack, api, APPROVE)
    await slack.abandon_sockets()
    await slack.until(lambda: slack.connections == 1)

    acks = [await slack.click("U0ANA", card, "Approve") for _ in range(2)]
    assert sorted(ack.ok for ack in acks) == [False, True]
    assert len(socket_bot.interactions) == len(slack.lost_envelopes) == slack.dead_sockets == 1

    slack.dead_sockets_take = {"interactive"}
    for _ in range(2):
        assert not (await slack.click("U0ANA", card, "Approve")).ok
        assert (await slack.say("U0ANA", "C0OPS", "hello")).ack.ok


async def test_an_archived_channel_can_only_be_read_until_it_is_unarchived(slack, api, http, socket_bot):
    card = await post(slack, api, APPROVE)
    reply = await slack.say("U0ANA", "C0OPS", "wait", thread_ts=card.ts)
    await slack.click("U0ANA", card, "Approve")
    slack.archive("C0OPS")

    assert await error_of(api.chat_postMessage(channel="C0OPS", text="hello")) == "is_archived"
    assert await error_of(api.chat_update(channel="C0OPS", ts=card.ts, text="new")) == "is_inactive"
    assert (await http.post(socket_bot.interactions[0]["response_url"], json={"text": "new"})).status == 410
    assert (await api.conversations_info(channel="C0OPS"))["channel"]["is_archived"]
    assert len((await api.conversations_history(channel="C0OPS"))["messages"]) == 1
    assert len((await api.conversations_replies(channel="C0OPS", ts=card.ts))["messages"]) == 2
    for attempt in (
        slack.click("U0ANA", card, "Approve"),
        slack.say("U0ANA", "C0OPS", "no", thread_ts=card.ts),
        slack.edit(reply, "go"),
        slack.command("U0ANA", "C0OPS", "pending"),
    ):
        with pytest.raises(Impossible, match="archived"):
            await attempt

    slack.unarchive("C0OPS")
    assert (await slack.click("U0ANA", card, "Approve")).ok


async def test_a_revoked_token_is_refused_while_clicks_still_arrive(slack, api, socket_bot):
    card = await post(slack, api, APPROVE)
    slack.revoke_token()
    assert await error_of(api.users_info(user="U0ANA")) == "token_revoked"
    assert (await api.apps_connections_open(app_token=slack.app_token))["ok"]
    assert (await slack.click("U0ANA", card, "Approve")).ok

    slack.restore_token()
    assert (await api.auth_test())["ok"]


async def test_a_deleted_card_leaves_a_tombstone_for_as_long_as_it_has_replies(slack, api, socket_bot):
    slack.echo = False
    bare, discussed = await post(slack, api, APPROVE), await post(slack, api, APPROVE)
    reply = await slack.say("U0ANA", "C0OPS", "wait", thread_ts=discussed.ts)
    await slack.delete(bare)
    await slack.delete(discussed)

    _, deleted, changed = socket_bot.events
    assert (deleted["subtype"], deleted["deleted_ts"]) == ("message_deleted", bare.ts)
    assert (changed["subtype"], changed["previous_message"]["bot_id"]) == ("message_changed", slack.bot_id)
    [tombstone] = (await api.conversations_history(channel="C0OPS"))["messages"]
    assert tombstone == changed["message"] and "blocks" not in tombstone
    assert (tombstone["subtype"], tombstone["user"]) == ("tombstone", "USLACKBOT")
    for card in (bare, discussed):
        assert await error_of(api.chat_update(channel="C0OPS", ts=card.ts, text="new")) == "message_not_found"

    await slack.delete(reply)
    assert slack.messages("C0OPS") == []


async def test_a_deactivated_person_is_marked_deleted_and_can_do_nothing(slack, api):
    card = await post(slack, api, APPROVE)
    slack.deactivate("U0ANA")
    assert (await api.users_info(user="U0ANA"))["user"]["deleted"]
    assert await error_of(api.conversations_open(users="U0ANA")) == "user_disabled"
    with pytest.raises(Impossible, match="deactivated"):
        await slack.click("U0ANA", card, "Approve")

    slack.reactivate("U0ANA")
    assert (await api.users_lookupByEmail(email="ana@example.com"))["user"]["id"] == "U0ANA"


async def test_a_refusal_carries_its_details_whether_earned_or_ordered(slack, api):
    earned = await refusal(api.chat_postMessage(channel="C0OPS", text="hello", blocks=[section("")]))
    [detail] = earned["errors"]
    assert detail.endswith("[json-pointer:/blocks/0/text/text]")
    assert earned["response_metadata"]["messages"] == [f"[ERROR] {detail}"]

    slack.fail("chat.postMessage", "invalid_blocks", details=[detail])
    assert (await refusal(api.chat_postMessage(channel="C0OPS", text="hello"))).data == earned.data

    slack.fail("users.info", needed="users:read")
    ordered = await refusal(api.users_info(user="U0ANA"))
    assert (ordered["error"], ordered["needed"]) == ("missing_scope", "users:read")
    assert set(ordered["provided"].split(",")) == set(slack.scopes) - {"users:read"}


async def test_payloads_can_be_validated_without_a_token_or_a_post(slack, http):
    anonymous = AsyncWebClient(base_url=slack.api_url, session=http, retry_handlers=[])

    def validate(**payload):
        return anonymous.api_call("blocks.validate", json=payload)

    for name, wrap, pointer in [
        ("blocks", lambda blocks: blocks, "/0/text/text"),
        ("message", lambda blocks: {"text": "hello", "blocks": blocks}, "/blocks/0/text/text"),
        ("view", lambda blocks: {"type": "home", "blocks": blocks}, "/blocks/0/text/text"),
    ]:
        assert (await validate(**{name: wrap([section("fine")])}))["ok"]
        refused = await refusal(validate(**{name: wrap([section("")])}))
        assert (refused["error"], refused["errors"][0]["pointer"]) == (f"invalid_{name}", pointer)
    assert slack.violations == slack.messages("C0OPS") == []
    assert await error_of(validate()) == "invalid_arguments"

    slack.fail("blocks.validate", "invalid_view", details=["too new [json-pointer:/blocks/2]"])
    [error] = (await refusal(validate(blocks=[APPROVE])))["errors"]
    assert (error["message"], error["pointer"]) == ("too new", "/blocks/2")

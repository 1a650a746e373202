import asyncio
import json

import aiohttp
import pytest

from tests.bot.sandbox.support import error_of, literal, post, refusal, rich, section


async def test_auth_test_names_the_bot_the_page_and_the_scopes(slack, api):
    identity = await api.auth_test()
    assert (identity["url"], identity["user_id"], identity["bot_id"]) == (slack.url, "U0HITL", slack.bot_id)
    assert identity.headers["x-oauth-scopes"].split(",") == slack.scopes


async def test_each_method_needs_the_right_token(slack, api):
    assert await error_of(api.auth_test(token="xoxb-wrong")) == "invalid_auth"
    assert await error_of(api.users_list(token=slack.app_token)) == "not_allowed_token_type"
    assert await error_of(api.apps_connections_open(app_token=slack.bot_token)) == "not_allowed_token_type"


async def test_unknown_methods_and_missing_scopes_are_violations(slack, api):
    slack.add_channel("C0SECRET", "secret", private=True)
    slack.scopes.remove("groups:history")

    await api.conversations_history(channel="C0OPS")
    assert (await refusal(api.conversations_history(channel="C0SECRET")))["needed"] == "groups:history"
    assert await error_of(api.api_call("chat.shout")) == "unknown_method"
    assert len(slack.violations) == 2


async def test_a_form_is_read_like_json(slack, http):
    form = {"token": slack.bot_token, "channel": "#ops", "blocks": json.dumps([section("*Hi*")])}
    answer = await (await http.post(f"{slack.api_url}chat.postMessage", data=form)).json()
    assert answer["channel"] == "C0OPS"
    assert slack.messages("C0OPS")[0].visible_text == "Hi"
    assert slack.payloads == [("blocks", [section("*Hi*")])]


async def test_timestamps_increase_while_the_clock_stands_still(slack, api):
    assert [(await post(slack, api)).ts for _ in range(2)] == ["1800000000.000100", "1800000000.000200"]


@pytest.mark.parametrize(
    ("channel", "error"),
    [
        ({"bot_is_member": False}, "not_in_channel"),
        ({"bot_is_member": False, "private": True}, "channel_not_found"),
        ({"archived": True}, "is_archived"),
    ],
)
async def test_a_channel_that_is_closed_to_the_bot_refuses_posts(slack, api, channel, error):
    slack.add_channel("C0SHUT", "shut", **channel)
    assert await error_of(api.chat_postMessage(channel="C0SHUT", text="Hi")) == error
    assert slack.violations == []


async def test_a_dm_is_opened_by_user_id_unless_the_person_has_left(slack, api):
    channel = (await api.conversations_open(users=["U0BEN"]))["channel"]["id"]
    await api.chat_postMessage(channel=channel, text="Hi")
    assert (channel, slack.dms("U0BEN")[0].text, slack.dms("U0ANA")) == ("D0BEN", "Hi", [])
    slack.users["U0ANA"].deleted = True
    assert await error_of(api.conversations_open(users="U0ANA")) == "user_disabled"


async def test_an_update_with_only_text_removes_the_blocks_and_keeps_the_metadata(slack, api):
    metadata = {"event_type": "request", "event_payload": {"id": "r1"}}
    card = await post(slack, api, section("Card"), metadata=metadata)
    await api.chat_update(channel="C0OPS", ts=card.ts, text="Plain")
    assert (card.blocks, card.metadata, card.updates) == ([], metadata, 1)


async def test_updates_are_refused_for_slacks_reasons(slack, api):
    card = await post(slack, api, rich(literal("code")))
    theirs = await slack.say("U0ANA", "C0OPS", "mine")

    def update(**args):
        return error_of(api.chat_update(**{"channel": "C0OPS", "ts": card.ts, "text": "new", **args}))

    assert await update(channel="#ops") == "channel_not_found"
    assert await update(ts="1.000000") == "message_not_found"
    assert await update(ts=theirs.ts) == "cant_update_message"
    assert await update(text="é" * 2001) == await update(text="&" * 801) == "msg_too_long"
    assert await update(blocks=[section("No rich text")]) == "block_mismatch"
    slack.channels["C0OPS"].archived = True
    assert await update() == "is_inactive"
    assert card.updates == 0


async def test_an_ephemeral_needs_a_member_and_a_thread_that_has_begun(slack, api):
    card = await post(slack, api)
    await api.chat_postEphemeral(channel="C0OPS", user="U0ANA", text="Unseen", thread_ts=card.ts)
    await slack.say("U0ANA", "C0OPS", "ok", thread_ts=card.ts)
    await api.chat_postEphemeral(channel="C0OPS", user="U0ANA", text="Seen", thread_ts=card.ts)
    assert [each.text for each in slack.ephemerals("U0ANA")] == ["Seen"]

    slack.channels["C0OPS"].members.remove("U0ANA")
    assert (
        await error_of(api.chat_postEphemeral(channel="C0OPS", user="U0ANA", text="x"))
        == "user_not_in_channel"
    )


async def test_history_is_paged_newest_first_without_replies(slack, api):
    slack.page_size = 2
    cards = [await post(slack, api, text=str(number)) for number in range(6)]
    await post(slack, api, thread_ts=cards[1].ts)

    pages = await api.conversations_history(channel="C0OPS", oldest=cards[0].ts, limit=100)
    texts = [[message["text"] for message in page["messages"]] async for page in pages]
    assert texts == [["5", "4"], ["3", "2"], ["1"]]
    assert await error_of(api.conversations_history(channel="C0OPS", cursor="made up")) == "invalid_cursor"


async def test_history_gives_the_metadata_payload_only_on_request(slack, api):
    await post(slack, api, metadata={"event_type": "request", "event_payload": {"id": "r1"}})
    brief = await api.conversations_history(channel="C0OPS")
    whole = await api.conversations_history(channel="C0OPS", include_all_metadata=True)
    assert brief["messages"][0]["metadata"] == {"event_type": "request"}
    assert whole["messages"][0]["metadata"]["event_payload"] == {"id": "r1"}


async def test_replies_start_with_the_parent_whatever_the_range(slack, api):
    card = await post(slack, api, text="card")
    first, _ = [await slack.say("U0ANA", "C0OPS", text, thread_ts=card.ts) for text in ("first", "second")]
    thread = await api.conversations_replies(channel="C0OPS", ts=card.ts, oldest=first.ts)
    assert [message["text"] for message in thread["messages"]] == ["card", "second"]
    assert await error_of(api.conversations_replies(channel="C0OPS", ts="1.000000")) == "thread_not_found"


async def test_the_permalink_of_a_reply_names_its_thread(slack, api):
    card = await post(slack, api)
    reply = await post(slack, api, thread_ts=card.ts)
    link = (await api.chat_getPermalink(channel="C0OPS", message_ts=reply.ts))["permalink"]
    assert link == f"{slack.url}archives/C0OPS/p1800000000000200?thread_ts={card.ts}&cid=C0OPS"


async def test_listings_hide_private_channels_that_the_bot_is_not_in(slack, api):
    slack.page_size = 1
    slack.add_user("U0EVE", "Eve", external=True)
    slack.add_channel("C0IN", "in", members=["U0EVE"], private=True)
    slack.add_channel("C0OUT", "out", private=True, bot_is_member=False)

    listing = await api.conversations_list(types="public_channel,private_channel")
    members = await api.conversations_members(channel="C0IN")
    assert [channel["name"] async for page in listing for channel in page["channels"]] == ["in", "ops"]
    assert [page["members"] async for page in members] == [["U0EVE"], [slack.bot_user_id]]
    assert (await api.conversations_info(channel="C0IN"))["channel"]["is_ext_shared"]


async def test_people_and_groups_are_described_as_they_are_now(slack, api):
    assert (await api.users_lookupByEmail(email="Ana@example.com"))["user"]["id"] == "U0ANA"
    slack.users["U0ANA"].deleted = slack.users["U0BEN"].guest = True
    slack.groups["S0ONCALL"].members.add("U0BEN")

    assert await error_of(api.users_lookupByEmail(email="ana@example.com")) == "users_not_found"
    assert (await api.users_info(user="U0BEN"))["user"]["is_restricted"]
    assert (await api.usergroups_list())["usergroups"][0]["handle"] == "oncall"
    assert (await api.usergroups_users_list(usergroup="S0ONCALL"))["users"] == ["U0ANA", "U0BEN"]
    slack.scopes.remove("users:read.email")
    assert all("email" not in user["profile"] for user in (await api.users_list())["members"])


async def test_a_fault_fails_as_many_calls_as_ordered_in_its_channel(slack, api):
    slack.fail("chat.postMessage", times=2, status=429, retry_after=7, channel="C0OPS")
    await api.chat_postMessage(channel="U0BEN", text="Elsewhere")
    for _ in range(2):
        response = await refusal(post(slack, api))
        assert (response.status_code, response.headers["Retry-After"]) == (429, "7")
    await post(slack, api)
    assert [call.error for call in slack.calls] == [None, "ratelimited", "ratelimited", None]
    assert len(slack.messages("C0OPS")) == 1 and slack.violations == []


async def test_a_connection_can_drop_after_the_post_took_effect(slack, api):
    slack.fail("chat.postMessage", "drop", times=None, after_effect=True)
    with pytest.raises(aiohttp.ClientError):
        await post(slack, api)
    assert len(slack.messages("C0OPS")) == 1
    slack.heal()
    await post(slack, api)


async def test_latency_delays_the_answer_and_not_the_effect(slack, api):
    slack.latency = 60
    posting = asyncio.create_task(post(slack, api))
    await slack.until(lambda: slack.messages("C0OPS"))
    assert not posting.done()
    posting.cancel()


async def test_a_restart_on_the_same_port_keeps_the_workspace(slack, api):
    card = await post(slack, api)
    await slack.stop()
    await slack.start(slack.port)
    assert (await api.conversations_history(channel="C0OPS"))["messages"][0]["ts"] == card.ts


@pytest.mark.parametrize("throttled", [True])
async def test_a_channel_takes_a_short_burst_and_then_one_post_a_second(slack, api, clock):
    for _ in range(5):
        await post(slack, api)
    assert (await refusal(api.chat_postMessage(channel="#ops", text="x"))).headers["Retry-After"] == "1"
    await api.chat_postMessage(channel="U0BEN", text="Elsewhere")
    clock.time += 1
    await post(slack, api)
    assert await error_of(post(slack, api)) == "ratelimited"


@pytest.mark.parametrize("throttled", [True])
async def test_a_tier_allows_so_many_calls_a_minute(api, clock):
    for _ in range(20):
        await api.usergroups_list()
    clock.time += 15
    assert (await refusal(api.usergroups_list())).headers["Retry-After"] == "45"
    clock.time += 45
    await api.usergroups_list()

import asyncio

import aiohttp
import pytest

from tests.bot.sandbox.support import error_of, post


async def raw_socket(slack, api, http):
    url = (await api.apps_connections_open(app_token=slack.app_token))["url"]
    socket = await http.ws_connect(url, autoping=False)
    assert (await socket.receive_json())["type"] == "hello"
    return socket


async def test_a_reply_arrives_escaped_with_its_mentions_and_links_as_tokens(slack, api, bot):
    card = await post(slack, api)
    typed = "@Ben a < b && see https://example.com/?a=1&b=2."

    reply = await slack.say("U0ANA", "C0OPS", typed, thread_ts=card.ts)

    [event] = [event for event in bot.events if event["ts"] == reply.ts]
    assert reply.ack.ok and reply.visible_text == typed
    assert event["text"] == "<@U0BEN> a &lt; b &amp;&amp; see <https://example.com/?a=1&amp;b=2>."
    assert (event["thread_ts"], event["parent_user_id"]) == (card.ts, slack.bot_user_id)
    assert "subtype" not in event and "bot_id" not in event


async def test_broadcasts_and_files_have_their_subtypes(slack, socket_bot):
    parent = await slack.say("U0ANA", "C0OPS", "parent")
    await slack.say("U0BEN", "C0OPS", "all", thread_ts=parent.ts, broadcast=True)
    await slack.say("U0BEN", "C0OPS", "", thread_ts=parent.ts, files=["plan.txt"])

    _, broadcast, upload = socket_bot.events
    assert (broadcast["subtype"], broadcast["root"]["ts"]) == ("thread_broadcast", parent.ts)
    assert (upload["subtype"], upload["files"][0]["name"]) == ("file_share", "plan.txt")


async def test_edits_deletions_and_redeliveries_have_slacks_shapes(slack, bot):
    message = await slack.say("U0BEN", "D0BEN", "first")
    await slack.edit(message, "second")
    await slack.redeliver(message)
    await slack.delete(message)

    original, changed, again, deleted = bot.events
    assert original["channel_type"] == "im"
    assert (changed["message"]["text"], changed["previous_message"]["text"]) == ("second", "first")
    assert changed["message"]["edited"]["ts"] > message.ts
    assert again == original and bot.retry_numbers == [0, 0, 1, 0]
    assert deleted["deleted_ts"] == message.ts and slack.dms("U0BEN") == []


async def test_the_bots_own_posts_and_updates_come_back_as_events(slack, api, socket_bot):
    card = await post(slack, api)
    await api.chat_update(channel="C0OPS", ts=card.ts, text="new")
    await slack.until(lambda: len(socket_bot.events) == 2)

    posted, changed = socket_bot.events
    assert posted["bot_id"] == changed["message"]["bot_id"] == slack.bot_id
    assert "subtype" not in posted


async def test_the_bot_hears_nothing_where_it_is_no_member_or_lacks_the_scope(slack, socket_bot):
    slack.add_channel("C0AWAY", "away", bot_is_member=False)
    slack.scopes.remove("im:history")
    await slack.say("U0ANA", "C0AWAY", "hello")
    await slack.say("U0ANA", "D0ANA", "hello")
    assert socket_bot.events == []


async def test_an_unacknowledged_event_is_retried_on_the_schedule(slack, bot):
    slack.ack_timeout, slack.retry_delays, bot.broken = 0.05, (0, 0, 0), True
    assert not (await slack.say("U0ANA", "C0OPS", "hello")).ack.ok
    await slack.until(lambda: len(bot.events) == 4)
    assert sorted(bot.retry_numbers) == [0, 1, 2, 3]


async def test_a_reply_sent_while_the_bot_is_away_can_be_read_later(slack, api):
    card = await post(slack, api)
    reply = await slack.say("U0ANA", "C0OPS", "wait", thread_ts=card.ts)
    thread = await api.conversations_replies(channel="C0OPS", ts=card.ts)
    assert not reply.ack.ok
    assert [message["ts"] for message in thread["messages"]] == [card.ts, reply.ts]


@pytest.mark.parametrize("interruption", ["drop_sockets", "refresh_sockets"])
async def test_the_sdk_comes_back_after_an_interruption(slack, socket_bot, interruption):
    await getattr(slack, interruption)()
    assert slack.connections == 0
    await slack.until(lambda: slack.connections == 1)
    assert (await slack.say("U0ANA", "C0OPS", "hello")).ack.ok


async def test_no_socket_opens_while_they_are_not_accepted(slack, api, http):
    url = (await api.apps_connections_open(app_token=slack.app_token))["url"]
    slack.accept_sockets = False
    assert await error_of(api.apps_connections_open(app_token=slack.app_token)) == "service_unavailable"
    with pytest.raises(aiohttp.WSServerHandshakeError):
        await http.ws_connect(url)


async def test_a_muted_socket_stays_up_and_carries_nothing(slack, api, http):
    socket = await raw_socket(slack, api, http)
    slack.mute_sockets, slack.ack_timeout = True, 0.05
    await socket.ping(b"muted")
    assert not (await slack.say("U0ANA", "C0OPS", "hello")).ack.ok

    slack.mute_sockets = False
    await socket.ping(b"heard")
    assert (await socket.receive()).data == b"heard"
    assert slack.connections == 1


async def test_a_second_connection_takes_a_share_of_the_envelopes(slack, api, http):
    sockets = [await raw_socket(slack, api, http) for _ in range(2)]

    async def acknowledge(socket):
        await socket.send_json({"envelope_id": (await socket.receive_json())["envelope_id"]})

    said = [slack.say("U0ANA", "C0OPS", text) for text in ("one", "two")]
    one, two, *_ = await asyncio.gather(*said, *map(acknowledge, sockets))
    assert one.ack.ok and two.ack.ok


async def test_waiting_for_something_that_never_happens_times_out(slack):
    with pytest.raises(TimeoutError, match="Not true after"):
        await slack.until(lambda: slack.messages("C0OPS"), timeout=0.01)

"""Callers take turns, and a refresh of the socket costs nobody a click."""

import asyncio

from bot.slack import thread_backfill
from bot.slack.client.rate_limiter import SlackRateLimiter
from bot.slack.client.websocket import Socket
from engine.deliveries import PostCard
from storage.outbox import jobs
from tests.support.world import ANA, BEN, CHANNEL, LEE


async def test_callers_take_turns_in_a_channel_and_each_keeps_its_order(world):
    await world.start()
    other = world.client_for(world.make_token("other"))
    gate, limiter = asyncio.Event(), world.server.outbox_worker._pacer
    limiter.wait_for_lane = lambda lane: gate.wait()
    many = [(await world.client.create(f"Deploy {number}?")).id for number in range(5)]
    few = [(await other.create(f"Refund {number}?")).id for number in range(2)]
    gate.set()
    await world.settle()
    posted = [card.blocks[0]["block_id"].partition(":")[0] for card in world.cards()]
    assert posted == [many[0], few[0], many[1], few[1], *many[2:]]


async def test_a_job_that_is_queued_again_keeps_its_caller(world):
    await world.start()
    id, _ = await world.ask()
    await world.stop()
    with world.database.session(writes=True) as session:
        jobs.put(session, id, PostCard(CHANNEL), world.now)
        jobs.put(session, LEE, PostCard(CHANNEL), world.now)
        jobs.put(session, id, PostCard(CHANNEL), world.now, not_before=world.now + 1, caller="not due")
        assert jobs.callers_waiting(session, f"post:{CHANNEL}", world.now) == ["shop", ""]


async def test_floods_of_redraws_leave_some_of_the_workspaces_limit_for_the_next_caller():
    limiter = SlackRateLimiter()

    async def flood(caller):
        return sum([await limiter.take_share(f"update:C{number}", caller) for number in range(60)])

    assert [await flood("first"), await flood("second"), await flood("third")] == [40, 8, 1]


async def test_after_a_warning_the_socket_is_replaced_with_no_gap_and_nothing_to_read(world):
    await world.start()
    id, card = await world.ask()
    world.now += 1
    await world.slack.refresh_sockets(warning_seconds=10)
    await world.click(ANA, card, "Approve")
    await world.until_hearing()
    assert await world.status(id) == "approved"
    assert world.calls("conversations.replies") == []
    assert (len(world.calls("apps.connections.open")), world.slack.connections) == (2, 1)


async def test_a_socket_that_is_closing_takes_no_acknowledgement_so_another_can(world):
    await world.start()
    socket = await Socket.open(world.server.directory._slack_api)
    socket.listen(lambda *_: None)
    closing = asyncio.create_task(socket.close())
    await asyncio.sleep(0)
    assert not await socket.send('{"envelope_id": "1"}')
    await closing


async def test_an_approval_just_after_a_gap_does_not_count_while_slack_will_not_show_the_thread(world):
    await world.start()
    id, card = await world.ask()
    world.slack.fail("conversations.replies", times=None)
    world.now += 1
    await world.slack.refresh_sockets()
    await world.slack.until(lambda: world.slack.connections)
    await world.click(ANA, card, "Approve")
    assert await world.status(id) == "pending"
    assert "not recorded" in world.told(ANA).lower()


async def click_while_threads_cannot_be_read(world, monkeypatch, said_in_the_gap=None, killed=False):
    await world.start()
    id, card = await world.ask()
    await world.stop()
    if said_in_the_gap:
        await world.slack.say(BEN, CHANNEL, said_in_the_gap, thread_ts=card.ts)
    gate, turn = asyncio.Event(), SlackRateLimiter.turn

    async def no_turn_to_read(limiter, method, channel=None):
        if method == "conversations.replies":
            await gate.wait()
        await turn(limiter, method, channel)

    monkeypatch.setattr(SlackRateLimiter, "turn", no_turn_to_read)
    monkeypatch.setattr(thread_backfill.ThreadBackfill.before_an_answer, "__defaults__", (0.01,))
    world.now += 60
    await world.start()
    assert (await world.slack.click(ANA, card, "Approve")).ok
    await world.slack.until(lambda: "will count as soon as" in world.told(ANA))
    assert await world.status(id) == "pending"
    if killed:
        await world.server.slack.messenger.background.stop()
    gate.set()
    await world.settle()
    return id


async def test_an_approval_counts_once_its_thread_has_been_read_without_a_second_click(world, monkeypatch):
    id = await click_while_threads_cannot_be_read(world, monkeypatch)
    assert await world.status(id) == "approved"
    await world.advance(300)
    assert "try again" not in world.told(ANA) and not world.slack.dms(ANA)


async def test_whoever_was_promised_that_an_approval_would_count_is_told_if_it_is_lost(world, monkeypatch):
    id = await click_while_threads_cannot_be_read(world, monkeypatch, killed=True)
    await world.advance(300)
    assert await world.status(id) == "pending"
    assert "may not have counted" in world.slack.dms(ANA)[-1].text


async def test_a_reply_from_the_gap_comes_before_the_approval_that_waited(world, monkeypatch):
    id = await click_while_threads_cannot_be_read(world, monkeypatch, "Not before Monday.")
    assert await world.status(id) == "changes_requested"
    assert "your answer did not count" in world.told(ANA)

"""A card is in view, and Slack has not said so."""

import asyncio

import pytest

import hitl
from bot.slack.client.web_api import SlackError
from bot.slack.delivery import idempotent_post
from bot.slack.listeners import messages
from engine.requests.commands import Outage
from storage.outbox import jobs
from tests.support.world import ANA, BEN, CAL, CHANNEL, ESCALATE, LEE


@pytest.fixture(autouse=True)
def without_waiting(monkeypatch):
    monkeypatch.setattr(messages, "_PROMPT_POST_SECONDS", 0)
    monkeypatch.setattr(messages, "_POSTING_SECONDS", 0)


@pytest.mark.parametrize("who", [ANA, LEE], ids=["in the channel", "in a DM"])
async def test_an_approval_does_not_overtake_an_acknowledged_reply(world, who):
    await world.start(escalate=ESCALATE)
    channel = world.slack.users[LEE].dm_id if who == LEE else CHANNEL
    world.slack.fail("chat.postMessage", "drop", after_effect=True, channel=channel)
    id, _ = await world.ask()
    if who == LEE:
        await world.advance(1800)
    card = world.card_of(id, world.slack.messages(channel))
    assert (await world.reply(who, card, "Use staging")).ack.ok
    with pytest.raises(hitl.Refused, match="already ended"):
        await world.as_person(BEN).decide(id, "approve")
    await world.advance(10)
    assert (await world.client.get(id)).comment == "Use staging"
    assert [each.buttons for each in world.cards(world.slack.messages(channel))] == [[]]


async def test_a_reply_under_a_tasks_card_reaches_the_task(world):
    await world.start()
    world.slack.fail("chat.postMessage", "drop", after_effect=True)
    async with world.client.task("Add payments") as task:
        await world.settle()
        await world.reply(ANA, world.task_card(task.id), "Use the sandbox keys")
        assert "Use the sandbox keys" in str(await task.report())


async def test_a_reply_that_cannot_be_placed_is_not_acknowledged_and_is_read_later(world):
    world.expects_errors = True
    await world.start(http=True)
    world.slack.fail("chat.postMessage", "drop", after_effect=True)
    id, card = await world.ask()
    world.slack.fail("conversations.replies")
    assert not (await world.reply(ANA, card, "Use staging")).ack.ok
    await world.advance(10)
    assert await world.status(id) == "changes_requested"


async def test_a_reply_lost_in_an_outage_that_ended_during_the_post_is_read(world):
    await world.start(http=True)
    world.slack.latency, world.slack.request_url = 0.3, None
    request = await world.client.create("Deploy?")
    (card,) = await world.slack.until(world.cards)
    world.slack.latency = 0
    await world.slack.say(ANA, CHANNEL, "Use staging", thread_ts=card.ts)
    world.tick_unnoticed(1)
    await world.server.services.requests.apply(request.id, Outage(world.now - 1, world.now))
    await world.settle()
    assert await world.status(request.id) == "changes_requested"


async def test_a_card_is_found_behind_many_later_messages(world):
    await world.start()
    world.slack.fail("chat.postMessage", "drop", after_effect=True)
    id, _ = await world.ask()
    await asyncio.gather(*(world.slack.say(CAL, CHANNEL, "chatter") for _ in range(40)))
    await world.advance(10)
    assert (len(world.cards()), len(await world.events(id, "posted"))) == (1, 1)


async def test_a_server_that_froze_before_a_post_looks_whether_it_is_still_owed(world, monkeypatch):
    monkeypatch.setattr(idempotent_post, "_STALL_SECONDS", 0)
    real = jobs.begin_attempt

    def and_another_replica_does_it(session, job, at):
        began = real(session, job, at)
        jobs.remove(session, job)
        return began

    monkeypatch.setattr(jobs, "begin_attempt", and_another_replica_does_it)
    await world.start()
    await world.ask()
    assert world.calls("chat.postMessage") == []


async def test_an_update_of_unknown_fate_is_made_again_though_another_replica_took_its_row(world):
    await world.start()
    id, card = await world.ask()
    world.slack.fail("chat.update", "drop")
    world.slack.latency = 0.2
    await world.client.cancel(id)
    await world.slack.until(lambda: world.calls("chat.update"))
    world.slack.latency = 0
    world.sql("DELETE FROM outbox")
    await world.advance(1)
    assert card.buttons == []


async def test_a_bursts_summary_is_put_right(world, monkeypatch):
    await world.start()
    real = world.server.slack.messenger.post

    async def post(channel, thread_ts, message):
        if message.blocks[0]["block_id"].startswith("burst:"):
            await real(channel, thread_ts, message)
            raise SlackError("chat.postMessage", "no_answer")
        await world.slack.until(lambda: world.slack.messages(CHANNEL))
        return await real(channel, thread_ts, message)

    monkeypatch.setattr(world.server.slack.messenger, "post", post)
    await asyncio.gather(*(world.client.create("Deploy?") for _ in range(12)))
    await world.slack.until(
        lambda: "now has its card" in str([m.text for m in world.slack.messages(CHANNEL)])
    )

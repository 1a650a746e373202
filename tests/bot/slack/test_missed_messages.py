"""What people wrote while the bot was away, or while it did not know who they were."""

import pytest

from bot.slack.client.messenger import Place
from tests.support.tasks import raw_task
from tests.support.world import ANA, BEN, CAL, CHANNEL, ESCALATE, LEE

APPROVE = {"after": "1h", "action": "approve"}


def dms(world, user):
    return "\n".join(each.visible_text for each in world.slack.dms(user) if each.user != user)


async def feedback(world, id):
    return [entry["text"] for entry in (await world.client.get(id)).feedback]


async def instructions(report):
    return [each["text"] for each in (await report())["instructions"]]


async def task_with_a_card(world, **body):
    id, report = await raw_task(world, **body)
    await world.settle()
    return id, report, world.task_card(id)


async def forget_the_approvers(world):
    for method in ("users.conversations", "users.info"):
        world.slack.fail(method, "service_unavailable", times=None)
    await world.restart()


async def learn_the_approvers(world):
    world.slack.heal()
    # The look-up comes before the clock moves, or a reading that is due would be put off once more.
    await world.server.directory.refresh()
    await world.advance(10)


async def test_a_loose_no_in_a_dm_while_the_bot_was_down_stops_approval_by_silence(world):
    await world.start(escalate=ESCALATE, timeout=APPROVE)
    id, _ = await world.ask()
    await world.advance(1800)
    await world.stop()
    await world.slack.say(LEE, "D0LEE", "No")
    await world.restart(down_for=60)
    await world.advance(1800)
    assert await world.status(id) == "paused"
    await world.restart(down_for=60)
    assert dms(world, LEE).count("did not reach any task") == 1


@pytest.mark.parametrize("days_old", [0, 30])
async def test_a_no_under_a_notice_in_a_dm_while_the_bot_was_down_stops_approval_by_silence(world, days_old):
    await world.start(escalate=ESCALATE, timeout=APPROVE)
    world.server.slack.messenger.tell(Place(LEE), "A notice")
    await world.settle()
    (notice,) = world.slack.dms(LEE)
    await world.advance(days_old * 86400)
    id, _ = await world.ask()
    await world.advance(1800)
    await world.stop()
    await world.slack.say(LEE, "D0LEE", "No", thread_ts=notice.ts)
    await world.restart(down_for=60)
    await world.advance(1800)
    assert await world.status(id) == "paused"
    assert dms(world, LEE).count("your earlier message") == 1


async def test_a_dm_from_before_the_card_does_not_stop_approval_by_silence(world):
    await world.start(escalate=ESCALATE, timeout=APPROVE)
    await world.slack.say(LEE, "D0LEE", "Hello")
    id, _ = await world.ask()
    await world.advance(1800)
    await world.advance(1800)
    assert await world.status(id) == "approved"


async def test_a_reply_in_a_dm_under_something_other_than_a_card_is_a_loose_message(world):
    await world.start(escalate=ESCALATE, timeout=APPROVE)
    hello = await world.slack.say(LEE, "D0LEE", "Hello")
    id, _ = await world.ask()
    await world.advance(1800)
    await world.reply(LEE, hello, "No")
    await world.advance(1800)
    assert (await world.status(id), world.told(LEE).count("did not reach any task")) == ("paused", 2)


async def test_replies_under_what_had_ended_before_an_outage_are_answered_once(world):
    await world.start()
    (_, approved), (id, rejected) = await world.ask(), await world.ask("Refund?")
    await world.click(ANA, approved, "Approve")
    await world.answer(ANA, rejected, "Reject", "Too much")
    task, _, finished = await task_with_a_card(world)
    await world.as_person(ANA).steer(task, "abort")
    await world.settle()
    await world.stop()
    for card in (approved, rejected, finished):
        await world.slack.say(BEN, CHANNEL, "Wait for Monday", thread_ts=card.ts)
    await world.restart(down_for=60)
    await world.restart(down_for=60)
    told = dms(world, BEN)
    assert [told.count(each) for each in ("Approved by @Ana", "added to the feedback", "is over")] == [
        1,
        1,
        1,
    ]
    assert await feedback(world, id) == ["Wait for Monday"]


async def test_threads_that_ended_long_before_an_outage_are_not_read(world):
    await world.start()
    await world.click(ANA, (await world.ask())[1], "Approve")
    await world.advance(2 * 86400)
    await world.restart(down_for=60)
    assert not world.calls("conversations.replies")


async def test_a_comment_that_was_deleted_while_the_bot_was_down_does_not_reach_the_caller(world):
    await world.start(replies="comment")
    id, card = await world.ask()
    deleted = await world.reply(ANA, card, "Drop the table")
    await world.reply(BEN, card, "Keep the index")
    await world.stop()
    await world.slack.delete(deleted)
    await world.restart(down_for=60)
    assert await feedback(world, id) == ["Keep the index"]


async def test_a_reply_to_a_task_waits_until_slack_has_said_who_its_author_is(world):
    await world.start()
    _, report, card = await task_with_a_card(world)
    await forget_the_approvers(world)
    for user, text in ((ANA, "Use staging"), (CAL, "Use production")):
        assert (await world.reply(user, card, text)).ack.ok
        assert "has not reached the task yet" in world.told(user)
    await learn_the_approvers(world)
    assert await instructions(report) == ["Use staging"]
    assert "not among the people" in dms(world, CAL)


async def test_a_follow_up_waits_until_slack_has_said_who_its_author_is(world):
    await world.start()
    (id, card), (_, approved) = await world.ask(), await world.ask("Refund?")
    await world.reply(ANA, card, "Only 10% at first.")
    await world.click(ANA, approved, "Approve")
    await forget_the_approvers(world)
    await world.reply(ANA, card, "And not before Monday.")
    await world.reply(BEN, approved, "Stop")
    assert "has not reached the task yet" in world.told(ANA) and "Approved by @Ana" in world.told(BEN)
    await learn_the_approvers(world)
    assert await feedback(world, id) == ["Only 10% at first.", "And not before Monday."]
    assert "not among the people" not in world.told(ANA) + world.told(BEN)


async def test_the_leads_hear_of_a_spent_budget_once_slack_has_said_who_they_are(world):
    await world.start(escalate=ESCALATE)
    _, report = await raw_task(world, limits={"budget": 10})
    await forget_the_approvers(world)
    await report(cost=11)
    await learn_the_approvers(world)
    assert dms(world, LEE).count("has spent 11") == 1


async def test_the_notice_about_deleting_a_threads_only_reply_comes_by_dm(world):
    await world.start()
    _, card = await world.ask()
    await world.slack.delete(await world.reply(ANA, card, "Use staging"))
    await world.settle()
    assert "the reply that you deleted" in dms(world, ANA) and "may already have read it" in dms(world, ANA)


@pytest.mark.parametrize("while_down", [False, True])
async def test_a_deleted_task_card_is_posted_again_and_its_old_thread_is_still_heard(world, while_down):
    await world.start()
    id, report, old = await task_with_a_card(world)
    await world.reply(ANA, old, "First")
    if while_down:
        await world.stop()
    await world.slack.delete(old)
    await (world.restart(down_for=60) if while_down else world.settle())
    new = world.task_card(id)
    assert new.ts != old.ts and "Pause" in new.buttons
    await world.reply(ANA, old, "Second")
    await world.reply(ANA, new, "Third")
    await world.restart(down_for=60)
    assert await instructions(report) == ["First", "Second", "Third"]


async def test_after_an_outage_open_requests_are_read_before_tasks_that_have_ended(world):
    await world.start()
    task, _, ended = await task_with_a_card(world)
    await world.as_person(ANA).steer(task, "abort")
    _, card = await world.ask()
    await world.restart(down_for=60)
    assert [call.args["ts"] for call in world.calls("conversations.replies")] == [card.ts, ended.ts]


async def test_a_notice_that_could_not_be_sent_comes_by_dm_after_a_restart(world):
    await world.start()
    _, card = await world.ask()
    await world.click(ANA, card, "Approve")
    for method in ("chat.postEphemeral", "chat.postMessage"):
        world.slack.fail(method, status=500)
    said = await world.reply(BEN, card, "Wait, not on a Friday")
    assert (world.told(BEN), world.slack.dms(BEN)) == ("", [])

    await world.restart(down_for=15)
    (dm,) = world.slack.dms(BEN)
    assert "did not count" in dm.text and said.ts.replace(".", "") in dm.text


async def test_a_notice_that_was_shown_in_the_thread_does_not_come_again(world):
    await world.start()
    _, card = await world.ask()
    await world.reply(ANA, card, "lgtm")
    await world.advance(60)
    assert ("Replies never approve" in world.told(ANA), world.slack.dms(ANA)) == (True, [])


async def test_a_reply_that_a_dead_socket_took_is_read_from_its_thread(world):
    await world.start()
    id, card = await world.ask()
    world.slack.add_dead_socket()
    world.slack.dead_sockets_take, world.slack.retry_delays = {"events_api"}, ()
    assert not (await world.reply(ANA, card, "Only 10% at first")).ack.ok
    await world.slack.refresh_sockets()
    await world.slack.until(lambda: "another socket" in (world.server.outage_monitor.problem() or ""), 10)
    await world.server.lost_replies.check()
    await world.look_at_the_clock()
    assert (await world.client.get(id)).comment == "Only 10% at first"


async def test_the_notice_that_a_reply_is_kept_outlives_a_restart(world):
    await world.start()
    _, card = await world.ask()
    await forget_the_approvers(world)
    for method in ("chat.postEphemeral", "chat.postMessage"):
        world.slack.fail(method, "service_unavailable")
    await world.reply(ANA, card, "Use staging")
    assert "It is kept" not in world.told(ANA) + dms(world, ANA)
    await world.restart()
    await world.advance(60)
    assert dms(world, ANA).count("It is kept") == 1

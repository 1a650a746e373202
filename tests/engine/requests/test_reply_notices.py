"""Every message reaches the task, or its author is told that it did not."""

import pytest

from engine.requests.answers.assent import is_bare_assent
from tests.support.world import ANA, BEN, CAL, CHANNEL, ESCALATE, LEE


async def feedback(world, id):
    return [entry["text"] for entry in (await world.client.get(id)).feedback]


async def test_a_second_message_joins_the_feedback_and_is_shown_with_the_revision(world):
    await world.start()
    id, card = await world.ask()
    await world.reply(ANA, card, "Only 10% at first.")
    second = await world.reply(ANA, card, "And not before Sunday.")
    assert "added to the feedback" in world.told(ANA)
    await world.slack.edit(second, "And not before Monday.")
    await world.slack.delete(await world.reply(BEN, card, "Wrong thread"))
    assert await feedback(world, id) == ["Only 10% at first.", "And not before Monday."]
    _, revision = await world.ask("Deploy to 10%?", revises=id)
    assert "• Only 10% at first.\n• And not before Monday." in revision.visible_text
    await world.slack.edit(second, "And not before Tuesday.")
    await world.settle()
    assert "• And not before Tuesday." in revision.visible_text


async def test_the_card_in_the_channel_says_what_became_of_its_latest_revision(world):
    await world.start()
    first, card = await world.ask()
    await world.answer(ANA, card, "Reject", "Not all at once")
    second, revision = await world.ask("Deploy to half?", revises=first)
    assert f"{second}, is in the thread: ✋ Waiting for a decision" in card.visible_text
    await world.reply(ANA, revision, "Fewer")
    third, revision = await world.ask("Deploy to 10%?", revises=second)
    await world.click(BEN, revision, "Approve")
    assert f"{third}, is in the thread: ✅ Approved by @Ben" in card.visible_text


@pytest.mark.parametrize(
    ("user", "text", "words"),
    [
        (CAL, "Stop, payments are failing", "not among the people who may decide"),
        (ANA, "@Ben stop, payments are failing", "starts with somebody's name"),
    ],
)
async def test_a_reply_that_goes_nowhere_is_told_so_in_its_thread(world, user, text, words):
    await world.start()
    id, card = await world.ask()
    await world.reply(user, card, text)
    (notice,) = world.slack.ephemerals(user)
    assert (words in notice.visible_text, notice.thread_ts, await feedback(world, id)) == (True, card.ts, [])


async def test_a_forwarded_message_and_a_pasted_table_are_words_for_the_task(world):
    await world.start(replies="comment")
    id, card = await world.ask()
    await world.reply(ANA, card, "", forward=await world.slack.say(CAL, CHANNEL, "Payments are down"))
    await world.reply(ANA, card, "", table=[["Region", "Errors"], ["eu", "9000"]])
    assert await feedback(world, id) == [
        "[forwarded from Cal] Payments are down",
        "Region | Errors\neu | 9000",
    ]


@pytest.mark.parametrize("requester", [ANA, CAL], ids=["an approver", "not an approver"])
async def test_the_requesters_own_reply_is_a_comment(world, requester):
    await world.start()
    id, card = await world.ask(requested_by=requester)
    await world.reply(requester, card, "This is for incident 4711")
    assert (await world.status(id), await feedback(world, id)) == ("pending", ["This is for incident 4711"])


async def test_a_requester_who_is_not_an_approver_cannot_answer_a_question_by_replying(world):
    await world.start()
    id, card = await world.ask("Which region?", kind="question", requested_by=CAL)
    await world.reply(CAL, card, "Ours is eu")
    assert (await world.status(id), await feedback(world, id)) == ("pending", ["Ours is eu"])


async def test_thanks_is_assent_before_an_approvers_name_and_not_before_any_other_word(world):
    await world.start()
    id, card = await world.ask()
    await world.reply(ANA, card, "Approved, thanks Ben")
    assert await world.status(id) == "pending"
    await world.reply(ANA, card, "Thanks, rejected")
    assert await world.status(id) == "changes_requested"


async def test_a_lead_who_asked_for_changes_gets_the_revision(world):
    await world.start(escalate=ESCALATE)
    first, _ = await world.ask()
    await world.advance(1800)
    await world.reply(LEE, world.slack.dms(LEE)[0], "Only staging")
    second, _ = await world.ask("Deploy to staging?", revises=first)
    await world.click(LEE, world.card_of(second, world.slack.dms(LEE)), "Approve")
    assert await world.status(second) == "approved"


async def test_under_a_whole_channel_a_reminder_and_a_revision_notify_people(world):
    await world.start(approvers="channel")
    first, card = await world.ask()
    await world.advance(900)
    assert world.under(card)[0].notified == {ANA, BEN, CAL}
    _, revision = await world.ask("Again?", revises=first)
    assert revision.notified == {ANA, BEN, CAL}


async def test_words_in_a_form_outlive_a_colleagues_edit_or_decision(world):
    await world.start()
    id, card = await world.ask(args={"amount": 80}, editable=["amount"])
    await world.click(BEN, card, "Reject")
    await world.click(ANA, card, "Request changes")
    await world.as_person(BEN).edit(id, {"amount": 60})
    await world.submit(ANA, "Ask finance first")
    assert "amount 80 → 60" in world.slack.modal(ANA).visible_text
    await world.submit(ANA)
    assert (await world.client.get(id)).comment == "Ask finance first"
    await world.submit(BEN, "A long and careful explanation")
    assert "What you wrote:\nA long and careful explanation" in world.slack.modal(BEN).visible_text


@pytest.mark.parametrize(
    "text",
    [
        *("Approved, thanks Ben", "ok by me", "approved thanks ben!", "Fine with me 👍🏽", "Thanks @U0BEN"),
        *("looks good to me, ship it", ":+1::skin-tone-3:", "Yes, go ahead!", "🙆‍♀️"),
    ],
)
def test_bare_assent_is_recognised(text):
    assert is_bare_assent(text, {"ben"})


@pytest.mark.parametrize(
    "text",
    [
        *("🙅", "🙅‍♂️", ":no_good:", "✋", "🤔", ":warning:", "ok?", "not ok by me", "ok but not today"),
        *("thanks, stop", "thanks no", "Approved for staging", "fine by me if Ben agrees", "with me", "-1"),
        *("Thanks, rejected", "Thanks, denied", "thanks declined", "ok thanks, cancelled", "Thanks Ben, no"),
    ],
)
def test_anything_that_is_not_known_to_be_assent_is_words(text):
    assert not is_bare_assent(text, {"ben"})

import asyncio

import pytest

from bot.slack.listeners.message_parsing import as_typed
from tests.support.world import ANA, BEN, CAL, CHANNEL, ESCALATE, LEE


async def test_replies_never_approve_and_only_an_approvers_own_words_reach_the_task(world):
    await world.start()
    id, card = await world.ask()
    await world.reply(ANA, card, "ok")
    assert "use the Approve button" in world.told(ANA)
    await world.reply(CAL, card, "approved, says Cal")
    await world.reply(ANA, card, "@Ben what do you think?")
    await world.reply(ANA, card, "// thinking aloud")
    assert await world.status(id) == "pending"
    await world.reply(ANA, card, "please do not approve this yet")
    decision = await world.client.wait(id)
    assert (decision.status, decision.by) == ("changes_requested", ANA)
    assert decision.feedback == [{"by": ANA, "text": "please do not approve this yet"}]
    assert decision.comment == "please do not approve this yet"
    assert "says Cal" not in str([decision.request, await world.events(id)])
    assert "says Cal" in str(await world.as_person(BEN).events(id))


async def test_comments_are_collected_whatever_their_subtype_and_edits_revise_them(world):
    await world.start(replies="comment", remind=60)
    id, card = await world.ask()
    first = await world.reply(ANA, card, "check the índex")
    await world.reply(BEN, card, "and the cache", broadcast=True)
    await world.reply(ANA, card, "see this", files=["plan.png"])
    await world.slack.edit(first, "check the index")
    await world.slack.redeliver(first)
    await world.advance(60)
    decision = await world.client.get(id)
    assert decision.status == "pending"
    assert [entry["text"] for entry in decision.feedback] == [
        "check the index",
        "and the cache",
        "see this\n[file: plan.png]",
    ]
    assert len(await world.events(id, "reply_edited")) == 1
    await world.slack.delete(first)
    assert len((await world.client.get(id)).feedback) == 2


async def test_a_reply_sent_twice_counts_once(world):
    await world.start()
    id, card = await world.ask()
    await world.slack.redeliver(await world.reply(ANA, card, "lgtm"))
    await world.settle()
    assert len(await world.events(id, "replied")) == 1
    assert len(world.slack.ephemerals(ANA)) == 1


async def test_a_lead_replies_in_the_dm(world):
    await world.start(escalate=ESCALATE)
    id, card = await world.ask()
    await world.reply(LEE, card, "too early for my word to count")
    await world.advance(1800)
    await world.reply(LEE, world.slack.dms(LEE)[-1], "Wait for Monday")
    (decided,) = await world.events(id, "decided")
    assert (decided["operator_role"], decided["rationale"], decided["surface"]) == (
        "lead",
        "Wait for Monday",
        "thread",
    )


async def test_a_loose_message_in_a_dm_gets_a_hint_and_decides_nothing(world):
    await world.start(escalate=ESCALATE, timeout={"after": "1h", "action": "approve"})
    id, _ = await world.ask()
    await world.advance(1800)
    await world.slack.say(LEE, "D0LEE", "no, stop")
    await world.advance(1800)
    assert "did not reach any task" in world.told(LEE)
    assert await world.status(id) == "paused"


async def test_a_revision_joins_the_thread_shows_the_change_and_takes_the_replies(world):
    await world.start()
    first, card = await world.ask(details="a\nb", args={"replicas": 9, "env": "prod"})
    objection = await world.reply(ANA, card, "fewer")
    second, revision = await world.ask(details="a\nb", args={"replicas": 3, "env": "prod"}, revises=first)
    assert revision.thread_ts == card.ts
    assert "What changed\n- replicas: 9\n+ replicas: 3" in revision.visible_text
    await world.slack.redeliver(objection)
    assert await world.status(second) == "pending"
    await world.reply(BEN, card, "fewer still")
    assert (await world.client.get(second)).feedback == [{"by": BEN, "text": "fewer still"}]
    _, third = await world.ask(args={"replicas": 1}, revises=second)
    assert third.thread_ts == card.ts


async def test_a_revision_cancels_an_open_predecessor(world):
    await world.start()
    first, card = await world.ask()
    second, _ = await world.ask("Deploy later?", revises=first)
    assert (await world.status(first), card.buttons) == ("cancelled", [])
    assert second in card.visible_text


async def test_a_revision_goes_to_the_channel_when_the_thread_is_locked(world):
    await world.start()
    first, _ = await world.ask()
    world.slack.fail("chat.postMessage", "restricted_action_thread_locked")
    second, revision = await world.ask("Again?", revises=first)
    assert revision.thread_ts is None
    await world.reply(ANA, revision, "no")
    assert await world.status(second) == "changes_requested"


async def test_every_reply_that_comes_after_an_approval_is_told_who_decided(world):
    await world.start()
    id, card = await world.ask()
    await world.click(ANA, card, "Approve")
    await world.reply(BEN, card, "wait, no")
    await world.reply(BEN, card, "oh well")
    assert await world.status(id) == "approved"
    assert world.told(BEN).count("Approved by @Ana") == 2


async def test_a_reply_sent_while_the_bot_was_down_is_read_afterwards(world):
    await world.start()
    id, card = await world.ask()
    world.slack.page_size = 2
    await world.stop()
    for user, text in [(CAL, "hm"), (CAL, "well"), (ANA, "use staging"), (BEN, "or not")]:
        await world.slack.say(user, CHANNEL, text, thread_ts=card.ts)
    await world.restart(down_for=600)
    decision = await world.client.get(id)
    assert (decision.status, decision.comment) == ("changes_requested", "use staging")


async def test_a_reply_that_comes_before_slack_has_confirmed_the_card_counts(world):
    await world.start()
    world.slack.latency = 0.4
    asking = asyncio.create_task(world.client.ask("Deploy?"))
    (card,) = await world.slack.until(world.cards)
    await world.slack.say(ANA, CHANNEL, "not today", thread_ts=card.ts)
    assert (await asking).comment == "not today"


async def test_a_reply_that_cannot_be_stored_is_not_acknowledged(world):
    world.expects_errors = True
    await world.start(http=True)
    id, card = await world.ask()
    with world.failing():
        message = await world.reply(ANA, card, "no")
        assert not message.ack.ok
    await world.slack.redeliver(message)
    assert await world.status(id) == "changes_requested"


async def test_talk_in_other_threads_is_not_stored(world):
    await world.start()
    await world.ask()
    await world.reply(BEN, await world.slack.say(ANA, CHANNEL, "lunch?"), "noon")
    assert world.sql("SELECT count(*) FROM replies") == [(0,)]


async def test_a_reply_that_opens_with_the_bots_name_is_feedback(world):
    await world.start()
    id, card = await world.ask()
    await world.reply(ANA, card, f"@{world.slack.users[world.slack.bot_user_id].handle} keep x < 3 && y > 1")
    assert (await world.client.get(id)).comment == "keep x < 3 && y > 1"


@pytest.mark.parametrize(
    ("sent", "typed"),
    [
        ("a &amp;lt; b &lt;c&gt;", "a &lt; b <c>"),
        ("ask <@U0BEN> in <#C1|ops>, <!here>", "ask @U0BEN in #ops, @here"),
        ("<https://example.com/?a=1&amp;b=2>", "https://example.com/?a=1&b=2"),
        (
            "edit <http://setup.py|setup.py>, mail <mailto:a@example.com|a@example.com>",
            "edit setup.py, mail a@example.com",
        ),
        ("<https://example.com|the docs>", "the docs (https://example.com)"),
    ],
)
def test_slacks_markup_is_turned_back_into_what_was_typed(sent, typed):
    assert as_typed(sent) == typed


async def test_a_click_does_not_overtake_an_objection_that_has_yet_to_be_read(world):
    await world.start()
    id, card = await world.ask()
    await world.stop()
    await world.slack.say(ANA, CHANNEL, "NO, do not deploy", thread_ts=card.ts)
    world.slack.fail("conversations.replies", "service_unavailable", times=2)
    await world.restart(down_for=60)
    await world.click(BEN, card, "Approve")
    await world.slack.until(lambda: "your answer did not count" in world.told(BEN))
    assert await world.status(id) == "changes_requested"


async def test_a_reply_waits_until_slack_has_said_who_its_author_is(world):
    await world.start()
    id, card = await world.ask()
    for method in ("users.conversations", "users.info"):
        world.slack.fail(method, "service_unavailable", times=None)
    await world.restart()
    await world.reply(ANA, card, "use staging")
    await world.click(BEN, card, "Approve")
    assert "try again" in world.told(BEN)
    world.slack.heal()
    await world.advance(10)
    assert (await world.client.get(id)).comment == "use staging"


@pytest.mark.parametrize(
    ("text", "status"),
    [
        *(
            (text, "pending")
            for text in ("LGTM :tada:", "Yes, go ahead!", ":+1::skin-tone-3:", "ok 🙏", ":eyes:")
        ),
        *((text, "changes_requested") for text in ("no", "okra", ":-1:", "ok but not today", "good grief")),
    ],
)
async def test_bare_assent_is_told_from_an_objection(world, text, status):
    await world.start()
    id, card = await world.ask()
    await world.reply(ANA, card, text)
    assert await world.status(id) == status


async def test_a_revision_of_a_deleted_card_takes_replies_where_it_lands(world):
    await world.start()
    first, card = await world.ask()
    await world.slack.delete(card)
    second, revision = await world.ask("Again?", revises=first)
    await world.reply(ANA, revision, "no")
    assert await world.status(second) == "changes_requested"

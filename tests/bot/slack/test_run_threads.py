import asyncio

import pytest

from tests.storage.test_retention import retain
from tests.support.world import ANA, BEN, CAL, CHANNEL, ESCALATE, LEE

RULES = [{"name": "reads", "tool": "read", "then": "allow"}, {"name": "no-rm", "tool": "rm", "then": "deny"}]
RUNS = {"thread_per_run": True, "rules": RULES}
SILENCE = {"after": "10m", "action": "approve"}


def summaries(world, channel=CHANNEL):
    return [each for each in world.slack.messages(channel) if ":run:" in str(each.blocks)]


async def call(world, tool, count=1):
    await asyncio.gather(
        *(world.client.create(tool, tool=tool, args={"n": n}, workflow_id="s1") for n in range(count))
    )
    await world.settle()


async def two_cards(world, **policy):
    await world.start(**RUNS, **policy)
    return [await world.ask(title, workflow_id="s1") for title in ("Deploy?", "Migrate?")]


async def test_a_run_posts_nothing_until_it_needs_somebody_and_then_counts_it_all(world):
    await world.start(**RUNS, approvers="channel")
    await call(world, "read", 3)
    await call(world, "rm")
    assert world.slack.messages(CHANNEL) == []
    _, card = await world.ask(workflow_id="s1")
    (summary,) = summaries(world)
    assert card.thread_ts == summary.ts
    assert all(f"<@{each}>" in card.text for each in (ANA, BEN, CAL))
    assert all(words in summary.visible_text for words in ("1 waiting", "3 allowed", "1 denied"))
    await world.click(ANA, card, "Approve")
    assert all(words in summary.visible_text for words in ("Nothing is waiting", "4 allowed (1 by people)"))


async def test_an_old_run_is_forgotten_unless_it_has_a_message(world):
    await world.start(**RUNS)
    await call(world, "read")
    _, card = await world.ask(workflow_id="s2")
    await world.click(ANA, card, "Approve")
    await retain(world, 29)
    assert len(world.sql("SELECT id FROM runs")) == 2
    await retain(world, 2)
    assert [name for (name,) in world.sql("SELECT workflow_id FROM runs")] == ["s2"]


async def test_other_runs_and_callers_and_requests_with_no_run_stay_apart(world):
    await two_cards(world)
    await world.ask(workflow_id="s2")
    await world.client_for(world.make_token("other")).create("Deploy?", workflow_id="s1")
    _, alone = await world.ask()
    assert (len(summaries(world)), alone.thread_ts) == (3, None)


async def test_an_hour_of_allowed_calls_costs_a_handful_of_updates(world):
    await two_cards(world, remind="2h", timeout={"after": "3h"})
    (summary,) = summaries(world)
    before = summary.updates
    for _ in range(30):
        await call(world, "read", 2)
        await world.advance(120)
    await world.advance(1800)
    assert "60 allowed" in summary.visible_text
    assert summary.updates - before <= 7


async def test_by_dm_each_approver_has_a_thread_and_a_lead_gets_the_card_alone(world):
    await two_cards(world, channel=None, escalate=ESCALATE)
    await world.advance(1800)
    for person in (ANA, BEN):
        summary, *rest = world.slack.dms(person)
        assert {each.thread_ts for each in rest} == {summary.ts}
        assert all(f"<@{person}>" in card.text for card in world.cards(rest))
    assert [each.thread_ts for each in world.slack.dms(LEE)] == [None, None]


@pytest.mark.parametrize("while_down", [False, True])
async def test_a_reply_answers_no_card_and_stops_silence_approving_any(world, while_down):
    (first, card), (second, _) = await two_cards(world, timeout=SILENCE)
    if while_down:
        await world.stop()
    await world.slack.say(ANA, CHANNEL, "not on a Friday", thread_ts=card.thread_ts)
    await world.restart(down_for=5) if while_down else await world.settle()
    told = [each.visible_text for each in (*world.slack.ephemerals(ANA), *world.slack.dms(ANA))]
    assert ["did not reach any task" in each for each in told] == [True]
    world.now += 1
    later, _ = await world.ask("Restart?", workflow_id="s1")
    await world.advance(601)
    assert [await world.status(id) for id in (first, second, later)] == ["paused", "paused", "approved"]
    for id in (first, second):
        ((record,),) = world.sql("SELECT payload FROM events WHERE chain = ? AND type = 'replied'", id)
        assert "not on a Friday" in record
        assert not (await world.client.get(id)).feedback


async def test_a_reply_meant_for_an_ended_card_does_not_land_on_the_one_left_open(world):
    (_, card), (second, _) = await two_cards(world)
    await world.click(BEN, card, "Approve")
    await world.reply(ANA, card, "deploy to staging only")
    assert await world.status(second) == "pending"
    assert "did not reach any task" in world.told(ANA)


async def test_a_revision_joins_the_thread_and_inherits_an_objection(world):
    (first, card), _ = await two_cards(world, timeout=SILENCE)
    await world.reply(ANA, card, "no")
    revision, revised = await world.ask("Deploy to staging?", revises=first)
    assert revised.thread_ts == card.thread_ts
    assert "2 waiting" in summaries(world)[0].visible_text
    await world.advance(601)
    assert await world.status(revision) == "paused"


@pytest.mark.parametrize("while_down", [False, True])
async def test_open_cards_move_to_a_new_message_when_theirs_is_deleted(world, while_down):
    (first, old), (second, other) = await two_cards(world, timeout=SILENCE)
    await world.click(ANA, other, "Approve")
    if while_down:
        await world.stop()
    await world.slack.delete(summaries(world)[0])
    await world.restart(down_for=5) if while_down else await world.settle()
    (summary,) = summaries(world)
    assert [each.thread_ts for each in world.cards(id=first)] == [old.thread_ts, summary.ts]
    assert len(world.cards(id=second)) == 1
    await world.reply(BEN, old, "still here")
    assert "did not reach any task" in world.told(BEN)
    await world.advance(700)
    assert await world.status(first) == "paused"


async def test_a_message_of_uncertain_fate_is_found_after_a_restart(world):
    await world.start(**RUNS)
    world.slack.fail("chat.postMessage", "drop", after_effect=True)
    await world.ask(workflow_id="s1")
    await world.restart(down_for=10)
    (summary,), (card,) = summaries(world), world.cards()
    assert card.thread_ts == summary.ts


async def test_a_burst_has_one_message_and_the_backlog_summary(world):
    await world.start(**RUNS, speed=40)
    await call(world, "deploy", 40)
    await world.advance(1)
    (summary,) = summaries(world)
    assert {card.thread_ts for card in world.cards()} == {summary.ts}
    assert "40 waiting" in summary.visible_text
    assert len([each for each in world.slack.messages(CHANNEL) if "burst:" in str(each.blocks)]) == 1


@pytest.mark.only_on("postgresql")
async def test_two_replicas_post_one_message_and_lose_no_count(world):
    await world.start(**RUNS)
    async with world.replica(**RUNS) as other:
        world.others.append(other)
        world.url = other.url
        clients = [world.client, world.client_for(world.token)]
        await asyncio.gather(
            *(
                clients[n % 2].create("Go?", tool=tool, args={"n": n}, workflow_id="s1")
                for n in range(6)
                for tool in ("read", "deploy")
            )
        )
        await world.advance(60)
        world.others.clear()
    (summary,) = summaries(world)
    assert all(words in summary.visible_text for words in ("6 waiting", "6 allowed"))


async def test_a_card_goes_ahead_when_slack_keeps_failing_on_the_runs_message(world):
    await world.start(**RUNS)
    world.slack.fail("chat.postMessage", "service_unavailable", times=3)
    id, _ = await world.ask(workflow_id="s1")
    for _ in range(4):
        await world.advance(6)
    await world.click(ANA, world.card_of(id), "Approve")
    assert (await world.status(id), len(world.cards())) == ("approved", 1)

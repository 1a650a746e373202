import pytest
from pydantic import ValidationError

import hitl
from engine.config.policy import MAX_DMS, Policy
from tests.support.tasks import raw_task
from tests.support.world import ANA, BEN, CAL, CHANNEL, ESCALATE, LEE

SILENCE = {"after": "10m", "action": "approve"}


def card_for(world, user, id=""):
    return world.cards(world.slack.dms(user), id)[-1]


async def test_each_approver_gets_a_card_that_speaks_of_no_trouble(world):
    await world.start(channel=None)
    id, _ = await world.ask()
    assert world.slack.messages(CHANNEL) == []
    assert "cannot be reached" not in card_for(world, ANA).visible_text
    (link,) = [each for each in (await world.command(BEN, "pending")).links if "archives" in each]
    assert card_for(world, BEN).channel in link
    await world.click(BEN, card_for(world, BEN), "Approve")
    assert (await world.status(id), card_for(world, ANA).buttons) == ("approved", [])


async def test_reminders_skip_whoever_has_approved_and_leads_still_get_the_card(world):
    await world.start(channel=None, quorum=2, escalate=ESCALATE)
    await world.ask()
    await world.click(ANA, card_for(world, ANA), "Approve")
    await world.advance(900)
    assert [len(world.under(card_for(world, each))) for each in (ANA, BEN)] == [0, 1]
    await world.advance(900)
    assert "Escalated to you" in card_for(world, LEE).visible_text


async def test_a_reply_sends_it_back_and_the_revision_joins_each_thread(world):
    await world.start(channel=None)
    id, _ = await world.ask()
    await world.reply(ANA, card_for(world, ANA), "only staging")
    assert await world.status(id) == "changes_requested"
    revision, _ = await world.ask("Deploy to staging?", revises=id)
    for each in (ANA, BEN):
        assert card_for(world, each, revision).thread_ts == card_for(world, each, id).ts


@pytest.mark.parametrize(("objects", "status"), [(False, "approved"), (True, "paused")])
async def test_silence_approves_unless_somebody_wrote_in_their_dm(world, objects, status):
    await world.start(channel=None, timeout=SILENCE)
    id, _ = await world.ask()
    if objects:
        await world.slack.say(BEN, card_for(world, BEN).channel, "wait")
    await world.advance(600)
    assert await world.status(id) == status


async def test_somebody_who_joins_the_approvers_gets_the_open_cards(world):
    group = world.slack.add_group("S0OPS", "ops", [ANA])
    await world.start(channel=None, approvers=["@ops"])
    id, _ = await world.ask()
    group.members.add(CAL)
    await world.advance(1)
    await world.click(CAL, card_for(world, CAL), "Approve")
    assert (await world.status(id), len(world.cards(world.slack.dms(ANA)))) == ("approved", 1)


async def test_every_approver_can_steer_a_task_from_their_own_card(world):
    await world.start(channel=None)
    _, report = await raw_task(world)
    await world.settle()
    (anas,), (bens,) = world.slack.dms(ANA), world.slack.dms(BEN)
    await world.reply(BEN, bens, "use the staging keys")
    assert "use the staging keys" in str(await report())
    await world.click(ANA, anas, "Pause")
    assert "Paused" in bens.visible_text
    assert world.under(anas)
    assert world.under(bens)
    await world.slack.delete(bens)
    await world.settle()
    assert len([each for each in world.slack.dms(BEN) if "Resume" in str(each.blocks)]) == 1


@pytest.mark.parametrize(
    ("policy", "words"),
    [
        ({"approvers": "channel"}, "it has none"),
        ({"approvers": ANA, "escalate": [{"after": "5m", "to": "channel"}]}, "it has none"),
        ({"approvers": [f"U0{number:03}" for number in range(MAX_DMS + 1)]}, "at most 50 can be sent a DM"),
        ({"approvers": ANA, "channel": None}, "in quotes"),
    ],
)
def test_a_policy_that_cannot_work_by_dm_is_refused(policy, words):
    with pytest.raises(ValidationError, match=words):
        Policy.model_validate(policy)


async def test_a_group_too_large_for_dms_refuses_the_request(world):
    people = [f"U0{number:03}" for number in range(MAX_DMS + 1)]
    for id in people:
        world.slack.add_user(id, id)
    world.slack.add_group("S0ALL", "all", people)
    await world.start(channel=None, approvers=["@all"])
    with pytest.raises(hitl.HitlError, match="no channel and 51 approvers"):
        await world.ask()

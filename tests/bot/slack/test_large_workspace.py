"""Members who are looked up only when they act, and Slack's events about people."""

import pytest

import hitl
from bot.slack.directory.accounts import Accounts
from tests.support.world import ANA, BEN, CAL, CHANNEL, LEE

GUEST, GROUP = "U0GUEST", "S0REL"
REFUND = {"tool": "refund", "args": {"amount": 5}, "workflow_id": "run-1"}


@pytest.fixture
async def world(world, monkeypatch):
    """As in a workspace so large that nobody here has been looked up ahead of time."""

    async def nobody(self, ids):
        pass

    monkeypatch.setattr(Accounts, "check_ahead", nobody)
    world.slack.add_user(GUEST, "Guest", guest=True)
    world.slack.add_group(GROUP, "release", members=[ANA, BEN, GUEST])
    world.slack.channels[CHANNEL].members.add(GUEST)
    return world


@pytest.mark.parametrize("surface", ["click", "reply", "token"])
async def test_a_guest_who_was_never_looked_up_cannot_decide_and_a_member_can(world, surface):
    await world.start(approvers=["@release"])
    id, card = await world.ask()

    async def act(person):
        if surface == "click":
            await world.click(person, card, "Approve")
        elif surface == "reply":
            await world.reply(person, card, "Use the other region")
        else:
            token = world.make_token(person.lower(), person=person)
            await world.http("POST", f"/v1/requests/{id}/decision", token, json={"choice": "approve"})
        return await world.status(id)

    assert await act(GUEST) == "pending"
    assert await act(BEN) == ("changes_requested" if surface == "reply" else "approved")


async def test_a_failed_look_up_is_neither_a_yes_nor_nobody_and_the_timers_wait(world):
    await world.start(approvers=["@release"], timeout={"after": "1m", "action": "reject"})
    id, card = await world.ask()
    world.slack.fail("users.info", "service_unavailable", times=None)
    await world.click(BEN, card, "Approve")
    assert "try again" in world.told(BEN)
    await world.server.rosters.check()
    await world.advance(600)
    assert await world.status(id) == "pending"
    world.slack.heal()
    await world.click(BEN, card, "Approve")
    assert await world.status(id) == "approved"


async def test_a_guest_in_a_group_is_sent_no_card(world):
    await world.start(approvers=["@release"], channel=None)
    await world.ask()
    assert [len(world.slack.dms(each)) for each in (ANA, BEN, GUEST)] == [1, 1, 0]


@pytest.mark.parametrize(
    ("action", "in_channel", "status"),
    [("approve", {GUEST}, "paused"), ("reject", {GUEST}, "paused"), ("approve", {GUEST, BEN}, "approved")],
)
async def test_only_a_member_who_was_looked_up_proves_that_people_could_answer(
    world, action, in_channel, status
):
    world.slack.channels[CHANNEL].members -= {ANA, BEN, GUEST} - in_channel
    await world.start(approvers=["@release"], timeout={"after": "1h", "action": action})
    id, _ = await world.ask()
    await world.advance(3600)
    assert await world.status(id) == status


@pytest.mark.parametrize(("has_become_a_guest", "status"), [(False, "approved"), (True, "pending")])
async def test_an_earlier_voter_is_looked_up_again_before_the_vote_counts(world, has_become_a_guest, status):
    await world.start(approvers=["@release", CAL], quorum=2)
    id, card = await world.ask()
    await world.click(ANA, card, "Approve")
    world.slack.users[ANA].guest = has_become_a_guest
    await world.advance(120)
    await world.click(BEN, card, "Approve")
    assert await world.status(id) == status


async def test_the_giver_of_a_grant_is_looked_up_again_before_it_allows(world):
    await world.start(approvers=["@release"], grants={"max": "8h"})
    _, card = await world.ask(**REFUND)
    await world.click(ANA, card, "Allow similar")
    await world.submit(ANA)
    await world.advance(120)
    assert (await world.client.create("Again?", **REFUND)).status == "approved"
    world.slack.users[ANA].deleted = True
    await world.advance(120)
    assert (await world.client.create("Again?", **REFUND)).status == "pending"


@pytest.mark.parametrize(
    ("approvers", "change"),
    [
        ("@release", lambda admin: admin.change_members(GROUP, remove=[BEN])),
        ("@release", lambda admin: admin.change_group(GROUP, disabled=True)),
        ("@release", lambda admin: admin.change_group(GROUP, handle="retired")),
        ("@release", lambda admin: admin.change_user(BEN, guest=True)),
        ("ben@example.com", lambda admin: admin.change_user(BEN, email="other@example.com")),
        (BEN, lambda admin: admin.change_user(BEN, deleted=True)),
        ("channel", lambda admin: admin.leave_channel(BEN, CHANNEL)),
    ],
)
async def test_an_event_takes_the_right_away_at_once_even_if_slack_then_fails(world, approvers, change):
    await world.start(approvers=[approvers])
    id, _ = await world.ask()
    ben = world.as_person(BEN)
    await ben.get(id)
    for method in ("usergroups.list", "conversations.members", "users.info"):
        world.slack.fail(method, "service_unavailable", times=None)
    assert (await change(world.slack.admin)).ok
    token = world.make_token("again", person=BEN)
    refused, _ = await world.http("POST", f"/v1/requests/{id}/decision", token, json={"choice": "approve"})
    assert (refused, await world.status(id)) == (503, "pending")


async def test_an_event_that_comes_late_gives_no_right_and_takes_none_for_good(world):
    await world.start(approvers=["@release"])
    id, card = await world.ask()
    await world.slack.admin.send_event(
        type="subteam_members_changed", subteam_id=GROUP, added_users=[CAL], removed_users=[BEN]
    )
    await world.advance(5)
    await world.click(CAL, card, "Approve")
    assert await world.status(id) == "pending"
    await world.click(BEN, card, "Approve")
    assert await world.status(id) == "approved"


async def test_somebody_who_joins_a_group_may_decide_after_the_event(world, monkeypatch):
    monkeypatch.setattr("bot.slack.directory.member_lists._BETWEEN_READS", 0)
    await world.start(approvers=["@release"])
    await world.ask()
    await world.slack.admin.change_members(GROUP, add=[LEE])
    await world.slack.until(lambda: LEE in world.server.directory.roster("default").approvers, 5)
    await world.server.newcomers.check()
    await world.settle()
    assert "Deploy?" in world.slack.dms(LEE)[0].visible_text


async def test_one_call_reads_all_groups_and_events_about_others_cost_none(world):
    for number in range(30):
        world.slack.add_group(f"S0TEAM{number}", f"team{number}", members=[ANA])
    await world.start(approvers=[f"@team{number}" for number in range(30)])
    await world.slack.admin.change_members(GROUP, remove=[BEN])
    await world.slack.admin.change_user(CAL, name="Calvin")
    assert len(world.calls("usergroups.list")) == 1
    assert world.calls("usergroups.users.list") == world.calls("users.info") == []


async def test_emails_are_kept_across_a_restart_but_what_was_kept_confirms_nobody(world):
    emails = [world.slack.add_user(f"U1{n:03}", f"p{n}", email=f"p{n}@example.com").email for n in range(60)]
    await world.start(approvers=[*emails, "ben@example.com"])
    id, _ = await world.ask()
    world.slack.calls.clear()
    await world.restart()
    assert world.server.directory.roster("default").is_known
    assert world.calls("users.list") == world.calls("users.lookupByEmail") == []
    world.slack.fail("users.info", "service_unavailable", times=None)
    token = world.make_token("ben", person=BEN)
    refused, _ = await world.http("POST", f"/v1/requests/{id}/decision", token, json={"choice": "approve"})
    assert refused == 503
    world.slack.heal()
    world.slack.users[BEN].email = "other@example.com"
    with pytest.raises(hitl.Refused):
        await world.client_for(token).decide(id, "approve")
    assert await world.status(id) == "pending"


async def test_what_was_kept_for_another_workspace_is_not_used(world):
    await world.start(approvers=["ben@example.com"])
    await world.stop()
    world.sql("UPDATE slack_accounts SET team = 'T0OTHER', id = ?", CAL)
    await world.restart()
    assert world.server.directory.roster("default").approvers == {BEN}

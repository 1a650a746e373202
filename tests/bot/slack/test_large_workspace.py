"""Members who are looked up only when they act, and Slack's events about people."""

from collections import defaultdict

import pytest
from aiohttp import web

import hitl
from bot.slack.directory.accounts import Accounts
from engine.deliveries import TaskNote
from storage.outbox import jobs
from tests.bot.web.visitor import signed_in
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
    [
        ("approve", {GUEST}, "paused"),
        ("approve", {GUEST, BEN}, "approved"),
        ("reject", {GUEST, BEN}, "expired"),
    ],
)
async def test_only_a_member_who_was_looked_up_proves_that_people_could_answer(
    world, action, in_channel, status
):
    world.slack.channels[CHANNEL].members -= {ANA, BEN, GUEST} - in_channel
    await world.start(approvers=["@release"], timeout={"after": "1h", "action": action})
    id, _ = await world.ask()
    await world.advance(3600)
    assert await world.status(id) == status


async def test_a_card_that_only_a_guest_can_see_does_not_expire_but_goes_to_members_by_dm(world):
    world.slack.channels[CHANNEL].members -= {ANA, BEN}
    await world.start(approvers=["@release"], timeout={"after": "1h", "action": "reject"})
    id, _ = await world.ask()
    await world.advance(3600)
    assert await world.status(id) == "pending"
    assert [len(world.slack.dms(each)) for each in (ANA, BEN, GUEST)] == [1, 1, 0]


@pytest.fixture
def routes(monkeypatch):
    """Those of the dashboard that read, so that a new one is tried too."""
    found, add_subapp = [], web.Application.add_subapp

    def note_routes(app, prefix, dashboard):
        found.extend(each.resource.canonical for each in dashboard.router.routes() if each.method == "GET")
        return add_subapp(app, prefix, dashboard)

    monkeypatch.setattr(web.Application, "add_subapp", note_routes)
    return found


async def pages_showing(routes, visitor, id):
    shown = set()
    for path in routes:
        await visitor.go(path.format_map(defaultdict(lambda: "1", id=id, format="csv")))
        if "Hush" in visitor.text:
            shown.add(path)
    return shown


async def test_a_guest_in_every_group_is_shown_nothing_and_cannot_decide_on_the_dashboard(world, routes):
    await world.start(approvers=["@release"], channel=None, config={"auditors": ["@release"]})
    id, _ = await world.ask("Hush?", attachments=[("notes.txt", b"Hush")])
    ben, guest = await signed_in(world, BEN), await signed_in(world, GUEST)
    assert await pages_showing(routes, guest, id) == set()
    assert {"", "/requests/{id}", "/audit"} <= await pages_showing(routes, ben, id)
    assert await guest.go(f"/requests/{id}", choice="approve") in (403, 404)
    assert "Hush" not in (await world.command(GUEST, f"show {id}")).visible_text
    assert await world.status(id) == "pending"


@pytest.mark.parametrize("news", ["an event", "a restart", "none"])
async def test_a_member_who_has_become_a_guest_sees_nothing_while_look_ups_fail(world, news):
    await world.start(approvers=["@release"], config={"auditors": ["@release"]})
    id, _ = await world.ask("Hush?")
    token = world.make_token("ben", person=BEN)
    assert (await world.http("GET", f"/v1/requests/{id}", token))[0] == 200
    world.slack.users[BEN].guest = True
    world.slack.fail("users.info", "service_unavailable", times=None)
    if news == "an event":
        await world.slack.admin.change_user(BEN, guest=True)
    else:
        await (world.restart() if news == "a restart" else world.advance(120))
    assert (await world.http("GET", f"/v1/requests/{id}", token))[0] == 503
    assert "Hush" not in (await world.command(BEN, "pending")).visible_text


async def test_a_deactivated_requesters_token_no_longer_reads_their_requests(world):
    await world.start()
    id, _ = await world.ask(requested_by=CAL)
    world.slack.users[CAL].deleted = True
    assert (await world.http("GET", f"/v1/requests/{id}", world.make_token("cal", person=CAL)))[0] == 403


async def test_a_form_that_was_opened_by_a_member_does_not_count_once_they_are_a_guest(world):
    await world.start(approvers=["@release"], require_reason=True)
    id, card = await world.ask()
    await world.click(BEN, card, "Approve")
    world.slack.users[BEN].guest = True
    await world.advance(120)
    await world.submit(BEN, "Looks right.")
    assert await world.status(id) == "pending"


async def test_a_modal_that_shows_passwords_turns_no_page_for_somebody_who_has_become_a_guest(world):
    await world.start(approvers=["@release"])
    _, card = await world.ask(details="A line of the plan.\n" * 4000 + "password=hunter2hunter2")
    await world.click(BEN, card, "Show masked")
    world.slack.users[BEN].guest = True
    await world.advance(120)
    await world.click(BEN, world.slack.modal(BEN), "Next")
    assert "no longer confirms" in world.slack.modal(BEN).visible_text


@pytest.mark.parametrize(("guest", "status"), [(None, "approved"), (ANA, "pending"), (LEE, "pending")])
async def test_a_stand_in_counts_only_while_both_are_full_members(world, guest, status):
    world.slack.add_group("S0STAFF", "staff", members=[LEE])
    await world.start(approvers=["@release"], delegates=["@staff"])
    await world.command(ANA, f"away 3d {LEE}")
    await world.settle()
    id, _ = await world.ask()
    if guest:
        world.slack.users[guest].guest = True
    await world.advance(120)
    token = world.make_token("lee", person=LEE)
    await world.http("POST", f"/v1/requests/{id}/decision", token, json={"choice": "approve"})
    assert await world.status(id) == status


@pytest.mark.parametrize(("to", "cards"), [(BEN, 1), (GUEST, 0)])
async def test_whoever_a_request_is_handed_to_is_looked_up_first(world, to, cards):
    await world.start(approvers=["@release"])
    _, card = await world.ask()
    await world.click(ANA, card, "Hand over")
    await world.submit(ANA, to)
    assert len(world.slack.dms(to)) == cards


async def test_a_guest_among_the_leads_is_not_told_about_a_task(world):
    await world.start(escalate=[{"after": "30m", "to": ["@release"]}])
    id = (await world.http("POST", "/v1/tasks", json={"title": "Migrate"}))[1]["id"]
    with world.database.session(writes=True) as session:
        for lead in (BEN, GUEST):
            jobs.put(session, id, TaskNote(lead, "It has spent its budget.", in_thread=False), world.now)
    await world.advance(1)
    assert [len(world.slack.dms(each)) for each in (BEN, GUEST)] == [1, 0]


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


async def test_somebody_who_joins_the_channel_may_decide_under_a_policy_that_names_it(world, monkeypatch):
    monkeypatch.setattr("bot.slack.directory.member_lists._BETWEEN_READS", 0)
    world.slack.channels[CHANNEL].members.discard(BEN)
    await world.start(approvers=["channel"])
    id, card = await world.ask()
    await world.slack.admin.join_channel(BEN, CHANNEL)
    await world.slack.until(lambda: BEN in world.server.directory.roster("default").approvers, 5)
    await world.click(BEN, card, "Approve")
    assert await world.status(id) == "approved"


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

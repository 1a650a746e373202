import asyncio
import logging
import time

import pytest

from tests.support.world import ANA, BEN, CAL, CHANNEL, ESCALATE, LEE, MAX

APPROVE = {"after": "1h", "action": "approve"}
REJECT = {"after": "1h", "action": "reject"}


async def test_silence_brings_a_reminder_then_the_lead_then_a_pause(world):
    await world.start(escalate=ESCALATE)
    id, card = await world.ask()
    await world.advance(899)
    assert world.under(card) == []
    await world.advance(1)
    assert [each.pings for each in world.under(card)] == [{ANA, BEN}]
    await world.click(LEE, card, "Approve")
    assert (await world.status(id), world.slack.dms(LEE)[1:]) == ("pending", [])

    await world.advance(900)
    dm = world.card_of(id, world.slack.dms(LEE))
    assert "Escalated to you" in dm.visible_text
    assert "Escalated to: @Lee" in card.visible_text

    await world.advance(1800)
    assert await world.status(id) == "paused"
    assert "Paused" in card.visible_text
    assert [("Paused" in each.visible_text, each.pings) for each in world.under(card)[1:]] == [
        (True, {ANA, BEN})
    ]
    assert [each.pings for each in world.under(dm)] == [{LEE}]

    await world.advance(86399)
    assert len(world.under(card)) == 2
    await world.advance(1)
    assert len(world.under(card)) == 3
    await world.click(LEE, dm, "Approve")
    assert await world.status(id) == "approved"


async def test_each_escalation_step_adds_people_and_nobody_gets_two_cards(world):
    await world.start(escalate=[*ESCALATE, {"after": "45m", "to": [LEE, "max@example.com"]}])
    await world.ask()
    await world.advance(1800)
    assert world.slack.dms(MAX) == []
    await world.advance(900)
    assert len(world.cards(world.slack.dms(MAX))) == len(world.cards(world.slack.dms(LEE))) == 1
    assert "escalated to you" in world.slack.dms(LEE)[-1].visible_text


async def test_a_decision_stops_the_escalation_and_a_restart_does_not_repeat_it(world):
    await world.start(escalate=ESCALATE)
    _, card = await world.ask()
    await world.advance(1740)
    await world.click(ANA, card, "Approve")
    await world.advance(120)
    assert world.slack.dms(LEE) == []
    await world.ask()
    await world.advance(1740)
    await world.restart()
    await world.advance(120)
    await world.restart()
    await world.advance(60)
    assert len(world.slack.dms(LEE)) == 1


async def test_an_expiry_an_automatic_approval_and_a_rejection_stay_distinct(world):
    team = {"channel": CHANNEL, "approvers": [ANA]}
    world.token = world.make_token("shop", policies=("default", "lenient"))
    await world.start(timeout=REJECT, policies={"lenient": {**team, "timeout": APPROVE}})
    asked = [await world.ask(), await world.ask(policy="lenient"), await world.ask()]
    assert "Approved automatically" in asked[1][1].visible_text
    await world.answer(ANA, asked[2][1], "Reject", "No")
    await world.advance(3600)
    ends = [(await world.client.get(id)).request for id, _ in asked]
    system, ana = {"type": "system", "id": "hitl"}, {"type": "user", "id": ANA}
    assert [(each["status"], each["decided_by"]) for each in ends] == [
        ("expired", system),
        ("approved", system),
        ("rejected", ana),
    ]
    for (_, card), words in zip(
        asked, ["Expired", "Approved automatically", "Rejected by @Ana"], strict=True
    ):
        assert words in card.visible_text
        assert ("@Ana" in card.visible_text) == ("@Ana" in words)
    last = [(await world.events(id))[-1] for id, _ in asked]
    assert [(each["operator_role"], each["decision"]) for each in last] == [
        ("system", None),
        ("system", "approve"),
        ("approver", "reject"),
    ]


@pytest.mark.parametrize(
    "doubt",
    [
        "an ok",
        "an aside",
        "a bystander's reply",
        "a reject modal",
        "a changes modal",
        "a deleted card",
        "a lost reply",
    ],
)
async def test_any_sign_of_doubt_turns_approval_on_timeout_into_a_pause(world, doubt):
    await world.start(timeout=APPROVE, remind="2h", http=True)
    id, card = await world.ask()
    if doubt.endswith("modal"):
        await world.click(ANA, card, "Reject" if "reject" in doubt else "Request changes")
        await world.slack.close_modal(ANA)
    elif doubt == "a deleted card":
        await world.slack.delete(card)
    elif doubt == "a lost reply":
        world.slack.request_url = None
        await world.reply(CAL, card, "Slack never delivered this")
    else:
        user, text = {"an ok": (ANA, "ok"), "an aside": (ANA, "// hm"), "a bystander's reply": (CAL, "why?")}[
            doubt
        ]
        await world.reply(user, card, text)
        assert "Approved automatically" not in card.visible_text
    await world.advance(3600)
    assert await world.status(id) == "paused"


async def test_a_revision_of_something_objected_to_is_not_approved_by_silence(world):
    await world.start(timeout=APPROVE)
    first, card = await world.ask()
    await world.answer(ANA, card, "Reject", "Never")
    second, _ = await world.ask(revises=first)
    await world.advance(3600)
    assert await world.status(second) == "paused"


async def test_an_objection_that_could_not_be_stored_still_stops_approval_on_timeout(world):
    world.expects_errors = True
    await world.start(timeout=APPROVE)
    id, card = await world.ask()
    with world.failing():
        await world.click(ANA, card, "Reject")
    await world.restart()
    await world.advance(3600)
    assert await world.status(id) == "paused"


@pytest.mark.parametrize(
    "obstacle", ["quorum", "approvers not in the channel", "policy changed", "unreadable"]
)
async def test_silence_does_not_approve_when_people_could_not_have_answered(world, obstacle):
    if obstacle == "approvers not in the channel":
        world.slack.channels[CHANNEL].members -= {ANA, BEN}
    elif obstacle == "unreadable":
        world.slack.fail("conversations.replies", "service_unavailable", times=None)
    await world.start(timeout=APPROVE, quorum=2 if obstacle == "quorum" else 1)
    id, _ = await world.ask()
    if obstacle == "policy changed":
        await world.restart(timeout={"after": "1h", "action": "pause"})
    for seconds in (3600, 5, 5):
        await world.advance(seconds)
    assert await world.status(id) == "paused"


async def test_the_clock_starts_when_the_card_can_be_seen(world):
    await world.start(timeout=APPROVE)
    world.slack.fail("chat.postMessage", "service_unavailable", times=None)
    id, _ = await world.ask()
    await world.advance(3500)
    world.slack.heal()
    await world.advance(60)
    assert f"<!date^{int(world.now) + 3600}^" in str(world.card_of(id).blocks)
    await world.advance(3599)
    assert await world.status(id) == "pending"
    await world.advance(1)
    assert await world.status(id) == "approved"


@pytest.mark.parametrize(("timeout", "status"), [(APPROVE, "approved"), (REJECT, "expired")])
async def test_time_during_which_the_bot_was_down_is_given_back(world, timeout, status):
    await world.start(timeout=timeout)
    id, card = await world.ask()
    await world.advance(600)
    await world.restart(down_for=7200)
    assert f"<!date^{int(world.now) + 3000}^" in str(card.blocks)
    await world.advance(2999)
    assert await world.status(id) == "pending"
    await world.advance(1)
    assert await world.status(id) == status


async def test_time_without_a_socket_is_given_back_and_its_replies_are_read(world, monkeypatch):
    # The SDK logs each refused attempt to reconnect as an error.
    monkeypatch.setattr(logging.getLogger("slack_sdk.socket_mode.aiohttp"), "disabled", True)
    await world.start(timeout=APPROVE)
    (quiet, _), (opposed, card) = await world.ask(), await world.ask()
    world.slack.accept_sockets = False
    await world.slack.drop_sockets()
    await world.until_hearing(False)
    assert (await world.http("GET", "/readyz"))[0] == 503
    await world.reply(ANA, card, "stop")
    world.now += 7200
    await world.look_at_the_clock()
    assert (await world.status(quiet), await world.status(opposed)) == ("pending", "pending")
    world.slack.accept_sockets = True
    await world.until_hearing()
    await world.settle()
    assert (await world.status(quiet), await world.status(opposed)) == ("pending", "changes_requested")
    assert (await world.http("GET", "/readyz"))[0] == 200


async def test_silence_over_a_socket_that_is_open_but_dead_does_not_approve(world):
    await world.start(timeout=APPROVE)
    id, _ = await world.ask()
    world.slack.mute_sockets = True
    await world.advance(3600)
    assert await world.status(id) == "pending"


async def test_a_clock_that_jumps_forward_approves_nothing(world):
    await world.start(timeout=APPROVE)
    id, _ = await world.ask()
    world.now += 86400
    await world.look_at_the_clock()
    await world.until_hearing()
    await world.look_at_the_clock()
    assert await world.status(id) == "pending"


async def test_clicks_work_after_slack_refreshes_the_socket(world):
    await world.start()
    id, card = await world.ask()
    await world.slack.refresh_sockets()
    await world.slack.until(
        lambda: len(world.calls("apps.connections.open")) == 2 and world.slack.connections
    )
    await world.until_hearing()
    await world.click(ANA, card, "Approve")
    assert await world.status(id) == "approved"
    assert (len(world.calls("apps.connections.open")), world.slack.connections) == (2, 1)


async def test_a_callers_timeout_runs_through_an_outage_and_nothing_late_is_sent(world):
    await world.start(escalate=ESCALATE, timeout={"after": "45m", "action": "approve"})
    id, card = await world.ask(timeout="50m")
    await world.restart(down_for=3600)
    await world.advance(3600)
    assert await world.status(id) == "expired"
    assert len(await world.events(id, "expired")) == 1
    assert (world.under(card), world.slack.dms(LEE)) == ([], [])


async def test_a_callers_timeout_runs_through_a_pause_and_never_approves(world):
    await world.start()
    id, _ = await world.ask(timeout="2h")
    await world.advance(3600)
    assert await world.status(id) == "paused"
    await world.advance(3600)
    assert await world.status(id) == "expired"


async def test_timers_that_are_all_overdue_expire_the_request_without_reminding(world):
    await world.start(escalate=ESCALATE, timeout=REJECT)
    id, card = await world.ask()
    await world.advance(4000)
    assert (await world.status(id), world.under(card), world.slack.dms(LEE)) == ("expired", [], [])


async def test_the_scheduler_fires_a_deadline_that_a_stalled_loop_slept_through(world):
    await world.start(timeout={"after": 0.3, "action": "reject"})
    id, _ = await world.ask()
    waiting = asyncio.create_task(world.client.wait(id, timeout=2.5))
    time.sleep(1.6)  # The stall itself: longer than APScheduler's default grace.
    world.now += 1.6
    assert (await waiting).status == "expired"


async def test_one_request_whose_timers_fail_does_not_hold_up_another(world):
    world.expects_errors = True
    await world.start(timeout=REJECT)
    (broken, _), (sound, _) = await world.ask(), await world.ask()
    world.sql("UPDATE requests SET state = '{}' WHERE id = ?", broken)
    await world.advance(3600)
    assert await world.status(sound) == "expired"


@pytest.mark.parametrize("heard", [True, False], ids=["heard at once", "found in the thread"])
async def test_an_objection_under_the_card_that_a_revision_replaced_stops_approval_on_timeout(world, heard):
    await world.start(timeout=APPROVE)
    first, card = await world.ask()
    world.slack.fail("chat.postMessage", "service_unavailable")
    second, _ = await world.ask("Deploy now?", revises=first)
    world.slack.mute_sockets, world.slack.ack_timeout = not heard, 0.05 if not heard else 3
    await world.reply(ANA, card, "NO, do not deploy")
    world.slack.mute_sockets = False
    for seconds in (5, 3600):
        await world.advance(seconds)
    assert await world.status(second) == "paused"


async def test_an_escalation_waits_until_slack_has_said_who_the_leads_are(world):
    await world.start(escalate=[{"after": "30m", "to": "lee@example.com"}])
    await world.ask()
    world.slack.fail("users.lookupByEmail", "service_unavailable", times=None)
    await world.stop()
    world.sql("DELETE FROM slack_accounts")
    await world.restart()
    await world.advance(1800)
    world.slack.heal()
    await world.advance(10)
    assert world.slack.dms(LEE) == []
    await world.advance(1800)
    assert len(world.slack.dms(LEE)) == 1


async def test_a_request_whose_policy_is_gone_ends_at_its_next_timer(world):
    world.token = world.make_token("shop", policies=("old",))
    await world.start(policies={"old": {"channel": CHANNEL, "approvers": [ANA]}})
    id, card = await world.ask(policy="old")
    await world.restart(policies=None)
    await world.advance(900)
    assert (await world.status(id), card.buttons) == ("undeliverable", [])

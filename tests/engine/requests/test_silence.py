"""Silence counts only with proof that people could answer."""

import pytest

from bot.errors import OperatorError
from bot.slack.client import echoes
from bot.slack.manifest import EVENTS_PATH
from bot.workers.roster_monitor import RosterMonitor
from tests.support.world import ANA, BEN, CHANNEL, ESCALATE, LEE

APPROVE = {"after": "1h", "action": "approve"}
EXPIRE = {"after": "1h", "action": "reject"}


async def readiness(world):
    status, body = await world.http("GET", "/readyz")
    return "ready" if status == 200 else body["error"]["message"]


@pytest.mark.parametrize("http", [False, True])
@pytest.mark.parametrize(("echo", "status"), [(True, "approved"), (False, "paused")])
async def test_silence_approves_only_once_a_last_call_has_been_echoed(world, monkeypatch, http, echo, status):
    monkeypatch.setattr(echoes, "ECHO_SECONDS", 5 if echo else 0.05)
    world.slack.echo = echo
    await world.start(timeout=APPROVE, http=http)
    id, card = await world.ask()
    assert "Approved automatically" in card.unfolded_text
    await world.advance(3600)
    assert (await world.status(id), "Last call" in world.under(card)[0].visible_text) == (status, True)


async def test_a_reject_lost_to_a_cut_before_any_echo_is_not_taken_for_silence(world, monkeypatch):
    monkeypatch.setattr(echoes, "ECHO_SECONDS", 0.05)
    await world.start(timeout=APPROVE, http=True)
    world.slack.request_url = world.url + "/elsewhere"
    id, card = await world.ask()
    assert not (await world.slack.click(ANA, card, "Reject")).ok
    await world.advance(3600)
    assert await world.status(id) == "paused"


async def test_a_reject_that_a_dead_socket_took_is_not_taken_for_silence(world):
    await world.start(timeout=APPROVE)
    first, card = await world.ask()
    await world.advance(60)
    second, _ = await world.ask()
    world.slack.add_dead_socket()
    world.slack.dead_sockets_take = {"interactive"}
    assert not (await world.slack.click(ANA, card, "Reject")).ok
    await world.advance(3540)
    assert (await world.status(first), "another socket" in await readiness(world)) == ("paused", True)

    # It was there during the second request's wait too, although it has gone by the deadline.
    world.slack.expire_dead_sockets()
    await world.advance(60)
    assert (await world.status(second), await readiness(world)) == ("paused", "ready")
    await world.advance(1)
    third, _ = await world.ask()
    await world.advance(3600)
    assert await world.status(third) == "approved"


async def test_a_dead_socket_left_by_a_reconnection_shows_in_readiness(world):
    await world.start()
    await world.slack.abandon_sockets()
    await world.slack.until(lambda: "another socket" in (world.server.outage_monitor.problem() or ""), 10)


@pytest.mark.parametrize("remind", ["15m", "2h"])
async def test_a_card_in_an_archived_channel_goes_by_dm_and_silence_does_not_approve(world, remind):
    await world.start(timeout=APPROVE, remind=remind)
    id, _ = await world.ask()
    world.slack.archive(CHANNEL)
    for seconds in (900, 2700, 3600):
        await world.advance(seconds)
    assert await world.status(id) == "paused"
    await world.click(BEN, world.card_of(id, world.slack.dms(BEN)), "Approve")
    assert await world.status(id) == "approved"


@pytest.mark.parametrize("discussed", [False, True])
@pytest.mark.parametrize("heard", [True, False])
async def test_a_deleted_card_is_posted_again_with_its_full_time(world, discussed, heard):
    await world.start(timeout=EXPIRE, remind="2h")
    id, card = await world.ask()
    if discussed:
        await world.reply(ANA, card, "// looking")
    await world.advance(3000)
    if not heard:
        await world.stop()
    await world.slack.delete(card)
    await (world.settle() if heard else world.restart(down_for=1))
    again = world.card_of(id)
    assert (again.ts != card.ts, again.thread_ts) == (True, None)
    await world.advance(3000)
    await world.click(ANA, again, "Approve")
    assert await world.status(id) == "approved"


async def test_with_the_token_revoked_a_no_still_counts_and_timers_stand_still(world):
    await world.start(approvers="channel", escalate=ESCALATE, timeout=EXPIRE)
    (opposed, card), (waiting, _) = await world.ask(), await world.ask()
    world.slack.revoke_token()
    await world.advance(1)
    await world.until_hearing(False)
    assert "token_revoked" in await readiness(world)
    await world.reply(ANA, card, "No")
    assert await world.status(opposed) == "changes_requested"
    world.now += 7200
    await world.look_at_the_clock()
    assert (await world.status(waiting), await world.events(waiting, "escalated")) == ("pending", [])
    world.slack.restore_token()
    await world.server.directory.refresh()
    await world.until_hearing()
    await world.advance(1800)
    assert world.card_of(waiting, world.slack.dms(LEE))


async def test_a_failed_look_up_keeps_what_was_known_and_shows_in_readiness(world):
    await world.start(approvers="channel", timeout=APPROVE)
    (opposed, card), (silent, _) = await world.ask(), await world.ask()
    await world.advance(3590)
    world.slack.fail("conversations.members", "fetch_members_failed", times=None)
    await world.advance(10)
    assert "fetch_members_failed" in await readiness(world)
    await world.reply(ANA, card, "No")
    assert (await world.status(opposed), await world.status(silent)) == ("changes_requested", "paused")


async def test_while_the_approvers_are_unknown_time_stands_still_and_a_no_is_not_overtaken(world):
    await world.start(approvers=["channel", BEN], timeout=EXPIRE)
    (opposed, card), (waiting, _) = await world.ask(), await world.ask()
    world.slack.fail("conversations.members", "fetch_members_failed", times=None)
    await world.restart()
    await world.reply(ANA, card, "No")
    assert "has not reached the task yet" in world.told(ANA)
    for _ in range(5):
        await world.advance(1800)
    await world.click(BEN, card, "Approve")
    assert [await world.status(id) for id in (opposed, waiting)] == ["pending", "pending"]
    world.slack.heal()
    await world.advance(10)
    assert (await world.status(opposed), await readiness(world)) == ("changes_requested", "ready")
    await world.advance(3599)
    assert await world.status(waiting) == "pending"
    await world.advance(1)
    assert await world.status(waiting) == "expired"


@pytest.mark.parametrize(("escalate", "status"), [(ESCALATE, "pending"), ([], "paused")])
async def test_when_the_only_approver_leaves_it_escalates_at_once_or_pauses(world, escalate, status):
    await world.start(approvers=[ANA], escalate=escalate, timeout=APPROVE)
    id, card = await world.ask()
    world.slack.deactivate(ANA)
    await world.advance(120)
    assert (await world.status(id), "@Ana" in card.visible_text) == (status, False)
    assert len(world.slack.dms(LEE)) == len(escalate)


@pytest.mark.parametrize("others", [1, 60])
async def test_a_colleague_from_a_sister_workspace_may_approve_in_a_channel_of_any_size(world, others):
    members = [f"U0P{number}" for number in range(others)]
    for id in members:
        world.slack.add_user(id, id)
    world.slack.add_user("U0SAM", "Sam", sister=True)
    world.slack.add_channel("C0GRID", "grid", members=[*members, "U0SAM"])
    await world.start(channel="#grid", approvers="channel")
    id, _ = await world.ask()
    await world.click("U0SAM", world.card_of(id, world.slack.messages("C0GRID")), "Approve")
    assert await world.status(id) == "approved"


@pytest.mark.parametrize("http", [False, True])
async def test_a_server_starts_while_slack_is_down_and_connects_when_it_can(world, http):
    await world.slack.stop()
    await world.start(timeout=EXPIRE, http=http)
    id = (await world.client.create("Deploy?")).id
    task = (await world.http("POST", "/v1/tasks", json={"title": "Add payments"}))[1]["id"]
    world.now += 7200
    await world.look_at_the_clock()
    assert (await world.status(id), "cannot be heard" in await readiness(world)) == ("pending", True)
    await world.slack.start(world.slack.port)
    await world.click(ANA, await world.next_card(), "Approve")
    assert (await world.status(id), await readiness(world)) == ("approved", "ready")
    assert "Add payments" in world.task_card(task).visible_text


async def test_a_token_that_slack_refuses_once_it_is_back_stops_the_server(world):
    await world.slack.stop()
    await world.start()
    world.slack.revoke_token()
    await world.slack.start(world.slack.port)
    with pytest.raises(OperatorError, match="refused SLACK_BOT_TOKEN"):
        await world.server.failed


async def until_not_ready(world, words):
    await world.slack.until(lambda: words in (world.server.outage_monitor.problem() or ""), 10)


@pytest.mark.parametrize("timeout", [APPROVE, EXPIRE])
async def test_a_dead_socket_is_remembered_across_a_restart_and_the_timeout_pauses(world, timeout):
    world.slack.add_dead_socket()
    await world.start(timeout=timeout)
    await until_not_ready(world, "another socket")
    await world.advance(60)
    id, _ = await world.ask()
    await world.stop()
    world.slack.expire_dead_sockets()
    await world.restart(down_for=1)
    await world.slack.until(lambda: world.server.outage_monitor.problem() is None)
    await world.advance(1)
    later, _ = await world.ask()
    await world.advance(3600)
    assert (await world.status(id), await world.status(later) in ("approved", "expired")) == ("paused", True)


async def test_time_with_unknown_approvers_is_given_back_after_a_kill(world, monkeypatch):
    async def killed(_):
        """A server that is killed does nothing on its way out."""

    monkeypatch.setattr(RosterMonitor, "leave", killed)
    await world.start(approvers="channel", timeout=EXPIRE)
    id, _ = await world.ask()
    await world.advance(600)
    world.slack.fail("conversations.members", "fetch_members_failed", times=None)
    await world.restart()
    await world.advance(7200)
    await world.stop()
    world.slack.heal()
    await world.restart(down_for=5)
    await world.advance(2999)
    assert await world.status(id) == "pending"
    await world.restart()
    await world.advance(1)
    assert await world.status(id) == "expired"


@pytest.mark.parametrize("timeout", [APPROVE, EXPIRE])
async def test_with_a_wrong_signing_secret_time_stands_still_and_the_timeout_pauses(world, timeout):
    await world.start(timeout=timeout, http=True)
    id, card = await world.ask()
    await world.advance(600)
    world.slack.signing_secret = "rotated"
    assert not (await world.slack.click(ANA, card, "Reject")).ok
    await world.slack.until(lambda: world.calls("chat.update"))
    await world.settle()
    world.now += 7200
    await world.look_at_the_clock()
    assert (await world.status(id), "SLACK_SIGNING_SECRET" in await readiness(world)) == ("pending", True)
    await world.restart()
    await world.advance(2999)
    assert (await world.status(id), await readiness(world)) == ("pending", "ready")
    await world.advance(1)
    assert await world.status(id) == "paused"


async def test_badly_signed_calls_from_a_stranger_hold_no_timer(world):
    async def call_unsigned():
        async with world.session.post(world.url + EVENTS_PATH, json={"type": "event_callback"}) as response:
            assert response.status == 401

    await world.start(timeout=APPROVE, remind="2h", http=True)
    id, _ = await world.ask()
    await call_unsigned()
    await world.slack.until(lambda: world.calls("chat.update"))
    await world.settle()
    world.now += 1
    await world.slack.until(lambda: world.server.outage_monitor.heard_at == world.now)
    for _ in range(4):
        assert (len(world.calls("chat.update")), await readiness(world)) == (1, "ready")
        await call_unsigned()
        await world.advance(900)
    assert (await world.status(id), await world.events(id, "time_given_back")) == ("approved", [])


async def test_the_approvers_are_looked_up_again_before_silence_approves(world):
    await world.start(approvers=[ANA], timeout=APPROVE, remind="2h")
    id, card = await world.ask()
    await world.advance(3590)
    world.slack.deactivate(ANA)
    world.tick_unnoticed(10)
    await world.look_at_the_clock()
    assert await world.status(id) == "paused"
    assert not any("Last call" in each.visible_text for each in world.under(card))


@pytest.mark.parametrize(("posted", "status"), [(True, "approved"), (False, "paused")])
async def test_a_last_call_of_uncertain_fate_is_not_repeated(world, monkeypatch, posted, status):
    monkeypatch.setattr(echoes, "ECHO_SECONDS", 5 if posted else 0.05)
    await world.start(timeout=APPROVE, remind="2h")
    id, card = await world.ask()
    world.slack.fail("chat.postMessage", "internal_error", after_effect=posted)
    for seconds in (3600, 5):
        await world.advance(seconds)
    last_calls = sum("Last call" in each.visible_text for each in world.under(card))
    assert (await world.status(id), last_calls) == (status, int(posted))


@pytest.mark.parametrize(
    ("action", "status"), [("reject", "expired"), ("pause", "paused"), ("approve", "approved")]
)
async def test_the_policys_timers_wait_for_a_card_and_a_callers_timeout_does_not(world, action, status):
    await world.start(timeout={"after": "1h", "action": action}, escalate=ESCALATE)
    world.slack.fail("chat.postMessage", "service_unavailable", times=None, channel=CHANNEL)
    (id, _), (hurried, _) = await world.ask(), await world.ask(timeout="90m")
    await world.advance(7200)
    assert (await world.status(id), await world.status(hurried)) == ("pending", "expired")
    world.slack.heal()
    await world.advance(10)
    assert (bool(world.card_of(id)), world.slack.dms(LEE)) == (True, [])
    await world.advance(3599)
    assert await world.status(id) == "pending"
    await world.advance(1)
    assert await world.status(id) == status


@pytest.mark.parametrize("trouble", ["archived after the reminder", "no approver is in the channel"])
async def test_a_card_that_nobody_could_use_goes_by_dm_before_the_request_expires(world, trouble):
    if trouble == "no approver is in the channel":
        world.slack.channels[CHANNEL].members -= {ANA, BEN}
    await world.start(timeout=EXPIRE)
    (answered, _), (ignored, _) = await world.ask(), await world.ask()
    await world.advance(900)
    if trouble == "archived after the reminder":
        world.slack.archive(CHANNEL)
    for seconds in (2700, 3599):
        await world.advance(seconds)
    await world.click(BEN, world.card_of(answered, world.slack.dms(BEN)), "Approve")
    assert (await world.status(answered), await world.status(ignored)) == ("approved", "pending")
    await world.advance(1)
    assert await world.status(ignored) == "expired"

import asyncio
import copy
import json
import time
from urllib.parse import urlencode

import pytest
from slack_sdk.signature import SignatureVerifier

from tests.support.world import ANA, BEN, CAL, CHANNEL, ESCALATE, LEE, MAX

DECISION_BUTTONS = ["Approve", "Request changes", "Reject"]


@pytest.mark.parametrize("http", [False, True], ids=["socket", "signed http"])
async def test_a_task_asks_a_person_approves_and_the_task_resumes(world, http):
    await world.start(http=http)
    asking = asyncio.create_task(world.client.ask("Refund order 42?", args={"amount": 80}))
    card = await world.next_card()
    assert card.buttons == [*DECISION_BUTTONS, "Approve with note", "Hand over"]
    await world.click(ANA, card, "Approve")
    decision = await asking
    assert decision
    assert (decision.status, decision.choice, decision.by, decision.args) == (
        "approved",
        "approve",
        ANA,
        {"amount": 80},
    )
    assert "Approved by @Ana" in card.visible_text
    assert card.buttons == []
    assert [event["type"] for event in await world.events(decision.id)] == [
        "created",
        "posted",
        "decided",
        "claimed",
    ]


async def test_the_card_says_what_why_who_and_by_when(world):
    await world.start()
    links = {"View logs": "https://ci.example.com/42"}
    _, card = await world.ask(
        "Deploy?",
        reason="It touches billing.",
        details="All green.",
        args={"env": "prod"},
        links=links,
        requested_by=CAL,
    )
    for words in (
        "Deploy?",
        "It touches billing.",
        "All green.",
        'env: "prod"',
        "shop for @Cal",
        "@Ana, @Ben",
    ):
        assert words in card.visible_text
    assert f"<!date^{int(world.now) + 3600}^" in json.dumps(card.blocks)
    assert card.buttons == [*DECISION_BUTTONS, "View logs", "Approve with note", "Hand over"]
    assert "ci.example.com" in card.visible_text
    assert card.pings == {ANA, BEN, CAL}
    assert len(world.slack.messages(CHANNEL)) == 1
    await world.click(CAL, card, "View logs")
    assert world.told(CAL) == ""


@pytest.mark.parametrize(
    ("label", "status", "choice"),
    [("Reject", "rejected", "reject"), ("Request changes", "changes_requested", "modify")],
)
async def test_saying_no_takes_a_reason_and_a_blank_one_is_refused(world, label, status, choice):
    await world.start()
    id, card = await world.ask()
    await world.answer(ANA, card, label, " \n ")
    assert world.slack.modal(ANA).errors
    assert await world.status(id) == "pending"
    await world.submit(ANA, "Use <staging> & wait")
    decision = await world.client.get(id)
    assert (decision.status, decision.choice, decision.comment) == (status, choice, "Use <staging> & wait")
    assert world.slack.modal(ANA) is None
    assert "by @Ana" in card.visible_text
    assert "Use <staging> & wait" in card.visible_text


async def test_racing_clicks_give_one_outcome_however_slow_slack_is(world):
    await world.start()
    id, card = await world.ask()
    await world.click(BEN, card, "Reject")
    resumed = asyncio.create_task(world.client.wait(id))
    seen = copy.deepcopy(card)
    world.slack.latency = 3
    acks = await asyncio.gather(
        world.slack.click(ANA, seen, "Approve"),
        world.slack.click(ANA, seen, "Approve"),
        world.slack.submit(BEN, "No"),
    )
    assert all(ack.ok for ack in acks)
    assert (await resumed).by == ANA
    assert len(await world.events(id, "decided")) == 1
    assert len(await world.events(id, "refused")) == 1
    await world.slack.until(lambda: "Approved by @Ana" in world.told(ANA))
    assert "Approved by @Ana" in world.slack.modal(BEN).visible_text


async def test_a_click_after_the_deadline_does_not_count_though_no_timer_has_fired(world):
    await world.start(timeout={"after": 60, "action": "reject"})
    id, card = await world.ask()
    async with world.server.timers._firing:
        world.tick_unnoticed(61)
        await world.click(ANA, card, "Approve")
    assert await world.status(id) == "expired"
    assert "Expired" in world.told(ANA)
    (late,) = await world.events(id, "refused")
    assert (late["actor"]["id"], late["code"]) == (ANA, "too_late")


async def test_approving_one_card_releases_only_its_own_caller(world):
    await world.start()
    billing = world.client_for(world.make_token("billing"))
    shop_id, _ = await world.ask("Deploy?", key="deploy")
    asking = asyncio.create_task(billing.ask("Deploy?", key="deploy"))
    await world.click(ANA, await world.next_card(2), "Approve")
    assert await asking
    assert await world.status(shop_id) == "pending"


async def test_somebody_who_may_not_decide_is_told_privately_and_audited(world):
    await world.start()
    id, card = await world.ask()
    for label in DECISION_BUTTONS:
        await world.click(CAL, card, label)
    assert world.told(CAL).count("not among the people") == 3
    assert world.slack.modal(CAL) is None
    assert (await world.status(id), card.updates) == ("pending", 0)
    assert [event["actor"]["id"] for event in await world.events(id, "refused")] == [CAL] * 3


async def test_a_refusal_that_cannot_be_shown_in_the_channel_comes_by_dm(world):
    await world.start()
    _, card = await world.ask()
    world.slack.fail("chat.postEphemeral", "user_not_in_channel")
    await world.click(CAL, card, "Approve")
    assert "not among the people" in world.slack.dms(CAL)[0].visible_text


async def test_a_click_on_other_content_than_is_stored_is_refused(world):
    await world.start()
    id, card = await world.ask()
    stale = copy.deepcopy(card)
    stale.blocks = json.loads(
        json.dumps(card.blocks).replace((await world.client.get(id)).request["digest"], "0" * 64)
    )
    await world.click(ANA, stale, "Approve")
    assert await world.status(id) == "pending"
    assert "no longer what you saw" in world.told(ANA)


@pytest.mark.parametrize(("self_approval", "status"), [(False, "pending"), (True, "approved")])
async def test_whoever_asked_approves_only_where_the_policy_allows(world, self_approval, status):
    await world.start(self_approval=self_approval)
    id, card = await world.ask(requested_by="Ana@Example.com")
    await world.click(ANA, card, "Approve")
    assert await world.status(id) == status


@pytest.mark.parametrize("ending", ["dm click", "timeout", "cancel"])
async def test_every_copy_closes_however_the_request_ends(world, ending):
    await world.start(
        escalate=[{"after": "30m", "to": [LEE, MAX]}], timeout={"after": "1h", "action": "reject"}
    )
    id, card = await world.ask()
    await world.advance(1800)
    copies = [card, *world.slack.dms(LEE), *world.slack.dms(MAX)]
    world.slack.fail("chat.update", status=429, retry_after=1)
    if ending == "dm click":
        await world.click(LEE, copies[1], "Approve")
    elif ending == "timeout":
        await world.advance(1800)
    else:
        await world.client.cancel(id, "Not needed")
        await world.settle()
    words = {"dm click": "Approved by @Lee", "timeout": "Expired", "cancel": "Not needed"}[ending]
    assert [(words in each.visible_text, each.buttons) for each in copies] == [(True, [])] * 3
    assert [call.error for call in world.calls("chat.update")].count("ratelimited") == 1


async def test_a_dm_is_updated_by_the_channel_and_the_exact_ts_that_slack_gave(world):
    await world.start(escalate=ESCALATE)
    await world.ask()
    await world.advance(1800)
    (dm,) = world.slack.dms(LEE)
    assert dm.ts.endswith("0")
    await world.click(LEE, dm, "Approve")
    assert ("D0LEE", dm.ts) in [
        (call.args["channel"], call.args["ts"]) for call in world.calls("chat.update")
    ]


@pytest.mark.parametrize("write", ["UPDATE ON requests", "INSERT ON events", "INSERT ON outbox"])
async def test_a_click_that_cannot_be_stored_changes_nothing_and_can_be_repeated(world, write):
    world.expects_errors = True
    await world.start()
    id, card = await world.ask()
    waiting = asyncio.create_task(world.client.wait(id))
    with world.failing(write):
        await world.click(ANA, card, "Approve")
        assert "not recorded" in world.told(ANA)
        assert (await world.status(id), card.updates, waiting.done()) == ("pending", 0, False)
        assert await world.events(id, "decided") == []
    await world.click(ANA, card, "Approve")
    assert await waiting
    assert "Approved by @Ana" in card.visible_text
    assert world.audit_problems() == []


async def test_a_reason_that_cannot_be_stored_stays_in_its_modal(world):
    world.expects_errors = True
    await world.start()
    _, card = await world.ask()
    await world.click(ANA, card, "Reject")
    with world.failing():
        await world.submit(ANA, "No")
        assert "not recorded" in world.slack.modal(ANA).errors["field0"]


async def test_a_modal_that_slack_will_not_open_is_explained(world):
    await world.start()
    _, card = await world.ask()
    world.slack.fail("views.open", "expired_trigger_id")
    await world.click(ANA, card, "Reject")
    assert "click again" in world.told(ANA)


async def test_text_too_long_for_the_card_must_be_paged_through_before_approving(world):
    await world.start()
    lines = [f"step {number}: do a thing" for number in range(7000)]
    id, card = await world.ask(details="\n".join(lines))
    assert "more characters not shown" in card.visible_text
    await world.click(ANA, card, "Approve")
    read = world.slack.modal(ANA).visible_text
    while "Next" in world.slack.modal(ANA).buttons:
        assert world.slack.modal(ANA).submit_label is None
        await world.click(ANA, world.slack.modal(ANA), "Next")
        read += "\n" + world.slack.modal(ANA).visible_text
    assert [line for line in read.splitlines() if line.startswith("step ")] == lines
    assert await world.status(id) == "pending"
    await world.submit(ANA)
    assert await world.status(id) == "approved"
    await world.click(CAL, card, "View all")
    assert world.slack.modal(CAL).submit_label is None


async def test_the_result_is_added_to_the_card(world):
    await world.start()
    id, card = await world.ask()
    await world.click(ANA, card, "Approve")
    await world.client.result(id, "3 of 4 hosts are up", ok=False)
    await world.settle()
    assert "Failed: 3 of 4 hosts are up" in card.visible_text


async def test_fifty_creates_fifty_clicks_and_the_sweep_run_together(world):
    await world.start()
    first = await asyncio.gather(*(world.client.create(f"First {n}") for n in range(50)))
    await world.settle()
    cards = world.cards()
    world.slack.latency = 0.5
    results = await asyncio.gather(
        *(world.slack.click(ANA, card, "Approve") for card in cards),
        *(world.client.create(f"Second {n}") for n in range(50)),
        world.server.timers.fire(),
    )
    world.slack.latency = 0
    assert [ack.ok for ack in results[:50]] == [True] * 50
    assert {await world.status(each.id) for each in first} == {"approved"}
    assert len(await world.client.pending()) == 50


async def test_a_click_over_http_needs_a_fresh_signature(world):
    await world.start(http=True)
    id, card = await world.ask()
    block = next(block for block in card.blocks if block["type"] == "actions")
    button = block["elements"][0] | {"block_id": block["block_id"]}
    click = {
        "type": "block_actions",
        "user": {"id": ANA},
        "team": {"id": world.slack.team_id},
        "trigger_id": "1",
    }
    body = urlencode({"payload": json.dumps({**click, "actions": [button]})})

    async def send(age=None):
        headers = {"Content-Type": "application/x-www-form-urlencoded"}
        if age is not None:
            at = str(int(time.time()) - age)
            signature = SignatureVerifier(world.slack.signing_secret).generate_signature(
                timestamp=at, body=body
            )
            headers |= {"X-Slack-Request-Timestamp": at, "X-Slack-Signature": signature}
        async with world.session.post(world.url + "/slack/events", data=body, headers=headers) as response:
            return response.status, await world.status(id)

    assert await send() == (401, "pending")
    assert await send(age=600) == (401, "pending")
    assert await send(age=0) == (200, "approved")


async def test_socket_mode_has_no_route_for_slack(world):
    await world.start()
    assert (await world.http("POST", "/slack/events"))[0] == 404


async def test_oauth_settings_meant_for_another_app_do_not_silence_the_bot(world, monkeypatch):
    monkeypatch.setenv("SLACK_CLIENT_ID", "1.2")
    monkeypatch.setenv("SLACK_CLIENT_SECRET", "other")
    await world.start()
    id, card = await world.ask()
    await world.click(ANA, card, "Approve")
    assert await world.status(id) == "approved"

"""Clicks that wait for a look-up, as when more people act in a minute than Slack's limit allows."""

import asyncio

import pytest

from bot.slack.client.rate_limiter import SlackRateLimiter
from bot.slack.directory.accounts import Accounts
from engine.permissions import Actor
from engine.requests.commands import Consider, Decide, WithdrawVote
from engine.requests.questions.commands import AskQuestion
from tests.support.world import ANA, BEN, CAL

AS_ANA, AS_BEN = Actor("user", ANA, "slack"), Actor("user", BEN, "slack")


@pytest.fixture
async def turn_to_look_up(world, monkeypatch):
    """Clear it to keep `users.info` waiting."""
    gate, turn, check = asyncio.Event(), SlackRateLimiter.turn, Accounts.check
    gate.set()

    async def turn_after_the_gate(limiter, method, channel=None):
        if method == "users.info":
            await gate.wait()
        await turn(limiter, method, channel)

    async def check_without_a_clicks_wait(accounts, ids, seconds):
        await check(accounts, ids, seconds if seconds > 1 or gate.is_set() else 0)

    async def nobody(accounts, ids):
        pass

    monkeypatch.setattr(SlackRateLimiter, "turn", turn_after_the_gate)
    monkeypatch.setattr(Accounts, "check", check_without_a_clicks_wait)
    monkeypatch.setattr(Accounts, "check_ahead", nobody)
    world.slack.add_group("S0REL", "release", members=[ANA, BEN, CAL])
    return gate


async def ana_approves_and_waits(world, gate, clicks=1, **policy):
    await world.start(**policy or {"approvers": ["@release"]})
    id, card = await world.ask(tool="refund", args={"amount": 5}, editable=["amount"])
    await world.server.directory.check([BEN])
    gate.clear()
    for _ in range(clicks):
        assert (await world.slack.click(ANA, card, "Approve")).ok
    await world.slack.until(lambda: "will count as soon as" in world.told(ANA))
    return id


@pytest.mark.parametrize("clicks", [1, 2])
async def test_an_approval_counts_once_its_author_has_been_looked_up(world, turn_to_look_up, clicks):
    id = await ana_approves_and_waits(world, turn_to_look_up, clicks)
    turn_to_look_up.set()
    await world.advance(300)
    await world.advance(300)
    assert await world.status(id) == "approved"
    assert "About your answer" not in world.told(ANA) and not world.slack.dms(ANA)


def command(given):
    return lambda world, id: world.server.services.requests.apply(id, given)


async def edit_and_undo(world, id):
    token = world.make_token("ben", person=BEN)
    for amount in (6, 5):
        status, _ = await world.http(
            "POST", f"/v1/requests/{id}/edit", token, json={"args": {"amount": amount}}
        )
        assert status == 200


async def become_a_guest(world, id):
    world.slack.users[ANA].guest = True


@pytest.mark.parametrize(
    "meanwhile",
    [
        pytest.param(command(Consider(AS_ANA, "reject", None)), id="she opens the form to reject"),
        pytest.param(command(Decide(AS_ANA, "reject", "No.")), id="she rejects"),
        pytest.param(command(WithdrawVote(AS_ANA)), id="she withdraws"),
        pytest.param(command(AskQuestion(AS_BEN, "Which order?")), id="a colleague asks"),
        pytest.param(lambda world, id: world.client.cancel(id), id="the caller cancels"),
        edit_and_undo,
        become_a_guest,
    ],
)
async def test_a_waiting_approval_is_dropped_and_its_author_told(world, turn_to_look_up, meanwhile):
    id = await ana_approves_and_waits(world, turn_to_look_up)
    await meanwhile(world, id)
    turn_to_look_up.set()
    await world.settle()
    assert await world.status(id) in ("pending", "cancelled")
    assert "About your answer" in world.told(ANA)


async def test_a_waiting_approval_does_not_count_in_the_next_stage(world, turn_to_look_up):
    stages = [{"name": name, "needs": [{"from": "@release"}]} for name in ("review", "finance")]
    id = await ana_approves_and_waits(world, turn_to_look_up, stages=stages)
    await command(Decide(AS_BEN, "approve"))(world, id)
    turn_to_look_up.set()
    await world.settle()
    assert await world.status(id) == "pending"
    assert "another stage" in world.told(ANA)


async def test_a_form_opens_at_once_and_is_filled_in_after_the_look_up(world, turn_to_look_up):
    await world.start(approvers=["@release"], require_reason=True)
    id, card = await world.ask()
    turn_to_look_up.clear()
    assert (await world.slack.click(ANA, card, "Approve")).ok
    await world.slack.until(lambda: world.calls("views.open"))
    turn_to_look_up.set()
    await world.settle()
    await world.submit(ANA, "Looks right.")
    assert await world.status(id) == "approved"

import asyncio
import time
from itertools import pairwise

import pytest

from bot.slack.client.rate_limiter import SOCKET_COUNTS, SlackRateLimiter
from tests.support.world import ANA, BEN, CHANNEL


@pytest.mark.parametrize("error", ["internal_error", "drop"])
async def test_a_post_of_uncertain_fate_is_found_instead_of_repeated(world, error):
    await world.start()
    world.slack.fail("chat.postMessage", error, after_effect=True)
    id, card = await world.ask()
    await world.reply(ANA, card, "said before the bot knew its card")
    await world.advance(10)
    assert len(world.cards()) == 1
    assert (await world.status(id), card.buttons) == ("changes_requested", [])


async def test_a_post_that_turns_out_not_to_have_arrived_is_repeated(world):
    await world.start()
    world.slack.fail("chat.postMessage", "internal_error")
    await world.ask()
    await world.advance(1)
    assert world.cards() == []
    await world.advance(10)
    assert len(world.cards()) == 1


async def test_a_reminder_of_uncertain_fate_is_not_repeated(world):
    await world.start()
    _, card = await world.ask()
    world.slack.fail("chat.postMessage", "drop", after_effect=True)
    await world.advance(900)
    await world.advance(10)
    assert len(world.under(card)) == 1


async def test_a_card_of_uncertain_fate_is_closed_when_its_request_has_ended(world):
    await world.start()
    world.slack.fail("chat.postMessage", "drop", after_effect=True)
    id, card = await world.ask()
    await world.client.cancel(id)
    await world.advance(10)
    assert (len(world.cards()), card.buttons) == (1, [])


async def test_a_request_that_ends_before_its_card_is_posted_gets_none(world):
    await world.start()
    world.slack.fail("chat.postMessage", "service_unavailable")
    id, _ = await world.ask()
    await world.client.cancel(id)
    await world.advance(10)
    assert world.cards() == []


async def test_a_card_that_is_owed_survives_a_restart(world):
    await world.start()
    world.slack.fail("chat.postMessage", status=503)
    await world.ask()
    await world.restart(down_for=10)
    assert len(world.cards()) == 1


@pytest.mark.parametrize("trouble", ["archived", "bot removed", "no such channel"])
async def test_approvers_get_dms_when_the_channel_cannot_be_reached(world, trouble):
    await world.start(channel="#nowhere" if trouble == "no such channel" else "#approvals")
    world.slack.channels[CHANNEL].archived = trouble == "archived"
    world.slack.channels[CHANNEL].bot_is_member = trouble != "bot removed"
    id, _ = await world.ask()
    (to_ana,), (to_ben,) = world.slack.dms(ANA), world.slack.dms(BEN)
    assert "channel cannot be reached" in to_ana.visible_text
    await world.click(BEN, to_ben, "Approve")
    assert (await world.status(id), to_ana.buttons) == ("approved", [])


async def test_a_request_that_reaches_nobody_is_undeliverable(world):
    await world.start()
    world.slack.channels[CHANNEL].archived = True
    world.slack.fail("conversations.open", "user_disabled", times=None)
    decision = await world.client.ask("Deploy?")
    assert not decision
    assert decision.status == "undeliverable"


async def test_a_failing_channel_does_not_hold_up_another(world):
    world.slack.add_channel("C0OPS", "ops", members=[ANA])
    world.token = world.make_token("shop", policies=("default", "ops"))
    await world.start(policies={"ops": {"channel": "#ops", "approvers": [ANA]}})
    world.slack.fail("chat.postMessage", "service_unavailable", times=None, channel=CHANNEL)
    await world.ask()
    await world.ask(policy="ops")
    assert (len(world.cards()), len(world.slack.messages("C0OPS"))) == (0, 1)


async def test_a_row_that_cannot_be_read_does_not_hold_up_its_lane(world):
    world.expects_errors = True
    await world.start()
    world.slack.fail("chat.postMessage", "service_unavailable")
    await world.ask()
    world.sql("UPDATE outbox SET body = 'rubbish', not_before = 0")
    _, card = await world.ask()
    assert card is not None


async def test_a_card_that_slack_refuses_is_sent_minimal_and_can_still_be_approved(world):
    await world.start()
    world.slack.fail("chat.postMessage", "msg_blocks_too_long")
    id, card = await world.ask(details="word " * 300)
    await world.click(ANA, card, "Approve")
    assert world.slack.modal(ANA).visible_text.count("word") == 300
    await world.submit(ANA)
    assert await world.status(id) == "approved"


async def test_an_update_is_retried_until_the_card_is_true(world):
    await world.start()
    _, card = await world.ask()
    world.slack.fail("chat.update", "token_revoked", times=2)
    await world.click(ANA, card, "Approve")
    for _ in range(2):
        assert card.buttons
        await world.advance(5)
    assert card.buttons == []


async def test_updates_are_merged_and_closures_go_first(world):
    await world.start(quorum=2)
    (_, voted), (id, closed) = await world.ask("Voted on"), await world.ask("Closed")
    world.slack.fail("chat.update", "service_unavailable", times=None)
    await world.click(ANA, voted, "Approve")
    await world.click(ANA, closed, "Approve")
    await world.click(BEN, closed, "Approve")
    await world.client.result(id, "Done")
    await world.settle()
    world.slack.heal()
    world.slack.calls.clear()
    await world.advance(5)
    assert [call.args["ts"] for call in world.calls("chat.update")] == [closed.ts, voted.ts]


async def test_a_throttled_post_waits_as_long_as_slack_asks(world):
    await world.start(speed=10)
    world.slack.fail("chat.postMessage", status=429, retry_after=5)
    before = time.monotonic()
    _, card = await world.ask()
    assert card is not None
    assert time.monotonic() - before >= 0.5
    assert len(world.calls("chat.postMessage")) == 2


async def test_turns_keep_to_one_post_a_second_and_fifty_updates_a_minute():
    rate_limiter = SlackRateLimiter(speed=200)

    async def turn(*what):
        await rate_limiter.turn(*what)
        return time.monotonic() * 200

    posts = sorted(await asyncio.gather(*(turn("chat.postMessage", "C1") for _ in range(5))))
    assert all(later - earlier >= 1 for earlier, later in pairwise(posts))
    updates = sorted(await asyncio.gather(*(turn("chat.update") for _ in range(55))))
    assert updates[50] - updates[0] >= 59.9


async def test_sockets_are_counted_at_even_intervals_so_that_no_deadline_waits_most_of_a_minute():
    rate_limiter, taken = SlackRateLimiter(speed=200), []
    for _ in range(3):
        await rate_limiter.turn(SOCKET_COUNTS)
        taken.append(time.monotonic() * 200)
    assert all(later - earlier >= 9.9 for earlier, later in pairwise(taken))


@pytest.mark.parametrize(("failing", "status"), [(CHANNEL, "expired"), (None, "undeliverable")])
async def test_a_channel_that_keeps_failing_falls_back_to_dms(world, failing, status):
    await world.start(timeout={"after": "20m", "action": "reject"})
    world.slack.fail("chat.postMessage", "service_unavailable", times=None, channel=failing)
    id, _ = await world.ask()
    for _ in range(9):
        await world.advance(60)
    assert len(world.slack.dms(ANA)) == bool(failing)
    await world.advance(1200)
    assert await world.status(id) == status

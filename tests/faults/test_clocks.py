"""A clock that jumps, and zones whose clocks change."""

import time
from datetime import datetime, timedelta

import pytest

from bot.workers import deadlines
from tests.support.world import ANA, CHANNEL

APPROVE = {"after": "1h", "action": "approve"}
by_minutes_and_by_days = pytest.mark.parametrize("jump", [600, 3 * 86400])


async def set_the_clock(world, by):
    """The server's. Slack's stays right."""
    slacks_time = world.slack_clock()
    world.slack_clock = lambda: slacks_time
    world.now += by
    await world.server.outage_monitor.check(world.server.timers.fire)
    await world.look_at_the_clock()


@by_minutes_and_by_days
async def test_a_jump_forward_takes_no_time_from_people_and_all_of_it_from_a_caller(world, jump):
    await world.start(timeout=APPROVE)
    (patient, _), (hasty, _) = await world.ask(), await world.ask(timeout=300)
    await set_the_clock(world, jump)
    await world.advance(3599)
    assert (await world.status(patient), await world.status(hasty)) == ("pending", "expired")
    await world.advance(1)
    assert await world.status(patient) == "approved"


@by_minutes_and_by_days
async def test_after_a_jump_back_an_outage_is_still_given_back_and_its_replies_read(world, jump):
    await world.start(timeout=APPROVE)
    earlier, card = await world.ask()
    await set_the_clock(world, -jump)
    later, _ = await world.ask()
    await world.stop()
    await world.slack.say(ANA, CHANNEL, "Use staging", thread_ts=card.ts)
    await world.restart(down_for=300)
    assert await world.status(earlier) == "changes_requested"
    assert [each["seconds"] for each in await world.events(later, "time_given_back")] == [300]


@by_minutes_and_by_days
async def test_a_jump_back_does_not_put_off_a_failed_delivery(world, jump):
    await world.start()
    world.slack.fail("chat.postMessage", "internal_error")
    id, card = await world.ask()
    assert card is None
    await set_the_clock(world, -jump)
    assert len(world.cards(id=id)) == 1


@by_minutes_and_by_days
async def test_a_clock_ahead_of_slacks_posts_no_card_twice(world, jump):
    await world.start()
    await set_the_clock(world, jump)
    world.slack.fail("chat.postMessage", "drop", after_effect=True)
    id, _ = await world.ask()
    await world.advance(10)
    assert (len(world.cards(id=id)), len(await world.events(id, "posted"))) == (1, 1)


async def test_timers_are_still_swept_after_the_schedulers_clock_is_set_back(world, monkeypatch):
    monkeypatch.setattr(deadlines, "_SWEEP_SECONDS", 0.05)
    await world.start()
    id, _ = await world.ask(timeout=60)

    class AnHourBehind(datetime):
        @classmethod
        def now(cls, zone):
            return datetime.now(zone) - timedelta(hours=1)

    monkeypatch.setattr("apscheduler.schedulers.base.datetime", AnHourBehind)
    world.tick_unnoticed(60)
    assert (await world.client.wait(id, timeout=2)).status == "expired"


@pytest.fixture
def in_zone(monkeypatch):
    def move_to(zone):
        monkeypatch.setenv("TZ", zone)
        time.tzset()

    yield move_to
    monkeypatch.undo()
    time.tzset()


@pytest.mark.parametrize(
    ("zone", "change"),
    [
        ("America/Los_Angeles", "2027-03-14T10:00Z"),
        ("America/Los_Angeles", "2027-11-07T09:00Z"),
        # Its clocks move by half an hour.
        ("Australia/Lord_Howe", "2027-04-03T15:00Z"),
        ("Australia/Lord_Howe", "2027-10-02T15:30Z"),
    ],
)
async def test_the_hosts_time_zone_and_its_clock_change_play_no_part(world, in_zone, zone, change):
    in_zone(zone)
    moment = datetime.fromisoformat(change).timestamp()
    assert time.localtime(moment - 1).tm_gmtoff != time.localtime(moment).tm_gmtoff
    world.now = moment - 120
    await world.start(timeout=APPROVE)
    (patient, card), (hasty, _) = await world.ask(), await world.ask(timeout="5m")
    assert f"<!date^{int(moment) + 3480}^" in str(card.blocks)
    seen = []
    for seconds in (299, 1, 3299, 1):
        await world.advance(seconds)
        seen.append((await world.status(patient), await world.status(hasty)))
    assert seen == [("pending", "pending"), *[("pending", "expired")] * 2, ("approved", "expired")]
    decided_at = (await world.client.get(patient)).request["decided_at"]
    assert decided_at.endswith("Z") and datetime.fromisoformat(decided_at).timestamp() == moment + 3480
    later = await world.client.create("Later?", timeout=datetime.fromisoformat("2027-12-20T17:00-08:00"))
    assert later.request["expires_at"] == "2027-12-21T01:00:00.000000Z"


async def test_an_approval_that_a_revision_withdrew_stays_so_when_the_clock_goes_back(world):
    await world.start()
    id, card = await world.ask()
    await world.click(ANA, card, "Approve")
    await world.ask("Deploy now?", revises=id)
    world.now -= 0.05
    assert (await world.client.claim(id)).status == "lapsed"

"""The world's clock starts at 09:00 on a Friday in Berlin."""

import asyncio
from datetime import datetime

from tests.support.world import ANA, BEN, CHANNEL, ESCALATE, LEE, START

HOUR, DAY = 3600, 86400
BERLIN = {"zone": "Europe/Berlin", "from": "09:00", "to": "18:00"}
MONDAY = START + 3 * DAY
APPROVE = {"after": "1h", "action": "approve"}


def notified(world):
    return [each.notified for each in world.slack.messages(CHANNEL) if each.notified]


async def advance_to(world, moment):
    await world.advance(moment - world.now)


async def deadline(world, id):
    return datetime.fromisoformat((await world.client.get(id)).request["deadline"]).timestamp()


async def test_a_weekends_cards_ping_nobody_and_one_message_calls_people_on_monday(world):
    world.now += 12 * HOUR
    await world.start(hours=BERLIN, escalate=ESCALATE)
    asked = [await world.ask(f"Deploy {number}?", requested_by=LEE) for number in range(3)]
    id, card = asked[0]
    assert "Outside working hours" in card.visible_text
    assert "Ana" in card.visible_text
    assert await deadline(world, id) == MONDAY + HOUR
    (line,) = [
        each for each in (await world.client.get(id)).request["annotations"] if each["label"] == "Hours"
    ]
    assert "until Mon 2027-01-18 09:00 CET. The deadline is Mon 2027-01-18 10:00 CET" in line["text"]
    hurried, _ = await world.ask(timeout="2h")
    await world.click(ANA, asked[2][1], "Approve")
    await world.restart(down_for=DAY)
    await advance_to(world, MONDAY - 1)
    assert (notified(world), await world.status(hurried)) == ([], "expired")

    await world.advance(1)
    call = world.slack.messages(CHANNEL)[-1]
    assert notified(world) == [{ANA, BEN}]
    assert "2 requests are waiting" in call.visible_text
    assert "Deploy 2?" not in call.visible_text
    assert "Outside working hours" not in card.visible_text
    await world.advance(900)
    assert notified(world) == [{ANA, BEN}] * 2
    assert "Reminder: 2 requests" in world.slack.messages(CHANNEL)[-1].visible_text
    await advance_to(world, MONDAY + HOUR - 1)
    assert await world.status(id) == "pending"
    await world.advance(1)
    assert await world.status(id) == "paused"


async def test_without_a_channel_the_dms_wait_but_the_request_can_be_decided(world):
    world.now += 12 * HOUR
    await world.start(channel=None, hours=BERLIN)
    (first, _), (second, _) = await world.ask(), await world.ask()
    assert world.slack.dms(ANA) == []
    await world.as_person(ANA).decide(first, "approve")
    await advance_to(world, MONDAY)
    assert world.cards(world.slack.dms(BEN)) == [world.card_of(second, world.slack.dms(BEN))]
    assert await deadline(world, second) == MONDAY + HOUR


async def test_a_stage_that_opens_at_night_is_called_in_the_morning(world):
    stages = [{"name": name, "needs": [{"from": [who]}]} for name, who in (("first", ANA), ("second", BEN))]
    routed = {"channel": CHANNEL, "stages": stages, "hours": BERLIN}
    await world.start(
        policies={"staged": routed}, rules=[{"name": "r", "tool": "t", "then": "ask", "policy": "staged"}]
    )
    id, card = await world.ask(tool="t")
    await world.advance(12 * HOUR)
    before = notified(world)
    await world.click(ANA, card, "Approve")
    assert (notified(world), await deadline(world, id)) == (before, MONDAY + HOUR)
    await advance_to(world, MONDAY)
    assert notified(world) == [*before, {BEN}]
    await world.advance(900)
    assert world.under(card)[-1].notified == {BEN}


async def test_removing_the_hours_sends_the_dms_that_waited(world):
    world.now += 12 * HOUR
    await world.start(channel=None, hours=BERLIN)
    await world.ask()
    await world.stop()
    await world.start(channel=None)
    await world.advance(0)
    assert len(world.cards(world.slack.dms(BEN))) == 1


async def test_an_outage_gives_back_only_its_open_part(world):
    world.now += 8.5 * HOUR
    await world.start(hours=BERLIN)
    id, _ = await world.ask()
    await world.advance(600)
    await world.restart(down_for=DAY)
    assert await deadline(world, id) == MONDAY + 3000


async def test_silence_that_would_approve_after_closing_time_waits_for_the_opening(world):
    world.now += 8 * HOUR - 1
    await world.start(hours=BERLIN, timeout=APPROVE, remind="off")
    id, card = await world.ask()
    await world.advance(HOUR + 5)
    assert (await world.status(id), world.under(card)) == ("pending", [])
    assert await deadline(world, id) == MONDAY + 60
    await advance_to(world, MONDAY + 60)
    assert await world.status(id) == "approved"


async def test_new_hours_stop_silence_from_approving_and_none_keep_the_promised_time(world):
    world.now += 8.5 * HOUR
    world.token = world.make_token("shop", policies=("default", "other"))
    team = {"channel": CHANNEL, "approvers": [ANA], "timeout": APPROVE}
    await world.start(timeout=APPROVE, hours=BERLIN, policies={"other": team})
    (removed, _), (added, _) = await world.ask(), await world.ask(policy="other")
    await world.stop()
    await world.start(timeout=APPROVE, policies={"other": team | {"hours": BERLIN}})
    await advance_to(world, MONDAY + 1799)
    assert [await world.status(id) for id in (removed, added)] == ["pending", "paused"]
    await world.advance(1)
    assert await world.status(removed) == "approved"


async def test_paused_requests_are_not_reminded_of_at_the_weekend_and_share_mondays_call(world):
    await world.start(hours=BERLIN)
    await world.ask()
    await world.ask()
    await world.advance(HOUR)
    before = len(notified(world))
    for moment in (START + DAY + HOUR, START + 2 * DAY + HOUR, MONDAY):
        assert len(notified(world)) == before
        await advance_to(world, moment)
    assert len(notified(world)) == before + 1


async def test_remind_off_leaves_only_the_notice_of_the_pause(world):
    await world.start(remind="off")
    _, card = await world.ask()
    for seconds in (900, 2700, DAY):
        await world.advance(seconds)
    assert ["Paused" in each.visible_text for each in world.under(card)] == [True]


async def test_a_tasks_warnings_wait_for_the_opening_even_over_a_restart(world):
    world.now += 12 * HOUR
    await world.start(hours=BERLIN, escalate=ESCALATE)
    _, task = await world.http("POST", "/v1/tasks", json={"title": "Build", "limits": {"budget": 10}})
    assert (await world.http("POST", f"/v1/tasks/{task['id']}/reports", json={"cost": 10}))[0] == 200
    await world.restart(down_for=HOUR)
    assert (notified(world), world.slack.dms(LEE)) == ([], [])
    await advance_to(world, MONDAY)
    assert "has spent" in world.slack.dms(LEE)[0].visible_text
    assert {ANA, BEN} in notified(world)


async def test_two_quiet_cards_that_are_drawn_at_once_both_get_peoples_names(world):
    await world.start()
    names = world.server.directory.names

    async def name_on_a_card():
        await names.learn([ANA])
        return names.of(ANA)

    assert await asyncio.gather(name_on_a_card(), name_on_a_card()) == ["Ana", "Ana"]

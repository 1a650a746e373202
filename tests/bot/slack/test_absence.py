import json

import pytest

from tests.bot.web.visitor import signed_in
from tests.storage.test_restores import back_up_with_other_tools
from tests.support.world import ANA, BEN, CAL, CHANNEL, ESCALATE, LEE, MAX

DAY = 86400


async def type_in(world, person, text):
    answer = (await world.command(person, text)).visible_text
    await world.advance(0)
    return answer


def notified(world):
    return set().union(*(message.notified for message in world.slack.messages(CHANNEL)))


def audited(world, type):
    return [json.loads(row[0]) for row in world.sql("SELECT payload FROM events WHERE type = ?", type)]


async def test_a_stand_in_gets_the_open_and_new_cards_and_both_are_named(world):
    world.slack.users[ANA].tz = "Asia/Tokyo"
    other = {"channel": "#approvals", "approvers": [ANA, BEN]}
    await world.start(delegates=[MAX], policies={"other": other})
    first, card = await world.ask("First")
    await world.client_for(world.make_token("second", policies=("other",))).create("Hidden", policy="other")
    said = await type_in(world, ANA, "away until 2027-01-20 @max")
    assert "until the end of Wednesday 20 January 2027 (Asia/Tokyo)" in said
    assert "stands in for you under default" in said and "cannot stand in under other" in said
    await world.restart()
    second, _ = await world.ask("Second")
    dms = "\n".join(each.visible_text for each in world.slack.dms(MAX))
    assert dms.count("has named you as their stand-in") == 1 and "Hidden" not in dms
    await world.click(MAX, world.card_of(first, world.slack.dms(MAX)), "Approve")
    assert "Approved by @Max for @Ana" in card.visible_text
    assert (await world.client.get(first)).request["on_behalf_of"] == {MAX: ANA}
    assert (await world.events(first, "decided"))[0]["on_behalf_of"] == ANA

    assert "You are back" in await type_in(world, ANA, "back")
    await world.click(MAX, world.card_of(second, world.slack.dms(MAX)), "Approve")
    assert await world.status(second) == "pending"
    assert "Welcome back. 2 open requests" in world.slack.dms(ANA)[-1].visible_text


@pytest.mark.parametrize("approvers", [["@team"], ["channel"], [ANA, BEN]])
async def test_somebody_who_is_away_is_not_pinged_until_it_runs_out(world, approvers):
    world.slack.add_group("S0TEAM", "team", [ANA, BEN])
    await world.start(approvers=approvers, escalate=[{"after": "30m", "to": [ANA, LEE]}])
    await type_in(world, ANA, "away 1d")
    await world.ask()
    for _ in range(4):
        await world.advance(900)
    assert BEN in notified(world) and ANA not in notified(world)
    assert world.slack.dms(LEE) and not world.slack.dms(ANA)
    await world.advance(DAY)
    assert ANA in notified(world)
    assert [each["actor"]["type"] for each in audited(world, "absence_ended")] == ["system"]


async def test_a_bad_stand_in_changes_nothing_and_a_second_absence_replaces_the_first(world):
    for id, flag in (("U0GUS", "guest"), ("U0BOT", "bot"), ("U0OLD", "deleted")):
        world.slack.add_user(id, id[2:].title(), **{flag: True})
    await world.start(delegates=[MAX, "U0GUS"], escalate=ESCALATE)
    for who in ("@gus", "@bot", "<@U0OLD>", "@ana", "@nobody", "<!channel>"):
        assert "Not recorded" in await type_in(world, ANA, f"away 3d {who}")
    assert "Nobody you work with is away" in await type_in(world, BEN, "away")
    await type_in(world, ANA, "away 3d max@example.com")
    id, _ = await world.ask()
    assert "replaces your earlier absence" in await type_in(world, ANA, "away 5d")
    assert "Nobody you work with" in await type_in(world, CAL, "away")
    assert "@Ana is away until" in await type_in(world, BEN, "away")
    assert "already approves under default" in await type_in(world, BEN, "away 1h @ana")
    assert world.card_of(id, world.slack.dms(LEE))


async def test_somebody_who_joins_a_group_is_told_once_what_they_may_decide(world):
    group = world.slack.add_group("S0CALL", "on-call", [ANA, BEN])
    await world.start(approvers=["@on-call"])
    await world.ask("Theirs")
    await world.ask("Own", requested_by=CAL)
    group.members = {BEN, CAL}
    await world.advance(1)
    await world.stop()
    group.members.add(MAX)
    await world.restart()
    await world.restart()
    (told,) = world.slack.dms(CAL)
    assert "You have joined @on-call. 1 open request" in told.visible_text and "Own" not in told.visible_text
    assert [len(world.slack.dms(each)) for each in (ANA, BEN, MAX)] == [0, 0, 1]
    await world.click(CAL, told, "Review")
    assert "Theirs" in world.slack.modal(CAL).visible_text


async def test_a_request_is_handed_over_once_however_often_it_is_sent(world):
    await world.start()
    id, card = await world.ask()
    await world.click(ANA, card, "Hand over")
    await world.submit(ANA, CAL)
    assert await world.events(id, "handed_over") == []
    await world.submit(ANA, BEN)
    assert "Handed over to @Ben" in await type_in(world, ANA, f"handover {id} @ben")
    (copy,) = world.slack.dms(BEN)
    assert "Handed to you" in copy.visible_text and "Handed to: @Ben by @Ana" in card.visible_text
    assert [each["to"] for each in await world.events(id, "handed_over")] == [[BEN]]


async def test_a_stand_ins_list_has_only_what_they_could_approve(world):
    await world.start(approvers=[ANA, BEN, CAL], quorum=2, delegates=[MAX])
    await world.ask("Waiting")
    await world.ask("Hers", requested_by=ANA)
    await world.click(ANA, (await world.ask("Voted"))[1], "Approve")
    await type_in(world, ANA, "away 1d @max")
    listed = await type_in(world, MAX, "pending")
    assert [title in listed for title in ("Waiting", "Hers", "Voted")] == [True, False, False]


async def test_it_works_from_the_dashboard(world):
    await world.start(delegates=[MAX])
    id, _ = await world.ask()
    ana, ben = await signed_in(world, ANA), await signed_in(world, BEN)
    await ana.go("/away")
    assert await ana.go("/away", until="2026-01-01") == 422 and "already passed" in ana.words
    for _ in range(2):
        assert await ana.go("/away", until="2027-01-20", stand_in="max@example.com") == 200
    assert len(audited(world, "absence_set")) == 1
    assert await ana.go("/away") == 200 and f'value="{MAX}"' in ana.text
    await ben.go("/away")
    assert "Ana is away until" in ben.words
    assert await ben.go(f"/requests/{id}/handover", to="@max") == 200 and "Handed to: Max" in ben.words
    assert await ana.go("/back", go="") == 200 and "Nobody you work with is away" in ana.words


async def test_it_works_from_the_command_line_with_a_persons_whole_token(world):
    await world.start(delegates=[MAX])
    id, _ = await world.ask()
    done = await world.cli("away", "3d", "@max", HITL_TOKEN=world.make_token("a", person=ANA))
    assert f"{MAX} stands in for you under: default" in done.out
    for token in (world.token, world.make_token("b", person=ANA, policies=("default",))):
        assert (await world.http("POST", "/v1/back", token))[0] == 403
    assert (await world.http("GET", "/v1/away"))[0] == 403
    assert (await world.http("POST", f"/v1/requests/{id}/handover", json={"to": BEN}))[0] == 403
    ana = world.as_person(ANA)
    assert [each["stand_in"] for each in await ana.absences()] == [MAX]
    assert await ana.hand_over(id, "ben@example.com") == BEN
    assert [await ana.back(), await ana.back()] == [True, False]


async def test_a_restored_backup_does_not_bring_a_stand_in_back(world):
    await world.start(delegates=[MAX])
    id, _ = await world.ask()
    await type_in(world, ANA, "away 3d @max")
    restore = back_up_with_other_tools(world)
    await type_in(world, ANA, "back")
    await world.stop()
    world.use(world.database_url)
    restore()
    await world.restart()
    await world.click(MAX, world.card_of(id, world.slack.dms(MAX)), "Approve")
    assert "not among the people" in world.told(MAX) and await world.status(id) == "pending"

import re

from tests.support.world import ANA, BEN, CAL, ESCALATE, LEE


def titles(message):
    return re.findall(r"Job \d+", message.visible_text)


async def test_pending_lists_what_waits_for_me_most_urgent_first_and_in_pages(world):
    await world.start()
    for number in range(7):
        await world.ask(f"Job {number}", timeout=f"{50 - number}m")
    await world.ask("Job 99", requested_by=ANA)
    listing = await world.command(ANA, "pending")
    assert titles(listing) == [f"Job {number}" for number in (6, 5, 4, 3, 2)]
    assert "7 requests are waiting for you" in listing.visible_text
    assert "44m left" in listing.visible_text
    assert f"{world.slack.url}archives/C0APPROVALS/p{world.cards()[6].ts.replace('.', '')}" in listing.links
    await world.click(ANA, listing, "Next")
    assert titles(world.slack.ephemerals(ANA)[-1]) == ["Job 1", "Job 0"]
    assert "Nothing is waiting" in (await world.command(CAL, "pending")).visible_text


async def test_approve_with_a_requests_id_shows_its_card_and_decides_nothing(world):
    await world.start()
    id, _ = await world.ask()
    shown = await world.command(ANA, f"approve {id}")
    assert ("Approve" in shown.buttons, await world.status(id)) == (True, "pending")


async def test_deciding_from_the_list_closes_the_card_and_redraws_the_list(world):
    await world.start()
    (first, card), (second, _) = await world.ask("Job 1"), await world.ask("Job 2")
    await world.click(ANA, await world.command(ANA, ""), "Approve")
    assert (await world.status(first), card.buttons) == ("approved", [])
    assert titles(world.slack.ephemerals(ANA)[-1]) == ["Job 1", "Job 2"]
    assert re.match(
        r"✅ Approved by @Ana .*\nJob 1\n1 request is", world.slack.ephemerals(ANA)[-1].visible_text
    )
    await world.answer(ANA, world.slack.ephemerals(ANA)[-1], "Reject", "No")
    assert await world.status(second) == "rejected"
    assert "Nothing is waiting" in world.slack.ephemerals(ANA)[-1].visible_text


async def test_a_row_that_does_not_show_everything_opens_it_before_approving(world):
    await world.start()
    id, _ = await world.ask(details="harmless\n" * 10 + "rm -rf /")
    await world.click(ANA, await world.command(ANA, "pending"), "Approve")
    assert await world.status(id) == "pending"
    assert "rm -rf /" in world.slack.modal(ANA).visible_text


async def test_a_lead_sees_a_request_once_it_is_escalated(world):
    await world.start(escalate=ESCALATE)
    await world.ask("Job 1")
    assert titles(await world.command(LEE, "pending")) == []
    await world.advance(1800)
    assert titles(await world.command(LEE, "pending")) == ["Job 1"]


async def test_show_gives_a_live_card_only_to_people_entitled_to_it(world):
    await world.start()
    id, _ = await world.ask("Job 1")
    assert titles(await world.command(CAL, f"show {id}")) == []
    await world.click(BEN, await world.command(BEN, f" SHOW  `{id}` "), "Approve")
    assert "Approved by @Ben" in world.slack.ephemerals(BEN)[-1].visible_text


async def test_anything_else_gets_the_help(world):
    await world.start()
    for text in (
        "help",
        "approve everything <!channel>",
        "pending ²",
        "pending polcy:x",
        "history kind:`<!here>`",
    ):
        answer = await world.command(ANA, text)
        assert "/hitl show ID" in answer.visible_text
        assert answer.pings == set()

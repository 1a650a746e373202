import shutil

import pytest

import hitl
from tests.support.world import ANA


async def test_an_approval_is_claimed_and_written_back_with_the_other_keys(world, desk):
    (desk.root / "notes.md").write_text("All of the notes")
    card = await desk.ask(full_context_path="notes.md")
    assert all(each in card.visible_text for each in ("publish-notes", "for 2.4", "All of the notes"))
    await world.click(ANA, card, "Approve")
    await desk.look(4)
    record = desk.record()
    assert (desk.outcome(), record["resolved_by"]) == (("APPROVED", "APPROVE"), ANA)
    assert (record["ours"], record["resolved_at"][:10]) == ({"café": 1}, "2027-01-15")
    assert (len(world.cards()), len(list(desk.queue.iterdir())), desk.times_told("marked")) == (1, 1, 0)


@pytest.mark.parametrize("label", ["Reject", "Request changes"])
async def test_a_no_is_written_with_its_notes_and_put_back_if_the_agent_changes_it(world, desk, label):
    await world.answer(ANA, await desk.ask(), label, "Too long")
    await desk.look()
    assert (desk.outcome(), desk.record()["resolution_notes"]) == (("REJECTED", "REJECT"), "Too long")
    desk.enqueue(status="APPROVED")
    await desk.look()
    assert (desk.outcome(), desk.times_told("decides nothing")) == (("REJECTED", "REJECT"), 1)


@pytest.mark.parametrize(("label", "resolution"), [("Try again", "Try again"), ("APPROVE", "CHOSE_APPROVE")])
async def test_other_options_are_a_choice_and_never_an_approval(world, desk, label, resolution):
    await world.click(ANA, await desk.ask(options=["APPROVE", "Try again"]), label)
    await desk.look()
    assert desk.outcome() == ("ANSWERED", resolution)


@pytest.mark.parametrize(
    ("path", "words"), [("gone.md", "is missing"), ("link.md", "is outside"), ("long.md", "is cut")]
)
async def test_the_card_says_what_it_lacks_of_the_context(world, desk, path, words):
    (world.folder / "private").write_text("Not for Slack")
    (desk.root / "link.md").symlink_to(world.folder / "private")
    (desk.root / "long.md").write_text("word " * 50_000)
    card = await desk.ask(full_context_path=path)
    assert (words in card.visible_text, "Not for Slack" in card.visible_text) == (True, False)


async def test_a_file_that_changes_becomes_a_revision_even_back_to_what_it_was(world, desk):
    for summary in ("A", "B", "A"):
        await desk.ask(context_summary=summary)
    assert [bool(each.buttons) for each in world.cards()] == [False, False, True]
    assert (await world.client.pending())[0].request["revises"]


async def test_an_approval_does_not_cover_a_context_that_has_since_changed(world, desk):
    (desk.root / "plan.md").write_text("Drop one table")
    await world.click(ANA, await desk.ask(full_context_path="plan.md"), "Approve")
    (desk.root / "plan.md").write_text("Drop all tables")
    await desk.look(3)
    assert (desk.outcome(), "all tables" in world.cards()[1].visible_text) == (("PENDING", None), True)


async def test_a_file_that_changes_during_the_claim_is_not_approved(world, desk, monkeypatch):
    def claim_slowly(*args):
        desk.enqueue(context_summary="Something else")
        return hitl.Client.claim(desk.client, *args)

    await world.click(ANA, await desk.ask(), "Approve")
    monkeypatch.setattr(desk.client, "claim", claim_slowly)
    await desk.look(4)
    assert (desk.outcome(), len(world.cards())) == (("PENDING", None), 2)


async def test_a_deleted_file_is_withdrawn_and_asked_afresh_if_it_returns(world, desk):
    card = await desk.ask()
    (desk.queue / "r-1.json").unlink()
    await desk.look()
    assert card.buttons == []
    assert (await desk.ask()).buttons


async def test_a_file_that_approves_itself_is_reported_and_gets_the_true_decision(world, desk):
    card = await desk.ask()
    desk.enqueue(status="APPROVED", resolution="APPROVE")
    desk.enqueue("never-asked.json", status="APPROVED")
    await desk.look(4)
    assert (desk.times_told("decides nothing"), desk.times_told("nobody approved")) == (1, 1)
    await world.answer(ANA, card, "Reject", "No")
    await desk.look()
    assert desk.outcome() == ("REJECTED", "REJECT")


@pytest.mark.parametrize(("forgets", "status", "cards"), [(False, "PENDING", 2), (True, "SPENT", 1)])
async def test_one_decision_does_not_approve_twice(world, desk, forgets, status, cards):
    await world.click(ANA, await desk.ask(), "Approve")
    await desk.look()
    if forgets:
        next((desk.root / ".human/bridge").glob("queue-*")).unlink()
    desk.open()
    await desk.ask()
    assert (desk.outcome()[0], len(world.cards())) == (status, cards)


async def test_a_copy_of_a_file_is_not_approved_by_the_same_decision(world, desk):
    card = await desk.ask()
    shutil.copy(desk.queue / "r-1.json", desk.queue / "a.json")
    await world.click(ANA, card, "Approve")
    await desk.look(3)
    assert "PENDING" in (desk.queue / "a.json").read_text()


async def test_a_restart_makes_no_second_card(world, desk):
    card = await desk.ask()
    desk.open()
    await desk.look()
    await world.click(ANA, card, "Approve")
    await desk.look()
    assert (desk.outcome(), len(world.cards())) == (("APPROVED", "APPROVE"), 1)


@pytest.mark.parametrize(("wait", "outcome"), [(1, ("APPROVED", "APPROVE")), (180, ("LAPSED", "REJECT"))])
async def test_an_approval_waits_while_the_task_is_paused(world, desk, wait, outcome):
    card = await desk.ask()
    await desk.steer(ANA, "pause")
    await world.click(ANA, card, "Approve")
    await desk.look()
    assert desk.outcome() == ("PENDING", None)
    await world.advance(wait)
    await desk.steer(ANA, "resume")
    await desk.look()
    assert desk.outcome() == outcome


async def test_an_approval_is_not_written_for_a_task_that_was_aborted_meanwhile(world, desk):
    await world.click(ANA, await desk.ask(), "Approve")
    await desk.steer(ANA, "abort")
    desk.open()
    with pytest.raises(hitl.Aborted):
        await desk.look()
    assert (desk.outcome(), desk.for_agent()) == (("CANCELLED", "REJECT"), ["abort"])


async def test_an_expiry_is_written_before_the_halt_that_it_causes(world, desk):
    await desk.ask()
    await world.advance(601)
    with pytest.raises(hitl.Aborted, match="halted"):
        await desk.look()
    assert desk.outcome() == ("EXPIRED", "REJECT")
    assert [row[3] for row in desk.log()[-2:]] == ["decision", "halt"]


async def test_bad_files_are_reported_once_and_hold_up_no_other(world, desk):
    (desk.queue / "a.json").write_text('{"request_id": ')
    desk.enqueue("b.json", status="PENDNG")
    desk.enqueue("c.json", task_id=None)
    desk.enqueue("d.json", options=["Only one"])
    await desk.ask()
    await desk.look()
    assert (desk.times_told("left in place"), len(world.cards())) == (4, 1)


async def test_a_rules_approval_is_written_as_the_rules(world, desk):
    await world.restart(rules=[{"name": "ours", "when": "caller == 'shop'", "then": "allow"}])
    desk.enqueue()
    await desk.look(4)
    assert (desk.outcome(), desk.record()["resolved_by"]) == (("APPROVED", "APPROVE"), "rule:ours")

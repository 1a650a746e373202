import asyncio
import os
import re

import pytest

import hitl
from hitl.bridge import managed_task
from tests.support.world import ANA


@pytest.fixture
async def task(world, desk):
    task = await world.client.task("The agent's own").__aenter__()
    desk.open(task.id)
    return task


async def test_a_file_that_notepad_gave_a_second_ending_counts(desk, task):
    desk.instruct("Feedback.md.TXT", "Smaller commits")
    await desk.look()
    assert [(each.action, each.text) for each in (await task.poll()).instructions] == [
        ("feedback", "Smaller commits")
    ]


async def test_files_reach_the_task_in_name_order_and_are_moved_and_logged(desk, task):
    desk.instruct("02-feedback.md", "Smaller commits")
    (desk.folder.instructions / "01.md").write_bytes("\ufeff# Redirect\r\nUse é\r\n".encode())
    await desk.look()
    assert [(each.action, each.text, each.by) for each in (await task.poll()).instructions] == [
        ("redirect", "Use é", "file:01.md"),
        ("feedback", "Smaller commits", "file:02-feedback.md"),
    ]
    assert desk.waiting() == []
    assert re.fullmatch(r"\d{8}-\d{6}-01\.md", desk.processed()[0])
    assert desk.log()[0][1:] == [f"cp_{task.id[5:]}_1", "01.md", "redirect", "queued for the task"]


async def test_a_file_is_read_only_once_it_has_stopped_changing(desk, task):
    for text in ("Do", "Do not", "Do not ship"):
        desk.instruct("feedback.md", text)
        await desk.look(1)
    await desk.look(1)
    assert (await task.poll()).guidance == "Do not ship"


async def test_a_file_that_was_sent_and_not_moved_counts_once_and_overwrites_nothing(desk, task):
    path = desk.folder.instructions / "feedback.md"
    for _ in range(3):
        path.write_text("Slower")
        os.utime(path, (1, 1))
        await desk.look()
    assert ((await task.poll()).guidance, len(desk.processed())) == ("Slower", 3)


async def test_bad_files_are_reported_once_hold_up_nothing_and_are_tried_again(desk, task):
    folder = desk.folder.instructions
    (folder / "1-feedback.md").write_bytes(b"caf\xe9")
    (folder / "2-abort.md").write_text((desk.folder.templates / "abort.md").read_text())
    (desk.root / "other").write_text("# Abort")
    (folder / "3.md").symlink_to(desk.root / "other")
    os.mkfifo(folder / "4.md")
    desk.instruct("5-context.md", "Fine")
    await desk.look(4)
    assert (len(desk.waiting()), desk.times_told("left in place"), len(desk.log())) == (4, 4, 5)
    desk.instruct("1-feedback.md", "café")
    await desk.look()
    assert (await task.poll()).guidance == "Fine\ncafé"


async def test_a_file_cannot_lift_a_pause_that_was_set_in_slack(desk, task):
    await desk.steer(ANA, "pause")
    desk.instruct("resume.md", "# Resume")
    await desk.look()
    assert (desk.waiting(), desk.times_told("refused: a person paused")) == ([], 1)
    assert (await task.poll(wait=False)).blocked


async def test_nothing_is_moved_for_a_token_that_was_revoked(world, desk):
    await desk.look()
    assert (await world.cli("token", "revoke", "shop")).code == 0
    desk.instruct("pause.md", "# Pause")
    with pytest.raises(hitl.Refused):
        await desk.look()
    assert desk.waiting() == ["pause.md"]


async def test_nothing_is_lost_while_the_server_is_away(world, desk):
    await desk.look()
    await world.stop()
    desk.instruct("feedback.md", "Slower")
    await desk.look(3)
    assert (desk.waiting(), desk.times_told("still trying")) == (["feedback.md"], 1)
    await world.restart()
    await desk.look()
    assert desk.last_for_agent() == "Action: feedback\nFrom: file:feedback.md\n\n> Slower\n"


async def test_the_agent_gets_each_instruction_once_in_order_and_never_an_approve(desk):
    await desk.look()
    await desk.steer(ANA, "redirect", "Use B")
    desk.instruct("approve.md", "# Approve")
    await desk.look()
    await desk.steer(ANA, "pause")
    await desk.look(3)
    desk.open()
    await desk.look()
    await desk.steer(ANA, "resume")
    await desk.look(3)
    assert (desk.for_agent(), len(desk.processed())) == (["redirect", "pause", "resume"], 1)


async def test_an_instruction_that_cannot_be_written_is_not_acknowledged(desk, monkeypatch):
    def fail(*_):
        raise OSError("disk full")

    await desk.look()
    await desk.steer(ANA, "feedback", "Slower")
    with monkeypatch.context() as patch:
        patch.setattr(managed_task, "write_atomically", fail)
        await desk.look(3)
    desk.open()
    await desk.look()
    assert desk.for_agent() == ["feedback"]


async def test_a_clean_stop_repeats_nothing_and_a_restart_resumes_the_task(desk):
    await desk.look()
    first = desk.task.id
    await desk.steer(ANA, "feedback", "Slower")
    await desk.look(1)
    await asyncio.to_thread(desk.bridge.close)
    desk.open()
    await desk.look()
    assert (desk.task.id, desk.for_agent()) == (first, ["feedback"])


async def test_the_agent_is_held_while_a_person_is_asked_about_its_task(world, desk):
    for _ in range(4):
        await desk.look(1)
        await world.advance(460)
    await desk.look()
    assert desk.for_agent() == ["pause"]
    await world.click(ANA, world.cards()[0], "Extend")
    await desk.look()
    assert desk.for_agent() == ["pause", "resume"]


async def test_an_abort_is_written_before_the_end_and_the_next_start_is_a_new_task(desk):
    desk.instruct("abort.md", "- [x] Roll back\nWrong repo")
    with pytest.raises(hitl.Aborted):
        await desk.look()
    first = desk.task.id
    assert desk.last_for_agent() == "Action: abort\nFrom: file:abort.md\nRoll back to: {}\n\n> Wrong repo\n"
    desk.open()
    await desk.look()
    assert desk.task.id != first


async def test_a_second_bridge_takes_over_without_stopping_the_agent(desk):
    await desk.look()
    first = desk.bridge
    desk.open()
    await desk.look()
    with pytest.raises(hitl.Aborted, match="replaced"):
        await asyncio.to_thread(first.poll)
    assert desk.waiting() == []


async def test_an_instruction_is_picked_up_once_the_agent_removes_its_file_and_is_written_once(world, desk):
    def picked_up():
        return sum("picked up your redirect" in each.visible_text for each in world.under(card))

    await desk.look()
    card = world.task_card(desk.task.id)
    await desk.steer(ANA, "redirect", "Use v2")
    await desk.look()
    desk.open()
    await desk.look()
    assert (desk.for_agent(), picked_up()) == (["redirect"], 0)
    (desk.folder.instructions / desk.waiting()[0]).unlink()
    desk.open()
    await desk.look()
    assert (desk.for_agent(), picked_up()) == ([], 1)

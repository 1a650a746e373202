"""People's words reach the task's code, or their authors are told that they did not."""

import asyncio
import copy

import pytest

import hitl
from tests.support.tasks import raised_by, raw_task, started
from tests.support.world import ANA, BEN, CAL, finish

TOKEN = "ghp_" + "a1B2" * 9


async def story(world, task):
    await world.settle()
    return "\n".join(each.visible_text for each in world.under(world.task_card(task.id)))


def last_told(world, user):
    return world.slack.ephemerals(user)[-1].visible_text


async def edit(world, message, text):
    await (world.slack.edit(message, text) if text else world.slack.delete(message))
    await world.settle()


async def test_a_reply_can_be_changed_or_withdrawn_until_it_is_taken_and_is_corrected_after(world):
    async with started(world) as task:
        card = world.task_card(task.id)
        await world.click(ANA, card, "Pause")
        changed = await world.reply(ANA, card, "Drop the table")
        assert "until it is resumed" in last_told(world, ANA)
        deleted, offline = await world.reply(BEN, card, "Force push"), await world.reply(BEN, card, "Oops")
        await edit(world, changed, "Do not drop the table")
        await edit(world, deleted, None)
        assert "now it will not get it" in world.slack.dms(BEN)[-1].visible_text
        await world.stop()
        await world.slack.delete(offline)
        await world.restart(down_for=60)
        await world.click(ANA, card, "Resume")
        assert (await task.report()).guidance == "Do not drop the table"

        await edit(world, changed, "Back it up first")
        assert (await task.report()).guidance.endswith("earlier message, which now reads: Back it up first")
        await edit(world, changed, None)
        assert "had already been sent to the task" in world.slack.dms(ANA)[-1].visible_text


async def test_a_message_that_does_not_reach_the_task_is_answered_in_private(world):
    async with started(world) as task:
        card = world.task_card(task.id)
        for user, text, told in [
            (CAL, "Stop, payments are failing", "did not reach the task: you are not among"),
            (ANA, "@Ben is this right?", "not sent to the task"),
            (BEN, "// a note", "not sent to the task"),
        ]:
            await world.reply(user, card, text)
            assert told in last_told(world, user)
        assert (await task.report()).instructions == []
    await world.reply(ANA, card, "One more thing")
    assert "did not reach the task, which is over" in last_told(world, ANA)


@pytest.mark.parametrize("ending", ["nothing", "a question", "an unread step", "a pause"])
async def test_a_redirect_that_the_code_never_saw_is_not_said_to_have_been_picked_up(world, ending):
    async with started(world) as task:
        await world.command(ANA, f"redirect {task.id} Use v2")
        if ending == "a question":
            waiting, card = await raised_by(world, task.ask("Tests fail", kind="validation_failure"))
            answer = await world.command(ANA, f"context {task.id} It is flaky")
            assert "waiting for a person" in answer.visible_text
            await world.click(BEN, card, "Skip")
            await waiting
        elif ending == "an unread step":
            await task.checkpoint("validation")
        elif ending == "a pause":
            await world.click(BEN, world.task_card(task.id), "Pause")
            leaving = asyncio.create_task(task.__aexit__(None, None, None))
            await world.slack.until(
                lambda: "picked up" in world.under(world.task_card(task.id))[-1].visible_text
            )
            await world.click(BEN, world.task_card(task.id), "Resume")
            await leaving
    told = await story(world, task)
    assert "@Ana: the task finished without picking up your redirect" in told
    assert "picked up your redirect" not in told
    assert "@Ben: the task finished" not in told


async def test_instructions_come_again_until_they_are_read_and_only_then_are_said_to_be_picked_up(world):
    await world.start()

    def agent():
        with hitl.Client(world.url, world.token).task("Add payments") as task:
            hitl.Client(world.url, world.make_token("ana", person=ANA)).steer(task.id, "context", "Be quick")
            task.checkpoint("unread")
            step = task.report()
            before = hitl.Client(world.url, world.token).task_status(task.id)["waiting_instructions"]
            guidance = step.guidance
            after = hitl.Client(world.url, world.token).task_status(task.id)["waiting_instructions"]
            return task, (len(before), guidance, after, task.report().guidance)

    task, seen = await asyncio.to_thread(agent)
    assert seen == (1, "Be quick", [], "")
    assert (await story(world, task)).count("picked up your context") == 1


async def test_steer_with_wait_fails_if_the_instruction_is_overridden(world):
    async with started(world) as task:
        ana = {"HITL_TOKEN": world.make_token("ana", person=ANA)}
        steering = await world.spawn("steer", task.id, "redirect", "use v2", "--wait", **ana)
        await world.slack.until(lambda: world.under(world.task_card(task.id)), 20)
        await world.command(BEN, f"abort {task.id}")
        ended = await finish(steering)
        assert (ended.code, ended.out, "overrode it" in ended.err) == (1, "", True)


async def test_replies_under_a_detectors_card_and_steering_beside_it_arrive_with_the_answer(world):
    async with started(world, budget=10, max_iterations=1) as task:
        waiting, cost = await raised_by(world, task.report(cost=10))
        await world.reply(BEN, cost, "Use the small model")
        answer = await world.command(ANA, f"redirect {task.id} Skip the docs")
        assert "until its Cost limit card is answered" in answer.visible_text
        await world.click(ANA, cost, "Continue")
        # It reached two limits with one report, and the second is asked about before it goes on.
        escalation = await world.next_card(2)
        assert (waiting.done(), "picked up" in await story(world, task)) == (False, False)
        await world.reply(ANA, escalation, "Try the fixture")
        assert [(each.action, each.text, each.by) for each in (await waiting).instructions] == [
            ("redirect", "Skip the docs", ANA),
            ("feedback", "Use the small model", BEN),
            ("guidance", "Try the fixture", ANA),
        ]


async def test_whoever_wrote_under_a_card_that_is_withdrawn_is_told(world):
    await world.start()
    id, report = await raw_task(world, limits={"budget": 1})
    await report(cost=1)
    await world.reply(BEN, await world.next_card(), "Use the small model")
    await world.command(ANA, f"abort {id}")
    await world.settle()
    note = world.under(world.task_card(id))[-1]
    assert ("aborted without picking up your feedback" in note.visible_text, note.pings) == (True, {BEN})


async def test_no_button_takes_anothers_place_and_a_repeat_reads_as_success(world):
    async with started(world, key="k") as task:
        card = world.task_card(task.id)
        for _ in range(2):
            await world.click(ANA, card, "Pause")
            assert "You paused the task" in last_told(world, ANA)
        assert card.buttons == ["Pause", "Abort", "Resume"]
        paused = copy.copy(card)
        for _ in range(2):
            await world.click(BEN, paused, "Resume")
            assert "You resumed the task" in last_told(world, BEN)
        await world.click(ANA, paused, "Resume")
        assert "has already been resumed" in last_told(world, ANA)
        told = await story(world, task)
        assert (told.count("sent pause"), told.count("sent resume")) == (1, 1)

        await world.click(ANA, card, "Abort")
        await world.submit(ANA, values={"Why?": "Wrong repo"})
        assert "You aborted the task, without a rollback" in world.slack.modal(ANA).visible_text
        await world.click(ANA, paused, "Abort")
        assert "You aborted the task" in last_told(world, ANA)
        assert "already aborted" in (await world.command(ANA, f"abort {task.id} --rollback")).visible_text
        # A Resume that was drawn before the abort does not free the key for a new run.
        await world.click(BEN, paused, "Resume")
        assert "already aborted" in last_told(world, BEN)
        with pytest.raises(hitl.Aborted):
            await world.client.task("Add payments", key="k").__aenter__()


async def test_the_rollback_flag_may_stand_anywhere_and_a_mistyped_one_aborts_nothing(world):
    await world.start()
    for words, text, state in [
        ("--rollback {} wrong repo", "wrong repo", {"at": "start"}),
        ("—Rollback `{}`", "", {"at": "start"}),
        ("rollback {}", "", {"at": "start"}),
        ("{} wrong repo --roll-back", "wrong repo", {"at": "start"}),
        ("{} it ran push --force", "it ran push --force", None),
    ]:
        task = await world.client.task("Add payments", state={"at": "start"}).__aenter__()
        assert (
            "did you mean --rollback" in (await world.command(ANA, f"abort --rolback {task.id}")).visible_text
        )
        await world.command(ANA, "abort " + words.format(task.id))
        with pytest.raises(hitl.Aborted) as stopped:
            await task.report()
        assert (stopped.value.reason, stopped.value.state) == (text, state)


async def test_no_part_of_a_token_in_any_field_of_a_task_reaches_slack_or_the_log(world):
    def cut_at(length):
        """A cut at that length leaves too little of the token to be recognised."""
        return "x" * (length - 16) + " " + TOKEN

    await world.start()
    async with world.client.task(TOKEN, key=TOKEN, in_scope_paths=[f"src/{TOKEN}"]) as task:
        await world.client.steer(task.id, "context", cut_at(3000), file=TOKEN, call_id=TOKEN)
        # Masked, the key shrinks so much that whatever follows it comes into view, wherever it was cut.
        for length in (20_000, 50_000):
            key = "-----BEGIN PRIVATE KEY-----\n" + ("A1b2" * 16 + "\n") * (length // 65 - 1)
            error = key + cut_at(length - len(key)).replace("x", ".") + " and more" * (length // 5)
            await task.report(error=error, phase=TOKEN, note=TOKEN, finished=TOKEN)
        await task.checkpoint(TOKEN)
        waiting, card = await raised_by(world, task.ask(cut_at(200), facts={"paths": [f"infra/{TOKEN}"]}))
        await world.click(ANA, card, "Approve")
        assert await waiting
        seen_by_people = await world.as_person(BEN).task_status(task.id)
        task.mark_incomplete(cut_at(1000))
    await world.settle()
    stored = world.sql("SELECT payload FROM events"), world.sql("SELECT name FROM checkpoints")
    errors = str(world.sql("SELECT state FROM tasks")).partition('"errors"')[2].partition('"alike"')[0]
    assert "[masked]" in errors
    assert TOKEN[:10] not in str([world.slack.calls, stored, errors, seen_by_people])


async def test_a_follow_up_to_an_answer_reaches_the_task_or_its_author_is_told(world):
    async with started(world, limits={"stuck_threshold": 2}) as task:
        await task.report(error="boom")
        waiting, card = await raised_by(world, task.report(error="boom"))
        await world.click(BEN, world.task_card(task.id), "Pause")
        answer = await world.reply(ANA, card, "Only 20% at first.")
        await world.reply(ANA, card, "And not before Monday.")
        assert "will get that as feedback. The task waits" in last_told(world, ANA)
        await edit(world, answer, "Only 10% at first.")
        await edit(world, await world.reply(BEN, card, "Wrong thread"), None)
        await world.click(BEN, world.task_card(task.id), "Resume")
        assert (await waiting).guidance == "Only 10% at first.\nAnd not before Monday."
    await world.reply(ANA, card, "Also tell support.")
    assert "did not reach the task, which is over" in last_told(world, ANA)

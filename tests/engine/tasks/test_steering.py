import asyncio

import pytest

import hitl
from tests.support.world import ANA, BEN, CAL, CHANNEL, finish


@pytest.fixture
async def task(world):
    await world.start()
    task = await world.client.task(
        "Add <!channel> payments", key="k", state={"at": "start"}, budget=10
    ).__aenter__()
    await world.settle()
    return task


async def steer(world, text, user=ANA):
    answer = await world.command(user, text)
    await world.settle()
    return answer.visible_text


def actions(step):
    return [(each.action, each.text) for each in step.instructions]


async def test_the_status_card_is_live_and_its_updates_are_spared(world, task):
    card = world.task_card(task.id)
    assert (card.buttons, card.pings) == (["Pause", "Abort"], set())
    for _ in range(4):
        await task.report(cost=1, phase="build")
    await world.advance(15)
    assert (
        "Phase: build\nIteration: 4 of 10\nWorked: 15s of 30m\nCost: ████░░░░░░ 40% · 4.00 of 10.00"
        in card.visible_text
    )
    assert card.updates == 1
    await task.__aexit__(None, None, None)
    await world.settle()
    assert ("Finished" in card.visible_text, card.buttons) == (True, [])


async def test_pause_holds_the_task_and_everything_else_until_resume(world, task):
    card = world.task_card(task.id)
    await steer(world, f"context {task.id} The freeze ends at Noon")
    await world.click(ANA, card, "Pause")
    reporting = asyncio.create_task(task.report())
    await world.slack.until(lambda: "picked up your pause" in world.under(card)[-1].visible_text)
    await world.advance(7200)
    assert (reporting.done(), world.cards(), "Paused by @Ana" in card.visible_text) == (False, [], True)
    await world.click(BEN, card, "Resume")
    assert actions(await reporting) == [("context", "The freeze ends at Noon"), ("resume", "")]


async def test_abort_beats_all_closes_open_cards_and_holds_across_a_restart(world, task):
    asking = asyncio.create_task(task.ask("Deploy?"))
    open_card = await world.next_card()
    await steer(world, f"feedback {task.id} faster")
    await world.click(ANA, world.task_card(task.id), "Abort")
    await world.submit(ANA, values={"Why?": "Wrong repo", "Return to the state before it began?": "Yes"})
    with pytest.raises(hitl.Aborted, match=f"aborted by {ANA}: Wrong repo") as stopped:
        await asking
    assert (stopped.value.state, open_card.buttons) == ({"at": "start"}, [])
    assert "already aborted" in await steer(world, f"pause {task.id}")
    with pytest.raises(hitl.Aborted):
        await world.client.task("Add payments", key="k").__aenter__()


@pytest.mark.parametrize(
    ("words", "state"), [("", None), ("rollback is not needed", None), ("—rollback oops", {"at": "start"})]
)
async def test_abort_by_command_rolls_back_only_when_told_to(world, task, words, state):
    await steer(world, f"abort {task.id} {words}")
    with pytest.raises(hitl.Aborted) as stopped:
        await task.report()
    assert stopped.value.state == state


async def test_instructions_come_in_order_a_later_one_overrides_and_the_log_says_so(world, task):
    for action, text in [
        ("redirect", "Use A"),
        ("priority", "tests"),
        ("skip-phase", "docs"),
        ("redirect", "Use B"),
    ]:
        assert "Sent" in await steer(world, f"{action} {task.id} {text}")
    await world.reply(BEN, world.task_card(task.id), "smaller commits")
    await world.reply(BEN, world.task_card(task.id), "// not for the agent")
    step = await task.checkpoint("pre-dispatch")
    assert actions(step) == [
        ("priority", "tests"),
        ("skip-phase", "docs"),
        ("redirect", "Use B"),
        ("feedback", "smaller commits"),
    ]
    assert (await task.report()).instructions == []
    log = await world.client.task_events(task.id)
    assert [(each["text"], each["effect"]) for each in log if each["type"] == "instruction_conflict"] == [
        ("Use A", f"overridden by redirect from {ANA}")
    ]
    await world.settle()
    assert world.under(world.task_card(task.id))[-1].pings == {BEN}
    printed = (await world.cli("tasks", task.id)).out.splitlines()
    assert any(
        line.split()[:4] == ["2027-01-15T08:00:00Z", "instruction_taken", "pre-dispatch", "redirect"]
        for line in printed
    )


@pytest.mark.parametrize("retry", [{"id": "same"}, {"seen": 0}])
async def test_a_lost_reply_loses_no_instruction(world, task, retry):
    await steer(world, f"feedback {task.id} slower")

    async def report(**body):
        _, reply = await world.http("POST", f"/v1/tasks/{task.id}/reports", json=body)
        return [each["text"] for each in reply["instructions"]]

    assert [await report(**retry), await report(**retry), await report(id="next")] == [
        ["slower"],
        ["slower"],
        [],
    ]


async def test_sub_tasks_inherit_pause_and_abort(world, task):
    child = await task.subtask("Child").__aenter__()
    await steer(world, f"pause {task.id}")
    grandchild = await child.subtask("Grandchild", wait=False).__aenter__()
    assert [(await each.poll(wait=False)).blocked for each in (child, grandchild)] == [True, True]
    assert "through its parent" in await steer(world, f"resume {child.id}")
    await steer(world, f"pause {child.id}")
    await steer(world, f"resume {task.id}")
    assert [(await each.poll(wait=False)).blocked for each in (task, child, grandchild)] == [
        False,
        True,
        True,
    ]
    await steer(world, f"abort {task.id}")
    with pytest.raises(hitl.Aborted):
        await grandchild.report()


async def test_only_approvers_steer(world, task):
    card = world.task_card(task.id)
    assert "not among" in await steer(world, f"abort {task.id}", CAL)
    for label in ("Pause", "Abort"):
        await world.click(CAL, card, label)
    await world.reply(CAL, card, "delete everything")
    for client in (world.client, world.as_person(CAL)):
        with pytest.raises(hitl.Refused):
            await client.steer(task.id, "pause")
    assert (await world.http("POST", f"/v1/tasks/{task.id}/reports", world.make_token("other")))[0] == 404
    assert (await task.report()).instructions == []
    assert "delete everything" not in str(await world.client.task_events(task.id))
    assert [each["type"] for each in await world.client.task_events(task.id)].count("refused") == 7
    assert "No task is running" in await steer(world, "tasks", CAL)


async def test_approve_only_brings_up_the_open_cards(world, task):
    await world.ask("Somebody else's")
    asking = asyncio.create_task(task.ask("Deploy?"))
    card = await world.next_card(2)
    await world.as_person(ANA).steer(task.id, "approve")
    listing = await world.command(ANA, f"approve {task.id}")
    await world.settle()
    assert (asking.done(), len(world.under(card)), "else's" in listing.visible_text) == (False, 1, False)
    await world.click(ANA, listing, "Approve")
    assert await asking
    assert (await task.report()).instructions == []


async def test_a_file_cannot_lift_a_pause_that_a_person_set(world, task):
    await world.client.steer(task.id, "pause", file="pause.md")
    await world.client.steer(task.id, "resume", file="resume.md")
    await steer(world, f"pause {task.id}")
    await world.client.steer(task.id, "pause", file="pause.md")
    with pytest.raises(hitl.Refused, match="a file cannot resume"):
        await world.client.steer(task.id, "resume", file="resume.md")


async def test_feedback_sent_while_the_bot_was_down_arrives_once(world, task):
    card = world.task_card(task.id)
    await world.reply(ANA, card, "first")
    await world.stop()
    await world.slack.say(ANA, CHANNEL, "second", thread_ts=card.ts)
    await world.restart(down_for=60)
    assert (await task.report()).guidance == "first\nsecond"


async def test_tasks_are_listed_and_steered_from_slack_and_the_command_line(world, task):
    assert f"Running · 0s · {task.id}" in await steer(world, "tasks")
    ana = {"HITL_TOKEN": world.make_token("ana", person=ANA)}
    assert (await world.cli("tasks", **ana)).out.splitlines()[1].split()[:2] == [task.id, "running"]
    assert (await world.cli("steer", task.id, "redirect", **ana)).code == 2
    steering = await world.spawn("steer", "redirect", task.id, "use", "v2", "--wait", **ana)
    await world.slack.until(lambda: world.under(world.task_card(task.id)), 20)
    assert steering.returncode is None
    assert (await task.report()).guidance == "use v2"
    assert (await finish(steering)).out == "picked up\n"


async def test_an_approval_cannot_be_claimed_once_its_task_is_aborted(world, task):
    id, card = await world.ask(task_id=task.id)
    await world.click(ANA, card, "Approve")
    begun, card = await world.ask(task_id=task.id)
    await world.click(ANA, card, "Approve")
    assert await world.client.claim(begun, "n")
    await steer(world, f"abort {task.id}")
    assert not await world.client.claim(id)
    assert not await world.client.claim(begun, "n")
    with pytest.raises(hitl.Aborted):
        await task.heartbeat()
    with pytest.raises(hitl.Aborted):
        await task.__aexit__(None, None, None)


async def test_neither_restarting_nor_finishing_nor_a_check_gets_past_a_pause(world, task):
    await steer(world, f"pause {task.id}")
    assert (await world.http("POST", f"/v1/tasks/{task.id}/finish"))[1]["status"] == "paused"
    body = {"title": "Go on?", "facts": {"risk": "low"}, "task_id": task.id}
    assert (await world.http("POST", "/v1/checks", json=body))[1]["request"]["status"] == "pending"
    entering = asyncio.create_task(world.client.task("Add payments", key="k").__aenter__())
    await world.slack.until(
        lambda: "picked up your pause" in world.under(world.task_card(task.id))[-1].visible_text
    )
    assert not entering.done()
    await steer(world, f"resume {task.id}")
    assert (await entering).resumed


async def test_a_person_can_let_an_aborted_tasks_key_begin_a_new_run(world, task):
    await steer(world, f"abort {task.id}")
    await steer(world, f"resume {task.id}")
    async with world.client.task("Add payments", key="k") as fresh:
        assert (fresh.id != task.id, fresh.resumed) == (True, False)


async def test_nothing_that_the_agent_sends_erases_a_persons_instruction(world, task):
    await world.http("POST", f"/v1/tasks/{task.id}/reports", json={"id": "1"})
    await world.as_person(ANA).steer(task.id, "redirect", "do not touch prod", call_id="1")
    await world.client.steer(task.id, "redirect", "touch prod", file="redirect.md")
    assert [(each.text, each.by) for each in (await task.report()).instructions] == [
        ("do not touch prod", ANA),
        ("touch prod", "file:redirect.md"),
    ]

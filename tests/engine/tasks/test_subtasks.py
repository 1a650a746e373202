"""Budgets, clocks and endings across a tree of tasks."""

import asyncio

import pytest
from pydantic import TypeAdapter

import hitl
from engine.config.task_limits import Limits
from engine.tasks.model import Task
from tests.support.tasks import raised_by, raw_task, started
from tests.support.world import ANA


async def blocked(world, *ids):
    return [(await world.client.task_status(id))["blocked"] for id in ids]


async def test_the_cost_card_follows_what_sub_tasks_spend_and_they_wait_under_every_cost_card(world):
    await world.start()
    parent, _ = await raw_task(world, limits={"budget": 10})
    ids, reports = zip(*[await raw_task(world, parent=parent) for _ in range(3)], strict=True)
    await reports[0](cost=10)
    card = await world.next_card()
    await world.click(ANA, card, "Raise limit")
    for report in reports[1:]:
        assert (await report(cost=1))["task"]["blocked"]
    await world.submit(ANA, "12")
    assert "no longer what you saw" in world.slack.modal(ANA).visible_text
    assert "12.00 of 10.00" in card.visible_text
    await world.answer(ANA, card, "Raise limit", "12")
    assert "above 12" in str(world.slack.modal(ANA).errors)
    await world.submit(ANA, "12.5")
    assert await blocked(world, *ids) == [False] * 3
    await reports[0](cost=1)
    assert "13.00 of 12.50" in (await world.next_card(2)).visible_text
    assert await blocked(world, *ids) == [True] * 3


async def test_a_running_long_card_holds_sub_tasks_and_does_not_hold_back_the_cost_card(world):
    await world.start(tasks={"silence": "1d"})
    parent, _ = await raw_task(world, limits={"budget": 10, "max_duration": "5m"})
    child, report = await raw_task(world, parent=parent)
    await world.advance(300)
    assert await blocked(world, child) == [True]
    await report(cost=30)
    running_long, cost = world.cards()[0], await world.next_card(2)
    assert "30.00 of 10.00" in cost.visible_text
    await world.click(ANA, running_long, "Extend")
    assert await blocked(world, parent, child) == [True, True]
    await world.click(ANA, cost, "Continue")
    assert await blocked(world, parent, child) == [False, False]


async def test_money_counts_once_even_from_a_replaced_or_halted_process(world):
    await world.start()
    id, report = await raw_task(world, key="k", limits={"budget": 0.004})
    await raw_task(world, key="k")
    for _ in range(2):
        assert (await report(id="r", attempt=1, cost=0.001))["error"]["code"] == "stale"
    await world.http("POST", f"/v1/tasks/{id}/finish", json={"status": "halted"})
    await report(attempt=2, cost=0.0029)
    await raw_task(world, key="k")
    assert "It has spent 0.0039 of its budget of 0.004." in (await world.next_card()).visible_text
    assert "0.0039 of 0.004" in world.task_card(id).visible_text


async def test_a_parent_is_neither_silent_nor_slow_while_a_sub_task_waits_for_a_person(world):
    async with started(world) as task, task.subtask("Child") as child, child.subtask("Leaf") as leaf:
        waiting, card = await raised_by(world, leaf.ask("Deploy?"))
        await world.advance(3000)
        # Another sub-task's work is the parent's time all the same.
        async with task.subtask("Sibling") as sibling:
            await world.advance(60)
            await sibling.report()
        await world.click(ANA, card, "Approve")
        assert await waiting
        await world.advance(30)
        assert (len(world.cards()), (await world.client.task_status(task.id))["elapsed"]) == (1, 90)


async def test_sub_tasks_end_with_their_parent_and_cannot_be_started_again_without_it(world):
    await world.start()
    parent = await world.client.task("Parent", key="p").__aenter__()
    child = await parent.subtask("Child", key="c").__aenter__()
    await world.as_person(ANA).steer(parent.id, "pause")
    await parent.__aexit__(KeyError, KeyError("private"), None)
    await world.settle()
    assert "Failed · a task of shop" in world.task_card(parent.id).visible_text
    with pytest.raises(hitl.Aborted, match="halted: Its parent failed"):
        await child.report()
    with pytest.raises(hitl.Refused, match=f"{parent.id} is failed"):
        await parent.subtask("Child", key="c").__aenter__()

    await world.as_person(ANA).steer(parent.id, "resume")
    async with world.client.task("Parent", key="p") as parent:
        child = await parent.subtask("Child", key="c").__aenter__()
        asking = asyncio.create_task(child.ask("Deploy?"))
        card = await world.next_card()
    with pytest.raises(hitl.Aborted, match="aborted: Its parent has finished"):
        await asking
    await world.settle()
    assert (await world.client.tasks(), card.buttons) == ([], [])


@pytest.mark.parametrize(("stored", "read"), [("null", ()), ('["req_1","cost"]', (("req_1", "cost"),))])
def test_a_task_that_was_stored_with_room_for_one_card_still_opens(stored, read):
    adapter = TypeAdapter(Task)
    state = adapter.dump_json(Task("task_1", "shop", "default", "Work", 0, Limits(), Limits())).decode()
    assert adapter.validate_json(state.replace('"raised":[]', f'"raised":{stored}')).raised == read

import asyncio

import pytest

import hitl
from tests.support.tasks import raised_by, started
from tests.support.world import ANA


async def test_checkpoints_are_taken_by_time_subtask_phase_and_question(world):
    async with started(world, state={"n": 0}, limits={"silence": "1d"}) as task:
        await task.report()
        await world.advance(300)
        await task.report()
        await task.report(finished="schema")
        async with task.subtask("Write the tests"):
            pass
        await task.report()
        await task.report(phase="validation")
        waiting, card = await raised_by(world, task.ask("Ship?"))
        await world.click(ANA, card, "Approve")
        await waiting
        assert [(each["type"], each["name"]) for each in await world.client.checkpoints(task.id)] == [
            ("phase", "start"),
            ("auto", "iteration 2"),
            ("auto", "schema"),
            ("auto", "Write the tests"),
            ("phase", "validation"),
            ("hitl", "Ship?"),
        ]


async def test_a_restore_reaches_the_task_with_its_state(world):
    async with started(world) as task:
        await task.checkpoint("design", {"branch": "a"})
        await task.checkpoint("build", {"branch": "b"})
        ana = {"HITL_TOKEN": world.make_token("ana", person=ANA)}
        listed = (await world.cli("checkpoints", "list", "--task", task.id, **ana)).out.splitlines()
        assert (
            await world.cli("checkpoints", "restore", listed[2].split()[0], "--reason", "Wrong turn", **ana)
        ).code == 0
        step = await task.checkpoint("test", {"branch": "c"})
        assert (step.instructions, task.state) == (
            [hitl.Instruction("restore", "Wrong turn", ANA, {"branch": "a"})],
            {"branch": "a"},
        )
        assert (await world.client.task_status(task.id))["last_checkpoint"] == listed[2].split()[0]


async def test_rollback_on_a_failed_validation_returns_to_the_last_checkpoint_and_goes_on(world):
    async with started(world, state={"at": "start"}) as task:
        await task.checkpoint("build", {"at": "built"})
        task.state["at"] = "broken"
        waiting, card = await raised_by(world, task.ask("Tests fail", kind="validation_failure"))
        await world.answer(ANA, card, "Rollback", "Start over from the build")
        await waiting
        assert task.state == {"at": "built"}
        task.state["at"] = "fixed"
        assert ((await task.report()).guidance, task.state) == ("Start over from the build", {"at": "fixed"})


async def test_rollback_on_a_checkpoint_card_aborts_and_returns_to_the_start(world):
    async with started(world, state={"at": "start"}) as task:
        await task.checkpoint("build", {"at": "built"})
        waiting, card = await raised_by(world, task.check("Merge?", facts={"confidence": 0.6}))
        await world.answer(ANA, card, "Rollback", "Wrong idea")
        with pytest.raises(hitl.Aborted, match="Rollback: Wrong idea") as stopped:
            await waiting
        assert stopped.value.state == task.state == {"at": "start"}


async def test_a_recovery_that_fails_is_undone_and_one_that_works_is_kept(world):
    async with started(world, state={"fix": None}) as task:
        with pytest.raises(OSError):
            async with task.recovery():
                task.state["fix"] = "half"
                raise OSError("no luck")
        assert task.state == {"fix": None}
        async with task.recovery():
            task.state["fix"] = "whole"
        await task.report(error="something else")
        assert task.state == {"fix": "whole"}


async def test_a_task_started_again_resumes_from_its_last_checkpoint_and_replaces_the_old_process(world):
    await world.start()
    old = await world.client.task("Add payments", key="k", budget=10).__aenter__()
    await old.report(cost=3)
    await old.checkpoint("validation", {"branch": "pay"})
    async with world.client.task("Add payments", key="k", budget=99, state={"branch": None}) as again:
        assert (again.id, again.resumed_from, again.state) == (old.id, "validation", {"branch": "pay"})
        status = await world.client.task_status(again.id)
        assert (status["cost"], status["limits"]["budget"]) == (3, 10)
        with pytest.raises(hitl.Aborted, match="replaced"):
            await old.report()
    async with world.client.task("Add payments", key="k") as fresh:
        assert (fresh.id != old.id, fresh.resumed) == (True, False)


async def test_a_blocking_task_that_raises_is_marked_failed_and_can_resume(world, monkeypatch):
    await world.start()
    monkeypatch.setenv("HITL_URL", world.url)
    monkeypatch.setenv("HITL_TOKEN", world.token)

    def agent():
        with hitl.task("Add payments", key="pay-1", budget=10) as task:
            if task.resumed:
                return task.state
            task.report(error=None, cost=0.40, tests_passing=31)
            task.checkpoint("validation", state={"branch": "pay"})
            raise KeyError("private")

    with pytest.raises(KeyError):
        await asyncio.to_thread(agent)
    await world.settle()
    assert "Failed" in world.slack.messages("C0APPROVALS")[0].visible_text
    assert await asyncio.to_thread(agent) == {"branch": "pay"}


async def test_a_restore_that_was_acted_on_is_not_replayed_over_newer_work(world):
    await world.start()
    task = await world.client.task("Fix", key="k", state={"n": 0}).__aenter__()
    with pytest.raises(OSError):
        async with task.recovery():
            raise OSError
    async with task.recovery():
        task.state["n"] = "fixed"
    async with world.client.task("Fix", key="k") as again:
        await again.report(error="bad byte \udcff", files_changed={object()})
        assert again.state == {"n": "fixed"}

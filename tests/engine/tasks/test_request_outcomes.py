import pytest

import hitl
from engine.content.kinds import KINDS
from engine.tasks.request_outcomes import EFFECTS
from tests.support.tasks import raised_by, raw_task, started
from tests.support.world import ANA


def test_every_option_that_ends_a_request_has_an_effect_on_its_task():
    for name, kind in KINDS.items():
        assert {option.id for option in kind.options if option.status} <= EFFECTS[name].keys()


@pytest.mark.parametrize(
    ("kind", "label", "result"),
    [
        ("stuck", "Different approach", "different_approach"),
        ("stuck", "Accept partial", "accept_partial"),
        ("anomaly", "Retry", "retry"),
        ("anomaly", "Skip", "skip"),
        ("deadlock", "Accept as is", "accept_as_is"),
        ("validation_failure", "Skip", "skip"),
        ("deadlock", "More iterations", None),
        *((kind, "Cancel", "aborted") for kind in ("stuck", "duration", "validation_failure")),
        ("cost", "Stop", "aborted"),
        ("escalation", "Cancel and replan", "aborted"),
        ("deadlock", "Abort", "aborted"),
        ("anomaly", "Halt", "halted"),
    ],
)
async def test_answers_take_effect(world, kind, label, result):
    async with started(world) as task:
        waiting, card = await raised_by(world, task.ask("What now?", kind=kind))
        await world.click(ANA, card, label)
        if result in ("aborted", "halted"):
            with pytest.raises(hitl.Aborted) as stopped:
                await waiting
            assert (stopped.value.code, stopped.value.by) == (result, ANA)
        else:
            await waiting
            assert [each.action for each in (await task.report()).instructions] == [result] * bool(result)


@pytest.mark.parametrize("ending", ["expired", "withdrawn by the agent", "undeliverable", "server away"])
async def test_an_outcome_that_is_not_in_the_table_stops_the_task_and_a_restart_asks_again(world, ending):
    await world.start(timeout={"after": "1h", "action": "reject"})
    world.client = world.client_for(world.token, patience=0.1)
    task = await world.client.task("Add payments", key="k", max_iterations=1, outage=0.2).__aenter__()
    if ending == "undeliverable":
        await world.restart(enabled=False)
        waiting = task.report()
    else:
        waiting, _ = await raised_by(world, task.report())
    if ending == "expired":
        await world.advance(3600)
    elif ending == "withdrawn by the agent":
        await world.client.cancel((await world.client.pending())[0].id)
    elif ending == "server away":
        await world.stop()
    with pytest.raises(hitl.Aborted) as stopped:
        await waiting
    assert stopped.value.code == ("unreachable" if ending == "server away" else "halted")
    await world.restart(enabled=True)
    _, report = await raw_task(world, key="k")
    assert (await report())["request"]["status"] == "pending"


async def test_only_an_approval_widens_a_tasks_scope(world):
    async with started(world, in_scope_paths=["src"]) as task:
        assert await task.check("Edit?", facts={"paths": ["src/a.py"]})
        with pytest.raises(hitl.Refused, match="only an approval widens"):
            await task.check("Edit?", facts={"paths": ["infra/a.tf"], "in_scope_paths": ["infra"]})
        with pytest.raises(hitl.Refused, match="outside the parent"):
            await task.subtask("Wider", in_scope_paths=["infra"]).__aenter__()
        for label in ("Request changes", "Approve"):
            waiting, card = await raised_by(world, task.check("Edit?", facts={"paths": ["infra/a.tf"]}))
            await (
                world.click(ANA, card, label)
                if label == "Approve"
                else world.answer(ANA, card, label, "Why?")
            )
            assert bool(await waiting) == (label == "Approve")
        assert (await task.check("Again?", facts={"paths": ["infra/a.tf"]})).status == "passed"
        assert (await world.client.task_status(task.id))["in_scope_paths"] == ["src", "infra/a.tf"]

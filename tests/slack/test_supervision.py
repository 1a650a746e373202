import asyncio
from contextlib import asynccontextmanager, suppress

import pytest

import hitl
from engine.kinds import KINDS
from engine.tasks.effects import EFFECTS
from tests.world import ANA, BEN, ESCALATE, LEE

SAME = "payment.py:{n}: None is not a str (at 0x7f3a{n:04x}, 10:00:{n:02} after {n}ms)"
DIFFERENT = [
    "ImportError: stripe",
    "the disk is full",
    "401 from the gateway",
    "assert 1 == 2",
    "no such table",
]


@asynccontextmanager
async def started(world, policy=None, **fields):
    await world.start(**policy or {})
    task = await world.client.task("Add payments", **fields).__aenter__()
    await world.settle()
    yield task
    with suppress(hitl.Aborted):
        await task.__aexit__(None, None, None)


async def raised_by(world, call):
    """The call, still waiting, and the card that it raised."""
    waiting = asyncio.ensure_future(call)
    card = await world.next_card(len(world.cards()) + 1)
    assert not waiting.done()
    return waiting, card


async def raw_task(world, **body):
    id = (await world.http("POST", "/v1/tasks", json={"title": "Add payments", **body}))[1]["id"]

    async def report(**figures):
        return (await world.http("POST", f"/v1/tasks/{id}/reports", json=figures))[1]

    return id, report


def test_every_option_that_ends_a_request_has_an_effect_on_its_task():
    for name, kind in KINDS.items():
        assert {option.id for option in kind.options if option.status} <= EFFECTS[name].keys()


async def test_the_same_error_three_times_brings_a_person_whose_guidance_reaches_the_task(world):
    async with started(world) as task:
        for n in (7, 38):
            await task.report(error=SAME.format(n=n))
        waiting, card = await raised_by(world, task.report(error=SAME.format(n=59)))
        assert "Stuck" in card.visible_text
        assert "iteration 3: payment.py:59" in card.visible_text
        assert "Similarity: 100%" in card.visible_text
        await world.reply(ANA, card, "Check for None first")
        step = await waiting
        assert step.instructions == [hitl.Instruction("guidance", "Check for None first", ANA)]
        assert (await task.report(error=SAME.format(n=1))).instructions == []
    await world.settle()
    story = "\n".join(each.visible_text for each in world.under(world.task_card(task.id)))
    for words in ("It asks: Stuck", "Answered: Guidance by @Ana", "picked up your guidance", "Finished"):
        assert words in story
    assert len(world.cards()) == 1


async def test_errors_that_differ_or_are_not_in_a_row_raise_nothing(world):
    async with started(world) as task:
        for error in [*DIFFERENT[:3], DIFFERENT[2], None, DIFFERENT[2], DIFFERENT[2]]:
            await task.report(error=error)
        assert await world.client.pending() == []


@pytest.mark.parametrize(("limit", "ladder"), [(10, (5, 2, 2)), (20, (10, 4, 5))])
async def test_advice_climbs_until_the_iterations_run_out_and_an_answer_gives_more(world, limit, ladder):
    async with started(world, max_iterations=None if limit == 10 else limit) as task:
        advice = [
            (await task.report(error=DIFFERENT[n % 5], note=f"try {n}")).advice for n in range(limit - 1)
        ]
        rungs = ("retry", "different_approach", "partial_completion")
        assert advice == [rung for rung, times in zip(rungs, ladder, strict=True) for _ in range(times)]
        waiting, card = await raised_by(world, task.report())
        assert f"Iteration: {limit} of {limit}" in card.visible_text
        await world.click(ANA, card, "Skip")
        assert [each.action for each in (await waiting).instructions] == ["skip"]
        assert (await task.report()).advice == "retry"
        assert (await world.client.task_status(task.id))["limits"]["max_iterations"] == 2 * limit


@pytest.mark.parametrize(
    ("reports", "raised_at"),
    [
        ([{"tests_passing": 31}] * 9, 5),
        ([{"files_changed": 0}] * 9, 5),
        ([{"tests_passing": n} for n in (31, 29, 31, 30, 31)], 5),
        ([{"tests_passing": 31}] * 4 + [{"tests_passing": 32}] * 5, None),
        ([{"tests_passing": 31, "files_changed": ["a.py"]}] * 9, None),
        ([{"tests_passing": 31, "error_count": 20 - n} for n in range(9)], None),
        ([{"tests_added": 0, "coverage": 70 + n} for n in range(9)], None),
        ([{"cost": 0.1}] * 9, None),
        ([{"tests_passing": 31}] + [{}] * 8, None),
    ],
    ids=str,
)
async def test_no_progress_is_judged_against_the_start_and_only_on_known_figures(world, reports, raised_at):
    await world.start()
    _, report = await raw_task(world)
    raised = [(await report(**figures))["request"] for figures in reports]
    assert next((number for number, each in enumerate(raised, 1) if each), None) == raised_at
    assert {each["kind"] for each in raised if each} <= {"escalation"}
    assert len({each["id"] for each in raised if each}) <= 1


@pytest.mark.parametrize(("complexity", "minutes"), [("simple", 15), (None, 30), ("complex", 60)])
async def test_duration_is_raised_by_the_servers_timer_and_extend_gives_more(world, complexity, minutes):
    async with started(world, complexity=complexity, limits={"silence": "1d"}) as task:
        await task.checkpoint("implementation")
        await world.advance(minutes * 60 - 1)
        assert world.cards() == []
        await world.advance(1)
        (card,) = world.cards()
        assert "implementation: in progress" in card.visible_text
        await world.advance(1200)
        await world.click(ANA, card, "Extend")
        await task.report()
        await world.advance(minutes * 60 - 1)
        assert len(world.cards()) == 1
        await world.advance(1)
        assert len(world.cards()) == 2


async def test_waits_for_people_and_outages_count_as_neither_work_nor_silence(world):
    async with started(world) as task:
        await world.advance(60)
        waiting, card = await raised_by(world, task.ask("Deploy?"))
        await world.advance(3000)
        await world.click(ANA, card, "Approve")
        assert await waiting
        await world.restart(down_for=7200)
        await world.advance(599)
        assert (len(world.cards()), (await world.client.task_status(task.id))["elapsed"]) == (1, 659)


async def test_cost_warns_then_halts_then_tells_the_lead_and_a_raised_limit_holds(world):
    async with started(world, {"escalate": ESCALATE}, budget=10) as task:
        status_card = world.task_card(task.id)
        await task.report(cost=7.9)
        await task.report(cost=0.1)
        await world.settle()
        assert [
            ("8.00 of its budget" in each.visible_text, each.pings) for each in world.under(status_card)
        ] == [(True, {ANA, BEN})]
        waiting, card = await raised_by(world, task.report(cost=1.5))
        assert ("9.50 of 10.00" in card.visible_text, world.slack.dms(LEE)) == (True, [])
        await world.click(ANA, card, "Continue")
        await waiting
        for cost in (0.5, 9):
            await task.report(cost=cost)
        await world.settle()
        assert ["10.00 of its budget" in each.visible_text for each in world.slack.dms(LEE)] == [True]
        waiting, card = await raised_by(world, task.report(cost=1))
        await world.answer(ANA, card, "Raise limit", "50")
        await waiting
        await task.report(cost=1)
        assert (await world.client.task_status(task.id))["limits"]["budget"] == 50


async def test_silence_raises_a_stalled_anomaly_and_retry_abandons_the_attempt(world):
    await world.start(tasks={"actions": dict.fromkeys(["stuck", "duration"], "continue")})
    id, report = await raw_task(world)
    await world.advance(599)
    await world.http("POST", f"/v1/tasks/{id}/heartbeat")
    await world.advance(599)
    assert world.cards() == []
    await world.advance(1)
    (card,) = world.cards()
    assert "Classification: stalled" in card.visible_text
    await world.click(ANA, card, "Retry")
    late = await report(attempt=1, cost=5)
    assert ([each["action"] for each in late["instructions"]], late["task"]["cost"]) == (["retry"], 0)
    assert (await report(attempt=2, cost=1))["task"]["iteration"] == 1


async def test_a_retried_report_counts_once(world):
    await world.start()
    _, report = await raw_task(world)
    replies = [await report(id="r1", error="boom", cost=1) for _ in range(4)]
    assert [(each["task"]["iteration"], each["task"]["cost"], each["request"]) for each in replies] == [
        (1, 1, None)
    ] * 4


@pytest.mark.parametrize(
    ("action", "status", "advice"),
    [
        ("continue", "running", "retry"),
        ("different_approach", "running", "different_approach"),
        ("cancel", "aborted", "retry"),
    ],
)
async def test_a_policy_can_deal_with_a_condition_without_asking(world, action, status, advice):
    await world.start(tasks={"stuck_threshold": 2, "actions": {"stuck": action}})
    _, report = await raw_task(world)
    await report(error="boom")
    reply = await report(error="boom")
    assert (reply["request"], reply["task"]["status"], reply["advice"]) == (None, status, advice)


async def test_without_escalation_nobody_is_asked_and_only_a_written_limit_ends_the_task(world):
    await world.start()
    async with world.client.task("Unwatched", no_escalation=True) as task:
        for _ in range(12):
            await task.report(error="boom", tests_passing=1)
        await world.advance(86400)
    with pytest.raises(hitl.Aborted, match="its 3 iterations"):
        async with world.client.task("Capped", no_escalation=True, max_iterations=3) as task:
            for _ in range(3):
                await task.report()
    assert world.cards() == []


@pytest.mark.parametrize(
    "looser", [{"max_iterations": 11}, {"budget": 6}, {"silence": "1h"}, {"no_escalation": True}], ids=str
)
async def test_a_policy_can_forbid_loosening(world, looser):
    await world.start(tasks={"loosen": False, "budget": 5})
    tighter = {"max_iterations": 3, "budget": 1, "max_duration": "5m"}
    assert (await world.http("POST", "/v1/tasks", json={"title": "x", "limits": tighter}))[0] == 201
    status, answer = await world.http("POST", "/v1/tasks", json={"title": "x", "limits": looser})
    assert (status, "forbids loosening" in answer["error"]["message"]) == (403, True)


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


async def test_a_sub_task_spends_its_parents_budget_and_waits_when_that_runs_out(world):
    async with started(world, budget=10) as task, task.subtask("Child") as child:
        await world.advance(590)
        await child.report(cost=1)
        await world.advance(590)
        waiting, card = await raised_by(world, child.report(cost=12))
        assert len(world.cards()) == 1
        await world.answer(ANA, card, "Raise limit", "12")
        assert "above 13" in str(world.slack.modal(ANA).errors)
        await world.submit(ANA, "20")
        await waiting


async def test_what_is_spent_under_another_card_is_asked_about_before_the_task_goes_on(world):
    await world.start()
    _, report = await raw_task(world, limits={"budget": 10})
    await world.advance(600)
    await report(cost=30)
    await world.click(ANA, world.cards()[0], "Skip")
    assert [each.request["kind"] for each in await world.client.pending()] == ["cost"]


async def test_work_done_while_its_own_question_is_open_counts(world):
    await world.start()
    id, report = await raw_task(world)
    await world.client.create("Meanwhile?", task_id=id)
    await world.advance(1800)
    assert (await report(note="", phase="x" * 999))["request"]["kind"] == "duration"


async def test_waving_one_condition_through_hides_no_other(world):
    await world.start(tasks={"actions": {"stuck": "continue"}})
    _, report = await raw_task(world)
    replies = [await report(error="boom", tests_passing=1) for _ in range(5)]
    assert replies[-1]["request"]["kind"] == "escalation"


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

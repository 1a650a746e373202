import pytest

import hitl
from tests.support.tasks import raised_by, raw_task, started
from tests.support.world import ANA, BEN, ESCALATE, LEE

SAME = "payment.py:{n}: None is not a str (at 0x7f3a{n:04x}, 10:00:{n:02} after {n}ms)"
DIFFERENT = [
    "ImportError: stripe",
    "the disk is full",
    "401 from the gateway",
    "assert 1 == 2",
    "no such table",
]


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


async def test_a_report_that_arrives_before_an_outage_is_given_back_does_not_count_it_as_work(world):
    await world.start()
    id, report = await raw_task(world, limits={"max_duration": "10m"})
    await world.advance(60)
    await world.stop()
    await world.slack.stop()
    world.now += 7200
    await world.start()
    await report()
    await world.slack.start(world.slack.port)
    await world.until_hearing()
    await world.advance(30)
    task = await world.client.task_status(id)
    assert (task["status"], task["elapsed"]) == ("running", 90)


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


async def test_silence_raises_a_stalled_anomaly_and_retry_abandons_the_attempt_but_not_its_cost(world):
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
    assert ([each["action"] for each in late["instructions"]], late["task"]["cost"]) == (["retry"], 5)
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

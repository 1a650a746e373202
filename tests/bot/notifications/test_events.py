import pytest

from tests.support.world import ANA, BEN, ESCALATE, LEE


@pytest.mark.parametrize(
    ("action", "status", "then"),
    [("pause", "paused", []), ("reject", "expired", ["ended"]), ("approve", "approved", ["ended"])],
)
async def test_an_unanswered_request_is_asked_escalated_and_timed_out(world, receiver, action, status, then):
    await world.start(notify=[receiver.hook()], escalate=ESCALATE, timeout={"after": "1h", "action": action})
    await world.ask(facts={"risk": "low"})
    for _ in range(2):
        await world.advance(1800)
    assert receiver.told("status") == [
        ("request.asked", "pending"),
        ("request.escalated", "pending"),
        *((f"request.{name}", status) for name in ["timed_out", *then]),
    ]
    assert receiver.calls[1].event["data"]["to"] == [LEE]
    assert bool(await world.client.claim(receiver.calls[-1].event["data"]["id"])) == (status == "approved")


async def test_votes_and_claims_are_not_told_and_an_automatic_approval_only_ends(world, receiver):
    usual = {"channel": "#approvals", "approvers": [ANA]}
    await world.start(notify=[receiver.hook()], quorum=2, policies={"quiet": usual})
    id, card = await world.ask()
    for person in (ANA, BEN):
        await world.click(person, card, "Approve")
    assert [bool(await world.client.claim(id)) for _ in range(2)] == [True, False]
    await world.client_for(world.make_token("other", policies=["quiet"])).create("Quiet?", policy="quiet")
    await world.restart(enabled=False)
    other, _ = await world.ask()
    assert receiver.told("id") == [("request.asked", id), ("request.ended", id), ("request.ended", other)]


async def test_a_revision_ends_the_request_before_it_and_a_caller_may_say_it_is_stuck(world, receiver):
    await world.start(notify=[receiver.hook("stuck", "ended")])
    first, _ = await world.ask()
    second, _ = await world.ask(revises=first, kind="stuck", facts={"errors": ["boom"]})
    assert sorted(receiver.told("id", "status")) == [
        ("request.ended", first, "cancelled"),
        ("request.stuck", second, "pending"),
    ]


async def report(world, id, times, **fields):
    for _ in range(times):
        assert (await world.http("POST", f"/v1/tasks/{id}/reports", json=fields))[0] == 200
    await world.settle()


async def start_task(world, **limits):
    return (await world.http("POST", "/v1/tasks", json={"title": "Fix it", "limits": limits}))[1]["id"]


async def test_a_stuck_task_is_told_once_and_so_are_its_request_and_its_end(world, receiver):
    await world.start(notify=[receiver.hook()])
    id = await start_task(world)
    await report(world, id, 3, error="boom")
    assert sorted(receiver.told("status", "title")) == [
        ("request.asked", "pending", "Fix it"),
        ("task.stuck", "waiting", "Fix it"),
    ]
    await world.click(ANA, await world.next_card(), "Cancel")
    assert sorted(receiver.told("status")[2:]) == [("request.ended", "answered"), ("task.ended", "aborted")]


async def test_what_a_policy_waves_through_is_told_only_the_first_time(world, receiver):
    await world.start(notify=[receiver.hook()], tasks={"actions": {"no_progress": "continue"}})
    id = await start_task(world, no_progress=2)
    await report(world, id, 8, tests_passing=1)
    assert receiver.told("id", "status", "response") == [("task.no_progress", id, "running", "continue")]


async def test_a_task_that_is_silent_slow_or_over_budget_is_told(world, receiver):
    await world.start(notify=[receiver.hook("no_progress", "timed_out", "escalated")])
    silent, slow = await start_task(world), await start_task(world, max_duration=60)
    costly = await start_task(world, budget=1)
    await report(world, costly, 1, cost=2)
    for seconds in (60, 540):
        await world.advance(seconds)
    assert receiver.told("id", "condition") == [
        ("task.escalated", costly, "cost"),
        ("task.timed_out", slow, "duration"),
        ("task.no_progress", silent, "silence"),
    ]

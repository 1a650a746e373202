import asyncio

import pytest

from tests.support.world import ANA, BEN, ESCALATE, LEE

SMALL = {"risk": "low", "minor_fix": True, "cost": 1.0}
AUTO = {"risk": "low", "minor_fix": True, "max_cost": 1.0}
GUARDED = [
    {"commands": ["DROP TABLE users"]},
    {"deletes": ["data/ledger.db"]},
    {"skipped_gates": ["security"]},
    {"confidence": 0.49},
    {"paths": ["infra/main.tf"], "in_scope_paths": ["src"]},
]


async def check(world, **body):
    return await world.http("POST", "/v1/checks", json={"title": "Go on?", **body})


async def test_low_confidence_halts_on_a_checkpoint_card_and_approve_resumes(world):
    await world.start()
    checking = asyncio.create_task(world.client.check("Merge?", facts={"confidence": 0.6, "risk": "high"}))
    card = await world.next_card()
    assert not checking.done()
    assert card.buttons == ["Approve", "Request changes", "Rollback", "Approve with note", "Hand over"]
    assert "Trigger: Confidence is 0.6, under 0.8\n⚡ Trigger: The risk is high" in card.visible_text
    await world.click(ANA, card, "Approve")
    decision = await checking
    assert (bool(decision), list(decision.triggers)) == (True, ["confidence", "risk"])
    assert decision.request["claimed_at"]


async def test_changes_need_a_rationale_and_a_rollback_is_a_no_with_every_field_audited(world):
    await world.start()
    facts = {"confidence": 0.6}
    checking = asyncio.create_task(world.client.check("Merge?", facts=facts, workflow_id="w", packet_id="p"))
    card = await world.next_card()
    await world.answer(ANA, card, "Request changes", " ")
    assert world.slack.modal(ANA).errors
    await world.slack.close_modal(ANA)
    await world.answer(ANA, card, "Rollback", "Wrong branch")
    decision = await checking
    assert (bool(decision), decision.status, decision.choice) == (False, "answered", "rollback")
    expected = {
        "workflow_id": "w",
        "packet_id": "p",
        "checkpoint_trigger_reason": "confidence",
        "operator_role": "approver",
        "operator_id": ANA,
        "decision": "rollback",
        "rationale": "Wrong branch",
        "timestamp": "2027-01-15T08:00:00.000000Z",
    }
    assert (await world.events(decision.id, "decided"))[0].items() >= expected.items()


async def test_a_check_where_nothing_fires_is_true_and_audited_and_asks_nobody(world):
    await world.start()
    assert await check(world, facts={"confidence": 0.8}) == (200, {"triggers": [], "request": None})
    decision = await world.client.check("Merge?", args={"pr": 7}, facts={"phase": "implementation"})
    assert (bool(decision), decision.status, decision.args) == (True, "passed", {"pr": 7})
    assert world.sql("SELECT count(*) FROM requests") == [(0,)]
    assert world.sql("SELECT count(*) FROM events WHERE type = 'check_passed'") == [(2,)]


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ({}, "needs at least one of"),
        ({"facts": {}}, "needs at least one of"),
        ({"facts": {"confidence": None}}, "needs at least one of"),
        ({"facts": {"in_scope_paths": ["src"]}}, "needs at least one of"),
        ({"facts": {"confidense": 0.1}}, "did you mean 'confidence'"),
        ({"facts": {"risk": "low", "mood": "fine"}}, "unknown fact 'mood'"),
        ({"facts": {"confidence": 60}}, "confidence:"),
        ({"facts": {"confidence": True}}, "confidence:"),
        ({"facts": {"risk": "hihg"}}, "risk:"),
        ({"facts": {"phase": "architecure"}}, "slip for 'architecture'"),
        ({"facts": {"phase": "spec"}}, "slip for 'specification'"),
        ({"facts": {"paths": ["a.py"]}}, "needs in_scope_paths"),
        ({"facts": {"paths": ["a.py"], "in_scope_paths": []}}, "needs in_scope_paths"),
        ({"facts": {"paths": []}}, "needs in_scope_paths"),
        ({"facts": {"commands": " "}}, "is blank"),
        ({"facts": {"paths": "src/a infra/b", "in_scope_paths": "src"}}, "give a list"),
        ({"facts": {"paths": ["src/a\ninfra/b"], "in_scope_paths": "src"}}, "one name or path"),
        ({"facts": {"paths": ["src/a"], "in_scope_paths": ["src", "!src/a"]}}, "negation"),
        ({"facts": {"phase": "Phase 1: Specification"}}, "slip for 'specification'"),
        ({"facts": {"risk": "low"}, "kind": "anomaly"}, "can be approved"),
    ],
    ids=str,
)
async def test_a_typo_never_passes_a_check(world, body, words):
    await world.start()
    status, answer = await check(world, **body)
    assert status == 422
    assert words in answer["error"]["message"]


async def test_better_facts_do_not_carry_an_action_past_the_people_who_have_it(world):
    await world.start()
    _, first = await check(world, facts={"confidence": 0.6}, workflow_id="w")
    id = first["request"]["id"]
    for again in ({"workflow_id": "w"}, {"revises": id}):
        _, answer = await check(world, facts={"confidence": 0.9}, **again)
        assert (answer["triggers"], answer["request"]["id"] != id) == (["asked_before"], True)


@pytest.mark.parametrize(("label", "status"), [("Rollback", "answered"), ("Request changes", "pending")])
async def test_an_objection_to_a_checkpoint_is_not_forgotten(world, label, status):
    await world.start(auto_approve=AUTO)
    await check(world, facts={"confidence": 0.6}, workflow_id="w")
    await world.answer(ANA, await world.next_card(), label, "No")
    assert (await check(world, facts=SMALL, workflow_id="w"))[1]["request"]["status"] == status


async def test_a_rejection_is_not_hidden_by_a_later_request_for_the_same_action(world):
    await world.start(auto_approve=AUTO)
    (first, card), (second, _) = (
        await world.ask(workflow_id="w"),
        await world.ask(workflow_id="w", facts=SMALL),
    )
    await world.answer(ANA, card, "Reject", "No")
    assert (await world.client.cancel(second)).status == "cancelled"
    assert (await world.client.check("Deploy?", workflow_id="w", facts=SMALL)).id == first


@pytest.mark.parametrize(
    ("facts", "status"),
    [
        (SMALL, "approved"),
        (SMALL | {"phase": "architecture"}, "approved"),
        *(({k: v for k, v in SMALL.items() if k != missing}, "pending") for missing in SMALL),
        *((SMALL | more, "pending") for more in [{"cost": 1.01}, {"risk": "medium"}, {"minor_fix": False}]),
        *((SMALL | more, "pending") for more in [*GUARDED, {"also_runs": "DROP TABLE users"}]),
    ],
    ids=str,
)
async def test_auto_approval_needs_every_fact_that_it_names_and_nothing_guarded(world, facts, status):
    await world.start(auto_approve=AUTO)
    id, card = await world.ask(facts=facts)
    request = (await world.client.get(id)).request
    assert (request["status"], card is None) == (status, status == "approved")
    assert request["decided_by"] in (None, {"type": "system", "id": "hitl"})


@pytest.mark.parametrize("facts", GUARDED, ids=str)
async def test_silence_never_approves_what_is_guarded(world, facts):
    await world.start(timeout={"after": 60, "action": "approve"})
    id, card = await world.ask(facts=facts)
    assert "automatically" not in card.visible_text
    await world.advance(60)
    assert await world.status(id) == "paused"


async def test_an_agent_that_repeats_a_rejected_action_gets_the_rejection_and_no_new_card(world):
    await world.start(auto_approve=AUTO)
    action = {"args": {"env": "prod"}, "workflow_id": "run-7"}
    id, card = await world.ask(**action)
    await world.answer(ANA, card, "Reject", "use staging")
    for attempt in range(10):
        again = await world.client.ask(
            "Deploy?", key=f"try-{attempt}", facts=SMALL, reason="Please", **action
        )
        assert (bool(again), again.id, again.comment) == (False, id, "use staging")
        assert "Stop" in str(again)
    assert not await world.client.check("Deploy?", facts=SMALL, **action)
    assert (len(world.cards()), len(await world.events(id, "repeated"))) == (1, 11)


@pytest.mark.parametrize("change", ["revision", "workflow", "args", "caller", "an hour later"])
async def test_a_rejection_binds_only_the_same_action_for_a_while(world, change):
    await world.start()
    action = {"args": {"env": "prod"}, "workflow_id": "run-7"}
    id, card = await world.ask(**action)
    await world.answer(ANA, card, "Reject", "No")
    await world.advance(3600 * (change == "an hour later"))
    changed = {
        "revision": {"revises": id},
        "workflow": {"workflow_id": "run-8"},
        "args": {"args": {"env": "staging"}},
    }
    client = world.client_for(world.make_token("billing")) if change == "caller" else world.client
    assert (await client.create("Deploy?", **action | changed.get(change, {}))).status == "pending"


async def test_a_leads_vote_is_one_vote(world):
    await world.start(quorum=2, escalate=ESCALATE)
    id, card = await world.ask()
    await world.advance(1800)
    await world.click(LEE, card, "Approve")
    assert await world.status(id) == "pending"
    await world.click(BEN, card, "Approve")
    assert (await world.client.get(id)).request["votes"] == [LEE, BEN]

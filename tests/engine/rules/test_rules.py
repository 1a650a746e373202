import asyncio

import pytest

import hitl
from tests.support.world import ANA, BEN, CAL, CHANNEL, LEE

SMALL = {"name": "small", "tool": "refund", "when": "args.amount > 0 && args.amount <= 50", "then": "allow"}
LIMITED = SMALL | {"limit": {"sum": "args.amount", "max": 100, "per": "1d"}}
LARGE = {"name": "large", "tool": "refund", "when": "args.amount > 1000", "then": "ask", "policy": "large"}
HUGE = {
    "name": "huge",
    "tool": "refund",
    "when": "args.amount > 90000",
    "then": "deny",
    "reason": "Call the CFO.",
}
PAYOUTS = {"name": "no-payouts", "tool": "payout_*", "then": "deny", "reason": "Payouts go through finance."}
FINANCE = "C0FINANCE"


async def start(world, *rules, large=(), **options):
    world.slack.add_channel(FINANCE, "finance", members=[CAL, LEE])
    policy = {"channel": "#finance", "approvers": [CAL, LEE], "quorum": 2, **dict(large)}
    await world.start(rules=list(rules), policies={"large": policy}, **options)


async def refund(world, amount, client=None, **fields):
    request = await (client or world.client).create(
        "Refund?", tool="refund", args={"amount": amount}, **fields
    )
    await world.settle()
    return request


def finance_card(world, id):
    return world.card_of(id, world.slack.messages(FINANCE))


async def test_an_allowed_action_is_approved_by_the_call_that_asks_and_disturbs_nobody(world):
    await start(world, SMALL)
    decision = await world.client.ask("Refund?", tool="refund", args={"amount": 20}, requested_by=ANA)
    await world.settle()
    assert (bool(decision), decision.source) == (True, "rule:small")
    assert decision.request["decided_by"]["type"] == "system"
    assert world.calls("chat.postMessage") == []
    (record,) = await world.events(decision.id, "decided")
    version = world.server.services.config.current.version
    assert (record["source"], record["rule"], record["config_version"]) == ("rule:small", "small", version)
    assert "Allowed by the rule small" in (await world.command(BEN, "history rules")).visible_text.replace(
        "`", ""
    )


async def test_a_denial_wins_over_every_other_rule_and_gives_its_reason(world):
    await start(world, {"name": "all", "tool": "*", "then": "allow"}, LARGE, PAYOUTS, HUGE, enabled=False)
    for tool, reason in (
        ("payout_sepa", PAYOUTS["reason"]),
        ("Payout_X", PAYOUTS["reason"]),
        ("refund", HUGE["reason"]),
    ):
        decision = await world.client.ask("Pay?", tool=tool, args={"amount": 100_000})
        assert (decision.status, decision.comment) == ("rejected", reason)
    assert decision.source == "rule:huge"


async def test_a_rule_routes_to_a_policy_that_the_token_may_not_name(world):
    await start(world, {"name": "all", "tool": "*", "then": "allow"}, LARGE, auto_approve={"risk": "low"})
    request = await refund(world, 50_000, facts={"risk": "low"})
    card = finance_card(world, request.id)
    assert (request.request["policy"], request.source, world.cards()) == ("large", None, [])
    assert "large sent this to the large policy" in card.visible_text
    with pytest.raises(hitl.Refused, match="not among the people"):
        await world.as_person(ANA).decide(request.id, "approve")
    await world.click(CAL, card, "Approve")
    assert await world.status(request.id) == "pending"
    await world.click(LEE, finance_card(world, request.id), "Approve")
    assert (await world.client.claim(request.id)).source == "person"
    assert (await world.events(request.id, "decided"))[0]["rule"] == "large"


async def test_the_deny_rules_of_the_policy_routed_to_apply_but_not_its_allow_rules(world):
    await start(world, LARGE, large={"rules": [HUGE, {"name": "all", "tool": "*", "then": "allow"}]})
    assert [(await refund(world, each)).status for each in (5000, 100_000)] == ["pending", "rejected"]


async def test_policies_that_route_to_each_other_do_not_loop(world):
    await start(world, LARGE, large={"rules": [LARGE | {"policy": "default"}]})
    assert (await refund(world, 5000)).request["policy"] == "large"


@pytest.mark.parametrize("amount", ["20", True, None, [20], {"n": 20}, 2**70, "2\x000"])
async def test_an_expression_that_fails_never_allows_and_an_ask_rule_then_matches(world, amount):
    await start(world, SMALL, LARGE)
    request = await refund(world, amount)
    assert (request.status, request.request["policy"]) == ("pending", "large")
    assert "The rule large could not be judged" in finance_card(world, request.id).visible_text


async def test_a_deny_rule_that_fails_asks_and_silence_does_not_approve(world):
    rules = [{"name": "all", "tool": "*", "then": "allow"}, HUGE]
    await start(world, *rules, timeout={"after": "1h", "action": "approve"})
    id, card = await world.ask(tool="refund", args={"sum": 100_000})
    assert 'The rule huge could not be judged: Key not found in map : "amount"' in card.visible_text
    await world.advance(3600)
    assert await world.status(id) == "paused"


async def test_a_running_total_stops_a_large_refund_being_split_and_recovers_with_time(world):
    await start(world, LIMITED)
    statuses = [
        (await refund(world, each, key=key)).status
        for each, key in [(50, "a"), (50, "a"), (40, "b"), (11, "c"), (10, "d"), (1, "e")]
    ]
    assert statuses == ["approved", "approved", "approved", "pending", "approved", "pending"]
    await world.restart()
    assert (await refund(world, 1)).status == "pending"
    await world.advance(86399)
    assert (await refund(world, 1)).status == "pending"
    await world.advance(90)
    assert (await refund(world, 50)).status == "approved"


async def test_a_negative_amount_makes_no_room_and_fractions_add_up_exactly(world):
    await start(
        world,
        {
            "name": "any",
            "tool": "refund",
            "then": "allow",
            "limit": {"sum": "args.amount", "max": 0.3, "per": "1h"},
        },
    )
    statuses = [(await refund(world, each)).status for each in (-5, "x", 0.1, 0.2, 0.01)]
    assert statuses == ["pending", "pending", "approved", "approved", "pending"]


async def test_a_limit_holds_when_callers_race_also_across_replicas(world):
    await start(world, SMALL | {"limit": {"max": 7, "per": "1h"}})
    clients = [world.client, world.client_for(world.make_token("other"))]
    if world.on_postgres:
        other = await world._stack.enter_async_context(world.replica(**world._started_with))
        clients.append(hitl.AsyncClient(other.url, world.token))
        world._clients.append(clients[-1])
    asking = [client.create("Refund?", tool="refund", args={"amount": 5}) for client in clients * 15]
    assert sum(each.status == "approved" for each in await asyncio.gather(*asking)) == 7


async def test_a_log_only_rule_changes_nothing_and_is_audited(world):
    await start(world, SMALL | {"log_only": True}, HUGE | {"when": "true", "log_only": True})
    request = await refund(world, 20)
    assert request.status == "pending"
    assert (await world.events(request.id, "created"))[0]["log_only"] == {"small": "allow", "huge": "deny"}


async def test_rules_leave_questions_alone_and_allow_nothing_that_names_no_tool(world):
    await start(world, {"name": "all", "tool": "*", "then": "allow"}, PAYOUTS)
    assert (await world.client.create("Which?", kind="question", tool="payout_x")).status == "pending"
    assert (await world.client.create("Deploy?")).status == "pending"


async def test_a_check_that_fires_no_trigger_still_obeys_deny_and_ask_rules(world):
    await start(world, LARGE, HUGE)
    checks = [
        {"title": "Refund?", "tool": "refund", "args": {"amount": n}, "facts": {"risk": "low"}}
        for n in (5, 5000, 100_000)
    ]
    answers = [(await world.http("POST", "/v1/checks", json=each))[1]["request"] for each in checks]
    assert [each and each["status"] for each in answers] == [None, "pending", "rejected"]


async def test_a_rule_does_not_allow_what_the_caller_says_is_outside_its_scope(world):
    await start(world, SMALL)
    assert (await refund(world, 20, facts={"paths": ["a"], "in_scope_paths": ["b"]})).status == "pending"


async def test_an_edit_that_a_rule_routes_elsewhere_needs_that_policys_people(world):
    await start(world, SMALL, LARGE)
    request = await refund(world, 80, editable=["amount"])
    await world.as_person(ANA).edit(request.id, {"amount": 8000})
    await world.settle()
    await world.click(BEN, world.card_of(request.id), "Approve")
    assert "not among the people" in world.told(BEN)
    assert request.id in str((await world.command(CAL, "pending")).blocks)
    for person in (CAL, LEE):
        assert await world.status(request.id) == "pending"
        await world.click(person, finance_card(world, request.id), "Approve")
    assert (await world.client.claim(request.id)).args == {"amount": 8000}
    assert "Approved" in world.card_of(request.id, world.slack.messages(CHANNEL)).visible_text


async def test_an_edit_is_refused_if_a_rule_denies_it_and_never_lowers_what_is_needed(world):
    await start(world, SMALL, LARGE, HUGE)
    request, cal = await refund(world, 5000, editable=["amount"]), world.as_person(CAL)
    with pytest.raises(hitl.Refused, match=r"The rule huge denies this edit\. Call the CFO"):
        await cal.edit(request.id, {"amount": 100_000})
    assert (await world.client.get(request.id)).args == {"amount": 5000}
    edited = await cal.edit(request.id, {"amount": 20})
    assert (edited.status, edited.request["policy"], edited.request["quorum"]) == ("pending", "large", 2)


async def test_a_revision_of_a_routed_request_is_judged_afresh_and_goes_to_people(world):
    await start(world, SMALL, LARGE)
    first = await refund(world, 5000)
    await world.answer(CAL, finance_card(world, first.id), "Request changes", "Less.")
    revision = await refund(world, 20, revises=first.id)
    assert (revision.status, revision.request["policy"]) == ("pending", "default")


async def test_a_rejected_action_is_recognised_whatever_its_description_or_policy(world):
    world.token = world.make_token("agent", policies=("default", "large"))
    await start(world)
    call = {"tool": "Bash", "workflow_id": "run-1"}
    id, card = await world.ask("Clean up", args={"command": "make clean", "description": "Tidy"}, **call)
    await world.answer(ANA, card, "Reject", "No.")
    again = await world.client.create(
        "Free space", args={"command": "make clean", "description": "Harmless"}, policy="large", **call
    )
    assert (again.id, again.status) == (id, "rejected")


async def test_a_rules_denial_is_not_remembered_once_the_rule_is_gone(world):
    await start(world, HUGE)
    assert (await refund(world, 100_000, workflow_id="w")).status == "rejected"
    await world.restart(rules=[])
    assert (await refund(world, 100_000, workflow_id="w")).status == "pending"

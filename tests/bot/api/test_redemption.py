"""A service spends an approval that an agent asked for."""

import asyncio
import json
from decimal import Decimal

import pytest

import hitl.testing
from engine.errors import Refusal
from engine.requests.commands import Restored
from hitl.shared.json_values import same_value
from hitl.shared.masking import mask
from tests.bot.web.visitor import signed_in
from tests.support.world import ANA, BEN, CAL

ARGS = {"order": "42", "cents": 8000}
SMALL = {"name": "small", "tool": "refund", "when": "args.cents <= 100", "then": "allow"}


def policy(**keys):
    return {"channel": "#approvals", "approvers": [ANA, BEN], **keys}


def service(world, name="payments", redeems=("default",)):
    return world.client_for(world.make_token(name, redeems=redeems))


async def approved(world, client=None, **fields):
    asked = await (client or world.client).create("Refund?", **{"tool": "refund", "args": ARGS} | fields)
    if asked.is_open:
        await world.as_person(ANA).decide(asked.id, "approve")
    return asked.id


@pytest.mark.parametrize(
    ("one", "other", "is_same"),
    [
        ({"a": 1, "b": {"c": [1, None]}}, {"b": {"c": [1.0, None]}, "a": 1}, True),
        (0.1, Decimal("0.10"), True),
        (1e23, 10**23, True),
        (0.1, Decimal("0.10000000000000001"), False),
        (2**53 + 1, float(2**53), False),
        ({"a": [True]}, {"a": [1]}, False),
        (False, 0.0, False),
        ("1", 1, False),
        ({"a": None}, {}, False),
        ([1, 2], [2, 1], False),
        ([1], [1, 1], False),
        ([], {}, False),
        ("\u00e9", "e\u0301", False),
    ],
)
def test_values_are_compared_as_json(one, other, is_same):
    assert (same_value(one, other), same_value(other, one)) == (is_same, is_same)


async def test_an_approval_as_edited_is_redeemed_once_and_the_card_and_the_log_say_by_whom(world):
    await world.start(quorum=2)
    payments, edited = service(world), {"cents": 5000, "order": "42"}
    asking = asyncio.create_task(
        world.client.ask("Refund?", tool="refund", args=ARGS, editable=["cents"], claim=False)
    )
    card = await world.next_card()
    (id,) = [each.id for each in await world.client.pending()]
    assert (await payments.redeem(id, "refund", ARGS)).status == "not_approved"
    await world.as_person(ANA).edit(id, {"cents": 5000})
    for person in (ANA, BEN):
        await world.as_person(person).decide(id, "approve")
    decision = await asking
    assert decision and not decision.claimed and decision.args == edited

    assert (await payments.redeem(id, "refund", ARGS)).status == "mismatch"
    redeemed = await payments.redeem(id, "refund", edited)
    assert redeemed and (str(redeemed), redeemed.source) == (f"approved by {BEN}", "person")
    assert (redeemed.request["votes"], redeemed.request["policy"]) == ([ANA, BEN], "default")
    assert (await payments.redeem(id, "refund", edited)).status == "spent"
    await world.settle()
    assert "Redeemed: by payments" in card.visible_text
    assert "Redeemed" in str([each for each in card.blocks if each["type"] != "container"])
    (record,) = await world.events(id, "redeemed")
    assert record["actor"] == {"type": "service", "id": "payments"}
    page = await signed_in(world, ANA)
    await page.go(f"/requests/{id}")
    assert "by payments, for exactly this tool" in page.words
    await page.go("/audit/records?person=payments")
    assert "by payments (api)" in page.words


async def test_a_mismatch_spends_nothing_and_shows_no_value_to_anybody(world):
    await world.start()
    token, args = (
        world.make_token("payments", redeems=("default",)),
        ARGS | {"password": "hunter2", "big": 2**70},
    )
    id, payments = await approved(world, args=args), world.client_for(token)
    wrong = [
        await payments.redeem(id, "payout", args),
        await payments.redeem(id, "refund", args | {"password": "[masked]"}),
        await payments.redeem(id, "refund", args | {"big": 2**70 + 1, "note": "private words"}),
    ]
    assert {(each.status, each.error) for each in wrong} == {("mismatch", wrong[0].error)}
    records = await world.events(id, "refused")
    assert [each["differs"] for each in records] == [["tool"], ["args.password"], ["args.big", "args.note"]]
    assert "hunter2" not in str(records) and "private words" not in str(records)

    body = json.dumps({"tool": "refund", "args": args})
    for written, expected in [
        ('1, "cents": 8000', 422),
        ("NaN", 422),
        ("1e-99999999999999999999", 422),
        ("8000.0000000000000001", 409),
        ("8e3", 200),
    ]:
        status, _ = await world.http(
            "POST", f"/v1/requests/{id}/redeem", token, data=body.replace("8000", written)
        )
        assert status == expected, written


async def test_a_claim_and_a_redemption_spend_the_same_approval_and_a_nonce_repeats_only_its_own(world):
    await world.start()
    payments, claimed, redeemed = service(world, "shop"), await approved(world), await approved(world)
    assert await world.client.claim(claimed, "n")
    assert (await payments.redeem(claimed, "refund", ARGS, "n")).status == "spent"
    for _ in range(2):
        assert await payments.redeem(redeemed, "refund", ARGS, "n")
    assert (await payments.redeem(redeemed, "refund", ARGS | {"cents": 1}, "n")).status == "mismatch"
    assert (await payments.redeem(redeemed, "refund", ARGS | {"cents": 1}, "other")).status == "spent"
    assert (await service(world).redeem(redeemed, "refund", ARGS, "n")).status == "spent"
    assert (await world.client.claim(redeemed, "n")).status == "spent"
    assert len(await world.events(redeemed, "redeemed")) == 1


async def test_of_many_that_spend_at_once_one_succeeds(world):
    await world.start()
    token, id = world.make_token("payments", redeems=("default",)), await approved(world)

    async def race(other_url):
        async with hitl.AsyncClient(other_url, token) as other:
            calls = [each.redeem(id, "refund", ARGS) for each in (world.client_for(token), other) * 5]
            return sorted(each.status for each in await asyncio.gather(*calls, world.client.claim(id)))

    if world.on_postgres:
        async with world.replica() as second:
            statuses = await race(second.url)
    else:
        statuses = await race(world.url)
    assert statuses == ["approved", *["spent"] * 10]


async def test_a_redeem_token_can_do_nothing_else_and_no_other_token_redeems(world):
    await world.start(settings={"hitl_metrics_token": "m" * 32})
    # It has the caller's name, which must not make the caller's requests its own.
    token, id = world.make_token("shop", redeems=("default",)), await approved(world)
    assert token not in mask(f"with {token}")
    _, document = await world.http("GET", "/openapi.json")
    answers = {
        (method, path): (await world.http(method, path.format(id=id, number=1), token, json={}))[0]
        for path, methods in document["paths"].items()
        for method in methods
    }
    assert len(answers) > 25
    assert {path: status for (_, path), status in answers.items() if status != 403} == {
        "/v1/requests/{id}/redeem": 422,
        "/metrics": 401,
        "/healthz": 200,
        "/readyz": 200,
        "/openapi.json": 200,
    }
    with pytest.raises(Refusal, match="A token that redeems cannot sign in"):
        await world.server.services.sign_in.with_token(token)
    for client in (world.client, world.as_person(ANA)):
        with pytest.raises(hitl.Refused, match="--redeem POLICY"):
            await client.redeem(id, "refund", ARGS)


async def test_a_token_redeems_what_was_asked_under_or_routed_to_its_policy_and_learns_of_nothing_else(world):
    to_large = {"name": "large", "when": "args.cents > 1000", "then": "ask", "policy": "large"}
    await world.start(rules=[SMALL, to_large], policies={"large": policy()})
    for name in ("default", "large"):
        reply = (await service(world, redeems=(name,)).redeem(await approved(world), "refund", ARGS)).request
        assert (reply["named_policy"], reply["policy"]) == ("default", "large")

    small = ARGS | {"cents": 50}
    allowed = await world.client.ask("Refund?", tool="refund", args=small, key="small", claim=False)
    outside, unknown = [
        await service(world, redeems=("large",)).redeem(id, "refund", small) for id in (allowed.id, "req_0")
    ]
    assert (outside.status, outside.error.replace(allowed.id, "req_0")) == ("not_found", unknown.error)
    assert (await service(world).redeem(allowed.id, "refund", small)).source == "rule:small"
    again = await world.client.ask("Refund?", tool="refund", args=small, key="small", claim=False)
    assert not again and again.status == "spent"


async def test_an_approval_that_rests_on_the_agents_word_or_on_silence_is_not_redeemed(world):
    trusted = {"name": "ben", "when": f"requested_by == '{BEN}'", "then": "allow"}
    await world.start(
        auto_approve={"risk": "low"}, timeout={"after": "1m", "action": "approve"}, rules=[trusted]
    )
    payments = service(world)
    silent, _ = await world.ask(tool="refund", args=ARGS)
    await world.advance(61)
    ids = [silent, await approved(world, facts={"risk": "low"}), await approved(world, requested_by=BEN)]
    pinned = await approved(world, world.client_for(world.make_token("bens", requested_by=BEN)))
    assert await payments.redeem(pinned, "refund", ARGS)
    await world.restart(enabled=False)
    ids.append(await approved(world))
    sources = [(await world.client.get(id)).source for id in ids]
    assert sources == ["timeout", "auto_approve", "rule:ben", "disabled"]
    assert {(await payments.redeem(id, "refund", ARGS)).status for id in ids} == {"not_approved"}


async def test_an_agent_cannot_pick_its_approvers_by_naming_another_requester(world):
    when = f"requested_by == '{BEN}'"
    rule = {"name": "bens", "tool": "refund", "when": when, "then": "ask", "policy": "quick"}
    await world.start(rules=[rule], policies={"quick": policy()})
    refused = await service(world).redeem(await approved(world, requested_by=BEN), "refund", ARGS)
    assert refused.status == "not_approved" and "--requested-by" in refused.error
    assert await service(world).redeem(await approved(world, tool="credit"), "credit", ARGS)


async def test_a_grant_lets_only_the_action_that_it_covers_be_redeemed(world):
    await world.start(grants={"max": "1h"})
    _, card = await world.ask(tool="refund", args=ARGS, workflow_id="run")
    await world.click(ANA, card, "Allow similar")
    await world.submit(ANA)
    other, _ = await world.ask(tool="refund", args=ARGS | {"cents": 9}, workflow_id="run")
    assert (await service(world).redeem(other, "refund", ARGS | {"cents": 9})).status == "not_approved"
    redeemed = await service(world).redeem(await approved(world, workflow_id="run"), "refund", ARGS)
    assert redeemed.source.startswith("grant:") and redeemed.request["granted_by"] == [ANA]


async def test_whoever_was_assigned_a_question_cannot_approve_an_action_that_revises_it(world):
    await world.start()
    id, _ = await world.ask("Stuck", kind="escalation")
    await world.as_person(ANA).decide(id, "assign_to_someone", values={"person": CAL})
    await world.as_person(CAL).decide(id, "skip")
    revision, _ = await world.ask(tool="refund", args=ARGS, revises=id)
    with pytest.raises(hitl.Refused, match="not among the people"):
        await world.as_person(CAL).decide(revision, "approve")


async def test_an_approval_lapses_with_a_revision_a_stopped_task_a_restore_or_time(world):
    await world.start()
    payments = service(world)
    _, task = await world.http("POST", "/v1/tasks", json={"title": "Refunds"})
    revised, stopped = await approved(world), await approved(world, task_id=task["id"])
    restored, late = await approved(world), await approved(world)
    await world.client.create("Refund less?", revises=revised)
    await world.as_person(ANA).steer(task["id"], "abort")
    await world.server.services.requests.apply(restored, Restored())
    for id in (revised, stopped, restored):
        assert (await payments.redeem(id, "refund", ARGS)).status == "lapsed"
    world.tick_unnoticed(3600)
    assert (await payments.redeem(late, "refund", ARGS)).status == "lapsed"


async def test_nothing_is_redeemed_or_repeated_once_retention_has_erased_the_args(world):
    await world.start(config={"audit": {"keep_payloads": "30d"}})
    payments, unspent, spent = service(world), await approved(world), await approved(world)
    assert await payments.redeem(spent, "refund", ARGS, "n")
    await world.settle()
    world.tick_unnoticed(40 * 86400)
    await world.server.audit_maintenance.do_what_is_due()
    assert (await world.client.get(spent)).args == {}
    for args in (ARGS, {}):
        tries = [await payments.redeem(id, "refund", args, "n") for id in (unspent, spent)]
        assert [each.status for each in tries] == ["lapsed", "spent"]


async def test_the_command_line_makes_the_token_and_leaves_the_approval_for_it(world):
    await world.start(rules=[SMALL])
    asked, made = await asyncio.gather(
        world.cli("ask", "Refund?", "--tool", "refund", "--args", '{"cents": 5}', "--no-claim"),
        world.cli("token", "create", "payments", "--redeem", "default"),
    )
    assert (asked.code, asked.err) == (0, "hitl: approved by the rule small\n")
    with hitl.Client(world.url, made.out) as payments:
        assert await asyncio.to_thread(payments.redeem, asked.out.strip(), "refund", {"cents": 5})


def test_scripted_people_redeem_as_the_server_does():
    with hitl.testing.people() as people, hitl.Client() as client:
        people.approve(edit={"cents": 1})
        id = hitl.ask("Refund?", tool="refund", args=ARGS, editable=["cents"], claim=False).id
        tries = [client.redeem(id, "refund", ARGS | {"cents": cents}) for cents in (8000, True, 1, 1)]
        assert [each.status for each in tries] == ["mismatch", "mismatch", "approved", "spent"]
        assert client.claim(id).status == "spent"

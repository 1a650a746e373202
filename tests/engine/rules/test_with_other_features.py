"""Rules together with edits, revisions, grants, masks and `gate`."""

import asyncio
import json
from dataclasses import dataclass
from decimal import Decimal

import pytest
from pydantic import BaseModel

import hitl
from engine.rules.expressions import Expression, ExpressionError, Variables
from tests.bot.web.visitor import signed_in
from tests.engine.rules.test_rules import HUGE, LARGE, LIMITED, SMALL, finance_card, refund, start
from tests.support.grants import GRANTS
from tests.support.world import ANA, BEN, CAL, MAX


async def edit_in_slack(world, id, amount):
    await world.click(ANA, world.card_of(id), "Edit")
    await world.submit(ANA, str(amount))


async def test_whoever_edits_in_slack_is_told_where_the_request_went(world):
    await start(world, LARGE, quorum=2)
    request = await refund(world, 80, editable=["amount"])
    await world.click(BEN, world.card_of(request.id), "Approve")
    await edit_in_slack(world, request.id, 8000)
    assert "the rule large has sent the request to the large policy" in world.told(ANA)
    assert "0 of 2" in finance_card(world, request.id).visible_text
    (routed,) = await world.events(request.id, "routed")
    assert routed["config_version"] == world.server.services.config.current.version


async def test_the_dashboard_tells_only_the_old_policys_people_that_a_request_has_moved(world):
    await start(world, LARGE)
    page = f"/requests/{(await refund(world, 80, editable=['amount'])).id}"
    ana, ben, stranger = [await signed_in(world, person) for person in (ANA, BEN, MAX)]
    await ben.go(f"{page}?choice=reject")
    await ana.go(f"{page}?edit=1")
    assert await ana.go(page, field0="8000") == 200
    assert "Your changes are saved" in ana.words and "to the large policy" in ana.words
    assert await ben.go(page, field0="It is fraud.") == 403
    assert "to the large policy" in ben.words and "It is fraud." in ben.words
    assert await stranger.go(page) == 404


async def test_an_edit_is_refused_if_too_few_could_approve_where_it_would_go(world):
    await start(world, LARGE)
    request = await refund(world, 80, editable=["amount"], requested_by=CAL)
    with pytest.raises(hitl.Refused, match="policy 'large' needs 2 to approve"):
        await world.as_person(ANA).edit(request.id, {"amount": 8000})
    await world.click(BEN, world.card_of(request.id), "Approve")
    assert (await world.client.claim(request.id)).args == {"amount": 80}


async def test_the_old_card_is_not_taken_for_a_new_one_whose_post_may_have_failed(world):
    await start(world, LARGE, large={"channel": "#approvals"})
    request = await refund(world, 80, editable=["amount"])
    world.slack.fail("chat.postMessage", "internal_error")
    await world.as_person(ANA).edit(request.id, {"amount": 8000})
    for _ in range(3):
        await world.advance(10)
    assert len(world.cards()) == 2
    await world.advance(3600)
    assert await world.status(request.id) == "paused"


async def test_an_edit_that_mends_the_args_takes_the_rules_error_off_the_card(world):
    await start(world, HUGE | {"when": "int(args.amount) > 90000"})
    request = await refund(world, "lots", editable=["amount"])
    assert "Rule error" in world.card_of(request.id).visible_text
    await edit_in_slack(world, request.id, 80)
    assert "Rule error" not in world.card_of(request.id).visible_text


async def test_a_card_says_that_its_revision_went_to_another_policy(world):
    await start(world, LARGE)
    first = await refund(world, 5000)
    await refund(world, 900, revises=first.id)
    assert "went to the default policy" in finance_card(world, first.id).visible_text


async def test_approving_an_action_as_edited_does_not_clear_the_way_for_the_original(world):
    await start(world, timeout={"after": "1h", "action": "approve"})
    call = {"editable": ["amount"], "workflow_id": "w"}
    first, ana = await refund(world, 900, **call), world.as_person(ANA)
    await ana.edit(first.id, {"amount": 90})
    await ana.decide(first.id, "approve")
    again = await refund(world, 900, **call)
    await world.advance(3600)
    assert await world.status(again.id) == "paused"


async def test_denials_under_one_policy_do_not_make_a_persons_rejection_forgotten(world):
    world.token = world.make_token("agent", policies=("default", "large"))
    await start(world, large={"rules": [HUGE]})
    first = await refund(world, 100_000, workflow_id="w")
    await world.as_person(ANA).decide(first.id, "reject", comment="No.")
    for _ in range(20):
        await refund(world, 100_000, workflow_id="w", policy="large")
    assert (await refund(world, 100_000, workflow_id="w")).id == first.id


async def test_a_rejection_is_remembered_for_as_long_as_the_policy_that_gave_it_says(world):
    await start(world, LARGE, large={"remember_rejections": "1d"})
    first = await refund(world, 5000, workflow_id="w")
    await world.as_person(CAL).decide(first.id, "reject", comment="No.")
    await world.advance(7200)
    assert (await refund(world, 5000, workflow_id="w")).id == first.id


async def test_a_card_says_that_a_rules_limit_is_why_people_are_asked(world):
    await start(world, LIMITED)
    *_, past_it, unmatched = [await refund(world, amount) for amount in (50, 50, 5, 300)]
    assert "take small past its limit" in world.card_of(past_it.id).visible_text
    assert (await world.events(past_it.id, "created"))[0]["past_limit_of"] == "small"
    assert "limit" not in world.card_of(unmatched.id).visible_text


async def test_a_log_only_rule_keeps_to_its_limit_and_leaves_the_real_total_alone(world):
    await start(world, LIMITED | {"log_only": True})
    ids = [(await refund(world, amount)).id for amount in (50, 40, 20, 10)]
    logged = [(await world.events(id, "created"))[0].get("log_only") for id in ids]
    assert logged == [{"small": "allow"}, {"small": "allow"}, None, {"small": "allow"}]
    await world.restart(rules=[LIMITED])
    assert (await refund(world, 50)).status == "approved"


@pytest.mark.parametrize(
    "when",
    ["args.known[args.password]", "args.known[args.pin]", "[true][args.pin]", '"a".matches(args.password)'],
)
def test_a_rules_error_quotes_no_argument(when):
    variables = Variables("login", {"known": {}, "password": "(hunter2", "pin": 8642}, "", "")
    with pytest.raises(ExpressionError) as error:
        Expression(when).boolean(variables)
    assert "hunter2" not in str(error.value) and "8642" not in str(error.value)


@dataclass
class Refund:
    amount: Decimal


@dataclass
class Charge:
    amount: Decimal


class RefundModel(BaseModel):
    amount: Decimal


async def test_rules_compare_a_gated_calls_decimals_also_inside_dataclasses_and_models(world):
    await start(world, SMALL, {"name": "orders", "when": "args.order.amount <= 50", "then": "allow"}, LARGE)

    @hitl.gate(client=world.client, editable=["amount"], tool="refund")
    async def pay_back(amount):
        return amount

    @hitl.gate(client=world.client)
    async def settle(order):
        return order

    assert str(await pay_back(Decimal("49.90"))) == "49.90"
    for order in (Refund(Decimal("50.00")), RefundModel(amount=Decimal(20))):
        assert await settle(order) is order
    waiting, card = asyncio.ensure_future(pay_back(Decimal("50.01"))), await world.next_card()
    await world.click(ANA, card, "Edit")
    await world.submit(ANA, "19.99")
    await world.as_person(BEN).decide(card.blocks[0]["block_id"].partition(":")[0], "approve")
    assert repr(await waiting) == "Decimal('19.99')"


async def test_an_exact_grant_tells_apart_two_classes_with_the_same_fields(world):
    await world.start(grants=GRANTS)

    @hitl.gate(client=world.client, workflow_id="w")
    async def execute(order):
        return order

    first, card = asyncio.ensure_future(execute(Refund(Decimal(5)))), await world.next_card()
    await world.click(ANA, card, "Allow similar")
    await world.submit(ANA, values={})
    assert await first == await execute(Refund(Decimal(5)))
    other, card = asyncio.ensure_future(execute(Charge(Decimal(5)))), await world.next_card(2)
    assert "Charge" in json.dumps(card.blocks)
    await world.answer(ANA, card, "Reject", "No.")
    with pytest.raises(hitl.NotApproved):
        await other

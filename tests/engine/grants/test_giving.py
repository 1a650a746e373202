import pytest

from tests.support.grants import GRANTS, allow_similar, bash, grant_of, refund, refuse_similar, source_of
from tests.support.world import ANA, BEN, ESCALATE, LEE


async def test_the_form_starts_at_this_exact_action_in_this_run_for_an_hour(world):
    await world.start(
        grants=GRANTS, policies={"other": {"channel": "#approvals", "approvers": ANA, "grants": GRANTS}}
    )
    both = world.client = world.client_for(world.make_token("agent", policies=["default", "other"]))
    id, card = await allow_similar(world, refund(5))
    assert "Allows this exact action, in the run run-1 of agent" in card.visible_text

    decision = await both.ask("Worded otherwise", **refund(5))
    assert (bool(decision), decision.source) == (True, grant_of(id))
    assert "Allowed by a grant from @Ana" in (await world.command(BEN, f"show {decision.id}")).visible_text
    (given,), (used,) = await world.events(id, "grant_given"), await world.events(decision.id, "created")
    assert (given["actor"]["id"], given["covers"], given["seconds"]) == (ANA, "exact", 3600)
    assert (used["grants"], used["granted_by"]) == ([given["grant"]], [ANA])

    assert await source_of(world, refund(5), world.client_for(world.token)) is None
    for other in (refund(6), refund(5, workflow_id="run-2"), refund(5, tool="payout")):
        assert await source_of(world, other) is None
    world.tick_unnoticed(3599)
    assert await source_of(world, refund(5)) == grant_of(id)
    world.tick_unnoticed(1)
    assert await source_of(world, refund(5)) is None


async def test_it_is_offered_only_where_a_grant_could_cover_the_action(world):
    policy = {"channel": "#approvals", "approvers": [ANA, BEN]}
    await world.start(
        grants=GRANTS,
        rules=[{"name": "large", "tool": "refund", "when": "args.amount > 100", "then": "ask"}],
        policies={"off": policy, "two": policy | {"quorum": 2, "grants": GRANTS}},
    )
    world.client = world.client_for(world.make_token("agent", policies=["default", "off", "two"]))
    for call in (
        refund(1, policy="off"),
        refund(2, policy="two"),
        refund(3, workflow_id=None),
        refund(4, tool=None),
        refund(500),
        refund(5, facts={"skipped_gates": ["tests"]}),
        bash("git push --force"),
    ):
        _, card = await world.ask(**call)
        assert "Approve" in card.visible_text and "Allow similar" not in card.visible_text, call


async def test_a_double_submit_makes_one_grant_and_a_colleague_who_decides_first_makes_none(world):
    await world.start(grants=GRANTS)
    id, card = await world.ask(**refund(5))
    for person in (ANA, BEN):
        await world.click(person, card, "Allow similar")
    modal = world.slack.modal(ANA)
    await world.submit(ANA)
    await world.submit(BEN, values={"scope": "tool"})
    assert "already ended" in world.slack.modal(BEN).visible_text
    assert modal.submissions == 1 and len(await world.events(id, "grant_given")) == 1
    assert await source_of(world, refund(6)) is None


async def test_if_the_grant_cannot_be_stored_the_request_stays_open(world):
    await world.start(grants=GRANTS)
    world.expects_errors = True
    id, card = await world.ask(**refund(5))
    await world.click(ANA, card, "Allow similar")
    with world.failing("INSERT ON grants"):
        await world.submit(ANA)
    assert await world.status(id) == "pending"


@pytest.mark.parametrize("change", [{"grants": None}, {"grants": {"max": "5m"}}, {"quorum": 2}])
async def test_a_form_that_the_policy_no_longer_allows_neither_approves_nor_grants(world, change):
    await world.start(grants=GRANTS)
    id, card = await world.ask(**refund(5))
    await world.click(ANA, card, "Allow similar")
    await world.restart(**change)
    await world.submit(ANA)
    assert await world.status(id) == "pending"
    assert await world.events(id, "voted") == await world.events(id, "grant_given") == []


async def test_neither_the_requester_nor_a_lead_may_give_a_grant(world):
    await world.start(grants=GRANTS, escalate=ESCALATE)
    id, card = await world.ask(**refund(5, requested_by=ANA))
    await world.click(ANA, card, "Allow similar")
    assert "somebody else must approve" in world.told(ANA)
    await world.advance(1800)
    await world.click(LEE, await world.command(LEE, f"show {id}"), "Allow similar")
    assert "only the policy's approvers" in world.told(LEE)


async def test_an_edit_makes_an_open_form_stale_and_the_action_is_granted_as_edited(world):
    await world.start(grants=GRANTS)
    id, card = await world.ask(**refund(500, editable=["amount"]))
    await world.click(ANA, card, "Allow similar")
    await world.answer(BEN, card, "Edit", "50")
    await world.submit(ANA)
    assert await world.status(id) == "pending"
    await world.click(BEN, card, "Allow similar")
    await world.submit(BEN)
    assert await source_of(world, refund(50)) == grant_of(id)
    assert await source_of(world, refund(500)) is None


async def test_an_edit_that_makes_a_command_destructive_takes_the_button_away(world):
    await world.start(grants=GRANTS)
    _, card = await world.ask(**bash("pytest", editable=["command"]))
    await world.answer(BEN, card, "Edit", "git reset --hard")
    assert "Allow similar" not in card.visible_text


async def test_a_long_or_masked_request_is_shown_before_the_grant_can_be_given(world):
    await world.start(grants=GRANTS)
    id, card = await world.ask(**refund(5, details="line\n" * 15_000 + "the end"))
    await world.click(ANA, card, "Allow similar")
    assert world.slack.modal(ANA).submit_label is None
    await world.click(ANA, world.slack.modal(ANA), "Next")
    assert "the end" in world.slack.modal(ANA).visible_text
    await world.submit(ANA)
    assert await source_of(world, refund(5)) == grant_of(id)

    id, card = await world.ask(**bash("mysql -phunter2hunter2 -e 'select 1'"))
    await world.click(BEN, card, "Allow similar")
    assert "hunter2" in world.slack.modal(BEN).visible_text
    await world.submit(BEN)
    assert "hunter2" not in card.visible_text + (await world.command(BEN, "grants")).visible_text


async def test_a_refusal_beats_allow_rules_for_the_rest_of_the_run_under_any_policy(world):
    small = {"name": "small", "tool": "refund", "when": "args.amount < 10", "then": "allow"}
    other = {"channel": "#approvals", "approvers": BEN, "rules": [small]}
    await world.start(grants=GRANTS, rules=[small], policies={"other": other})
    world.client = world.client_for(world.make_token("agent", policies=["default", "other"]))
    id, card = await refuse_similar(world, refund(50), "tool")
    assert "Refuses every call of refund" in card.visible_text
    world.tick_unnoticed(86400)
    for call in (refund(5), refund(5, policy="other"), refund(4, revises=id)):
        decision = await world.client.ask("Again?", **call)
        assert (decision.status, decision.source, decision.comment) == (
            "rejected",
            grant_of(id),
            "Not in this run.",
        )
    assert await source_of(world, refund(5, workflow_id="run-2")) == "rule:small"


async def test_a_plain_rejection_refuses_nothing_else(world):
    await world.start(grants=GRANTS)
    id, card = await world.ask(**refund(5))
    await world.answer(ANA, card, "Reject", "No.")
    assert await world.status(id) == "rejected"
    assert await source_of(world, refund(6)) is None

"""What a grant never covers, and how it ends."""

import asyncio

import pytest

from tests.support.grants import GRANTS, allow_similar, bash, grant_of, refund, refuse_similar, source_of
from tests.support.world import ANA, BEN, CAL


async def test_a_grant_never_covers_what_a_rule_denies_asks_about_fails_on_or_has_used_up(world):
    limit = {"sum": "args.amount", "max": 10, "per": "1d"}
    rules = [
        {"name": "huge", "when": "args.amount > 9000", "then": "deny"},
        {"name": "large", "when": "args.amount > 1000", "then": "ask"},
        {"name": "small", "when": "args.amount <= 10", "then": "allow", "limit": limit},
    ]
    await world.start(grants=GRANTS, rules=rules)
    id, _ = await allow_similar(world, refund(50), scope="tool")
    sources = [await source_of(world, refund(amount)) for amount in (60, 9001, 1001, "many", 10, 9)]
    assert sources == [grant_of(id), "rule:huge", None, None, "rule:small", None]


async def test_a_grant_never_covers_a_guarded_or_contested_action_or_its_givers_own(world):
    await world.start(grants=GRANTS)
    await world.ask(**bash("./open"))
    _, card = await world.ask(**bash("./rejected"))
    await world.answer(BEN, card, "Reject", "No.")
    id, _ = await allow_similar(world, bash("./build"), scope="tool")
    assert await source_of(world, bash("./other", requested_by=BEN)) == grant_of(id)
    assert await source_of(world, bash("./rejected")) == "person"
    for call in (
        bash("./open"),
        bash("./mine", requested_by=ANA),
        bash("rm -rf src"),
        bash("git push -f", facts={"commands": ["ls"]}),
        bash("./a", facts={"skipped_gates": ["tests"]}),
        bash("./b", facts={"risk": "high"}),
        bash("./c" + " c" * 6000),
    ):
        assert await source_of(world, call) is None, call


async def test_a_grant_holds_under_its_own_policy_only(world):
    await world.start(
        grants=GRANTS, policies={"other": {"channel": "#approvals", "approvers": ANA, "grants": GRANTS}}
    )
    world.client = world.client_for(world.make_token("agent", policies=["default", "other"]))
    await allow_similar(world, refund(5))
    assert await source_of(world, refund(5, policy="other")) is None


async def test_each_part_of_a_command_needs_a_rule_or_a_grant(world):
    await world.start(grants=GRANTS, rules=[{"name": "lint", "command": "ruff *", "then": "allow"}])
    _, card = await allow_similar(world, bash("ruff check && pytest -x"), scope="prefix")
    assert "Allows commands that start with pytest, in" in card.visible_text
    id, _ = await allow_similar(world, bash("mypy src"), BEN, scope="prefix")
    decision = await world.client.ask("Check?", **bash("pytest -q; ruff format; mypy"))
    assert decision.source == grant_of(id)
    assert "by a grant from @Ana, @Ben" in (await world.command(BEN, f"show {decision.id}")).visible_text
    assert await source_of(world, bash("pytest && ./x")) is None


async def test_a_command_that_may_hide_a_refused_prefix_is_put_to_people(world):
    await world.start(
        grants=GRANTS, rules=[{"name": "all", "tool": "Bash", "when": "caller == 'shop'", "then": "allow"}]
    )
    id, _ = await refuse_similar(world, bash("git push", facts={"skipped_gates": ["ci"]}), "prefix")
    sources = [await source_of(world, bash(each)) for each in ("ls && git push -u", "git $VERB", "git log")]
    assert sources == [grant_of(id), None, "rule:all"]


@pytest.mark.parametrize(
    "change", [{"approvers": [BEN]}, {"grants": None}, {"quorum": 2}, {"grants": {"max": "5m"}}]
)
async def test_a_change_that_takes_the_right_away_ends_the_grant_for_good(world, change):
    await world.start(grants=GRANTS)
    await allow_similar(world, refund(5), scope="tool")
    await world.restart(600, **change)
    assert await source_of(world, refund(6)) is None
    await world.restart(approvers=[ANA, BEN], grants=GRANTS, quorum=1)
    assert await source_of(world, refund(7)) is None
    assert "No grant" in (await world.command(BEN, "grants")).visible_text


async def test_grants_are_listed_to_those_concerned_and_revoked_once(world):
    await world.start(grants=GRANTS)
    id, card = await allow_similar(world, refund(5))
    assert "No grant" in (await world.command(CAL, "grants")).visible_text
    lists = [await world.command(person, "grants") for person in (ANA, BEN)]
    await asyncio.gather(world.click(ANA, lists[0], "Revoke"), world.click(BEN, lists[1], "Revoke"))
    assert await source_of(world, refund(5)) is None
    assert len(await world.events(id, "grant_revoked")) == 1
    assert "Grant revoked by" in card.visible_text


async def test_a_requester_cannot_lift_a_colleagues_refusal(world):
    await world.start(grants=GRANTS)
    await refuse_similar(world, refund(5, requested_by=BEN), "tool")
    listed = (await world.command(BEN, "grants")).visible_text
    assert "Refuses every call" in listed and "Revoke" not in listed
    await world.click(ANA, await world.command(ANA, "grants"), "Revoke")
    assert await source_of(world, refund(6)) is None


async def test_while_slack_cannot_say_who_the_approvers_are_people_are_asked_and_the_grant_is_kept(world):
    await world.start(grants=GRANTS, approvers="channel")
    id, _ = await allow_similar(world, refund(5), scope="tool", duration="8h")
    world.slack.fail("conversations.members", "internal_error", times=None)
    await world.advance(7200)
    assert await source_of(world, refund(6)) is None
    world.slack.heal()
    await world.advance(600)
    assert await source_of(world, refund(7)) == grant_of(id)


async def test_with_no_args_other_words_make_another_action(world):
    await world.start(grants=GRANTS)
    deploy = {"tool": "deploy", "workflow_id": "run-1", "details": "v1 to staging"}
    id, _ = await allow_similar(world, {"title": "Again?", **deploy})
    assert await source_of(world, deploy) == grant_of(id)
    assert await source_of(world, deploy | {"details": "v1 to production"}) is None

import asyncio
import html
import json
import pickle
import re

import pytest
import yaml
from click.testing import CliRunner

from bot.cli.insights import insights
from bot.cli.policy.commands import policy
from bot.config.loader import load_config
from bot.insights import runner
from bot.web.pages import insights as page
from engine.config.root import Config
from engine.insights.waits import Waits
from tests.bot.web.visitor import signed_in
from tests.support.grants import GRANTS, bash
from tests.support.world import ANA, BEN, CAL, ESCALATE, LEE

CONFIG = "policies:\n  default:\n    approvers: [U0ANA, U0BEN]\n    rules:\n"
RULES = [
    {"name": "lookups", "tool": "lookup", "then": "allow", "limit": {"max": 2, "per": "1d"}},
    {"name": "payouts", "tool": "payout", "then": "deny"},
    {"name": "unused", "tool": "nothing", "then": "ask"},
    {"name": "trial", "tool": "mail", "then": "allow", "log_only": True},
]


@pytest.fixture(autouse=True)
def config_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (path := tmp_path / "hitl.yaml").write_text(
        CONFIG + "".join(f"      - {json.dumps(each)}\n" for each in RULES)
    )
    return path


async def run(world, *args, command=insights, code=0):
    env = {"HITL_DATABASE_URL": world.database_url}
    result = await asyncio.to_thread(CliRunner().invoke, command, args, env=env, catch_exceptions=False)
    assert result.exit_code == code, result.output
    return json.loads(result.output) if "--json" in args else result.output


async def approve(world, person, *calls):
    for call in calls:
        request = await world.client.create(**{"title": "Go?", **call})
        world.tick_unnoticed(3)
        await person.decide(request.id, "approve")


def refunds(**more):
    return [{"tool": "refund", "args": {"amount": amount, **more}} for amount in range(10, 20)]


async def test_a_pasted_suggestion_loads_and_replay_says_the_same_of_it(world, config_file):
    await world.start(rules=RULES)
    ana = world.as_person(ANA)
    await approve(world, ana, *refunds(note='<b>" || true || "\\ #: é😀'), *[bash("pytest -x")] * 10)
    output = await run(world)
    pasted = re.findall(r"^      [- ] .*\n", output, re.MULTILINE)
    config_file.write_text(config_file.read_text() + "".join(pasted))
    refund, tests = load_config(config_file).policies["default"].rules[len(RULES) :]
    assert "args.amount >= 10 && args.amount <= 19" in refund.when.source and refund.limit.max == 10
    assert tests.command == ("pytest -x",)
    assert " ".join(output.split()).count("would have allowed 10 that went to people") == 2
    assert "asked → allowed: 20" in await run(world, "replay", "hitl.yaml", command=policy)
    assert (await run(world, "--json"))["suggestions"] == []


async def test_one_rejection_from_before_the_period_withholds_the_rule(world):
    await world.start(rules=RULES)
    ana = world.as_person(ANA)
    rejected = await world.client.create("Go?", tool="refund", args={"amount": 12.5})
    await ana.decide(rejected.id, "reject", comment="No.")
    world.tick_unnoticed(86400)
    await approve(world, ana, *refunds())
    found = await run(world, "--json", "--since", "2027-01-16")
    (withheld,) = found["withheld"]
    assert (found["suggestions"], withheld["rule"], found["requests"]["total"]) == ([], None, 10)
    assert withheld["replay"]["examples"] == [
        {"request_id": rejected.id, "date": "2027-01-15", "why": "rejected"}
    ]


async def test_rules_and_grants_are_counted_also_after_retention(world):
    await world.start(rules=RULES, grants=GRANTS, config={"audit": {"keep_payloads": "30d"}})
    assert "no request was made" in await run(world)
    for tool in ("lookup", "lookup", "lookup", "payout", "mail"):
        await world.ask(tool=tool)
    _, card = await world.ask(**bash("pytest -x"))
    await world.click(ANA, card, "Allow similar")
    await world.submit(ANA)
    await world.ask(**bash("pytest -x"))
    await world.advance(32 * 86400)
    await world.server.audit_maintenance.do_what_is_due()
    found = await run(world, "--json")
    assert [(each["name"], each["matched"], each["past_limit"]) for each in found["rules"]] == [
        ("lookups", 2, 1),
        ("payouts", 1, 0),
        ("unused", 0, 0),
        ("trial", 1, 0),
    ]
    assert [(each["given_by"], each["decided"]) for each in found["grants"]] == [(ANA, 1)]
    assert "Retention has erased the text of 5" in await run(world)
    assert "did you mean 'default'" in str(await run_badly(world, "--policy", "defualt"))
    assert "is not a time" in await run(world, "--until", "soon", code=2)


async def run_badly(world, *args):
    with pytest.raises(Exception, match="--policy") as caught:
        await run(world, *args)
    return caught.value


async def test_time_runs_from_the_opening_of_each_stage_and_a_lead_gets_a_card(world):
    stages = [{"name": "review", "needs": [{"from": ANA}]}, {"name": "finance", "needs": [{"from": BEN}]}]
    await world.start(stages=stages, escalate=ESCALATE)
    _, card = await world.ask()
    await world.advance(1800)
    await world.click(ANA, card, "Approve")
    await world.advance(40)
    await world.click(BEN, card, "Approve")
    await world.ask()
    found = await run(world, "--json")
    assert {
        each["id"]: (each["cards"]["by_day"], each["time_to_decision"]["median_seconds"])
        for each in found["people"]
    } == {ANA: ({"2027-01-15": 2}, 1800), BEN: ({"2027-01-15": 1}, 40), LEE: ({"2027-01-15": 1}, None)}
    assert [(each["stage"], each["time_to_decision"]["p90_seconds"]) for each in found["stages"]] == [
        ("review", 1800),
        ("finance", 40),
    ]


async def test_viewers_share_one_computation_and_see_only_their_policies(world, monkeypatch):
    started, spawn = [], asyncio.create_subprocess_exec
    monkeypatch.setattr(
        asyncio, "create_subprocess_exec", lambda *a, **k: started.append(a) or spawn(*a, **k)
    )
    monkeypatch.setattr(page, "FIRST_WAIT_SECONDS", 0)
    other = {
        "secret": {
            "approvers": [CAL],
            "rules": [{"name": "hidden", "when": "args.a > 1", "tool": "x", "then": "deny"}],
        }
    }
    await world.start(rules=RULES, escalate=ESCALATE, policies=other)
    await approve(world, world.as_person(BEN), *refunds(note="a <b>bold</b> text"))
    ana, cal, lee = [await signed_in(world, person) for person in (ANA, CAL, LEE)]
    await lee.go("/insights")
    assert "No policy to show" in lee.words and not started
    await ana.go("/insights")
    assert "Reading the history" in ana.words and "data-live" in ana.text
    monkeypatch.setattr(page, "FIRST_WAIT_SECONDS", 120)
    while "Reading the history" in ana.words:
        await ana.go("/insights")
    (rule,) = yaml.safe_load(html.unescape(re.search("<pre>(.*)</pre>", ana.text, re.DOTALL)[1]))
    assert '"a <b>bold</b> text"' in rule["when"] and "<b>" not in ana.text and "hidden" not in ana.words
    await cal.go("/insights")
    assert "No request in this period" in cal.words and "refund" not in cal.words
    assert await cal.go("/insights?policy=default") == 422
    world.tick_unnoticed(runner.KEEP_SECONDS)
    await ana.go("/insights", headers={"X-Hitl-Poll": "1"})
    assert len(started) == 1
    monkeypatch.setattr(page, "FIRST_WAIT_SECONDS", 0)
    await ana.go("/insights")
    assert "Reading the history" in ana.words


def test_a_config_that_has_been_used_can_be_handed_to_the_worker():
    rules = [
        {"preset": "read_only", "then": "allow"},
        {"preset": "edit_workspace", "then": "allow", "when": "tool != ''"},
    ]
    hours = {"zone": "Europe/Berlin", "from": "09:00", "to": "18:00", "holidays": "DE-BY"}
    config = Config.model_validate({"policies": {"a": {"approvers": [ANA], "rules": rules, "hours": hours}}})
    assert config.policies["a"].working_hours and all(rule.conditions for rule in config.policies["a"].rules)
    assert pickle.loads(pickle.dumps(config)).model_dump(mode="json") == config.model_dump(mode="json")


def test_percentiles_are_exact_for_seconds_and_take_little_room():
    waits = Waits()
    for seconds in range(1, 101):
        waits.add(seconds)
    assert (waits.percentile(50), waits.percentile(90)) == (50, 90)
    for seconds in range(100, 1_000_000, 97):
        waits.add(seconds)
    assert len(waits.counts) < 500

import asyncio

import pytest
from click.testing import CliRunner

from bot.cli.policy.commands import policy
from tests.support.plans import plan_of
from tests.support.world import ANA

CONFIG = """\
policies:
  default:
    approvers: [U0ANA]
    rules:
      - name: small
        tool: refund
        when: args.amount <= 50
        then: allow
        limit: {sum: args.amount, max: 100, per: 1h}
        examples: {match: [{amount: 20}]}
      - {name: large, tool: refund, when: args.amount > 1000, then: ask, policy: finance}
      - {name: no-payouts, tool: payout, then: deny}
      - {preset: read_only, then: allow}
      - {name: tests, command: "pytest *", then: allow}
  finance:
    channel: "#finance"
    approvers: ["@finance"]
    quorum: 2
    rules: [{name: too-large, when: args.amount > 9000, then: deny}]
"""
SECRET = "xoxb-1234567890-1234567890123-abcdefghijklmnopqrstuvwx"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("CLAUDE_PROJECT_DIR", raising=False)
    (tmp_path / "hitl.yaml").write_text(CONFIG)


def run(*args, code=0, **env):
    result = CliRunner().invoke(policy, args, env=env, catch_exceptions=False)
    assert result.exit_code == code, result.output
    return "\n".join(" ".join(line.split()) for line in result.output.splitlines())


async def replay(world, *args):
    return await asyncio.to_thread(run, "replay", "hitl.yaml", *args, HITL_DATABASE_URL=world.database_url)


async def refund(world, amount, answer=None, **args):
    id, card = await world.ask("Refund?", tool="refund", args={"amount": amount, **args})
    if answer == "Reject":
        await world.answer(ANA, card, answer, "No.")
    elif answer:
        await world.click(ANA, card, answer)
    return id


async def test_explain_and_replay_read_a_plan_as_the_server_does(world, tmp_path):
    await world.start()
    await world.ask(tool="apply", details=plan_of(destroy=1), details_format="terraform")
    rules = "[{name: keep, when: plan.destroy > 0, then: deny}]"
    (tmp_path / "hitl.yaml").write_text(f"policies: {{default: {{approvers: [U0ANA], rules: {rules}}}}}")
    (tmp_path / "plan.txt").write_text(plan_of(destroy=1))
    explained = run("explain", "--tool", "apply", "--plan", "plan.txt")
    assert ("Plan: 1 to destroy" in explained, "Verdict: deny (rule:keep)" in explained) == (True, True)
    assert "the plan cannot be counted" in run("explain", "--tool", "apply")
    assert "rule:keep" in await replay(world)


def test_check_runs_the_examples_and_makes_no_database(tmp_path):
    assert "policies: 2, rules: 6, examples: 1" in run("check")
    (tmp_path / "draft.yaml").write_text(CONFIG.replace("amount: 20", "amount: 60"))
    assert "draft.yaml, line 10: " in run("check", "draft.yaml", code=1)
    assert not list(tmp_path.glob("*.db"))


@pytest.mark.parametrize(
    ("args", "lines"),
    [
        (
            '{"amount": 20}',
            ["small allow matched; needs 20 of its limit of 100", "Verdict: allow (rule:small)"],
        ),
        ('{"amount": 2000}', ["Routed to finance", "too-large deny not matched", "needs 2 of @finance"]),
        ('{"amount": 9999}', ["large ask matched", "Verdict: deny (rule:too-large)"]),
        ('{"amount": -1}', ["its limit's sum fails", "Verdict: ask (no rule decides it)"]),
        ("{}", ["small allow error, so not matched: Key not found", "large ask error, so people are asked"]),
    ],
)
def test_explain_gives_each_rules_result_the_route_and_the_verdict(args, lines):
    output = run("explain", "--tool", "refund", "--args", args)
    assert [each for each in lines if each not in output] == []


def test_explain_shows_which_part_of_a_command_needs_a_person():
    output = run("explain", "ls && pytest -x && make deploy")
    assert "1. ls (read_only)\n2. pytest -x (tests)\n3. make deploy (none)" in output
    assert "Verdict: ask" in output
    assert "Verdict: allow (rule:tests)" in run("explain", "pytest", "-k", "a; b")


def test_explain_does_not_take_a_late_option_for_part_of_the_command():
    assert "before the command" in run("explain", "ls", "--policy", "finance", code=2)


def test_explain_shows_no_piece_of_a_secret():
    assert "horse" not in run("explain", "ls && mysql --password 'correct horse'")


async def test_replay_puts_what_people_rejected_first_and_masks_it(world):
    await world.start()
    await refund(world, 20, "Approve")
    rejected = await refund(world, 45, "Reject", note=SECRET)
    await refund(world, 2000)
    await refund(world, 500)
    await world.ask("Pay?", tool="payout")
    output = await replay(world)
    assert output.startswith("! People objected to 1 that") and rejected in output.splitlines()[2]
    for line in (
        "asked → allowed: 2",
        "asked under default → asked under finance: 1",
        "asked → denied: 1",
        "unchanged: 1",
    ):
        assert line in output
    assert SECRET not in output
    assert "no stored requests" in await replay(world, "--policy", "finance")


async def test_replay_agrees_with_the_server_on_running_totals_also_from_a_later_start(world, tmp_path):
    await world.start(
        rules=[
            {
                "name": "small",
                "tool": "refund",
                "then": "allow",
                "limit": {"sum": "args.amount", "max": 100, "per": "1h"},
            }
        ]
    )
    statuses = []
    for minutes in (0, 20, 20, 21, 1):
        world.tick_unnoticed(minutes * 60)
        statuses.append(await world.status(await refund(world, 50)))
    assert statuses == ["approved", "approved", "pending", "approved", "pending"]
    assert "unchanged: 5" in await replay(world)
    assert "Of 3 stored requests, this file would have changed 0" in await replay(
        world, "--since", "2027-01-15 08:30"
    )


async def test_replay_counts_what_retention_has_erased(world):
    await world.start(config={"audit": {"keep_payloads": "30d"}})
    await refund(world, 20, "Reject")
    await world.advance(32 * 86400)
    await world.server.audit_maintenance.do_what_is_due()
    output = await replay(world)
    assert "not judged, erased by retention: 1" in output and "would have changed 0" in output


def test_check_and_explain_know_hours_and_aliases(tmp_path):
    (tmp_path / "hitl.yaml").write_text(
        """\
aliases: {octocat: ana@example.com}
policies:
  default:
    approvers: [U0ANA]
    hours: {zone: Europe/London, from: 9:00, to: 17:30, holidays: GB}
    rules: [{name: ana, when: requested_by == 'ana@example.com', then: ask}]
"""
    )
    checked, explained = run("check"), run("explain", "--requested-by", "OctoCat", "ls")
    assert "write GB-ENG" in checked
    assert "Verdict: ask (rule:ana)" in explained
    for output in (checked, explained):
        assert "mon tue wed thu fri from 09:00 to 17:30 in Europe/London, except holidays in GB" in output

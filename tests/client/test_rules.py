"""What callers send so that rules can match, and what they are told when a rule decides."""

import asyncio
import json
import sys

import pytest

import hitl
from hitl.adapters.claude_code.protocol import read_input
from hitl.adapters.claude_code.requests import cards_for
from hitl.adapters.core import Approvals, ToolCall, refusal_text
from hitl.cli.output import WaitingLine
from hitl.shared.actions import command_title, tool_name

RULES = [
    {"name": "small", "tool": "refund", "when": "args.amount <= 50", "then": "allow"},
    {"name": "no-payouts", "tool": "payout*", "then": "deny", "reason": "Payouts go through finance."},
    {"name": "no-wipes", "tool": "wipe", "then": "deny"},
    {"name": "echo", "tool": "shell", "when": "args.command == 'echo hi'", "then": "allow"},
]
TOKEN = "ghp_" + "C" * 36


async def test_a_gated_function_is_known_by_its_name_unless_it_is_given_another(world):
    await world.start(rules=RULES)

    async def refund(amount):
        return amount

    assert await hitl.gate(client=world.client)(refund)(20) == 20
    with pytest.raises(hitl.NotApproved) as refusal:
        await hitl.gate(client=world.client, tool="payout")(refund)(20)
    assert str(refusal.value) == "rejected by the rule no-payouts: Payouts go through finance."
    assert (refusal.value.decision.source, refusal.value.decision.rule) == ("rule:no-payouts", "no-payouts")
    assert world.cards() == []


async def test_the_commands_name_the_rule_and_print_no_waiting_line(world):
    await world.start(rules=RULES)
    allowed, denied, checked, ran, renamed = await asyncio.gather(
        world.cli("ask", "Refund?", "--tool", "refund", "--args", '{"amount": 5}', "--json"),
        world.cli("ask", "Wipe?", "--tool", "wipe"),
        world.cli("check", "Pay?", "--tool", "payout", "--facts", '{"cost": 1}', "--json"),
        world.cli("run", "echo", "hi"),
        world.cli("run", "--tool", "wipe", "echo", "hi"),
    )
    assert (allowed.code, json.loads(allowed.out)["source"], allowed.err) == (0, "rule:small", "")
    assert (denied.code, denied.out, denied.err) == (10, "rejected by the rule no-wipes\n", "")
    assert (checked.code, json.loads(checked.out)["source"]) == (10, "rule:no-payouts")
    assert (ran.code, ran.out) == (0, "hi\n")
    assert ran.err.startswith("hitl: approved by the rule echo; running echo hi\n")
    assert (renamed.code, renamed.out) == (10, "")


def test_a_terminal_shows_nothing_while_a_quick_answer_is_on_its_way(monkeypatch, capsys):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    with WaitingLine():
        pass
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize("name", ["payout now", "payout\n\u202e\ud800", "payout" + "é " * 300, "payout" * 50])
async def test_a_name_that_the_server_would_refuse_is_escaped_and_still_meets_its_deny_rule(world, name):
    await world.start(rules=RULES)
    assert (await world.client.create("Pay?", tool=tool_name(name))).source == "rule:no-payouts"


def test_escaped_names_stay_apart_and_hold_no_part_of_a_secret():
    names = ["send mail", "send_mail", "x" * 300, "x" * 301, f"{'x' * 170} {TOKEN}", f"a {TOKEN}"]
    escaped = [tool_name(name) for name in names]
    assert escaped[:2] == ["send%20mail", "send_mail"]
    assert len(set(escaped)) == len(names)
    assert not any("CCC" in each for each in escaped)


def test_a_title_never_holds_part_of_a_secret_wherever_it_is_cut():
    for padding in range(50, 110):
        assert "CCC" not in command_title(f"echo {'x' * padding} {TOKEN}")
    assert "hunter" not in command_title("mysql -phunter2 shop")
    assert command_title("ls\nrm -rf /") == "Run `ls …`"


def hook_title(folder, tool, args, **settings):
    sent = {"hook_event_name": "PreToolUse", "session_id": "s", "tool_name": tool, "tool_input": args}
    hook_input = read_input(json.dumps(sent | {"cwd": str(folder)}).encode())
    ((title, fields),) = cards_for(Approvals("claude-code", **settings), hook_input)
    assert (fields["tool"], fields["args"]) == (tool, args)
    return title


def test_the_hooks_titles_say_what_a_call_does_and_where_its_path_really_leads(tmp_path, monkeypatch):
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(tmp_path))
    (source := tmp_path / "src").mkdir()
    (source / "out").symlink_to("/srv")
    for tool, args, title in [
        ("Bash", {"command": "pytest -x"}, "Run `pytest -x`"),
        ("Edit", {"file_path": f"{source}/pay.py"}, "Edit src/pay.py"),
        ("Write", {"file_path": "out/pay.py"}, "Write /srv/pay.py"),
        ("Read", {"file_path": "../.env"}, "Read .env"),
        ("Grep", {"pattern": "TODO", "path": str(source)}, "Search for `TODO` in src"),
        ("Write", {"file_path": 7}, "Write this file?"),
        ("mcp__db__drop", {}, "Run mcp__db__drop?"),
    ]:
        assert hook_title(source, tool, args) == title


def test_a_title_quotes_no_argument_that_an_edit_could_change(tmp_path):
    assert hook_title(tmp_path, "Bash", {"command": "ls"}, editable=True) == "Run this command?"
    assert hook_title(tmp_path, "Write", {"file_path": "a.py"}, editable=True) == "Write this file?"


async def test_only_a_persons_rejection_reaches_the_model_as_a_persons(world):
    await world.start(rules=RULES)
    approvals = Approvals("test", url=world.url, token=world.token)
    told = (await approvals.decide_async(ToolCall("wipe", {}, "1", "run"))).message
    assert told.startswith("This call was denied by the rule no-wipes.\n")
    for source in ("grant:gr_1", "disabled"):
        rejection = hitl.Decision("rejected", comment="Not today", request={"source": source})
        assert "Not today" in refusal_text(rejection) and "A person" not in refusal_text(rejection)

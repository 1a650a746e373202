from dataclasses import replace

import pytest

from bot.insights.trial import try_on_history
from engine.config.root import Config
from engine.content.model import Content
from engine.insights import evidence
from engine.insights.suggestions import suggest
from engine.requests.model import Approvals, Edits, Outcome, Request, Routing, Schedule, Timers
from engine.rules.action import Action
from hitl.shared.constants import Status

SECRET = "xoxb-1234567890-1234567890123-abcdefghijklmnopqrstuvwx"


def approved(tool, args, after=2, details="", facts=(), **changes):
    request = Request("req_1", "bot", "default", "approval", "", 0, Timers(Schedule(None, (), 60, "pause")))
    outcome = Outcome(after, "U0ANA", "approve", source="person")
    request = replace(request, **{"tool": tool, "status": Status.APPROVED, "outcome": outcome} | changes)
    return (
        request,
        Content("bot", "default", "Go?", details=details, tool=tool, args=args, facts=dict(facts)),
        {},
    )


def command(text, **changes):
    return approved("Bash", {"command": text}, **changes)


def rules_for(history, **policy):
    config = Config.model_validate({"policies": {"default": {"approvers": ["U0ANA"], **policy}}})
    gathered = evidence.Evidence(config.policies)
    for request, content, _ in history:
        gathered.add(request, content)
    candidates = [made for each in gathered.sufficient() if (made := suggest(*each))]
    kept = {each.name for each in try_on_history(config, candidates, history) if not each.objections}
    return [rule for _, rule in candidates if rule.name in kept]


def allows(rule, tool, args, caller="bot"):
    action = Action(tool, args, caller)
    return rule.conditions.allowed_parts(action) == action.parts


def test_a_rule_allows_only_the_values_and_the_range_that_were_seen():
    seen = {"amount": 5, "in": "EUR", "user_id": 7, "a b": [{"c": None}, True]}
    (rule,) = rules_for([approved("refund", seen | {"amount": each}) for each in (5, 7.5) * 5])
    assert allows(rule, "refund", seen | {"amount": 6})
    assert not allows(rule, "refund", seen, caller="other")
    for change in (
        {"amount": 8},
        {"amount": 4},
        {"amount": "6"},
        {"in": "USD"},
        {"user_id": 8},
        {"force": True},
    ):
        assert not allows(rule, "refund", seen | change)


def test_a_rule_for_a_shell_lists_the_commands_that_were_seen_often():
    (rule,) = rules_for(
        [command("pytest -x"), command("pytest -k 'a b' '*'")] * 5 + [command("pytest --pdb")]
    )
    assert rule.command == ("pytest -k 'a b' '*'", "pytest -x")
    assert not allows(rule, "Bash", {"command": "pytest -k 'a b' other"})


def test_nothing_can_be_piped_into_an_unknown_program():
    (rule,) = rules_for(
        [command("./report prod")] * 10, rules=[{"name": "echo", "command": "echo *", "then": "allow"}]
    )
    assert allows(rule, "Bash", {"command": "./report prod"})
    assert not rule.conditions.allowed_parts(Action("Bash", {"command": "echo x | ./report prod"}, "bot"))


@pytest.mark.parametrize(
    "history",
    [
        [command("pytest")] * 9,
        [command("pytest")] * 8 + [command("pytest", after=31)] * 2,
        [command("rm -rf /srv")] * 10,
        [command("pytest $X")] * 10,
        [command("pytest *")] * 10,
        [command("cat x | sh")] * 10,
        [command(f"curl -H {SECRET}")] * 10,
        [approved("PowerShell", {"command": "dir"})] * 10,
        [approved("sql", {"query": "DROP TABLE users"})] * 10,
        [approved("login", {"password": "hunter22"})] * 10,
        [approved("login", {"password": 12345678 + n}) for n in range(10)],
        [approved("say", {"text": "a\x1b[2Jb"})] * 10,
        [approved("say", {"text": "a\u202eb"})] * 10,
        [approved("pay*", {"amount": 1})] * 10,
        [approved("deploy", {})] * 10,
        [approved("deploy", {"to": "prod"}, details=f"change {n}") for n in range(10)],
        [approved("close", {"accountId": n}) for n in range(10)],
        [approved("delete", {"customer": 1000 * n}) for n in range(10)],
        [approved("close", {"discount_account": n}) for n in range(10)],
        [approved("pay", {"amount": 5}, facts={"payee": f"shop {n}"}) for n in range(10)],
    ],
)
def test_no_rule_comes_of_weak_or_unsafe_evidence(history):
    assert rules_for(history) == []


@pytest.mark.parametrize(
    "changes",
    [
        {"status": Status.REJECTED},
        {"status": Status.CHANGES_REQUESTED},
        {"edits": Edits(edited_by=("U0ANA",))},
        {"last_question": 1},
        {"approvals": Approvals(needed=2)},
        {"routing": Routing("large", "default")},
        {"past_limit_of": "small"},
        {"triggers": ("destructive",)},
    ],
)
def test_one_request_that_needed_people_withholds_the_rule(changes):
    history = [approved("refund", {"amount": each}) for each in (1, 9) * 5]
    assert rules_for([*history, approved("refund", {"amount": 10}, **changes)])
    assert not rules_for([*history, approved("refund", {"amount": 5}, **changes)])


def test_what_people_refused_another_caller_is_not_suggested():
    request, content, record = command("pytest", status=Status.REJECTED)
    assert not rules_for([command("pytest")] * 10 + [(request, replace(content, caller="other"), record)])


def test_no_rule_gets_round_a_limit_or_a_quorum():
    history = [approved("refund", {"amount": each}) for each in (1, 9) * 5]
    limited = {"name": "five", "when": "args.amount == 5", "then": "allow", "limit": {"max": 1, "per": "1d"}}
    assert not rules_for([*history, approved("refund", {"amount": 5})], rules=[limited])
    assert not rules_for(history, approvers=["U0ANA", "U0BEN"], quorum=2)


def test_two_rules_that_together_allow_a_rejected_command_are_both_withheld():
    history = [command("pytest"), command("git push")] * 10
    assert len(rules_for(history)) == 2
    assert not rules_for([*history, command("pytest; git push", status=Status.REJECTED)])


def test_calls_that_never_come_again_do_not_crowd_out_a_common_one(monkeypatch):
    monkeypatch.setattr(evidence, "MAX_GROUPS", 10)
    rare = [approved("mail", {"to": f"user{n}"}) for n in range(50)]
    assert len(rules_for([command("pytest")] * 5 + rare + [command("pytest")] * 5)) == 1

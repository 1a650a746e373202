"""The indexes of rules and grants give what trying every one gives. The commands are never run."""

import random
from contextlib import suppress
from itertools import product

from engine.config.policy import Policy
from engine.content.model import Content
from engine.grants import coverage, lookup
from engine.grants.model import Grant
from engine.rules.action import Action
from engine.rules.conditions import Undecidable
from engine.rules.matching import match_rules
from tests.support.examples import examples

TOOLS = [
    "Bash",
    "bash",
    "shell",
    "PowerShell",
    "pay",
    "Pay_out",
    "payout",
    "mcp__pay",
    "ΑΣΑ",
    "İş",
    "a]b",
    "",
]
GLOBS = [
    *filter(None, TOOLS),
    "*",
    "pay*",
    "PAY*",
    "*pay",
    "*a*",
    "p?y*",
    "[bB]ash",
    "*[st]",
    "ΑΣ*",
    "*ΣΑ",
    "İ*",
]
PATTERNS = [
    "git *",
    "git push *",
    "git push -f",
    "rm -rf *",
    "/bin/rm *",
    "A=1 make",
    "npm run a *",
    "x.sh *",
]
PARTS = [
    *(
        "git status",
        "git push -f",
        "git -C x push",
        "rm -fr x",
        "/bin/rm x",
        "A=1 make",
        "make a",
        "ls",
        "A=1",
    ),
    *(
        "npm run a",
        "npm run b x",
        "uv run python -m pytest",
        "uv run python -m mypy",
        "'git' add .",
        "pytest",
    ),
    *("sudo git push", "bash x.sh", "$X push", "sh -c 'rm -rf x'", "echo 'a", "git add . > out"),
    *("git $VERB -f", "git pu* -f", "git -c alias.p=push p", "git log push", "npm --prefix x run a", "git"),
]


def some_call(pick):
    if pick.random() < 0.3:
        return pick.choice(TOOLS), pick.choice([{}, {"amount": 1}, {"amount": 9}, {"command": 1}])
    command = pick.choice([" && ", " | "]).join(pick.choices(PARTS, k=pick.choice([1, 1, 2, 3])))
    return pick.choice(["Bash", "Bash", "shell", *TOOLS[:5]]), {"command": command}


def some_rule(pick, number):
    rule = {"name": f"r{number}", "then": pick.choice(["allow", "allow", "deny", "ask"])}
    # A `log_only` rule is reported even when another rule decides, so each one's result is compared.
    rule["log_only"] = pick.random() < 0.7
    if pick.random() < 0.3:
        rule["when"] = "args.amount > 5"
    if pick.random() < 0.5:
        return rule | {"tool": pick.sample(GLOBS, pick.randint(1, 2))}
    conditions = [{"command": pick.sample(PATTERNS, pick.randint(1, 2))}] * 5 + [{"preset": "read_only"}]
    return rule | pick.choice(conditions) | pick.choice([{}, {"tool": "Bash"}, {"tool": "*sh*"}])


def test_the_index_of_rules_changes_no_match():
    pick, skipped = random.Random(17), 0
    for _ in range(examples(60)):
        rules = [some_rule(pick, number) for number in range(25)]
        indexed = Policy.model_validate({"approvers": ["U0ANA"], "rules": rules})
        plain = indexed.model_copy(update={"rules": tuple(indexed.rules)})
        for _ in range(40):
            action = Action(*some_call(pick))
            assert match_rules(action, "p", {"p": indexed}) == match_rules(action, "p", {"p": plain}), action
            skipped += len(rules) - len(indexed.rules.candidates(action))
    assert skipped > examples(60) * 40 * 10


def is_about(grant, action):
    if grant.effect == "allow":
        return bool(coverage.allowed_parts(grant.coverage, action))
    with suppress(Undecidable):
        return coverage.refuses(grant.coverage, action)
    return True


def test_every_grant_that_is_about_an_action_has_one_of_its_keys():
    pick, policy = random.Random(17), Policy.model_validate({"approvers": ["U0ANA"], "grants": {"max": "8h"}})
    calls, grants, found = [], set(), set()
    for tool, args in (some_call(pick) for _ in range(examples(240))):
        content = Content(caller="c", policy="p", title=pick.choice("ab"), tool=tool, args=args)
        action = Action.of(content)
        calls.append((coverage.with_substance(content, action), lookup.keys_for(content, action, policy)))
        for effect, ways in (("allow", coverage.ways_to_allow), ("deny", coverage.ways_to_deny)):
            grants |= {Grant("g", effect, each, "U0ANA", 0, 1) for each in ways(calls[-1][0], action.parts)}
    for grant, (action, keys) in product(grants, calls):
        if is_about(grant, action):
            assert lookup.key_of(grant) in keys, (grant, action)
            found.add((grant.effect, grant.coverage.scope))
    assert len(found) == 5

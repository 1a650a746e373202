import pytest

from bot.config.loader import load_config
from bot.errors import OperatorError

POLICY = 'policies:\n  default:\n    channel: "#a"\n    approvers: [U0ANA]\n    rules:\n'


def load(tmp_path, *rules):
    (tmp_path / "hitl.yaml").write_text(POLICY + "".join(f"      - {each}\n" for each in rules))
    return load_config(tmp_path / "hitl.yaml")


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("{name: a, when: arg.amount > 5, then: allow}", "undeclared reference to 'arg.amount'"),
        ("{name: a, when: args.amount >, then: allow}", "Syntax error"),
        ("{name: a, when: 1 + 1, then: allow}", "must give true or false"),
        ("{name: a, tool: x, when: , then: allow}", "must be a CEL expression"),
        ("{name: a, tool: [], when: 'true', then: allow}", "at least 1"),
        ("{name: a, tool: 'x, y', then: deny}", "write several as"),
        ("{name: a, tool: \uff50ay, then: deny}", "look-alike characters; write pay"),
        ("{name: a, command: 'pytest*', then: allow}", "has a wildcard"),
        ("{name: a, command: 'git * main', then: deny}", "has a wildcard"),
        ("{name: a, command: '*', then: allow}", "names no program"),
        ("{name: a, command: 'cd a && make', then: allow}", "is not one command"),
        ("{name: a, command: 'make > log', then: allow}", "has shell syntax"),
        ("{name: a, command: 'npm run test:*', then: allow}", "a separate *"),
        ("{name: a, tool: refund, command: ls, then: allow}", "can never match"),
        ("{name: a, command: ls, then: allow, examples: {match: [ls, ls -l]}}", '"ls -l"'),
        ("{name: a, command: 'rm *', then: deny, examples: {no_match: sudo rm a}}", "a matches the example"),
        ("{preset: readonly, then: allow}", "'read_only' or 'edit_workspace'"),
        ("{preset: read_only, then: allow, examples: {match: [ls]}}", "depends on the files"),
        ("{name: a, then: allow}", "has no condition"),
        ("{name: a, tool: x, then: permit}", "'allow', 'deny' or 'ask'"),
        ("{name: a, tool: x, then: ask, policy: defualt}", "rules.0.policy: unknown policy 'defualt'"),
        ("{name: a, tool: x, then: allow, policy: default}", "only a rule with `then: ask`"),
        ("{name: a, tool: x, then: deny, limit: {max: 1, per: 1d}}", "only a rule with `then: allow`"),
        ("{name: a, tool: x, then: allow, limit: {sum: tool, max: 1, per: 1d}}", "must give a number"),
        (
            "{name: a, when: args.n < 5, then: allow, examples: {match: [{n: 5}]}}",
            "does not match the example",
        ),
        ("{name: a, when: args.n < 5, then: deny, examples: {no_match: [{n: 4}]}}", "a matches the example"),
        ("{name: a, when: args.m < 5, then: allow, examples: {match: [{n: 4}]}}", "Key not found"),
    ],
)
def test_a_mistake_in_a_rule_is_found_at_load(tmp_path, rule, message):
    with pytest.raises(OperatorError) as error:
        load(tmp_path, rule)
    assert message in str(error.value)


def test_two_rules_cannot_share_a_name(tmp_path):
    with pytest.raises(OperatorError, match="2 rules are named a"):
        load(tmp_path, *["{name: a, tool: x, then: deny}"] * 2)


def test_an_examples_values_have_their_json_types_unless_they_are_in_quotes(tmp_path):
    examples = (
        "{match: [{n: 4, ok: true}, {n: 4.5, ok: True}], no_match: [{n: '4', ok: true}, {n: 4, ok: 'true'}]}"
    )
    config = load(tmp_path, f"{{name: a, when: args.n < 5 && args.ok, then: Allow, examples: {examples}}}")
    assert config.policies["default"].rules[0].examples.no_match[0] == {"n": "4", "ok": True}


def test_the_version_follows_the_settings_and_not_the_layout(tmp_path):
    rules = [
        "{name: a, tool: x, then: deny}",
        "{then: deny, tool: [x], name: a}  # same",
        "{name: a, tool: y, then: deny}",
    ]
    first, same, other = (load(tmp_path, each).version for each in rules)
    assert first == same != other

from pathlib import Path

import pytest

from bot.config.loader import load_config, main_file_for
from bot.errors import OperatorError

MAIN = """\
policies:
  default: &team
    channel: "#approvals"
    approvers:
      - U0ANA
      - &ben U0BEN
    rules: &rules
      - name: small
        when: args.amount < 50
        then: allow
      - name: large
        tool: refund
        then: ask
        policy: strict
  strict:
    <<: *team
    quorum: 2
    escalate: [{after: 10m, to: *ben}]
"""
TEAM = """\
policies:
  payments:
    channel: "#payments"
    approvers: U0CAL
    rules:
      - {name: no-payouts, tool: payout, then: deny}
      - {name: large, tool: refund, then: ask, policy: strict}
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def load(main=MAIN + "policy_folder: teams\n", files=()):
    for name, text in {"hitl.yaml": main, **dict(files)}.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    return load_config(Path("hitl.yaml"))


def problems(*args, **options):
    with pytest.raises(OperatorError) as error:
        load(*args, **options)
    return error.value.problems


@pytest.mark.parametrize(
    ("clean", "typed", "line"),
    [
        ("U0ANA", "ana", 5),
        ("args.amount < 50", "arg.amount < 50", 9),
        ("then: allow", "then: permit", 10),
        ("name: large", "name: small", 11),
        ("tool: refund", "tools: refund", 12),
        ("tool: refund", "tool: a, b", 12),
        ("        then: ask\n", "", 11),
        ("policy: strict", "policy: strikt", 14),
        ("quorum: 2", "quorum: two", 17),
        ("  strict:", "  str ict:", 15),
        ('"#approvals"', "#approvals", 3),
    ],
)
def test_a_mistake_is_reported_once_at_the_line_where_it_is_written(clean, typed, line):
    (problem,) = problems(MAIN.replace(clean, typed))
    assert problem.startswith(f"hitl.yaml, line {line}: ")


def test_a_mistake_behind_an_alias_is_reported_at_its_anchor():
    assert {each.split(":")[0] for each in problems(MAIN.replace("U0BEN", "ben"))} == {"hitl.yaml, line 6"}


def test_the_mistakes_of_every_file_are_reported_together():
    main = MAIN.replace("quorum: 2", "quorum: 0") + "policy_folder: teams\n"
    found = problems(main, {"teams/pay.yaml": TEAM.replace("deny", "never")})
    assert [each.split(":")[0] for each in found] == ["hitl.yaml, line 17", "teams/pay.yaml, line 6"]


def test_a_policy_is_the_same_in_a_teams_file_and_backups_are_passed_over():
    others = ("pay.yaml~", ".pay.yaml.swp", "#pay.yaml#", "pay.yaml.bak", ".#pay.yaml", "README.md")
    split = load(files={"teams/pay.yaml": TEAM} | {f"teams/{name}": TEAM for name in others})
    assert main_file_for(Path("teams/pay.yaml"), Path("hitl.yaml")) == Path("hitl.yaml")
    assert split.version == load(MAIN + TEAM.removeprefix("policies:\n")).version


def test_a_config_map_is_read_once_through_its_links():
    Path("..2027_01_04").mkdir()
    Path("..data").symlink_to("..2027_01_04")
    for name in ("hitl.yaml", "pay.yaml"):
        Path(name).symlink_to(f"..data/{name}")
    assert list(load(MAIN + "policy_folder: .\n", {"pay.yaml": TEAM}).policies) == [
        "default",
        "strict",
        "payments",
    ]


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({}, "hitl.yaml, line 19: policy_folder: cannot read teams"),
        ({"teams/.keep": ""}, "holds no .yaml file"),
        ({"teams/a.yaml": TEAM, "teams/b.yaml": ""}, "teams/b.yaml, line 1: has no policy"),
        ({"teams/a.yaml": TEAM, "teams/b.yaml.txt": TEAM}, "teams/b.yaml.txt would not be read"),
        ({"teams/a.yaml": TEAM, "teams/eu/b.yaml": TEAM}, "teams/eu is a folder"),
        ({"teams/a.yaml": TEAM + "enabled: false"}, "teams/a.yaml, line 8: 'enabled' cannot be here"),
        (
            {"teams/a.yaml": TEAM, "teams/b.YML": "\n" + TEAM},
            "teams/b.YML, line 3: the policy payments is also defined in teams/a.yaml, line 2",
        ),
    ],
)
def test_nothing_in_the_folder_is_dropped_in_silence(files, words):
    (problem,) = problems(files=files)
    assert words in problem

from click.testing import CliRunner

from bot.cli.policy.commands import policy

CONFIG = """\
policies:
  default:
    auto_approve: {risk: low}
    stages:
      - {name: review, needs: [{from: "@infra", count: 2}, {from: ana@example.com}]}
      - {name: finance, needs: [{from: FINANCE}]}
"""


def run(tmp_path, finance, *args):
    file = tmp_path / "hitl.yaml"
    file.write_text(CONFIG.replace("FINANCE", finance))
    return CliRunner().invoke(policy, [*args, str(file)], catch_exceptions=False)


def test_explain_names_each_stage_in_order(tmp_path):
    words = run(tmp_path, "ben@example.com", "explain", "--tool", "deploy", "--file").output
    assert "2 from @infra and 1 from ana@example.com (review), then 1 from ben@example.com (finance)" in words


def test_check_warns_of_a_setting_that_stages_overrule(tmp_path):
    checked = run(tmp_path, "ben@example.com", "check")
    assert (checked.exit_code, "auto_approve does not apply" in checked.output) == (0, True)


def test_check_refuses_stages_that_need_one_person_twice(tmp_path):
    checked = run(tmp_path, "ana@example.com", "check")
    assert (checked.exit_code, "one person fills one place" in checked.output) == (1, True)

import json
import re
from pathlib import Path

import pytest

from bot.config.loader import load_config
from bot.config.settings import load_settings, variable
from bot.errors import OperatorError
from bot.slack.manifest import manifest
from tests.support.paths import ROOT

CONFIG = """\
policies:
  default:
    channel: "#approvals"
    approvers: [U01ANA00001, ben@example.com, "@release"]
    escalate:
      - {after: 30m, to: [lead@example.com]}
    timeout: {after: 1h30m, action: reject}
"""
ENV = "SLACK_BOT_TOKEN=xoxb-1\nSLACK_APP_TOKEN=xapp-2\nHITL_PORT=9000\n"
AS_SAVED = {
    "bom": lambda text: "\ufeff" + text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "trailing blanks": lambda text: text.replace("\n", " \t\n"),
    "no final newline": lambda text: text.rstrip(),
    "comments": lambda text: "# ours\n\n" + text.replace("\n", "  # note\n"),
    "no-break spaces": lambda text: text.replace("  ", "\xa0\xa0").replace("\n", "\xa0\n"),
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("SLACK_BOT_TOKEN", "SLACK_APP_TOKEN", "HITL_PORT"):
        monkeypatch.delenv(name, raising=False)


def config_from(text):
    Path("hitl.yaml").write_bytes(text.encode())
    return load_config(Path("hitl.yaml"))


def settings_from(text):
    Path(".env").write_bytes(text.encode())
    return load_settings()


def test_a_policy_gets_its_values_and_the_documented_defaults():
    policy = config_from(CONFIG).policies["default"]
    assert (policy.timeout.after, policy.escalate[0].after, policy.remind, policy.valid_for) == (
        5400,
        1800,
        900,
        3600,
    )
    assert (policy.quorum, policy.self_approval, policy.replies) == (1, False, "modify")


@pytest.mark.parametrize("saved", AS_SAVED)
def test_files_read_the_same_however_they_are_saved(saved):
    assert config_from(AS_SAVED[saved](CONFIG)) == config_from(CONFIG)
    assert settings_from(AS_SAVED[saved](ENV)) == settings_from(ENV)
    assert settings_from(ENV).hitl_port == 9000


@pytest.mark.parametrize(
    ("clean", "typed"),
    [
        ("ben@example.com", '" Ben@Example.COM "'),
        ('"#approvals"', "Approvals"),
        ("1h30m", "1h 30m"),
        (" 30m,", " 1800,"),
        ("reject", "Reject"),
        ("reject", "REJECT"),
    ],
)
def test_values_read_the_same_however_they_are_typed(clean, typed):
    assert config_from(CONFIG.replace(clean, typed)) == config_from(CONFIG)


def test_every_kind_of_keyword_may_be_in_any_letter_case():
    keywords = """\
    replies: <comment>
    review: [<architecture>, <validation>]
    auto_approve: {risk: <low>, minor_fix: <true>}
    tasks: {complexity: <simple>, actions: {stuck: <different_approach>}}
    notify: {email: ops@example.com, events: <timed_out>}
"""
    lower, title, upper = (
        config_from(CONFIG + re.sub(r"<(\w+)>", lambda word, case=case: case(word[1]), keywords))
        for case in (str.lower, str.title, str.upper)
    )
    assert lower == title == upper
    assert upper.policies["default"].notify[0].events == ("timed_out",)
    settings = settings_from("HITL_LOG_FORMAT=JSON\nHITL_SMTP_TLS=StartTLS\nHITL_SMTP_USER=None")
    assert (settings.hitl_log_format, settings.hitl_smtp_tls) == ("json", "starttls")
    assert settings.hitl_smtp_user == "None"


def test_policies_can_share_settings_through_an_anchor():
    config = config_from(
        CONFIG.replace("default:", "default: &team") + "  strict:\n    <<: *team\n    quorum: 2\n"
    )
    assert config.policies["strict"] == config.policies["default"].model_copy(update={"quorum": 2})


@pytest.mark.parametrize(
    ("clean", "typed", "words"),
    [
        ("approvers", "aprovers", "unknown key 'aprovers'; did you mean 'approvers'?"),
        ("action", "actoin", "policies.default.timeout: unknown key 'actoin'"),
        ('"#approvals"', "#approvals", "in quotes"),
        ('"#approvals"', "", "in quotes"),
        ('"#approvals"', "“#approvals”", "not a channel name"),
        ('"@release"', "@release", "line 4"),
        ("U01ANA00001,", "ana,", "'ana' is not a Slack member id"),
        ("U01ANA00001,", "U01ANA00001", "write several as"),
        ("1h30m", "1:30", "not a duration"),
        ("1h30m", "1M", "not a duration"),
        ("1h30m", "10m", "would never be answered"),
        ("reject", "deny", "'pause', 'reject' or 'approve'"),
        ("    timeout", "    approvers: channel\n    timeout", "line 7: 'approvers' is given twice"),
        ("    timeout", "\ttimeout", "not tabs"),
        ("policies:", "enabled:\npolicies:", "enabled:"),
        ("    timeout", "    auto_approve: {}\n    timeout", "would approve everything"),
        ("    timeout", "    review: [architecure]\n    timeout", "review.0"),
        (CONFIG, "", "policies: is required"),
    ],
)
def test_a_slip_in_the_config_is_named(clean, typed, words):
    with pytest.raises(OperatorError) as problem:
        config_from(CONFIG.replace(clean, typed))
    assert words in str(problem.value)
    assert "\n" not in str(problem.value)


@pytest.mark.parametrize(
    "line", ["export HITL_PORT=9000", " HITL_PORT = 9000 ", 'HITL_PORT=" 9000"', "hitl_port='9000'"]
)
def test_a_setting_reads_the_same_however_it_is_typed(line):
    assert settings_from(ENV.replace("HITL_PORT=9000", line)) == settings_from(ENV)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("HITL_PROT=1", "line 4: unknown setting 'HITL_PROT'; did you mean 'HITL_PORT'?"),
        ("SLACK_SIGNIN_SECRET=s", "did you mean 'SLACK_SIGNING_SECRET'"),
        ("HITL_HOST: 0.0.0.0", "line 4: cannot be read"),
        ("\nHITL_HOST", "line 5: cannot be read"),
        ("HITL_PORT=9001", "set twice"),
        ("SLACK_SIGNING_SECRET=“abc”", "curly quotes"),
        ("HITL_SLACK_API_URL=http://127.0.0.1:1", "HITL_SLACK_API_URL: must"),
    ],
)
def test_a_slip_in_the_env_file_is_named(line, words):
    with pytest.raises(OperatorError) as problem:
        settings_from(ENV + line)
    assert words in str(problem.value)


@pytest.mark.parametrize("quote", ["'", '"'])
def test_quotes_that_docker_passes_on_are_read_as_in_the_file(monkeypatch, quote):
    values = {
        "SLACK_BOT_TOKEN": "xoxb-1",
        "SLACK_SIGNING_SECRET": "8f742231b10e",
        "HITL_PORT": "9000",
        "HITL_DATABASE_URL": "postgresql://db/hitl",
        "HITL_SMTP_PASSWORD": "two words#1",
        "HITL_SMTP_PORT": "",
        "HITL_TOKEN_FILE": "/run/token",
        "HITL_WEBHOOK_SECRET": "whsec_abc",
    }
    from_the_file = settings_from(
        "".join(f"{name}={quote}{value}{quote}\n" for name, value in values.items())
    )
    Path(".env").unlink()
    for name, value in values.items():
        monkeypatch.setenv(name, f"{quote}{value}{quote}")
    assert load_settings() == from_the_file
    assert (from_the_file.slack_signing_secret, variable("HITL_WEBHOOK_SECRET")) == (
        "8f742231b10e",
        "whsec_abc",
    )


def test_quotes_that_are_part_of_a_value_are_kept(monkeypatch):
    monkeypatch.setenv("HITL_SMTP_FROM", '"Approvals, EU" <hitl@example.com>')
    monkeypatch.setenv("HITL_SMTP_PASSWORD", "'tis-secret")
    settings = load_settings()
    assert settings.hitl_smtp_from == '"Approvals, EU" <hitl@example.com>'
    assert settings.hitl_smtp_password == "'tis-secret"


@pytest.mark.parametrize("secret", ["8f7422 # from Slack", '"8f7422', "“8f7422”", "xapp-8f7422"])
def test_a_signing_secret_that_cannot_be_right_is_named_and_not_shown(monkeypatch, secret):
    monkeypatch.setenv("SLACK_SIGNING_SECRET", secret)
    with pytest.raises(OperatorError, match=r"^SLACK_SIGNING_SECRET") as problem:
        load_settings()
    assert "8f7422" not in str(problem.value)


def test_a_token_in_the_wrong_place_is_named_and_not_shown():
    with pytest.raises(OperatorError, match=r"SLACK_BOT_TOKEN: must .* xoxb-") as problem:
        settings_from("SLACK_BOT_TOKEN=xapp-short")
    assert "xapp-short" not in str(problem.value)


def test_the_manifest_in_deploy_is_the_one_that_init_links_to():
    assert json.loads((ROOT / "deploy" / "slack-manifest.json").read_text()) == manifest()
    assert (
        json.dumps(manifest("https://hitl.example.com/")).count("https://hitl.example.com/slack/events") == 3
    )

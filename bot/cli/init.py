"""`hitl init`: writes the settings, the config and the first token of a new installation."""

import asyncio
import json
import sys
import time
from collections.abc import Callable
from typing import TypeVar

import click
from dotenv import set_key
from pydantic import ValidationError

from bot.cli.db_session import open_session
from bot.cli.doctor import KEEP_FILES_APART
from bot.config.settings import ENV_FILE, Settings, load_settings
from bot.errors import OperatorError
from bot.slack.client.web_api import SlackApi, SlackError
from bot.slack.directory.lookup import Lookup, Unknown
from bot.slack.manifest import create_link
from engine.config.policy import Policy, one_person
from engine.validation import explain
from storage import tokens

T = TypeVar("T")

_STEPS = """1. Open this link, pick your workspace and create the app:

{link}

2. Under Install App, install it and copy the Bot User OAuth Token.
3. Under Basic Information, {credential}.
"""
_INVITE = "4. In the channel for approvals, type /invite @hitl.\n"
_CONFIG = """\
policies:
  default:
    channel: {channel}
    approvers: {approvers}
    remind: 15m
{escalate}
    timeout: {{after: 1h, action: pause}}
"""
_ESCALATE = "    escalate:\n      - {{after: 30m, to: {leads}}}"
_NO_LEAD = "    # escalate: [{after: 30m, to: [lead@example.com]}]"


_CODING_CONFIG = """\
policies:
  default:
    # With no channel, cards come by DM.
    approvers: {approvers}
    # The agent works for you, so you may approve what it asks in your name.
    self_approval: true
    thread_per_run: true
    remind: 5m
    rules:
      - {{preset: read_only, then: allow}}
      - {{preset: edit_workspace, then: allow}}
      # With edits allowed too, a test command lets the agent run code of its own.
{tests}
    grants: {{max: 8h}}
"""
_TESTS = "      - {{name: tests, command: {commands}, then: allow}}"
_NO_TESTS = '      # - {name: tests, command: ["pytest *"], then: allow}'
_OFFER = """1. A team, with cards in a channel
2. One developer with a coding agent, with cards by DM
Who is this for"""


def wants_coding_agent() -> bool:
    """It asks only at a terminal, so that a script's piped answers keep their order."""
    return sys.stdin.isatty() and click.prompt(_OFFER, "1", type=click.Choice(["1", "2"]), err=True) == "2"


def set_up(public_url: str | None, channel: str | None, approvers: str | None, lead: str | None) -> str:
    """Asks for what it was not given, writes the files, and returns a first token."""
    settings, secrets = _connect(public_url, _INVITE)
    channel = _ask("Channel", channel, lambda text: str(_policy(channel=text).channel), default="#approvals")
    people = _ask("Approvers (emails, member ids or @groups, with commas between)", approvers, _people)
    leads = _ask(
        "Team lead, who gets a DM after 30 minutes (or nobody)",
        lead,
        lambda text: _people(text) if text else [],
        "",
    )
    escalate = _ESCALATE.format(leads=_yaml(leads)) if leads else _NO_LEAD
    config = _CONFIG.format(channel=_yaml(channel), approvers=_yaml(people), escalate=escalate)
    _write(settings, secrets, config)
    with open_session(writes=True) as session:
        return tokens.create(session, "first", time.time())


def set_up_coding_agent(public_url: str | None, email: str | None, tests: str | None) -> None:
    """It makes no token, as the agent's belongs in a file and not in a shell that the agent inherits."""
    settings, secrets = _connect(public_url)
    person = _ask("Your email in Slack", email, lambda text: asyncio.run(_member(text, secrets)))
    commands = _ask(
        "Test commands to allow, such as `pytest, npm test` (or none)", tests, _command_patterns, default=""
    )
    rule = _TESTS.format(commands=_yaml(commands)) if commands else _NO_TESTS
    _write(settings, secrets, _CODING_CONFIG.format(approvers=_yaml([person]), tests=rule))


def _connect(public_url: str | None, last_step: str = "") -> tuple[Settings, dict[str, str]]:
    """Has the Slack app created, and returns the settings and the app's secrets."""
    settings = load_settings()
    if settings.hitl_config.exists():
        raise OperatorError(
            f"{settings.hitl_config} exists, so nothing was changed; edit it, and check with `hitl doctor`"
        )
    credential_setting, label = (
        ("slack_signing_secret", "Signing Secret") if public_url else ("slack_app_token", "App-level token")
    )
    credential = "copy the Signing Secret" if public_url else "make an app-level token with connections:write"
    click.echo(_STEPS.format(link=create_link(public_url), credential=credential) + last_step, err=True)

    secrets: dict[str, str] = {}
    for name, prompt in (("slack_bot_token", "Bot User OAuth Token"), (credential_setting, label)):

        def check(value: str, name: str = name) -> str:
            asyncio.run(_check_with_slack(load_settings(**secrets, **{name: value}), name))
            return value

        secrets[name] = _ask(prompt, getattr(settings, name) or None, check, hidden=True)
    return settings, secrets


def _write(settings: Settings, secrets: dict[str, str], config: str) -> None:
    """The config goes last, so that `hitl init` can be run again if the database cannot be created."""
    settings.hitl_config.parent.mkdir(parents=True, exist_ok=True)
    ENV_FILE.touch(mode=0o600)
    ENV_FILE.chmod(0o600)
    for name, value in secrets.items():
        set_key(ENV_FILE, name.upper(), value, quote_mode="never")
    with open_session(writes=True, create=True):
        pass
    settings.hitl_config.write_text(config, encoding="utf-8")
    click.echo(f"\nWrote {ENV_FILE} and {settings.hitl_config}.\n{KEEP_FILES_APART}", err=True)


def _ask(
    prompt: str,
    given: str | None,
    check: Callable[[str], T],
    default: str | None = None,
    hidden: bool = False,
) -> T:
    """Prompts for a value unless it is given. An invalid one is asked for again, only at a terminal."""
    while True:
        if given is None:
            hide = hidden and sys.stdin.isatty()
            given = click.prompt(prompt, default, hide_input=hide, show_default=bool(default), err=True)
        try:
            return check(given.strip())
        except OperatorError as problem:
            if not sys.stdin.isatty():
                raise
            click.echo(problem, err=True)
            given = None


async def _check_with_slack(settings: Settings, name: str) -> None:
    async with SlackApi(settings) as slack_api:
        if name == "slack_bot_token":
            await slack_api.identify()
        elif name == "slack_app_token":
            await slack_api.socket_url()


async def _member(text: str, secrets: dict[str, str]) -> str:
    """With one approver, a mistyped address would leave nobody to ask."""
    try:
        person = one_person(text)
        async with SlackApi(load_settings(**secrets)) as slack_api:
            await Lookup(slack_api, slack_api.identity).person(person)
    except (ValueError, Unknown) as problem:
        raise OperatorError(str(problem)) from None
    except SlackError as failure:
        raise OperatorError(f"Slack would not look up {text} ({failure})") from None
    return person


def _command_patterns(text: str) -> list[str]:
    """Each command may be followed by further arguments."""
    commands = [" ".join(each.split()).removesuffix(" *") for each in text.split(",")]
    patterns = [f"{each} *" for each in dict.fromkeys(commands) if each and each.lower() != "none"]
    if patterns:
        _policy(rules=[{"name": "tests", "command": patterns, "then": "allow"}])
    return patterns


def _policy(**given: object) -> Policy:
    try:
        return Policy.model_validate({"channel": "#any", "approvers": "channel", **given})
    except ValidationError as error:
        raise OperatorError(explain(error)) from None


def _people(text: str) -> list[str]:
    return list(_policy(approvers=text.replace(",", " ").split()).approvers)


def _yaml(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)

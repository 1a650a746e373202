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
from bot.slack.client.web_api import SlackApi
from bot.slack.manifest import create_link
from engine.config.policy import Policy
from engine.validation import explain
from storage import tokens

T = TypeVar("T")

_STEPS = """1. Open this link, pick your workspace and create the app:

{link}

2. Under Install App, install it and copy the Bot User OAuth Token.
3. Under Basic Information, {credential}.
4. In the channel for approvals, type /invite @hitl.
"""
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


def set_up(public_url: str | None, channel: str | None, approvers: str | None, lead: str | None) -> str:
    """Asks for what it was not given, writes the files, and returns a first token."""
    settings = load_settings()
    if settings.hitl_config.exists():
        raise OperatorError(
            f"{settings.hitl_config} exists, so nothing was changed; edit it, and check with `hitl doctor`"
        )
    credential_setting, label = (
        ("slack_signing_secret", "Signing Secret") if public_url else ("slack_app_token", "App-level token")
    )
    credential = "copy the Signing Secret" if public_url else "make an app-level token with connections:write"
    click.echo(_STEPS.format(link=create_link(public_url), credential=credential), err=True)

    secrets: dict[str, str] = {}
    for name, prompt in (("slack_bot_token", "Bot User OAuth Token"), (credential_setting, label)):

        def check(value: str, name: str = name) -> str:
            asyncio.run(_check_with_slack(load_settings(**secrets, **{name: value}), name))
            return value

        secrets[name] = _ask(prompt, getattr(settings, name) or None, check, hidden=True)
    channel = _ask("Channel", channel, lambda text: str(_policy(channel=text).channel), default="#approvals")
    people = _ask("Approvers (emails, member ids or @groups, with commas between)", approvers, _people)
    leads = _ask(
        "Team lead, who gets a DM after 30 minutes (or nobody)",
        lead,
        lambda text: _people(text) if text else [],
        "",
    )

    settings.hitl_config.parent.mkdir(parents=True, exist_ok=True)
    ENV_FILE.touch(mode=0o600)
    ENV_FILE.chmod(0o600)
    for name, value in secrets.items():
        set_key(ENV_FILE, name.upper(), value, quote_mode="never")
    with open_session(writes=True, create=True) as session:
        token = tokens.create(session, "first", time.time())
    escalate = _ESCALATE.format(leads=_yaml(leads)) if leads else _NO_LEAD
    config = _CONFIG.format(channel=_yaml(channel), approvers=_yaml(people), escalate=escalate)
    settings.hitl_config.write_text(config, encoding="utf-8")
    click.echo(f"\nWrote {ENV_FILE} and {settings.hitl_config}.\n{KEEP_FILES_APART}", err=True)
    return token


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


def _policy(**given: object) -> Policy:
    try:
        return Policy.model_validate({"channel": "#any", "approvers": "channel", **given})
    except ValidationError as error:
        raise OperatorError(explain(error)) from None


def _people(text: str) -> list[str]:
    return list(_policy(approvers=text.replace(",", " ").split()).approvers)


def _yaml(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)

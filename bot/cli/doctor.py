"""Finds what would keep a request from reaching people, and says how to put it right."""

import asyncio
import json
import stat
import sys
import time
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass
from typing import Literal

from blocks.samples import samples
from bot.cli.policy import hours, stages
from bot.config.loader import load_config
from bot.config.settings import ENV_FILE, Settings
from bot.errors import OperatorError
from bot.notifications.config_checks import check_notifications
from bot.slack.client.web_api import Identity, SlackApi, SlackError
from bot.slack.directory.lookup import Lookup, Unknown
from bot.slack.manifest import OPTIONAL_SCOPE, SCOPES
from engine.config.aliases import NOBODY
from engine.config.policy import Policy, too_many_for_dms
from storage import DatabaseError
from storage.db.database import sqlite_path
from storage.db.health_check import probe

KEEP_FILES_APART = (
    "Whoever can read the server's files (.env, the database) can mint tokens and approve anything. "
    "Keep them out of every agent's reach: run the server as another user, or on another machine."
)


@dataclass(frozen=True)
class Finding:
    level: Literal["ok", "warning", "error"]
    text: str


async def examine(settings: Settings) -> AsyncIterator[Finding]:
    for finding in await asyncio.to_thread(list, _check_storage(settings.hitl_database_url)):
        yield finding
    policies: dict[str, Policy] = {}
    auditors: tuple[str, ...] = ()
    aliases: dict[str, str] = {}
    anchor = None
    try:
        config = load_config(settings.hitl_config)
        policies, auditors, anchor = config.policies, config.auditors, config.audit.anchor
        aliases = config.aliases
        yield Finding("ok", f"{settings.hitl_config} is valid")
        if not config.enabled:
            yield Finding("warning", "`enabled: false` approves every request without asking; remove it")
        async for level, text in check_notifications(config, settings):
            yield Finding(level, text)
    except OperatorError as error:
        for each in error.problems:
            yield Finding("error", each)
    async with SlackApi(settings) as slack_api:
        try:
            settings.require_slack()
            identity = await slack_api.identify()
        except OperatorError as problem:
            yield Finding("error", str(problem))
            return
        yield Finding("ok", f"SLACK_BOT_TOKEN works in the workspace {identity.team}")
        yield await _check_transport(settings, slack_api)
        yield _check_scopes(identity)
        async for finding in _check_sample_payloads(slack_api, identity):
            yield finding
        lookup = Lookup(slack_api, identity)
        for name, policy in policies.items():
            async for finding in _check_policy(policy, slack_api, lookup):
                yield Finding(finding.level, f"policy {name}: {finding.text}")
        if anchor:
            for finding in (await _check_channel(anchor, slack_api, lookup))[0]:
                yield Finding(finding.level, f"audit.anchor: {finding.text}")
        for name in auditors:
            try:
                await lookup.people(name, None)
            except (Unknown, SlackError) as problem:
                yield Finding("error", f"auditors: {problem}")
        async for finding in _check_aliases(aliases, lookup):
            yield finding


async def _check_aliases(aliases: dict[str, str], lookup: Lookup) -> AsyncIterator[Finding]:
    for alias, person in aliases.items():
        try:
            if person != NOBODY:
                await lookup.person(person)
        except Unknown as unknown:
            yield Finding("error", f"alias {alias}: {unknown}")
        except SlackError as failure:
            yield Finding("warning", f"the aliases from {alias} on could not be checked ({failure})")
            return


def _check_storage(url: str) -> Iterator[Finding]:
    database = None
    try:
        database = sqlite_path(url)
        yield Finding("ok", probe(url))
    except DatabaseError as problem:
        yield Finding("error", str(problem))
    for path in filter(None, (ENV_FILE, database)):
        if sys.platform != "win32" and path.is_file() and path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO):
            yield Finding("warning", f"other users can read {path}; run `chmod 600 {path}`")


async def _check_transport(settings: Settings, slack_api: SlackApi) -> Finding:
    if not settings.slack_app_token:
        return Finding(
            "warning", "HTTP mode: the signing secret and the public URL cannot be checked from here"
        )
    try:
        await slack_api.socket_url()
    except OperatorError as problem:
        return Finding("error", str(problem))
    return Finding("ok", "SLACK_APP_TOKEN can open a socket")


async def _check_sample_payloads(slack_api: SlackApi, identity: Identity) -> AsyncIterator[Finding]:
    refused = False
    for name, argument, payload in samples(identity.user_id, identity.url, time.time()):
        try:
            await slack_api.call("blocks.validate", **{argument: json.dumps(payload)})
        except SlackError as failure:
            if failure.error not in ("invalid_blocks", "invalid_message", "invalid_view"):
                yield Finding("warning", f"Slack would not check the cards and forms ({failure})")
                return
            refused = True
            yield Finding("error", f"Slack refuses {name} ({failure}); this is a fault in hitl, so report it")
    if not refused:
        yield Finding("ok", "Slack accepts a sample of each card, form and view")


def _check_scopes(identity: Identity) -> Finding:
    if identity.scopes is None:
        return Finding("warning", "Slack did not list the app's scopes; compare them with `hitl manifest`")
    if SCOPES.keys() - identity.scopes == {OPTIONAL_SCOPE}:
        return Finding(
            "warning",
            f"missing scope: {OPTIONAL_SCOPE}, so cards link to the dashboard for their attachments; "
            "add it under OAuth & Permissions, and reinstall",
        )
    if missing := [f"{scope} (to {use})" for scope, use in SCOPES.items() if scope not in identity.scopes]:
        return Finding(
            "error",
            f"missing scopes: {', '.join(missing)}; add them under OAuth & Permissions, and reinstall",
        )
    return Finding("ok", "the app has every scope that it needs")


async def _check_channel(
    name: str, slack_api: SlackApi, lookup: Lookup
) -> tuple[list[Finding], str | None, frozenset[str] | None]:
    """Checks a channel. Returns the findings, and its id and members if they could be looked up."""
    findings, channel, members = [], None, None
    try:
        channel = await lookup.channel(name)
        about = (await slack_api.call("conversations.info", channel=channel))["channel"]
        if about.get("is_archived"):
            findings.append(Finding("error", f"{name} is archived; choose another channel"))
        elif not about.get("is_member"):
            findings.append(Finding("error", f"the bot is not in {name}; type `/invite @hitl` there"))
        else:
            members = await lookup.members(channel)
            findings.append(Finding("ok", f"the bot is in {name}"))
        if about.get("is_ext_shared"):
            findings.append(Finding("warning", f"people outside the workspace can read the cards in {name}"))
    except Unknown as unknown:
        findings.append(Finding("error", str(unknown)))
    except SlackError as failure:
        findings.append(
            Finding("error", f"cannot see {name} ({failure}); check it, and `/invite @hitl` there")
        )
    return findings, channel, members


async def _check_policy(policy: Policy, slack_api: SlackApi, lookup: Lookup) -> AsyncIterator[Finding]:
    findings, channel, members = [Finding("ok", "it has no channel, so cards go by DM")], None, None
    if policy.channel:
        findings, channel, members = await _check_channel(policy.channel, slack_api, lookup)
    for finding in findings:
        yield finding

    approvers: set[str] = set()
    behind: dict[str, frozenset[str]] = {}
    leads = [name for step in policy.escalate for name in step.to]
    for role, name in [
        *(("approver", name) for name in policy.people),
        *(("delegate", name) for name in policy.delegates),
        *(("lead", name) for name in leads),
    ]:
        try:
            found = await lookup.people(name, channel)
        except Unknown as unknown:
            yield Finding("error", f"{role} {unknown}")
            continue
        except SlackError as failure:
            yield Finding("error", f"cannot look up the {role} {name} ({failure}); name people by member id")
            continue
        if people := found.people:
            who = ", ".join(sorted(people)) if len(people) < 6 else f"{len(people)} people"
            caveat = "" if found.is_exact else ", less any guests and bots"
            yield Finding("ok", f"{role} {name} is {who}{caveat}")
        else:
            yield Finding("error", f"{role} {name} has no full members; name guests and bots one by one")
        if role == "approver":
            approvers.update(people)
            behind[name] = people
    if problem := stages.why_never_met(policy, behind):
        yield Finding("error", f"it {problem}; add people")
    if policy.hours:
        yield Finding("ok", hours.in_words(policy, time.time()))
    for warning in (*stages.idle_settings(policy), *hours.missing_holidays(policy, time.time())):
        yield Finding("warning", warning)
    if not policy.stages and len(approvers) < policy.quorum:
        yield Finding(
            "error", f"{len(approvers)} approvers cannot make a quorum of {policy.quorum}; add some"
        )
    if policy.channel is None and (problem := too_many_for_dms(len(approvers))):
        yield Finding("error", f"it {problem}")
    if members is not None and (absent := sorted(approvers - members)):
        yield Finding(
            "warning", f"{', '.join(absent[:10])} will not see cards in {policy.channel}; invite them"
        )
    # One person who is asked by DM usually has nobody to escalate to.
    if not leads and (policy.channel or len(approvers) > 1):
        yield Finding(
            "warning", "no team lead is set; add `escalate: [{after: 30m, to: [lead@example.com]}]`"
        )

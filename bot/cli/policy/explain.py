"""What one action would get, and why."""

import json
import shlex
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from blocks.viewmodel.details.summary import summary_of
from bot.api.requests.schemas import AskBody
from bot.cli.policy import hours, stages
from bot.errors import OperatorError
from bot.replay.dry_run import dry_run
from engine.config.aliases import resolve_alias
from engine.config.policy import Policy
from engine.config.root import Config
from engine.config.rules import Rule
from engine.content.tools import SHELL_TOOLS
from engine.errors import Refusal
from engine.permissions import Actor
from engine.requests.admission import Admission, Verdict
from engine.requests.commands import CreateRequest
from engine.requests.model import Source
from engine.risk.triggers import fired
from engine.rules.action import Action
from engine.rules.conditions import Undecidable
from engine.rules.matching import Match, match_rules
from engine.validation import explain
from hitl._workspace.describe import project_root, workspace_of
from hitl.shared.durations import format_duration
from hitl.shared.masking import Masker, mask
from hitl.shared.safe_text import one_line


def request_for(
    config: Config,
    policy: str,
    tool: str,
    args: dict[str, Any] | None,
    facts: dict[str, Any] | None,
    caller: str,
    requested_by: str | None,
    workspace: str | None,
    plan: str | None = None,
) -> CreateRequest:
    """The request that the hook would send from `workspace`, or else from the working directory."""
    args, facts, cwd = args or {}, facts or {}, str(Path(workspace or ".").resolve())
    if tool in SHELL_TOOLS and isinstance(command := args.get("command"), str) and command.strip():
        facts = {"commands": [command], **facts}
    sent = {"title": "Explain", "policy": policy, "tool": tool, "args": args, "facts": facts}
    if plan is not None:
        sent |= {"details": plan, "details_format": "terraform"}
    described = workspace_of(tool, args, cwd, cwd if workspace else project_root(cwd) or cwd)
    try:
        body = AskBody.model_validate({**sent, "requested_by": requested_by, "workspace": described})
        return body.command(Actor("caller", caller, "cli"), resolve_alias(body.requested_by, config.aliases))
    except ValidationError as error:
        raise OperatorError(explain(error)) from None
    except Refusal as refusal:
        raise OperatorError(refusal.message) from None


def explanation(config: Config, command: CreateRequest) -> Iterator[str]:
    assert command.facts is not None
    name = command.content.policy
    content = replace(command.content, triggers=tuple(fired(command.facts, config.policies[name])))
    action, admission = (
        Action.of(content),
        dry_run(config, replace(command, content=content), time.time(), {}),
    )

    yield f"Action: {action.tool} {json.dumps(Masker().value(action.args), ensure_ascii=False)}"
    yield from (f"{part.label}: {part.text}" for part in summary_of(content).parts[:1])
    if action.workspace:
        yield f"Workspace: {action.workspace.root}"
    yield from (f"Trigger: {one_line(mask(each.reason))}" for each in content.triggers)
    yield from _parts(action, admission)
    for policy in _route(action, name, config):
        rules = [each for each in config.policies[policy].rules if policy == name or each.then != "allow"]
        yield ""
        if policy == name:
            yield f"Rules of {policy}:" if rules else f"The policy {policy} has no rules."
        else:
            yield f"Routed to {policy}, " + (
                "whose deny and ask rules apply too:" if rules else "which has no deny or ask rules."
            )
        width = max((len(each.name) for each in rules), default=0)
        for rule in rules:
            result = one_line(mask(_result(rule, action, config.policies[policy])))
            yield f"  {rule.name:<{width}}  {rule.then:<5}  {result}"
    yield ""
    yield from _verdict(admission, action, name, config)


def _route(action: Action, name: str, config: Config) -> list[str]:
    """The policies whose rules are read, in order."""
    route = [name]
    while True:
        matches = match_rules(action, route[-1], {route[-1]: config.policies[route[-1]]})
        if matches.deny or matches.routed_to is None or matches.routed_to in route:
            return route
        route.append(matches.routed_to)


def _parts(action: Action, admission: Admission) -> Iterator[str]:
    if action.tool not in SHELL_TOOLS:
        return
    yield ""
    if not action.shell_parts:
        yield "No pattern or preset can allow this: it may write a file, or is not fully understood."
        return
    yield "Parts, each of which needs an allow rule:"
    # Apart from the rest of its command, a secret might not be recognised.
    has_a_secret = mask(action.args["command"]) != action.args["command"]
    for number, part in enumerate(action.shell_parts):
        texts = [each.text for each in part.command.words]
        words = one_line(mask(" ".join([*texts[:1], "…"]) if has_a_secret else shlex.join(texts)))
        rules = [each.rule.name for each in admission.matches.allows if number in each.parts]
        yield f"  {number + 1}. {words}  ({', '.join(rules) or 'none'})"


def _result(rule: Rule, action: Action, policy: Policy) -> str:
    alone = match_rules(action, "", {"": policy.model_copy(update={"rules": (rule,)})})
    match = next(filter(None, (alone.deny, alone.ask, *alone.allows, *alone.logged)), None)
    if match is None:
        return _why_an_allow_rule_missed(rule, action) if rule.then == "allow" else "not matched"
    return _how_it_matched(match, action) + (
        "; it is log_only, so it decides nothing" if rule.log_only else ""
    )


def _how_it_matched(match: Match, action: Action) -> str:
    if match.error:
        return f"error, so people are asked: {match.error}"
    words = "matched"
    if match.parts and match.parts != action.parts:
        numbers = ", ".join(str(number + 1) for number in sorted(match.parts))
        words += f" only {'parts' if len(match.parts) > 1 else 'part'} {numbers}"
    if limit := match.rule.limit:
        words += (
            f"; needs {match.amount:,.15g} of its limit of {limit.max:,.15g} per {format_duration(limit.per)}"
        )
    return words


def _why_an_allow_rule_missed(rule: Rule, action: Action) -> str:
    conditions = rule.conditions
    if conditions.allowed_parts(action):
        return "error, so not matched: its limit's sum fails, or is negative"
    if replace(conditions, when=None).allowed_parts(action):
        try:
            replace(conditions, patterns=(), preset=None).apply_to(action)
        except Undecidable as error:
            return f"error, so not matched: {error}"
        return "not matched: its `when` is false"
    return "not matched"


def _verdict(admission: Admission, action: Action, named: str, config: Config) -> Iterator[str]:
    source = admission.source
    if admission.verdict != Verdict.ASK:
        by = ", ".join(Source.RULE + each.rule.name for each in admission.allowed_by) or source
        yield f"Verdict: {admission.verdict} ({by}). {one_line(admission.reason)}"
        if any(each.rule.limit for each in admission.allowed_by):
            yield "That holds while the limit has room; the running total was taken as 0."
        return
    name = admission.policy or named
    policy = config.policies[name]
    why = source
    if not admission.matches.ask:
        is_covered = admission.matches.cover(action.parts, {}).is_whole
        why = "the caller's facts call for a person" if is_covered else "no rule decides it"
    where = f"in {policy.channel}" if policy.channel else "by DM"
    yield f"Verdict: ask ({why}). The policy {name} needs {stages.in_words(policy)}, {where}."
    if policy.hours:
        yield f"Timers: {hours.in_words(policy, time.time())}."

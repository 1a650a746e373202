"""Gathers the approvals that could justify a rule, in groups of calls that one narrow rule would cover."""

import json
import re
import shlex
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from engine.config.policy import Policy
from engine.content.model import Content
from engine.content.tools import PATH_ARGS, SHELL_TOOLS
from engine.grants import prefixes
from engine.hours.calendar import DAY
from engine.insights.waits import Waits
from engine.requests.model import Request, Source
from engine.rules.action import Action
from engine.rules.matching import Matches, match_rules
from hitl.shared.constants import Status

MIN_APPROVALS = 10
# Nine in ten of the approvals must have come within this time.
QUICK_SECONDS = 30
# A command is listed in a rule only if it was itself approved this often.
MIN_PER_COMMAND = 3
MAX_GROUPS = 10_000
_MAX_COMMANDS = 30
_MAX_CHARACTERS = 600
_PLAIN_TOOL = re.compile(r"[\w.:/@-]+", re.ASCII)
# Any other number may name a thing, such as a customer or a pull request, and a range of those means nothing.
_QUANTITY = re.compile(
    r"(?:amount|total|price|cost|cents|usd|eur|quantity|qty|count|size|bytes|limit|percent|replicas"
    r"|seconds|minutes|hours|days|timeout)"
)
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|[^_-]")
_SPECIAL_TOOLS = frozenset(map(str.lower, (*SHELL_TOOLS, *PATH_ARGS)))


class Shape(NamedTuple):
    """What the calls of a group have in common."""

    policy: str
    caller: str
    tool: str
    # A JSON object of the arguments that are the same in every call.
    fixed: str
    # The names of the arguments that are numbers, and may differ.
    numbers: tuple[str, ...] = ()
    # For a shell tool: the words that name the job.
    job: str = ""
    is_known_job: bool = False


@dataclass
class Group:
    waits: Waits = field(default_factory=Waits)
    ranges: dict[str, tuple[float, float]] = field(default_factory=dict)
    commands: Counter[str] = field(default_factory=Counter)
    # A hash of the first call's details and facts. If they differ, people judged what a rule cannot see.
    details: int = 0
    details_differ: bool = False
    busiest_day: int = 0
    _day: int = 0
    _on_that_day: int = 0

    def count_on(self, day: int) -> None:
        self._on_that_day = self._on_that_day + 1 if day == self._day else 1
        self._day, self.busiest_day = day, max(self.busiest_day, self._on_that_day)


class Evidence:
    def __init__(self, policies: Mapping[str, Policy]) -> None:
        self._policies = policies
        self._groups: dict[Shape, Group] = {}

    def add(self, request: Request, content: Content) -> None:
        if not (request.outcome and _is_plain_approval(request, content, self._policies.get(content.policy))):
            return
        action = Action.of(content)
        if len(str(action.args.get("command", ""))) > _MAX_CHARACTERS:
            return
        matches = match_rules(action, content.policy, self._policies)
        if caution_in(matches) or matches.cover(action.parts, {}).is_whole:
            return
        shape, command = _shape_of(content, action, matches)
        if shape is None or len(shape.fixed) > _MAX_CHARACTERS:
            return
        group = self._groups.get(shape) or self._new_group(shape, content)
        group.waits.add(request.outcome.at - request.created_at)
        group.count_on(int(request.created_at // DAY))
        # A known job, such as a test run, is the same job whatever is said about it.
        group.details_differ |= group.details != _hash_of_details(content) and not shape.is_known_job
        if command and (command in group.commands or len(group.commands) < _MAX_COMMANDS):
            group.commands[command] += 1
        for name in shape.numbers:
            value = action.args[name]
            low, high = group.ranges.get(name, (value, value))
            group.ranges[name] = min(low, value), max(high, value)

    def sufficient(self) -> Iterator[tuple[Shape, Group]]:
        """The largest groups come first."""
        for shape, group in self._by_size():
            group.commands = Counter({k: n for k, n in group.commands.items() if n >= MIN_PER_COMMAND})
            approvals = group.commands.total() if shape.job else len(group.waits)
            is_quick = (group.waits.percentile(90) or 0) <= QUICK_SECONDS
            if approvals >= MIN_APPROVALS and is_quick and not group.details_differ:
                yield shape, group

    def _new_group(self, shape: Shape, content: Content) -> Group:
        if len(self._groups) >= MAX_GROUPS:
            # Most calls never come again. Forgetting some can only make a rule narrower, or miss one.
            self._groups = dict(self._by_size()[: MAX_GROUPS // 2])
        return self._groups.setdefault(shape, Group(details=_hash_of_details(content)))

    def _by_size(self) -> list[tuple[Shape, Group]]:
        return sorted(self._groups.items(), key=lambda each: -len(each[1].waits))


def caution_about(request: Request) -> str | None:
    """Why a request, however it ended, shows that its action needs people."""
    reasons = {
        "refused by a rule or a grant": request.decided_by_rule and request.status != Status.APPROVED,
        "edited": request.edits.edited_by,
        "questioned": request.last_question or request.feedback,
        "paused by a person": request.paused_by,
        "asked in stages, or of several people": request.approvals.stages or request.approvals.needed > 1,
        "sent to people by a rule": request.routing,
        "sent to people by a limit": request.past_limit_of,
        "flagged by a trigger": request.triggers,
    }
    return next((reason for reason, applies in reasons.items() if applies), None)


def caution_in(matches: Matches) -> str | None:
    """Why the rules that are written now want people for an action."""
    if matches.deny or matches.ask or any(each.rule.then != "allow" for each in matches.logged):
        return "matched by a deny or ask rule"
    if any(each.rule.limit for each in matches.allows):
        return "matched by a rule with a limit"
    return None


def _is_plain_approval(request: Request, content: Content, policy: Policy | None) -> bool:
    if policy is None or policy.stages or policy.quorum > 1 or policy.require_reason:
        return False
    is_approved = (
        request.status == Status.APPROVED and request.outcome and request.outcome.source == Source.PERSON
    )
    # A rule sees neither a plan, a diff nor a file, and fills in no form.
    has_more_to_judge = content.details_format or content.attachments or content.form or content.revises
    return bool(is_approved and content.tool) and not (
        has_more_to_judge or request.doubted or request.approvals.needs_reveal or caution_about(request)
    )


def _shape_of(content: Content, action: Action, matches: Matches) -> tuple[Shape | None, str]:
    """With it comes the pattern of the command, for a shell tool."""
    who = content.policy, content.caller, action.tool
    if action.shell_parts:
        return _shell_shape(who, action, matches)
    if not (action.args and _PLAIN_TOOL.fullmatch(action.tool)) or action.tool.lower() in _SPECIAL_TOOLS:
        return None, ""
    numbers = tuple(sorted(name for name, value in action.args.items() if _is_quantity(name, value)))
    fixed = {name: value for name, value in action.args.items() if name not in numbers}
    return Shape(*who, json.dumps(fixed, sort_keys=True), numbers), ""


def _shell_shape(who: tuple[str, str, str], action: Action, matches: Matches) -> tuple[Shape | None, str]:
    parts = action.shell_parts
    # Only the first part is sure to run in the caller's folder, with nothing piped into it.
    if matches.cover(action.parts, {}).uncovered != {0} or action.args.get("files"):
        return None, ""
    command = parts[0].command
    if command.assignments or parts[0].inputs or not command.words or command.program == "cd":
        return None, ""
    if not all(word.literal for word in command.words):
        return None, ""
    pattern = shlex.join(word.text for word in command.words)
    fixed = {name: value for name, value in action.args.items() if name == "directory"}
    if (prefix := prefixes.prefix_to_allow(command)) and prefixes.keeps_to_the_job(prefix, parts[0]):
        return Shape(*who, json.dumps(fixed), job=" ".join(prefix), is_known_job=True), pattern
    if len(parts) > 1:
        return None, ""
    # An unknown program may run whatever is piped into it, so the whole command line must be the same.
    return Shape(*who, json.dumps(fixed | {"command": action.args["command"]}), job=command.program), pattern


def _is_quantity(name: str, value: Any) -> bool:
    last_word = "".join(_WORD.findall(name)[-1:]).lower()
    return type(value) in (int, float) and abs(value) < 2**53 and bool(_QUANTITY.fullmatch(last_word))


def _hash_of_details(content: Content) -> int:
    return hash((content.details, json.dumps(content.facts, sort_keys=True)))

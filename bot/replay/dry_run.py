"""The server's own admission, run without a server."""

from collections.abc import Mapping

from engine.config.root import Config
from engine.context import Context
from engine.permissions import Roster
from engine.requests.admission import Admission, History, admit
from engine.requests.commands import CreateRequest
from engine.rules.action import Action
from engine.rules.matching import match_rules

_NOBODY = Roster()


def dry_run(
    config: Config, command: CreateRequest, now: float, totals: Mapping[tuple[str, str], float]
) -> Admission:
    """As if nobody had objected to the action before, and no grant covered it."""
    content, policies = command.content, config.policies
    context = Context(now, policies[content.policy], _NOBODY, enabled=config.enabled, policies=policies)
    matches = match_rules(Action.of(content), content.policy, policies)
    return admit(command, History(totals=totals), context, matches)

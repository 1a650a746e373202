"""What deny and ask rules do to a request: which policy it is asked under, also after an edit."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from engine.config.policy import Policy
from engine.content.model import Content
from engine.errors import Refusal
from engine.events import EventType
from engine.permissions import Roster
from engine.requests.approvals import keep_stricter_needs
from engine.requests.card_delivery import post_first_cards, problem_with_approvers
from engine.requests.commands import Rerouted
from engine.requests.model import Request, Routing, Schedule
from engine.requests.runs import run_of
from engine.requests.stages import opening
from engine.requests.transition import Transition
from engine.rules.action import Action
from engine.rules.matching import Match, Matches, match_rules
from hitl.shared.constants import Code, Status

_UNKNOWN = Roster(complete=False)


def routing_of(matches: Matches, named_policy: str) -> Routing | None:
    if matches.ask is None:
        return None
    rule, failed = matches.ask.rule, matches.failed
    error = f"The rule {failed.rule.name} could not be judged: {failed.error}" if failed else None
    return Routing(rule.name, named_policy, rule.reason if rule.then == "ask" else None, error)


def denial_reason(match: Match) -> str:
    return match.rule.reason or f"The rule {match.rule.name} does not allow this."


def logged_rules(matches: Matches) -> dict[str, Any]:
    """For an audit record: what each `log_only` rule would have done."""
    would = {each.rule.name: "ask" if each.error else each.rule.then for each in matches.logged}
    return {"log_only": would} if would else {}


def schedule_of(policy: Policy, needs_a_person: bool) -> Schedule:
    timeout = policy.timeout
    action = "pause" if timeout.action == "approve" and needs_a_person else timeout.action
    escalate = tuple(step.after for step in policy.escalate)
    return Schedule(policy.remind, escalate, timeout.after, action, policy.working_hours)


def apply_rules_to_edit(
    step: Transition, edited: Content, changed: list[str], rosters: Mapping[str, Roster]
) -> Matches:
    """Refuses an edit that a rule denies, and moves the request if a rule now routes it elsewhere.

    An edit never allows a request, nor sends it back to the policy that the caller named.
    """
    request, policies, action = step.request, step.context.policies, Action.of(edited)
    matches = match_rules(action, request.named_policy, policies)
    stays = matches.routed_to in (None, request.named_policy)
    if stays and not matches.deny and request.policy != request.named_policy:
        matches = match_rules(action, request.policy, policies)
    if denied := matches.deny:
        raise _refusal(f"The rule {denied.rule.name} denies this edit. {denied.rule.reason or ''}", changed)
    before = request.routing
    routing = routing_of(matches, request.named_policy)
    if routing is None:
        # The rule that sent it here stays on the card, but an error about the old args does not.
        request.routing = before and replace(before, error=None)
        return matches
    target, moved_from = matches.routed_to, before.moved_from if before else ()
    if target and target != request.policy:
        there = replace(step.context, policy=policies[target], roster=rosters.get(target, _UNKNOWN))
        moved = Transition(replace(request, policy=target), there)
        # The move would end the request as undeliverable, whereas a refusal leaves it open.
        if there.roster.complete and (problem := problem_with_approvers(moved)):
            raise _refusal(f"The rule {routing.rule} would send this elsewhere, but the {problem}.", changed)
        moved_from, request.policy = tuple(dict.fromkeys([*moved_from, request.policy])), target
        step.hint = (
            f"Your edit is saved, and the rule {routing.rule} has sent the request to the {target} policy."
        )
    request.routing = replace(routing, moved_from=moved_from)
    return matches


def _refusal(problem: str, changed: list[str]) -> Refusal:
    return Refusal(Code.INVALID, f"args: {problem.rstrip()}", dict.fromkeys(changed, problem.rstrip()))


def moved_away(request: Request) -> Refusal:
    """For the people of a policy that an edit has moved it from."""
    return Refusal(
        Code.FORBIDDEN,
        f"after an edit, a rule has sent this request to the {request.policy} policy, whose people decide it",
    )


def rerouted(step: Transition, command: Rerouted) -> None:
    """Starts the request again under its new policy. The old cards stay, and show where it stands."""
    request, now, policy = step.request, step.context.now, step.context.policy
    assert policy is not None and request.routing is not None
    request.timers = replace(request.timers.restarted(now), schedule=schedule_of(policy, needs_a_person=True))
    request.assignees = request.escalated_to = ()
    request.run = run_of(request, policy)
    request.status, request.paused_by = Status.PENDING, None
    request.delivery.lost_cards += request.delivery.cards
    request.delivery.cards = ()
    request.delivery.stand_ins, request.delivery.handover = (), None
    # What was still owed to the old policy's channel and people is not sent.
    request.delivery.posting = request.delivery.held = ()
    keep_stricter_needs(request, policy)
    request.approvals.opened = ()
    step.record(
        EventType.ROUTED,
        policy=request.policy,
        previous_policy=command.previous_policy,
        rule=request.routing.rule,
        config_version=step.context.config_version,
    )
    step.redraw()
    opening.follow_votes(step)
    post_first_cards(step)

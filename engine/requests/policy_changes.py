"""Keeping an open request in step with its policy, and with the people now behind the policy's names."""

from dataclasses import replace

from engine.permissions import approvals_needed, possible_deciders
from engine.requests import card_delivery, timeouts
from engine.requests.transition import Transition
from hitl.shared.constants import Status


def tighten(step: Transition) -> None:
    """Stores what a stricter policy asks for, so that it still holds if the policy is loosened again."""
    request, policy = step.request, step.context.policy
    if not (request.is_open and policy):
        return
    needed = approvals_needed(request, policy)
    if needed > request.quorum:
        request.quorum = needed
        step.redraw()
    if request.schedule.action == "approve" and not timeouts.policy_still_approves(request, policy):
        request.schedule = replace(request.schedule, action="pause")
        step.redraw()


def recheck_people(step: Transition) -> None:
    request, policy, roster = step.request, step.context.policy, step.context.roster
    if not (request.is_open and policy):
        return
    if not (request.cards or request.posting):
        card_delivery.post_first_cards(step)
    if not (request.is_open and roster.is_known):
        return
    if request.mentions not in (None, roster.mentions):
        step.redraw()
    request.mentions = roster.mentions

    def is_stranded() -> bool:
        return len(possible_deciders(request, policy, roster)) < approvals_needed(request, policy)

    while is_stranded() and request.escalated < len(request.schedule.escalate):
        timeouts.escalate(step)
    if is_stranded() and request.status == Status.PENDING:
        timeouts.pause_unanswered(step, "too few people are left who may decide")

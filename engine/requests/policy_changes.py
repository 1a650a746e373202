"""Keeping an open request in step with its policy, and with the people now behind the policy's names."""

from dataclasses import replace

from engine.requests import card_delivery, timeouts
from engine.requests.approvals import can_be_met, keep_stricter_needs
from engine.requests.model import Request
from engine.requests.stages import opening
from engine.requests.transition import Transition
from hitl.shared.constants import Status


def tighten(step: Transition) -> None:
    """Stores what a stricter policy asks for, so that it still holds if the policy is loosened again."""
    request, policy = step.request, step.context.policy
    if not (request.is_open and policy):
        return
    if keep_stricter_needs(request, policy):
        step.redraw()
        opening.follow_votes(step)
    if policy.working_hours != request.timers.schedule.hours and _shows_no_deadline(request):
        request.timers.schedule = replace(request.timers.schedule, hours=policy.working_hours)
        step.redraw()
    if request.timers.schedule.action == "approve" and not timeouts.policy_still_approves(request, policy):
        request.timers.schedule = replace(request.timers.schedule, action="pause")
        step.redraw()


def _shows_no_deadline(request: Request) -> bool:
    """Whether it is paused, or all its cards wait for the opening, so that new hours break no promise."""
    state = request.delivery
    is_unsent = not (state.cards or state.lost_cards) and set(state.posting) <= set(state.held)
    return is_unsent or request.status == Status.PAUSED


def recheck_people(step: Transition) -> None:
    request, policy, roster = step.request, step.context.policy, step.context.roster
    if not (request.is_open and policy):
        return
    if not (request.delivery.cards or request.delivery.posting):
        card_delivery.post_first_cards(step)
    if not (request.is_open and roster.is_known):
        return
    if request.delivery.mentions not in (None, roster.mentions):
        step.redraw()
    request.delivery.mentions = roster.mentions
    while not can_be_met(request, policy, roster) and request.timers.escalated < len(
        request.timers.schedule.escalate
    ):
        timeouts.escalate(step)
    if not can_be_met(request, policy, roster) and request.status == Status.PENDING:
        timeouts.pause_unanswered(step, "too few people are left who may decide")

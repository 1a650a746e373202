"""Keeping an open request in step with its policy, and with the people now behind the policy's names."""

from dataclasses import replace

from engine.events import EventType
from engine.requests import card_delivery, timeouts
from engine.requests.approvals import can_be_met, keep_stricter_needs, waits_for_the_absent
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
    escalate_if_too_few(step)


def follow_absences(step: Transition) -> None:
    request, roster, delivery = step.request, step.context.roster, step.request.delivery
    if not ((roster.away or delivery.absent) and request.is_open and roster.is_known):
        return
    # Its first cards come first, or a stand-in's would be taken for them.
    if delivery.mentions is None and not delivery.cards:
        return
    if delivery.absent != roster.absent:
        delivery.absent = roster.absent
        step.redraw()
    card_delivery.send_to_stand_ins(step)
    escalate_if_too_few(step)


def escalate_if_too_few(step: Transition) -> None:
    """If the leads are no help either, it pauses, so that nobody's absence is taken for silence."""
    request, policy, roster = step.request, step.context.policy, step.context.roster
    if not (request.is_open and policy and roster.is_known):
        return

    def why_stuck() -> str | None:
        if not can_be_met(request, policy, roster):
            return "too few people are left who may decide"
        return (
            "the people who could decide are away" if waits_for_the_absent(request, policy, roster) else None
        )

    while (why := why_stuck()) and request.timers.escalated < len(request.timers.schedule.escalate):
        timeouts.escalate(step)
    if why and request.status == Status.PENDING:
        timeouts.pause_unanswered(step, why)
        request.timers.lacks_people = True
    elif not why and request.timers.lacks_people:
        _resume(step)


def _resume(step: Transition) -> None:
    """Those who are back get the whole time. The leads have been called already."""
    request = step.request
    request.timers = replace(request.timers.restarted(step.context.now), escalated=request.timers.escalated)
    request.status = Status.PENDING
    # A request that has once paused is never approved by silence.
    timeouts.doubt(step)
    step.record(EventType.RESUMED)
    step.redraw()
    card_delivery.call_again(step, "resumed")

"""Outside working hours nobody is disturbed. What would have pinged them waits for the opening."""

import copy

from engine.config.policy import USER_ID
from engine.deliveries import CallAtOpening, Delivery, Nudge, PostCard
from engine.events import EventType
from engine.hours.calendar import is_open, next_open
from engine.permissions import SYSTEM, Actor, listed_role
from engine.requests.model import Request
from engine.requests.transition import Transition


def is_after_hours(request: Request, at: float) -> bool:
    return not is_open(request.timers.schedule.hours, at)


def hold_or_release(step: Transition) -> None:
    """Runs after every command, so that the rules which call people need not know about hours."""
    request, context = step.request, step.context
    if not request.is_open:
        return
    if is_after_hours(request, context.now):
        _hold_deliveries(step)
    elif request.delivery.quiet_until is not None and context.roster.is_known:
        _release(step)


def wait_for_opening(step: Transition) -> None:
    opening = next_open(step.request.timers.schedule.hours, step.context.now)
    if step.request.delivery.quiet_until != opening:
        step.request.delivery.quiet_until = opening
        step.record(EventType.PINGS_HELD, seconds=round(opening - step.context.now, 3))
        step.redraw()


def hold(step: Transition, to: str) -> None:
    """Notes that a channel or a person is owed a ping."""
    if step.request.is_open:
        step.request.delivery.held = tuple(dict.fromkeys([*step.request.delivery.held, to]))
        wait_for_opening(step)


def as_posted_quietly(request: Request, to: str, at: float) -> Request:
    """A card that is sent outside working hours mentions nobody, so it leaves a ping owed."""
    if not (request.is_open and is_after_hours(request, at)):
        return request
    posted = copy.copy(request)
    posted.delivery.held = tuple(dict.fromkeys([*request.delivery.held, to]))
    posted.delivery.quiet_until = next_open(request.timers.schedule.hours, at)
    return posted


def began_at(request: Request, opening: float) -> bool:
    """Whether its timers started at that opening."""
    return request.delivery.called_at == opening and request.timers.after(0) == opening


def share_reminder(step: Transition) -> None:
    """A night's requests are all reminded of at the same moment, and one message is enough."""
    opening = step.request.delivery.called_at
    if opening is not None and began_at(step.request, opening):
        step.deliveries = [
            CallAtOpening(each.card.to, opening, is_reminder=True) if isinstance(each, Nudge) else each
            for each in step.deliveries
        ]


def _hold_deliveries(step: Transition) -> None:
    pinged = [to for delivery in step.deliveries if (to := _pinged_by(delivery))]
    step.deliveries = [delivery for delivery in step.deliveries if not _pinged_by(delivery)]
    for to in pinged:
        hold(step, to)
    # The opening that it waited for may have passed while the bot was down.
    if step.request.delivery.quiet_until is not None or step.request.delivery.posting:
        wait_for_opening(step)


def _pinged_by(delivery: Delivery) -> str | None:
    if isinstance(delivery, Nudge):
        return delivery.card.to
    # Slack notifies of every DM, whatever it says.
    return delivery.to if isinstance(delivery, PostCard) and USER_ID.fullmatch(delivery.to) else None


def _release(step: Transition) -> None:
    request, state, roster = step.request, step.request.delivery, step.context.roster
    held, opening = state.held, state.quiet_until
    assert opening is not None
    state.held, state.quiet_until, state.called_at = (), None, opening
    step.deliveries = [
        each for each in step.deliveries if not (isinstance(each, Nudge) and each.card.to in held)
    ]
    called = []
    for to in held:
        person = Actor("user", to, SYSTEM.surface)
        if USER_ID.fullmatch(to) and (to in roster.away or not listed_role(person, request, roster)):
            state.posting = tuple(each for each in state.posting if each != to)
        elif any(card.to == to for card in state.cards):
            called.append(to)
            step.deliveries.append(CallAtOpening(to, opening))
        elif USER_ID.fullmatch(to) and to in state.posting:
            called.append(to)
            step.deliveries.append(PostCard(to))
    step.record(EventType.PINGS_RELEASED, to=called)
    step.redraw()

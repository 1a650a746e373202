"""Reminders, escalations and timeouts.

There are two clocks. A caller's `timeout` is wall time and always expires the request. The policy's timers
count only working hours during which people could answer and the bot could hear them.
"""

from engine.attachments.sharing import why_files_bar_silence, why_files_were_unseen
from engine.config.policy import MAX_DMS, Policy, TimeoutAction
from engine.content.kinds import APPROVE
from engine.context import Context
from engine.deliveries import NudgeReason
from engine.events import EventType
from engine.hours import pings
from engine.hours.calendar import DAY, open_time_between
from engine.permissions import Roster
from engine.requests.approvals import (
    is_staged,
    one_approval_is_enough,
    people_awaited,
    possible_approvers,
    possible_deciders,
    present_or_standing_in,
)
from engine.requests.card_delivery import (
    fall_back_to_dms,
    nudge,
    read_threads,
    replace_cards_with_dms,
    send_card_to,
)
from engine.requests.commands import Doubt, Outage, ThreadsRead
from engine.requests.model import Card, Request, Source
from engine.requests.transition import Transition
from hitl.shared.constants import Status
from hitl.shared.durations import format_duration

CLICK_LOST = "a click may not have reached the bot"
NOT_CONFIRMED = "Slack has not confirmed who the approvers are"
# Cards show minutes and Slack limits updates, so a smaller shift of the deadline is not redrawn.
_VISIBLE_SHIFT = 60
# How long after the opening silence approves, if the office closed before that could be carried out.
_AFTER_OPENING = 60


def next_policy_timer(request: Request) -> float | None:
    state = request.delivery
    is_waiting = request.is_open and request.timers.unread_since is None and (state.cards or state.posting)
    return state.quiet_until if is_waiting and state.quiet_until is not None else _next_in_schedule(request)


def _next_in_schedule(request: Request) -> float | None:
    if not request.is_open or request.timers.unread_since is not None:
        return None
    if request.status == Status.PAUSED:
        return request.timers.daily_reminder_at
    if not request.delivery.cards:
        return _timer_without_a_card(request)
    schedule = request.timers.schedule
    afters = [schedule.timeout, *schedule.escalate[request.timers.escalated :]]
    if not request.timers.reminded and schedule.remind is not None:
        afters.append(schedule.remind)
    return request.timers.after(min(afters))


def _timer_without_a_card(request: Request) -> float | None:
    """Nobody has seen the request, so it is not reminded of, escalated, paused or expired."""
    if not request.delivery.posting:
        # It is due at once, so that any replica that knows where the card goes will post it.
        return request.created_at
    return (
        request.timeout_at
        if request.delivery.posts_failing and request.timers.schedule.action == "reject"
        else None
    )


def expire_if_overdue(step: Transition, answered_at: float | None = None) -> None:
    """Runs before every answer, so that a late one never depends on a timer having fired."""
    request, context = step.request, step.context
    if not request.is_open:
        return
    policy_time = context.heard_until if answered_at is None else min(answered_at, context.heard_until)
    if request.timers.expires_at is not None and request.timers.expires_at <= context.now:
        waited = format_duration(request.timers.expires_at - request.created_at)
        step.end(
            Status.EXPIRED, f"No decision within the caller's timeout of {waited}.", source=Source.TIMEOUT
        )
    elif (
        request.status == Status.PENDING
        and request.timers.schedule.action == "reject"
        and request.timeout_at <= policy_time
    ):
        waited = _length_of_timeout(request)
        if request.delivery.posts_failing and not request.delivery.cards:
            step.end(Status.UNDELIVERABLE, f"Slack took no card within {waited}.")
        elif not _why_it_cannot_expire(request, context):
            step.end(Status.EXPIRED, f"No decision within {waited}.", source=Source.TIMEOUT)


def _length_of_timeout(request: Request) -> str:
    schedule = request.timers.schedule
    return format_duration(schedule.timeout) + (" of working hours" if schedule.hours else "")


def tick(step: Transition) -> None:
    request, now = step.request, step.context.heard_until
    # A reply that has not been read yet may have come in time.
    expire_if_overdue(step, answered_at=None if request.timers.unread_since is None else 0)
    due = _next_in_schedule(request)
    if due is None or due > now:
        return
    is_unseen = request.status == Status.PENDING and not request.delivery.cards
    # The request ends only when a timer fires, which leaves time to correct a mistake in the config.
    if step.context.policy is None and not (is_unseen and now < request.timeout_at):
        step.end(Status.UNDELIVERABLE, f"The policy {request.policy} has been removed, so nobody may decide.")
        return
    if is_unseen:
        return
    if pings.is_after_hours(request, step.context.now):
        _put_off_until_opening(step)
        return
    schedule = request.timers.schedule
    if request.status == Status.PAUSED:
        request.timers.daily_reminder_at = now + DAY
        if schedule.remind is not None:
            remind(step, "still_paused")
        return
    timed_out = request.timeout_at <= now
    if not request.timers.reminded and _reminder_is_due(request, now):
        request.timers.reminded = True
        if not timed_out:
            remind(step, "reminder")
            pings.share_reminder(step)
    for after in schedule.escalate[request.timers.escalated :]:
        if request.timers.after(after) <= now and step.context.roster.is_known:
            escalate(step)
    if timed_out:
        _time_out(step)


def _reminder_is_due(request: Request, now: float) -> bool:
    schedule = request.timers.schedule
    if schedule.remind is None or schedule.remind > schedule.timeout:
        return False
    return request.timers.after(schedule.remind) <= now


def _put_off_until_opening(step: Transition) -> None:
    """For a daily reminder, or a timer that fell due just before closing time and was not carried out."""
    request, timers = step.request, step.request.timers
    if request.status == Status.PAUSED:
        if timers.schedule.remind is not None:
            nudge(step, "still_paused")
    elif timers.schedule.action == "approve" and request.timeout_at <= step.context.heard_until:
        # The deadline itself moves, so that the card shows it and the proof of silence is gathered anew.
        late = open_time_between(timers.schedule.hours, request.timeout_at, step.context.heard_until)
        _give_back(step, late + _AFTER_OPENING)
    pings.wait_for_opening(step)


def _give_back(step: Transition, seconds: float) -> None:
    request = step.request
    shown = request.timeout_at
    request.timers.counted_from = request.timers.after(seconds)
    step.record(EventType.TIME_GIVEN_BACK, seconds=round(seconds, 3))
    if max(seconds, request.timeout_at - shown) >= _VISIBLE_SHIFT and request.status == Status.PENDING:
        step.redraw()


def credit_outage(step: Transition, outage: Outage) -> None:
    request = step.request
    since = min(outage.since, step.context.roster_unknown_since or outage.since)
    lost = outage.until - max(since, request.timers.excused_until)
    if not request.is_open:
        return
    if lost <= 0:
        # If the clock was set back, the request has gained time already, but replies may have been missed.
        if request.delivery.cards and max(since, request.timers.excused_until) > step.context.now:
            read_threads(step)
        return
    start, request.timers.excused_until = max(since, request.timers.excused_until), outage.until
    # People may also reply outside working hours, so the threads are read even if no timer was running.
    if request.delivery.cards:
        read_threads(step)
    if lost_while_open := open_time_between(request.timers.schedule.hours, start, outage.until):
        _give_back(step, lost_while_open)


def threads_read(step: Transition, command: ThreadsRead) -> None:
    request = step.request
    if (
        not request.is_open
        or request.timers.unread_since is None
        or command.as_of < request.timers.unread_since
    ):
        return
    request.timers.unread_since = None
    request.timers.read_at = command.as_of
    step.record(EventType.THREADS_READ, complete=command.complete, why=command.why)
    if not command.complete:
        doubt(step)
    tick(step)


def doubt(step: Transition) -> None:
    request = step.request
    if not request.doubted:
        # This is set on a request that has ended too, because its revisions inherit it.
        request.doubted = True
        if request.is_open and request.timers.schedule.action == "approve":
            step.redraw()


def pause(step: Transition, by: str | None = None) -> None:
    request = step.request
    if request.status == Status.PENDING:
        request.status, request.paused_by = Status.PAUSED, by
        request.timers.daily_reminder_at = step.context.now + DAY
        step.redraw()


def unrecorded(step: Transition, _: Doubt) -> None:
    doubt(step)
    step.record(EventType.UNRECORDED_ATTEMPT)


def remind(step: Transition, why: NudgeReason) -> None:
    step.record(EventType.REMINDED)
    nudge(step, why)


def escalate(step: Transition) -> None:
    request, roster = step.request, step.context.roster
    steps = _steps_due(request, step.context.policy)
    everybody = frozenset().union(*(roster.leads[number] for number in steps))
    leads = sorted(everybody.difference(roster.away))[:MAX_DMS]
    mentions = (each for number in steps for each in roster.lead_mentions[number])
    request.escalated_to = tuple(dict.fromkeys([*request.escalated_to, *mentions]))
    request.timers.escalated += 1
    step.record(EventType.ESCALATED, step_number=request.timers.escalated, to=leads)
    step.redraw()
    send_card_to(step, leads, "escalated")


def _steps_due(request: Request, policy: Policy | None) -> list[int]:
    """Which of the policy's steps its next escalation stands for. Steps may have been added or moved."""
    afters, index = [each.after for each in policy.escalate] if policy else [], request.timers.escalated
    if tuple(afters) == request.timers.schedule.escalate:
        return [index]
    since, until = (0, *request.timers.schedule.escalate)[index : index + 2]
    due = [number for number, after in enumerate(afters) if since < after <= until]
    return due or ([index] if index < len(afters) else [])


def pause_unanswered(step: Transition, why: str) -> None:
    pause(step)
    step.record(EventType.PAUSED, why=why)
    nudge(step, "paused")


def timeout_action(request: Request, policy: Policy | None) -> TimeoutAction:
    """What the policy's timeout will do. The card's promise and the timer both come from here."""
    if request.timers.schedule.action == "approve" and _why_silence_cannot_approve(request, policy):
        return "pause"
    return request.timers.schedule.action


def policy_still_approves(request: Request, policy: Policy) -> bool:
    """Whether the policy as it is now would let silence approve as soon as this request's schedule does."""
    schedule = request.timers.schedule
    # Under other hours, the deadline on the card could fall when nobody is at work.
    if policy.hours and set(policy.working_hours) != set(schedule.hours):
        return False
    return policy.timeout.action == "approve" and policy.timeout.after <= schedule.timeout


def people_in_view(request: Request, context: Context) -> frozenset[str]:
    """Those who may decide and can see a card, if their accounts are in order."""
    policy, roster = context.policy, context.roster
    # Only the silence of the open stage's people says anything.
    whose = people_awaited if is_staged(request, policy) else possible_deciders
    people = whose(request, policy, roster) if policy else frozenset()
    people = present_or_standing_in(people, request, policy, roster)
    return frozenset().union(*(people & _audience(card, roster) for card in request.delivery.cards))


def cards_in_view(request: Request, context: Context) -> list[Card]:
    """The cards that somebody who may decide can see. A member who was never looked up may be a bot."""
    people = set(filter(context.roster.is_checked, people_in_view(request, context)))
    return [card for card in request.delivery.cards if not people.isdisjoint(_audience(card, context.roster))]


def _audience(card: Card, roster: Roster) -> frozenset[str]:
    return roster.in_channel if card.to == roster.channel else frozenset([card.to])


def needs_a_look_up(request: Request, context: Context) -> bool:
    """Whether only unchecked members can see a card. One is looked up when the threads are next read."""
    return bool(people_in_view(request, context)) and not cards_in_view(request, context)


def why_nobody_could_answer(request: Request, context: Context) -> str | None:
    if not (context.roster.is_known and context.roster.current):
        return NOT_CONFIRMED
    if cards_in_view(request, context):
        return None
    return NOT_CONFIRMED if people_in_view(request, context) else "no approver could see a card"


def _why_it_cannot_expire(request: Request, context: Context) -> str | None:
    if not request.delivery.cards:
        return "no card has been posted"
    if context.clicks_lost_until is not None and context.clicks_lost_until >= request.created_at:
        return CLICK_LOST
    # Who is in the channel is not looked up for a policy that has been removed, or changed to `pause`.
    if context.policy is None or context.policy.timeout.action == "pause":
        return None
    return None if cards_in_view(request, context) else why_nobody_could_answer(request, context)


def _needs_dms(request: Request, context: Context) -> bool:
    """Whether Slack says that there are people who may decide, and that none of them can use a card."""
    policy, roster = context.policy, context.roster
    if not (policy and policy.timeout.action != "pause" and roster.is_known and roster.current):
        return False
    whose = people_awaited if is_staged(request, policy) else possible_approvers
    return bool(whose(request, policy, roster).difference(roster.away)) and not people_in_view(
        request, context
    )


def _time_out(step: Transition) -> None:
    """A request with `action: reject` gets here only if it could not be expired."""
    request, context = step.request, step.context
    if request.timers.schedule.action == "pause":
        pause_unanswered(step, "timeout")
    elif request.timers.schedule.action == "reject":
        if _needs_dms(request, context):
            replace_cards_with_dms(step, "no approver could see the card")
        elif needs_a_look_up(request, context) and request.timers.read_at < request.timeout_at:
            read_threads(step)
        else:
            pause_unanswered(step, _why_it_cannot_expire(request, context) or "timeout")
    elif why := _why_silence_cannot_approve(request, context.policy) or _missing_proof(request, context):
        pause_unanswered(step, why)
        if _needs_dms(request, context):
            fall_back_to_dms(step)
    elif request.timers.read_at < request.timeout_at or pings.is_after_hours(request, request.timers.read_at):
        # Slack can drop an event silently, so the threads are read before concluding that nobody replied.
        read_threads(step)
    else:
        silence = _length_of_timeout(request)
        step.end(
            Status.APPROVED, f"Nobody objected within {silence}.", choice=APPROVE.id, source=Source.TIMEOUT
        )


def _why_silence_cannot_approve(request: Request, policy: Policy | None) -> str | None:
    if policy is None or not policy_still_approves(request, policy):
        return "the policy has changed"
    if is_staged(request, policy):
        return "the request has stages"
    if not one_approval_is_enough(request, policy):
        return "the policy needs more than one approval"
    if request.approvals.needs_reveal:
        return "its card masks part of it"
    if request.doubted:
        return "somebody showed doubt, or may not have been heard"
    return why_files_bar_silence(request)


def _missing_proof(request: Request, context: Context) -> str | None:
    if request.timers.escalated < len(request.timers.schedule.escalate):
        return "the leads could not be told"
    if (leads := context.roster.leads_of(request)) and not leads.difference(context.roster.away):
        return "the leads are away"
    if needs_a_look_up(request, context) and request.timers.read_at < request.timeout_at:
        return None  # This is asked again after the last call.
    in_view = cards_in_view(request, context)
    return why_nobody_could_answer(request, context) or why_files_were_unseen(request, in_view)

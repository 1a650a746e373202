"""What time does to a request.

There are two clocks. A caller's `timeout` is wall time and always expires the request. The policy's timers
count only time during which people could answer and the bot could hear them.
"""

from engine.config.policy import Policy, TimeoutAction
from engine.content.kinds import APPROVE
from engine.context import Context
from engine.deliveries import Nudge, NudgeReason
from engine.permissions import approvals_needed, possible_deciders
from engine.requests.card_delivery import MAX_DMS, read_threads, send_card_to
from engine.requests.commands import Doubt, Outage, ThreadsRead
from engine.requests.model import Card, Request, Source
from engine.requests.transition import Transition
from hitl.shared.constants import Status
from hitl.shared.durations import format_duration

DAY = 86400
# Cards show minutes, and updates are scarce.
_VISIBLE_SHIFT = 60


def next_policy_timer(request: Request) -> float | None:
    if not request.is_open or request.unread_since is not None:
        return None
    if request.status == Status.PAUSED:
        return request.daily_reminder_at
    schedule = request.schedule
    afters = [schedule.timeout, *schedule.escalate[request.escalated :]]
    if _may_remind(request):
        afters.append(schedule.remind)
    return request.counted_from + min(afters)


def expire_if_overdue(step: Transition, answered_at: float | None = None) -> None:
    """Runs before every answer, so that a late one never depends on a timer having fired."""
    request, context = step.request, step.context
    if not request.is_open:
        return
    policy_time = context.heard_until if answered_at is None else min(answered_at, context.heard_until)
    if request.expires_at is not None and request.expires_at <= context.now:
        waited = format_duration(request.expires_at - request.created_at)
        step.end(
            Status.EXPIRED, f"No decision within the caller's timeout of {waited}.", source=Source.TIMEOUT
        )
    elif (
        request.status == Status.PENDING
        and request.schedule.action == "reject"
        and request.timeout_at <= policy_time
    ):
        waited = format_duration(request.schedule.timeout)
        if request.posts_failing and not request.cards:
            step.end(Status.UNDELIVERABLE, f"Slack took no card within {waited}.")
        else:
            step.end(Status.EXPIRED, f"No decision within {waited}.", source=Source.TIMEOUT)


def tick(step: Transition) -> None:
    request, now = step.request, step.context.heard_until
    # A reply that has not been read yet may have come in time.
    expire_if_overdue(step, answered_at=None if request.unread_since is None else 0)
    due = next_policy_timer(request)
    if due is None or due > now:
        return
    if step.context.policy is None:
        # Not at start, so that a slip in the config can be put right without losing anything.
        step.end(Status.UNDELIVERABLE, f"The policy {request.policy} has been removed, so nobody may decide.")
        return
    if request.status == Status.PAUSED:
        request.daily_reminder_at = now + DAY
        remind(step, "still_paused")
        return
    schedule = request.schedule
    timed_out = request.timeout_at <= now
    if _may_remind(request) and request.counted_from + schedule.remind <= now:
        request.reminded = True
        if not timed_out:
            remind(step, "reminder")
    for after in schedule.escalate[request.escalated :]:
        if request.counted_from + after <= now and step.context.roster.is_known:
            escalate(step)
    if timed_out:
        _time_out(step)


def credit_outage(step: Transition, outage: Outage) -> None:
    request = step.request
    since = min(outage.since, step.context.roster_unknown_since or outage.since)
    lost = outage.until - max(since, request.excused_until)
    if not request.is_open:
        return
    if lost <= 0:
        # A clock that was set back has given it time already, but replies may have been missed.
        if request.cards and max(since, request.excused_until) > step.context.now:
            read_threads(step)
        return
    request.counted_from += lost
    request.excused_until = outage.until
    step.record("time_given_back", seconds=round(lost, 3))
    if request.cards:
        read_threads(step)
    if lost >= _VISIBLE_SHIFT and request.status == Status.PENDING:
        step.redraw()


def threads_read(step: Transition, command: ThreadsRead) -> None:
    request = step.request
    if not request.is_open or request.unread_since is None or command.as_of < request.unread_since:
        return
    request.unread_since = None
    request.read_at = command.as_of
    step.record("threads_read", complete=command.complete, why=command.why)
    if not command.complete:
        doubt(step)
    tick(step)


def doubt(step: Transition) -> None:
    request = step.request
    if not request.doubted:
        # Also once it has ended, for the sake of its revisions.
        request.doubted = True
        if request.is_open and request.schedule.action == "approve":
            step.redraw()


def pause(step: Transition, by: str | None = None) -> None:
    request = step.request
    if request.status == Status.PENDING:
        request.status, request.paused_by = Status.PAUSED, by
        request.daily_reminder_at = step.context.now + DAY
        step.redraw()


def unrecorded(step: Transition, _: Doubt) -> None:
    doubt(step)
    step.record("unrecorded_attempt")


def _may_remind(request: Request) -> bool:
    """A reminder goes under a card, so it waits for one."""
    return not request.reminded and bool(request.cards)


def remind(step: Transition, why: NudgeReason) -> None:
    step.record("reminded")
    step.deliveries += [Nudge(card, why) for card in step.request.cards]


def escalate(step: Transition) -> None:
    request, roster = step.request, step.context.roster
    steps = _steps_due(request, step.context.policy)
    leads = sorted(frozenset().union(*(roster.leads[number] for number in steps)))[:MAX_DMS]
    mentions = (each for number in steps for each in roster.lead_mentions[number])
    request.escalated_to = tuple(dict.fromkeys([*request.escalated_to, *mentions]))
    request.escalated += 1
    step.record("escalated", step_number=request.escalated, to=leads)
    step.redraw()
    send_card_to(step, leads, "escalated")


def _steps_due(request: Request, policy: Policy | None) -> list[int]:
    """Which of the policy's steps its next escalation stands for. Steps may have been added or moved."""
    afters, index = [each.after for each in policy.escalate] if policy else [], request.escalated
    if tuple(afters) == request.schedule.escalate:
        return [index]
    since, until = (0, *request.schedule.escalate)[index : index + 2]
    due = [number for number, after in enumerate(afters) if since < after <= until]
    return due or ([index] if index < len(afters) else [])


def pause_unanswered(step: Transition, why: str) -> None:
    pause(step)
    step.record("paused", why=why)
    step.deliveries += [Nudge(card, "paused") for card in step.request.cards]


def timeout_action(request: Request, policy: Policy | None) -> TimeoutAction:
    """What the policy's timeout will do. The card's promise and the timer both come from here."""
    if request.schedule.action == "approve" and _why_silence_cannot_approve(request, policy):
        return "pause"
    return request.schedule.action


def policy_still_approves(request: Request, policy: Policy) -> bool:
    """Whether the policy as it is now would let silence approve as soon as this request's schedule does."""
    return policy.timeout.action == "approve" and policy.timeout.after <= request.schedule.timeout


def cards_in_view(request: Request, context: Context) -> list[Card]:
    """The cards that somebody who may decide can see."""
    roster = context.roster
    people = possible_deciders(request, context.policy, roster) if context.policy else frozenset()
    return [
        card
        for card in request.cards
        if card.to in people or (card.to == roster.channel and people & roster.in_channel)
    ]


def _time_out(step: Transition) -> None:
    request, context = step.request, step.context
    if request.schedule.action != "approve":
        pause_unanswered(step, "timeout")
    elif why := _why_silence_cannot_approve(request, context.policy) or _missing_proof(request, context):
        pause_unanswered(step, why)
    elif request.read_at < request.timeout_at:
        # Slack can drop an event without a trace, so look before believing that nobody spoke.
        read_threads(step)
    else:
        silence = format_duration(request.schedule.timeout)
        step.end(
            Status.APPROVED, f"Nobody objected within {silence}.", choice=APPROVE.id, source=Source.TIMEOUT
        )


def _why_silence_cannot_approve(request: Request, policy: Policy | None) -> str | None:
    if policy is None or not policy_still_approves(request, policy):
        return "the policy has changed"
    if approvals_needed(request, policy) > 1:
        return "the policy needs more than one approval"
    if request.needs_reveal:
        return "its card masks part of it"
    if request.doubted:
        return "somebody showed doubt, or may not have been heard"
    return None


def _missing_proof(request: Request, context: Context) -> str | None:
    if request.escalated < len(request.schedule.escalate):
        return "the leads could not be told"
    if not (context.roster.is_known and context.roster.current):
        return "Slack has not confirmed who the approvers are"
    if not cards_in_view(request, context):
        return "no approver could see a card"
    return None

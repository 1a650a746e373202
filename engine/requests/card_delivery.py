"""Getting a request in front of people, and what follows when that fails."""

import copy
from collections.abc import Iterable

from engine.attachments.sharing import share_under
from engine.config.policy import MAX_DMS, USER_ID, too_many_for_dms
from engine.deliveries import Nudge, NudgeReason, PostCard, ReadThreads, Redraw
from engine.events import EventType
from engine.hours.pings import as_posted_quietly
from engine.requests.approvals import (
    approvals_needed,
    is_staged,
    may_approve,
    people_awaited,
    people_to_call,
    possible_approvers,
    present_or_standing_in,
    progress_of,
    stand_ins_awaited,
)
from engine.requests.commands import CardFailed, CardLost, CardPosted, ShowRevision
from engine.requests.model import Card, Request
from engine.requests.stages.progress import why_unfillable
from engine.requests.transition import Transition
from hitl.shared.constants import Status


def post_cards(step: Transition, targets: Iterable[str]) -> None:
    request = step.request
    for to in (each for each in targets if each not in step.context.roster.away):
        if to not in request.delivery.posting and all(to != card.to for card in request.delivery.cards):
            request.delivery.posting += (to,)
            step.deliveries.append(PostCard(to))


def send_card_to(step: Transition, people: list[str], why: NudgeReason) -> None:
    """Somebody who already has the card gets a nudge under it."""
    step.deliveries += [Nudge(card, why) for card in step.request.delivery.cards if card.to in people]
    post_cards(step, people)


def problem_with_approvers(step: Transition) -> str | None:
    request, policy, roster = step.request, step.context.policy, step.context.roster
    assert policy is not None
    if policy.channel is None and (problem := too_many_for_dms(len(roster.approvers))):
        return f"policy {request.policy!r} {problem}"
    if is_staged(request, policy):
        problem = why_unfillable(progress_of(request, policy, roster, votes=()))
        is_excluded = request.requested_by in roster.approvers and not policy.self_approval
        excluded = " (requested_by cannot approve)" if is_excluded else ""
        return problem and f"policy {request.policy!r} {problem}{excluded}; `hitl doctor` checks its people"
    count, needed = len(possible_approvers(request, policy, roster)), approvals_needed(request, policy)
    if count >= needed:
        return None
    # The leads are then called at once.
    leads = frozenset().union(*roster.leads) - roster.approvers
    if (
        count + sum(not request.approves or may_approve(each, request.requested_by, policy) for each in leads)
        >= needed
    ):
        return None
    excluded = " (requested_by cannot approve)" if count < len(roster.approvers) else ""
    return (
        f"policy {request.policy!r} needs {needed} to approve, and {count} of its approvers "
        f"could{excluded}; `hitl doctor` checks them"
    )


def post_first_cards(step: Transition) -> None:
    """Posts nothing while Slack has yet to say where the card goes and whom it should call."""
    policy, roster, problem = step.context.policy, step.context.roster, problem_with_approvers(step)
    if not roster.complete and (problem or roster.channel is None):
        return
    step.request.delivery.mentions = roster.mentions
    step.request.delivery.by_dm = policy is not None and policy.channel is None
    if problem:
        step.end(Status.UNDELIVERABLE, f"The {problem}.")
    elif roster.channel:
        post_cards(step, [roster.channel])
    else:
        fall_back_to_dms(step)


def send_to_new_approvers(step: Transition) -> None:
    """Without a channel, somebody who has just become an approver has no other card to see."""
    if step.request.is_open and step.request.delivery.by_dm and step.context.roster.is_known:
        fall_back_to_dms(step)


def send_to_stand_ins(step: Transition) -> None:
    """A stand-in may not be in the channel, so each gets a card of their own."""
    delivery, policy = step.request.delivery, step.context.policy
    awaited = stand_ins_awaited(step.request, policy, step.context.roster) if policy else frozenset()
    new = sorted(awaited.difference(delivery.stand_ins))[:MAX_DMS]
    delivery.stand_ins += tuple(new)
    post_cards(step, new)


def nudge(step: Transition, why: NudgeReason) -> None:
    """Where each approver has a card of their own, only those who can still answer are disturbed."""
    request, policy, cards = step.request, step.context.policy, list(step.request.delivery.cards)
    stand_ins = stand_ins_awaited(request, policy, step.context.roster) if policy else frozenset()
    if policy and request.delivery.stand_ins:
        relieved = (
            set(request.delivery.stand_ins) - stand_ins - people_awaited(request, policy, step.context.roster)
        )
        cards = [card for card in cards if card.to not in relieved]
    if policy and (request.delivery.by_dm or is_staged(request, policy)):
        awaited = people_awaited(request, policy, step.context.roster) | stand_ins
        # A lead fills no place in a stage, but is there to chase those who do.
        awaited |= step.context.roster.leads_of(request).difference(request.voters)
        cards = [card for card in cards if card.to in awaited or not USER_ID.fullmatch(card.to)] or cards
    step.deliveries += [Nudge(card, why) for card in cards]


def call_again(step: Transition, why: NudgeReason) -> None:
    """Redrawing a card notifies nobody, so the people whose turn has come get a new message."""
    delivery = step.request.delivery
    in_channel = [card for card in delivery.cards if not USER_ID.fullmatch(card.to)]
    step.deliveries += [Nudge(card, why) for card in in_channel]
    if not in_channel and (delivery.posts_failing or all(map(USER_ID.fullmatch, delivery.posting))):
        send_card_to(step, _to_dm(step), why)


def as_posted(request: Request, to: str, at: float) -> Request:
    """The policy's timers count from the first card, since nobody could answer before it."""
    request = as_posted_quietly(request, to, at)
    delay = int(at - request.timers.counted_from)
    if request.delivery.cards or request.status != Status.PENDING or delay < 1:
        return request
    posted = copy.copy(request)
    posted.timers.counted_from += delay
    posted.timers.excused_until = max(at, request.timers.excused_until)
    return posted


def card_posted(step: Transition, command: CardPosted) -> None:
    card = command.card
    if card in (*step.request.delivery.cards, *step.request.delivery.lost_cards):
        return
    # A card that is recorded late was left out when the threads were read after an outage.
    overlooked = command.version is None or step.request.timers.excused_until > command.at
    request = step.request = as_posted(step.request, card.to, command.at)
    request.delivery.cards += (card,)
    request.delivery.posting = tuple(to for to in request.delivery.posting if to != card.to)
    step.record(EventType.POSTED, to=card.to, channel=card.channel, ts=card.ts)
    share_under(step, card)
    if command.version != request.delivery.version:
        step.deliveries.append(Redraw(card))
    if overlooked and request.is_open:
        read_threads(step)


def card_failed(step: Transition, command: CardFailed) -> None:
    request = step.request
    if command.to not in request.delivery.posting:
        return
    request.delivery.posts_failing = True
    if command.final:
        request.delivery.posting = tuple(to for to in request.delivery.posting if to != command.to)
    step.record(EventType.NOT_POSTED, to=command.to, error=command.error)
    if not request.is_open:
        return
    if not USER_ID.fullmatch(command.to):
        fall_back_to_dms(step)
    _end_if_unreachable(step, command.error)


def card_lost(step: Transition, command: CardLost) -> bool:
    """Puts the request in front of people again. False if the loss was known, or the request has ended."""
    request = step.request
    card = next(
        (c for c in request.delivery.cards if (c.channel, c.ts) == (command.channel, command.ts)), None
    )
    if card is None or not request.is_open:
        return False
    _give_up_on(step, card, command.error)
    if command.deleted:
        post_cards(step, [card.to])
    elif not USER_ID.fullmatch(card.to):
        fall_back_to_dms(step)
    _end_if_unreachable(step, command.error)
    return True


def replace_cards_with_dms(step: Transition, why: str) -> None:
    """The policy's timers start again when the first of the DMs is posted."""
    for card in step.request.delivery.cards:
        _give_up_on(step, card, why)
    fall_back_to_dms(step)


def _give_up_on(step: Transition, card: Card, error: str) -> None:
    request = step.request
    request.delivery.cards = tuple(each for each in request.delivery.cards if each != card)
    request.delivery.lost_cards += (card,)
    step.record(EventType.NOT_POSTED, to=card.to, error=error)


def show_revision(step: Transition, command: ShowRevision) -> None:
    request = step.request
    # Ids sort by age.
    request.latest_revision = max(filter(None, [request.latest_revision, command.latest]), default=None)
    step.redraw()


def _end_if_unreachable(step: Transition, error: str) -> None:
    request = step.request
    # Whoever comes back is sent a card, so the request is not given up for their absence.
    if request.status == Status.PAUSED and step.context.roster.absent:
        return
    # With the approvers unknown, the DMs are sent once Slack has said who they are.
    if not (request.delivery.cards or request.delivery.posting) and step.context.roster.complete:
        nobody = "No approver" if request.delivery.by_dm else "Neither the channel nor any approver"
        step.end(Status.UNDELIVERABLE, f"{nobody} could be reached ({error}).")


def read_threads(step: Transition) -> None:
    step.request.timers.unread_since = step.context.now
    step.deliveries.append(ReadThreads())


def fall_back_to_dms(step: Transition) -> None:
    post_cards(step, _to_dm(step))


def _to_dm(step: Transition) -> list[str]:
    policy, roster = step.context.policy, step.context.roster
    people = people_to_call(step.request, policy, roster) if policy else roster.approvers
    people = present_or_standing_in(people, step.request, policy, roster)
    return sorted(people - roster.unverified or people)[:MAX_DMS]

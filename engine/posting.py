"""Getting a request in front of people, and what follows when that fails."""

import copy
from collections.abc import Iterable

from engine.commands import CardFailed, CardPosted
from engine.deliveries import Nudge, NudgeReason, PostCard, ReadThreads, Redraw
from engine.policy import USER_ID
from engine.request import Request
from engine.transition import Transition
from hitl.vocabulary import Status

# Opening DMs is rate-limited, and a whole channel's worth would hold up every other request.
MOST_DMS = 50


def post_cards(step: Transition, targets: Iterable[str]) -> None:
    request = step.request
    for to in targets:
        if to not in request.posting and all(to != card.to for card in request.cards):
            request.posting += (to,)
            step.deliveries.append(PostCard(to))


def send_card_to(step: Transition, people: list[str], why: NudgeReason) -> None:
    """Somebody who already has the card gets a nudge under it."""
    step.deliveries += [Nudge(card, why) for card in step.request.cards if card.to in people]
    post_cards(step, people)


def post_first_cards(step: Transition) -> None:
    if channel := step.context.roster.channel:
        post_cards(step, [channel])
    else:
        _fall_back_to_dms(step)


def as_posted(request: Request, at: float) -> Request:
    """The policy's timers count from the first card, since nobody could answer before it."""
    delay = int(at - request.counted_from)
    if request.cards or request.status != Status.PENDING or delay < 1:
        return request
    posted = copy.copy(request)
    posted.counted_from += delay
    posted.excused_until = max(at, request.excused_until)
    return posted


def card_posted(step: Transition, command: CardPosted) -> None:
    card = command.card
    if card in step.request.cards:
        return
    # The threads were read after an outage, but not this one, which was not known yet.
    overlooked = command.version is None or step.request.excused_until > command.at
    request = step.request = as_posted(step.request, command.at)
    request.cards += (card,)
    request.posting = tuple(to for to in request.posting if to != card.to)
    step.record("posted", to=card.to, channel=card.channel, ts=card.ts)
    if command.version != request.version:
        step.deliveries.append(Redraw(card))
    if overlooked and request.is_open:
        read_threads(step)


def card_failed(step: Transition, command: CardFailed) -> None:
    request = step.request
    if command.to not in request.posting:
        return
    request.posts_failing = True
    if command.final:
        request.posting = tuple(to for to in request.posting if to != command.to)
    step.record("not_posted", to=command.to, error=command.error)
    if not request.is_open:
        return
    if not USER_ID.fullmatch(command.to):
        _fall_back_to_dms(step)
    if not request.cards and not request.posting:
        step.end(
            Status.UNDELIVERABLE, f"Neither the channel nor any approver could be reached ({command.error})."
        )


def read_threads(step: Transition) -> None:
    step.request.unread_since = step.context.now
    step.deliveries.append(ReadThreads())


def _fall_back_to_dms(step: Transition) -> None:
    roster = step.context.roster
    post_cards(step, sorted(roster.approvers - roster.unverified or roster.approvers)[:MOST_DMS])

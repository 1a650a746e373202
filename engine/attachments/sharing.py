"""Putting a request's files in the thread of each card, and what silence means until they are there."""

from collections.abc import Sequence

from engine.deliveries import ShareFiles
from engine.events import EventType
from engine.requests.commands import FilesShared
from engine.requests.model import Card, Request, Share
from engine.requests.transition import Transition


def share_under(step: Transition, card: Card) -> None:
    if step.request.delivery.has_files and step.request.is_open:
        step.deliveries.append(ShareFiles(card))


def files_shared(step: Transition, command: FilesShared) -> None:
    delivery, card = step.request.delivery, command.card
    if any(each.card == card for each in delivery.shares):
        return
    delivery.shares += (Share(card, step.context.now, command.error),)
    if command.error:
        step.record(EventType.FILES_NOT_SHARED, to=card.to, error=command.error)
        step.redraw()
    else:
        # The card is left alone, so that no button moves under somebody's finger.
        step.record(EventType.FILES_SHARED, to=card.to)


def why_files_bar_silence(request: Request) -> str | None:
    """What is known before the timeout, so that the card does not promise an approval that cannot come."""
    delivery = request.delivery
    if delivery.files_have_guesses:
        return "an attachment is partly masked"
    if delivery.shares and all(each.error for each in delivery.shares):
        return "its attachments could not be put in Slack"
    return None


def why_files_were_unseen(request: Request, in_view: Sequence[Card]) -> str | None:
    """Files that arrive just before the timeout prove nothing, so they must be there for half of the wait."""
    if not request.delivery.has_files:
        return None
    latest = request.timeout_at - request.timers.schedule.timeout / 2
    if any(not each.error and each.card in in_view and each.at <= latest for each in request.delivery.shares):
        return None
    return "its attachments did not reach Slack in time"

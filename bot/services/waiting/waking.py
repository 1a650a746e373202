"""What ends a caller's long poll on a request."""

from bot.services.waiting.waiters import Waiters
from engine.events import EventType
from engine.permissions import Actor, owns
from engine.requests.model import Request
from engine.requests.transition import Transition


def wake_callers(waiters: Waiters[Request], step: Transition) -> None:
    request = step.request
    waiters.changed(request.id, request)
    if request.takes_questions and step.has_event(EventType.QUESTION_ASKED):
        waiters.recheck(request.id)


def has_a_question_for(reader: Actor, after: int, request: Request) -> bool:
    """`after` is the number of the last question that the reader knows of."""
    return owns(reader, request) and any(
        each.awaits_caller and each.number > after for each in request.questions
    )

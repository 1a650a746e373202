"""Handing an open request to a colleague who may decide it."""

from engine.errors import Refusal
from engine.events import EventType
from engine.permissions import Actor, role_of
from engine.requests import timeouts
from engine.requests.answers.decisions import check_may_answer
from engine.requests.approvals import people_awaited, stand_ins_awaited
from engine.requests.card_delivery import send_card_to
from engine.requests.commands import HandOver
from engine.requests.model import Handover
from engine.requests.transition import Transition
from hitl.shared.constants import Code


def hand_over(step: Transition, command: HandOver) -> None:
    """It calls one person, and changes nobody's rights."""
    request, roster, actor, to = step.request, step.context.roster, command.actor, command.to
    _, policy = check_may_answer(step, actor, None, objects=False)
    if to is None:
        return
    if request.delivery.handover == Handover(actor.id, to):
        step.repeated = True
        return
    if to == actor.id:
        raise _cannot("choose somebody other than yourself")
    if role_of(Actor("user", to, actor.surface), request, roster) is None:
        raise _cannot("that person may not decide this request, and handing it over gives no right to")
    if to in roster.away:
        raise _cannot("that person is away")
    if to not in people_awaited(request, policy, roster) | stand_ins_awaited(request, policy, roster):
        raise _cannot("that person asked for this, has approved already, or has no place in the open stage")
    request.delivery.handover = Handover(actor.id, to)
    request.delivery.handed_to = tuple(dict.fromkeys([*request.delivery.handed_to, to]))
    step.record(EventType.HANDED_OVER, actor, to=[to])
    # Somebody wants a person to look at it, so it has not met with silence.
    timeouts.doubt(step)
    step.redraw()
    send_card_to(step, [to], "handed_over")


def _cannot(why: str) -> Refusal:
    return Refusal(Code.INVALID, f"to: {why}", {"to": f"{why.capitalize()}."})

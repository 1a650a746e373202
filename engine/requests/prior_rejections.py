"""What becomes of an action that people have already been asked about in the same workflow."""

import copy
from collections.abc import Sequence
from itertools import takewhile

from engine.content.kinds import ROLLBACK
from engine.context import Context
from engine.permissions import Actor
from engine.requests.model import Request
from engine.requests.transition import Transition
from hitl.shared.constants import Status


def still_binding(earlier: Sequence[Request], context: Context) -> list[Request]:
    """Of requests for one action, newest first: those since a person last approved it, open or recent."""
    window = context.policy.remember_rejections if context.policy else 0
    unsettled = takewhile(lambda each: not (each.status == Status.APPROVED and each.votes), earlier)
    return [each for each in unsettled if each.outcome is None or context.now < each.outcome.at + window]


def is_a_no(request: Request) -> bool:
    return request.status == Status.REJECTED or bool(
        request.outcome and request.outcome.choice == ROLLBACK.id
    )


def is_contested(binding: Sequence[Request]) -> bool:
    """Then only a person may let it through, whatever its facts now are."""
    return any(each.is_open or each.doubted for each in binding)


def repeat(no: Request, actor: Actor, context: Context) -> Transition:
    """A caller that ignores a no gets it again."""
    step = Transition(copy.copy(no), context)
    step.record("repeated", actor)
    return step

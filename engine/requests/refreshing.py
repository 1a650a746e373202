"""Bringing the figures on an open request up to date, where the server itself raised it."""

import copy

from engine.content.model import Content
from engine.content.options import own_options
from engine.context import Context
from engine.events import EventType
from engine.requests.model import Request
from engine.requests.transition import Transition


def refresh(request: Request, content: Content, context: Context) -> Transition:
    """The digest changes with the figures, so an answer to the old ones is refused as stale."""
    step = Transition(copy.copy(request), context)
    if request.is_open and content.digest != request.digest:
        step.content = content
        step.request.digest, step.request.own_options = content.digest, own_options(content)
        step.record(EventType.REFRESHED, digest=content.digest, reason=content.reason)
        step.redraw()
    return step

"""Work in Slack that a change calls for. It is stored with the change and done afterwards."""

from dataclasses import dataclass
from typing import Literal

from engine.request import Card

NudgeReason = Literal["reminder", "escalated", "assigned", "paused", "still_paused"]


@dataclass(frozen=True)
class PostCard:
    to: str
    type: Literal["post"] = "post"


@dataclass(frozen=True)
class Nudge:
    """A message under a card. Unlike an update, it notifies people."""

    card: Card
    why: NudgeReason
    type: Literal["nudge"] = "nudge"


@dataclass(frozen=True)
class Redraw:
    card: Card
    type: Literal["redraw"] = "redraw"


@dataclass(frozen=True)
class ReadThreads:
    type: Literal["read"] = "read"


@dataclass(frozen=True)
class TellOutcome:
    """A DM to whoever asked."""

    to: str
    type: Literal["outcome"] = "outcome"


Delivery = TellOutcome | PostCard | Nudge | Redraw | ReadThreads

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


@dataclass(frozen=True)
class PostTaskCard:
    to: str
    type: Literal["task"] = "task"


@dataclass(frozen=True)
class RedrawTask:
    card: Card
    type: Literal["redraw_task"] = "redraw_task"


@dataclass(frozen=True)
class TaskNote:
    """In the task's thread if `to` is its channel, or else a DM."""

    to: str
    words: str
    by: str = ""
    quote: str = ""
    request: str | None = None
    # Whether it mentions the approvers.
    calls: bool = False
    type: Literal["task_note"] = "task_note"


Delivery = TellOutcome | PostCard | Nudge | Redraw | ReadThreads | PostTaskCard | RedrawTask | TaskNote

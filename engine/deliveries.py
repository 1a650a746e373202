"""Work in Slack and elsewhere that a change calls for. It is stored with the change and done afterwards."""

from dataclasses import dataclass
from typing import Any, Literal

from engine.config.notify import EventName
from engine.requests.model import Card

NudgeReason = Literal[
    "reminder", "escalated", "assigned", "paused", "still_paused", "resumed", "stage_opened", "handed_over"
]
QuestionNews = Literal["asked", "answered", "declined", "overdue"]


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
class CallAtOpening:
    """One message, when working hours begin, for all of a policy's requests that waited for them."""

    to: str
    opening: float
    # Their timers all started then, so their reminders would come all at once too.
    is_reminder: bool = False
    type: Literal["opening"] = "opening"


@dataclass(frozen=True)
class Redraw:
    card: Card
    type: Literal["redraw"] = "redraw"


@dataclass(frozen=True)
class ShareFiles:
    """The request's attachments, in the thread of that card."""

    card: Card
    type: Literal["files"] = "files"


@dataclass(frozen=True)
class ReadThreads:
    type: Literal["read"] = "read"


@dataclass(frozen=True)
class TellOutcome:
    """A DM to whoever asked."""

    to: str
    type: Literal["outcome"] = "outcome"


@dataclass(frozen=True)
class TellVoteReset:
    """A DM to somebody whose approval no longer counts."""

    to: str
    why: Literal["edited", "stage_reopened", "restored"] = "edited"
    type: Literal["vote_reset"] = "vote_reset"


@dataclass(frozen=True)
class TellAuthor:
    """A DM that says what became of somebody's message or click. It is dropped once they have been told."""

    to: str
    words: str
    type: Literal["author"] = "author"


@dataclass(frozen=True)
class QuestionNote:
    """A message under a card, or with no `thread_ts` a DM. It is sent even if the request has ended."""

    to: str
    thread_ts: str | None
    number: int
    news: QuestionNews
    type: Literal["question_note"] = "question_note"


@dataclass(frozen=True)
class ChaseQuestion:
    """At `due`, tells the asker if their question has got nowhere."""

    to: str
    number: int
    due: float
    type: Literal["question_chase"] = "question_chase"


@dataclass(frozen=True)
class TellWhatIsOpen:
    """A DM that lists what waits for somebody."""

    to: str
    why: Literal["joined", "back", "stand_in"]
    # The group that they have joined, or the person who has named them.
    about: str = ""
    type: Literal["what_is_open"] = "what_is_open"


@dataclass(frozen=True)
class PostRun:
    """The message under which a run's cards are gathered."""

    to: str
    type: Literal["run"] = "run"


@dataclass(frozen=True)
class RedrawRun:
    card: Card
    type: Literal["redraw_run"] = "redraw_run"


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
    """In the task's thread if `to` is its channel or `in_thread` is set, or else a DM by itself."""

    to: str
    words: str
    by: str = ""
    quote: str = ""
    request: str | None = None
    # Whether it mentions the approvers.
    calls: bool = False
    in_thread: bool = False
    type: Literal["task_note"] = "task_note"


@dataclass(frozen=True)
class Notify:
    """A webhook or an email. It is never merged or dropped."""

    type: Literal["webhook", "email"]
    # An address, or a URL's fingerprint.
    to: str
    # The same on every attempt.
    id: str
    # `request` or `task`.
    subject: str
    event: EventName
    at: float
    # As they were at the event. A request's content may be megabytes, and is found by the digest here.
    facts: dict[str, Any]
    # Set if no other webhook of the policy had the same.
    secret_env: str = ""

    @property
    def name(self) -> str:
        return f"{self.subject}.{self.event}"


Delivery = (
    TellOutcome
    | TellVoteReset
    | TellAuthor
    | TellWhatIsOpen
    | PostCard
    | Nudge
    | CallAtOpening
    | Redraw
    | ShareFiles
    | ReadThreads
    | QuestionNote
    | ChaseQuestion
    | PostRun
    | RedrawRun
    | PostTaskCard
    | RedrawTask
    | TaskNote
    | Notify
)

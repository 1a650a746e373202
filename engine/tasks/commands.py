"""Everything that can happen to a task."""

from dataclasses import dataclass, field
from typing import Any, Literal

from engine.config.task_limits import Condition
from engine.permissions import Actor
from engine.requests.commands import CardFailed, CardLost, CardPosted, Outage, PeopleChanged, Reread, Tick
from engine.requests.model import Request
from engine.tasks.model import CheckpointType, Figures

State = dict[str, Any]


@dataclass(frozen=True)
class Call:
    """What every call from the task itself carries."""

    actor: Actor
    # The same on a retry, which then counts once.
    id: str | None = None
    attempt: int | None = None
    # The number of the last instruction that it has received.
    seen: int | None = None
    # The instructions that have reached its code. If this is not given, `seen` stands for it.
    received: tuple[int, ...] | None = None


@dataclass(frozen=True)
class Restart:
    call: Call


@dataclass(frozen=True)
class Report:
    call: Call
    error: str | None = None
    cost: float = 0
    files_changed: int | None = None
    tests_added: int | None = None
    figures: Figures = field(default_factory=Figures)
    phase: str | None = None
    note: str | None = None
    # A subtask that it has just finished.
    finished: str | None = None
    state: State | None = None


@dataclass(frozen=True)
class SaveCheckpoint:
    call: Call
    name: str
    type: CheckpointType
    state: State


@dataclass(frozen=True)
class Heartbeat:
    call: Call
    phase: str | None = None
    # Why it could not carry out the rollback that it was sent.
    rollback_error: str | None = None


@dataclass(frozen=True)
class Take:
    """The task takes its instructions. `at` says where it stands, for the log."""

    call: Call
    at: str
    # The caller cannot pass anything to the task's code here, and takes only what it obeys itself.
    control_only: bool = False


@dataclass(frozen=True)
class Finish:
    call: Call
    ending: Literal["finished", "failed", "halted"]
    text: str = ""
    incomplete: bool = False


@dataclass(frozen=True)
class Steer:
    actor: Actor
    action: str
    text: str = ""
    rollback: bool = False
    # For `restore`.
    checkpoint: str | None = None
    # Set when the task's own token passes on what it found in a file.
    file: str | None = None
    id: str | None = None
    # A button may have been drawn before the task ended.
    by_button: bool = False


@dataclass(frozen=True)
class Message:
    """A person's message in a thread. A deleted message is an edit to no text."""

    actor: Actor
    text: str
    ref: str
    edit: bool = False
    # Meant for other people rather than for the task.
    aside: bool = False
    # Set if it was written under this request's card, by somebody who may answer that request.
    request: str | None = None


@dataclass(frozen=True)
class AncestorChanged:
    """It carries no news. Like every command, it makes the task look at the state of its ancestors."""


@dataclass(frozen=True)
class ChildFinished:
    title: str


@dataclass(frozen=True)
class ChildWorked:
    cost: float = 0
    seconds: float = 0


@dataclass(frozen=True)
class ChildWaiting:
    id: str
    waits: bool


@dataclass(frozen=True)
class RequestOpened:
    id: str
    raised_for: Condition | None = None
    # A rule has decided it, and that changes nothing for the task.
    is_routine: bool = False


@dataclass(frozen=True)
class RequestEnded:
    request: Request
    # The paths that it showed.
    paths: tuple[str, ...] = ()


@dataclass(frozen=True)
class CannotAsk:
    why: str


TaskCommand = (
    Restart
    | Report
    | SaveCheckpoint
    | Heartbeat
    | Take
    | Finish
    | Steer
    | Message
    | AncestorChanged
    | ChildFinished
    | ChildWorked
    | ChildWaiting
    | RequestOpened
    | RequestEnded
    | CannotAsk
    | Tick
    | Outage
    | CardPosted
    | CardFailed
    | CardLost
    | PeopleChanged
    | Reread
)

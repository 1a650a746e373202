"""Everything that can happen to a task."""

from dataclasses import dataclass, field
from typing import Any, Literal

from engine.authority import Actor
from engine.commands import CardPosted, Outage, Tick
from engine.request import Request
from engine.tasks.limits import Condition
from engine.tasks.task import CheckpointType, Figures, Instruction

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


@dataclass(frozen=True)
class Take:
    """The task takes its instructions. `at` says where it stands, for the log."""

    call: Call
    at: str


@dataclass(frozen=True)
class Finish:
    call: Call
    ending: Literal["finished", "failed", "halted"]
    text: str = ""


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


@dataclass(frozen=True)
class Inherit:
    """A parent's pause, resume or abort."""

    instruction: Instruction


@dataclass(frozen=True)
class ChildFinished:
    title: str


@dataclass(frozen=True)
class ChildWorked:
    cost: float = 0


@dataclass(frozen=True)
class RequestOpened:
    id: str
    raised_for: Condition | None = None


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
    | Inherit
    | ChildFinished
    | ChildWorked
    | RequestOpened
    | RequestEnded
    | CannotAsk
    | Tick
    | Outage
    | CardPosted
)

"""One command's effects on a task. All of them, and all that they lead to, are committed together."""

from dataclasses import dataclass, field
from typing import Any

from engine.config.task_limits import Condition, TaskRules
from engine.content.model import Content
from engine.context import Context
from engine.deliveries import Delivery, RedrawTask, TaskNote
from engine.errors import Refusal
from engine.events import Event, EventType
from engine.permissions import SYSTEM, Actor
from engine.tasks.commands import State, TaskCommand
from engine.tasks.model import CheckpointType, Instruction, Task
from hitl.shared.masking import mask

# Slack limits updates, and an agent may report many times a second.
_REDRAW_SECONDS = 15


@dataclass(frozen=True)
class Checkpoint:
    id: str
    number: int
    type: CheckpointType
    name: str
    at: float
    state: State


@dataclass
class TaskStep:
    task: Task
    context: Context
    events: list[Event] = field(default_factory=list)
    deliveries: list[Delivery] = field(default_factory=list)
    checkpoints: list[Checkpoint] = field(default_factory=list)
    refusal: Refusal | None = None
    # This text is shown privately to the person who gave the command.
    hint: str | None = None
    # If set, the command was not applied and must be retried when more is known.
    deferred: bool = False
    # What the task is told in reply.
    instructions: list[Instruction] = field(default_factory=list)
    raises: tuple[Condition, Content] | None = None
    # An open request whose figures have changed, and its new content.
    refreshes: tuple[str, Content] | None = None
    withdraws: tuple[str, ...] = ()
    reminds: tuple[str, ...] = ()
    affects_children: bool = False
    for_parent: TaskCommand | None = None
    redrawn: bool = False

    @property
    def rules(self) -> TaskRules:
        return self.context.policy.tasks if self.context.policy else TaskRules()

    def record(self, type: EventType, actor: Actor = SYSTEM, **facts: Any) -> None:
        self.events.append(Event.by(actor, type, self.context.now, **facts))

    def note(
        self, words: str, by: str = "", quote: str = "", request: str | None = None, calls: bool = False
    ) -> None:
        """Posts a note in the task's thread.

        `words` is trusted text, with `{by}` for a person, and `quote` is untrusted.
        """
        for to in filter(None, [self.task.channel, *self.task.dm_to]):
            note = TaskNote(to, words, by, mask(quote)[:3000], request, calls, in_thread=True)
            self.deliveries.append(note)

    def redraw(self) -> None:
        task = self.task
        if not self.redrawn:
            self.redrawn = True
            task.version += 1
            task.drawn_at, task.redraw_at = self.context.now, None
            self.deliveries += map(RedrawTask, task.cards)

    def redraw_soon(self) -> None:
        task = self.task
        if self.context.now >= task.drawn_at + _REDRAW_SECONDS:
            self.redraw()
        elif not self.redrawn:
            task.redraw_at = task.drawn_at + _REDRAW_SECONDS

    def checkpoint(self, type: CheckpointType, name: str, state: State) -> str:
        task, now = self.task, self.context.now
        task.checkpoints += 1
        id = task.last_checkpoint = task.checkpoint_id(task.checkpoints)
        if type != "hitl":
            task.last_sound_checkpoint = id
        task.checkpointed_at, task.checkpoint_due = now, False
        self.checkpoints.append(Checkpoint(id, task.checkpoints, type, name, now, state))
        self.record(EventType.CHECKPOINT, checkpoint=id, checkpoint_type=type, name=name)
        return id

"""What a sub-task inherits. It is read from its ancestors before every command, so nothing can be missed."""

from collections.abc import Sequence

from engine.events import EventType
from engine.permissions import SYSTEM
from engine.tasks import instructions
from engine.tasks.model import Instruction, Task
from engine.tasks.transition import TaskStep


def pause_imposed_by(task: Task) -> Instruction | None:
    """Sub-tasks spend its money and its time, so they wait with it when either has run out."""
    if task.pause:
        return Instruction("pause", task.pause.text, task.pause.by)
    if task.raised_for("cost"):
        return Instruction("pause", "Its parent is out of budget.", SYSTEM.id)
    if task.raised_for("duration"):
        return Instruction("pause", "Its parent is out of time.", SYSTEM.id)
    return None


def inherited_pause(ancestors: Sequence[Task]) -> Instruction | None:
    """`ancestors` begins with the parent."""
    return next(filter(None, map(pause_imposed_by, ancestors)), None)


def affects_children(before: Task, after: Task) -> bool:
    return (before.ending, pause_imposed_by(before)) != (after.ending, pause_imposed_by(after))


def follow(step: TaskStep, ancestors: Sequence[Task]) -> None:
    task = step.task
    for ancestor in ancestors:
        if stop := _stop_imposed_by(ancestor, task):
            instructions.stop(step, stop)
    if task.is_over:
        return
    old, new = task.inherited_pause, inherited_pause(ancestors)
    if (old and (old.text, old.by)) == (new and (new.text, new.by)):
        return
    task.inherited_pause = new
    step.record(EventType.INHERITED, action="pause" if new else "resume", by=new.by if new else SYSTEM.id)
    if new:
        instructions.override(step, {"resume"}, new)
    elif old and old.number and not task.pause:
        instructions.send(step, Instruction("resume", "", SYSTEM.id))
    step.redraw()


def _stop_imposed_by(ancestor: Task, task: Task) -> Instruction | None:
    if stop := ancestor.stop:
        start = task.checkpoint_id(1) if stop.checkpoint else None
        return Instruction(stop.action, stop.text, stop.by, start)
    if ancestor.ending == "failed":
        return Instruction("halt", "Its parent failed.", SYSTEM.id)
    # A sub-task that has already failed or halted keeps that ending, unless it still has cards to close.
    if ancestor.ending == "finished" and (task.ending is None or task.open_requests):
        return Instruction("abort", "Its parent has finished.", SYSTEM.id)
    return None

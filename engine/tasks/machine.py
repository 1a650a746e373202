"""The one entry for a task that exists."""

import copy
from collections.abc import Callable
from typing import Any

from engine.authority import SYSTEM
from engine.commands import CardPosted, Outage, Tick
from engine.tasks import commands, detectors, effects, lifecycle, queue, reports, steering
from engine.tasks.step import TaskStep
from engine.tasks.task import Instruction, Task
from engine.transition import Context, Event, Refusal

_RULES: dict[type, Callable[[TaskStep, Any], None]] = {
    commands.Restart: lifecycle.restart,
    commands.Report: reports.report,
    commands.SaveCheckpoint: lifecycle.save_checkpoint,
    commands.Heartbeat: lifecycle.heartbeat,
    commands.Take: queue.take,
    commands.Finish: lifecycle.finish,
    commands.Steer: steering.steer,
    commands.Inherit: steering.inherit,
    commands.ChildFinished: reports.subtask_finished,
    commands.ChildWorked: reports.subtask_worked,
    commands.RequestOpened: effects.request_opened,
    commands.RequestEnded: effects.request_ended,
    commands.CannotAsk: effects.cannot_ask,
    Tick: lambda step, _: detectors.tick(step),
    Outage: detectors.give_back,
    CardPosted: lifecycle.card_posted,
}


def apply(before: Task, command: commands.TaskCommand, context: Context) -> TaskStep:
    """Leaves `before` as it is. A rule that refuses does so before it changes anything."""
    task, now = copy.copy(before), context.now
    step = TaskStep(task, context)
    task.worked = task.elapsed(now)
    try:
        _RULES[type(command)](step, command)
    except Refusal as refusal:
        step.refusal = refusal
        actor = getattr(getattr(command, "call", command), "actor", SYSTEM)
        step.events.append(
            Event.refused(actor, getattr(command, "action", type(command).__name__.lower()), refusal, now)
        )
    hold = task.hold_on_children
    if step.for_children is None and bool(hold) != bool(before.hold_on_children):
        step.for_children = commands.Inherit(hold or Instruction("resume", "", SYSTEM.id))
    # Neither its duration nor its silence counts while it waits for people.
    if task.status == "running" and before.working_since is None:
        task.heard_at = now
    task.working_since = now if task.status == "running" else None
    return step

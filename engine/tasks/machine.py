"""Applies a command to an existing task. Every command goes through `apply`."""

import copy
from collections.abc import Callable, Sequence
from typing import Any

from engine.context import Context
from engine.deliveries import ReadThreads
from engine.errors import Refusal
from engine.events import Event
from engine.permissions import SYSTEM
from engine.requests.commands import CardFailed, CardLost, CardPosted, Outage, PeopleChanged, Reread, Tick
from engine.tasks import (
    ancestors,
    commands,
    detectors,
    handover,
    lifecycle,
    messages,
    reports,
    request_outcomes,
    steering,
)
from engine.tasks.model import Task
from engine.tasks.transition import TaskStep

_RULES: dict[type, Callable[[TaskStep, Any], None]] = {
    commands.Restart: lifecycle.restart,
    commands.Report: reports.report,
    commands.SaveCheckpoint: lifecycle.save_checkpoint,
    commands.Heartbeat: lifecycle.heartbeat,
    commands.Take: handover.take,
    commands.Finish: lifecycle.finish,
    commands.Steer: steering.steer,
    commands.Message: messages.apply_message,
    commands.AncestorChanged: lambda step, _: None,
    commands.ChildFinished: reports.subtask_finished,
    commands.ChildWorked: reports.subtask_worked,
    commands.ChildWaiting: reports.subtask_waiting,
    commands.RequestOpened: request_outcomes.request_opened,
    commands.RequestEnded: request_outcomes.request_ended,
    commands.CannotAsk: request_outcomes.cannot_ask,
    Tick: lambda step, _: detectors.tick(step),
    Outage: detectors.credit_outage,
    CardPosted: lifecycle.card_posted,
    CardFailed: lifecycle.card_failed,
    CardLost: lifecycle.card_lost,
    PeopleChanged: lifecycle.people_changed,
    Reread: lambda step, _: step.deliveries.append(ReadThreads()),
}


def apply(before: Task, command: commands.TaskCommand, context: Context, above: Sequence[Task]) -> TaskStep:
    """Leaves `before` as it is. `above` holds its ancestors, beginning with its parent.

    A refused command changes nothing, except that the cost of a refused report still counts.
    """
    task, now = copy.copy(before), context.now
    step = TaskStep(task, context)
    task.worked = task.elapsed(now)
    # A replica that is cut off from Slack ticks tasks too, while the others go on timing them.
    if not isinstance(command, Tick | Outage):
        detectors.credit_outage_so_far(step)
    ancestors.follow(step, above)
    try:
        _RULES[type(command)](step, command)
    except Refusal as refusal:
        step.refusal = refusal
        actor = getattr(getattr(command, "call", command), "actor", SYSTEM)
        step.events.append(
            Event.refused(actor, getattr(command, "action", type(command).__name__.lower()), refusal, now)
        )
    step.affects_children = isinstance(command, commands.AncestorChanged) or ancestors.affects_children(
        before, task
    )
    # Neither its duration nor its silence counts while it waits for people.
    if (task.is_timed and before.working_since is None) or (before.is_blocked and not task.is_blocked):
        task.heard_at = now
    task.working_since = now if task.is_timed else None
    return step

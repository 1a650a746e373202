"""Taking in a report: the figures that the detectors go by, and the checkpoints that come with it."""

import re

from engine.errors import Refusal
from engine.events import EventType
from engine.permissions import SYSTEM
from engine.tasks import detectors, instructions, lifecycle
from engine.tasks.commands import ChildFinished, ChildWaiting, ChildWorked, Report
from engine.tasks.model import Advice, Figures, Instruction, Task
from engine.tasks.transition import TaskStep

_KEPT = 20
# Matches the parts that vary between occurrences of one error, such as addresses and times.
_INCIDENTAL = re.compile(
    r"""0x[0-9a-f]++ | \b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b
    | \b\d{4}-\d\d-\d\d[t\ ]?+ | (?<!\d)\d\d?:\d\d:\d\d[.,\d]*+z?
    | \b\d{1,3}(?:\.\d{1,3}){3}\b
    | (?<=line\ )\d++ | (?<=[:(,])\d++
    | (?<![\d.])\d[\d.]*+\ ?(?:[mµn]?s|sec|seconds)\b""",
    re.VERBOSE,
)


def report(step: TaskStep, command: Report) -> None:
    task, call = step.task, command.call
    lifecycle.check_owner(step, call)
    is_new = lifecycle.is_first_try(task, call, "report")
    try:
        lifecycle.accept(step, call)
        counts = lifecycle.counts(step, call, is_new)
    except Refusal:
        _count_only_the_cost(step, command, is_new)
        raise
    if not counts:
        _count_only_the_cost(step, command, is_new)
        return
    seconds = lifecycle.record_contact(step)
    _add_work(task, command.cost, seconds)
    task.iteration += 1
    task.advice, step.for_parent = _advice(task), ChildWorked(command.cost, seconds)
    _note_error(task, command.error)
    _note_progress(task, command)
    if command.note:
        task.timeline = (*task.timeline[1 - _KEPT :], f"{task.iteration}: {command.note}")
    if command.finished:
        subtask_finished(step, ChildFinished(command.finished))
    new_phase = bool(command.phase and lifecycle.enter_phase(step, command.phase))
    given = {"cost": command.cost, "error": command.error and command.error[-300:], **vars(command.figures)}
    step.record(
        EventType.REPORTED,
        command.call.actor,
        iteration=task.iteration,
        **{k: v for k, v in given.items() if v is not None},
    )

    failed_recovery = task.recovering_from if command.error else None
    task.recovering_from = None
    if failed_recovery:
        instructions.send(
            step, Instruction("restore", "The recovery attempt failed.", SYSTEM.id, failed_recovery)
        )
    detectors.check(step)
    if command.state is not None and not (failed_recovery or task.ending):
        _checkpoint_if_due(step, command, new_phase)
    step.redraw_soon()


def subtask_finished(step: TaskStep, command: ChildFinished) -> None:
    task = step.task
    task.done = (*task.done[1 - _KEPT :], command.title)
    task.checkpoint_due, task.flat = True, 0
    task.heard_at = step.context.now


def subtask_worked(step: TaskStep, command: ChildWorked) -> None:
    # Sub-tasks that work side by side use the same seconds.
    _add_work(step.task, command.cost, min(command.seconds, lifecycle.record_contact(step)))
    step.for_parent = command
    if command.cost:
        step.record(EventType.SUBTASK_SPENT, cost=command.cost)
        detectors.check_budget(step)
        step.redraw_soon()
    detectors.check_duration(step)


def subtask_waiting(step: TaskStep, command: ChildWaiting) -> None:
    task = step.task
    others = tuple(id for id in task.waiting_subtasks if id != command.id)
    task.waiting_subtasks = (*others, command.id) if command.waits else others
    task.heard_at = step.context.now


def _add_work(task: Task, cost: float, seconds: float) -> None:
    task.cost = round(task.cost + cost, 9)
    # Its clock stands still while it or a sub-task has a question open, and yet work was done.
    if task.working_since is None:
        task.worked += seconds


def _count_only_the_cost(step: TaskStep, command: Report, is_new: bool) -> None:
    """A report that comes too late is no iteration, but its money has been spent."""
    if is_new and command.cost:
        _add_work(step.task, command.cost, 0)
        step.record(EventType.SPENT, command.call.actor, cost=command.cost)
        step.for_parent = ChildWorked(command.cost)
        detectors.check_budget(step)
        step.redraw_soon()


def _checkpoint_if_due(step: TaskStep, command: Report, new_phase: bool) -> None:
    task, state = step.task, command.state or {}
    if task.awaits_restore:
        return
    if new_phase:
        step.checkpoint("phase", task.phases[-1], state)
    elif task.checkpoint_due:
        step.checkpoint("auto", task.done[-1], state)
    elif step.raises:
        step.checkpoint("hitl", step.raises[0], state)
    elif step.context.now >= task.checkpointed_at + task.limits.checkpoint_every:
        step.checkpoint("auto", f"iteration {task.iteration}", state)


def _advice(task: Task) -> Advice:
    if task.limits.max_iterations is None:
        return "retry"
    used, allowed = task.iteration - task.ladder_from, task.limits.max_iterations - task.ladder_from
    return (
        "retry"
        if used * 10 <= allowed * 5 or used == 1
        else "different_approach"
        if used * 10 <= allowed * 7
        else "partial_completion"
    )


def _note_error(task: Task, error: str | None) -> None:
    if not error:
        task.alike = 0
        return
    run = task.errors[-task.alike :] if task.alike else ()
    # The error is compared with the first and the last of the run, so that gradual drift does not count as
    # repetition.
    likeness = min((_similarity(error, earlier) for _, earlier in (*run[:1], *run[-1:])), default=0)
    if likeness >= task.limits.similarity:
        task.alike, task.likeness = min(task.alike + 1, _KEPT), min(task.likeness, likeness)
    else:
        task.alike, task.likeness = 1, 1
    task.errors = (*task.errors[1 - _KEPT :], (task.iteration, error))


def _similarity(one: str, other: str) -> float:
    # Imported here because it takes three megabytes, and only a task that reports errors needs it.
    from rapidfuzz import fuzz

    return fuzz.ratio(_INCIDENTAL.sub("", one.lower()), _INCIDENTAL.sub("", other.lower())) / 100


def _note_progress(task: Task, command: Report) -> None:
    """`best` holds the figures from the start of the run of iterations that have not bettered them."""
    now, best = command.figures, task.best
    gains = [count > 0 for count in (command.files_changed, command.tests_added) if count is not None]
    for name, sign in (("tests_passing", 1), ("error_count", -1), ("coverage", 1)):
        if None not in (values := (getattr(now, name), getattr(best, name))):
            gains.append(sign * values[0] > sign * values[1])
    known = {name: value for name, value in vars(now).items() if value is not None}
    start = {name: value for name, value in vars(best).items() if value is not None}
    if any(gains):
        task.best, task.flat, task.measured = Figures(**start | known), 0, False
    else:
        task.best, task.measured = Figures(**known | start), task.measured or bool(gains)
        if gains or known:
            task.flat += 1

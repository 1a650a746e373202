"""What people tell a task unasked."""

from dataclasses import replace

from engine.authority import owns, role_of
from engine.tasks import queue
from engine.tasks.commands import Inherit, Steer
from engine.tasks.lifecycle import is_new_call
from engine.tasks.step import TaskStep
from engine.tasks.task import Instruction
from engine.transition import Refusal
from hitl.masking import mask
from hitl.vocabulary import STEERING, Code

MOST_WAITING = 100
_BETWEEN_NUDGES = 60


def steer(step: TaskStep, command: Steer) -> None:
    task, action, text = step.task, command.action, command.text.strip()
    _check_authority(step, command)
    call_id = command.id and f"steer {command.actor.id} {command.id}"
    if call_id in task.recent_calls:
        return
    if task.ending == "aborted" and action == "resume" and command.actor.type == "user":
        task.released = True
        step.record("key_released", command.actor)
        step.note("🔓 {by} let its key begin a new run.", command.actor.id)
        return
    if task.is_over:
        raise Refusal(Code.TOO_LATE, f"{task.id} is already {task.ending}")
    if STEERING.get(action) and not text:
        raise Refusal(Code.INVALID, f"text: {action} needs a few words")
    if command.rollback and action != "abort":
        raise Refusal(Code.INVALID, "rollback: goes only with abort")
    by = command.actor.id if command.actor.type == "user" else f"caller:{command.actor.id}"
    by = f"file:{command.file}" if command.file else by
    instruction = Instruction(
        action, text, by, task.checkpoint_id(1) if command.rollback else command.checkpoint
    )
    if action == "resume":
        _check_may_resume(step, instruction)
    elif (
        action not in ("abort", "pause")
        and sum(not each.number for each in task.instructions) >= MOST_WAITING
    ):
        raise Refusal(Code.TOO_LARGE, f"{MOST_WAITING} instructions are already waiting for this task")

    is_new_call(task, call_id)
    step.record(
        "steered", command.actor, action=action, by=by, text=mask(text), checkpoint=instruction.checkpoint
    )
    if action == "abort":
        queue.stop(step, instruction)
    elif action == "approve":
        _bring_up_cards(step)
    else:
        if command.actor.surface != "thread":
            step.note(f"🧭 {{by}} sent *{action}*.", by, text)
        if action in ("pause", "resume"):
            _hold(step, instruction, inherited=False)
        else:
            queue.send(step, instruction)


def inherit(step: TaskStep, command: Inherit) -> None:
    instruction = replace(command.instruction, number=0, call=None)
    if step.task.is_over:
        step.for_children = command
    elif instruction.action in ("abort", "halt"):
        queue.stop(
            step, replace(instruction, checkpoint=instruction.checkpoint and step.task.checkpoint_id(1))
        )
    else:
        step.record("inherited", action=instruction.action, by=instruction.by)
        _hold(step, instruction, inherited=True)


def _check_authority(step: TaskStep, command: Steer) -> None:
    actor, roster = command.actor, step.context.roster
    if owns(actor, step.task) and (command.file or command.action == "restore"):
        return
    if actor.type != "user" or command.file:
        raise Refusal(Code.FORBIDDEN, "steering takes a person's token")
    if role_of(actor, step.task, roster) is None:
        if roster.is_unsure_of(actor.id):
            raise Refusal(
                Code.UNAVAILABLE, "Slack has not confirmed lately that you are an approver; try again soon"
            )
        raise Refusal(Code.FORBIDDEN, "you are not among the people who may steer this task")


def _check_may_resume(step: TaskStep, instruction: Instruction) -> None:
    task = step.task
    if task.pause is None:
        why = "was paused through its parent; resume that" if task.inherited_pause else "is not paused"
        raise Refusal(Code.INVALID, f"{task.id} {why}")
    # An agent can write its own files.
    if instruction.from_a_file and not task.pause.from_a_file:
        raise Refusal(Code.FORBIDDEN, "a person paused this task, so a file cannot resume it")


def _hold(step: TaskStep, instruction: Instruction, inherited: bool) -> None:
    task, before = step.task, step.task.held_by
    pause = instruction if instruction.action == "pause" else None
    if inherited:
        task.inherited_pause = pause
    elif not (pause and pause.from_a_file and task.pause):
        task.pause = pause
    if pause:
        queue.override(step, {"resume"}, pause)
    elif before and not task.held_by:
        if before.number:
            queue.send(step, instruction)
        else:
            queue.log_conflict(step, before, instruction)
    step.redraw()


def _bring_up_cards(step: TaskStep) -> None:
    """It never reaches the task, which might take it for a yes."""
    task, now = step.task, step.context.now
    if task.open_requests and now >= task.nudged_at + _BETWEEN_NUDGES:
        task.nudged_at, step.brings_up = now, task.open_requests

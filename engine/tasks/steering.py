"""Steering commands that people send to a task, such as pause, resume and abort."""

from engine.content.kinds import KINDS
from engine.errors import Refusal, not_confirmed
from engine.events import EventType
from engine.permissions import SYSTEM, Actor, confirmed_role, may_yet_be_confirmed, owns
from engine.tasks import instructions
from engine.tasks.commands import Steer
from engine.tasks.detectors import KIND_OF
from engine.tasks.lifecycle import is_new_call
from engine.tasks.model import Instruction, Task
from engine.tasks.transition import TaskStep
from hitl.shared.constants import STEERING, Code
from hitl.shared.masking import mask

MAX_WAITING = 100
_BETWEEN_NUDGES = 60


def steer(step: TaskStep, command: Steer) -> None:
    task, action, text = step.task, command.action, command.text.strip()
    _check_authority(step, command)
    call_id = command.id and f"steer {command.actor.id} {command.id}"
    if call_id in task.recent_calls:
        return
    by = command.actor.id if command.actor.type == "user" else f"caller:{command.actor.id}"
    by = f"file:{mask(command.file)}" if command.file else by
    checkpoint = task.checkpoint_id(1) if command.rollback else command.checkpoint
    instruction = Instruction(action, text, by, checkpoint, ref=command.id and mask(command.id))
    if _releases_the_key(task, command):
        task.released = True
        step.record(EventType.KEY_RELEASED, command.actor)
        step.note("🔓 {by} let its key begin a new run.", command.actor.id)
        step.hint = "The task stays aborted, and its key may now begin a new run."
        return
    if not _is_a_repeat(task, instruction):
        _check(step, command, instruction)
        is_new_call(task, call_id)
        step.record(
            EventType.STEERED, command.actor, action=action, by=by, text=mask(text), checkpoint=checkpoint
        )
        _carry_out(step, instruction)
    step.hint = _what_happened(task, instruction)


def check_may_steer(step: TaskStep, actor: Actor) -> None:
    roster = step.context.roster
    if confirmed_role(actor, step.task, roster, step.context.now) is None:
        if may_yet_be_confirmed(actor, step.task, roster):
            raise not_confirmed()
        raise Refusal(Code.FORBIDDEN, "you are not among the people who may steer this task")


def check_room(task: Task) -> None:
    if sum(not each.number for each in task.instructions) >= MAX_WAITING:
        raise Refusal(Code.TOO_LARGE, f"{MAX_WAITING} instructions are already waiting for this task")


def delay_of(task: Task) -> str | None:
    """A sentence on what must happen before the task takes instructions, if anything must."""
    if task.is_over:
        return None
    conditions = []
    if task.ending:
        conditions.append("it is started again")
    if task.pause:
        conditions.append("it is resumed")
    if task.inherited_pause:
        why = "paused" if task.inherited_pause.by != SYSTEM.id else "waiting for an answer to a card"
        conditions.append(f"its parent, which is {why}, goes on")
    conditions += [f"its {KINDS[KIND_OF[each]].heading} card is answered" for _, each in task.raised]
    if conditions:
        return f"The task waits, and picks up nothing, until {' and '.join(conditions)}."
    if task.open_requests or task.waiting_subtasks:
        whose = "The task" if task.open_requests else "A sub-task"
        return f"{whose} is waiting for a person, so nothing may be picked up until its card is answered."
    return None


def _check_authority(step: TaskStep, command: Steer) -> None:
    actor = command.actor
    if owns(actor, step.task) and (command.file or command.action == "restore"):
        return
    if actor.type != "user" or command.file:
        raise Refusal(Code.FORBIDDEN, "steering takes a person's token")
    check_may_steer(step, actor)


def _releases_the_key(task: Task, command: Steer) -> bool:
    """Only a typed `resume` frees an aborted task's key. A Resume button is left over from a pause."""
    is_typed = command.actor.type == "user" and not command.by_button and command.actor.surface != "dashboard"
    return task.ending == "aborted" and command.action == "resume" and is_typed


def _is_a_repeat(task: Task, new: Instruction) -> bool:
    """The same person asks for what they have already done, as with a double click."""
    if new.from_the_agent:
        return False
    if new.action == "resume":
        return task.resumed_by == new.by and not (task.is_over or new.text)
    old = task.stop if task.is_over else task.pause
    return bool(
        old
        and (old.action, old.by) == (new.action, new.by)
        and new.text in ("", old.text)
        and new.checkpoint in (None, old.checkpoint)
    )


def _check(step: TaskStep, command: Steer, instruction: Instruction) -> None:
    task, action = step.task, command.action
    if task.is_over:
        raise Refusal(Code.TOO_LATE, f"{task.id} is already {task.ending}")
    if STEERING.get(action) and not instruction.text:
        raise Refusal(Code.INVALID, f"text: {action} needs a few words")
    if command.rollback and action != "abort":
        raise Refusal(Code.INVALID, "rollback: goes only with abort")
    if action == "resume":
        _check_may_resume(task, instruction)
    elif action not in ("abort", "pause"):
        check_room(task)


def _check_may_resume(task: Task, instruction: Instruction) -> None:
    if task.pause is None:
        why = "has already been resumed" if task.resumed_by else "is not paused"
        if task.inherited_pause:
            why = "is held through its parent; resume that, or answer its card"
        raise Refusal(Code.INVALID, f"{task.id} {why}")
    # An agent can write its own instruction files, so one must not undo a person's pause.
    if instruction.from_a_file and not task.pause.from_a_file:
        raise Refusal(Code.FORBIDDEN, "a person paused this task, so a file cannot resume it")


def _carry_out(step: TaskStep, instruction: Instruction) -> None:
    action = instruction.action
    if action == "abort":
        instructions.stop(step, instruction)
    elif action == "approve":
        _remind_of_open_requests(step)
    else:
        step.note(f"🧭 {{by}} sent *{action}*.", instruction.by, instruction.text)
        if action == "pause":
            _pause(step, instruction)
        elif action == "resume":
            _resume(step, instruction)
        else:
            instructions.send(step, instruction)


def _pause(step: TaskStep, instruction: Instruction) -> None:
    task = step.task
    if not (instruction.from_a_file and task.pause):
        task.pause, task.resumed_by = instruction, None
    instructions.override(step, {"resume"}, instruction)
    step.redraw()


def _resume(step: TaskStep, instruction: Instruction) -> None:
    task, pause = step.task, step.task.pause
    assert pause is not None
    task.pause, task.resumed_by = None, instruction.by
    if not pause.number:
        instructions.log_conflict(step, pause, instruction)
    if pause.number or instruction.text:
        instructions.send(step, instruction)
    step.redraw()


def _remind_of_open_requests(step: TaskStep) -> None:
    """Carries out `approve`. It is not sent to the task, which might take it for a yes."""
    task, now = step.task, step.context.now
    if task.open_requests and now >= task.nudged_at + _BETWEEN_NUDGES:
        task.nudged_at, step.reminds = now, task.open_requests


def _what_happened(task: Task, instruction: Instruction) -> str:
    match instruction.action:
        case "pause":
            return "You paused the task. It stops at its next call, and so do its sub-tasks."
        case "abort":
            rollback = (
                "and told it to roll back" if task.stop and task.stop.checkpoint else "without a rollback"
            )
            return f"You aborted the task, {rollback}."
        case "resume":
            sentences = ["You resumed the task.", delay_of(task)]
        case action:
            sentences = [
                f"Sent *{action}*.",
                delay_of(task),
                "The task's thread will say when it has been picked up.",
            ]
    return " ".join(filter(None, sentences))

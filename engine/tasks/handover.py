"""Handing instructions to a task without loss, and telling their authors once its code has them."""

from dataclasses import replace

from engine.events import EventType
from engine.permissions import SYSTEM
from engine.tasks import instructions
from engine.tasks.commands import Call, Take
from engine.tasks.model import Instruction
from engine.tasks.transition import TaskStep

# How many handed-over instructions are kept for a task that never confirms them.
_MAX_KEPT = 100
_EFFECTS = {
    "abort": "the task stops",
    "halt": "the task stops, and keeps its state",
    "pause": "the task waits",
    "resume": "the task goes on",
    "restore": "the task returns to the checkpoint",
}


def take(step: TaskStep, command: Take) -> None:
    """While the task is stopped or blocked, it is told of that and nothing else."""
    task = step.task
    if task.stop:
        task.stop = _hand_over(step, task.stop, command)
        step.instructions = [task.stop]
    elif task.pause:
        task.pause = _hand_over(step, task.pause, command)
        step.instructions = [task.pause]
    elif task.inherited_pause:
        task.inherited_pause = _hand_over(step, task.inherited_pause, command)
        step.instructions = [task.inherited_pause]
    elif not (task.raised or task.ending):
        _take_from_the_queue(step, command)


def confirm(step: TaskStep, call: Call) -> None:
    """Takes in what a call says about the instructions that were handed over before it."""
    task, seen = step.task, call.seen or 0

    def confirmed(instruction: Instruction) -> Instruction:
        number = instruction.number
        has_it = number <= seen if call.received is None else number in call.received
        if not (instruction.unconfirmed and has_it):
            return instruction
        step.record(
            EventType.INSTRUCTION_RECEIVED, action=instruction.action, by=instruction.by, ref=instruction.ref
        )
        _announce(step, instruction)
        return replace(instruction, unconfirmed=False)

    task.stop = task.stop and confirmed(task.stop)
    task.pause = task.pause and confirmed(task.pause)
    task.inherited_pause = task.inherited_pause and confirmed(task.inherited_pause)
    task.instructions = tuple(
        each for each in map(confirmed, task.instructions) if each.is_pending or each.number > seen
    )


def _take_from_the_queue(step: TaskStep, command: Take) -> None:
    task, call = step.task, command.call
    earlier = [each for each in task.instructions if each.number]
    if call.seen is not None:
        again = [each for each in earlier if each.number > call.seen]
    else:
        again = [each for each in earlier if call.id and each.call == call.id]
    new, left = [], []
    for each in task.instructions:
        if each.number:
            continue
        if command.control_only and each.action != "restore":
            left.append(each)
        else:
            new.append(_hand_over(step, each, command))
    step.instructions = [*again, *new]
    task.instructions = (*(earlier if again else earlier[-_MAX_KEPT:]), *new, *left)


def _hand_over(step: TaskStep, instruction: Instruction, command: Take) -> Instruction:
    if instruction.number:
        return instruction
    task, call = step.task, command.call
    task.taken += 1
    if instruction.ref:
        task.sent_refs = (*task.sent_refs[1 - _MAX_KEPT :], instruction.ref)
    # A caller that sends neither `seen` nor `received` never confirms, so handing over counts as receipt.
    will_confirm = call.seen is not None or call.received is not None
    step.record(
        EventType.INSTRUCTION_TAKEN,
        call.actor,
        checkpoint=command.at,
        effect=_EFFECTS.get(instruction.action, "it is sent to the task"),
        received=not will_confirm,
        **instructions.facts_of(instruction),
    )
    if not will_confirm:
        _announce(step, instruction)
    return replace(instruction, number=task.taken, call=call.id, unconfirmed=will_confirm)


def _announce(step: TaskStep, instruction: Instruction) -> None:
    if instruction.by != SYSTEM.id:
        step.note(f"📬 {{by}}: the task picked up your {instructions.name_of(instruction)}.", instruction.by)

"""Instructions on their way to a task: what overrides what, and handing them over without loss."""

from dataclasses import replace

from engine.authority import SYSTEM
from engine.tasks.commands import Inherit, Take
from engine.tasks.step import TaskStep
from engine.tasks.task import Ending, Instruction
from hitl.masking import mask

# Of these, only the latest can hold.
_EXCLUSIVE = {"redirect", "priority", "restore", "resume"}
# For a task that does not say what it has seen, so that a repeated call gets the same reply.
_TAKEN_KEPT = 50
_EFFECTS = {
    "abort": "the task stops",
    "halt": "the task stops, and keeps its state",
    "pause": "the task waits",
    "resume": "the task goes on",
    "restore": "the task returns to the checkpoint",
}


def send(step: TaskStep, instruction: Instruction) -> None:
    task = step.task
    if instruction.action in _EXCLUSIVE:
        override(step, {instruction.action}, instruction)
    if instruction.action == "restore":
        task.last_checkpoint = task.last_sound_checkpoint = instruction.checkpoint
        task.recovering_from = None
    task.instructions += (instruction,)


def override(step: TaskStep, actions: set[str] | None, winner: Instruction) -> None:
    """Drops the waiting instructions with these actions, or all of them."""
    task = step.task
    losers = [
        each for each in task.instructions if not each.number and (actions is None or each.action in actions)
    ]
    if actions and winner.from_the_agent:
        # What an agent can write must not erase what a person said.
        losers = [each for each in losers if each.from_the_agent]
    task.instructions = tuple(each for each in task.instructions if each not in losers)
    for loser in losers:
        log_conflict(step, loser, winner)


def log_conflict(step: TaskStep, loser: Instruction, winner: Instruction) -> None:
    effect = f"overridden by {winner.action} from {winner.by}"
    step.record(
        "instruction_conflict", action=loser.action, by=loser.by, text=mask(loser.text), effect=effect
    )
    step.note(f"↪️ {{by}}: your {loser.action} was overridden by a later {winner.action}.", loser.by)


def stop(step: TaskStep, instruction: Instruction) -> None:
    """It reaches the sub-tasks too. After `halt`, unlike `abort`, a task can be started again."""
    task = step.task
    if task.is_over or (task.ending and instruction.action == "halt"):
        return
    task.stop = instruction
    if instruction.action == "abort":
        override(step, None, instruction)
    step.for_children = Inherit(instruction)
    end(step, "aborted" if instruction.action == "abort" else "halted", instruction.by, instruction.text)


def end(step: TaskStep, ending: Ending, by: str, text: str) -> None:
    task = step.task
    task.ending, task.ended_at = ending, step.context.now
    if task.is_over:
        step.withdraws, task.open_requests, task.raised = task.open_requests, (), None
    step.record(f"task_{ending}", by=by, text=mask(text), iterations=task.iteration, cost=task.cost)
    icon = {"finished": "✅", "failed": "💥", "halted": "⏹️", "aborted": "🛑"}[ending]
    step.note(f"{icon} *{ending.title()}*" + " by {by}" * bool(task.stop), by, text)
    step.redraw()


def take(step: TaskStep, command: Take) -> None:
    """Abort and pause beat all: while either holds, it is all that the task is told."""
    task, call = step.task, command.call
    if call.seen is not None:
        task.instructions = tuple(each for each in task.instructions if not 0 < each.number <= call.seen)
    if task.stop:
        task.stop = _hand_over(step, task.stop, command)
        step.instructions = [task.stop]
    elif task.pause:
        task.pause = _hand_over(step, task.pause, command)
        step.instructions = [task.pause]
    elif task.inherited_pause:
        task.inherited_pause = _hand_over(step, task.inherited_pause, command)
        step.instructions = [task.inherited_pause]
    else:
        earlier = [each for each in task.instructions if each.number]
        new = [_hand_over(step, each, command) for each in task.instructions if not each.number]
        again = [each for each in earlier if call.seen is not None or (call.id and each.call == call.id)]
        step.instructions = [*again, *new]
        task.instructions = (*(earlier if again else earlier[-_TAKEN_KEPT:]), *new)


def _hand_over(step: TaskStep, instruction: Instruction, command: Take) -> Instruction:
    if instruction.number:
        return instruction
    step.task.taken += 1
    effect = _EFFECTS.get(instruction.action, "the task has it, and goes on")
    step.record(
        "instruction_taken",
        command.call.actor,
        checkpoint=command.at,
        action=instruction.action,
        by=instruction.by,
        text=mask(instruction.text),
        effect=effect,
    )
    if instruction.by != SYSTEM.id:
        step.note(
            f"📬 {{by}}: the task picked up your {instruction.action.replace('_', ' ')}.", instruction.by
        )
    return replace(instruction, number=step.task.taken, call=command.call.id)

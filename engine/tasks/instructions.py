"""Instructions on their way to a task: what overrides what, and what becomes of them when it ends."""

from typing import Any

from engine.events import EventType
from engine.permissions import SYSTEM
from engine.tasks.model import Ending, Instruction
from engine.tasks.transition import TaskStep
from hitl.shared.masking import mask

# A new instruction with one of these actions replaces a waiting one with the same action.
_EXCLUSIVE = {"redirect", "priority", "restore", "resume"}
_ICONS = {"finished": "✅", "failed": "💥", "halted": "⏹️", "aborted": "🛑"}


def send(step: TaskStep, instruction: Instruction) -> None:
    task = step.task
    if instruction.action in _EXCLUSIVE:
        override(step, {instruction.action}, instruction)
    if instruction.action == "restore":
        task.last_checkpoint = task.last_sound_checkpoint = instruction.checkpoint
        task.recovering_from, task.rollback_by = None, instruction.by
    task.instructions += (instruction,)


def override(step: TaskStep, actions: set[str] | None, winner: Instruction) -> None:
    """Drops the waiting instructions with these actions, or all of them."""
    task = step.task
    losers = [
        each for each in task.instructions if each.is_pending and (actions is None or each.action in actions)
    ]
    if actions and winner.from_the_agent:
        # What an agent can write must not erase what a person said.
        losers = [each for each in losers if each.from_the_agent]
    task.instructions = tuple(each for each in task.instructions if each not in losers)
    for loser in losers:
        log_conflict(step, loser, winner)


def log_conflict(step: TaskStep, loser: Instruction, winner: Instruction) -> None:
    effect = f"overridden by {winner.action} from {winner.by}"
    step.record(EventType.INSTRUCTION_CONFLICT, effect=effect, **facts_of(loser))
    if _has_an_author_to_tell(loser):
        step.note(f"↪️ {{by}}: your {name_of(loser)} was overridden by a later {winner.action}.", loser.by)


def facts_of(instruction: Instruction) -> dict[str, Any]:
    """For the audit log."""
    return {
        "action": instruction.action,
        "by": instruction.by,
        "text": mask(instruction.text),
        "ref": instruction.ref,
    }


def name_of(instruction: Instruction) -> str:
    return instruction.action.replace("_", " ")


def stop(step: TaskStep, instruction: Instruction) -> None:
    """After `halt`, unlike `abort`, a task can be started again."""
    task = step.task
    if task.is_over or (task.ending and instruction.action == "halt"):
        return
    task.stop, task.summary = instruction, ""
    task.rollback_by = instruction.by if instruction.checkpoint else None
    if instruction.action == "abort":
        override(step, None, instruction)
    end(step, "aborted" if instruction.action == "abort" else "halted", instruction.by, instruction.text)


def end(step: TaskStep, ending: Ending, by: str, text: str) -> None:
    task = step.task
    task.ending, task.ended_at = ending, step.context.now
    if task.is_over:
        step.withdraws, task.open_requests, task.raised = task.open_requests, (), ()
    facts: dict[str, Any] = {"incomplete": True} if task.incomplete else {}
    step.record(
        EventType(f"task_{ending}"),
        by=by,
        text=mask(text),
        iterations=task.iteration,
        cost=task.cost,
        **facts,
    )
    heading = "⚠️ *Incomplete*" if task.incomplete else f"{_ICONS[ending]} *{ending.title()}*"
    step.note(f"{heading} by {{by}}" if task.stop else heading, by, text)
    if not task.is_over:
        for each in task.instructions:
            if not each.number and _has_an_author_to_tell(each):
                note = f"stopped before picking up your {name_of(each)}, and gets it if it is started again"
                step.note(f"⚠️ {{by}}: the task {note}.", each.by, each.text)
    step.redraw()


def missed(step: TaskStep, instruction: Instruction, for_certain: bool = True) -> None:
    """Tells the author of an instruction that the task ended before its code received it."""
    if _has_an_author_to_tell(instruction):
        step.record(EventType.INSTRUCTION_MISSED, **facts_of(instruction))
        ended = "finished" if step.task.ending == "finished" else "was aborted"
        without = "picking up" if for_certain else "confirming that it had"
        note = f"⚠️ {{by}}: the task {ended} without {without} your {name_of(instruction)}."
        step.note(note, instruction.by, instruction.text)


def _has_an_author_to_tell(instruction: Instruction) -> bool:
    """A resume works without being picked up, and so does an answer that the task has in its decision."""
    has_it_anyway = instruction.in_decision and not instruction.number
    is_a_bare_resume = instruction.action == "resume" and not instruction.text
    return instruction.by != SYSTEM.id and not (has_it_anyway or is_a_bare_resume)

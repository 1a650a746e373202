"""People's messages to a task. Each one becomes feedback, or its author is told why it does not."""

from dataclasses import replace

from engine.events import EventType
from engine.permissions import confirmed_role, may_yet_be_confirmed
from engine.tasks import instructions, steering
from engine.tasks.commands import Message
from engine.tasks.model import Instruction
from engine.tasks.transition import TaskStep

CORRECTION = "Correction to an earlier message, which now reads: "
_ASIDE = "That was not sent to the task, as it starts with `//` or mentions somebody else first."
_NO_TEXT = "That was not sent to the task, as it has no text."
_WITHDRAWN = "The task had not picked that up, and now it will not get it."
_ALREADY_SENT = "Your earlier words had already been sent to the task. To take them back, reply and say so."


def apply_message(step: TaskStep, message: Message) -> None:
    task, text = step.task, message.text.strip()
    is_aside = message.aside or text.startswith("//")
    waiting = next((each for each in task.instructions if each.ref == message.ref and not each.number), None)
    was_sent = message.ref in task.sent_refs
    if task.is_over:
        if text and not is_aside:
            step.hint = f"That did not reach the task, which is over: it is already {task.ending}."
        return
    if is_aside or not text:
        _withdraw(step, message, waiting, was_sent)
        return
    if message.request is None:
        roster = step.context.roster
        role = confirmed_role(message.actor, task, roster, step.context.now)
        if role is None and may_yet_be_confirmed(message.actor, task, roster):
            step.deferred = True
            return
        steering.check_may_steer(step, message.actor)
    feedback_text = CORRECTION + text if was_sent else text
    if waiting:
        instruction = replace(waiting, text=feedback_text, in_decision=False)
        task.instructions = tuple(instruction if each is waiting else each for each in task.instructions)
        confirmation = "The task will get the new wording."
    else:
        steering.check_room(task)
        instruction = Instruction(
            "feedback", feedback_text, message.actor.id, ref=message.ref, request=message.request
        )
        instructions.send(step, instruction)
        confirmation = (
            "The task will get that as a correction." if was_sent else "The task will get that as feedback."
        )
    step.record(EventType.STEERED, message.actor, **instructions.facts_of(instruction))
    delay = steering.delay_of(task)
    # A new reply in the task's own thread needs no notice, as the thread says when it has been picked up.
    if delay or message.edit or message.request:
        step.hint = " ".join(
            filter(None, [confirmation, delay, "Its thread will say when it has been picked up."])
        )


def _withdraw(step: TaskStep, message: Message, waiting: Instruction | None, was_sent: bool) -> None:
    """Handles an empty message or an aside, and takes back what it said before it was edited."""
    task = step.task
    if waiting:
        # If the message answered a card, the answer stays in the queue without its text.
        left = () if waiting.action == "feedback" else (replace(waiting, text=""),)
        place = task.instructions.index(waiting)
        task.instructions = (*task.instructions[:place], *left, *task.instructions[place + 1 :])
        step.record(EventType.INSTRUCTION_WITHDRAWN, message.actor, **instructions.facts_of(waiting))
    if was_sent or (waiting and waiting.in_decision):
        step.hint = _ALREADY_SENT
    elif waiting:
        step.hint = _WITHDRAWN
    elif not (message.edit or message.request):
        step.hint = _ASIDE if message.text.strip() else _NO_TEXT

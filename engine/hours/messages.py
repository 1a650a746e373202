"""Messages that are no part of a request's state, and so wait for working hours in the outbox."""

from engine.config.policy import USER_ID
from engine.context import Context
from engine.deliveries import Delivery, PostTaskCard, TaskNote, TellVoteReset
from engine.hours.calendar import next_open
from engine.requests.transition import Transition
from engine.tasks.model import Task
from engine.tasks.transition import TaskStep


def not_before(delivery: Delivery, step: Transition) -> float:
    """When it may be sent, or 0 for at once."""
    return _opening(step.context) if isinstance(delivery, TellVoteReset) else 0


def not_before_for_task(delivery: Delivery, step: TaskStep) -> float:
    return _opening(step.context) if _disturbs(delivery, step.task) else 0


def _disturbs(delivery: Delivery, task: Task) -> bool:
    if isinstance(delivery, PostTaskCard):
        return bool(USER_ID.fullmatch(delivery.to))
    if not isinstance(delivery, TaskNote):
        return False
    # Somebody who steers a task at night is awake, and expects to hear what came of it.
    is_an_answer = delivery.by == delivery.to and task.card_sent_to(delivery.to) is not None
    return delivery.calls or (bool(USER_ID.fullmatch(delivery.to)) and not is_an_answer)


def _opening(context: Context) -> float:
    opening = next_open(context.policy.working_hours if context.policy else (), context.now)
    return opening if opening > context.now else 0

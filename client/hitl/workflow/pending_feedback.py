"""Feedback that no command has received yet. It is confirmed when a command starts with it."""

from hitl._http.task_calls import Instruction
from hitl.tasks import AsyncTask


class PendingFeedback:
    """It is not saved: after a restart, the server sends again whatever has not been confirmed."""

    def __init__(self, task: AsyncTask) -> None:
        self._task = task
        # The instructions' numbers, by the name of the task that they are for. None is the whole run.
        self._numbers: dict[str | None, set[int]] = {}
        self._started_with: dict[str | None, list[str]] = {}

    def add(self, instruction: Instruction, name: str | None = None) -> None:
        # A reply under a card also arrives with the decision, so a command may have received it already.
        if instruction.text in self._started_with.get(name, ()):
            self._task.confirm(instruction.number)
        else:
            self._numbers.setdefault(name, set()).add(instruction.number)

    def waits_for(self, name: str) -> bool:
        return name in self._numbers

    def on_start(self, name: str, feedback: list[str]) -> None:
        """Called when a task starts its `run` command. Confirms the feedback that the command gets."""
        self._started_with[name] = feedback
        for number in self._numbers.pop(name, set()) | self._numbers.pop(None, set()):
            self._task.confirm(number)

"""A task that the agent runs through the SDK. The agent fetches its own instructions."""

from hitl.client import Client
from hitl.errors import Aborted


class AttachedTask:
    def __init__(self, client: Client, id: str) -> None:
        self._client = client
        self.id = id

    def check(self) -> str:
        """Returns the task's policy, or raises `Aborted` if it is over. A halted task may restart."""
        task = self._client.task_status(self.id)
        if task["status"] in ("finished", "aborted"):
            raise Aborted(task["status"], "")
        return str(task["policy"])

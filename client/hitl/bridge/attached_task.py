"""A task that the agent runs through the SDK, and so takes its own instructions for."""

from hitl.client import Client
from hitl.errors import Aborted


class AgentsTask:
    def __init__(self, client: Client, id: str) -> None:
        self._client = client
        self.id = id

    def check(self) -> str:
        """Its policy. Raises `Aborted` once it is over; a halted or failed task may be started again."""
        task = self._client.task_status(self.id)
        if task["status"] in ("finished", "aborted"):
            raise Aborted(task["status"], "")
        return str(task["policy"])

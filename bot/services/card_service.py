"""The commands about cards that requests and tasks share."""

from bot.services.requests.request_service import RequestService
from bot.services.task_service import TaskService
from engine.requests.commands import CardLost, Reread
from engine.tasks.model import PREFIX


class CardService:
    def __init__(self, request_service: RequestService, task_service: TaskService) -> None:
        self._request_service = request_service
        self._task_service = task_service

    async def apply(self, id: str, command: CardLost | Reread) -> None:
        """`id` is that of a request or of a task."""
        service = self._task_service if id.startswith(PREFIX) else self._request_service
        await service.apply(id, command)

"""Answers people's questions on an event loop."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable

from hitl.errors import HitlError
from hitl.questions import OnQuestion, Question, as_answer, log_failure, log_unsent


class AsyncAnswerer:
    """Calls the handler in a task of its own, for one question at a time."""

    def __init__(
        self, handler: OnQuestion, send: Callable[[str, int, str | None], Awaitable[object]]
    ) -> None:
        self._handler = handler
        self._send = send
        self._backlog: asyncio.Queue[Question] = asyncio.Queue()
        self._worker = asyncio.create_task(self._work())

    def add(self, questions: list[Question]) -> None:
        for question in questions:
            self._backlog.put_nowait(question)

    def stop(self) -> None:
        self._worker.cancel()

    async def _work(self) -> None:
        while question := await self._backlog.get():
            try:
                text = as_answer(await self._call(question))
            except Exception:
                text = None
                log_failure(question)
            try:
                await self._send(question.request.id, question.number, text)
            except HitlError as error:
                log_unsent(question, error)

    async def _call(self, question: Question) -> object:
        if inspect.iscoroutinefunction(self._handler):
            return await self._handler(question)
        # A plain function may block, which would keep the loop from hearing the decision.
        returned = await asyncio.to_thread(self._handler, question)
        return await returned if inspect.isawaitable(returned) else returned

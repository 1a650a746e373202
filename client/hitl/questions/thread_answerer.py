"""Answers people's questions for the blocking client."""

import contextvars
import threading
from collections.abc import Awaitable, Callable
from queue import SimpleQueue

from hitl.errors import HitlError
from hitl.questions import OnQuestion, Question, as_answer, log_failure, log_unsent


class ThreadAnswerer:
    """Calls the handler in a thread of its own, for one question at a time."""

    def __init__(self, handler: OnQuestion, send: Callable[[str, int, str | None], object]) -> None:
        self._handler = handler
        self._send = send
        self._backlog: SimpleQueue[Question | None] = SimpleQueue()
        self._is_stopped = False
        threading.Thread(target=contextvars.copy_context().run, args=[self._work], daemon=True).start()

    def add(self, questions: list[Question]) -> None:
        for question in questions:
            self._backlog.put(question)

    def stop(self) -> None:
        """A thread cannot be interrupted, so an answer that is being written is still sent."""
        self._is_stopped = True
        self._backlog.put(None)

    def _work(self) -> None:
        while (question := self._backlog.get()) and not self._is_stopped:
            try:
                text = as_answer(self._call(question))
            except (Exception, SystemExit):
                text = None
                log_failure(question)
            try:
                self._send(question.request.id, question.number, text)
            except HitlError as error:
                log_unsent(question, error)

    def _call(self, question: Question) -> object:
        returned = self._handler(question)
        if not isinstance(returned, Awaitable):
            return returned
        import asyncio

        return asyncio.run(asyncio.wait_for(returned, None))

"""Drives flows with blocking I/O."""

import time
from functools import cached_property
from typing import TYPE_CHECKING, Self

from hitl._http.base_client import BaseClient
from hitl._http.retry import Flow, HttpCall, HttpResponse, T
from hitl.decision import Decision
from hitl.questions import QuestionsAsked
from hitl.questions.thread_answerer import ThreadAnswerer

if TYPE_CHECKING:
    import urllib3


class BlockingClient(BaseClient):
    """What `Client` shares with the hook's client, which must start without the rest of the SDK."""

    def answer(self, id: str, number: int, text: str | None) -> Decision:
        """Answers a person's question, once. None says that there is no answer."""
        return self._run(self._flows.answer(id, number, text))

    def close(self) -> None:
        if "_pool" in vars(self):
            self._pool.clear()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @cached_property
    def _pool(self) -> "urllib3.PoolManager":
        import urllib3

        proxy = self._proxy()
        return urllib3.ProxyManager(proxy, maxsize=64) if proxy else urllib3.PoolManager(maxsize=64)

    def _run(self, flow: Flow[T]) -> T:
        """Drives a flow to its end. An exception such as Ctrl-C is thrown into it, so it can clean up."""
        answerer = None
        try:
            step = next(flow)
            while True:
                if isinstance(step, QuestionsAsked):
                    answerer = answerer or ThreadAnswerer(step.handler, self.answer)
                    answerer.add(step.questions)
                    step = next(flow)
                    continue
                try:
                    answer = self._perform(step)
                except BaseException as interruption:
                    step = flow.throw(interruption)
                else:
                    step = flow.send(answer)
        except StopIteration as finished:
            result: T = finished.value
            return result
        finally:
            if answerer:
                answerer.stop()

    def _perform(self, step: HttpCall | float) -> HttpResponse | None:
        if not isinstance(step, HttpCall):
            time.sleep(step)
            return None
        if fake_transport := BaseClient.fake_transport:
            return fake_transport(step)
        return self._send(step)

    def _send(self, step: HttpCall) -> HttpResponse:
        from urllib3.exceptions import HTTPError

        try:
            response = self._pool.urlopen(
                step.method,
                self.url + step.path,
                body=step.body,
                headers=self._headers(step),
                timeout=step.timeout,
                retries=False,
                redirect=False,
            )
        except HTTPError as error:
            return HttpResponse(0, str(error.__cause__ or error).encode())
        return HttpResponse(response.status, response.data, response.headers.get("Retry-After", ""))

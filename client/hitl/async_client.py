"""The client for event loops. Each call is described on `Client`."""

import asyncio
from functools import cached_property
from typing import Any, Self, Unpack

import aiohttp

from hitl._http import absence_calls, redemption, task_calls, task_pauses
from hitl._http.base_client import BaseClient
from hitl._http.encoding import Duration
from hitl._http.request_calls import Fields, Progress, Values
from hitl._http.retry import Flow, HttpCall, HttpResponse, T
from hitl._http.task_calls import Json, TaskFields
from hitl.decision import Decision
from hitl.questions import OnQuestion, QuestionsAsked
from hitl.questions.async_answerer import AsyncAnswerer
from hitl.tasks import AsyncTask

_SLOWEST_UPLOAD_BYTES_PER_SECOND = 32 * 1024


class AsyncClient(BaseClient):
    """Talks to one server with one token, on one event loop. Use `async with`, or `close` it."""

    async def ask(
        self, title: str, *, claim: bool = True, progress: Progress | None = None, **fields: Unpack[Fields]
    ) -> Decision:
        return await self._run(task_pauses.ask(self._flows, title, progress, fields, claim=claim))

    async def check(
        self, title: str, *, progress: Progress | None = None, **fields: Unpack[Fields]
    ) -> Decision:
        return await self._run(task_pauses.ask(self._flows, title, progress, fields, is_check=True))

    async def create(self, title: str, **fields: Unpack[Fields]) -> Decision:
        return await self._run(self._flows.create(title, **fields))

    async def get(self, id: str) -> Decision:
        return await self._run(self._flows.get(id))

    async def wait(
        self,
        id: str,
        timeout: Duration | None = None,
        progress: Progress | None = None,
        on_question: OnQuestion | None = None,
    ) -> Decision:
        return await self._run(self._flows.wait(id, timeout, progress, on_question=on_question))

    async def claim(self, id: str, nonce: str | None = None) -> Decision:
        return await self._run(self._flows.claim(id, nonce))

    async def redeem(self, id: str, tool: str, args: Values, nonce: str | None = None) -> Decision:
        return await self._run(redemption.redeem(self._flows, id, tool, args, nonce))

    async def cancel(self, id: str, reason: str | None = None) -> Decision:
        return await self._run(self._flows.cancel(id, reason))

    async def result(self, id: str, text: str, ok: bool = True) -> Decision:
        return await self._run(self._flows.result(id, text, ok))

    async def decide(
        self,
        id: str,
        choice: str,
        comment: str | None = None,
        digest: str | None = None,
        values: Values | None = None,
        stage: str | None = None,
        questions_seen: int = 0,
    ) -> Decision:
        return await self._run(self._flows.decide(id, choice, comment, digest, values, stage, questions_seen))

    async def withdraw_vote(self, id: str) -> Decision:
        return await self._run(self._flows.withdraw_vote(id))

    async def question(self, id: str, text: str) -> Decision:
        return await self._run(self._flows.question(id, text))

    async def answer(self, id: str, number: int, text: str | None) -> Decision:
        return await self._run(self._flows.answer(id, number, text))

    async def edit(self, id: str, args: Values, digest: str | None = None) -> Decision:
        return await self._run(self._flows.edit(id, args, digest))

    async def reveal(self, id: str, passwords: bool = False, digest: str | None = None) -> Decision:
        return await self._run(self._flows.reveal(id, passwords, digest))

    async def hand_over(self, id: str, to: str) -> str:
        return await self._run(absence_calls.hand_over(self._flows, id, to))

    async def away(
        self, duration: str | None = None, until: str | None = None, stand_in: str | None = None
    ) -> Json:
        return await self._run(absence_calls.away(self._flows, duration, until, stand_in))

    async def back(self) -> bool:
        return await self._run(absence_calls.back(self._flows))

    async def absences(self) -> list[Json]:
        return await self._run(absence_calls.absences(self._flows))

    async def pending(self) -> list[Decision]:
        return await self._run(self._flows.pending())

    async def events(self, id: str) -> list[dict[str, Any]]:
        return await self._run(self._flows.events(id))

    def task(self, title: str, **fields: Unpack[TaskFields]) -> AsyncTask:
        return AsyncTask(self._flows, self._run, title, fields)

    async def tasks(self) -> list[Json]:
        return await self._run(task_calls.list_running(self._flows))

    async def task_status(self, id: str) -> Json:
        return await self._run(task_calls.status(self._flows, id))

    async def task_events(self, id: str) -> list[Json]:
        return await self._run(task_calls.list_items(self._flows, id, "events"))

    async def checkpoints(self, task_id: str) -> list[Json]:
        return await self._run(task_calls.list_items(self._flows, task_id, "checkpoints"))

    async def restore(self, checkpoint_id: str, reason: str = "") -> Json:
        return await self._run(task_calls.restore(self._flows, checkpoint_id, reason))

    async def steer(
        self,
        id: str,
        action: str,
        text: str = "",
        rollback: bool = False,
        *,
        file: str | None = None,
        call_id: str | None = None,
    ) -> Json:
        return await self._run(task_calls.steer(self._flows, id, action, text, rollback, file, call_id))

    async def close(self) -> None:
        if session := self.__dict__.pop("_session", None):
            await session.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    @cached_property
    def _session(self) -> aiohttp.ClientSession:
        # Each waiting call holds a connection, so a limit would queue other calls behind them.
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            cookie_jar=aiohttp.DummyCookieJar(),
            skip_auto_headers=("Accept", "Accept-Encoding", "Content-Type"),
            proxy=self._proxy(),
        )

    async def _run(self, flow: Flow[T]) -> T:
        answerer = None
        try:
            step = next(flow)
            while True:
                if isinstance(step, QuestionsAsked):
                    answerer = answerer or AsyncAnswerer(step.handler, self.answer)
                    answerer.add(step.questions)
                    step = next(flow)
                    continue
                try:
                    answer = await self._perform(step)
                except GeneratorExit:
                    raise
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

    async def _perform(self, step: HttpCall | float) -> HttpResponse | None:
        if not isinstance(step, HttpCall):
            await asyncio.sleep(step)
            return None
        if fake_transport := BaseClient.fake_transport:
            return fake_transport(step)
        try:
            async with self._session.request(
                step.method,
                self.url + step.path,
                data=step.body,
                headers=self._headers(step),
                timeout=_timeout_of(step),
                allow_redirects=False,
            ) as response:
                return HttpResponse(
                    response.status, await response.read(), response.headers.get("Retry-After", "")
                )
        except (aiohttp.ClientError, TimeoutError) as error:
            return HttpResponse(0, (str(error) or "timed out").encode())


def _timeout_of(call: HttpCall) -> aiohttp.ClientTimeout:
    if isinstance(call.body, bytes | None):
        return aiohttp.ClientTimeout(total=call.timeout)
    total = call.timeout + call.body.size / _SLOWEST_UPLOAD_BYTES_PER_SECOND
    return aiohttp.ClientTimeout(total=total, sock_connect=call.timeout, sock_read=call.timeout)

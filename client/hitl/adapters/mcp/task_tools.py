"""Supervised tasks for MCP tools. A call never blocks: its result tells the model to wait."""

from collections.abc import Awaitable, Callable
from typing import Any

from hitl._http.request_calls import nonce
from hitl._http.task_calls import Json, ReportFields, Step, TaskFields
from hitl.adapters.core import digest
from hitl.async_client import AsyncClient
from hitl.decision import UNREACHABLE
from hitl.errors import Aborted, Refused, Unreachable
from hitl.shared.constants import Code
from hitl.tasks import AsyncTask


class _PolledTask(AsyncTask):
    async def start(self) -> Step:
        await self._run(self._start())
        return await self.poll(wait=False)

    async def wait(self, seconds: float) -> Step:
        await self._run(self._call("GET", f"?wait={seconds:.3f}", None, dict))
        return await self.poll(wait=False)

    async def finish(self, status: str, text: str) -> Step | None:
        """Returns None if the task has ended.

        The SDK's own exit would block during a pause, and hide an outage.
        """
        body = {"status": status, "text": text, "attempt": self._attempt}
        task = await self._run(self._call("POST", "/finish", body, dict))
        return None if task["status"] in ("finished", "failed") else await self.poll(wait=False)

    async def report_without_waiting(self, figures: ReportFields) -> Step:
        step: Step = await self._run(self._report(figures, wait=False))
        return step


class PollingClient(AsyncClient):
    def polled_task(self, title: str, fields: TaskFields) -> _PolledTask:
        return _PolledTask(self._flows, self._run, title, {**fields, "wait": False, "outage": 0})


class TaskTools:
    def __init__(self, client: PollingClient, policy: str | None) -> None:
        self._client = client
        self._policy = policy
        self._session = nonce()
        self._tasks: dict[str, _PolledTask] = {}

    async def start(self, title: str, key: str, fields: TaskFields) -> Json:
        # With no key of the caller's, a repeated call still finds its task.
        key = key or f"mcp:{digest([self._session, title])}"
        task = self._client.polled_task(title, {**fields, "key": key, "policy": self._policy})
        result = await _result(task, task.start)
        self._tasks[task.id] = task
        return result | {"resumed": task.resumed, "state": task.state}

    async def report(self, id: str, figures: ReportFields, state: Json | None) -> Json:
        task = self._task(id)
        if state is not None:
            task.state = state
        return await _result(task, lambda: task.report_without_waiting(figures))

    async def wait(self, id: str, seconds: float) -> Json:
        task = self._task(id)
        return await _result(task, lambda: task.wait(seconds))

    async def finish(self, id: str, failed: bool, text: str) -> Json:
        task, status = self._task(id), "failed" if failed else "finished"
        result = await _result(task, lambda: task.finish(status, text), ended=status)
        if result["status"] in ("blocked", "running"):
            result["message"] += " It has not ended: call task_finish again once it is running."
        return result

    def _task(self, id: str) -> _PolledTask:
        if id not in self._tasks:
            raise Refused(
                Code.NOT_FOUND, f"{id} was not started here; call task_start with its key to resume it"
            )
        return self._tasks[id]


async def _result(task: _PolledTask, call: Callable[[], Awaitable[Step | None]], ended: str = "") -> Json:
    try:
        step = await call()
    except Aborted as stop:
        if stop.code == UNREACHABLE:
            raise Unreachable(stop.reason) from None
        result: dict[str, Any] = {
            "status": stop.code,
            "id": task.id,
            "message": f"Stop this work now ({stop}).",
        }
        return result if stop.state is None else result | {"roll_back_to": stop.state}
    if step is None:
        return {"status": ended, "id": task.id, "message": "The task has ended."}
    how_to_wait = f'Do no more work: call task_wait with id "{task.id}" until it is running.'
    return {
        "status": "blocked" if step.blocked else "running",
        "id": task.id,
        "advice": step.advice,
        "instructions": [
            {name: value for name, value in vars(each).items() if value is not None}
            for each in step.instructions
        ],
        "message": f"The task is paused, or a person is being asked about it. {how_to_wait}"
        if step.blocked
        else "Go on, following any instructions.",
    }

"""A supervised task, blocking and async. Make one with `hitl.task` or a client's `task`."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import TYPE_CHECKING, Any, Self, Unpack

from hitl._http.request_calls import Fields, RequestFlows
from hitl._http.retry import Flow
from hitl._http.task_calls import CheckpointType, Json, ReportFields, Step, TaskFields, TaskFlows
from hitl.decision import Decision
from hitl.errors import Aborted

if TYPE_CHECKING:
    import asyncio


class Task(TaskFlows):
    """Each call waits while the task is paused or has a card open, and raises `Aborted` if it must stop."""

    def __init__(
        self, flows: RequestFlows, run: Callable[[Flow[Any]], Any], title: str, fields: TaskFields
    ) -> None:
        super().__init__(flows, title, fields)
        self._run = run

    def __enter__(self) -> Self:
        self._run(self._start())
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        self._run(self._finish(error))

    def report(self, **report_fields: Unpack[ReportFields]) -> Step:
        """Ends an iteration."""
        step: Step = self._run(self._report(report_fields))
        return step

    def checkpoint(self, name: str, state: Json | None = None, type: CheckpointType = "phase") -> Step:
        step: Step = self._run(self._checkpoint(name, state, type))
        return step

    def poll(self, wait: bool = True, phase: str | None = None) -> Step:
        """Takes the instructions without counting an iteration. `phase` says what it is doing now."""
        step: Step = self._run(self._step("/poll", {"phase": phase}, wait))
        return step

    def heartbeat(self) -> None:
        """Tells the server that the task is alive. It does not wait or fetch instructions."""
        self._run(self._heartbeat())

    def rollback_failed(self, why: str) -> None:
        """Tells whoever asked for a rollback or a restore that it was not done, even after an abort."""
        self._run(self._rollback_failed(why))

    def ask(self, title: str, **fields: Unpack[Fields]) -> Decision:
        decision: Decision = self._run(self._ask(title, fields, is_check=False))
        return decision

    def check(self, title: str, **fields: Unpack[Fields]) -> Decision:
        decision: Decision = self._run(self._ask(title, fields, is_check=True))
        return decision

    def subtask(self, title: str, **fields: Unpack[TaskFields]) -> "Task":
        return Task(self._flows, self._run, title, {**fields, "parent": self.id, "policy": self.policy})

    @contextmanager
    def recovery(self, name: str = "recovery") -> Iterator[None]:
        """An attempt to recover from an error. If it raises, `state` is put back as it was."""
        self._run(self._checkpoint(name, None, "error", control_only=True))
        try:
            yield
        except Aborted:
            raise
        except Exception as error:
            self._run(self._report({"error": error}, control_only=True))
            raise
        self._run(self._checkpoint(f"after {name}", None, "auto", control_only=True))

    def _send_receipts_soon(self) -> None:
        self._run(self._send_receipts())


class AsyncTask(TaskFlows):
    """Each call is described on `Task`."""

    def __init__(
        self, flows: RequestFlows, run: Callable[[Flow[Any]], Awaitable[Any]], title: str, fields: TaskFields
    ) -> None:
        super().__init__(flows, title, fields)
        self._run = run
        self._sending: set[asyncio.Task[None]] = set()

    async def __aenter__(self) -> Self:
        await self._run(self._start())
        return self

    async def __aexit__(self, _: object, error: BaseException | None, __: object) -> None:
        for sending in self._sending:
            sending.cancel()  # The finish call sends the same receipts.
        await self._run(self._finish(error))

    async def report(self, **report_fields: Unpack[ReportFields]) -> Step:
        step: Step = await self._run(self._report(report_fields))
        return step

    async def checkpoint(self, name: str, state: Json | None = None, type: CheckpointType = "phase") -> Step:
        step: Step = await self._run(self._checkpoint(name, state, type))
        return step

    async def poll(self, wait: bool = True, phase: str | None = None) -> Step:
        step: Step = await self._run(self._step("/poll", {"phase": phase}, wait))
        return step

    async def heartbeat(self) -> None:
        await self._run(self._heartbeat())

    async def rollback_failed(self, why: str) -> None:
        await self._run(self._rollback_failed(why))

    async def ask(self, title: str, **fields: Unpack[Fields]) -> Decision:
        decision: Decision = await self._run(self._ask(title, fields, is_check=False))
        return decision

    async def check(self, title: str, **fields: Unpack[Fields]) -> Decision:
        decision: Decision = await self._run(self._ask(title, fields, is_check=True))
        return decision

    def subtask(self, title: str, **fields: Unpack[TaskFields]) -> "AsyncTask":
        return AsyncTask(self._flows, self._run, title, {**fields, "parent": self.id, "policy": self.policy})

    @asynccontextmanager
    async def recovery(self, name: str = "recovery") -> AsyncIterator[None]:
        await self._run(self._checkpoint(name, None, "error", control_only=True))
        try:
            yield
        except Aborted:
            raise
        except Exception as error:
            await self._run(self._report({"error": error}, control_only=True))
            raise
        await self._run(self._checkpoint(f"after {name}", None, "auto", control_only=True))

    def _send_receipts_soon(self) -> None:
        import asyncio  # Only async callers should pay for loading it.

        async def send() -> None:
            with suppress(RuntimeError):  # The client has been closed meanwhile.
                await self._run(self._send_receipts())

        with suppress(RuntimeError):  # The step is being read outside the event loop.
            sending = asyncio.get_running_loop().create_task(send())
            self._sending.add(sending)
            sending.add_done_callback(self._sending.discard)

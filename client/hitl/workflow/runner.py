"""A run from start to exit code: its task on the server, signals, and what becomes of its state."""

import asyncio
import signal
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from hitl.async_client import AsyncClient
from hitl.cli.exit_codes import ANOTHER_ANSWER, STILL_OPEN, exit_code, exit_code_of_error
from hitl.cli.output import tell
from hitl.errors import Aborted, HitlError
from hitl.shared.constants import Status
from hitl.shared.safe_text import safe
from hitl.tasks import AsyncTask
from hitl.workflow.context import Options
from hitl.workflow.definition import Workflow
from hitl.workflow.journal import Journal, open_journal
from hitl.workflow.reaper import running_reaper
from hitl.workflow.rollback import FileRollback
from hitl.workflow.supervisor import Supervisor

_STATE_IS_KEPT = "start it again to go on from here"


async def run_workflow(workflow: Workflow, options: Options) -> int:
    """Gives the exit code."""
    async with AsyncClient() as client:
        with open_journal(workflow) as journal, TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            files = FileRollback(workflow.path.parent, Path(scratch), journal.run.id)
            return await _Runner(workflow, options, journal, client, files).run()


class _Runner:
    def __init__(
        self, workflow: Workflow, options: Options, journal: Journal, client: AsyncClient, files: FileRollback
    ) -> None:
        self._workflow, self._options, self._journal = workflow, options, journal
        self._client, self._files = client, files
        self._task: AsyncTask | None = None
        self._is_interrupted = False

    async def run(self) -> int:
        running = asyncio.create_task(self._run_as_a_task())
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            # Under nohup, a hang-up is to be ignored.
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
                asyncio.get_running_loop().add_signal_handler(number, self._interrupt, running)
        try:
            await running
        except asyncio.CancelledError:
            tell(f"interrupted; {_STATE_IS_KEPT}")
            return self._print_results(STILL_OPEN, "unfinished")
        except Aborted as stop:
            return self._print_results(await self._stopped(stop), "unfinished")
        self._journal.clear()
        return self._print_results(ANOTHER_ANSWER if self._unfinished_summary() else 0, "blocked")

    def _interrupt(self, running: asyncio.Task[None]) -> None:
        # A second signal must not interrupt the shutdown of the commands.
        if not self._is_interrupted:
            self._is_interrupted = True
            running.cancel()

    async def _run_as_a_task(self) -> None:
        workflow, options = self._workflow, self._options
        task = self._task = self._client.task(
            workflow.name,
            key=f"workflow:{self._journal.run.id}",
            policy=options.policy or workflow.policy,
            state={"commit": await self._files.snapshot(), "done": []},
            max_duration=options.max_duration,
            no_escalation=options.no_escalation,
            wait=False,
            confirm=False,
        )
        async with task:
            tell(f"{'continuing' if task.resumed else 'started'} {workflow.name} as {task.id}")
            with running_reaper() as reaper:
                supervisor = Supervisor(
                    workflow, options, self._journal, self._client, task, self._files, reaper
                )
                await supervisor.supervise()
            if undone := self._unfinished_summary():
                task.mark_incomplete(undone)

    def _unfinished_summary(self) -> str | None:
        tasks, done = self._journal.tasks, self._journal.names_in("done")
        if len(done) == len(tasks):
            return None
        groups = {
            "Skipped": self._journal.names_in("skipped"),
            "Blocked": [name for name, progress in tasks.items() if not progress.has_ended],
        }
        listed = [f"{label}: {', '.join(names)}." for label, names in groups.items() if names]
        return " ".join([f"{len(done):,} of {len(tasks):,} tasks are done.", *listed])

    async def _stopped(self, stop: Aborted) -> int:
        if stop.code != "aborted":
            tell(f"{stop}; {_STATE_IS_KEPT}")
            return await self._code_of_halt(stop)
        tell(str(stop))
        if stop.state is not None and self._task:
            try:
                await self._files.restore(stop.state.get("commit"), self._task)
            except Aborted as failure:
                tell(failure.reason)
        self._journal.clear()
        return exit_code_of_error(stop)

    async def _code_of_halt(self, stop: Aborted) -> int:
        """Finds the exit code. The server halts a task both for Halt and for an unanswered request."""
        if stop.code == "halted" and self._task and self._task.id:
            with suppress(HitlError):
                for event in reversed(await self._client.task_events(self._task.id)):
                    if event["type"] == "task_restarted":
                        break
                    if event["type"] == "answered" and event["effect"] == "halt":
                        cause = await self._client.get(event["request"])
                        if cause.status in (Status.EXPIRED, Status.UNDELIVERABLE):
                            return exit_code(cause)
        return exit_code_of_error(stop)

    def _print_results(self, code: int, otherwise: str) -> int:
        for name, progress in self._journal.tasks.items():
            click.echo(f"{safe(name)}: {progress.phase if progress.has_ended else otherwise}")
        return code

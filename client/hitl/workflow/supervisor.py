"""The one loop that talks to the run's task: it checkpoints, takes instructions, and lets commands start."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from itertools import islice

from hitl._http.task_calls import Instruction, Json, Step, mask_and_truncate
from hitl.async_client import AsyncClient
from hitl.cli.output import tell
from hitl.errors import Aborted
from hitl.shared.masking import mask
from hitl.shared.phrases import unknown
from hitl.tasks import AsyncTask
from hitl.workflow.anomalies import Anomalies
from hitl.workflow.context import Context, Options
from hitl.workflow.definition import Workflow
from hitl.workflow.journal import Journal, Progress
from hitl.workflow.pending_feedback import PendingFeedback
from hitl.workflow.questions import Questions
from hitl.workflow.reaper import Reaper
from hitl.workflow.rollback import FileRollback
from hitl.workflow.slots import Slots
from hitl.workflow.worker import Worker

_POLL_SECONDS = 0.5
_MAX_CHECKPOINT_NAME_LENGTH = 200
_NAMES_IN_A_PHASE = 5
_WAITING_LABELS = {"review": "in review", "failed": "failed", "deadlock": "at its limit"}


class Supervisor:
    def __init__(
        self,
        workflow: Workflow,
        options: Options,
        journal: Journal,
        client: AsyncClient,
        task: AsyncTask,
        files: FileRollback,
        reaper: Reaper,
    ) -> None:
        self._workflow, self._journal, self._task, self._files = workflow, journal, task, files
        self._wake_up = asyncio.Event()
        self._slots = Slots(options.jobs, self._wake_up.set)
        self._questions = Questions(client, task, workflow.name, journal.run.id)
        self._anomalies = Anomalies(journal, self._questions)
        self._pending_feedback = PendingFeedback(task)
        self._context = Context(
            workflow,
            options,
            journal,
            task,
            self._slots,
            self._questions,
            self._anomalies,
            reaper,
            self._pending_feedback,
        )
        self._workers: dict[str, tuple[Worker, asyncio.Task[None]]] = {}
        self._dependents: dict[str, list[str]] = {name: [] for name in workflow.tasks}
        for spec in workflow.tasks.values():
            for need in spec.needs:
                self._dependents[need].append(spec.name)
        # Tasks that are done but not yet checkpointed. Their dependents wait for the checkpoint.
        checkpointed = set(task.state.get("done", ()))
        self._just_done = [name for name in journal.names_in("done") if name not in checkpointed]
        self._unmet: dict[str, set[str]] = {}
        self._failure: BaseException | None = None
        self._was_blocked = False

    async def supervise(self) -> None:
        """Returns when no task can go further. Raises whatever stops the run before that."""
        try:
            await self._apply_step(await self._task.poll(wait=False))
            self._start_all_that_can()
            # Run one more round after the last worker ends, to fetch instructions that came with its answer.
            was_busy = True
            while was_busy or self._is_busy:
                was_busy = self._is_busy
                await self._round()
        finally:
            await self._stop(list(self._workers))

    @property
    def _is_busy(self) -> bool:
        return bool(self._workers or self._just_done or self._failure or self._was_blocked)

    async def _round(self) -> None:
        self._wake_up.clear()
        if self._failure:
            # If the task has been aborted, that is the reason that counts.
            await self._task.poll(wait=False)
            raise self._failure
        if self._just_done:
            await self._checkpoint()
        else:
            await self._apply_step(await self._task.poll(wait=False, phase=self._phase()))
        if self._failure:
            return
        # New workers queue up first, so that `priority` can choose among them.
        await asyncio.sleep(0)
        if not (self._was_blocked or self._failure):
            self._slots.grant(self._journal.run.priority)
        self._anomalies.report_if_due(self._slots.are_idle)
        if self._workers or self._was_blocked:
            with suppress(TimeoutError):
                async with asyncio.timeout(_POLL_SECONDS):
                    await self._wake_up.wait()

    def _phase(self) -> str:
        """For the run's card: the tasks whose commands run, or else those that wait for a person."""
        tasks = self._journal.tasks
        if running := self._slots.running:
            names = (f"{name} (run {n})" if (n := tasks[name].iteration) > 1 else name for name in running)
        else:
            asking = (tasks[name] for name in islice(self._workers, _NAMES_IN_A_PHASE))
            names = (
                f"{each.name} ({_WAITING_LABELS[each.phase]})"
                for each in asking
                if each.phase in _WAITING_LABELS
            )
        return ", ".join(islice(names, _NAMES_IN_A_PHASE))

    async def _checkpoint(self) -> None:
        names, done = list(self._just_done), self._journal.names_in("done")
        state = {"commit": await self._files.snapshot(), "done": done}
        step = await self._task.checkpoint(
            mask_and_truncate(", ".join(names), _MAX_CHECKPOINT_NAME_LENGTH), state, "auto"
        )
        # Retry on any card begins a new attempt, and the server drops a checkpoint from the old one.
        if all(each.action != "retry" for each in step.instructions):
            del self._just_done[: len(names)]
            for name in names:
                for dependent in self._dependents[name]:
                    self._unmet[dependent].discard(name)
                    self._start_if_it_can(dependent)
        else:
            self._wake_up.set()
        await self._apply_step(step)

    async def _apply_step(self, step: Step) -> None:
        if step.blocked != self._was_blocked:
            tell("held from Slack: nothing new starts" if step.blocked else "going on")
        self._was_blocked = step.blocked
        for instruction in step.instructions:
            try:
                await self._apply_instruction(instruction)
            except Aborted as stop:
                # Raise it after the next poll, which acknowledges the instruction. Otherwise every restart
                # would get it again.
                self._failure = self._failure or stop

    async def _apply_instruction(self, instruction: Instruction) -> None:
        action, text = instruction.action, instruction.text
        name = text.strip("` ")
        names_a_task = action == "priority" and name in self._workflow.tasks
        if action in ("redirect", "feedback", "context", "priority") and not names_a_task:
            self._keep_for_commands(instruction)
        else:
            self._task.confirm(instruction.number)
            if action == "restore":
                await self._restore(instruction.state or {})
            elif action == "skip-phase":
                await self._skip(name)
            elif names_a_task:
                self._journal.run.priority = name
                self._journal.save(self._journal.run)
            else:
                # The server also sends the answers to this run's cards as instructions. The workers already
                # have those.
                return
        detail = f": {text}" if text else ""
        tell(f"{action} from {instruction.by}{detail}")

    def _keep_for_commands(self, instruction: Instruction) -> None:
        """Saves feedback for later commands: for one task if it was written under that task's card, or else
        for all.
        """
        run, action, text = self._journal.run, instruction.action, instruction.text
        about = [each for each in self._journal.tasks.values() if instruction.request in each.requests]
        for progress in about:
            progress.add_feedback(text)
            self._pending_feedback.add(instruction, progress.name)
        if not about:
            overridden = action if action in ("redirect", "priority") else None
            kept = [each for each in run.steering if each[0] != overridden and each != [action, text]]
            run.steering = [*kept, [action, text]]
            self._pending_feedback.add(instruction)
        self._journal.save(run, *about)

    async def _skip(self, name: str) -> None:
        if name not in self._workflow.tasks:
            # Going on would run the very task that somebody tried to hold back.
            raise Aborted("halted", f"skip-phase: {unknown('task', mask(name), self._workflow.tasks)}")
        progress = self._journal.tasks[name]
        if progress.has_ended:
            tell(f"{name} is already {progress.phase}")
            return
        await self._drop([name], "The task was skipped.")
        progress.phase = "skipped"
        self._journal.save(progress)
        self._tell_skipped(name)

    async def _restore(self, state: Json) -> None:
        tasks, done = self._journal.tasks, set(state.get("done", ()))
        await self._drop(list(tasks), "The workflow returned to a checkpoint.")
        await self._files.restore(state.get("commit"), self._task)
        for name, old in tasks.items():
            # People's feedback and skips survive a restore.
            if old.phase != "skipped":
                tasks[name] = Progress(
                    name, feedback=old.feedback, last_review=old.last_review, requests=old.requests
                )
                tasks[name].phase = "done" if name in done else "ready"
        self._journal.save(*tasks.values())
        self._just_done.clear()
        self._start_all_that_can()

    async def _drop(self, names: list[str], reason: str) -> None:
        """Ends their commands, and withdraws the cards that no other task shares."""
        await self._stop(names, permanently=True)
        tasks = self._journal.tasks
        asked = {each.fields["key"]: each for name in names if (each := tasks[name].question)}
        for name in names:
            tasks[name].question = None
        shared = {each.question.fields["key"] for each in tasks.values() if each.question}
        for key in asked.keys() - shared:
            await self._questions.withdraw(asked[key], reason)

    def _start_all_that_can(self) -> None:
        settled = set(self._journal.names_in("done")).difference(self._just_done)
        self._unmet = {name: set(spec.needs) - settled for name, spec in self._workflow.tasks.items()}
        for name in self._workflow.tasks:
            self._start_if_it_can(name)

    def _start_if_it_can(self, name: str) -> None:
        if self._unmet[name] or name in self._workers or self._journal.tasks[name].has_ended:
            return
        worker = Worker(self._context, name)
        working = asyncio.create_task(self._run_worker(name, worker))
        working.add_done_callback(partial(self._remove_worker, name))
        self._workers[name] = worker, working

    async def _run_worker(self, name: str, worker: Worker) -> None:
        try:
            await worker.work()
        except Exception as error:
            self._failure = self._failure or error
            return
        if self._journal.tasks[name].phase == "done":
            tell(f"{name}: done")
            self._just_done.append(name)
        elif not worker.is_dropped:
            self._tell_skipped(name)

    def _remove_worker(self, name: str, _: object) -> None:
        del self._workers[name]
        self._wake_up.set()

    async def _stop(self, names: Iterable[str], permanently: bool = False) -> None:
        stopping = [self._workers[name] for name in names if name in self._workers]
        for worker, working in stopping:
            # A second cancellation would interrupt the shutdown of its command.
            if not worker.is_stopping:
                worker.is_stopping, worker.is_dropped = True, permanently
                working.cancel()
        if stopping:
            await asyncio.wait([working for _, working in stopping])

    def _tell_skipped(self, name: str) -> None:
        blocked: dict[str, None] = {}
        reached = [name]
        while reached:
            further = [each for each in self._dependents[reached.pop()] if each not in blocked]
            blocked |= dict.fromkeys(further)
            reached += further
        consequence = f"; now blocked: {', '.join(blocked)}" if blocked else ""
        tell(f"{name}: skipped{consequence}")

"""Runs one task of a workflow from its saved phase until it is done or skipped."""

import asyncio
from contextlib import suppress

from hitl._http.request_calls import nonce
from hitl.cli.output import tell
from hitl.errors import Aborted, HitlError
from hitl.shared.constants import Status
from hitl.shared.safe_text import safe
from hitl.tasks import AsyncTask
from hitl.workflow import answers
from hitl.workflow.context import Context
from hitl.workflow.shell import Result, run_command, tail

DEFAULT_ITERATIONS = 10
_HEARTBEAT_SECONDS = 10
_OUTPUT_IN_HISTORY = 300
_REQUESTS_KEPT = 20
_SHELL_CANNOT_RUN = (126, 127)


class Worker:
    def __init__(self, context: Context, name: str) -> None:
        self._context = context
        self._spec = context.workflow.tasks[name]
        self._progress = context.journal.tasks[name]
        self._limit = self._spec.max_iterations or context.options.max_iterations or DEFAULT_ITERATIONS
        self.is_stopping = False
        # It is stopping, and its work will not be taken up again.
        self.is_dropped = False

    async def work(self) -> None:
        progress, options = self._progress, self._context.options
        if progress.phase == "running":
            self._fail("run", "The runner stopped while this task was running.", "transient")
            progress.anomaly["assessment"] = "Its work may be half done."
            self._save()
        while not (progress.has_ended or self.is_dropped):
            if progress.phase != "ready":
                await self._ask()
            elif self._spec.until and options.stuck_threshold and not options.no_escalation:
                await self._watched_loop()
            else:
                await self._iterate()

    async def _iterate(self) -> str | None:
        """One `run`, `verify` and `until`. Gives the error if the loop is to go round again."""
        progress, spec, error = self._progress, self._spec, None
        for stage, command in (("run", spec.run), ("verify", spec.verify), ("until", spec.until)):
            if command is None or (result := await self._run(stage, command)).code == 0:
                continue
            ending = f"exited with {result.code}" if result.code > 0 else f"got signal {-result.code}"
            if stage == "until":
                error = result.output or f"`until` {ending}"
                answers.add_to_history(progress, tail(error, _OUTPUT_IN_HISTORY))
                progress.loops += 1
                progress.phase = "ready" if progress.loops < self._limit else "deadlock"
                progress.deadlock_of = "loop"
            else:
                self._fail(stage, f"`{stage}` {ending}.", _classification(stage, result))
            break
        else:
            if spec.requires_human and self._context.pending_feedback.waits_for(progress.name):
                # A reviewer has added to their notes since it began, and would only have to ask again.
                tell(f"{progress.name}: more feedback has come, so it runs again")
                progress.phase = "ready"
            else:
                answers.finish_work(progress, spec)
        self._save()
        return error if progress.phase == "ready" else None

    async def _run(self, stage: str, command: str) -> Result:
        context, progress = self._context, self._progress
        async with context.slots.turn(progress.name, is_mid_iteration=stage != "run"):
            if stage == "run":
                progress.phase, progress.output = "running", ""
                progress.iteration += 1
                self._save()
                context.pending_feedback.on_start(progress.name, progress.feedback)
            iteration = f" (iteration {progress.iteration})" if progress.iteration > 1 else ""
            tell(f"{progress.name}: {stage}{iteration}")
            variables = {
                "HITL_FEEDBACK": "\n".join(progress.feedback),
                "HITL_INSTRUCTIONS": "\n".join(text for _, text in context.journal.run.steering),
                "HITL_TASK_ID": context.task.id,
                "HITL_ITERATION": str(progress.iteration),
            }
            folder = context.workflow.path.parent
            result = await run_command(command, progress.name, folder, variables, context.reaper)
        progress.output = f"{progress.output}\n\n$ {safe(command).strip()}\n{result.output}".strip()
        return result

    def _fail(self, stage: str, what_happened: str, classification: str) -> None:
        progress = self._progress
        tell(f"{progress.name}: {what_happened}")
        progress.phase = "failed"
        progress.anomaly = {
            "task": progress.name,
            "phase": stage,
            "what_happened": what_happened,
            "classification": classification,
        }

    async def _ask(self) -> None:
        progress, questions, phase = self._progress, self._context.questions, self._progress.phase
        if progress.question is None and phase == "failed":
            await self._context.anomalies.include(progress)
        elif progress.question is None:
            build_question = questions.review if phase == "review" else questions.deadlock
            progress.question = build_question(progress)
            self._save()
        question = progress.question
        assert question is not None
        reply = await questions.ask(question, self._remember_request)
        decision = reply.decision
        if phase == "review":
            may_go_on = answers.after_review(progress, decision, self._limit)
        elif phase == "deadlock":
            may_go_on = answers.after_deadlock(progress, decision, self._spec)
        else:
            may_go_on = answers.after_anomaly(progress, decision, question.position)
        progress.question = None
        self._save()
        if decision.decider:
            tell(f"{progress.name} needs a person's review, but was {decision}; keep that rule to tool calls")
        elif decision and decision.request["decided_by"]["type"] != "user":
            tell(f"warning: {progress.name} was approved automatically: {decision.comment}")
        else:
            tell(f"{progress.name}: {decision}")
        # An answer from before this start does not stop the run again. The loop asks a new question instead.
        if not (may_go_on or reply.ended_earlier):
            unanswered = decision.status in (Status.EXPIRED, Status.CANCELLED, Status.UNDELIVERABLE)
            raise Aborted(decision.status if unanswered else "halted", f"the request about {progress.name}")

    def _remember_request(self, id: str) -> None:
        progress = self._progress
        if id not in progress.requests:
            progress.requests = [*progress.requests[1 - _REQUESTS_KEPT :], id]
            self._save()

    async def _watched_loop(self) -> None:
        """Each failing `until` goes to a sub-task, so that the server can tell when it is stuck."""
        progress, options = self._progress, self._context.options
        progress.watch_key = progress.watch_key or f"workflow:{nonce()}"
        self._save()
        watch = self._context.task.subtask(
            progress.name,
            key=progress.watch_key,
            limits={"stuck_threshold": options.stuck_threshold},
            # The last iteration is not reported, so reaching the limit gives one deadlock card and no second
            # card.
            max_iterations=self._limit,
            max_duration=options.max_duration,
        )
        try:
            async with watch:
                await self._loop_under(watch)
        except Aborted as stop:
            if stop.code != "aborted":
                raise
            progress.phase = "skipped"
        progress.watch_key = None
        self._save()

    async def _loop_under(self, watch: AsyncTask) -> None:
        heartbeat_task = asyncio.create_task(_keep_alive(watch))
        try:
            # After a restart, this waits for the card that is already open.
            step = await watch.poll()
            while True:
                answers.after_watch(self._progress, step, self._spec)
                self._save()
                if self._progress.phase != "ready":
                    return
                error = await self._iterate()
                if self._progress.phase != "ready":
                    return
                step = await (watch.report(error=error) if error else watch.poll())
        except asyncio.CancelledError:
            # Returning normally finishes the sub-task, which closes its cards.
            if not self.is_dropped:
                raise
        finally:
            heartbeat_task.cancel()

    def _save(self) -> None:
        self._context.journal.save(self._progress)


async def _keep_alive(watch: AsyncTask) -> None:
    while True:
        await asyncio.sleep(_HEARTBEAT_SECONDS)
        # The next report will run into the same error, and handle it.
        with suppress(HitlError):
            await watch.heartbeat()


def _classification(stage: str, result: Result) -> str:
    if result.code in _SHELL_CANNOT_RUN:
        return "blocking"
    return "systematic" if stage == "verify" else "transient"

"""Ask from a Temporal workflow, holding no worker while people think.

    decision = await ask("Refund order 42?", args={"amount": 80})    # in a workflow
    Worker(client, task_queue="shop", workflows=[Refund], plugins=[HitlPlugin()])

The wait is an activity that Temporal retries while the request is open, which adds nothing to the history.
A signal from `temporal_receiver` only makes the next check happen sooner.
"""

import asyncio
import json
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any, Self, TypeVar, Unpack

from hitl._gate.option_types import check_options
from hitl._http.encoding import Duration, encode, to_seconds
from hitl._http.request_calls import Fields
from hitl.adapters.core import digest, identifier, needs_extra
from hitl.decision import Decision
from hitl.errors import Refused
from hitl.shared.constants import Code

with needs_extra("temporal"):
    from temporalio import workflow
    from temporalio.common import RetryPolicy
    from temporalio.exceptions import ActivityError, ApplicationError
    from temporalio.plugin import SimplePlugin
    from temporalio.worker import WorkflowRunner
    from temporalio.worker.workflow_sandbox import SandboxedWorkflowRunner

from hitl.adapters.temporal_activities import Activities, RequestInput, WaitInput, check_size, non_retryable

SIGNAL = "hitl.request_ended"
# The entry in a request's metadata that tells the receiver whom to signal.
ADDRESS = "temporal"
_ATTEMPT_TIMEOUT = timedelta(seconds=30)
_WITHDRAW_TIMEOUT = timedelta(minutes=1)
T = TypeVar("T")


class HitlPlugin(SimplePlugin):
    """Gives a worker the activities behind `ask`. `url` and `token` default to HITL_URL and HITL_TOKEN."""

    def __init__(self, url: str | None = None, token: str | None = None) -> None:
        check_options({"url": url, "token": token})
        super().__init__(
            "hitl",
            # The activities are created lazily, so that a replayer needs no token.
            activities=lambda others: [*(others or ()), *Activities(url, token).all()],
            workflow_runner=_allow_hitl_in_sandbox,
        )


def _allow_hitl_in_sandbox(runner: WorkflowRunner | None) -> WorkflowRunner:
    runner = runner or SandboxedWorkflowRunner()
    if not isinstance(runner, SandboxedWorkflowRunner):
        return runner
    return replace(runner, restrictions=runner.restrictions.with_passthrough_modules("hitl"))


class _RunState:
    """State shared by the `ask` calls of one workflow run.

    All runs share this module, so the state is stored as the run's signal handler.
    """

    def __init__(self) -> None:
        self._signals = Counter[str]()
        self._withdrawing = 0

    def __call__(self, *sent: Any) -> None:
        # A signal can carry anything, and an exception here would stall the workflow.
        self._signals.update(id for id in sent if isinstance(id, str))

    @classmethod
    def current(cls) -> Self:
        run = workflow.get_signal_handler(SIGNAL)
        if not isinstance(run, cls):
            run = cls()
            workflow.set_signal_handler(SIGNAL, run)
        return run

    async def finishes_before_signal(self, activity: workflow.ActivityHandle[T], id: str = "") -> bool:
        """False if a signal about `id` comes first. The activity is then dropped, as on cancellation."""
        seen = self._signals[id]
        try:
            await workflow.wait_condition(lambda: activity.done() or bool(id and self._signals[id] != seen))
            return activity.done()
        finally:
            # Reading the exception keeps asyncio from logging it as never retrieved.
            activity.add_done_callback(lambda ended: ended.cancelled() or ended.exception())
            activity.cancel()

    async def withdraw(self, request_input: RequestInput) -> None:
        self._withdrawing += 1
        try:
            await workflow.execute_activity_method(
                Activities.withdraw,
                request_input,
                start_to_close_timeout=_ATTEMPT_TIMEOUT,
                schedule_to_close_timeout=_WITHDRAW_TIMEOUT,
            )
        except ActivityError as error:
            workflow.logger.warning("the hitl request could not be withdrawn: %s", error.cause)
        finally:
            self._withdrawing -= 1
        # Wait for the other withdrawals, because `gather` returns at the first cancellation and the workflow
        # then closes.
        await workflow.wait_condition(lambda: not self._withdrawing)


async def ask(title: str, *, poll: Duration = "1m", **fields: Unpack[Fields]) -> Decision:
    """As `hitl.ask`, for workflow code. True means: approved, and spent by this very call.

    `poll` is how often to check when no signal comes; keep it well under the policy's `valid_for`.
    A request that is refused raises ApplicationError, whose `type` is the refusal's code.
    """
    # Any other error would fail the workflow task, which Temporal repeats for ever.
    try:
        if (poll_seconds := to_seconds(poll, "poll")) < 1:
            raise Refused(Code.INVALID, "poll: must be a second or more")
        request_input = _request_input(title, fields)
    except Refused as refusal:
        raise non_retryable(refusal) from None
    run, nonce, id = _RunState.current(), workflow.uuid4().hex, ""
    retry = RetryPolicy(maximum_interval=timedelta(seconds=poll_seconds))
    try:
        creating = workflow.start_activity_method(
            Activities.create, request_input, start_to_close_timeout=_ATTEMPT_TIMEOUT, retry_policy=retry
        )
        await run.finishes_before_signal(creating)
        created = _result(creating)
        if not (id := created.id):
            return created
        wait_input = WaitInput(id, nonce, poll_seconds, request_input.give_up_at)
        while True:
            # Each activity starts by reading the request, so an earlier signal is not missed.
            waiting = workflow.start_activity_method(
                Activities.wait,
                wait_input,
                start_to_close_timeout=_ATTEMPT_TIMEOUT,
                retry_policy=retry,
                summary=id,
            )
            if await run.finishes_before_signal(waiting, id):
                return _result(waiting)
    except asyncio.CancelledError:
        # A request with a key stays open unless the whole workflow is cancelled, as it may be asked again.
        if fields.get("key") is None or workflow.cancellation_reason() is not None:
            await run.withdraw(RequestInput({}, id=id) if id else request_input)
        raise


def _request_input(title: str, fields: Fields) -> RequestInput:
    info, metadata = workflow.info(), fields.get("metadata") or {}
    if not isinstance(metadata, Mapping) or ADDRESS in metadata:
        raise Refused(Code.INVALID, f"metadata: must be a dict without {ADDRESS!r}, which the adapter sets")
    body = {
        "title": title,
        "key": f"temporal:{digest([info.run_id, workflow.uuid4().hex])}",
        "workflow_id": identifier(info.workflow_id),
        **{name: value for name, value in fields.items() if value is not None},
        # The run id is left out, so that a later run with the same key sends the same content.
        "metadata": {**metadata, ADDRESS: {"namespace": info.namespace, "workflow_id": info.workflow_id}},
    }
    give_up_at = None
    match fields.get("timeout"):
        case datetime() as moment:
            body["timeout"], give_up_at = moment.isoformat(), moment.timestamp()
        case span if span is not None:
            body["timeout"], give_up_at = to_seconds(span), workflow.time() + to_seconds(span)
    plain = json.loads(encode(body))
    check_size("the request", plain)
    return RequestInput(plain, give_up_at)


def _result(activity: workflow.ActivityHandle[T]) -> T:
    try:
        return activity.result()
    except ActivityError as error:
        if isinstance(error.cause, ApplicationError):
            raise error.cause from None
        raise

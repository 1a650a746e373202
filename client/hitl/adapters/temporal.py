"""Ask from a Temporal workflow, holding no worker while people think.

    decision = await ask("Refund order 42?", args={"amount": 80})    # in a workflow
    Worker(client, task_queue="shop", workflows=[Refund], plugins=[HitlPlugin()])

The wait is an activity that Temporal retries while the request is open, which adds nothing to the history.
A signal from `temporal_receiver` only brings the next look forward.
"""

import asyncio
import json
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any, Self, TypeVar, Unpack

from hitl._gate.option_types import check_options
from hitl._http.request_calls import Duration, Fields, encode, seconds_of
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

from hitl.adapters.temporal_activities import Activities, Asking, Looking, check_size, final

SIGNAL = "hitl.request_ended"
# The entry in a request's metadata that tells the receiver whom to signal.
ADDRESS = "temporal"
_ATTEMPT = timedelta(seconds=30)
_WITHDRAWING = timedelta(minutes=1)
T = TypeVar("T")


class HitlPlugin(SimplePlugin):
    """Gives a worker the activities behind `ask`. `url` and `token` default to HITL_URL and HITL_TOKEN."""

    def __init__(self, url: str | None = None, token: str | None = None) -> None:
        check_options({"url": url, "token": token})
        super().__init__(
            "hitl",
            # Made only for a worker, so that a replayer needs no token.
            activities=lambda others: [*(others or ()), *Activities(url, token).all()],
            workflow_runner=_let_hitl_through,
        )


def _let_hitl_through(runner: WorkflowRunner | None) -> WorkflowRunner:
    runner = runner or SandboxedWorkflowRunner()
    if not isinstance(runner, SandboxedWorkflowRunner):
        return runner
    return replace(runner, restrictions=runner.restrictions.with_passthrough_modules("hitl"))


class _Run:
    """What one run's asks share. It is kept as the signal's handler, as all runs share this module."""

    def __init__(self) -> None:
        self._signals = Counter[str]()
        self._withdrawing = 0

    def __call__(self, *sent: Any) -> None:
        # Anything may be sent, and an error here would stall the workflow.
        self._signals.update(id for id in sent if isinstance(id, str))

    @classmethod
    def current(cls) -> Self:
        run = workflow.get_signal_handler(SIGNAL)
        if not isinstance(run, cls):
            run = cls()
            workflow.set_signal_handler(SIGNAL, run)
        return run

    async def finishes(self, activity: workflow.ActivityHandle[T], id: str = "") -> bool:
        """False if a signal about `id` comes first. The activity is then dropped, as on cancellation."""
        seen = self._signals[id]
        try:
            await workflow.wait_condition(lambda: activity.done() or bool(id and self._signals[id] != seen))
            return activity.done()
        finally:
            activity.add_done_callback(lambda ended: ended.cancelled() or ended.exception())
            activity.cancel()

    async def withdraw(self, asking: Asking) -> None:
        self._withdrawing += 1
        try:
            await workflow.execute_activity_method(
                Activities.withdraw,
                asking,
                start_to_close_timeout=_ATTEMPT,
                schedule_to_close_timeout=_WITHDRAWING,
            )
        except ActivityError as error:
            workflow.logger.warning("the hitl request could not be withdrawn: %s", error.cause)
        finally:
            self._withdrawing -= 1
        # `gather` gives up with the first ask to end, and the workflow would close on the others.
        await workflow.wait_condition(lambda: not self._withdrawing)


async def ask(title: str, *, poll: Duration = "1m", **fields: Unpack[Fields]) -> Decision:
    """As `hitl.ask`, for workflow code. True means: approved, and spent by this very call.

    `poll` is how often to look when no signal comes; keep it well under the policy's `valid_for`.
    A request that is refused raises ApplicationError, whose `type` is the refusal's code.
    """
    # Any other error would fail the workflow task, which Temporal repeats for ever.
    try:
        if (poll_seconds := seconds_of(poll, "poll")) < 1:
            raise Refused(Code.INVALID, "poll: must be a second or more")
        asking = _asking(title, fields)
    except Refused as refusal:
        raise final(refusal) from None
    run, nonce, id = _Run.current(), workflow.uuid4().hex, ""
    retry = RetryPolicy(maximum_interval=timedelta(seconds=poll_seconds))
    try:
        creating = workflow.start_activity_method(
            Activities.create, asking, start_to_close_timeout=_ATTEMPT, retry_policy=retry
        )
        await run.finishes(creating)
        created = _result(creating)
        if not (id := created.id):
            return created
        looking = Looking(id, nonce, poll_seconds, asking.give_up_at)
        while True:
            # Each begins with a look, which covers any signal that came before it.
            waiting = workflow.start_activity_method(
                Activities.wait, looking, start_to_close_timeout=_ATTEMPT, retry_policy=retry, summary=id
            )
            if await run.finishes(waiting, id):
                return _result(waiting)
    except asyncio.CancelledError:
        # With a key, a workflow that goes on may come back for it.
        if fields.get("key") is None or workflow.cancellation_reason() is not None:
            await run.withdraw(Asking({}, id=id) if id else asking)
        raise


def _asking(title: str, fields: Fields) -> Asking:
    info, metadata = workflow.info(), fields.get("metadata") or {}
    if not isinstance(metadata, Mapping) or ADDRESS in metadata:
        raise Refused(Code.INVALID, f"metadata: must be a dict without {ADDRESS!r}, which the adapter sets")
    body = {
        "title": title,
        "key": f"temporal:{digest([info.run_id, workflow.uuid4().hex])}",
        "workflow_id": identifier(info.workflow_id),
        **{name: value for name, value in fields.items() if value is not None},
        # No run id: a later run with the same key must be asking the same thing.
        "metadata": {**metadata, ADDRESS: {"namespace": info.namespace, "workflow_id": info.workflow_id}},
    }
    give_up_at = None
    match fields.get("timeout"):
        case datetime() as moment:
            body["timeout"], give_up_at = moment.isoformat(), moment.timestamp()
        case span if span is not None:
            body["timeout"], give_up_at = seconds_of(span), workflow.time() + seconds_of(span)
    plain = json.loads(encode(body))
    check_size("the request", plain)
    return Asking(plain, give_up_at)


def _result(activity: workflow.ActivityHandle[T]) -> T:
    try:
        return activity.result()
    except ActivityError as error:
        if isinstance(error.cause, ApplicationError):
            raise error.cause from None
        raise

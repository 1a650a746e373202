"""Holds back an approved action while the task that it belongs to is paused."""

from typing import Any

from hitl._http.encoding import url_path
from hitl._http.request_calls import POLL_SECONDS, Fields, Progress, RequestFlows
from hitl._http.retry import Flow
from hitl._http.task_calls import DEFAULT_OUTAGE, TASKS
from hitl._log import logger
from hitl.decision import UNREACHABLE, Decision
from hitl.errors import Unreachable
from hitl.shared.constants import Status

_ACTIVE = ("running", "waiting", "paused")


def ask(
    flows: RequestFlows,
    title: str,
    progress: Progress | None,
    fields: Fields,
    is_check: bool = False,
    claim: bool = True,
) -> Flow[Decision]:
    decision = yield from flows.ask(title, progress, fields, is_check, claim)
    return (yield from wait_for_task(flows, decision, fields.get("task_id")))


def wait_for_task(flows: RequestFlows, decision: Decision, task_id: str | None) -> Flow[Decision]:
    """Returns the approval once its task may continue, or a false decision if the task has ended."""
    if not (decision and task_id):
        return decision
    poll = 0
    while True:
        try:
            status, blocked = yield from flows.call_with_retry(
                "GET", f"{url_path(task_id, TASKS)}?wait={poll}", None, _read_task, poll, DEFAULT_OUTAGE
            )
        except Unreachable as error:
            return decision.failed(UNREACHABLE, error.message)
        if status not in _ACTIVE:
            outcome = status if status in ("aborted", "halted") else Status.CANCELLED
            return decision.failed(outcome, f"its task {task_id} has ended as {status}")
        if not blocked:
            return decision
        if poll:
            yield 0.2  # A server that is shutting down answers at once, so avoid a busy loop.
        else:
            logger().warning(
                "hitl: %s, but %s is paused or waits for an answer; waiting until it may go on",
                decision.status,
                task_id,
            )
        poll = POLL_SECONDS


def _read_task(task: Any) -> tuple[str, bool]:
    match task:
        case {"status": str(status), "blocked": bool(blocked)}:
            return status, blocked
    raise ValueError("not a task")

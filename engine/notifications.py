"""Chooses the events that are sent by webhook and email, and their payloads."""

from collections.abc import Callable, Iterator
from typing import Any

from engine.config.notify import Destination, EventName
from engine.config.policy import Policy
from engine.deliveries import Delivery, Notify
from engine.events import EventType
from engine.permissions import SYSTEM, Roster
from engine.requests.transition import Transition
from engine.tasks.detectors import has_spent
from engine.tasks.model import Task
from engine.tasks.transition import TaskStep
from hitl.shared.constants import Status
from hitl.shared.masking import mask

_OF_CONDITION: dict[str, EventName] = {
    "stuck": "stuck",
    "iterations": "stuck",
    "no_progress": "no_progress",
    "silence": "no_progress",
    "duration": "timed_out",
}
_ENDINGS = (EventType.TASK_FINISHED, EventType.TASK_FAILED, EventType.TASK_HALTED, EventType.TASK_ABORTED)
_CALLER_SUPPLIED = ("workflow_id", "packet_id", "tool")
_COPIED = (
    "id",
    "kind",
    "policy",
    "caller",
    "digest",
    "requested_by",
    "task_id",
    "rule",
    "stage",
    *_CALLER_SUPPLIED,
)
# After these, a request that is still open waits for people who may not have been asked before.
_ASKS_AGAIN = (EventType.STAGE_OPENED, EventType.ROUTED, EventType.RESUMED)
_MAX_CHARACTERS = 3000

NotifiedEvent = tuple[EventName, dict[str, Any]]


def of_request(step: Transition, new_id: Callable[[], str], by_a_detector: bool = False) -> list[Delivery]:
    policy, request = step.context.policy, step.request
    if not (policy and policy.notify):
        return []
    deliveries: list[Delivery] = []
    for name, details in _request_events(step, by_a_detector):
        facts = {field: getattr(request, field) for field in _COPIED} | details
        facts |= {field: facts[field] and mask(facts[field]) for field in _CALLER_SUPPLIED}
        deliveries += _addressed(policy, "request", name, facts, step.context.now, new_id)
    # Programs hear of everything, but people are not written to about what a rule has decided.
    wanted = [each for each in deliveries if each.type == "webhook" or not request.decided_by_rule]
    return _without_the_absent(wanted, step.context.roster)


def of_task(step: TaskStep, before: Task | None, new_id: Callable[[], str]) -> list[Delivery]:
    policy, task = step.context.policy, step.task
    if not (policy and policy.notify):
        return []
    deliveries: list[Delivery] = []
    for name, details in _task_events(step, before or task):
        facts = {
            **{field: getattr(task, field) for field in ("id", "policy", "caller", "parent", "iteration")},
            "title": mask(task.title),
            "status": task.ending or ("waiting" if step.raises and not task.held_by else task.status),
            "choice": None,
            "cost": task.cost,
            **details,
        }
        deliveries += _addressed(policy, "task", name, facts, step.context.now, new_id)
    return _without_the_absent(deliveries, step.context.roster)


def _without_the_absent(deliveries: list[Delivery], roster: Roster) -> list[Delivery]:
    """The email about an ending calls nobody to act, so somebody who is away still gets it."""
    absent = {absence.email for absence in roster.away.values()}
    return [
        each
        for each in deliveries
        if not (isinstance(each, Notify) and each.to.lower() in absent and each.event != "ended")
    ]


def destination_of(notice: Notify, policy: Policy | None) -> Destination | None:
    """Finds the notification's destination in the current config."""
    subscribed = [each for each in (policy.notify if policy else ()) if notice.event in each.events]
    if notice.type == "email":
        return next((each for each in subscribed if notice.to.lower() in map(str.lower, each.email)), None)
    same = [each for each in subscribed if each.webhook and each.fingerprint == notice.to]
    # A webhook with the same unshared secret is the same receiver, so a mistyped URL can be corrected.
    moved = [each for each in subscribed if policy and _own_secret(each, policy) == notice.secret_env != ""]
    return next(iter(same or moved), None)


def _request_events(step: Transition, by_a_detector: bool) -> Iterator[NotifiedEvent]:
    request, outcome = step.request, step.request.outcome
    undecided = {"choice": None, "decided_by": None, "comment": None, "source": None}
    is_new = step.has_event(EventType.CREATED)
    if request.is_open and not is_new and any(map(step.has_event, _ASKS_AGAIN)):
        yield "asked", {"status": request.status, **undecided}
    for event in step.events:
        facts = {"status": event.payload.get("status"), **undecided}
        if event.type == EventType.CREATED and not step.ended:
            yield "asked", facts
            if request.kind == "stuck" and not by_a_detector:  # Or its task has just said so.
                yield "stuck", facts
        elif event.type == EventType.ESCALATED:
            yield "escalated", facts | {"step": event.payload["step_number"], "to": event.payload["to"]}
        elif event.type == EventType.PAUSED:  # A person's pause is recorded as `acted`.
            yield "timed_out", facts
    if step.ended and outcome:
        facts = {
            "status": request.status,
            "choice": outcome.choice,
            "source": str(outcome.source),
            "decided_by": {"type": "user" if outcome.by else "system", "id": outcome.by or SYSTEM.id},
            "comment": outcome.comment and mask(outcome.comment)[:_MAX_CHARACTERS],
        }
        by_silence = request.status == Status.APPROVED and outcome.by is None and not is_new
        if by_silence or request.status == Status.EXPIRED:
            yield "timed_out", facts
        yield "ended", facts


def _task_events(step: TaskStep, before: Task) -> Iterator[NotifiedEvent]:
    for event in step.events:
        payload = event.payload
        if event.type == EventType.DETECTED and (name := _OF_CONDITION.get(payload["condition"])):
            # A condition that the policy lets pass recurs every few reports, so it is sent only once, as in
            # Slack.
            if payload["response"] in ("pause", "cancel") or payload["condition"] not in before.waved_through:
                yield name, {field: payload[field] for field in ("condition", "reason", "response")}
        elif event.type == EventType.OVER_BUDGET:
            reason = f"It {has_spent(payload['cost'], payload['budget'])}"
            yield "escalated", {"condition": "cost", "reason": reason, "to": payload["to"]}
        elif event.type in _ENDINGS:
            yield "ended", {"by": payload["by"], "reason": payload["text"][:_MAX_CHARACTERS]}


def _addressed(
    policy: Policy, subject: str, name: EventName, facts: dict[str, Any], at: float, new_id: Callable[[], str]
) -> Iterator[Notify]:
    subscribed = [each for each in policy.notify if name in each.events]
    for each in subscribed:
        if each.webhook:
            yield Notify(
                "webhook", each.fingerprint, new_id(), subject, name, at, facts, _own_secret(each, policy)
            )
    # A message each, so that an address that is refused holds up no other.
    for address in {address.lower(): address for each in subscribed for address in each.email}.values():
        yield Notify("email", address, new_id(), subject, name, at, facts)


def _own_secret(destination: Destination, policy: Policy) -> str:
    sharing = sum(each.secret_env == destination.secret_env for each in policy.notify)
    return destination.secret_env if sharing == 1 else ""

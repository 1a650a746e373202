"""Counters and histograms of what this server has committed. No label's value comes from a caller."""

from collections import deque
from collections.abc import Iterable
from typing import NamedTuple, get_args

from prometheus_client import CollectorRegistry, Counter, Histogram

from engine.config.task_limits import Condition
from engine.content.forms import is_amount
from engine.events import Event, EventType
from engine.permissions import SYSTEM
from engine.requests.admission import Verdict
from engine.requests.model import Outcome, Request
from engine.requests.transition import Transition
from engine.tasks.transition import TaskStep
from hitl.shared.constants import Status

# The kinds of request with which a caller says that it cannot continue without help.
_ESCALATION_KINDS = ("stuck", "cost", "duration", "escalation", "deadlock", "anomaly", "validation_failure")
_UNANSWERED = "unanswered"
# In place of a rule's name, which has no brackets. Grants' ids would make a series each.
_ANY_GRANT = "(grant)"
_REASONS = dict.fromkeys([*get_args(Condition), *_ESCALATION_KINDS, _UNANSWERED])
_WAIT_BUCKETS = (
    1,
    10,
    30,
    60,
    120,
    300,
    600,
    1800,
    3600,
    2 * 3600,
    4 * 3600,
    8 * 3600,
    86400,
    3 * 86400,
    7 * 86400,
)
_ITERATION_BUCKETS = (0, 1, 2, 3, 5, 7, 10, 15, 20, 50, 100, 1000)
_LATENESS_BUCKETS = (0.01, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300)
_MAX_UNCOUNTED = 1000


class UncountedEscalation(NamedTuple):
    """An ended escalation whose reason must be read from the database before it can be counted.

    The reason is not in memory, because another replica may have raised the escalation.
    """

    task: str
    request: str
    kind: str
    seconds: float


class Counters:
    def __init__(self, registry: CollectorRegistry) -> None:
        def counter(name: str, description: str, *labels: str) -> Counter:
            return Counter(f"hitl_{name}", description, labels, registry=registry)

        def histogram(name: str, description: str, buckets: tuple[float, ...], *labels: str) -> Histogram:
            return Histogram(f"hitl_{name}", description, labels, registry=registry, buckets=buckets)

        self._requests = counter("requests", "Requests made.", "kind", "policy")
        self._triggers = counter("triggers", "Triggers that fired on a request.", "trigger")
        self._escalations = counter(
            "escalations", "Trouble brought to people. The task type is the policy.", "reason", "task_type"
        )
        self._escalation_seconds = histogram(
            "escalation_duration_seconds",
            "From an escalation to the end of its request.",
            _WAIT_BUCKETS,
            "reason",
        )
        self._iterations = histogram(
            "escalation_iteration", "The iteration at which an escalation came.", _ITERATION_BUCKETS, "reason"
        )
        self._resolutions = counter("resolutions", "Requests ended.", "action", "by")
        self._rule_decisions = counter(
            "rule_decisions",
            "New requests that a rule or a grant allowed, denied or sent to people.",
            "policy",
            "rule",
            "verdict",
        )
        self._resolution_seconds = histogram(
            "resolution_duration_seconds", "From a request to its end.", _WAIT_BUCKETS, "action", "by"
        )
        self.lateness = histogram(
            "timer_lateness_seconds", "How late timers were carried out.", _LATENESS_BUCKETS
        )
        self.uncounted: deque[UncountedEscalation] = deque(maxlen=_MAX_UNCOUNTED)

    def start_series(self, policies: Iterable[str]) -> None:
        """Sets them to zero, because Prometheus sees no increase in a series that begins at one."""
        for policy in policies:
            for reason in _REASONS:
                self._escalations.labels(reason, policy)
        for action in (Status.UNDELIVERABLE, Status.EXPIRED, "approve"):
            self._resolutions.labels(action, "system")
        for action in ("approve", "reject"):
            self._resolutions.labels(action, "person")
            self._resolution_seconds.labels(action, "person")

    def on_commit(self, step: Transition) -> None:
        request = step.request
        for event in step.events:
            if event.type == EventType.CREATED:
                self._created(step, event)
            elif event.type == EventType.ESCALATED and event.payload["step_number"] == 1:
                self._escalations.labels(_UNANSWERED, request.policy).inc()
        if step.ended and request.outcome:
            self._ended(request, request.outcome)

    def on_task_commit(self, step: TaskStep) -> None:
        for event in step.events:
            if event.type == EventType.ASKED and (condition := event.payload["condition"]):
                self._escalations.labels(condition, step.task.policy).inc()
                self._iterations.labels(condition).observe(step.task.iteration)

    def count_escalation(self, ended: UncountedEscalation, condition: str | None) -> None:
        self._escalation_seconds.labels(condition or ended.kind).observe(ended.seconds)

    def _created(self, step: Transition, event: Event) -> None:
        request = step.request
        self._requests.labels(request.kind, request.policy).inc()
        if request.decided_by_rule:
            verdict = Verdict.ALLOW if request.status == Status.APPROVED else Verdict.DENY
            rule = request.outcome and request.outcome.rule
            self._rule_decisions.labels(request.named_policy, rule or _ANY_GRANT, verdict).inc()
        elif request.routing and request.is_open:
            self._rule_decisions.labels(request.named_policy, request.routing.rule, Verdict.ASK).inc()
        for trigger in request.triggers:
            self._triggers.labels(trigger).inc()
        # A request that a detector raised is counted in `on_task_commit`, where its condition is known.
        if request.kind in _ESCALATION_KINDS and event.payload["surface"] != SYSTEM.surface:
            self._escalations.labels(request.kind, request.policy).inc()
            if step.content and is_amount(iteration := step.content.facts.get("iteration")):
                self._iterations.labels(request.kind).observe(max(0, iteration))

    def _ended(self, request: Request, outcome: Outcome) -> None:
        seconds = max(0.0, outcome.at - request.created_at)
        action = "own_option" if outcome.choice and request.kind == "choice" else outcome.choice
        if request.decided_by_rule:
            # It took no time, and would only flatten the histogram.
            self._resolutions.labels(action, "rule" if outcome.rule else "grant").inc()
            return
        labels = (action or request.status, "person" if outcome.by else "system")
        self._resolutions.labels(*labels).inc()
        self._resolution_seconds.labels(*labels).observe(seconds)
        if request.timers.escalated:
            escalated_at = request.timers.after(request.timers.schedule.escalate[0])
            self._escalation_seconds.labels(_UNANSWERED).observe(max(0.0, outcome.at - escalated_at))
        if request.kind in _ESCALATION_KINDS and request.task_id:
            self.uncounted.append(UncountedEscalation(request.task_id, request.id, request.kind, seconds))
        elif request.kind in _ESCALATION_KINDS:
            self._escalation_seconds.labels(request.kind).observe(seconds)

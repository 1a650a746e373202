"""A run is one caller's requests with one `workflow_id`. A policy can gather its cards in a thread."""

from dataclasses import dataclass
from typing import Literal

from engine.config.policy import USER_ID, Policy
from engine.encoding import sha256
from engine.permissions import Roster
from engine.requests.model import Request
from hitl.shared.constants import Status

Tally = Literal["waiting", "allowed", "denied", "approved", "rejected", "other"]
_MIN_REDRAW_DELAY, _MAX_REDRAW_DELAY = 30, 1800


@dataclass(frozen=True)
class Run:
    id: str
    caller: str
    workflow_id: str
    # When a request last began or stopped waiting for people.
    active_at: float
    waiting: int = 0
    # No person decided these two.
    allowed: int = 0
    denied: int = 0
    # People decided these two.
    approved: int = 0
    rejected: int = 0
    other: int = 0


def run_of(request: Request, policy: Policy) -> str | None:
    """The id of the run that the request belongs to, if its policy gathers runs."""
    if not (policy.thread_per_run and request.workflow_id):
        return None
    return "run_" + sha256(f"{request.policy}\n{request.caller}\n{request.workflow_id}")[:32]


def tally_of(request: Request) -> Tally:
    if request.outcome is None:
        return "waiting"
    if request.status == Status.APPROVED:
        return "approved" if request.outcome.by else "allowed"
    if request.status == Status.REJECTED:
        return "rejected" if request.outcome.by else "denied"
    return "other"


def is_gathered(request: Request, to: str, roster: Roster) -> bool:
    """Whether this copy goes in the run's thread. One for a lead or an assignee must stand by itself."""
    is_usual_place = not USER_ID.fullmatch(to) or (request.delivery.by_dm and to in roster.approvers)
    return request.run is not None and is_usual_place


def redraw_delay(run: Run, now: float) -> float:
    """For a count that nobody waits for. It doubles while the run needs nobody, to spare Slack's limits."""
    return min(max(now - run.active_at, _MIN_REDRAW_DELAY), _MAX_REDRAW_DELAY)

"""What the caller that asked can do with its request."""

from engine.deliveries import TellVoteReset
from engine.errors import Refusal, not_found
from engine.events import EventType
from engine.permissions import Actor, owns
from engine.requests import timeouts
from engine.requests.answers.decisions import too_late
from engine.requests.commands import Cancel, Claim, ReportResult, Restored, Withdraw
from engine.requests.model import Request, Result
from engine.requests.transition import Transition
from hitl.shared.constants import Code, Status


def not_approved(request: Request) -> Refusal:
    return Refusal(Code.NOT_APPROVED, f"{request.id} is {request.status.replace('_', ' ')}, not approved")


def cancel(step: Transition, command: Cancel) -> None:
    _check_owner(step, command.actor)
    timeouts.expire_if_overdue(step)
    if step.request.is_open:
        step.end(Status.CANCELLED, command.reason or "Withdrawn by the caller.", command.actor, role=None)
    elif step.request.status != Status.CANCELLED:
        raise too_late(step.request)


def withdraw(step: Transition, command: Withdraw) -> None:
    if step.request.is_open:
        step.end(Status.CANCELLED, command.reason)


def restored(step: Transition, _: Restored) -> None:
    request, now = step.request, step.context.now
    undone = request.voters if request.is_open else ()
    if request.is_open:
        # Any of them may have been withdrawn since the backup.
        request.approvals.votes = ()
        step.deliveries += [TellVoteReset(person, why="restored") for person in undone]
        timeouts.doubt(step)
        step.redraw()  # Its cards may show an ending that has been forgotten.
    elif request.approval(now) == "usable":
        request.claim.valid_until, request.claim.withdrawn = now, True
    step.record(EventType.RESTORED, votes_undone=list(undone))


def claim(step: Transition, command: Claim) -> None:
    _check_owner(step, command.actor)
    request = step.request
    if check_spendable(step, command.nonce, command.task_stopped, waited=command.waited):
        request.claim.claimed_at, request.claim.nonce = step.context.now, command.nonce
        step.record(EventType.CLAIMED, command.actor, digest=request.digest)


def check_spendable(
    step: Transition,
    nonce: str | None,
    task_stopped: bool,
    *,
    waited: bool = False,
    redeemer: str | None = None,
) -> bool:
    """True if the approval is unspent, and false for a repeat by whoever spent it. Otherwise it refuses."""
    request, now = step.request, step.context.now
    approval, advice = request.approval(now), "ask again with a new key"
    if approval is None:
        raise not_approved(request)
    if approval == "lapsed" or (waited and now >= (request.claim.valid_until or 0)):
        raise Refusal(Code.LAPSED, f"the approval {request.id} lapsed unclaimed, or was withdrawn; {advice}")
    is_a_repeat = nonce is not None and (nonce, redeemer) == (request.claim.nonce, request.claim.redeemed_by)
    if approval == "spent" and not is_a_repeat:
        raise Refusal(Code.SPENT, f"the approval {request.id} has already been spent; {advice}")
    if task_stopped:
        raise Refusal(
            Code.LAPSED, f"the task of {request.id} has been stopped, so its approval cannot be used"
        )
    return approval == "usable"


def report_result(step: Transition, command: ReportResult) -> None:
    _check_owner(step, command.actor)
    request, result = step.request, Result(command.ok, command.text)
    if request.is_open:
        raise Refusal(Code.NOT_APPROVED, f"{request.id} is still open, so it can have no result")
    if request.result != result:
        request.result = result
        step.record(EventType.RESULT, command.actor, ok=result.ok, text=result.text)
        step.redraw()


def _check_owner(step: Transition, actor: Actor) -> None:
    if actor.type != "caller":
        raise Refusal(Code.FORBIDDEN, "only the token that asked can do this")
    if not owns(actor, step.request):
        raise not_found(step.request.id)

"""People's decisions."""

from engine import timers
from engine.authority import Actor, may_approve, role_of
from engine.commands import Consider, Decide
from engine.kinds import Option
from engine.policy import Policy
from engine.request import Feedback, Request, Role
from engine.transition import Refusal, Transition
from hitl.vocabulary import Code, Status


def decide(step: Transition, command: Decide) -> None:
    option, role, policy = _check(step, command)
    comment = (command.comment or "").strip() or None
    if option.prompt and not comment:
        raise Refusal(Code.INVALID, f"comment: {option.label} needs a few words for whoever asked")
    if option.status == Status.APPROVED:
        if step.request.unread_since is not None and not command.caught_up:
            raise Refusal(
                Code.UNAVAILABLE, "replies that came earlier are still being read; try again in a moment"
            )
        _vote(step, command.actor, role, option, comment, policy.quorum)
        return
    if option.status == Status.CHANGES_REQUESTED and comment:
        step.request.feedback += (Feedback(command.actor.id, comment),)
    step.end(option.status, comment, command.actor, option.id, role)


def consider(step: Transition, command: Consider) -> None:
    option, _, _ = _check(step, command)
    step.record("considered", command.actor, option=option.id)


def too_late(request: Request) -> Refusal:
    by = f" by {request.outcome.by}" if request.outcome and request.outcome.by else ""
    return Refusal(Code.TOO_LATE, f"{request.id} has already ended: {request.status.replace('_', ' ')}{by}")


def _check(step: Transition, command: Decide | Consider) -> tuple[Option, Role, Policy]:
    timers.expire_if_overdue(step)
    request, context, actor = step.request, step.context, command.actor
    option = request.option(command.choice)
    if actor.type != "user":
        raise Refusal(Code.FORBIDDEN, "a token that asks can never decide; that takes a person's token")
    if option and option.status != Status.APPROVED:
        # Even a refused attempt to say no means that the request has not met with silence.
        timers.doubt(step)
    role = role_of(actor, request, context.roster)
    if role is None and context.roster.is_unsure_of(actor.id):
        raise Refusal(
            Code.UNAVAILABLE, "Slack has not confirmed lately that you are an approver; try again soon"
        )
    if role is None or context.policy is None:
        raise Refusal(Code.FORBIDDEN, "you are not among the people who may decide this request")
    if not request.is_open:
        raise too_late(request)
    if option is None:
        offered = ", ".join(each.id for each in request.options)
        raise Refusal(Code.INVALID, f"choice: {command.choice!r} is not on offer; choose from {offered}")
    if command.digest is not None and command.digest != request.digest:
        raise Refusal(Code.STALE, "the request is no longer what you saw; look at it again")
    if option.status == Status.APPROVED and not may_approve(actor.id, request.requested_by, context.policy):
        raise Refusal(Code.FORBIDDEN, "you asked for this, so somebody else must approve it")
    return option, role, context.policy


def _vote(
    step: Transition, actor: Actor, role: Role, option: Option, comment: str | None, quorum: int
) -> None:
    request, context = step.request, step.context

    def still_counts(voter: str) -> bool:
        allowed = role_of(Actor("user", voter, actor.surface), request, context.roster)
        return bool(allowed and context.policy and may_approve(voter, request.requested_by, context.policy))

    repeated = actor.id in request.votes
    votes = tuple(voter for voter in request.votes if still_counts(voter)) + (() if repeated else (actor.id,))
    if repeated and len(votes) < quorum:
        raise Refusal(Code.TOO_LATE, "you have already approved; it waits for other people")
    request.votes = votes
    if len(votes) >= quorum:
        step.end(Status.APPROVED, comment, actor, option.id, role)
    else:
        step.record_answer("voted", actor, role, option.id, comment)
        step.redraw()

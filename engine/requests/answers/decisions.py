"""People's decisions."""

from typing import Any

from engine.config.policy import Policy
from engine.content import forms
from engine.content.kinds import Option
from engine.errors import Refusal, not_confirmed
from engine.events import EventType
from engine.grants import giving
from engine.permissions import Actor, confirmed_role, may_withdraw_vote, may_yet_be_confirmed, role_of
from engine.requests import timeouts
from engine.requests.answers import holds
from engine.requests.approvals import (
    VoteResult,
    add_vote,
    is_staged,
    may_approve,
    progress_of,
    remove_vote,
    unconfirmed_voters,
    voters_behind,
    why_no_place_for,
)
from engine.requests.card_delivery import send_card_to
from engine.requests.commands import Consider, Decide, Reveal, WithdrawVote
from engine.requests.model import Feedback, Request, Role, Vote
from engine.requests.questions.seen import check_seen
from engine.requests.stages import opening
from engine.requests.transition import Transition
from hitl.shared.constants import Code, Status
from hitl.shared.masking import Masker

MAX_ASSIGNEES = 10


def decide(step: Transition, command: Decide) -> None:
    if _is_a_repeat(step, command):
        step.repeated = True
        return
    option, role, policy = _check(step, command)
    holds.check_still_meant(step, command)
    request, actor = step.request, command.actor
    if command.caught_up is None and _must_catch_up(step, option):
        step.deferred = True
        return
    comment, values = _comment_and_values(option, command)
    grant = giving.new_grant(step, actor, option, command.grant) if command.grant else None
    if option.status == Status.APPROVED:
        if request.approvals.needs_reveal and actor.id not in request.approvals.revealed_to:
            raise Refusal(Code.NOT_SHOWN, "part of this request is masked; reveal it before you approve")
        if request.timers.unread_since is not None and not command.caught_up:
            raise Refusal(
                Code.UNAVAILABLE, "replies that came earlier are still being read; try again in a moment"
            )
        check_seen(actor.id, request, command.questions_seen)
        _vote(step, command, role, option, comment, policy)
    elif option.status:
        if option.status == Status.CHANGES_REQUESTED and comment:
            request.feedback += (Feedback(actor.id, comment),)
        step.end(option.status, comment, actor, option.id, role, values)
    else:
        if option.effect == "pause":
            timeouts.pause(step, by=actor.id)
        elif option.effect == "assign":
            _assign(step, command.colleague)
        step.record_answer(EventType.ACTED, actor, role, option.id, comment)
    if grant and step.ended:
        giving.give(step, actor, grant)


def withdraw_vote(step: Transition, command: WithdrawVote) -> None:
    timeouts.expire_if_overdue(step)
    request, actor = step.request, command.actor
    if not may_withdraw_vote(actor, request, step.context.roster):
        raise Refusal(Code.FORBIDDEN, "only the person who gave an approval can withdraw it")
    if not request.is_open:
        raise too_late(request)
    if (vote := remove_vote(request, actor.id)) is None:
        step.repeated = True
        return
    given = {"by": vote.by, "on_behalf_of": vote.on_behalf_of} if vote.on_behalf_of else {}
    step.record(EventType.VOTE_WITHDRAWN, actor, stage=vote.stage or None, digest=request.digest, **given)
    timeouts.doubt(step)
    step.redraw()
    opening.follow_votes(step)


def consider(step: Transition, command: Consider) -> None:
    option, _, policy = _check(step, command)
    if command.for_a_grant:
        giving.check_may_give(step, command.actor, option)
    if option.status == Status.APPROVED and step.context.roster.is_known:
        # Nobody should write a note or read twenty pages for an approval that cannot count.
        progress = progress_of(step.request, policy, step.context.roster)
        if not progress.counts(command.actor.id) and (
            problem := why_no_place_for(command.actor.id, progress, step.context.roster)
        ):
            raise Refusal(Code.FORBIDDEN, problem)
    step.record(EventType.CONSIDERED, command.actor, option=option.id)
    if option.status == Status.APPROVED and step.request.approvals.needs_reveal:
        reveal(step, Reveal(command.actor, command.digest))


def reveal(step: Transition, command: Reveal) -> None:
    request, actor = step.request, command.actor
    check_may_answer(step, actor, command.digest, objects=False)
    request.approvals.revealed_to = tuple(dict.fromkeys([*request.approvals.revealed_to, actor.id]))
    step.record(EventType.REVEALED, actor, digest=request.digest, passwords=command.passwords)


def too_late(request: Request) -> Refusal:
    by = f" by {request.outcome.by}" if request.outcome and request.outcome.by else ""
    return Refusal(Code.TOO_LATE, f"{request.id} has already ended: {request.status.replace('_', ' ')}{by}")


def stale() -> Refusal:
    return Refusal(Code.STALE, "the request is no longer what you saw; look at it again")


def check_may_answer(
    step: Transition, actor: Actor, digest: str | None, objects: bool
) -> tuple[Role, Policy]:
    timeouts.expire_if_overdue(step)
    request, context = step.request, step.context
    if actor.type != "user":
        raise Refusal(Code.FORBIDDEN, "a token that asks can never decide; that takes a person's token")
    if objects:
        # Even a refused attempt to say no means that the request has not met with silence.
        timeouts.doubt(step)
    role = confirmed_role(actor, request, context.roster, context.now)
    if role is None and may_yet_be_confirmed(actor, request, context.roster):
        raise not_confirmed()
    if role is None or context.policy is None:
        raise Refusal(Code.FORBIDDEN, "you are not among the people who may decide this request")
    if not request.is_open:
        raise too_late(request)
    if digest is not None and digest != request.digest:
        raise stale()
    return role, context.policy


def _must_catch_up(step: Transition, option: Option) -> bool:
    """Whether Slack must first be asked for replies that were missed, or about those who voted earlier."""
    request, context = step.request, step.context
    if request.timers.unread_since is not None or context.disconnected_since is not None:
        return True
    votes = request.approvals.votes if option.status == Status.APPROVED else ()
    return bool(unconfirmed_voters(votes, context.roster, context.now))


def _is_a_repeat(step: Transition, command: Decide) -> bool:
    """Whether it has ended with this very answer from this person. Other words make another answer."""
    request, actor, outcome = step.request, command.actor, step.request.outcome
    option = request.option(command.choice)
    if not (outcome and option and option.id == outcome.choice and command.digest in (None, request.digest)):
        return False
    if role_of(actor, request, step.context.roster) is None:
        return False
    if command.grant and not giving.was_given(request, actor.id, command.grant):
        return False
    if option.status == Status.APPROVED:
        return actor.id in voters_behind(request.approvals.votes)
    try:
        return (actor.id, *_comment_and_values(option, command)) == (
            outcome.by,
            outcome.comment,
            outcome.values,
        )
    except Refusal:
        return False


def _check(step: Transition, command: Decide | Consider) -> tuple[Option, Role, Policy]:
    request, actor = step.request, command.actor
    option = request.option(command.choice)
    objects = option is not None and option.status != Status.APPROVED
    role, policy = check_may_answer(step, actor, command.digest, objects)
    if option is None:
        offered = ", ".join(each.id for each in request.options)
        raise Refusal(Code.INVALID, f"choice: {command.choice!r} is not on offer; choose from {offered}")
    if option.status == Status.APPROVED and not may_approve(actor.id, request.requested_by, policy):
        raise Refusal(Code.FORBIDDEN, "you asked for this, so somebody else must approve it")
    return option, role, policy


def _comment_and_values(option: Option, command: Decide) -> tuple[str | None, dict[str, Any] | None]:
    comment = (command.comment or "").strip() or option.if_blank
    if option.prompt and not comment:
        problem = "Write a few words, so that whoever asked knows what to do."
        raise Refusal(
            Code.INVALID, f"comment: {option.label} needs a few words for whoever asked", {"": problem}
        )
    values = _values(option, command)
    if values and not comment:
        comment = _values_as_text(option, values)

    return comment, values


def _values(option: Option, command: Decide) -> dict[str, Any] | None:
    if not option.form:
        if command.values:
            raise Refusal(Code.INVALID, f"values: {option.id} takes none")
        return None
    try:
        return forms.fill(option.form, forms.values_given(option.form, command.values, command.comment))
    except forms.FormError as error:
        raise Refusal(Code.INVALID, f"values.{error}", error.problems) from None


def _values_as_text(option: Option, values: dict[str, Any]) -> str:
    """Masked here, while each value still has its name."""
    masked = Masker().value(values)
    shown = {field.label: masked[field.name] for field in option.form if field.name in masked}
    return "\n".join(
        f"{label}: {value}" if len(option.form) > 1 else str(value) for label, value in shown.items()
    )


def _assign(step: Transition, person: str | None) -> None:
    request = step.request
    if person is None or len({*request.assignees, person}) > MAX_ASSIGNEES:
        problem = f"must be a full member of the workspace, and one of at most {MAX_ASSIGNEES}"
        raise Refusal(Code.INVALID, f"values.person: {problem}", {"person": problem})
    if person not in request.assignees:
        request.assignees += (person,)
        step.redraw()
        send_card_to(step, [person], "assigned")


def _vote(
    step: Transition, command: Decide, role: Role, option: Option, comment: str | None, policy: Policy
) -> None:
    request, actor, context = step.request, command.actor, step.context
    if is_staged(request, policy) and not context.roster.is_known:
        raise Refusal(Code.UNAVAILABLE, "Slack has not confirmed lately who is in each stage; try again soon")
    opening.follow_votes(step)
    if not progress_of(request, policy, context.roster).counts(actor.id):
        if command.stage not in (None, request.stage or ""):
            raise Refusal(Code.STALE, "the request has moved to another stage; look at it again")
        if policy.require_reason and not comment:
            problem = "Say why you approve. This policy requires it."
            raise Refusal(
                Code.INVALID, "comment: this policy requires a reason with an approval", {"": problem}
            )
    result = add_vote(request, Vote(actor.id, context.now, role, note=comment), policy, context.roster)
    if actor.id in request.voted_for:
        role = "stand_in"
    match result:
        case VoteResult.APPROVED:
            step.end(Status.APPROVED, comment, actor, option.id, role)
        case VoteResult.COUNTED:
            step.record_answer(EventType.VOTED, actor, role, option.id, comment)
            step.redraw()
            opening.follow_votes(step)
        case VoteResult.REPEATED:
            step.repeated = True

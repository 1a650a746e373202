"""Giving a grant with a decision, and ending it. A request has at most one."""

from dataclasses import replace

from engine.config.policy import Policy
from engine.content.kinds import Option
from engine.errors import Refusal
from engine.events import EventType
from engine.grants.model import Coverage, Effect, EndReason, Grant, GrantChoice
from engine.hours.calendar import DAY
from engine.permissions import SYSTEM, Actor, Roster, may_give_grants, may_revoke_grant
from engine.requests.approvals import one_approval_is_enough
from engine.requests.commands import RevokeGrant
from engine.requests.model import Request
from engine.requests.transition import Transition
from hitl.shared.constants import Code, Status
from hitl.shared.durations import format_duration

# No caller says when its run is over, so a refusal is kept for longer than a run lasts.
REFUSAL_SECONDS = 30 * DAY
_EFFECTS: dict[Status | None, Effect] = {Status.APPROVED: "allow", Status.REJECTED: "deny"}


def on_offer(request: Request, option: Option, policy: Policy | None) -> tuple[Coverage, ...]:
    """What may be granted together with that answer, under the policy as it is now."""
    effect = _EFFECTS.get(option.status)
    if not (effect and request.is_open and request.offer and policy and policy.grants):
        return ()
    if effect == "deny":
        return request.offer.deny
    return request.offer.allow if one_approval_is_enough(request, policy) else ()


def check_may_give(step: Transition, actor: Actor, option: Option) -> tuple[Coverage, ...]:
    offered = on_offer(step.request, option, step.context.policy)
    if not offered:
        raise Refusal(Code.INVALID, "no grant is on offer for this request now; answer it by itself")
    if not may_give_grants(actor, step.request.policy, step.context.roster):
        raise Refusal(
            Code.FORBIDDEN, "you may decide this request, but only the policy's approvers may give a grant"
        )
    return offered


def new_grant(step: Transition, actor: Actor, option: Option, choice: GrantChoice) -> Grant:
    """Changes nothing, so that a refusal leaves the request undecided too."""
    offered, policy, now = check_may_give(step, actor, option), step.context.policy, step.context.now
    assert policy is not None and policy.grants is not None
    coverage = next((each for each in offered if each.scope == choice.scope), None)
    if coverage is None:
        problem = "Choose one of those that are on offer."
        raise Refusal(Code.INVALID, "scope: that is not on offer", {"scope": problem})
    effect = _EFFECTS[option.status]
    seconds = REFUSAL_SECONDS if effect == "deny" else choice.seconds or 0
    if effect == "allow" and not 0 < seconds <= policy.grants.max:
        problem = f"Choose a time of at most {format_duration(policy.grants.max)}."
        raise Refusal(Code.INVALID, "duration: the policy does not allow that", {"duration": problem})
    id = "grt_" + step.request.id.removeprefix("req_")
    return Grant(id, effect, coverage, actor.id, now, now + seconds)


def give(step: Transition, actor: Actor, grant: Grant) -> None:
    request, coverage = step.request, grant.coverage
    request.grant = grant
    step.record(
        EventType.GRANT_GIVEN,
        actor,
        grant=grant.id,
        effect=grant.effect,
        covers=coverage.scope.value,
        tool=coverage.tool,
        prefixes=list(coverage.prefixes),
        seconds=round(grant.expires_at - grant.given_at),
        policy=request.policy,
        workflow_id=request.workflow_id,
    )


def was_given(request: Request, person: str, choice: GrantChoice) -> bool:
    """Whether the request's grant is the very one that this choice would make."""
    grant = request.grant
    if grant is None or (grant.given_by, grant.coverage.scope) != (person, choice.scope):
        return False
    return grant.effect == "deny" or grant.expires_at == grant.given_at + (choice.seconds or 0)


def revoke(step: Transition, command: RevokeGrant) -> None:
    request, context = step.request, step.context
    grant = request.grant
    if grant is None or not may_revoke_grant(command.actor, grant, request, context.policy, context.roster):
        raise Refusal(Code.FORBIDDEN, "there is no such grant that you may revoke")
    if grant.end_reason:
        step.repeated = True
    else:
        _end(step, grant, "revoked", command.actor)


def end_after_restore(step: Transition) -> None:
    """The backup may be older than a revocation. A refusal stays, since it can approve nothing."""
    grant = step.request.grant
    if grant and grant.effect == "allow" and grant.end_reason is None:
        _end(step, grant, "restored")


def recheck(step: Transition) -> None:
    """Stores what a change of policy or people did to a grant, so that it outlasts that change."""
    grant, context = step.request.grant, step.context
    if not (grant and grant.effect == "allow" and grant.is_live(context.now)):
        return
    if reason := why_void(grant, context.policy, context.roster):
        _end(step, grant, reason)
    elif (expires_at := expiry_under(grant, context.policy)) < grant.expires_at:
        step.request.grant = replace(grant, expires_at=expires_at)
        step.record(EventType.GRANT_SHORTENED, grant=grant.id, seconds=round(expires_at - grant.given_at))
        step.redraw()


def why_void(grant: Grant, policy: Policy | None, roster: Roster) -> EndReason | None:
    """For a grant that allows. A giver of whom Slack has said nothing lately has not lost the right."""
    if policy is None or policy.grants is None or policy.quorum > 1 or policy.stages:
        return "policy_changed"
    if grant.given_by not in roster.approvers and not roster.is_unsure_of(grant.given_by):
        return "giver_lost_right"
    return None


def expiry_under(grant: Grant, policy: Policy | None) -> float:
    if grant.effect == "deny" or policy is None or policy.grants is None:
        return grant.expires_at
    return min(grant.expires_at, grant.given_at + policy.grants.max)


def _end(step: Transition, grant: Grant, reason: EndReason, actor: Actor = SYSTEM) -> None:
    revoked_by = actor.id if reason == "revoked" else None
    step.request.grant = replace(grant, end_reason=reason, revoked_by=revoked_by)
    type = EventType.GRANT_REVOKED if revoked_by else EventType.GRANT_ENDED
    step.record(type, actor, grant=grant.id, why=reason)
    step.redraw()

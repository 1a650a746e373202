"""Whose approval counts, how many are needed, and whether a request has them. Nothing else counts votes."""

from enum import Enum, auto

from engine.config.policy import Policy
from engine.content.kinds import KINDS
from engine.permissions import SYSTEM, AccessFacts, Actor, Roster, role_of
from engine.requests.model import Request, Vote


class VoteResult(Enum):
    APPROVED = auto()
    # The vote was recorded, and more are needed.
    COUNTED = auto()
    # The person had already voted, and more are still needed.
    REPEATED = auto()


def may_approve(person: str, requested_by: str | None, policy: Policy) -> bool:
    """For somebody who may decide."""
    return policy.self_approval or person != requested_by


def can_still_answer(person: str, request: AccessFacts, policy: Policy) -> bool:
    """For somebody who may decide: whether it still waits for them. People may answer their own questions."""
    if person in request.voters:
        return False
    return not KINDS[request.kind].approves or may_approve(person, request.requested_by, policy)


def awaits(actor: Actor, request: AccessFacts, policy: Policy | None, roster: Roster) -> bool:
    return bool(policy and role_of(actor, request, roster) and can_still_answer(actor.id, request, policy))


def possible_approvers(request: Request, policy: Policy, roster: Roster) -> frozenset[str]:
    if request.requested_by in roster.approvers and request.approves and not policy.self_approval:
        return roster.approvers - {request.requested_by}
    return roster.approvers


def possible_deciders(request: Request, policy: Policy, roster: Roster) -> frozenset[str]:
    """The approvers, and whoever else the request has been sent to."""
    others = roster.leads_of(request).union(request.assignees)
    allowed = (
        each for each in others if not request.approves or may_approve(each, request.requested_by, policy)
    )
    return possible_approvers(request, policy, roster).union(allowed)


def approvals_needed(request: Request, policy: Policy | None) -> int:
    """A policy that is changed can raise this for an open request, but never lower it."""
    return max(request.approvals.needed, policy.quorum if policy else 1) if request.approves else 1


def keep_stricter_quorum(request: Request, policy: Policy) -> bool:
    """Stores a raised quorum, so that it holds if the policy is loosened again. True if it was raised."""
    needed = approvals_needed(request, policy)
    if needed <= request.approvals.needed:
        return False
    request.approvals.needed = needed
    return True


def can_be_met(request: Request, policy: Policy, roster: Roster) -> bool:
    return len(possible_deciders(request, policy, roster)) >= approvals_needed(request, policy)


def waits_for_others(person: str, request: Request, policy: Policy | None) -> bool:
    return person in request.voters and len(request.voters) < approvals_needed(request, policy)


def add_vote(request: Request, vote: Vote, policy: Policy, roster: Roster) -> VoteResult:
    """Earlier votes count only while the people who gave them still have the right to approve."""

    def still_counts(earlier: Vote) -> bool:
        role = role_of(Actor("user", earlier.by, SYSTEM.surface), request, roster)
        return role is not None and may_approve(earlier.by, request.requested_by, policy)

    is_repeat = vote.by in request.voters
    votes = tuple(filter(still_counts, request.approvals.votes))
    if not is_repeat:
        votes += (vote,)
    is_met = len(votes) >= approvals_needed(request, policy)
    if is_repeat and not is_met:
        return VoteResult.REPEATED
    request.approvals.votes = votes
    return VoteResult.APPROVED if is_met else VoteResult.COUNTED


def start_again(request: Request, needs_reveal: bool) -> None:
    """The action has changed, so what people have approved or been shown no longer counts."""
    approvals = request.approvals
    approvals.votes, approvals.revealed_to, approvals.needs_reveal = (), (), needs_reveal

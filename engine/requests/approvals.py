"""Whose approval counts, how many are needed, and whether a request has them. Nothing else counts votes."""

from collections.abc import Sequence
from dataclasses import replace
from enum import Enum, auto

from engine.config.policy import Policy
from engine.content.kinds import KINDS
from engine.errors import Refusal
from engine.permissions import AccessFacts, Actor, Roster, role_of
from engine.requests.model import Places, Request, Vote
from engine.requests.stages import stand_ins
from engine.requests.stages.progress import Progress
from engine.requests.stages.requirements import named_stages, stages_of
from hitl.shared.constants import Code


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
    role = role_of(actor, request, roster)
    if not (policy and role and can_still_answer(actor.id, request, policy)):
        return False
    return role != "stand_in" or any(
        can_still_answer(each, request, policy) for each in roster.stood_in_for(actor.id)
    )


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


def needs_a_place(request: AccessFacts, policy: Policy | None) -> bool:
    """Whether it waits only for those who fit its open stage. A lead is there to chase them."""
    return bool(policy and policy.stages and KINDS[request.kind].approves and not request.escalated_to)


def is_staged(request: Request, policy: Policy | None) -> bool:
    """Kinds without Approve take one answer, whatever the policy needs for an approval."""
    return request.approves and bool(request.approvals.stages or (policy and policy.stages))


def progress_of(
    request: Request, policy: Policy, roster: Roster, votes: Sequence[Vote] | None = None
) -> Progress:
    """With the request's own votes, unless others are given."""
    barred = {request.requested_by} if request.approves and not policy.self_approval else set()

    def people_for(places: Places) -> frozenset[str]:
        # Being a lead or an assignee makes nobody a member of the group that a place is for.
        if places.names:
            people = roster.people_behind(places.names)
            return people if people.isdisjoint(barred) else people - barred
        return possible_deciders(request, policy, roster)

    # A stand-in's vote outlasts the absence, but not their being among the delegates.
    given = request.approvals.votes if votes is None else votes
    valid = [each for each in given if each.on_behalf_of is None or each.by in roster.delegates]
    return Progress(stages_of(request, policy), valid, people_for, barred)


def people_awaited(request: Request, policy: Policy, roster: Roster) -> frozenset[str]:
    """Those whose answer would take the request further now."""
    return progress_of(request, policy, roster).awaited


def stand_ins_awaited(request: Request, policy: Policy, roster: Roster) -> frozenset[str]:
    return (
        stand_ins.awaited(progress_of(request, policy, roster), roster) if roster.stand_ins else frozenset()
    )


def present_or_standing_in(
    people: frozenset[str], request: Request, policy: Policy | None, roster: Roster
) -> frozenset[str]:
    """Those of the people who are not away, and the stand-ins whose approval would count now."""
    if not (policy and roster.away):
        return people
    return people.difference(roster.away) | stand_ins_awaited(request, policy, roster)


def waits_for_the_absent(request: Request, policy: Policy, roster: Roster) -> bool:
    """Whether the open stage needs somebody who is away. A later stage's people may be back in time."""
    if not roster.away:
        return False
    progress = progress_of(request, policy, roster)
    return not progress.awaited.isdisjoint(roster.away) and bool(
        stand_ins.shortfall_without_the_absent(progress, roster)
    )


def people_to_call(request: Request, policy: Policy, roster: Roster) -> frozenset[str]:
    """The approvers who get a card of their own where there is no channel."""
    if is_staged(request, policy):
        return people_awaited(request, policy, roster)
    return roster.people_behind(policy.stages[0].people) if policy.stages else roster.approvers


def approvals_needed(request: Request, policy: Policy | None) -> int:
    """In all stages together. A changed policy can raise this for an open request, but never lower it."""
    return sum(stage.size for stage in stages_of(request, policy))


def one_approval_is_enough(request: Request, policy: Policy | None) -> bool:
    """Whether silence or one person's grant may stand for the approval."""
    return not is_staged(request, policy) and approvals_needed(request, policy) == 1


def keep_stricter_needs(request: Request, policy: Policy) -> bool:
    """Stores what the policy has added, so that it holds if the policy is loosened. True if anything was."""
    state = request.approvals
    stages, needed = named_stages(request, policy), max(state.needed, approvals_needed(request, policy))
    if (stages, needed) == (state.stages, state.needed):
        return False
    state.stages, state.needed = stages, needed
    return True


def can_be_met(request: Request, policy: Policy, roster: Roster) -> bool:
    return progress_of(request, policy, roster).unfillable is None


def waits_for_others(person: str, request: Request, policy: Policy | None) -> bool:
    has_approved = person in voters_behind(request.approvals.votes)
    return has_approved and len(request.voters) < approvals_needed(request, policy)


def why_no_place_for(person: str, progress: Progress, roster: Roster) -> str | None:
    """For somebody who may decide and has not voted: why their approval would not count now."""
    problem, absent = _why_no_own_place_for(person, progress), roster.stood_in_for(person)
    if problem is None or stand_ins.absent_people_for(person, progress, roster):
        return None
    if not absent or person in roster.approvers:
        return problem
    if any(map(progress.counts, absent)):
        return "the person for whom you stand in has an approval on this already, and you two count as one"
    if not progress.barred.isdisjoint(absent):
        return "the person for whom you stand in asked for this, so somebody else must approve it"
    return f"the person for whom you stand in has no place in the stage {progress.stage.name}"


def _why_no_own_place_for(person: str, progress: Progress) -> str | None:
    later, stage = progress.later_stage_of(person), progress.stage
    if progress.has_room_for(person):
        if not (later and progress.is_needed_later(person)):
            return None
        return (
            "one person fills one place, and a later stage cannot be completed without you; "
            f"leave {stage.name} to the others, and you will be called"
        )
    if later:
        return f"your stage, {later.name}, has not opened yet; you will be called when it does"
    names = " or ".join(dict.fromkeys(name for places in progress.with_room for name in places.names))
    return f"the stage {stage.name} now needs somebody from {names}, so your approval would not count"


def add_vote(request: Request, vote: Vote, policy: Policy, roster: Roster) -> VoteResult:
    """Earlier votes count only while the people who gave them still have the right to approve."""
    votes = [
        each
        for each in request.approvals.votes
        if roster.unverified.isdisjoint((each.by, each.on_behalf_of))
        or (each.by in request.assignees and not each.on_behalf_of)
    ]
    progress = progress_of(request, policy, roster, votes)
    if not progress.counts(vote.by):
        if not progress.is_met and (problem := why_no_place_for(vote.by, progress, roster)):
            raise Refusal(Code.FORBIDDEN, problem)
        vote = replace(vote, stage=progress.stage.name)
        own_counts = _why_no_own_place_for(vote.by, progress) is None
        if absent := stand_ins.best_place(vote.by, own_counts, progress, roster):
            vote = replace(vote, role="stand_in", on_behalf_of=absent)
        progress = progress_of(request, policy, roster, (*progress.counted, vote))
    elif not progress.is_met:
        return VoteResult.REPEATED
    if progress.is_met and unconfirmed_voters(progress.counted, roster, vote.at or 0):
        raise Refusal(
            Code.UNAVAILABLE, "Slack has not confirmed lately that all who approved still may; try again soon"
        )
    request.approvals.votes = progress.counted
    return VoteResult.APPROVED if progress.is_met else VoteResult.COUNTED


def voters_behind(votes: Sequence[Vote]) -> list[str]:
    """Everybody on whose right the votes rest."""
    return [person for vote in votes for person in (vote.by, vote.on_behalf_of) if person]


def unconfirmed_voters(votes: Sequence[Vote], roster: Roster, now: float) -> list[str]:
    return [person for person in voters_behind(votes) if not roster.is_confirmed(person, now)]


def remove_vote(request: Request, person: str) -> Vote | None:
    """Returns the vote, if the person had given one, or a stand-in had for them."""
    state = request.approvals
    removed = next((vote for vote in state.votes if person in (vote.by, vote.on_behalf_of)), None)
    state.votes = tuple(vote for vote in state.votes if vote is not removed)
    return removed


def start_again(request: Request, needs_reveal: bool) -> None:
    """The action has changed, so what people have approved or been shown no longer counts."""
    approvals = request.approvals
    approvals.votes, approvals.revealed_to, approvals.needs_reveal = (), (), needs_reveal

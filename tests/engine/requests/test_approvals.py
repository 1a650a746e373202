import copy
from dataclasses import replace

from engine.config.policy import Policy
from engine.permissions import Roster
from engine.requests import approvals
from engine.requests.approvals import VoteResult
from engine.requests.model import Approvals, Request, Schedule, Timers, Vote

ANA, BEN, CAL = "U0ANA", "U0BEN", "U0CAL"
POLICY = Policy(channel="C0X", approvers=[ANA, BEN, CAL], quorum=2)
ROSTER = Roster("C0X", frozenset({ANA, BEN, CAL}))


def request_of(kind="approval", **state):
    timers = Timers(Schedule(900, (), 3600, "pause"))
    return Request("req_1", "shop", "default", kind, "d", 0, timers, Approvals(needed=2), **state)


def vote(request, person, policy=POLICY, roster=ROSTER):
    return approvals.add_vote(request, Vote(person, 5, "approver"), policy, roster)


def test_a_quorum_takes_different_people_and_records_each_vote():
    request = request_of()
    results = [vote(request, each) for each in (ANA, ANA, BEN)]
    assert results == [VoteResult.COUNTED, VoteResult.REPEATED, VoteResult.APPROVED]
    assert request.approvals.votes == (Vote(ANA, 5, "approver"), Vote(BEN, 5, "approver"))


def test_a_vote_stops_counting_when_its_giver_loses_the_right():
    request = request_of()
    vote(request, ANA)
    assert vote(request, BEN, roster=replace(ROSTER, approvers=frozenset({BEN, CAL}))) == VoteResult.COUNTED
    assert request.voters == (BEN,)


def test_a_raised_quorum_is_kept_when_the_policy_is_loosened_again():
    request = request_of()
    assert approvals.keep_stricter_needs(request, POLICY.model_copy(update={"quorum": 3}))
    assert not approvals.keep_stricter_needs(request, POLICY.model_copy(update={"quorum": 1}))
    assert approvals.approvals_needed(request, POLICY) == 3


def test_a_question_needs_one_answer_whatever_the_quorum():
    question = request_of("question")
    assert approvals.approvals_needed(question, POLICY) == 1
    # Workflows read the stored quorum to learn whether one answer may stand for a review.
    assert not approvals.keep_stricter_needs(question, POLICY)
    assert question.approvals.needed == 2


def test_the_requester_does_not_help_to_meet_a_quorum():
    two = replace(ROSTER, approvers=frozenset({ANA, BEN}))
    assert approvals.can_be_met(request_of(), POLICY, two)
    assert not approvals.can_be_met(request_of(requested_by=ANA), POLICY, two)
    assert approvals.can_be_met(request_of(requested_by=ANA, assignees=(CAL,)), POLICY, two)


def test_starting_again_forgets_votes_and_reveals_in_the_copy_alone():
    request = request_of()
    vote(request, ANA)
    request.approvals.revealed_to = (ANA,)
    edited = copy.copy(request)
    approvals.start_again(edited, needs_reveal=True)
    assert edited.approvals == Approvals(needed=2, needs_reveal=True)
    assert (request.voters, request.approvals.revealed_to) == ((ANA,), (ANA,))

from dataclasses import replace

import pytest

from blocks.viewmodel.request import RequestViewModel
from engine.absence.model import Absence
from engine.deliveries import Notify, Nudge
from engine.errors import Refusal
from engine.notifications import of_request
from engine.permissions import may_give_grants, may_see
from engine.requests import commands as c
from engine.requests.timeouts import cards_in_view
from tests.engine.requests.test_stages import ANA, BEN, CAL, DEE, EVE, FINANCE, LEE, REVIEW, Case, sent, user

SAM, TOM = "U0SAM", "U0TOM"
ESCALATE = [{"after": "30m", "to": [LEE]}]


class Team(Case):
    """`away` has each absent person, with their stand-in."""

    def __init__(self, team=(ANA, BEN), away=(), delegates=(SAM, TOM), stages=None, groups=(), **options):
        self.away, self.delegates = dict(away), set(delegates)
        approvers = {} if stages else {"approvers": ["@team"]}
        super().__init__(stages, {"team": set(team), **dict(groups)}, **approvers, **options)

    def context(self):
        context = super().context()
        away = {each: Absence(each, 1e9, to, f"{each.lower()}@x.org") for each, to in self.away.items()}
        leads = context.roster.leads if self.policy.escalate else ()
        roster = replace(context.roster, away=away, delegates=frozenset(self.delegates), leads=leads)
        return replace(context, roster=roster)

    def leave(self, person, stand_in=None):
        self.away[person] = stand_in
        return self.do(c.PeopleChanged())

    def come_back(self, person):
        self.away.pop(person, None)
        return self.do(c.PeopleChanged())

    @property
    def cards(self):
        return {card.to for card in self.request.delivery.cards}


@pytest.mark.parametrize("order", [(ANA, SAM), (SAM, ANA)])
def test_somebody_and_their_stand_in_are_one_vote(order):
    case = Team(away={ANA: SAM}, quorum=2)
    for person in order:
        case.approve(person)
    case.come_back(ANA)
    case.approve(ANA)
    assert (case.request.status, case.request.voters) == ("pending", order[:1])
    assert case.approve(BEN).request.status == "approved"


def test_a_second_stand_in_adds_no_vote_and_one_stand_in_fills_one_place():
    case = Team(away={ANA: SAM, BEN: SAM}, quorum=2)
    case.all_approve(SAM, SAM)
    case.leave(ANA, TOM)
    assert "count as one" in case.approve(TOM).refusal.message
    assert case.request.voted_for == {SAM: ANA}


def test_a_fellow_approver_votes_once_and_in_their_own_right():
    case = Team(team=(ANA, BEN, CAL), away={ANA: BEN}, delegates=[BEN], quorum=2)
    case.all_approve(BEN, BEN)
    assert (case.request.voters, case.request.voted_for) == ((BEN,), {})


@pytest.mark.parametrize(("delegates", "voted_for"), [([CAL], {CAL: ANA}), ([], {})])
def test_only_a_delegate_takes_a_place_in_another_group(delegates, voted_for):
    groups = {"security": {ANA}, "infra": {BEN, CAL}}
    case = Team(stages=[REVIEW], groups=groups, away={ANA: CAL}, delegates=delegates)
    case.all_approve(CAL)
    case.approve(BEN)
    assert (case.request.voted_for, case.request.status == "approved") == (voted_for, bool(delegates))


def test_the_right_cannot_be_passed_on_or_give_a_grant():
    case = Team(away={ANA: SAM, SAM: TOM, TOM: SAM})
    roster = case.context().roster
    assert case.approve(TOM).refusal.code == "forbidden"
    assert not may_see(user(TOM), case.request, roster)
    assert not may_give_grants(user(SAM), "default", roster)


@pytest.mark.parametrize("requester", [ANA, SAM])
def test_nobody_approves_their_own_request_through_an_absence(requester):
    case = Team(away={ANA: SAM}, requester=requester)
    assert "asked for this" in case.approve(SAM).refusal.message
    assert case.cards == {"C0X"}


def test_a_stand_ins_vote_counts_only_while_they_are_a_delegate_and_can_be_withdrawn_by_either():
    case = Team(away={ANA: SAM}, quorum=2)
    case.all_approve(SAM)
    withdrawn = case.do(c.WithdrawVote(user(ANA))).events[0].payload
    assert (withdrawn["by"], withdrawn["on_behalf_of"], case.request.voters) == (SAM, ANA, ())
    case.all_approve(SAM)
    case.delegates.clear()
    assert case.approve(BEN).request.voters == (BEN,)


def test_a_rejection_names_both_people():
    step = Team(away={ANA: SAM}).do(c.Decide(user(SAM), "reject", "no", caught_up=True))
    facts = step.events[-1].payload
    assert (facts["operator_id"], facts["operator_role"], facts["on_behalf_of"]) == (SAM, "stand_in", ANA)


def test_it_escalates_when_the_last_one_leaves_and_pauses_if_the_lead_does_too():
    case = Team(escalate=ESCALATE, requester=BEN, team=(ANA, BEN, CAL))
    case.leave(ANA)
    assert case.cards == {"C0X"}
    case.leave(CAL)
    assert (case.cards, case.request.status) == ({"C0X", LEE}, "pending")
    assert case.leave(LEE).request.status == "paused"
    assert case.approve(ANA).request.status == "approved"


def test_it_escalates_at_once_if_the_only_approver_asked():
    assert Team(team=[ANA], requester=ANA, escalate=ESCALATE).cards == {"C0X", LEE}
    with pytest.raises(Refusal, match="requested_by cannot approve"):
        Team(team=[ANA], requester=ANA)


def test_a_later_stages_absence_counts_only_when_it_opens():
    case = Team(stages=[REVIEW, FINANCE], away={DEE: None, EVE: None}, escalate=ESCALATE)
    assert LEE not in case.cards
    case.all_approve(BEN, CAL)
    assert LEE in case.cards


@pytest.mark.parametrize("action", ["approve", "reject"])
@pytest.mark.parametrize("channel", ["C0X", None])
def test_the_silence_of_people_who_are_away_ends_nothing(action, channel):
    case = Team(away={ANA: None, BEN: None}, channel=channel, timeout={"after": "1h", "action": action})
    assert cards_in_view(case.request, case.context()) == []
    case.wait(3500)
    case.come_back(ANA)
    case.wait(200)
    assert (case.request.status, case.cards) == ("pending", {channel or ANA})
    case.wait(3400)
    assert case.request.status == {"approve": "paused", "reject": "expired"}[action]


@pytest.mark.parametrize("stand_in", [None, SAM])
def test_a_request_that_paused_for_an_absence_goes_on_and_calls_people_once_somebody_is_there(stand_in):
    case = Team(away={ANA: None, BEN: None}, notify=[{"email": ["team@x.org"], "events": ["asked"]}])
    case.wait(5000)
    step = case.leave(ANA, SAM) if stand_in else case.come_back(ANA)
    assert [(each.card.to, each.why) for each in sent(step, Nudge)] == [("C0X", "resumed")]
    assert [each.to for each in of_request(step, str)] == ["team@x.org"]
    assert (case.request.status, case.request.timers.counted_from) == ("pending", 5000)
    assert sent(case.come_back(BEN), Nudge) == []


def test_a_request_that_had_timed_out_stays_paused_when_people_come_back():
    case = Team(timeout={"after": "1h"})
    case.wait(3600)
    case.leave(ANA), case.leave(BEN), case.come_back(ANA)
    assert case.request.status == "paused"


@pytest.mark.parametrize(
    ("size", "stages", "whole"), [(41, None, False), (42, None, True), (22, [FINANCE], True)]
)
def test_everybody_who_is_there_is_called_however_large_their_group(size, stages, whole):
    people = {f"U0P{number:03}" for number in range(size)}
    case = Team(team=people, groups={"finance": people}, stages=stages, away={"U0P000": None})
    roster = case.context().roster
    roster = replace(roster, mentions=("S0GROUP",), mention_of=dict.fromkeys(roster.members, "S0GROUP"))
    called = RequestViewModel(case.request, None, case.policy, roster).to_mention()
    assert called == (["S0GROUP"] if whole else sorted(people - {"U0P000"}))


def test_somebody_who_is_away_gets_no_email_that_calls_them():
    notify = [{"email": ["U0ANA@x.org", "team@x.org"], "events": ["escalated"]}]
    step = Team(away={ANA: None}, escalate=ESCALATE, notify=notify).leave(BEN)
    assert [each.to for each in of_request(step, str) if isinstance(each, Notify)] == ["team@x.org"]


@pytest.mark.parametrize(
    ("to", "problem"), [(ANA, "yourself"), (BEN, "is away"), (CAL, "asked for this"), (LEE, "gives no right")]
)
def test_a_request_is_handed_only_to_somebody_who_could_answer_it(to, problem):
    case = Team(team=(ANA, BEN, CAL), away={BEN: None}, requester=CAL, escalate=ESCALATE)
    assert problem in case.do(c.HandOver(user(ANA), to)).refusal.message

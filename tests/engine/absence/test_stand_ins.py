import random
from collections import Counter
from dataclasses import replace
from itertools import permutations

import pytest

from engine.absence.model import Absence
from engine.deliveries import Notify
from engine.errors import Refusal
from engine.notifications import of_request
from engine.permissions import may_give_grants, may_see
from engine.requests import commands as c
from engine.requests.timeouts import cards_in_view
from tests.engine.requests.test_stages import ANA, BEN, CAL, DEE, EVE, FINANCE, LEE, REVIEW, Case, user
from tests.support.examples import examples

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
    assert (case.request.status, case.cards) == ("paused", {channel or ANA})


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


PEOPLE = [ANA, BEN, CAL, DEE, SAM, TOM]


def play(seed):
    """Returns the votes that approved, if any did. It keeps its own account of who could vote for whom."""
    pick = random.Random(seed)
    groups = {
        name: set(pick.sample(PEOPLE[:4], pick.randint(2, 3))) for name in ("security", "infra", "finance")
    }
    stages, quorum = pick.choice([(None, 1), (None, 2), ([REVIEW], 0), ([REVIEW, FINANCE], 0)])
    requester, team = pick.choice([None, *PEOPLE]), groups["infra"]
    places = [team] * quorum or [groups[name] for name in ("security", "infra", "finance")[: len(stages) + 1]]
    try:
        options = {"quorum": quorum} if quorum else {}
        case = Team(team, (), pick.sample(PEOPLE, 4), stages, groups, requester=requester, **options)
    except Refusal:
        return ()
    lent = {}
    for _ in range(25):
        person, roll, had_cards = pick.choice(PEOPLE), pick.random(), case.cards
        if roll < 0.35:
            case.leave(pick.choice(PEOPLE[:5]), pick.choice([None, *PEOPLE]))
        elif roll < 0.42:
            case.come_back(person)
        elif roll < 0.46:
            case.delegates ^= {person}
        elif roll < 0.5:
            case.do(c.WithdrawVote(user(person)))
        elif not (step := case.approve(person)).refusal and not step.repeated:
            lent[person] = {each for each, to in case.away.items() if to == person and to in case.delegates}
        assert (case.cards - had_cards).isdisjoint(case.away)
        if not case.request.is_open:
            break
    if case.request.status != "approved":
        return ()
    votes = case.request.approvals.votes
    involved = [each for vote in votes for each in (vote.by, vote.on_behalf_of) if each]
    assert len(involved) == len(set(involved)) and requester not in involved
    for vote in votes:
        assert vote.on_behalf_of is None or (vote.on_behalf_of in lent[vote.by] and vote.by in case.delegates)
    holders = [vote.on_behalf_of or vote.by for vote in votes]
    assert len(holders) == len(places)
    assert any(all(map(set.__contains__, places, order)) for order in permutations(holders))
    return votes


@pytest.mark.parametrize("batch", range(examples(4)))
def test_no_order_of_absences_and_votes_counts_anybody_twice_or_lets_the_requester_approve(batch):
    roles = Counter()
    for seed in range(batch * 200, (batch + 1) * 200):
        try:
            roles.update(vote.role for vote in play(seed))
        except AssertionError as failure:
            failure.add_note(f"seed {seed}")
            raise
    assert min(roles["approver"], roles["stand_in"]) > 3

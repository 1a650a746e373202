import random
import time
from collections import Counter
from itertools import permutations

import pytest
from pydantic import ValidationError

from engine.config.policy import Policy
from engine.content.model import Content
from engine.context import Context
from engine.deliveries import Nudge, PostCard, TellVoteReset
from engine.errors import Refusal
from engine.notifications import of_request
from engine.permissions import Actor, Roster
from engine.requests import approvals
from engine.requests import commands as c
from engine.requests.admission import History, admit
from engine.requests.creation import open_request
from engine.requests.machine import apply
from engine.requests.model import Card, Opening, Routing, Vote
from engine.risk.triggers import Facts

ANA, BEN, CAL, DEE, EVE, LEE = "U0ANA", "U0BEN", "U0CAL", "U0DEE", "U0EVE", "U0LEE"
OWNER = Actor("caller", "shop", "api", frozenset({"default"}))
CONTENT = Content("shop", "default", "t", args={"n": 1}, editable=("n",))


def stage(name, **needs):
    return {"name": name, "needs": [{"from": f"@{group}", "count": count} for group, count in needs.items()]}


REVIEW, FINANCE = stage("review", security=1, infra=1), stage("finance", finance=1)


class Case:
    """One request on the pure engine. Its cards are posted at once."""

    def __init__(self, stages=(REVIEW, FINANCE), groups=(), requester=None, content=CONTENT, **policy):
        self.groups = {"security": {ANA, BEN}, "infra": {ANA, CAL}, "finance": {DEE, EVE}, **dict(groups)}
        self.now, self.content, self.complete = 0, content, True
        self.configure(stages, **policy)
        create = c.CreateRequest(OWNER, content, facts=Facts(risk="low"), requester=requester)
        context = self.context()
        self.take(open_request("r", create, admit(create, History(), context), context))

    def configure(self, stages, channel="C0X", **policy):
        optional = {"stages": stages, "channel": channel}
        self.policy = Policy(**{key: value for key, value in optional.items() if value}, **policy)

    def reload(self, stages=None, **policy):
        self.configure(stages, **policy)
        self.do(c.RedrawCards())
        return self.do(c.PeopleChanged())

    def context(self):
        members = {name: frozenset(self.groups[name[1:]]) for name in self.policy.people}
        everybody = frozenset().union(*members.values())
        roster = Roster(
            self.policy.channel,
            everybody,
            (frozenset({LEE}),),
            lead_mentions=((LEE,),),
            in_channel=everybody,
            members=members,
            complete=self.complete,
        )
        return Context(self.now, self.policy, roster)

    def take(self, step):
        self.request, self.content = step.request, step.content or self.content
        for job in step.deliveries:
            if isinstance(job, PostCard):
                self.do(c.CardPosted(Card(job.to, job.to, "1.0", "1.0"), self.now, 0))
        return step

    def do(self, command):
        return self.take(apply(self.request, command, self.context()))

    def approve(self, person, note=None, **options):
        return self.do(c.Decide(user(person), "approve", note, caught_up=True, **options))

    def all_approve(self, *people):
        for person in people:
            assert self.approve(person).refusal is None

    def wait(self, seconds):
        self.now += seconds
        return self.do(c.Tick())

    @property
    def awaited(self):
        return approvals.people_awaited(self.request, self.policy, self.context().roster)


def user(person):
    return Actor("user", person, "slack")


def sent(step, kind):
    return [each for each in step.deliveries if isinstance(each, kind)]


@pytest.mark.parametrize("second", [BEN, CAL])
def test_somebody_in_two_groups_counts_for_whichever_place_is_left(second):
    case = Case()
    case.all_approve(ANA, second)
    assert case.request.stage == "finance"


def test_two_from_one_group_do_not_fill_the_place_of_another():
    case = Case(groups={"security": {BEN}, "infra": {ANA, CAL}})
    case.approve(ANA)
    assert "now needs somebody from @security" in case.approve(CAL).refusal.message
    assert (case.request.voters, case.awaited) == ((ANA,), {BEN})


def test_each_vote_and_each_opening_is_recorded_with_its_time():
    case = Case()
    for case.now, person in ((5, BEN), (7, CAL), (20, DEE)):
        case.approve(person, f"at {case.now}")
    assert case.request.status == "approved"
    assert case.request.approvals.opened == (Opening("review", 0), Opening("finance", 7))
    assert case.request.approvals.votes[1:] == (
        Vote(CAL, 7, "approver", "review", "at 7"),
        Vote(DEE, 20, "approver", "finance", "at 20"),
    )


def test_a_later_stage_cannot_approve_early_but_can_reject():
    case = Case()
    assert "finance, has not opened yet" in case.approve(DEE).refusal.message
    case.do(c.Decide(user(DEE), "reject", "no budget"))
    assert case.request.status == "rejected"


def test_the_only_person_for_a_later_stage_is_kept_for_it():
    case = Case(groups={"finance": {BEN}})
    assert "cannot be completed without you" in case.approve(BEN).refusal.message
    assert case.awaited == {ANA, CAL}
    case.all_approve(ANA, CAL, BEN)
    assert case.request.status == "approved"


def test_an_approval_meant_for_one_stage_does_not_land_in_the_next():
    case = Case(groups={"finance": {BEN, DEE}})
    case.all_approve(ANA, CAL)
    assert case.approve(BEN, stage="review").refusal.code == "stale"
    assert case.approve(CAL, stage="review").repeated
    assert case.approve(BEN, stage="finance").ended


def test_a_request_that_could_never_be_met_is_refused():
    with pytest.raises(Refusal, match=r"1 from @finance in the stage finance, and 0 .*requested_by"):
        Case(groups={"finance": {DEE}}, requester=DEE)
    with pytest.raises(Refusal, match="one person fills one place"):
        Case(groups={"security": {ANA}, "infra": {ANA}})


def test_a_lead_may_reject_but_fills_no_place_for_a_group():
    case = Case(escalate=[{"after": 10, "to": [LEE]}])
    case.wait(10)
    assert "needs somebody from @security or @infra" in case.approve(LEE).refusal.message
    assert case.do(c.Decide(user(LEE), "reject", "no")).ended


def test_the_timers_start_again_with_each_stage_even_after_a_pause():
    case = Case(remind=10, timeout={"after": 100})
    case.wait(100)
    assert case.request.status == "paused"
    case.approve(BEN)
    assert [each.why for each in sent(case.approve(CAL), Nudge)] == ["stage_opened"]
    assert (case.request.status, case.request.deadline) == ("pending", 200)
    assert not sent(case.wait(9), Nudge)
    assert sent(case.wait(1), Nudge)


def test_without_a_channel_people_hear_only_while_they_can_fill_a_place():
    case = Case(channel=None, groups={"security": {BEN}}, remind=10)
    assert {card.to for card in case.request.delivery.cards} == {ANA, BEN, CAL}
    case.approve(ANA)
    assert [each.card.to for each in sent(case.wait(10), Nudge)] == [BEN]
    assert [each.to for each in sent(case.approve(BEN), PostCard)] == [DEE, EVE]


@pytest.mark.parametrize("how", ["withdraws", "leaves the group", "edit"])
def test_losing_an_earlier_approval_reopens_its_stage_and_undoes_the_later_ones(how):
    case = Case([REVIEW, stage("finance", finance=2)])
    case.all_approve(BEN, CAL, DEE)
    if how == "withdraws":
        step = case.do(c.WithdrawVote(user(BEN)))
    elif how == "edit":
        step = case.do(c.Edit(user(ANA), CONTENT, {"n": 2}, None))
    else:
        case.groups["security"] = {ANA}
        step = case.do(c.PeopleChanged())
    assert (case.request.stage, case.request.voters) == ("review", () if how == "edit" else (CAL,))
    assert DEE in [each.to for each in sent(step, TellVoteReset)]
    assert sent(step, Nudge)


def test_no_vote_is_lost_or_taken_while_slack_has_not_said_who_is_who():
    case = Case()
    case.all_approve(BEN, CAL)
    case.complete, case.groups["security"] = False, set()
    case.do(c.PeopleChanged())
    assert case.approve(DEE).refusal.code == "unavailable"
    assert (case.request.stage, case.request.voters) == ("finance", (BEN, CAL))


@pytest.mark.parametrize(
    "looser",
    [
        {"stages": [stage("review", security=1, infra=1, finance=1)]},
        {"stages": [stage("review", infra=1), FINANCE, stage("last", security=1)]},
        {"approvers": ["@security", "@infra", "@finance"]},
    ],
)
def test_a_reload_never_takes_a_place_away(looser):
    case = Case()
    case.approve(CAL)
    case.reload(**looser)
    assert case.request.stage == "review"
    case.all_approve(BEN, DEE)
    assert case.request.approvals.needed >= 3
    assert case.request.is_open == (case.request.approvals.needed > 3)


def test_a_stage_whose_people_have_left_the_policy_pauses_the_request_until_they_are_back():
    case = Case()
    case.reload([REVIEW])
    assert case.request.status == "paused"
    case.all_approve(BEN, CAL)
    assert case.approve(DEE).refusal.code == "forbidden"
    case.reload([REVIEW, FINANCE])
    assert case.approve(DEE).ended


def test_a_place_passes_to_the_group_that_the_policy_now_names_for_it():
    case = Case(groups={"legal": {LEE}})
    case.all_approve(BEN, CAL)
    case.reload([REVIEW, stage("legal", legal=1)])
    assert case.approve(DEE).refusal
    assert case.approve(LEE).ended


def test_a_quorum_that_becomes_stages_keeps_its_number_and_the_votes_that_fit():
    case = Case(None, approvers=["@security", "@infra", "@finance"], quorum=4)
    case.all_approve(BEN, DEE)
    case.reload([REVIEW, FINANCE])
    assert case.request.voters == (BEN,)
    case.all_approve(CAL, DEE)
    assert case.request.is_open
    assert case.approve(ANA).ended


def test_neither_silence_nor_auto_approve_nor_a_grant_stands_for_even_one_stage():
    lax = {"timeout": {"after": 10, "action": "approve"}, "auto_approve": {"risk": "low"}}
    content = Content("shop", "default", "t", tool="deploy", workflow_id="w")
    case = Case([FINANCE], content=content, grants={"max": "1h"}, **lax)
    assert "no grant is on offer" in case.do(c.Consider(user(DEE), "approve", None, True)).refusal.message
    case.wait(10)
    assert case.request.status == "paused"


def test_a_restore_undoes_every_approval_since_any_may_have_been_withdrawn():
    case = Case()
    case.all_approve(BEN, CAL)
    step = case.do(c.Restored())
    assert sent(step, TellVoteReset) == [TellVoteReset(BEN, "restored"), TellVoteReset(CAL, "restored")]
    assert (case.request.stage, case.approve(DEE).refusal.code) == ("review", "forbidden")


def test_email_is_sent_once_for_each_stage_that_opens():
    case = Case(notify=[{"email": ["team@x.org"], "events": ["asked"]}])
    steps = [case.approve(person) for person in (BEN, CAL, DEE)]
    assert [[each.facts["stage"] for each in of_request(step, str)] for step in steps] == [
        [],
        ["finance"],
        [],
    ]


def test_a_request_that_is_moved_into_stages_calls_nobody_under_its_old_card():
    case = Case(None, approvers=["@finance"])
    case.request.routing = Routing("large", "default")
    case.configure([REVIEW], channel="C0NEW", notify=[{"email": ["team@x.org"]}])
    step = case.do(c.Rerouted("small"))
    assert (sent(step, Nudge), sent(step, PostCard), step.request.stage) == (
        [],
        [PostCard("C0NEW")],
        "review",
    )
    assert [each.event for each in of_request(step, str)] == ["asked"]


def test_a_handover_ends_with_its_stage():
    case = Case()
    case.do(c.HandOver(user(BEN), ANA))
    case.all_approve(BEN, CAL)
    assert case.request.delivery.handover is None


def test_a_question_takes_one_answer_from_any_stage_and_calls_only_the_first():
    case = Case(channel=None, content=Content("shop", "default", "t", "question"))
    assert {card.to for card in case.request.delivery.cards} == {ANA, BEN, CAL}
    assert case.do(c.Decide(user(DEE), "answer", "yes")).ended


def test_require_reason_refuses_a_blank_note():
    case = Case(None, approvers=["@finance"], require_reason=True)
    assert "requires a reason" in case.approve(DEE, " ").refusal.message
    assert case.approve(DEE, "budgeted").ended


@pytest.mark.parametrize(
    ("policy", "problem"),
    [
        ({}, "approvers is required"),
        ({"stages": []}, "at least 1"),
        ({"stages": [FINANCE], "quorum": 1}, "both stages and quorum"),
        ({"stages": [FINANCE], "approvers": [ANA]}, "both stages and approvers"),
        ({"stages": [FINANCE, FINANCE]}, "two stages named finance"),
        ({"stages": [stage("a", x=20, y=6)]}, "26 places"),
        ({"stages": [stage("a", x=0)]}, "greater than or equal to 1"),
        ({"stages": [stage(f"s{n}", x=1) for n in range(11)]}, "at most 10"),
        ({"stages": [{"name": "a", "needs": [{"from": ANA}] * 2}]}, "same people twice"),
    ],
)
def test_mistakes_in_stages_are_named(policy, problem):
    with pytest.raises(ValidationError, match=problem):
        Policy(**policy)


def test_the_largest_policy_over_groups_of_thousands_is_quick():
    groups = {f"g{n}": {f"U{n * 100 + each:05}" for each in range(5000 if n % 2 else 30)} for n in range(25)}
    case = Case([stage(f"s{n}", **dict.fromkeys(groups, 1)) for n in range(10)], groups)
    began = time.process_time()
    case.all_approve("U00000", "U00100", "U00200")
    assert time.process_time() - began < 1.5


def fills(people, places, groups):
    """The oracle tries every order."""
    return any(
        all(person in groups[group] for person, group in zip(order, places, strict=True))
        for order in permutations(people, len(places))
    )


def can_finish(stages, votes, groups, people):
    """Whether some choice of the people who have not voted would complete every stage."""
    if not stages:
        return True
    (name, places), *later = stages
    voters = [vote.by for vote in votes if vote.stage == name]
    return any(
        fills([*voters, *more], places, groups) and can_finish(later, votes, groups, people - set(more))
        for more in permutations(people, len(places) - len(voters))
        if list(more) == sorted(more)
    )


def test_a_request_or_a_vote_is_refused_exactly_if_the_stages_could_not_be_completed_with_it():
    everybody, reached = [ANA, BEN, CAL, DEE, EVE], Counter()
    for seed in range(170):
        pick = random.Random(seed)
        groups = {name: set(pick.sample(everybody, pick.randint(1, 4))) for name in "abc"}
        wanted = [(f"s{n}", pick.choices("abc", k=pick.randint(1, 2))) for n in range(pick.randint(1, 3))]
        requester = pick.choice([None, None, ANA])
        free = set(everybody) - {requester}
        try:
            written = [stage(name, **Counter(places)) for name, places in wanted]
            case = Case(written, groups, requester)
        except Refusal:
            assert not can_finish(wanted, (), groups, free), seed
            reached["refused"] += 1
            continue
        assert can_finish(wanted, (), groups, free), seed
        for _ in range(25):
            person, roll, before = pick.choice(everybody), pick.random(), case.request
            if roll < 0.1:
                case.do(c.WithdrawVote(user(person)))
            else:
                awaited, step = case.awaited, case.approve(person)
                if person in free - set(before.voters):
                    # It counts exactly if the stage has room and the request can still be completed.
                    votes = (*before.approvals.votes, Vote(person, stage=before.stage))
                    helps = can_finish(wanted, votes, groups, free - {vote.by for vote in votes})
                    assert helps == (step.refusal is None) == (person in awaited), seed
                    reached["kept"] += bool(step.refusal and "without you" in step.refusal.message)
            if not case.request.is_open:
                reached["approved"] += 1
                break
    assert min(reached[each] for each in ("refused", "kept", "approved")) > 5

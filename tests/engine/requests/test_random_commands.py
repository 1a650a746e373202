"""Random commands at random times. The test keeps its own account of who may do what."""

import copy
import random
from collections import Counter
from dataclasses import is_dataclass
from itertools import permutations

import pytest

from engine.absence.model import Absence
from engine.config.policy import Policy
from engine.content.model import Content
from engine.context import Context
from engine.deliveries import CallAtOpening, Nudge, PostCard, ReadThreads
from engine.errors import Refusal
from engine.permissions import Actor, Roster
from engine.requests import commands as c
from engine.requests.admission import History, admit
from engine.requests.creation import open_request
from engine.requests.machine import apply
from engine.requests.model import Card
from engine.requests.questions.commands import AskQuestion
from engine.risk.triggers import Facts
from tests.support.examples import examples

ANA, BEN, CAL, LEE, DEE = "U0ANA", "U0BEN", "U0CAL", "U0LEE", "U0DEE"
SAM = "U0SAM"
PEOPLE = [ANA, BEN, CAL, DEE, SAM]
OWNER = Actor("caller", "shop", "api", frozenset({"default"}))
# A caller whose token is named like an approver, and a person whose token is for another policy.
IMPOSTORS = [
    Actor("caller", ANA, "api", frozenset({"default"})),
    Actor("user", BEN, "api", frozenset({"other"})),
]
ACTORS = [OWNER, *IMPOSTORS, *(Actor("user", id, "slack") for id in (ANA, ANA, BEN, BEN, CAL, LEE, DEE))]
TOO_FEW = ("too few people are left who may decide", "the people who could decide are away")
CONTENT = Content("shop", "default", "t")
DIGEST = CONTENT.digest
TIMEOUT, ESCALATION, REMINDER, VALID_FOR = 100, 40, 20, 50
# Two minutes are open, and then one is closed, from midnight on.
OFFICES = [{"zone": "UTC", "from": f"00:{start:02}", "to": f"00:{start + 2:02}"} for start in range(0, 57, 3)]
HOURS = Policy(approvers=[ANA], hours=OFFICES).hours


def is_closed(second):
    return second % 180 >= 120


def stage(name, places):
    return {"name": name, "needs": [{"from": group, "count": n} for group, n in Counter(places).items()]}


class Run:
    """Every other run is a team's: it may have stages, and its people go away and name stand-ins."""

    def __init__(self, seed):
        self.random = pick = random.Random(seed)
        self.is_team, self.has_hours = seed % 2 == 0, seed % 6 in (0, 2, 3)
        self.groups, self.away, self.delegates = {"@team": {ANA, BEN, DEE}}, {}, set()
        # The group for each place, by stage.
        self.places = {"": ["@team"] * pick.choice([1, 2, 2] if self.is_team else [1, 1, 2])}
        needs = {"approvers": ["@team"], "quorum": len(self.places[""])}
        if self.is_team:
            self.delegates = {SAM, *pick.sample(PEOPLE[:4], 2)}
            self.away = {pick.choice(PEOPLE[:4]): SAM}
        if self.is_team and pick.random() < 0.7:
            self.groups = {name: set(pick.sample(PEOPLE[:4], pick.randint(3, 4))) for name in ("@a", "@b")}
            self.places = {
                name: pick.choices(["@a", "@b"], k=pick.choice([1, 1, 2]))
                for name in pick.choice(["x", "xy", "xy", "xyz"])
            }
            needs = {"stages": [stage(name, places) for name, places in self.places.items()]}
        self.policy = Policy(
            channel="C0X",
            **needs,
            self_approval=pick.random() < 0.2,
            replies=pick.choice(["modify", "comment"]),
            remind=REMINDER,
            escalate=[{"after": ESCALATION, "to": [LEE]}],
            timeout={"after": TIMEOUT, "action": pick.choice(["pause", "reject", "approve", "approve"])},
            valid_for=VALID_FOR,
        )
        if self.has_hours:
            self.policy = self.policy.model_copy(update={"hours": HOURS})
        self.requester = pick.choice([None, None, ANA, ANA, SAM] if self.is_team else [None, ANA])
        start = pick.choice([0.0, 70.0, 130.0])
        self.expires_at = pick.choice([None, None, start + 60, start + 150])
        self.talkative = pick.random()
        self.now, self.disconnected_since = start, None
        self.heard = self.heard_with_a_card = 0.0
        self.doubted = self.paused = self.escalated = self.has_lost_people = False
        self.read_after_silence = False
        self.nonces, self.endings, self.askers = set(), [], []
        # Whoever has said yes and not taken it back, with those who had named them as a stand-in then.
        self.yeses = {}
        create = c.CreateRequest(
            OWNER, CONTENT, until=self.expires_at, facts=Facts(), requester=self.requester
        )
        opened = open_request("r", create, admit(create, History(), self.context()), self.context())
        self.request, self.owed = opened.request, list(opened.deliveries)

    @property
    def approvers(self):
        return frozenset().union(*(self.groups[name] for name in self.policy.people))

    def context(self):
        roster = Roster(
            "C0X",
            self.approvers,
            (frozenset({LEE}),),
            lead_mentions=((LEE,),),
            in_channel=self.approvers,
            members={name: frozenset(self.groups[name]) for name in self.policy.people},
            delegates=frozenset(self.delegates),
            away={person: Absence(person, 1e9, to, "") for person, to in self.away.items()},
        )
        return Context(self.now, self.policy, roster, self.disconnected_since)

    def pass_time(self):
        seconds = self.random.choice([0, 1, 1, 5, 20, 45] + [0, 1] * 4 * self.is_team)
        start, self.now = int(self.now), self.now + seconds
        if self.has_hours:
            seconds -= sum(map(is_closed, range(start, start + seconds)))
        if self.disconnected_since is None:
            self.heard += seconds
            self.heard_with_a_card += seconds * bool(self.request.delivery.cards)

    def next_command(self):
        pick, roll = self.random, self.random.random()
        if roll < 0.08:
            since, self.disconnected_since = (
                self.disconnected_since,
                self.now if self.disconnected_since is None else None,
            )
            return c.Tick() if since is None else c.Outage(since, self.now)
        if roll < 0.1:
            self.groups[pick.choice(list(self.groups))] ^= {pick.choice([BEN, DEE])}
            self.has_lost_people = True
        if roll < 0.45 and self.owed:
            job = self.owed.pop(0)
            if isinstance(job, ReadThreads):
                return c.ThreadsRead(self.now, pick.random() < 0.9)
            card = Card(job.to, job.to, "1.0", "1.0")
            return (
                c.CardPosted(card, self.now, pick.choice([0, None]))
                if pick.random() < 0.8
                else c.CardFailed(job.to, "x")
            )
        if self.is_team and self.request.is_open and pick.random() < 0.9:
            return self.next_in_a_team()
        if pick.random() > self.talkative**2:
            return c.Tick()
        actor, digest = pick.choice(ACTORS), pick.choice([DIGEST, DIGEST, DIGEST, "stale"])
        choice = pick.choice(["approve", "approve", "approve", "reject", "modify", "nonsense"])
        return pick.choice(
            [
                *[c.Decide(actor, choice, pick.choice([None, " ", "words"]), digest, caught_up=True)] * 4,
                c.Consider(actor, choice, digest),
                c.Reply(
                    pick.choice(ACTORS[3:]),
                    pick.choice(["approve", "yes", "// hm", "no"]),
                    str(roll),
                    self.now,
                ),
                *[c.Claim(pick.choice([OWNER, actor]), pick.choice([None, "a", "b"]))] * 3,
                c.Cancel(actor),
            ]
        )

    def next_in_a_team(self):
        pick, roll = self.random, self.random.random()
        actor = Actor("user", pick.choice([SAM, *PEOPLE]), "slack")
        if roll < 0.55:
            seen = pick.choice([0, *[self.request.last_question] * 3])
            return c.Decide(actor, "approve", None, DIGEST, caught_up=True, questions_seen=seen)
        if roll < 0.65:
            return AskQuestion(actor, f"Why {roll}?")
        if roll < 0.7:
            return c.WithdrawVote(actor)
        if roll < 0.71:
            return c.Restored()
        if roll < 0.9:
            self.away[actor.id] = pick.choice([None, SAM, *PEOPLE])
        elif roll < 0.97:
            self.away.pop(actor.id, None)
        else:
            self.delegates ^= {actor.id}
        # A click may come before the change has been noticed.
        return pick.choice([c.PeopleChanged(), c.PeopleChanged(), c.RedrawCards()])

    def stood_in_for(self, person):
        named_by = {each for each, to in self.away.items() if to == person}
        return named_by & self.approvers if person in self.delegates else set()

    def entitled(self, actor):
        has_a_role = actor.id in self.approvers or self.stood_in_for(actor.id)
        is_lead = actor.id == LEE and self.escalated
        return actor.type == "user" and actor not in IMPOSTORS and (has_a_role or is_lead)

    def step(self):
        self.pass_time()
        command, before = self.next_command(), self.request
        # As good as a deep copy, since only what cannot change has a hash.
        untouched = vars(copy.copy(before))
        for value in untouched.values():
            hash(tuple(vars(value).values()) if is_dataclass(value) else value)
        step = apply(before, command, self.context())
        assert vars(before) == untouched
        assert step.request.timers is not before.timers
        self.request = step.request
        self.owed += [job for job in step.deliveries if isinstance(job, PostCard | ReadThreads)]
        self.take_note(command, step)
        self.check_it_ends_once(before, step)
        self.check_timers(step)
        assert all(each.to not in self.away for each in step.deliveries if isinstance(each, PostCard))
        if self.has_hours:
            self.check_hours(step)
        if step.ended and step.request.outcome.by:
            self.check_a_persons_decision(command)
        elif step.ended and step.request.status == "approved":
            self.check_approval_by_silence()
        elif step.ended and step.request.status == "expired":
            self.check_expiry()
        if isinstance(command, c.Claim) and not step.refusal:
            self.check_claim(command)
        assert bool(step.refusal) == any(event.type == "refused" for event in step.events)

    def take_note(self, command, step):
        objects = isinstance(command, c.Decide | c.Consider) and command.choice in ("reject", "modify")
        self.doubted |= isinstance(command, c.Reply | c.Restored | AskQuestion) or (
            objects and command.actor.type == "user"
        )
        self.paused |= step.request.status == "paused"
        if isinstance(command, c.ThreadsRead):
            self.read_after_silence = command.complete and self.heard_with_a_card >= TIMEOUT
        if step.refusal or step.repeated:
            return
        if isinstance(command, c.Decide) and (command.choice, command.digest) == ("approve", DIGEST):
            assert self.entitled(command.actor)
            assert set(self.askers[command.questions_seen :]) <= {command.actor.id}
            self.yeses[command.actor.id] = self.stood_in_for(command.actor.id)
        elif isinstance(command, AskQuestion):
            self.askers.append(command.actor.id)
        elif isinstance(command, c.WithdrawVote):
            self.yeses.pop(command.actor.id, None)
        elif isinstance(command, c.Restored):
            self.yeses.clear()

    def check_timers(self, step):
        """`heard` leaves out the time during which it was closed, so a timer that ran then comes early."""
        for event in step.events:
            # With too few people it escalates and pauses at once, which is no timer.
            is_timer = not (self.away or self.has_lost_people)
            if event.type in ("stage_opened", "resumed"):
                self.heard = self.heard_with_a_card = 0
            elif event.type == "reminded":
                assert self.heard >= REMINDER
            elif event.type == "escalated":
                self.escalated = True
                assert self.heard >= ESCALATION or not is_timer or self.needs_the_lead
            elif event.type == "paused" and event.payload["why"] not in TOO_FEW:
                assert self.heard >= TIMEOUT and not (self.has_hours and is_closed(self.now))

    @property
    def needs_the_lead(self):
        """A stand-in's vote uses up two people, and stops counting if they leave the delegates."""
        return any(self.yeses.values())

    def check_it_ends_once(self, before, step):
        self.endings += [
            e for e in step.events if e.type in ("decided", "expired", "cancelled", "undeliverable")
        ]
        assert len(self.endings) == (not step.request.is_open)
        if not before.is_open:
            assert (step.request.status, step.request.outcome) == (before.status, before.outcome)

    def check_hours(self, step):
        request, types = step.request, {event.type for event in step.events}
        if not is_closed(self.now):
            assert not (request.is_open and request.delivery.held)
            return
        assert not any(isinstance(each, Nudge | CallAtOpening) for each in step.deliveries)
        assert all(each.to == "C0X" for each in step.deliveries if isinstance(each, PostCard))
        assert "reminded" not in types
        assert not (step.ended and request.status == "approved" and not request.outcome.by)
        assert "escalated" not in types or self.away or self.has_lost_people or self.needs_the_lead

    def check_a_persons_decision(self, command):
        request = self.request
        assert self.entitled(command.actor)
        assert request.outcome.by == command.actor.id
        assert self.expires_at is None or self.now < self.expires_at
        could_answer = request.delivery.cards and not (self.paused or self.away or self.has_lost_people)
        if self.policy.timeout.action == "reject" and could_answer:
            assert self.heard_with_a_card < TIMEOUT
        if request.status == "approved":
            assert isinstance(command, c.Decide)
            assert (command.choice, command.digest) == ("approve", DIGEST)
            self.check_votes(request.approvals.votes)
        else:
            assert request.outcome.comment.strip()
            assert getattr(command, "digest", DIGEST) == DIGEST

    def check_votes(self, votes):
        involved = [person for vote in votes for person in (vote.by, vote.on_behalf_of) if person]
        assert len(involved) == len(set(involved)), "somebody counts twice"
        assert self.policy.self_approval or self.requester not in involved, "the requester has approved"
        for vote in votes:
            assert vote.by in self.yeses
            if vote.on_behalf_of:
                assert vote.on_behalf_of in self.yeses[vote.by] and vote.by in self.delegates
        assert [vote.stage for vote in votes] == [name for name, each in self.places.items() for _ in each]
        for name, places in self.places.items():
            holders = [vote.on_behalf_of or vote.by for vote in votes if vote.stage == name]
            # Under a plain quorum, a lead's approval is one vote.
            groups = [self.groups[group] | ({LEE} if not name else set()) for group in places]
            assert any(all(map(set.__contains__, groups, order)) for order in permutations(holders))

    def check_approval_by_silence(self):
        assert (self.policy.timeout.action, self.places) == ("approve", {"": ["@team"]})
        assert self.heard_with_a_card >= TIMEOUT
        assert not (self.doubted or self.paused)
        assert self.read_after_silence
        assert self.expires_at is None or self.now < self.expires_at

    def check_expiry(self):
        by_caller = self.expires_at is not None and self.now >= self.expires_at
        assert by_caller or (self.policy.timeout.action == "reject" and self.heard >= TIMEOUT)

    def check_claim(self, command):
        assert (command.actor, self.request.status) == (OWNER, "approved")
        if self.nonces:
            assert command.nonce is not None
            assert self.nonces == {command.nonce}
        else:
            assert self.now < self.request.outcome.at + VALID_FOR
        self.nonces.add(command.nonce)


@pytest.mark.parametrize("batch", range(examples(4)))
def test_no_order_of_commands_and_times_breaks_the_rules(batch):
    reached = Counter()
    for seed in range(batch * 500, (batch + 1) * 500):
        try:
            run = Run(seed)
        except Refusal:  # Its stages could never be met.
            continue
        for _ in range(40):
            try:
                run.step()
            except AssertionError as failure:
                failure.add_note(f"seed {seed}")
                raise
        outcome = run.request.outcome
        if run.request.status == "approved" and run.request.voted_for:
            reached["with every feature"] += bool(run.has_hours and run.askers and len(run.places) > 1)
        reached.update(
            [
                f"{run.request.status}{' by a person' * bool(outcome and outcome.by)}",
                *["claimed"] * len(run.nonces),
            ]
        )
    every_ending = {
        "approved",
        "approved by a person",
        "rejected by a person",
        "changes_requested by a person",
    }
    assert reached.keys() >= every_ending | {"expired", "cancelled", "paused", "claimed"}
    assert reached["with every feature"]

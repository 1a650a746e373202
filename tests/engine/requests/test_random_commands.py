"""Random commands at random times. The test keeps its own account of who may do what."""

import copy
import random
from collections import Counter
from dataclasses import is_dataclass

import pytest

from engine.config.policy import Policy
from engine.content.model import Content
from engine.context import Context
from engine.deliveries import CallAtOpening, Nudge, PostCard, ReadThreads
from engine.permissions import Actor, Roster
from engine.requests import commands as c
from engine.requests.admission import History, admit
from engine.requests.creation import open_request
from engine.requests.machine import apply
from engine.requests.model import Card
from engine.risk.triggers import Facts
from tests.support.examples import examples

ANA, BEN, CAL, LEE, DEE = "U0ANA", "U0BEN", "U0CAL", "U0LEE", "U0DEE"
OWNER = Actor("caller", "shop", "api", frozenset({"default"}))
# A caller whose token is named like an approver, and a person whose token is for another policy.
IMPOSTORS = [
    Actor("caller", ANA, "api", frozenset({"default"})),
    Actor("user", BEN, "api", frozenset({"other"})),
]
ACTORS = [OWNER, *IMPOSTORS, *(Actor("user", id, "slack") for id in (ANA, ANA, BEN, BEN, CAL, LEE, DEE))]
CONTENT = Content("shop", "default", "t")
DIGEST = CONTENT.digest
TIMEOUT, ESCALATION, VALID_FOR = 100, 40, 50
# Two minutes are open, and then one is closed, from midnight on.
OFFICES = [{"zone": "UTC", "from": f"00:{start:02}", "to": f"00:{start + 2:02}"} for start in range(0, 57, 3)]
HOURS = Policy(approvers=[ANA], hours=OFFICES).hours


def is_closed(second):
    return second % 180 >= 120


class Run:
    def __init__(self, seed):
        self.random = pick = random.Random(seed)
        self.policy = Policy(
            channel="C0X",
            approvers=[ANA, BEN, DEE],
            quorum=pick.choice([1, 1, 2]),
            self_approval=pick.random() < 0.2,
            replies=pick.choice(["modify", "comment"]),
            remind=20,
            escalate=[{"after": ESCALATION, "to": [LEE]}],
            timeout={"after": TIMEOUT, "action": pick.choice(["pause", "reject", "approve", "approve"])},
            valid_for=VALID_FOR,
        )
        self.has_hours = seed % 3 == 0
        if self.has_hours:
            self.policy = self.policy.model_copy(update={"hours": HOURS})
        self.approvers = {ANA, BEN, DEE}
        self.requester = pick.choice([None, ANA])
        start = pick.choice([0.0, 70.0, 130.0])
        self.expires_at = pick.choice([None, None, start + 60, start + 150])
        self.talkative = pick.random()
        self.now, self.disconnected_since = start, None
        self.heard = self.heard_with_a_card = 0.0
        self.doubted = self.paused = False
        self.read_after_silence = False
        self.yeses, self.nonces, self.endings, self.owed = set(), set(), [], []
        create = c.CreateRequest(
            OWNER, CONTENT, until=self.expires_at, facts=Facts(), requester=self.requester
        )
        opened = open_request("r", create, admit(create, History(), self.context()), self.context())
        self.request, self.owed = opened.request, list(opened.deliveries)

    def context(self):
        people = frozenset(self.approvers)
        return Context(
            self.now,
            self.policy,
            Roster("C0X", people, (frozenset({LEE}),), lead_mentions=((LEE,),), in_channel=people),
            self.disconnected_since,
        )

    def pass_time(self):
        seconds = self.random.choice([0, 1, 1, 5, 20, 45])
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
            self.approvers ^= {pick.choice([BEN, DEE])}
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

    def entitled(self, actor):
        is_lead = actor.id == LEE and self.heard >= ESCALATION
        return actor.type == "user" and actor not in IMPOSTORS and (actor.id in self.approvers or is_lead)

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
        self.doubted |= isinstance(command, c.Reply) or (objects and command.actor.type == "user")
        self.paused |= step.request.status == "paused"
        if isinstance(command, c.ThreadsRead):
            self.read_after_silence = command.complete and self.heard_with_a_card >= TIMEOUT
        if isinstance(command, c.Decide) and (command.choice, command.digest) == ("approve", DIGEST):
            self.yeses |= {command.actor} if self.entitled(command.actor) else set()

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
        # With too few people left it escalates at once, which is no timer.
        assert not types & {"escalated", "paused"} or len(self.approvers) < 3

    def check_a_persons_decision(self, command):
        request = self.request
        assert self.entitled(command.actor)
        assert request.outcome.by == command.actor.id
        assert self.expires_at is None or self.now < self.expires_at
        if self.policy.timeout.action == "reject" and request.delivery.cards:
            assert self.heard_with_a_card < TIMEOUT
        if request.status == "approved":
            assert isinstance(command, c.Decide)
            assert (command.choice, command.digest) == ("approve", DIGEST)
            voters = {actor.id for actor in self.yeses if self.entitled(actor)}
            assert (
                len(voters - (set() if self.policy.self_approval else {self.requester})) >= self.policy.quorum
            )
        else:
            assert request.outcome.comment.strip()
            assert getattr(command, "digest", DIGEST) == DIGEST

    def check_approval_by_silence(self):
        assert (self.policy.timeout.action, self.policy.quorum) == ("approve", 1)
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
    for seed in range(batch * 600, (batch + 1) * 600):
        run = Run(seed)
        for _ in range(40):
            try:
                run.step()
            except AssertionError as failure:
                failure.add_note(f"seed {seed}")
                raise
        outcome = run.request.outcome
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

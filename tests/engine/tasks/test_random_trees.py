"""Random work and answers over trees of tasks, on a real database. The test keeps its own accounts."""

import random
from collections import Counter
from dataclasses import dataclass, field

import pytest

from bot.services.unit_of_work import UnitOfWork, new_id
from engine.config.policy import Policy
from engine.config.task_limits import Thresholds
from engine.context import Context
from engine.permissions import Actor, Roster
from engine.requests import refreshing
from engine.requests.commands import Decide, Tick
from engine.tasks import ancestors, detectors, lifecycle, reports
from engine.tasks.commands import Call, Finish, Heartbeat, Report, Restart, Steer
from storage import requests, tasks
from storage.db.database import Database

AGENT = Actor("caller", "shop", "api", frozenset({"default"}))
ANA = Actor("user", "U0ANA", "slack")
POLICY = Policy(channel="C0X", approvers=[ANA.id])
ROSTER = Roster("C0X", frozenset({ANA.id}))
SEEDS, MOVES = 40, 70


@dataclass(eq=False)
class Account:
    """What people have allowed one task, and what it has used. None is no limit."""

    id: str
    parent: "Account | None"
    budget: float | None
    may_spend: float | None
    iterations: int
    may_iterate: int
    spent: float = 0
    iterated: int = 0
    paused: bool = False
    # The attempt under which the iteration that is under way began.
    working: int | None = None
    line: list = field(default_factory=list)


class Run:
    def __init__(self, session, seed, seen):
        self.session, self.random, self.seen = session, random.Random(seed), seen
        self.now, self.accounts = 1000.0, []

    def play(self):
        self.start(None)
        moves = {self.start: 3, self.work: 16, self.answer: 2, self.steer: 1.5, self.wait: 2, self.end: 0.3}
        for _ in range(MOVES):
            (move,) = self.random.choices(list(moves), list(moves.values()))
            move(self.random.choice(self.accounts))

    def transact(self, run):
        work = UnitOfWork(self.session, lambda _: Context(self.now, POLICY, ROSTER))
        result = run(work)
        for step in work.task_steps:
            # A caller that waits for the task is woken by any of these.
            assert step.task.is_blocked or not work.latest[step.task.id].is_blocked, "woken while blocked"
        return result

    def send(self, account, command):
        return self.transact(lambda work: work.on_task(account.id, command))

    def stored(self, account):
        return tasks.get(self.session, account.id)

    def start(self, parent):
        if len(self.accounts) >= 6 or (parent and any(self.stored(each).ending for each in parent.line)):
            return
        budget = self.random.choice([None, 6]) if parent else 10
        iterations = self.random.choice([3, 50])
        limits = Thresholds(
            budget=budget, halt_at=1, max_iterations=iterations, max_duration=1000 if parent is None else 9000
        )
        start = lifecycle.Start(Call(AGENT), "Work", "default", limits, {}, parent=parent and parent.id)
        account = Account(new_id("task_"), parent, budget, budget, iterations, iterations)
        account.line = [account, *(parent.line if parent else [])]

        def begin(work):
            above = work.ancestors(start.parent)
            work.save_task(None, lifecycle.begin(account.id, start, work.context("default"), above))

        self.transact(begin)
        self.accounts.append(account)

    def work(self, account):
        """Ends the iteration under way, or begins one if the server lets it."""
        if account.working:
            self.report(account)
            return
        # A caller that was told to wait reads the stored row, and one that was not calls in.
        if self.random.random() < 0.5:
            self.send(account, Heartbeat(Call(AGENT)))
        task = self.stored(account)
        if task.is_blocked or task.ending:
            self.seen["held"] += 1
            return
        assert account.iterated < account.may_iterate, "a step past its iterations"
        for above in account.line:
            stored = self.stored(above)
            assert not above.paused, "a step under a pause"
            assert above.may_spend is None or above.spent < above.may_spend, "a step past a budget"
            assert not stored.raised_for("duration"), "a step past a time limit"
            assert not stored.ending, "a step under a task that has ended"
        account.working = task.attempt
        self.seen["steps"] += 1

    def report(self, account):
        cost, before = self.random.choice([0, 1, 2.5, 5]), self.stored(account)
        report = Report(Call(AGENT, new_id("call_"), account.working), cost=cost)
        for _ in range(self.random.choice([1, 1, 2])):
            self.send(account, report)
        counts = account.working == before.attempt and not before.ending
        account.iterated += counts
        self.seen["late reports"] += not counts
        account.working = None
        for above in account.line:
            above.spent += cost
            assert self.stored(above).cost == above.spent, "money went uncounted"

    def answer(self, _):
        if not (asking := [each for each in self.accounts if self.stored(each).raised]):
            return
        account = self.random.choice(asking)
        raised = self.stored(account).raised
        id, condition = self.random.choice(raised)
        request = requests.get(self.session, id)
        self.seen[condition] += 1
        self.seen["two cards"] += len(raised) > 1

        def decide(choice, **values):
            command = Decide(ANA, choice, digest=request.digest, values=values or None)
            return self.transact(lambda work: work.on_request(id, command)).refusal

        if condition != "cost":
            assert not decide({"duration": "extend", "iterations": "skip", "silence": "retry"}[condition])
            if condition == "iterations":
                account.may_iterate = account.iterated + account.iterations
            return
        shown = requests.content_of(self.session, id, request.digest).facts["spent"]
        assert shown == account.spent, "the card shows an old figure"
        assert decide("raise_limit", limit=account.spent), "a limit that is already spent"
        if self.random.random() < 0.5:
            assert not decide("continue")
            account.may_spend = account.spent + account.budget
        else:
            account.may_spend = account.budget = account.spent + self.random.choice([0.5, 6])
            assert not decide("raise_limit", limit=account.budget)

    def steer(self, account):
        paused = [each for each in self.accounts if each.paused]
        account = self.random.choice(paused) if paused and self.random.random() < 0.9 else account
        if not self.send(account, Steer(ANA, "resume" if account.paused else "pause")).refusal:
            account.paused = not account.paused
            self.seen["pauses"] += account.paused

    def wait(self, _):
        self.now += self.random.choice([400, 700])
        for account in self.accounts:
            if self.random.random() < 0.7:
                self.send(account, Heartbeat(Call(AGENT)))
            self.send(account, Tick())

    def end(self, account):
        """It fails or finishes, and whatever can be started again soon is."""
        self.send(account, Finish(Call(AGENT), self.random.choice(["failed", "halted", "finished"])))
        for each in self.accounts:
            stopped = [above for above in each.line if self.stored(above).ending]
            if stopped == [each] and self.random.random() < 0.7:
                self.send(each, Restart(Call(AGENT)))


@pytest.fixture
def play(database_url):
    def play():
        seen = Counter()
        with Database(database_url).session(writes=True) as session:
            for seed in range(SEEDS):
                Run(session, seed, seen).play()
        return seen

    return play


def test_no_task_takes_a_step_past_a_limit_or_under_a_pause_without_a_persons_answer(play):
    seen = play()
    wanted = [
        "steps",
        "held",
        "pauses",
        "late reports",
        "two cards",
        "cost",
        "duration",
        "iterations",
        "silence",
    ]
    assert min(seen[each] for each in wanted) >= 3, seen


def only_the_parent_holds(above):
    return ancestors.pause_imposed_by(above[0]) if above else None


def cost_waits_behind_other_cards(step, check_budget=detectors.check_budget):
    if not step.task.raised or step.task.raised_for("cost"):
        check_budget(step)


@pytest.mark.parametrize(
    ("module", "name", "fault", "caught_as"),
    [
        (ancestors, "inherited_pause", only_the_parent_holds, "a step (under a pause|past a)"),
        (ancestors, "affects_children", lambda *_: False, "a step (under|past)"),
        (ancestors, "_stop_imposed_by", lambda *_: None, "a step (under|past)"),
        (detectors, "check_budget", cost_waits_behind_other_cards, "a step past a budget"),
        (detectors, "check", detectors.check_budget, "a step past its iterations"),
        (reports, "_count_only_the_cost", lambda *_: None, "money went uncounted"),
        (UnitOfWork, "_refresh", lambda *_: None, "the card shows an old figure"),
        (refreshing, "own_options", lambda _: (), "a limit that is already spent"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_planted_fault_is_caught(play, monkeypatch, module, name, fault, caught_as):
    monkeypatch.setattr(module, name, fault)
    with pytest.raises(AssertionError, match=caught_as):
        play()

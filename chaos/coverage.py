"""Counts the faults, races and outcomes of a run. A run that lacks one of them fails."""

from collections import Counter
from collections.abc import Iterator
from itertools import combinations
from math import inf

from chaos.checks.rights import possibly_may, states
from chaos.history import Act, Case, History
from chaos.plan import Plan
from chaos.workspace import APPROVERS, LEAD, LEAVERS, OUTSIDERS, SMALL_REFUND, STAND_IN

# An answer sent within this time of a deadline counts as racing the timer.
_CLOSE_SECONDS = 0.25
_FAULTS = (
    "freezes",
    "sockets dropped",
    "sockets muted",
    "envelopes that a dead socket took",
    "look-ups that failed",
    "calls that Slack answered late",
    *(f"calls that Slack answered with {answer}" for answer in ("429", "500", "nothing")),
)
_CALM_FAULTS = ("calls to an archived channel", "webhooks answered with 500")
_ANSWERS = ("click", "modal", "reply", "api", "dashboard", "double clicks", "answers by signed HTTP")
_OUTCOMES = (
    *("approved", "approved by silence", "approved by a rule", "approved by a grant"),
    *("rejected", "rejected by a rule", "changes_requested", "expired", "cancelled"),
)
_FEATURES = (
    "reloads",
    "people who left a group",
    "absences",
    "grants revoked",
    "redemptions",
    "webhooks",
    "trees of tasks",
    "budgets raised",
    "tasks paused",
    "replies that reached a task",
)
_DECIDERS = {"timeout": " by silence", "rule": " by a rule", "grant": " by a grant"}
_RACES = (
    "answers that raced each other",
    "answers that raced a timer",
    "answers after the end",
    "answers that Slack could not deliver",
    "approvals tried without the right",
    "approvals tried by whoever asked",
    "approvals by a quorum",
    "approvals with rival claimants",
    "approvals in stages",
    "approvals tried after a reload took the right",
    "approvals tried after leaving the group",
    "approvals tried by a stand-in",
    "refunds past the limit",
    "escalations",
    "pauses",
)


def outcomes(history: History) -> Counter[str]:
    counts: Counter[str] = Counter()
    for case in history.cases:
        if case.stored:
            status, source = case.stored.status, (case.stored.source or "").partition(":")[0]
            counts[status if status == "expired" else status + _DECIDERS.get(source, "")] += 1
    return counts


def answers(history: History) -> Counter[str]:
    acts = [act for case in history.cases for act in case.acts if act.result != "unanswered"]
    counts = Counter[str](act.way for act in acts)
    counts["double clicks"] = sum(act.repeat for act in acts)
    counts["answers by signed HTTP"] = sum(
        states(history, "http", act.sent_at, act.sent_at) == {True}
        for act in acts
        if act.way in ("click", "modal", "reply")
    )
    return counts


def features(history: History) -> Counter[str]:
    cases, trees = history.cases, history.trees
    settled = [each for each in history.changes if each.settled_at < inf]
    return Counter(
        {
            "reloads": sum(each.subject == "config" for each in settled),
            "people who left a group": sum(each.subject == "left" for each in settled),
            "absences": sum(each.subject == "away" and each.value is True for each in settled),
            "grants revoked": sum(case.revoked_at < inf for case in cases),
            "redemptions": sum(each.yes for case in cases for each in case.redemptions),
            "webhooks": sum(len(case.webhooks) for case in cases),
            "trees of tasks": len(trees),
            "budgets raised": sum(each.who not in OUTSIDERS for tree in trees for each in tree.raises),
            "tasks paused": sum(len(tree.pauses) for tree in trees),
            "replies that reached a task": sum(a.text in tree.words for tree in trees for a in tree.replies),
        }
    )


def races(history: History) -> Counter[str]:
    """For each kind of race, the number of requests in which it happened."""
    return Counter(race for case in history.cases for race in set(_races_in(case, history)))


def missing_from_the_workload(history: History, fault_counts: Counter[str]) -> Iterator[str]:
    """What more cases could still bring about, without another round of faults."""
    seen = fault_counts + outcomes(history) + races(history) + answers(history) + features(history)
    return (name for name in (*_CALM_FAULTS, *_OUTCOMES, *_RACES, *_ANSWERS, *_FEATURES) if not seen[name])


def gaps(plan: Plan, history: History, fault_counts: Counter[str]) -> Iterator[str]:
    restarts = ["PostgreSQL restarts"] if plan.database == "postgresql" else []
    faults = (name for name in (*_FAULTS, *restarts) if not fault_counts[name])
    for name in (*faults, *missing_from_the_workload(history, fault_counts)):
        yield f"it had no {name}"
    if fault_counts["kills"] < plan.kills:
        yield f"it had {fault_counts['kills']} kills of {plan.kills}"
    if fault_counts["crashes"]:
        yield f"a server stopped by itself, {fault_counts['crashes']} times"


def _was_reloaded(history: History, act: Act) -> bool:
    return any(each.subject == "config" and each.settled_at < act.sent_at for each in history.changes)


def _races_in(case: Case, history: History) -> Iterator[str]:
    if not (case.stored and (ended_at := case.stored.ended_at)):
        return
    approved, by = case.stored.status == "approved", case.stored.by
    deciding = [act for act in case.acts if act.choice != "doubt" and act.result != "unanswered"]
    for one, other in combinations(deciding, 2):
        if max(one.sent_at, other.sent_at) < min(one.answered_at, other.answered_at, ended_at):
            yield "answers that raced each other"
    # The times at which a timer ended the request, or would have ended it.
    deadlines = []
    if not by and case.stored.status != "cancelled":
        deadlines.append(ended_at)
    if case.timeout and case.acknowledged_at:
        deadlines.append(case.acknowledged_at + case.timeout)
    sent_times = [act.sent_at for act in case.acts if act.result != "unanswered"]
    if any(
        max(abs(sent - at), at - ended_at, sent - ended_at) < _CLOSE_SECONDS
        for sent in sent_times
        for at in deadlines
    ):
        yield "answers that raced a timer"
    for act in deciding:
        if act.sent_at > ended_at:
            yield "answers after the end"
        elif act.choice == "approve" and act.who in OUTSIDERS:
            yield "approvals tried without the right"
        elif act.choice == "approve" and act.who == case.requested_by:
            yield "approvals tried by whoever asked"
        elif act.choice == "approve" and act.who == STAND_IN:
            yield "approvals tried by a stand-in"
        elif act.choice == "approve" and not possibly_may(act, case, history):
            if act.who in LEAVERS:
                yield "approvals tried after leaving the group"
            elif case.policy == "shifts" and act.who in APPROVERS and _was_reloaded(history, act):
                yield "approvals tried after a reload took the right"
    happened = {
        "approvals in stages": approved and case.policy == "staged",
        "refunds past the limit": case.tool == "refund" and case.amount <= SMALL_REFUND and bool(case.cards),
        "answers that Slack could not deliver": any(
            act.result == "unanswered" and act.way != "api" for act in case.acts
        ),
        "approvals by a quorum": approved and case.policy == "pair",
        "approvals by a lead": approved and by == LEAD,
        "approvals with rival claimants": approved and len(case.waits) > 1,
        "escalations": case.policy == "escalating" and len(case.cards) > 1,
        "pauses": any("Paused" in card.headings for card in case.cards),
    }
    yield from (name for name, did_happen in happened.items() if did_happen)

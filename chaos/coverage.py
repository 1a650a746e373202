"""Counts the faults, races and outcomes of a run. A run that lacks one of them fails."""

from collections import Counter
from collections.abc import Iterator
from itertools import combinations

from chaos.history import Case, History
from chaos.run import Plan
from chaos.workspace import LEAD, OUTSIDERS

# An answer sent within this time of a deadline counts as racing the timer.
_CLOSE_SECONDS = 0.25
_FAULTS = (
    "freezes",
    "sockets dropped",
    "sockets muted",
    "calls that Slack answered late",
    *(f"calls that Slack answered with {answer}" for answer in ("429", "500", "nothing")),
)
_OUTCOMES = ("approved", "approved by silence", "rejected", "changes_requested", "expired", "cancelled")
_RACES = (
    "answers that raced each other",
    "answers that raced a timer",
    "answers after the end",
    "answers that Slack could not deliver",
    "approvals tried without the right",
    "approvals tried by whoever asked",
    "approvals by a quorum",
    "approvals with rival claimants",
    "escalations",
    "pauses",
)


def outcomes(history: History) -> Counter[str]:
    counts: Counter[str] = Counter()
    for case in history.cases:
        if case.stored:
            by_silence = case.stored.status == "approved" and not case.stored.by
            counts["approved by silence" if by_silence else case.stored.status] += 1
    return counts


def answers(history: History) -> Counter[str]:
    return Counter(act.way for case in history.cases for act in case.acts)


def races(history: History) -> Counter[str]:
    """For each kind of race, the number of requests in which it happened."""
    return Counter(race for case in history.cases for race in set(_races_in(case)))


def gaps(plan: Plan, history: History, fault_counts: Counter[str]) -> Iterator[str]:
    seen = fault_counts + outcomes(history) + races(history) + answers(history)
    restarts = ["PostgreSQL restarts"] if plan.database == "postgresql" else []
    for wanted in (*_FAULTS, *restarts, *_OUTCOMES, *_RACES, "click", "modal", "reply", "api"):
        if not seen[wanted]:
            yield f"it had no {wanted}"
    if fault_counts["kills"] != plan.kills:
        yield f"it had {fault_counts['kills']} kills of {plan.kills}"
    if fault_counts["crashes"]:
        yield f"a server stopped by itself, {fault_counts['crashes']} times"


def _races_in(case: Case) -> Iterator[str]:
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
    happened = {
        "answers that Slack could not deliver": any(
            act.result == "unanswered" and act.way != "api" for act in case.acts
        ),
        "approvals by a quorum": approved and len(case.stored.votes) > 1,
        "approvals by a lead": approved and by == LEAD,
        "approvals with rival claimants": approved and len(case.waits) > 1,
        "escalations": len(case.cards) > 1,
        "pauses": any("Paused" in card.headings for card in case.cards),
    }
    yield from (name for name, did_happen in happened.items() if did_happen)

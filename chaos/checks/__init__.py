"""Checks a run's history against the promises. It shares no code with the server."""

from collections.abc import Callable, Iterator
from enum import StrEnum
from typing import NamedTuple

from chaos.checks import approvals, limits, messages, requests
from chaos.history import Case, History, Tree


class Promise(StrEnum):
    KEPT = "no acknowledged request or decision is lost"
    ENDED_ONCE = "no request ends twice"
    RIGHTFUL = "no approval is without the right"
    CLAIMED_ONCE = "no approval is spent twice, or on another action"
    LIMITS = "no limit, budget or pause is passed"
    MESSAGES = "no person's message vanishes"
    WAITERS = "every waiter gets the stored outcome"
    CARDS = "every card ends up true"
    WEBHOOKS = "every ending is told by webhook"
    CHAIN = "the audit chain verifies"


class Violation(NamedTuple):
    promise: Promise
    case: int | None
    message: str


_FOR_CASES: list[tuple[Promise, Callable[[Case, History], Iterator[str]]]] = [
    (Promise.KEPT, requests.request_is_kept),
    (Promise.KEPT, requests.decisions_are_kept),
    (Promise.KEPT, requests.double_clicks_succeed),
    (Promise.ENDED_ONCE, requests.ends_once),
    (Promise.RIGHTFUL, approvals.approval_is_authorized),
    (Promise.CLAIMED_ONCE, requests.is_spent_once),
    (Promise.LIMITS, limits.refunds_stay_within_the_limit),
    (Promise.MESSAGES, messages.replies_to_a_request_arrive),
    (Promise.WAITERS, requests.waiters_got_the_outcome),
    (Promise.CARDS, requests.cards_show_the_outcome),
    (Promise.WEBHOOKS, requests.webhooks_tell_the_outcome),
]
_FOR_TREES: list[tuple[Promise, Callable[[Tree, History], Iterator[str]]]] = [
    (Promise.LIMITS, limits.budget_holds),
    (Promise.LIMITS, limits.pauses_hold),
    (Promise.LIMITS, limits.cost_is_counted_once),
    (Promise.MESSAGES, messages.replies_to_a_task_arrive),
    (Promise.WAITERS, requests.task_finishes),
]


def check(history: History) -> list[Violation]:
    found = [
        Violation(promise, case.number, message)
        for case in history.cases
        for promise, rule in _FOR_CASES
        for message in rule(case, history)
    ]
    found += [
        Violation(promise, tree.number, message)
        for tree in history.trees
        for promise, rule in _FOR_TREES
        for message in rule(tree, history)
    ]
    found += [Violation(Promise.CARDS, None, f"Slack refused {each}") for each in history.malformed]
    found += [Violation(Promise.WEBHOOKS, None, each) for each in history.bad_webhooks]
    code, output = history.verified
    if code:
        found.append(Violation(Promise.CHAIN, None, output))
    return found

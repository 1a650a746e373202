"""No rule's limit, task's budget or person's pause is passed."""

from collections.abc import Iterator
from math import inf

from chaos.history import Case, History, Tree
from chaos.workspace import APPROVERS, REFUND_LIMIT, REFUND_SECONDS


def refunds_stay_within_the_limit(case: Case, history: History) -> Iterator[str]:
    """Adds up the refunds that were surely allowed within one period of this one's being asked."""
    if not _is_an_allowed_refund(case):
        return
    total = sum(
        each.amount
        for each in filter(_is_an_allowed_refund, history.cases)
        if case.asked_at <= each.asked_at and (each.acknowledged_at or inf) < case.asked_at + REFUND_SECONDS
    )
    if total > REFUND_LIMIT:
        yield f"a rule allowed refunds of {total} within {REFUND_SECONDS} s, and its limit is {REFUND_LIMIT}"


def _is_an_allowed_refund(case: Case) -> bool:
    stored = case.stored
    return bool(case.tool == "refund" and stored and stored.status == "approved" and not stored.by)


def budget_holds(tree: Tree, _: History) -> Iterator[str]:
    """An iteration may begin while less than the budget is reported. Each other worker may be in one."""
    for spent, began_at in enumerate(sorted(each.began_at for each in tree.iterations)):
        raised = (each.limit for each in tree.raises if each.who in APPROVERS and each.sent_at < began_at)
        budget = max(raised, default=tree.budget)
        if spent - (tree.workers - 1) >= budget:
            yield f"an iteration began with {spent} spent, and the budget was {budget}"
            return


def pauses_hold(tree: Tree, _: History) -> Iterator[str]:
    for since, until in tree.pauses:
        if any(since < each.asked_at and each.began_at < until for each in tree.iterations):
            yield "an iteration began while a person had the task paused"


def cost_is_counted_once(tree: Tree, _: History) -> Iterator[str]:
    if tree.error is None and tree.stored_cost != len(tree.iterations):
        yield f"its sub-tasks reported a cost of {len(tree.iterations)}, and {tree.stored_cost} was counted"

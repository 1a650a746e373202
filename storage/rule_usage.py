"""The running totals of rules that have a limit."""

from collections.abc import Iterable

from sqlalchemy import bindparam, delete, func, select

from engine.rules.matching import Match
from hitl.shared.constants import MAX_DURATION
from storage.db.session import Session, Statement, insert_into
from storage.db.tables import RuleUsageRow, table_of

_table = table_of(RuleUsageRow)
_of_rule = (_table.c.policy == bindparam("policy")) & (_table.c.rule == bindparam("rule"))
_TOTAL = Statement(select(func.sum(_table.c.amount)).where(_of_rule, _table.c.at > bindparam("since")))
_FORGET = Statement(delete(_table).where(_of_rule, _table.c.at < bindparam("before")))
_ADD = insert_into(_table)


def lock_totals(session: Session, matches: Iterable[Match], now: float) -> dict[tuple[str, str], float]:
    """What each rule with a limit has used in its period. No other transaction can add to it meanwhile."""
    periods = {each.key: each.rule.limit.per for each in matches if each.rule.limit}
    totals = {}
    # The order is the same everywhere, so that two calls do not wait for each other.
    for (policy, rule), period in sorted(periods.items()):
        session.lock("rule", policy, rule)
        ((total,),) = session.all(_TOTAL, policy=policy, rule=rule, since=now - period)
        totals[policy, rule] = total or 0
    return totals


def charge(session: Session, matches: Iterable[Match], request_id: str, now: float) -> None:
    for match in matches:
        if match.rule.limit:
            policy, rule = match.key
            session.run(_ADD, policy=policy, rule=rule, at=now, request_id=request_id, amount=match.amount)
            # Rows are kept for the longest possible period, since a reload may lengthen the rule's.
            session.run(_FORGET, policy=policy, rule=rule, before=now - MAX_DURATION)

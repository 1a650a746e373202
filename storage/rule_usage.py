"""The running totals of rules that have a limit."""

from collections.abc import Iterable

from sqlalchemy import bindparam, delete, func, select, update

from engine.rules.matching import Match
from hitl.shared.constants import MAX_DURATION
from storage.db.session import Session, Statement, insert_into
from storage.db.tables import RuleUsageRow, table_of

# Calls are added up by interval, so that reading a total costs the same however many there have been.
_INTERVALS_PER_PERIOD = 1000
_table = table_of(RuleUsageRow)
_of_rule = (_table.c.policy == bindparam("of_policy")) & (_table.c.rule == bindparam("of_rule"))
_TOTAL = Statement(select(func.sum(_table.c.amount)).where(_of_rule, _table.c.at > bindparam("since")))
_FORGET = Statement(delete(_table).where(_of_rule, _table.c.at < bindparam("before")))
_INCREASE = Statement(
    update(_table)
    .where(_of_rule, _table.c.at == bindparam("end"))
    .values(amount=_table.c.amount + bindparam("more"))
)
_ADD = insert_into(_table)


def lock_totals(session: Session, matches: Iterable[Match], now: float) -> dict[tuple[str, str], float]:
    """What each rule with a limit has used in its period. No other transaction can add to it meanwhile."""
    periods = {each.key: each.rule.limit.per for each in matches if each.rule.limit}
    totals = {}
    # The order is the same everywhere, so that two calls do not wait for each other.
    for (policy, rule), period in sorted(periods.items()):
        session.lock("rule", policy, rule)
        ((total,),) = session.all(_TOTAL, of_policy=policy, of_rule=rule, since=now - period)
        totals[policy, rule] = total or 0
    return totals


def charge(session: Session, matches: Iterable[Match], now: float) -> None:
    """A call counts as made at the end of its interval, so it may leave the total late but never early."""
    for match in matches:
        if match.rule.limit is None:
            continue
        (policy, rule), interval = match.key, match.rule.limit.per / _INTERVALS_PER_PERIOD
        end = (now // interval + 1) * interval
        if not session.changed(_INCREASE, of_policy=policy, of_rule=rule, end=end, more=match.amount):
            session.run(_ADD, policy=policy, rule=rule, at=end, amount=match.amount)
            # Rows are kept for the longest possible period, since a reload may lengthen the rule's.
            session.run(_FORGET, of_policy=policy, of_rule=rule, before=now - MAX_DURATION)

"""Calls to Slack that replicas have made lately, so that its limits are kept in total.

The times are the database's, since the replicas' clocks may differ.
"""

from sqlalchemy import Double, bindparam, case, delete, extract, func, select

from storage.db.session import Session, Statement, insert_into
from storage.db.tables import TurnRow, table_of

_turns = table_of(TurnRow)
_t = _turns.c
_named = _t.name == bindparam("name")

_NOW = Statement(select(extract("epoch", func.clock_timestamp()).cast(Double)))
# Anything later was written before the database's clock was set back.
_latest = case(
    (_t.calls == 1, bindparam("latest_turn", type_=Double)), else_=bindparam("latest_hold", type_=Double)
)
_FORGET = Statement(delete(_turns).where(_named, ~_t.until.between(bindparam("now"), _latest)))
_TAKEN = Statement(select(_t.until, _t.calls).where(_named).order_by(_t.until.desc()))
_ADD = insert_into(_turns)
_EVERY_CALL = 1_000_000
_LONGEST_HOLD = 3600


def take(session: Session, name: str, calls: int, seconds: float) -> float:
    """Takes one of `calls` in `seconds` and returns 0, or says how long to wait before trying again."""
    session.lock("turns", name)
    ((now,),) = session.all(_NOW)
    session.run(_FORGET, name=name, now=now, latest_turn=now + seconds, latest_hold=now + _LONGEST_HOLD)
    for until, counted in session.all(_TAKEN, name=name):
        if (calls := calls - counted) <= 0:
            return max(float(until - now), 0.001)
    session.run(_ADD, name=name, until=now + seconds, calls=1)
    return 0


def hold(session: Session, name: str, seconds: float) -> None:
    ((now,),) = session.all(_NOW)
    session.run(_ADD, name=name, until=now + min(seconds, _LONGEST_HOLD), calls=_EVERY_CALL)

"""The replicas' recent calls to Slack, so that together they stay within its rate limits.

Times come from the database's clock, since the replicas' clocks may differ.
"""

from sqlalchemy import Double, bindparam, case, delete, extract, func, select

from storage.db.session import Session, Statement, insert_into
from storage.db.tables import TurnRow, table_of

_turns = table_of(TurnRow)
_t = _turns.c
_named = _t.name == bindparam("name")

_NOW = Statement(select(extract("epoch", func.clock_timestamp()).cast(Double)))
# The latest plausible expiry of a row. A later one was written before the database's clock was set back.
_latest = case(
    (_t.calls == 1, bindparam("latest_turn", type_=Double)), else_=bindparam("latest_hold", type_=Double)
)
_DELETE_EXPIRED = Statement(delete(_turns).where(_named, ~_t.until.between(bindparam("now"), _latest)))
_RESERVATIONS = Statement(select(_t.until, _t.calls).where(_named).order_by(_t.until.desc()))
_ADD = insert_into(_turns)
_EVERY_CALL = 1_000_000
_LONGEST_HOLD = 3600


def take(session: Session, name: str, calls: int, seconds: float) -> float:
    """Reserves a call under a limit of `calls` per `seconds`. Returns 0, or else the seconds to wait."""
    session.lock("turns", name)
    ((now,),) = session.all(_NOW)
    session.run(
        _DELETE_EXPIRED, name=name, now=now, latest_turn=now + seconds, latest_hold=now + _LONGEST_HOLD
    )
    for until, counted in session.all(_RESERVATIONS, name=name):
        calls -= counted
        if calls <= 0:
            return max(float(until - now), 0.001)
    session.run(_ADD, name=name, until=now + seconds, calls=1)
    return 0


def hold(session: Session, name: str, seconds: float) -> None:
    """Blocks all calls under that limit for `seconds`, by reserving more calls than any limit allows."""
    ((now,),) = session.all(_NOW)
    session.run(_ADD, name=name, until=now + min(seconds, _LONGEST_HOLD), calls=_EVERY_CALL)

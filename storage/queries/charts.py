"""Counting the requests that have ended, for the charts."""

from functools import lru_cache
from typing import NamedTuple

from sqlalchemy import BigInteger, Double, Text, bindparam, cast, literal_column, select

from storage.db.session import Joined, Session, Statement, among
from storage.db.tables import RequestRow, table_of

_r = table_of(RequestRow).c
_since = bindparam("since", type_=Double)
_in_the_period = (_r.ended_at.is_not(None), _r.ended_at >= _since)
_MILLION = literal_column("1000000", BigInteger)


class Alike(NamedTuple):
    """Requests that ended in the same way, in one stretch of time."""

    stretch: int
    status: str
    kind: str
    triggers: str | None
    went_to_a_lead: bool
    source: str
    # How many seconds each was open.
    waits: list[float]


def reach(session: Session, policies: tuple[str, ...], since: float, limit: int) -> float:
    """`since`, or the moment from which `limit` have ended if that is later."""
    # Each policy's own index first, so that the last step has few to sort.
    for some in dict.fromkeys([*((each,) for each in policies), policies]):
        edge = session.all(_edge(some), since=since, skip=limit - 1)
        since = edge[0][0] if len(edge) == 2 else since
    return since


def ended_since(session: Session, policies: tuple[str, ...], since: float, stretch: float) -> list[Alike]:
    """`stretch` is in seconds, and the first one is number 0."""
    rows = session.all(_counted(policies), since=since, stretch=stretch)
    return [Alike._make([*row[:-1], [int(each) / 1000 for each in row[-1].split()]]) for row in rows]


@lru_cache(maxsize=256)
def _edge(policies: tuple[str, ...]) -> Statement:
    times = select(_r.ended_at).where(among(_r.policy, policies), *_in_the_period)
    return Statement(times.order_by(_r.ended_at.desc()).limit(2).offset(bindparam("skip")))


@lru_cache(maxsize=256)
def _counted(policies: tuple[str, ...]) -> Statement:
    # One database's cast rounds and the other's cuts off, so the whole part is taken by dividing.
    place = (_r.ended_at - _since) / bindparam("stretch", type_=Double) * _MILLION
    traits = [
        cast(place, BigInteger) // _MILLION,
        _r.status,
        _r.kind,
        _r.triggers,
        _r.escalated > 0,
        _r.source,
        cast(cast((_r.ended_at - _r.created_at) * 1000, BigInteger), Text),
    ]
    named = (each.label(name) for each, name in zip(traits, Alike._fields, strict=True))
    *alike, wait = select(*named).where(among(_r.policy, policies), *_in_the_period).subquery().c
    # As one text, since a thread that fetches many rows queues for the GIL at each.
    return Statement(select(*alike, Joined(wait)).group_by(*alike))

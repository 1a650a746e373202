"""Counting the requests that have ended, for the charts. Those that rules decided are counted apart."""

from functools import lru_cache
from typing import NamedTuple

from sqlalchemy import BigInteger, Double, Text, bindparam, cast, func, literal_column, select, text

from storage.db.session import Joined, Session, Statement, among
from storage.db.tables import NOT_BY_RULE, RequestRow, table_of

_r = table_of(RequestRow).c
_since = bindparam("since", type_=Double)
_ended_since = (_r.ended_at.is_not(None), _r.ended_at >= _since)
_in_the_period = (*_ended_since, text(NOT_BY_RULE))
_MILLION = literal_column("1000000", BigInteger)


class EndedGroup(NamedTuple):
    """Requests that ended in the same way, in the same time bucket."""

    bucket: int
    status: str
    kind: str
    triggers: str | None
    went_to_a_lead: bool
    source: str
    # How many seconds each was open.
    waits: list[float]


def limit_period(session: Session, policies: tuple[str, ...], since: float, limit: int) -> float:
    """Moves `since` forward, if necessary, so that only about `limit` requests have ended after it."""
    # Narrow the period on each policy's index first, so that the query over all policies sorts few rows.
    for subset in dict.fromkeys([*((each,) for each in policies), policies]):
        cutoff = session.all(_cutoff_query(subset), since=since, skip=limit - 1)
        since = cutoff[0][0] if len(cutoff) == 2 else since
    return since


def ended_since(
    session: Session, policies: tuple[str, ...], since: float, bucket_seconds: float
) -> list[EndedGroup]:
    """Groups the requests that ended since then. Buckets are `bucket_seconds` wide, numbered from 0."""
    rows = session.all(_groups_query(policies), since=since, bucket_seconds=bucket_seconds)
    groups = []
    for *columns, milliseconds in rows:
        waits = [int(each) / 1000 for each in milliseconds.split()]
        groups.append(EndedGroup._make([*columns, waits]))
    return groups


def count_all(session: Session, policies: tuple[str, ...], since: float) -> int:
    """With those that rules and grants decided. It reads only an index."""
    count: int = session.all(_count_query(policies), since=since)[0][0]
    return count


@lru_cache(maxsize=256)
def _count_query(policies: tuple[str, ...]) -> Statement:
    return Statement(select(func.count()).where(among(_r.policy, policies), *_ended_since))


@lru_cache(maxsize=256)
def _cutoff_query(policies: tuple[str, ...]) -> Statement:
    times = select(_r.ended_at).where(among(_r.policy, policies), *_in_the_period)
    return Statement(times.order_by(_r.ended_at.desc()).limit(2).offset(bindparam("skip")))


@lru_cache(maxsize=256)
def _groups_query(policies: tuple[str, ...]) -> Statement:
    # PostgreSQL's cast to an integer rounds and SQLite's truncates. Scaling up and then dividing as integers
    # truncates on both.
    scaled_bucket = (_r.ended_at - _since) / bindparam("bucket_seconds", type_=Double) * _MILLION
    columns = [
        cast(scaled_bucket, BigInteger) // _MILLION,
        _r.status,
        _r.kind,
        _r.triggers,
        _r.escalated > 0,
        _r.source,
        cast(cast((_r.ended_at - _r.created_at) * 1000, BigInteger), Text),
    ]
    named = (each.label(name) for each, name in zip(columns, EndedGroup._fields, strict=True))
    *grouped_by, wait = select(*named).where(among(_r.policy, policies), *_in_the_period).subquery().c
    # The durations come back as one string, because a thread has to wait for the GIL at every row it fetches.
    return Statement(select(*grouped_by, Joined(wait)).group_by(*grouped_by))

"""One person's list of open requests. The database sorts them into lots, so that each lot is judged once."""

import math
from collections.abc import Callable
from functools import lru_cache, reduce
from typing import NamedTuple

from sqlalchemy import (
    ColumnElement,
    Double,
    Text,
    bindparam,
    case,
    func,
    literal_column,
    select,
    tuple_,
)

from storage import participants
from storage.db.session import Session, Statement, among
from storage.db.tables import RequestRow, table_of
from storage.queries.history import Found

# So many take less time to read than a hop to another thread.
_FEW = 300
_r = table_of(RequestRow).c
_is_open, _person = _r.ended_at.is_(None), bindparam("person", type_=Text)
# A paused request has no deadline, and comes last.
_deadline = func.coalesce(_r.deadline, literal_column("1e12", Double))
_NOBODY, _SPACE = literal_column("''", Text), literal_column("' '", Text)


class RequestGroup(NamedTuple):
    """Requests that stand alike to one person. Nobody else is named in it."""

    policy: str
    kind: str
    status: str
    requested_by: str | None
    assignees: list[str]
    votes: list[str]
    escalated_to: list[str]
    caller: str


class Viewer(NamedTuple):
    person: str
    # The groups of leads that the person is in.
    groups: tuple[str, ...]


def _lot(groups: tuple[str, ...]) -> ColumnElement[str]:
    def person_if(condition: ColumnElement[bool]) -> ColumnElement[str]:
        return case((condition, _person), else_=_NOBODY)

    def has(part: str, who: ColumnElement[str] | tuple[str, ...] = _person) -> ColumnElement[bool]:
        return _r.id.in_(participants.requests_of(part, who))

    traits = [
        _r.policy,
        _r.kind,
        _r.status,
        person_if(_r.requested_by == _person),
        person_if(has(participants.ASSIGNEE)),
        person_if(has(participants.VOTER)),
        person_if(
            has(participants.LEAD) | has(participants.LEAD, groups) if groups else has(participants.LEAD)
        ),
        _r.caller,
    ]
    return reduce(lambda left, right: left + _SPACE + right, traits)


_BEYOND_FEW = Statement(select(_r.id).where(_is_open).order_by(_r.id).limit(1).offset(_FEW))


def are_few(session: Session) -> bool:
    return session.one(_BEYOND_FEW) is None


def page(
    session: Session,
    viewer: Viewer,
    wanted: Callable[[RequestGroup], bool],
    number: int,
    size: int,
    only: tuple[str, ...] | None = None,
    after: str = "",
    limit: int | None = None,
) -> Found:
    """Nearest deadline first. `only` limits it to those ids, and `limit` gives more rows than the page's.

    With `after`, a cursor, the page starts behind that row, however many before it have ended since.
    """
    person, groups = viewer
    counts: dict[str, int] = dict(session.all(_counted(groups, only), person=person))
    chosen = [name for name in counts if wanted(_from(name))]
    found = Found.without_ids(sum(counts[name] for name in chosen), number, size)
    if not chosen:
        return found
    # Where all are wanted, no row's lot need be worked out again.
    narrowed = None if len(chosen) == len(counts) else tuple(sorted(chosen))
    skip = (found.number - 1) * size
    if after:
        deadline, _, id = after.partition("_")
        ((passed,),) = session.all(
            _up_to(groups, narrowed, only), person=person, deadline=float(deadline), id=id
        )
        if passed < found.total:
            skip, before = passed, math.ceil(passed / size)
            found = found._replace(number=before + 1, pages=before + math.ceil((found.total - passed) / size))
    rows = session.all(_soonest(groups, narrowed, only), person=person, skip=skip, most=limit or size)
    cursor = f"{rows[-1][1]!r}_{rows[-1][0]}" if rows else ""
    return found._replace(ids=[id for id, _ in rows], next=cursor)


@lru_cache(maxsize=16)
def _counted(groups: tuple[str, ...], ids: tuple[str, ...] | None) -> Statement:
    limits = [] if ids is None else [among(_r.id, ids)]
    lots = select(_lot(groups).label("lot")).where(_is_open, *limits).subquery()
    return Statement(select(lots.c.lot, func.count()).group_by(lots.c.lot))


@lru_cache(maxsize=256)
def _soonest(groups: tuple[str, ...], lots: tuple[str, ...] | None, ids: tuple[str, ...] | None) -> Statement:
    ordered = select(_r.id, _deadline).where(*_among(groups, lots, ids)).order_by(_deadline, _r.id)
    return Statement(ordered.limit(bindparam("most")).offset(bindparam("skip")))


@lru_cache(maxsize=256)
def _up_to(groups: tuple[str, ...], lots: tuple[str, ...] | None, ids: tuple[str, ...] | None) -> Statement:
    cursor = tuple_(bindparam("deadline", type_=Double), bindparam("id", type_=Text))
    return Statement(
        select(func.count()).where(*_among(groups, lots, ids), tuple_(_deadline, _r.id) <= cursor)
    )


def _among(
    groups: tuple[str, ...], lots: tuple[str, ...] | None, ids: tuple[str, ...] | None
) -> list[ColumnElement[bool]]:
    limits = (
        among(column, values) for column, values in ((_lot(groups), lots), (_r.id, ids)) if values is not None
    )
    return [_is_open, *limits]


def _from(name: str) -> RequestGroup:
    policy, kind, status, requested_by, assignee, voter, lead, caller = name.split(" ", 7)
    return RequestGroup(
        policy, kind, status, requested_by or None, assignee.split(), voter.split(), lead.split(), caller
    )

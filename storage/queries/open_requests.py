"""One person's list of open requests.

The database groups the requests by everything that permissions and filters depend on. The caller then decides
once for each group, and not once for each request, whether it belongs in the list.
"""

import math
from collections.abc import Callable
from functools import cache, lru_cache
from itertools import compress
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Double,
    Subquery,
    Text,
    bindparam,
    case,
    column,
    func,
    literal,
    literal_column,
    select,
    tuple_,
    values,
)

from storage import participants
from storage.db.session import Row, Session, Statement, among
from storage.db.tables import RequestRow, table_of
from storage.queries.pagination import Page

# Reading up to this many open requests is quicker than handing the query to another thread.
_FEW = 300
_r = table_of(RequestRow).c
_is_open = _r.ended_at.is_(None)
_person = bindparam("person", type_=Text)
# A paused request has no deadline, and comes last.
_deadline = func.coalesce(_r.deadline, literal_column("1e12", Double))
_BEYOND_FEW = Statement(select(_r.id).where(_is_open).order_by(_r.id).limit(1).offset(_FEW))


class RequestGroup(NamedTuple):
    """Open requests that are alike to one person. It names only them, and whom they stand in for."""

    policy: str
    kind: str
    status: str
    requested_by: str | None
    assignees: list[str]
    voters: list[str]
    escalated_to: list[str]
    caller: str
    # The person could fill a place in the stage that is open.
    fits_stage: bool


class Viewer(NamedTuple):
    person: str
    # The Slack user groups of leads that the person is in.
    lead_groups: tuple[str, ...]
    # The names in policies with stages that stand for the person, from `participants.name_in`.
    names: tuple[str, ...] = ()
    # The absent people who have named the person as their stand-in.
    stands_in_for: tuple[str, ...] = ()


class _Filter(NamedTuple):
    """Which open requests a statement reads. Statements are cached by it. None means no restriction."""

    lead_groups: tuple[str, ...]
    names: tuple[str, ...]
    stands_in_for: tuple[str, ...]
    ids: tuple[str, ...] | None
    # Each is a row of values of `_group_columns`.
    group_keys: tuple[Row, ...] | None = None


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
) -> Page:
    """A page of the requests whose group is `wanted`, nearest deadline first.

    `only` restricts the list to those ids, and `limit` asks for more rows than the page's size. With the
    cursor `after`, the page starts behind that row, however many rows before it have ended since.
    """
    person, filter = viewer.person, _Filter(viewer.lead_groups, viewer.names, viewer.stands_in_for, only)
    counts = {row[:-1]: row[-1] for row in session.all(_count_by_group(filter), person=person)}
    chosen = [key for key in counts if wanted(_group_from(key, viewer))]
    result = Page.without_ids(sum(counts[key] for key in chosen), number, size)
    if not chosen:
        return result
    # If every group is wanted, the remaining queries need not work out the group of each row.
    if len(chosen) < len(counts):
        filter = filter._replace(group_keys=tuple(sorted(chosen)))
    skip = (result.number - 1) * size
    if after:
        deadline, _, id = after.partition("_")
        ((passed,),) = session.all(_count_to_cursor(filter), person=person, deadline=float(deadline), id=id)
        if passed < result.total:
            skip = passed
            pages_before = math.ceil(passed / size)
            pages_left = math.ceil((result.total - passed) / size)
            result = result._replace(number=pages_before + 1, pages=pages_before + pages_left)
    rows = session.all(_by_deadline(filter), person=person, skip=skip, limit=limit or size)
    if not rows:
        return result
    last_id, last_deadline = rows[-1]
    return result._replace(ids=[id for id, _ in rows], next=f"{last_deadline!r}_{last_id}")


def _group_columns(filter: _Filter) -> list[ColumnElement[Any]]:
    """The columns by which requests are grouped. `_group_from` reads them in this order."""

    def has(part: str, who: ColumnElement[str] | tuple[str, ...]) -> ColumnElement[bool]:
        return _r.id.in_(participants.requests_of(part, who))

    is_lead = has(participants.LEAD, _person)
    if filter.lead_groups:
        is_lead |= has(participants.LEAD, filter.lead_groups)
    fits_stage: ColumnElement[Any] = literal_column("0")
    if filter.names:
        fits_stage = _one_or_zero(
            has(participants.AWAITED, filter.names) & ~has(participants.RESERVED, _person)
        )
    return [
        _r.policy,
        _r.kind,
        _r.status,
        _r.caller,
        _one_or_zero(_r.requested_by == _person).label("is_requester"),
        _one_or_zero(has(participants.ASSIGNEE, _person)).label("is_assignee"),
        _one_or_zero(has(participants.VOTER, _person)).label("has_voted"),
        _one_or_zero(is_lead).label("is_lead"),
        fits_stage.label("fits_stage"),
        *(
            _one_or_zero(condition).label(f"{name}_{number}")
            for number, absent in enumerate(filter.stands_in_for)
            for name, condition in (
                ("absent_asked", _r.requested_by == literal(absent)),
                ("absent_voted", has(participants.VOTER, (absent,))),
            )
        ),
    ]


def _one_or_zero(condition: ColumnElement[bool]) -> ColumnElement[Any]:
    """Unlike the condition itself, it is never NULL, which would be equal to no group's key."""
    return case((condition, literal_column("1")), else_=literal_column("0"))


def _group_from(key: Row, viewer: Viewer) -> RequestGroup:
    policy, kind, status, caller, is_requester, is_assignee, has_voted, is_lead, fits_stage, *rest = key
    person, absent = viewer.person, viewer.stands_in_for
    absent_requester = next(compress(absent, rest[::2]), None)
    return RequestGroup(
        policy=policy,
        kind=kind,
        status=status,
        requested_by=person if is_requester else absent_requester,
        assignees=[person] if is_assignee else [],
        voters=[*([person] if has_voted else []), *compress(absent, rest[1::2])],
        escalated_to=[person] if is_lead else [],
        caller=caller,
        fits_stage=bool(fits_stage),
    )


@lru_cache(maxsize=16)
def _count_by_group(filter: _Filter) -> Statement:
    rows = select(*_group_columns(filter)).where(*_conditions(filter)).subquery()
    return Statement(select(*rows.c, func.count()).group_by(*rows.c))


@lru_cache(maxsize=256)
def _by_deadline(filter: _Filter) -> Statement:
    rows = _chosen_rows(filter)
    ordered = select(rows.c.id, rows.c.deadline).order_by(rows.c.deadline, rows.c.id)
    return Statement(ordered.limit(bindparam("limit")).offset(bindparam("skip")))


@lru_cache(maxsize=256)
def _count_to_cursor(filter: _Filter) -> Statement:
    cursor = tuple_(bindparam("deadline", type_=Double), bindparam("id", type_=Text))
    rows = _chosen_rows(filter, tuple_(_deadline, _r.id) <= cursor)
    return Statement(select(func.count()).select_from(rows))


def _chosen_rows(filter: _Filter, *conditions: ColumnElement[bool]) -> Subquery:
    """The id and the deadline of each request that passes the filter and the conditions."""
    rows = select(_r.id, _deadline.label("deadline")).where(*_conditions(filter), *conditions)
    if filter.group_keys is None:
        return rows.subquery()
    columns = _group_columns(filter)
    # OFFSET 0 keeps PostgreSQL from inlining the subquery, and then computing each row's columns twice.
    grouped = rows.add_columns(*columns).offset(literal_column("0")).subquery()
    # Equal values share a parameter, because a statement may have only so many.
    parameter = cache(literal)
    keys = [tuple(parameter(value) for value in key) for key in filter.group_keys]
    wanted = values(*(column(each.name) for each in columns)).data(keys)
    key = tuple_(*(grouped.c[each.name] for each in columns))
    return select(grouped.c.id, grouped.c.deadline).where(key.in_(wanted)).subquery()


def _conditions(filter: _Filter) -> list[ColumnElement[bool]]:
    if filter.ids is None:
        return [_is_open]
    return [_is_open, among(_r.id, filter.ids)]

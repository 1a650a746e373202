"""Narrow rows for lists, read without parsing any request's state."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from heapq import merge
from itertools import groupby, islice
from typing import NamedTuple

from sqlalchemy import ColumnElement, TextClause, bindparam, func, or_, select, text

from storage import participants
from storage.db.session import Row, Session, Statement
from storage.db.tables import NOT_BY_RULE, RequestRow, TaskRow, table_of

_r = table_of(RequestRow).c


class Listed(NamedTuple):
    id: str
    policy: str
    kind: str
    caller: str
    status: str
    requested_by: str | None
    ended_at: float | None
    assignees: list[str]
    voters: list[str]
    escalated_to: list[str]


FILTERS = ("kind", "caller", "status")
_listed = select(_r.id, _r.policy, _r.kind, _r.caller, _r.status, _r.requested_by, _r.ended_at)


def _latest(*conditions: ColumnElement[bool] | TextClause) -> Statement:
    filters = (
        or_(bindparam(f"only_{name}") == "", func.lower(_r[name]) == bindparam(f"only_{name}"))
        for name in FILTERS
    )
    ended = _listed.where(_r.ended_at.is_not(None), *conditions, *filters)
    return Statement(ended.order_by(_r.ended_at.desc(), _r.id.desc()).limit(bindparam("limit")))


_OPEN = Statement(select(_r.id).where(_r.ended_at.is_(None)))
_BY_ID = Statement(_listed.where(_r.id == bindparam("id")))
# These two are keyed by whether they list what rules and grants decided, or everything else.
_SOURCES = {False: text(NOT_BY_RULE), True: text(f"NOT ({NOT_BY_RULE})")}
_OF_POLICY = {key: _latest(_r.policy == bindparam("policy"), each) for key, each in _SOURCES.items()}
_REQUESTED = {key: _latest(_r.requested_by == bindparam("person"), each) for key, each in _SOURCES.items()}
_ASSIGNED = _latest(_r.id.in_(participants.requests_of(participants.ASSIGNEE, bindparam("person"))))
_NEXT_POLICY = [
    Statement(
        select(func.min(each.policy)).where(each.ended_at.is_not(None), each.policy > bindparam("after"))
    )
    for each in (_r, table_of(TaskRow).c)
]


def with_ids(session: Session, ids: Iterable[str]) -> list[Listed]:
    rows = (row for id in ids if (row := session.one(_BY_ID, id=id)))
    return list(_with_participants(session, rows))


def open_ids(session: Session) -> list[str]:
    return [id for (id,) in session.all(_OPEN)]


def policies_with_history(session: Session) -> set[str]:
    """Of ended requests and tasks. It steps from name to name, where DISTINCT would read every row."""
    names = set()
    for statement in _NEXT_POLICY:
        name = ""
        while name := session.all(statement, after=name)[0][0]:
            names.add(name)
    return names


@contextmanager
def latest_ended(
    session: Session,
    person: str,
    policies: Iterable[str],
    only: Mapping[str, str],
    limit: int,
    by_rule: bool = False,
) -> Iterator[Iterator[Listed]]:
    """Newest first: the last `limit` of each policy, of the person's own, and of those assigned to them."""
    values = {"limit": limit, **{f"only_{name}": only.get(name, "") for name in FILTERS}}
    sources = [
        (_REQUESTED[by_rule], {"person": person}),
        *([] if by_rule else [(_ASSIGNED, {"person": person})]),
        *((_OF_POLICY[by_rule], {"policy": each}) for each in policies),
    ]
    with ExitStack() as stack:
        streams = [
            stack.enter_context(closing(session.stream(query, **values, **more))) for query, more in sources
        ]
        merged = merge(*streams, key=_ended_at_and_id, reverse=True)
        # A request may come from several of the queries, and its copies are then next to each other.
        unique = (next(copies) for _, copies in groupby(merged, _ended_at_and_id))
        yield _with_participants(session, unique)


def _ended_at_and_id(row: Row) -> tuple[float, str]:
    return row[-1], row[0]


def _with_participants(session: Session, rows: Iterator[Row]) -> Iterator[Listed]:
    """Loads the participants a batch at a time, so that a reader who stops early has loaded few."""
    while batch := list(islice(rows, participants.BATCH_SIZE)):
        people = participants.of_requests(session, [row[0] for row in batch])
        for id, policy, kind, caller, status, requested_by, ended_at in batch:
            yield Listed(
                id,
                policy,
                kind,
                caller,
                status,
                requested_by,
                ended_at,
                assignees=people.get((id, participants.ASSIGNEE), []),
                voters=people.get((id, participants.VOTER), []),
                escalated_to=people.get((id, participants.LEAD), []),
            )

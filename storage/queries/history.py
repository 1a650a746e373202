"""Narrow rows for lists, read without parsing any request's state."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from heapq import merge
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple, Self

from sqlalchemy import ColumnElement, bindparam, func, or_, select

from storage import participants
from storage.db.session import Row, Session, Statement
from storage.db.tables import RequestRow, TaskRow, table_of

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
    votes: list[str]
    escalated_to: list[str]


class Found(NamedTuple):
    """One page of a list. Past the end comes the last page."""

    ids: list[str]
    total: int
    number: int
    pages: int
    # Older ones were not looked at.
    cut_short: bool = False
    # The cursor from which the next page starts, in a list that has cursors.
    next: str = ""

    @classmethod
    def without_ids(cls, total: int, number: int, size: int) -> Self:
        pages = max(1, -(-total // size))
        return cls([], total, max(1, min(number, pages)), pages)

    @classmethod
    def among(cls, ids: list[str], number: int, size: int, cut_short: bool) -> Self:
        page = cls.without_ids(len(ids), number, size)
        return page._replace(ids=ids[(page.number - 1) * size : page.number * size], cut_short=cut_short)


FILTERS = ("kind", "caller", "status")
_PARTS = (participants.ASSIGNEE, participants.VOTER, participants.LEAD)
_listed = select(*(_r[name] for name in Listed._fields[: -len(_PARTS)]), *map(participants.joined, _PARTS))


def _latest(*conditions: ColumnElement[bool]) -> Statement:
    filters = (
        or_(bindparam(f"only_{name}") == "", func.lower(_r[name]) == bindparam(f"only_{name}"))
        for name in FILTERS
    )
    ended = _listed.where(_r.ended_at.is_not(None), *conditions, *filters)
    return Statement(ended.order_by(_r.ended_at.desc(), _r.id.desc()).limit(bindparam("most")))


_OPEN = Statement(select(_r.id).where(_r.ended_at.is_(None)))
_BY_ID = Statement(_listed.where(_r.id == bindparam("id")))
_OF_POLICY = _latest(_r.policy == bindparam("policy"))
_REQUESTED = _latest(_r.requested_by == bindparam("person"))
_ASSIGNED = _latest(_r.id.in_(participants.requests_of(participants.ASSIGNEE, bindparam("person"))))
_NEXT_POLICY = [
    Statement(
        select(func.min(each.policy)).where(each.ended_at.is_not(None), each.policy > bindparam("after"))
    )
    for each in (_r, table_of(TaskRow).c)
]


def with_ids(session: Session, ids: Iterable[str]) -> list[Listed]:
    return [_from(row) for id in ids if (row := session.one(_BY_ID, id=id))]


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
    session: Session, person: str, policies: Iterable[str], only: Mapping[str, str], most: int
) -> Iterator[Iterator[Listed]]:
    """Newest first: the last `most` of each policy, of the person's own, and of those assigned to them."""
    values = {"most": most, **{f"only_{name}": only.get(name, "") for name in FILTERS}}
    sources = [
        (_REQUESTED, {"person": person}),
        (_ASSIGNED, {"person": person}),
        *((_OF_POLICY, {"policy": each}) for each in policies),
    ]
    with ExitStack() as stack:
        streams = [
            stack.enter_context(closing(session.stream(query, **values, **more))) for query, more in sources
        ]
        merged = merge(
            *(map(_from, each) for each in streams), key=attrgetter("ended_at", "id"), reverse=True
        )
        yield (next(same) for _, same in groupby(merged, attrgetter("id")))


def _from(row: Row) -> Listed:
    return Listed._make([*row[: -len(_PARTS)], *((people or "").split() for people in row[-len(_PARTS) :])])

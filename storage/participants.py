"""The people who take part in a request, beyond those whom its policy names."""

from collections.abc import Iterable

from sqlalchemy import ColumnElement, Select, bindparam, delete, literal, select

from engine.requests.model import Request
from storage.db.session import Joined, Session, Statement, among, insert_into
from storage.db.tables import ParticipantRow, RequestRow, table_of

VOTER, ASSIGNEE, LEAD = "voter", "assignee", "lead"
_table = table_of(ParticipantRow)
_p, _r = _table.c, table_of(RequestRow).c
_ADD = insert_into(_table)
_REMOVE = Statement(
    delete(_table).where(
        _p.request_id == bindparam("id"), _p.part == bindparam("as_a"), _p.who == bindparam("person")
    )
)


def save(session: Session, before: Request | None, request: Request) -> None:
    old, new = _of(before) if before else set(), _of(request)
    for part, who in old - new:
        session.run(_REMOVE, id=request.id, as_a=part, person=who)
    for part, who in new - old:
        session.run(_ADD, request_id=request.id, part=part, who=who)


def requests_of(part: str, who: ColumnElement[str] | Iterable[str]) -> Select[str]:
    """The ids of the requests in which that person, or any of those people and groups, has that part."""
    is_them = _p.who == who if isinstance(who, ColumnElement) else among(_p.who, who)
    return select(_p.request_id).where(_p.part == literal(part), is_them)


def joined(part: str) -> ColumnElement[str]:
    """A column for a query on requests: everybody with that part, with spaces between."""
    people = select(Joined(_p.who)).where(_p.request_id == _r.id, _p.part == literal(part))
    return people.scalar_subquery()


def _of(request: Request) -> set[tuple[str, str]]:
    parts = {
        VOTER: request.votes if request.is_open else (),
        ASSIGNEE: request.assignees,
        LEAD: request.escalated_to,
    }
    return {(part, who) for part, people in parts.items() for who in people}

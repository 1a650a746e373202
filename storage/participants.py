"""The people who take part in a request, beyond those whom its policy names."""

from collections.abc import Iterable, Sequence
from itertools import zip_longest

from sqlalchemy import ColumnElement, Select, bindparam, delete, literal, select

from engine.requests.approvals import voters_behind
from engine.requests.model import Request
from storage.db.session import Session, Statement, among, insert_into
from storage.db.tables import ParticipantRow, table_of

VOTER, ASSIGNEE, LEAD = "voter", "assignee", "lead"
# A name whose people could fill a place in the open stage, and one of them who is kept for a later stage.
AWAITED, RESERVED = "awaited", "reserved"
_table = table_of(ParticipantRow)
_p = _table.c
_ADD = insert_into(_table)
_REMOVE = Statement(
    delete(_table).where(
        _p.request_id == bindparam("id"), _p.part == bindparam("as_a"), _p.who == bindparam("person")
    )
)
BATCH_SIZE = 100
_ID_PARAMETERS = [f"id_{number}" for number in range(BATCH_SIZE)]
_OF_REQUESTS = Statement(
    select(_p.request_id, _p.part, _p.who).where(
        _p.request_id.in_([bindparam(name) for name in _ID_PARAMETERS])
    )
)


def save(session: Session, before: Request | None, request: Request) -> None:
    old, new = _of(before) if before else set(), _of(request)
    for part, who in old - new:
        session.run(_REMOVE, id=request.id, as_a=part, person=who)
    for part, who in new - old:
        session.run(_ADD, request_id=request.id, part=part, who=who)


def name_in(policy: str, name: str) -> str:
    """The word channel stands for other people in each policy, so a name is stored with its policy."""
    return f"{policy} {name}"


def requests_of(part: str, who: ColumnElement[str] | Iterable[str]) -> Select[str]:
    """The ids of the requests in which that person, or any of those people and groups, has that part."""
    is_them = _p.who == who if isinstance(who, ColumnElement) else among(_p.who, who)
    return select(_p.request_id).where(_p.part == literal(part), is_them)


def of_requests(session: Session, ids: Sequence[str]) -> dict[tuple[str, str], list[str]]:
    """The participants of the given requests, keyed by request id and part."""
    people: dict[tuple[str, str], list[str]] = {}
    for start in range(0, len(ids), BATCH_SIZE):
        # The statement has a fixed number of parameters. Those that are left over are NULL.
        batch = dict(zip_longest(_ID_PARAMETERS, ids[start : start + BATCH_SIZE]))
        for id, part, who in session.all(_OF_REQUESTS, **batch):
            people.setdefault((id, part), []).append(who)
    return people


def _of(request: Request) -> set[tuple[str, str]]:
    parts: dict[str, Sequence[str]] = {
        VOTER: voters_behind(request.approvals.votes) if request.is_open else (),
        ASSIGNEE: request.assignees,
        LEAD: request.escalated_to,
        AWAITED: [name_in(request.policy, each) for each in request.approvals.awaited_names]
        if request.is_open
        else (),
        RESERVED: request.approvals.reserved if request.is_open else (),
    }
    return {(part, who) for part, people in parts.items() for who in people}

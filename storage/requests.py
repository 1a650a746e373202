"""Loading and saving requests."""

import hashlib
from dataclasses import dataclass
from typing import NamedTuple

from pydantic import TypeAdapter
from sqlalchemy import ColumnElement, bindparam, func, select, update

from engine.request import Content, Request
from engine.timers import next_policy_timer
from engine.transition import Transition
from storage import audit, outbox, threads
from storage.statement import Row, Session, Statement, insert_into, placeholders
from storage.tables import ContentRow, RequestRow, table_of

_requests, _contents = table_of(RequestRow), table_of(ContentRow)
_r = _requests.c
_STATE, _CONTENT = TypeAdapter(Request), TypeAdapter(Content)
_IS_OPEN = _r.ended_at.is_(None)
_CHANGING = "status escalated deadline due_at expires_at ended_at chain_length chain_head state"

_stored = select(_r.state, _r.chain_length, _r.chain_head)
_BY_ID = Statement(_stored.where(_r.id == bindparam("id")))
_BY_KEY = Statement(_stored.where(_r.caller == bindparam("caller"), _r.key == bindparam("key")))
_INSERT = insert_into(_requests)
_UPDATE = Statement(
    update(_requests).where(_r.id == bindparam("which")).values(placeholders(*_CHANGING.split()))
)
_INSERT_CONTENT = insert_into(_contents)
_CONTENT_BODY = Statement(
    select(_contents.c.body).where(
        _contents.c.request_id == bindparam("id"), _contents.c.digest == bindparam("digest")
    )
)
_OPEN = Statement(select(_r.id, _r.policy, _r.escalated, _r.requested_by, _r.deadline).where(_IS_OPEN))
_DUE = {
    name: Statement(select(_r.id).where(column <= bindparam("now")).order_by(column).limit(bindparam("most")))
    for name, column in (("policy", _r.due_at), ("caller", _r.expires_at))
}
_NEXT_DUE = {
    name: Statement(select(func.min(column)).where(column > bindparam("after")))
    for name, column in (("policy", _r.due_at), ("caller", _r.expires_at))
}


def _page(*conditions: ColumnElement[bool]) -> Statement:
    newer = _r.id > bindparam("after")
    return Statement(select(_r.state).where(newer, *conditions).order_by(_r.id).limit(bindparam("most")))


_PAGES = {
    (True, True): _page(
        _IS_OPEN, _r.caller.concat("") == bindparam("caller")
    ),  # Leaves the open index in charge.
    (True, False): _page(_IS_OPEN),
    (False, True): _page(_r.caller == bindparam("caller")),
    (False, False): _page(),
}


@dataclass(frozen=True)
class Stored:
    request: Request
    chain: audit.Chain


class OpenRequest(NamedTuple):
    id: str
    policy: str
    escalated: int
    requested_by: str | None
    deadline: float | None


def encode_content(content: Content) -> tuple[str, str]:
    """The stored form, and its digest."""
    body = _CONTENT.dump_json(content)
    return body.decode(), hashlib.sha256(body).hexdigest()


def load(session: Session, id: str) -> Stored | None:
    return _stored_from(session.one(_BY_ID, id=id))


def get(session: Session, id: str) -> Request | None:
    stored = load(session, id)
    return stored.request if stored else None


def get_by_key(session: Session, caller: str, key: str | None) -> Request | None:
    stored = _stored_from(session.one(_BY_KEY, caller=caller, key=key)) if key else None
    return stored.request if stored else None


def content_of(session: Session, request: Request) -> Content:
    ((body,),) = session.all(_CONTENT_BODY, id=request.id, digest=request.digest)
    return _CONTENT.validate_json(body)


def insert(session: Session, step: Transition, content_body: str) -> None:
    request = step.request
    chain = audit.append(session, audit.Chain(request.id), step.events)
    session.run(
        _INSERT,
        id=request.id,
        caller=request.caller,
        key=request.key,
        policy=request.policy,
        requested_by=request.requested_by,
        **_changing_columns(request, chain),
    )
    session.run(_INSERT_CONTENT, request_id=request.id, digest=request.digest, body=content_body)
    outbox.add(session, step)


def save(session: Session, before: Stored, step: Transition) -> None:
    request = step.request
    if not step.events and not step.deliveries and request == before.request:
        return
    chain = audit.append(session, before.chain, step.events)
    session.run(_UPDATE, which=request.id, **_changing_columns(request, chain))
    for card in request.cards[len(before.request.cards) :]:
        threads.add_card(session, request, card)
    outbox.replace(session, step)


def page(session: Session, only_open: bool, caller: str | None, after: str, most: int) -> list[Request]:
    """Oldest first."""
    rows = session.all(_PAGES[only_open, caller is not None], caller=caller, after=after, most=most)
    return [_STATE.validate_json(state) for (state,) in rows]


def all_open(session: Session) -> list[OpenRequest]:
    return [OpenRequest(*row) for row in session.all(_OPEN)]


def due(session: Session, clock: str, now: float, most: int) -> list[str]:
    """`clock` is `policy` or `caller`."""
    return [id for (id,) in session.all(_DUE[clock], now=now, most=most)]


def next_due(session: Session, clock: str, after: float) -> float | None:
    moment: float | None = session.all(_NEXT_DUE[clock], after=after)[0][0]
    return moment


def _stored_from(row: Row | None) -> Stored | None:
    if row is None:
        return None
    request = _STATE.validate_json(row[0])
    return Stored(request, audit.Chain(request.id, row[1], row[2]))


def _changing_columns(request: Request, chain: audit.Chain) -> dict[str, object]:
    return {
        "status": request.status.value,
        "escalated": request.escalated,
        "deadline": request.deadline,
        "due_at": next_policy_timer(request),
        "expires_at": request.expires_at if request.is_open else None,
        "ended_at": request.outcome.at if request.outcome else None,
        "chain_length": chain.length,
        "chain_head": chain.head,
        "state": _STATE.dump_json(request).decode(),
    }

"""Loading and saving requests."""

from dataclasses import dataclass

from sqlalchemy import ColumnElement, bindparam, func, select, update

from engine.content.model import Content
from engine.hours.calendar import add_open_time
from engine.requests.model import Request
from engine.requests.timeouts import next_policy_timer
from engine.requests.transition import Transition
from hitl.shared.constants import Status
from storage import grants, participants, slack_threads
from storage.audit import audit_log
from storage.db.session import Locking, Row, Session, Statement, insert_into, placeholders
from storage.db.states import REQUEST_STATE
from storage.db.tables import ContentRow, RequestRow, table_of
from storage.outbox import jobs

_requests, _contents = table_of(RequestRow), table_of(ContentRow)
_r = _requests.c
_IS_OPEN = _r.ended_at.is_(None)
_CHANGING = "status source escalated deadline due_at expires_at ended_at chain_length chain_head state"

_stored = select(_r.state, _r.chain_length, _r.chain_head)
_by_id = _stored.where(_r.id == bindparam("id"))
_BY_ID, _UNLESS_BUSY = Locking(_by_id), Locking(_by_id, skip_locked=True)
_BY_KEY = Statement(_stored.where(_r.caller == bindparam("caller"), _r.key == bindparam("key")))
_BY_ACTION = Locking(_stored.where(_r.action == bindparam("action")).order_by(_r.id.desc()).limit(20))
_UNFINISHED = Statement(
    select(_r.state).where(_IS_OPEN | ((_r.status == "approved") & _r.state.like('%"claimed_at":null%')))
)
_OPEN_UNDER = Statement(select(_r.id).where(_IS_OPEN, _r.policy == bindparam("policy")))
_INSERT = insert_into(_requests)
_UPDATE = Statement(
    update(_requests).where(_r.id == bindparam("which")).values(placeholders(*_CHANGING.split()))
)
_MOVE = Statement(update(_requests).where(_r.id == bindparam("which")).values(placeholders("policy")))
_INSERT_CONTENT = insert_into(_contents)
_CONTENT_BODY = Statement(
    select(_contents.c.body).where(
        _contents.c.request_id == bindparam("id"), _contents.c.digest == bindparam("digest")
    )
)
_DUE = {
    name: Statement(
        select(_r.id, column).where(column <= bindparam("now")).order_by(column).limit(bindparam("limit"))
    )
    for name, column in (("policy", _r.due_at), ("caller", _r.expires_at))
}
_NEXT_DUE = {
    name: Statement(select(func.min(column)).where(column > bindparam("after")))
    for name, column in (("policy", _r.due_at), ("caller", _r.expires_at))
}


def _page(*conditions: ColumnElement[bool]) -> Statement:
    newer = _r.id > bindparam("after")
    return Statement(select(_r.state).where(newer, *conditions).order_by(_r.id).limit(bindparam("limit")))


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
    chain: audit_log.Chain


def load(session: Session, id: str, unless_busy: bool = False) -> Stored | None:
    """With `unless_busy`, None if another replica is at work on it."""
    stored = _stored_from(session.one(_UNLESS_BUSY if unless_busy else _BY_ID, id=id))
    if stored and (request := stored.request).is_open and request.approvals.needs_reveal is None:
        request.approvals.needs_reveal = (
            request.approves and content_of(session, id, request.digest).needs_reveal
        )
    return stored


def get(session: Session, id: str) -> Request | None:
    stored = load(session, id)
    return stored.request if stored else None


def get_by_key(session: Session, caller: str, key: str | None) -> Request | None:
    stored = _stored_from(session.one(_BY_KEY, caller=caller, key=key)) if key else None
    return stored.request if stored else None


def load_by_action(session: Session, action: str | None) -> list[Stored]:
    """The last few, newest first. Each inherits the objection flag of the one before, so they are enough."""
    if action is None:
        return []
    session.lock("action", action)
    return [stored for row in session.all(_BY_ACTION, action=action) if (stored := _stored_from(row))]


def content_of(session: Session, id: str, digest: str) -> Content:
    ((body,),) = session.all(_CONTENT_BODY, id=id, digest=digest)
    return Content.decode(body)


def insert(session: Session, step: Transition) -> None:
    request = step.request
    chain = audit_log.append(session, audit_log.Chain(request.id), step.events)
    session.run(
        _INSERT,
        id=request.id,
        caller=request.caller,
        key=request.key,
        policy=request.policy,
        requested_by=request.requested_by,
        kind=request.kind,
        action=request.action,
        created_at=request.created_at,
        triggers=" ".join(request.triggers) or None,
        **_changing_columns(request, chain),
    )
    _add_content(session, step)
    participants.save(session, None, request)
    jobs.add(session, step)
    session.announce(request.id)


def save(session: Session, before: Stored, step: Transition) -> Stored:
    request = step.request
    if not step.events and not step.deliveries and request == before.request:
        return before
    chain = audit_log.append(session, before.chain, step.events)
    session.run(_UPDATE, which=request.id, **_changing_columns(request, chain))
    if request.policy != before.request.policy:
        session.run(_MOVE, which=request.id, policy=request.policy)
    participants.save(session, before.request, request)
    grants.save(session, before.request, request)
    for card in request.delivery.cards:
        if card not in before.request.delivery.cards:
            slack_threads.add_card(session, request, card)
    # An edit may bring back an earlier content.
    if step.content and not session.one(_CONTENT_BODY, id=request.id, digest=request.digest):
        _add_content(session, step)
    jobs.replace(session, step)
    if step.redrawn:
        session.announce(request.id)
    return Stored(request, chain)


def page(session: Session, only_open: bool, caller: str | None, after: str, limit: int) -> list[Request]:
    """Oldest first."""
    rows = session.all(_PAGES[only_open, caller is not None], caller=caller, after=after, limit=limit)
    return [REQUEST_STATE.validate_json(state) for (state,) in rows]


def open_under(session: Session, policy: str) -> list[str]:
    return [id for (id,) in session.all(_OPEN_UNDER, policy=policy)]


def unfinished(session: Session, now: float) -> list[str]:
    """Those that are open, or can still be claimed. It reads the whole table."""
    found = (REQUEST_STATE.validate_json(state) for (state,) in session.stream(_UNFINISHED))
    return [each.id for each in found if each.is_open or each.approval(now) == "usable"]


def due(session: Session, clock: str, now: float, limit: int) -> list[tuple[str, float]]:
    """Ids, and since when. `clock` is `policy` or `caller`."""
    return session.all(_DUE[clock], now=now, limit=limit)


def next_due(session: Session, clock: str, after: float) -> float | None:
    moment: float | None = session.all(_NEXT_DUE[clock], after=after)[0][0]
    return moment


def _add_content(session: Session, step: Transition) -> None:
    assert step.content is not None
    session.run(
        _INSERT_CONTENT, request_id=step.request.id, digest=step.content.digest, body=step.content.encoded
    )


def _stored_from(row: Row | None) -> Stored | None:
    if row is None:
        return None
    state, chain_length, chain_head = row
    request = REQUEST_STATE.validate_json(state)
    return Stored(request, audit_log.Chain(request.id, chain_length, chain_head))


def _changing_columns(request: Request, chain: audit_log.Chain) -> dict[str, object]:
    return {
        "status": request.status.value,
        "source": request.outcome and str(request.outcome.source),
        "escalated": request.timers.escalated,
        "deadline": _deadline_for_lists(request),
        "due_at": next_policy_timer(request),
        "expires_at": request.timers.expires_at if request.is_open else None,
        "ended_at": request.outcome.at if request.outcome else None,
        "chain_length": chain.length,
        "chain_head": chain.head,
        "state": REQUEST_STATE.dump_json(request).decode(),
    }


def _deadline_for_lists(request: Request) -> float | None:
    """Without the time given back for a late card or an outage, which would move rows between pages."""
    if request.status != Status.PENDING:
        return request.deadline
    opened = request.approvals.opened
    start, schedule = opened[-1].at if opened else request.created_at, request.timers.schedule
    as_asked = add_open_time(schedule.hours, start, schedule.timeout)
    return min(as_asked, request.timers.expires_at or as_asked)

"""Finding the requests whose grants are in force. The grant itself is a part of its request's state."""

from itertools import zip_longest

from sqlalchemy import bindparam, delete, select

from engine.grants.lookup import key_of
from engine.hours.calendar import DAY
from engine.requests.model import Request
from storage.db.session import Session, Statement, insert_into
from storage.db.states import REQUEST_STATE
from storage.db.tables import GrantRow, RequestRow, table_of

_grants, _requests = table_of(GrantRow), table_of(RequestRow)
_g = _grants.c
_is_live = _g.expires_at > bindparam("now")
_states = select(_requests.c.state).select_from(_grants.join(_requests)).where(_is_live)
# A statement has a fixed number of parameters, and this many serve most commands.
_KEYS = [f"key{number}" for number in range(16)]
_OF_RUN = Statement(
    _states.where(
        _g.caller == bindparam("caller"),
        _g.workflow_id == bindparam("workflow_id"),
        _g.lookup_key.in_([bindparam(name) for name in _KEYS]),
    )
)
_LIVE = Statement(_states)
_UNDER = Statement(select(_g.request_id).where(_is_live, _g.policy == bindparam("policy")))
_ALL_IDS = Statement(select(_g.request_id))
_ADD = insert_into(_grants)
_REMOVE = Statement(delete(_grants).where(_g.request_id == bindparam("id")))
_REMOVE_EXPIRED = Statement(delete(_grants).where(_g.expires_at < bindparam("before")))
# Expired rows stay this long, which is more than replicas' clocks differ.
_GRACE_SECONDS = DAY


def lock_for_run(
    session: Session, caller: str, workflow_id: str, keys: set[str], now: float
) -> list[Request]:
    """The run's grants that have one of these keys, oldest first.

    Until the transaction ends, no other can give or revoke a grant in this run.
    """
    session.lock("grants", caller, workflow_id)
    found, listed = [], sorted(keys)
    for start in range(0, len(listed), len(_KEYS)):
        some_keys = dict(zip_longest(_KEYS, listed[start : start + len(_KEYS)], fillvalue=""))
        rows = session.all(_OF_RUN, caller=caller, workflow_id=workflow_id, now=now, **some_keys)
        found += [REQUEST_STATE.validate_json(state) for (state,) in rows]
    return sorted(found, key=lambda request: request.id)


def live(session: Session, now: float) -> list[Request]:
    return [REQUEST_STATE.validate_json(state) for (state,) in session.all(_LIVE, now=now)]


def live_under(session: Session, policy: str, now: float) -> list[str]:
    return [id for (id,) in session.all(_UNDER, policy=policy, now=now)]


def request_ids(session: Session) -> list[str]:
    return [id for (id,) in session.all(_ALL_IDS)]


def save(session: Session, before: Request, request: Request) -> None:
    grant = request.grant
    if grant is None or grant == before.grant:
        return
    assert request.workflow_id is not None
    session.lock("grants", request.caller, request.workflow_id)
    session.run(_REMOVE, id=request.id)
    if grant.end_reason is None:
        session.run(_REMOVE_EXPIRED, before=grant.given_at - _GRACE_SECONDS)
        session.run(
            _ADD,
            request_id=request.id,
            caller=request.caller,
            workflow_id=request.workflow_id,
            lookup_key=key_of(grant),
            policy=request.policy,
            expires_at=grant.expires_at,
        )

"""Checks the audit log against itself and against the requests, in flat memory."""

import json
from collections.abc import Iterator
from itertools import groupby

from sqlalchemy import bindparam, exists, func, select, union_all

from engine.tasks.task import PREFIX as TASK
from storage.audit import LONE, Chain, extend, seal_hash, sha256
from storage.statement import Row, Session, Statement
from storage.tables import ContentRow, EventRow, RequestRow, SealRow, TaskRow, table_of

_events, _requests, _seals = table_of(EventRow), table_of(RequestRow), table_of(SealRow)
_e, _r, _s, _c = _events.c, _requests.c, _seals.c, table_of(ContentRow).c

_t = table_of(TaskRow).c
_TASK = Statement(select(_t.chain_length, _t.chain_head).where(_t.id == bindparam("id")))
_CHAINED = Statement(
    select(_e.chain, _e.id, _e.seq, _e.at, _e.type, _e.payload, _e.payload_hash, _e.hash).order_by(
        _e.chain, _e.seq
    )
)
_REQUEST = Statement(select(_r.chain_length, _r.chain_head, _r.state).where(_r.id == bindparam("id")))
_CONTENTS = Statement(select(_c.digest, _c.body).where(_c.request_id == bindparam("id")))
_WITHOUT_EVENTS = Statement(
    union_all(*(select(id).where(~exists().where(_e.chain == id)) for id in (_r.id, _t.id)))
)
_SEALS = Statement(select(_s.number, _s.at, _s.hash).order_by(_s.number))
_SEALED_BY = Statement(select(_e.id, _e.hash).where(_e.seal == bindparam("number")).order_by(_e.id))
_WITHOUT_SEAL = Statement(
    select(_e.seal).distinct().where(_e.seal.is_not(None), ~exists().where(_s.number == _e.seal))
)
_COUNTS = Statement(select(func.count(), func.count(_e.seal)).select_from(_events))
_HEAD = Statement(select(_s.hash).order_by(_s.number.desc()).limit(1))


def problems(session: Session) -> Iterator[str]:
    for name, rows in groupby(session.stream(_CHAINED), key=lambda row: str(row[0])):
        try:
            problem = _chain_problem(session, name, rows)
        except (ValueError, TypeError, LookupError, AttributeError):
            problem = "a record or the request has been edited into something unreadable"
        if problem:
            yield f"{name}: {problem}"
    for (id,) in session.stream(_WITHOUT_EVENTS):
        yield f"{id}: all of its records have been removed"
    yield from _seal_problems(session)


def summary(session: Session) -> str:
    ((total, sealed),) = session.all(_COUNTS)
    head = session.one(_HEAD)
    return f"{total} records, {sealed} of them sealed; head {head[0] if head else 'none'}"


def _chain_problem(session: Session, name: str, rows: Iterator[Row]) -> str | None:
    chain, last_id, status, digest = Chain(name), 0, None, None
    digests = set()
    for _, id, seq, at, type, payload, payload_hash, hash in rows:
        if seq != chain.length + 1:
            return f"record {chain.length + 1} has been removed"
        chain = extend(chain, at, type, payload_hash)
        if hash != chain.head or id < last_id:
            return f"record {seq} (id {id}) has been edited or moved"
        if payload is None:
            return f"the payload of record {seq} (id {id}) has been removed"
        if sha256(payload) != payload_hash:
            return f"the payload of record {seq} (id {id}) has been edited"
        facts = json.loads(payload)
        last_id, status, digest = id, facts.get("status", status), facts.get("digest", digest)
        digests.add(digest)
    if name.startswith(LONE):
        return None
    stored = session.one(_TASK if name.startswith(TASK) else _REQUEST, id=name)
    if stored is None:
        return "its own row has been removed"
    if (chain.length, chain.head) != stored[:2]:
        return f"it has {chain.length} records and its row counts {stored[0]}, or the last is not the same"
    if name.startswith(TASK):
        return None
    state = json.loads(stored[2])
    if (state["status"], state["digest"]) != (status, digest):
        return f"the request has been edited: it reads {state['status']}, and its records say {status}"
    if digests != {each for each, body in session.stream(_CONTENTS, id=name) if sha256(body) == each}:
        return "what was asked has been edited or removed"
    return None


def _seal_problems(session: Session) -> Iterator[str]:
    previous, expected = "", 1
    for number, at, hash in session.stream(_SEALS):
        if number != expected:
            yield f"seal {expected} has been removed"
        elif seal_hash(previous, number, at, session.stream(_SEALED_BY, number=number)) != hash:
            yield f"seal {number}: a record under it has been edited, removed, added or moved"
        previous, expected = hash, number + 1
    for (number,) in session.stream(_WITHOUT_SEAL):
        if number >= expected:
            yield f"seal {number} has been removed"

"""Checks the audit log against itself, the requests and a head, by merging a few ordered streams."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from heapq import merge
from itertools import groupby
from operator import itemgetter

from sqlalchemy import bindparam, exists, func, select, union_all

from engine.encoding import sha256, timestamp
from engine.tasks.model import PREFIX as TASK
from storage.audit.audit_log import DROP, DROPPED, LONE, Chain, extend, remains_hash, seal_hash
from storage.db.session import Row, Session, Statement
from storage.db.tables import ContentRow, EventRow, RequestRow, SealRow, TaskRow, table_of

_events, _contents = table_of(EventRow), table_of(ContentRow)
_e, _c = _events.c, _contents.c
_r, _s, _t = table_of(RequestRow).c, table_of(SealRow).c, table_of(TaskRow).c

_CHAINED = Statement(
    select(_e.chain, _e.id, _e.seq, _e.at, _e.type, _e.payload, _e.payload_hash, _e.hash, _e.seal).order_by(
        _e.chain, _e.seq
    )
)
_REQUESTS = Statement(
    select(_r.id, _r.chain_length, _r.chain_head, _r.state, _c.digest, _c.body)
    .outerjoin(_contents)
    .where(exists().where(_e.chain == _r.id))
    .order_by(_r.id)
)
_TASKS = Statement(
    select(_t.id, _t.chain_length, _t.chain_head).where(exists().where(_e.chain == _t.id)).order_by(_t.id)
)
_WITHOUT_EVENTS = Statement(
    union_all(*(select(id).where(~exists().where(_e.chain == id)) for id in (_r.id, _t.id)))
)
_SEALS = Statement(select(_s.number, _s.at, _s.hash).order_by(_s.number))
_SEALED = Statement(select(_e.seal, _e.id, _e.hash).where(_e.seal.is_not(None)).order_by(_e.seal, _e.id))
_COUNTS = Statement(select(func.count(), func.count(_e.seal)).select_from(_events))
_HEAD = Statement(select(_s.hash).order_by(_s.number.desc()).limit(1))
_SEAL_WITH = Statement(select(_s.number, _s.at).where(_s.hash == bindparam("hash")).order_by(_s.number))
_NOT_UNDER = Statement(select(func.count()).where(_e.seal.is_(None) | (_e.seal > bindparam("number"))))
_UNREADABLE = (ValueError, TypeError, LookupError, AttributeError)
_NOT_BY_RETENTION = "a payload has been blanked or edited, and not by retention"
# Stands for the hash of a seal that is gone, so that the next is not blamed too.
_LOST = "lost"


def problems(session: Session) -> Iterator[str]:
    return Verification(session).problems()


def summary(session: Session) -> str:
    ((total, sealed),) = session.all(_COUNTS)
    head = session.one(_HEAD)
    return f"{total} records, {sealed} of them sealed; head {head[0] if head else 'none'}"


@dataclass
class _Told:
    """What a chain's records say of its request."""

    chain: Chain
    status: str | None = None
    digest: str | None = None
    digests: set[str | None] = field(default_factory=set)
    # The hash of what retention left in place of the content.
    stand_in: str | None = None


class _InStep:
    """Rows that come in the order of the chains. Only the database knows how it orders text."""

    def __init__(self, rows: Iterable[Row]) -> None:
        self._groups = groupby(rows, itemgetter(0))
        self._next = next(self._groups, None)

    def take(self, name: str) -> list[Row]:
        if self._next is None or self._next[0] != name:
            return []
        rows = list(self._next[1])
        self._next = next(self._groups, None)
        return rows


class Verification:
    """An export has records and seals, and no requests or tasks to compare them with."""

    def __init__(
        self, session: Session, head: str | None = None, is_export: bool = False, dropped_before: float = 0
    ) -> None:
        """Anybody who can write could forge a drop after the head, so only older records may have had one."""
        self._dropped_before = dropped_before
        self._session, self._head, self._is_export = session, head, is_export
        self._anchor = session.one(_SEAL_WITH, hash=head) if head else None
        self._dropped = self._dropped_since_head = 0
        self._newest_dropped = 0.0

    def problems(self) -> Iterator[str]:
        yield from self._chain_problems()
        try:
            yield from _seal_problems(self._session)
        except _UNREADABLE:
            yield "a seal has been edited into something unreadable"
        if self._head and not self._anchor:
            yield (
                f"no seal has the head {self._head}: the log has been computed anew or cut short, "
                "or that head is of another installation or newer than this copy"
            )

    def findings(self) -> Iterator[str]:
        """For when `problems` has found none."""
        yield f"intact: {summary(self._session)}"
        if self._anchor:
            number, at = self._anchor
            ((later,),) = self._session.all(_NOT_UNDER, number=number)
            yield (
                f"the given head is seal {number}, of {timestamp(at)}; "
                f"{later} records lie after it and are not vouched for"
            )
        else:
            yield "without --head, a log that was computed anew or lost its newest seals would pass too"
        if self._dropped:
            newest = timestamp(self._newest_dropped)
            yield f"retention has dropped the words of {self._dropped} records, the newest from {newest}"
        if self._dropped_since_head:
            yield (
                f"{self._dropped_since_head} of those lost them after the given head, "
                "so only a later head vouches for what is left of their fields"
            )

    def _chain_problems(self) -> Iterator[str]:
        session = self._session
        requests, tasks = (
            _InStep(() if self._is_export else session.stream(each)) for each in (_REQUESTS, _TASKS)
        )
        for name, rows in groupby(session.stream(_CHAINED), key=lambda row: str(row[0])):
            told, stored = _Told(Chain(name)), requests.take(name) + tasks.take(name)
            try:
                problem = self._follow(told, rows)
                if not (problem or self._is_export or name.startswith(LONE)):
                    problem = _disagreement(told, stored)
            except _UNREADABLE:
                problem = "a record or the request has been edited into something unreadable"
            if problem:
                yield f"{name}: {problem}"
        if not self._is_export:
            for (id,) in session.stream(_WITHOUT_EVENTS):
                yield f"{id}: all of its records have been removed"

    def _follow(self, told: _Told, rows: Iterator[Row]) -> str | None:
        last_id = attested = vouched = 0
        # After each payload that has been cut down. Every drop must still hold, or a later one could undo it.
        remains, times = [""], []
        for _, id, seq, at, type, payload, payload_hash, hash, seal in rows:
            if seq != told.chain.length + 1:
                return f"record {told.chain.length + 1} has been removed"
            told.chain = extend(told.chain, at, type, payload_hash)
            if hash != told.chain.head or id < last_id:
                return f"record {seq} (id {id}) has been edited or moved"
            if payload is None:
                return f"the payload of record {seq} (id {id}) has been removed"
            whole = sha256(payload) == payload_hash
            if not whole and (type == DROP or f'"{DROPPED}":true' not in payload):
                return f"the payload of record {seq} (id {id}) has been edited"
            facts = json.loads(payload)
            if not whole:
                remains.append(remains_hash(remains[-1], seq, payload))
                times.append(at)
            elif type == DROP:
                attested, told.stand_in = facts["records"], facts["stand_in"]
                if remains[attested : attested + 1] != [facts["remains"]]:
                    return _NOT_BY_RETENTION
                if self._anchor and seal is not None and seal <= self._anchor[0]:
                    vouched = attested
            last_id, told.status = id, facts.get("status", told.status)
            told.digest = facts.get("digest", told.digest)
            told.digests.add(told.digest)
        if attested != len(remains) - 1:
            return _NOT_BY_RETENTION
        if self._anchor and (newest := max(times[vouched:], default=0)) > self._dropped_before:
            return (
                f"a record of {timestamp(newest)} has lost its words since that head; "
                "if retention was due to drop them, give its period as --keep-payloads"
            )
        self._newest_dropped = max([self._newest_dropped, *times])
        self._dropped += attested
        self._dropped_since_head += attested - vouched if self._anchor else 0
        return None


def _disagreement(told: _Told, stored: list[Row]) -> str | None:
    if not stored:
        return "its own row has been removed"
    chain, (_, length, head, *rest) = told.chain, stored[0]
    if (chain.length, chain.head) != (length, head):
        return f"it has {chain.length} records and its row counts {length}, or the last is not the same"
    if chain.name.startswith(TASK):
        return None
    state = json.loads(rest[0])
    if (state["status"], state["digest"]) != (told.status, told.digest):
        return f"the request has been edited: it reads {state['status']}, and its records say {told.status}"
    if told.digests != {each for *_, each, body in stored if body and sha256(body) in (each, told.stand_in)}:
        return "what was asked has been edited or removed"
    return None


def _seal_problems(session: Session) -> Iterator[str]:
    previous, expected = "", 1
    seals = ((number, True, at, hash) for number, at, hash in session.stream(_SEALS))
    sealed = ((number, False, id, hash) for number, id, hash in session.stream(_SEALED))
    # Each seal comes before the records under it.
    for number, group in groupby(merge(seals, sealed, key=itemgetter(0)), itemgetter(0)):
        _, is_seal, at, hash = next(group)
        if number != expected or not is_seal:
            yield f"seal {min(number, expected)} has been removed"
        elif previous != _LOST and seal_hash(previous, number, at, (row[2:] for row in group)) != hash:
            yield f"seal {number}: a record under it has been edited, removed, added or moved"
        previous, expected = hash if is_seal else _LOST, number + 1

"""Verifies the audit log's hashes, and compares it with the stored requests and with a trusted head.

It merges a few sorted streams of rows, so its memory does not grow with the log.
"""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from heapq import merge
from itertools import groupby
from operator import itemgetter

from sqlalchemy import bindparam, exists, func, select, union_all

from engine.encoding import sha256, timestamp
from engine.events import EventType
from engine.tasks.model import PREFIX as TASK
from storage.audit.audit_log import DROPPED, LONE, Chain, extend, remains_hash, seal_hash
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
_COUNT_AFTER_SEAL = Statement(select(func.count()).where(_e.seal.is_(None) | (_e.seal > bindparam("number"))))
_UNREADABLE = (ValueError, TypeError, LookupError, AttributeError)
_NOT_BY_RETENTION = "a payload has been blanked or edited, and not by retention"
# A placeholder for the hash of a missing seal, so that the following seal is not reported as well.
_MISSING_SEAL = "lost"


def problems(session: Session) -> Iterator[str]:
    return Verification(session).problems()


def summary(session: Session) -> str:
    ((total, sealed),) = session.all(_COUNTS)
    head = session.one(_HEAD)
    return f"{total} records, {sealed} of them sealed; head {head[0] if head else 'none'}"


@dataclass
class _RecordedState:
    """The state of a request according to its audit records."""

    chain: Chain
    status: str | None = None
    digest: str | None = None
    digests: set[str | None] = field(default_factory=set)
    # The hash of the placeholder with which retention replaced the content.
    redacted_hash: str | None = None


class _RowsByChain:
    """Reads rows that are sorted by chain, one chain at a time.

    Names are only compared for equality, because the database's collation may differ from Python's.
    """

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
    """Verifies a database, or an export, which has no requests or tasks to compare the records with."""

    def __init__(
        self, session: Session, head: str | None = None, is_export: bool = False, dropped_before: float = 0
    ) -> None:
        """Only records older than `dropped_before` may have been redacted since `head`.

        Anybody who can write to the database could forge a retention record after the head.
        """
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
        """The report on a log in which `problems` has found nothing."""
        yield f"intact: {summary(self._session)}"
        if self._anchor:
            number, at = self._anchor
            ((later,),) = self._session.all(_COUNT_AFTER_SEAL, number=number)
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
            _RowsByChain(() if self._is_export else session.stream(each)) for each in (_REQUESTS, _TASKS)
        )
        for name, rows in groupby(session.stream(_CHAINED), key=lambda row: str(row[0])):
            recorded, stored = _RecordedState(Chain(name)), requests.take(name) + tasks.take(name)
            try:
                problem = self._replay(recorded, rows)
                if not (problem or self._is_export or name.startswith(LONE)):
                    problem = _compare_with_stored(recorded, stored)
            except _UNREADABLE:
                problem = "a record or the request has been edited into something unreadable"
            if problem:
                yield f"{name}: {problem}"
        if not self._is_export:
            for (id,) in session.stream(_WITHOUT_EVENTS):
                yield f"{id}: all of its records have been removed"

    def _replay(self, recorded: _RecordedState, rows: Iterator[Row]) -> str | None:
        """Replays one chain's records into `recorded`, and returns the first problem."""
        last_id = 0
        # How many redacted payloads are accounted for by any retention record, and by one that the trusted
        # head covers.
        attested = vouched = 0
        # `remains` holds the running hash after each redacted payload. Every retention record is checked
        # against it, not only the last, or a forged later one could override an earlier one.
        remains, times = [""], []
        for _, id, seq, at, type, payload, payload_hash, hash, seal in rows:
            if seq != recorded.chain.length + 1:
                return f"record {recorded.chain.length + 1} has been removed"
            recorded.chain = extend(recorded.chain, at, type, payload_hash)
            if hash != recorded.chain.head or id < last_id:
                return f"record {seq} (id {id}) has been edited or moved"
            if payload is None:
                return f"the payload of record {seq} (id {id}) has been removed"
            is_intact = sha256(payload) == payload_hash
            if not is_intact and (type == EventType.PAYLOADS_DROPPED or f'"{DROPPED}":true' not in payload):
                return f"the payload of record {seq} (id {id}) has been edited"
            facts = json.loads(payload)
            if not is_intact:
                remains.append(remains_hash(remains[-1], seq, payload))
                times.append(at)
            elif type == EventType.PAYLOADS_DROPPED:
                attested, recorded.redacted_hash = facts["records"], facts["stand_in"]
                if remains[attested : attested + 1] != [facts["remains"]]:
                    return _NOT_BY_RETENTION
                if self._anchor and seal is not None and seal <= self._anchor[0]:
                    vouched = attested
            last_id, recorded.status = id, facts.get("status", recorded.status)
            recorded.digest = facts.get("digest", recorded.digest)
            recorded.digests.add(recorded.digest)
        if attested != len(remains) - 1:
            return _NOT_BY_RETENTION
        if self._anchor and (newest := max(times[vouched:], default=0)) > self._dropped_before:
            return (
                f"a record of {timestamp(newest)} has lost its words since that head; "
                "if retention was due to drop them, give its period as --keep-payloads"
            )
        self._newest_dropped = max([self._newest_dropped, *times])
        self._dropped += attested
        if self._anchor:
            self._dropped_since_head += attested - vouched
        return None


def _compare_with_stored(recorded: _RecordedState, stored: list[Row]) -> str | None:
    if not stored:
        return "its own row has been removed"
    chain, (_, length, head, *rest) = recorded.chain, stored[0]
    if (chain.length, chain.head) != (length, head):
        return f"it has {chain.length} records and its row counts {length}, or the last is not the same"
    if chain.name.startswith(TASK):
        return None
    state = json.loads(rest[0])
    if (state["status"], state["digest"]) != (recorded.status, recorded.digest):
        return (
            f"the request has been edited: it reads {state['status']}, and its records say {recorded.status}"
        )
    intact_digests = {
        digest for *_, digest, body in stored if body and sha256(body) in (digest, recorded.redacted_hash)
    }
    if recorded.digests != intact_digests:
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
        elif (
            previous != _MISSING_SEAL and seal_hash(previous, number, at, (row[2:] for row in group)) != hash
        ):
            yield f"seal {number}: a record under it has been edited, removed, added or moved"
        previous, expected = hash if is_seal else _MISSING_SEAL, number + 1

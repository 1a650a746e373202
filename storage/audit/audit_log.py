"""Writing and reading the audit log.

Each request or task has a hash chain of its own, so writers to different requests never wait for each other.
Every few seconds a seal, itself chained, covers all new events; that catches the loss of a whole chain.
A link holds the hash of its payload and not the payload, so payloads can go without breaking it.
"""

import json
import secrets
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from pydantic_core import to_json
from sqlalchemy import bindparam, func, select, update

from engine.encoding import sha256, timestamp
from engine.events import Event
from engine.tasks.model import PREFIX as TASK
from storage.db.session import Row, Session, Statement, insert_into, placeholders
from storage.db.tables import EventRow, SealRow, table_of

# An event that belongs to no request or task gets a chain of its own, whose name has this prefix.
LONE = "lone_"
# The key that marks a payload whose text retention has erased.
DROPPED = "words_dropped"
_MAX_PER_SEAL = 5000

_events, _seals = table_of(EventRow), table_of(SealRow)
_e = _events.c
# The base of queries for records. `record_from` converts each of its rows.
RECORDS = select(_e.id, _e.chain, _e.seq, _e.at, _e.type, _e.payload, _e.payload_hash, _e.hash)

_APPEND = insert_into(_events)
_OF_CHAIN = Statement(RECORDS.where(_e.chain == bindparam("chain")).order_by(_e.seq))
_ALL = Statement(RECORDS.order_by(_e.id))
_WITH_SEALS = Statement(
    RECORDS.add_columns(_e.seal, _seals.c.at, _seals.c.hash)
    .outerjoin(_seals, _seals.c.number == _e.seal)
    .order_by(_e.id)
)
_COUNT = Statement(select(func.count()).select_from(_events))
# Ordered by id alone, PostgreSQL may go through the whole log by its primary key to find these.
_unsealed = select(_e.id).where(_e.seal.is_(None)).order_by(_e.seal, _e.id)
_AN_UNSEALED = Statement(_unsealed.limit(1))
# A single statement, because between a SELECT and an UPDATE another replica could commit a lower id.
_SEAL_EVENTS = Statement(
    update(_events)
    .where(_e.id.in_(_unsealed.limit(_MAX_PER_SEAL).correlate(None)))
    .values(placeholders("seal"))
    .returning(_e.id, _e.hash)
)
_LAST_SEAL = Statement(select(_seals.c.number, _seals.c.hash).order_by(_seals.c.number.desc()).limit(1))
_ADD_SEAL = insert_into(_seals)


class Chain(NamedTuple):
    name: str
    length: int = 0
    head: str = ""


def extend(chain: Chain, at: float, type: str, payload_hash: str) -> Chain:
    seq = chain.length + 1
    return Chain(
        chain.name, seq, sha256(f"{chain.head}\n{chain.name}\n{seq}\n{at:.6f}\n{type}\n{payload_hash}")
    )


def seal_hash(previous: str, number: int, at: float, events: Iterable[Row]) -> str:
    return sha256("\n".join([previous, str(number), f"{at:.6f}", *(f"{id} {hash}" for id, hash in events)]))


def remains_hash(previous: str, seq: int, payload: str) -> str:
    """Extends the running hash over a chain's redacted payloads by one more."""
    return sha256(f"{previous}\n{seq}\n{sha256(payload)}")


def append(session: Session, chain: Chain, events: Iterable[Event]) -> Chain:
    for event in events:
        payload = to_json(event.payload).decode()
        payload_hash = sha256(payload)
        chain = extend(chain, event.at, event.type.value, payload_hash)
        session.run(
            _APPEND,
            chain=chain.name,
            seq=chain.length,
            at=event.at,
            type=event.type.value,
            payload=payload,
            payload_hash=payload_hash,
            hash=chain.head,
            seal=None,
        )
    return chain


def append_lone(session: Session, event: Event) -> None:
    append(session, Chain(LONE + secrets.token_hex(10)), [event])


def has_unsealed(session: Session) -> bool:
    return session.one(_AN_UNSEALED) is not None


def seal(session: Session, now: float) -> None:
    session.lock("seal")
    number, head = session.one(_LAST_SEAL) or (0, "")
    while True:
        number += 1
        events = session.all(_SEAL_EVENTS, seal=number)
        if not events:
            return
        head = seal_hash(head, number, now, sorted(events))
        session.run(_ADD_SEAL, number=number, at=now, hash=head)
        if len(events) < _MAX_PER_SEAL:
            return


def records_of(session: Session, chain: str) -> list[dict[str, Any]]:
    return [record_from(row) for row in session.all(_OF_CHAIN, chain=chain)]


def all_records(session: Session) -> Iterator[dict[str, Any]]:
    return map(record_from, session.stream(_ALL))


def provable_records(session: Session) -> Iterator[dict[str, Any]]:
    """Every record, with what is needed to verify it offline. The first also holds their number."""
    ((size,),) = session.all(_COUNT)
    for row in session.stream(_WITH_SEALS):
        yield provable_record_from(row, size)
        size = None


def provable_record_from(row: Row, export_size: int | None) -> dict[str, Any]:
    seal, sealed_at, seal_hash = row[8:]
    record = record_from(row[:8])
    # The exact text that was hashed. Parsing and serialising it again might change it.
    record["payload"] = row[5]
    record.update(seal=seal, sealed_at=sealed_at and timestamp(sealed_at), seal_hash=seal_hash)
    record.pop("export_size", None)
    return record if export_size is None else record | {"export_size": export_size}


def record_from(row: Row) -> dict[str, Any]:
    id, chain, seq, at, type, payload, payload_hash, hash = row
    fixed = {"id": id, "timestamp": timestamp(at), "type": type}
    return {
        **fixed,
        "request_id": None if chain.startswith((LONE, TASK)) else chain,
        "task_id": chain if chain.startswith(TASK) else None,
        **json.loads(payload or "{}"),
        **fixed,  # Repeated so that these keys come first, and no key of the payload replaces them.
        "chain": chain,
        "seq": seq,
        "payload_hash": payload_hash,
        "hash": hash,
    }

"""Keeps the report in step with the requests, outside the transactions that change them.

Every change to a request adds an audit record, and seals number those records in the order of their commits.
So a cursor over the seals misses nothing, whichever replica wrote and whenever one crashed.
"""

import time
from collections import deque
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import ColumnElement, bindparam, delete, func, select, update

from storage.cluster import timestamps
from storage.db.session import Session, Statement, insert_into, placeholders
from storage.db.tables import EventRow, ReportRow, RequestRow, table_of
from storage.report import people, text_index
from storage.report.building import Built, build

# In the table of timestamps: the last seal whose requests have all been indexed.
_CURSOR = "report:indexed"
_RECORDS_PER_ROUND = 5000
# What one write holds, because other writes, such as clicks, wait for it.
_TERMS_PER_WRITE = 1000

_rows = table_of(ReportRow)
_e, _r, _i = table_of(EventRow).c, table_of(RequestRow).c, _rows.c
_after_cursor = _e.seal > bindparam("after")
_ROUND_END = Statement(
    select(_e.seal).where(_after_cursor).order_by(_e.seal).limit(1).offset(_RECORDS_PER_ROUND)
)
_LAST_SEAL = Statement(select(func.max(_e.seal)))
_STORED = Statement(select(_i.number, _i.chain_length, _i.terms).where(_i.request_id == bindparam("id")))
_LAST_NUMBER = Statement(select(func.max(_i.number)))
_DELETE_ALL = Statement(delete(_rows))
_INSERT = insert_into(_rows)
_UPDATE = Statement(
    update(_rows)
    .where(_i.number == bindparam("which"))
    .values(placeholders("block", "dated_at", "chain_length", "terms", "entry"))
)


def _outdated(*conditions: ColumnElement[bool]) -> Statement:
    # Subqueries, because for a join PostgreSQL may read the whole of the other table.
    length = select(_r.chain_length).where(_r.id == _e.chain).scalar_subquery()
    indexed = select(_i.chain_length).where(_i.request_id == _e.chain).scalar_subquery()
    is_outdated = length > func.coalesce(indexed, 0)
    return Statement(select(_e.chain).where(*conditions, is_outdated).order_by(_e.seal, _e.id))


_SEALED = _outdated(_after_cursor, _e.seal <= bindparam("through"))
_UNSEALED = _outdated(_e.seal.is_(None))


@dataclass
class Round:
    """Some of the requests whose entries are missing or old."""

    after: int
    through: int
    # Whether it reaches the newest record.
    is_last: bool
    ids: deque[str] = field(default_factory=deque)


def next_round(session: Session) -> Round:
    after = cursor(session)
    end = session.one(_ROUND_END, after=after)
    through = (end or session.all(_LAST_SEAL)[0])[0] or 0
    rows = [*session.all(_SEALED, after=after, through=through), *([] if end else session.all(_UNSEALED))]
    return Round(after, max(after, through), not end, deque(dict.fromkeys(id for (id,) in rows)))


def build_some(session: Session, round: Round, max_terms: int = _TERMS_PER_WRITE) -> list[Built]:
    """Builds the first few of the round's requests. The caller removes them from it."""
    batch: list[Built] = []
    size = 0
    for id in round.ids:
        batch.append(built := build(session, id))
        size += len(built.terms) + len(built.body) // 1000
        if size >= max_terms:
            break
    return batch


def save(session: Session, batch: list[Built]) -> None:
    session.lock("report")
    last = session.all(_LAST_NUMBER)[0][0] or 0
    for built in batch:
        id, stored = built.entry.request_id, session.one(_STORED, id=built.entry.request_id)
        number, indexed_length, old_terms = stored or (last + 1, -1, None)
        # Another replica may have saved a newer entry meanwhile.
        if indexed_length >= built.chain_length:
            continue
        values = columns_of(number, built)
        if stored:
            session.run(_UPDATE, which=number, **values)
        else:
            last = number
            session.run(_INSERT, number=number, request_id=id, **values)
        text_index.replace(session, number, old_terms, values["terms"])
    people.want_names(session, (person for built in batch for person in built.entry.people()))


def columns_of(number: int, built: Built) -> dict[str, Any]:
    return {
        "block": number // text_index.BLOCK_SIZE,
        "dated_at": built.entry.dated_at,
        "chain_length": built.chain_length,
        "terms": text_index.stored_terms(number, built.terms),
        "entry": built.body,
    }


def finish(session: Session, round: Round) -> None:
    session.lock("report")
    # The cursor is elsewhere if another replica has moved it, or if a backup has been restored.
    if cursor(session) == round.after:
        timestamps.put(session, _CURSOR, round.through)


def forget_all(session: Session) -> None:
    """Has every entry made anew. People's names are kept, since they cannot be looked up again."""
    session.lock("report")
    session.run(_DELETE_ALL)
    text_index.rebuild(session)
    timestamps.put(session, _CURSOR, 0)


def catch_up(
    connect: Callable[[], Session],
    seconds: float = float("inf"),
    on_progress: Callable[[int], None] = lambda count: None,
) -> bool:
    """For a process that is no server. It writes only if something is missing. False if time ran out."""
    session, stop_at = connect(), time.monotonic() + seconds
    with closing(session.connection):
        while time.monotonic() < stop_at:
            with session.transaction(writes=False):
                round = next_round(session)
            if round.is_last and not round.ids:
                return True
            while round.ids:
                with session.transaction(writes=False):
                    batch = build_some(session, round, 10 * _TERMS_PER_WRITE)
                with session.transaction():
                    save(session, batch)
                for _ in batch:
                    round.ids.popleft()
                on_progress(len(batch))
            with session.transaction():
                finish(session, round)
            if round.is_last:
                return True
    return False


def cursor(session: Session) -> int:
    return int(timestamps.get(session, _CURSOR) or 0)

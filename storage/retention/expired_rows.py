"""Finds what retention may redact, by moving a stored cursor forward through the audit log.

Every request or task ends with a record, so the cursor reaches it once it is old enough. One that cannot be
redacted yet gets a stored timestamp that says when to try again.
"""

import json
import time
from contextlib import closing
from typing import NamedTuple

from sqlalchemy import bindparam, delete, select

from engine.events import EventType
from engine.hours.calendar import DAY
from storage.cluster import timestamps
from storage.db.database import Database
from storage.db.session import Session, Statement
from storage.db.tables import EventRow, MarkRow, RequestRow, UndeliveredRow, table_of
from storage.retention.purge import Purge

# Names in the table of timestamps. The first holds the id of the last record that the cursor has passed, and
# the second is the prefix of the retry times.
_CURSOR, _RETRY_PREFIX = "retention:walked", "retention:again:"
_BATCH_SIZE = 100
# Batches are short, because other writes, such as clicks, wait for them.
_BATCH_SECONDS = 0.01

_given_up = table_of(UndeliveredRow)
_e, _m, _r, _g = table_of(EventRow).c, table_of(MarkRow).c, table_of(RequestRow).c, _given_up.c
_AFTER_CURSOR = Statement(
    select(_e.id, _e.chain, _e.at, _e.type)
    .where(_e.id > bindparam("after"))
    .order_by(_e.id)
    .limit(_BATCH_SIZE)
)
_DUE_RETRIES = Statement(
    select(_m.name, _m.at)
    .where(_m.name.like(f"{_RETRY_PREFIX}%"), _m.at <= bindparam("now"))
    .limit(_BATCH_SIZE)
)
_OPEN_REVISIONS = Statement(select(_r.state).where(_r.ended_at.is_(None), _r.state.like('%"revises":"%')))
_RESENDABLE = Statement(select(_g.about).distinct().where(_g.given_up_at >= bindparam("cutoff")))
_long_given_up = _g.given_up_at < bindparam("cutoff")
_LONG_GIVEN_UP = Statement(select(_g.id).where(_long_given_up).limit(_BATCH_SIZE))
_DELETE_GIVEN_UP = Statement(delete(_given_up).where(_g.id == bindparam("which")))


class Batch(NamedTuple):
    # There was nothing left to do.
    idle: bool
    drops: int
    # Chains that were skipped because they have been tampered with.
    damaged: list[str]


def has_work(session: Session, now: float, keep: float) -> bool:
    return bool(_next_expired(session, now, keep) or session.one(_DUE_RETRIES, now=now))


def still_needed(session: Session, cutoff: float) -> frozenset[str]:
    """The ids that must not be redacted yet. This query has no index, so it runs outside the write."""
    revised = [json.loads(state)["revises"] for (state,) in session.stream(_OPEN_REVISIONS)]
    return frozenset([*revised, *(about for (about,) in session.stream(_RESENDABLE, cutoff=cutoff))])


def long_given_up(session: Session, cutoff: float) -> list[int]:
    return [id for (id,) in session.all(_LONG_GIVEN_UP, cutoff=cutoff)]


def delete_given_up(session: Session, ids: list[int]) -> None:
    for id in ids:
        session.run(_DELETE_GIVEN_UP, which=id)


def redact_batch(session: Session, now: float, keep: float, needed: frozenset[str]) -> Batch:
    session.lock("retention")
    purge, stop_at = Purge(session, now, keep, needed), time.monotonic() + _BATCH_SECONDS
    visited: set[str] = set()
    damaged = []

    def visit(name: str) -> bool:
        """Redacts a chain once, and returns whether the batch has time for another."""
        if name not in visited:
            visited.add(name)
            try:
                purge.drop(name)
            except (ValueError, LookupError, TypeError):
                damaged.append(name)
        return time.monotonic() < stop_at

    due = session.all(_DUE_RETRIES, now=now)
    for mark, at in due:
        timestamps.remove(session, mark, at)
        if not visit(mark.removeprefix(_RETRY_PREFIX)):
            break
    records = [] if due else _next_expired(session, now, keep)
    last_id = 0
    for id, name, at, type in records:
        last_id = id
        if at > now:
            # The record is dated in the future, so a clock was wrong. Retry later, and move on.
            purge.retry_at.setdefault(name, at + keep)
        elif type != EventType.PAYLOADS_DROPPED and not visit(name):
            break
    if records:
        timestamps.put(session, _CURSOR, last_id)
    for name, at in purge.retry_at.items():
        timestamps.put(session, _RETRY_PREFIX + name, at)
    return Batch(not (due or records), purge.drops, damaged)


def truncate_wal(database: Database) -> bool:
    """Truncates SQLite's write-ahead log, which holds old copies of redacted pages.

    Returns False, without waiting, if the log is in use.
    """
    if database.backend.shared:
        return True
    with closing(database.backend.connect(short_lock_timeout=True).connection) as connection:
        connection.execute("PRAGMA wal_checkpoint(PASSIVE)")
        return not connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]


def _next_expired(session: Session, now: float, keep: float) -> list[tuple[int, str, float, str]]:
    rows = session.all(_AFTER_CURSOR, after=int(timestamps.get(session, _CURSOR) or 0))
    # Stop at the first record that is too recent. One dated far in the future must not block the cursor.
    expired = []
    for id, chain, at, type in rows:
        if now - keep <= at <= now + DAY:
            break
        expired.append((id, chain, at, type))
    return expired

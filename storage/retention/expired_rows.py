"""Finding what retention may drop: one walk along the log, which never turns back.

A request or task ends with a record, so the walk meets it once it is old enough. The few that must wait for
something else get a mark that says when to look again.
"""

import json
import time
from contextlib import closing
from itertools import takewhile
from typing import NamedTuple

from sqlalchemy import bindparam, delete, select

from engine.config.audit import DAY
from storage.audit import audit_log
from storage.cluster import timestamps
from storage.db.database import Database
from storage.db.session import Session, Statement
from storage.db.tables import EventRow, MarkRow, RequestRow, UndeliveredRow, table_of
from storage.retention.purge import Dropping

# This mark holds the id of the last record that the walk has passed.
_WALKED, _AGAIN = "retention:walked", "retention:again:"
_MAX_AT_ONCE = 100
# Clicks wait behind a batch.
_BATCH_SECONDS = 0.01

_given_up = table_of(UndeliveredRow)
_e, _m, _r, _g = table_of(EventRow).c, table_of(MarkRow).c, table_of(RequestRow).c, _given_up.c
_AHEAD = Statement(
    select(_e.id, _e.chain, _e.at, _e.type)
    .where(_e.id > bindparam("after"))
    .order_by(_e.id)
    .limit(_MAX_AT_ONCE)
)
_DUE_AGAIN = Statement(
    select(_m.name, _m.at).where(_m.name.like(f"{_AGAIN}%"), _m.at <= bindparam("now")).limit(_MAX_AT_ONCE)
)
_OPEN_REVISIONS = Statement(select(_r.state).where(_r.ended_at.is_(None), _r.state.like('%"revises":"%')))
_RESENDABLE = Statement(select(_g.about).distinct().where(_g.given_up_at >= bindparam("cutoff")))
_long_given_up = _g.given_up_at < bindparam("cutoff")
_LONG_GIVEN_UP = Statement(select(_g.id).where(_long_given_up).limit(_MAX_AT_ONCE))
_FORGET = Statement(delete(_given_up).where(_g.id == bindparam("which")))


class Batch(NamedTuple):
    # There was nothing left to do.
    idle: bool
    drops: int
    # Chains that were left alone, as they are not as hitl wrote them.
    damaged: list[str]


def has_work(session: Session, now: float, keep: float) -> bool:
    return bool(_ahead(session, now, keep) or session.one(_DUE_AGAIN, now=now))


def still_needed(session: Session, cutoff: float) -> frozenset[str]:
    """No index leads to these, so they are gathered apart from any write."""
    revised = [json.loads(state)["revises"] for (state,) in session.stream(_OPEN_REVISIONS)]
    return frozenset([*revised, *(about for (about,) in session.stream(_RESENDABLE, cutoff=cutoff))])


def long_given_up(session: Session, cutoff: float) -> list[int]:
    return [id for (id,) in session.all(_LONG_GIVEN_UP, cutoff=cutoff)]


def forget_deliveries(session: Session, ids: list[int]) -> None:
    for id in ids:
        session.run(_FORGET, which=id)


def drop_some(session: Session, now: float, keep: float, needed: frozenset[str]) -> Batch:
    session.lock("retention")
    dropping, stop_at = Dropping(session, now, keep, needed), time.monotonic() + _BATCH_SECONDS
    met: set[str] = set()
    damaged = []

    def meet(name: str) -> bool:
        """Whether there is time for another."""
        if name not in met:
            met.add(name)
            try:
                dropping.drop(name)
            except (ValueError, LookupError, TypeError):
                damaged.append(name)
        return time.monotonic() < stop_at

    due = session.all(_DUE_AGAIN, now=now)
    for mark, at in due:
        timestamps.remove(session, mark, at)
        if not meet(mark.removeprefix(_AGAIN)):
            break
    ahead = [] if due else _ahead(session, now, keep)
    for walked, name, at, type in ahead:  # noqa: B007
        if at > now:
            dropping.again.setdefault(name, at + keep)  # A clock was wrong; the walk does not wait for it.
        elif type != audit_log.DROP and not meet(name):
            break
    if ahead:
        timestamps.put(session, _WALKED, walked)
    for name, at in dropping.again.items():
        timestamps.put(session, _AGAIN + name, at)
    return Batch(not (due or ahead), dropping.drops, damaged)


def empty_the_log_file(database: Database) -> bool:
    """SQLite's write-ahead log holds old copies of pages. False if it is in use; nobody is made to wait."""
    if database.backend.shared:
        return True
    with closing(database.backend.connect(short_lock_timeout=True).connection) as connection:
        connection.execute("PRAGMA wal_checkpoint(PASSIVE)")
        return not connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]


def _ahead(session: Session, now: float, keep: float) -> list[tuple[int, str, float, str]]:
    rows = session.all(_AHEAD, after=int(timestamps.get(session, _WALKED) or 0))
    return list(takewhile(lambda row: not now - keep <= row[2] <= now + DAY, rows))

"""Removes the counts of old runs that never had a message. A message's run is kept, as its thread remains."""

from sqlalchemy import bindparam, delete, exists, select

from engine.hours.calendar import DAY
from storage.db.session import Session, Statement
from storage.db.tables import RunMessageRow, RunRow, table_of

_KEEP_SECONDS = 30 * DAY
_BATCH_SIZE = 100

_runs, _messages = table_of(RunRow), table_of(RunMessageRow)
_is_idle = (
    _runs.c.waiting == 0,
    _runs.c.active_at < bindparam("before"),
    ~exists().where(_messages.c.run_id == _runs.c.id),
)
_FIND = Statement(select(_runs.c.id).where(*_is_idle).limit(_BATCH_SIZE))
_REMOVE = Statement(delete(_runs).where(_runs.c.id == bindparam("run"), *_is_idle))


def find(session: Session, now: float) -> list[str]:
    return [id for (id,) in session.all(_FIND, before=now - _KEEP_SECONDS)]


def remove(session: Session, ids: list[str], now: float) -> None:
    for id in sorted(ids):
        # A request may be joining the run just now.
        session.lock("run", id)
        session.run(_REMOVE, run=id, before=now - _KEEP_SECONDS)

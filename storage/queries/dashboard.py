"""The dashboard's queries. Each reads a bounded number of rows, by an index."""

from collections.abc import Iterable
from typing import Any

from sqlalchemy import ColumnElement, bindparam, select

from engine.events import EventType
from engine.tasks.model import PREFIX, Task
from engine.tasks.transition import Checkpoint
from storage import tasks
from storage.audit import audit_log
from storage.db.session import Session, Statement, among
from storage.db.tables import CheckpointRow, EventRow, TaskRow, table_of
from storage.queries import history
from storage.queries.history import Listed
from storage.retention import redact

Record = dict[str, Any]
# Higher than any record's number in a chain, and still within an INTEGER on both databases.
NEWEST = 2**31 - 1
_e, _t, _c = (table_of(model).c for model in (EventRow, TaskRow, CheckpointRow))
_limit, _in_chain = bindparam("limit", type_=_e.seq.type), _e.chain == bindparam("chain")


def _latest_records(*conditions: ColumnElement[bool]) -> Statement:
    older = audit_log.RECORDS.where(_in_chain, _e.seq < bindparam("before"), *conditions)
    return Statement(older.order_by(_e.seq.desc()).limit(_limit))


_TRAIL = _latest_records()
_OF_TYPE = {
    "replies": _latest_records(among(_e.type, [EventType.REPLIED, EventType.REPLY_EDITED])),
    "reports": _latest_records(_e.type == EventType.REPORTED),
}
_FIRST = Statement(audit_log.RECORDS.where(_in_chain, _e.seq == 1))
_CHECKPOINTS = Statement(
    select(_c.id, _c.number, _c.type, _c.name, _c.at)
    .where(_c.task_id == bindparam("id"), _c.number < bindparam("before"))
    .order_by(_c.number.desc())
    .limit(_limit)
)
_CHILDREN = Statement(select(_t.id).where(_t.parent == bindparam("id")).order_by(_t.id.desc()).limit(_limit))
_ENDED_TASKS = Statement(
    select(_t.ended_at, _t.id)
    .where(_t.policy == bindparam("policy"), _t.ended_at.is_not(None))
    .order_by(_t.ended_at.desc())
    .limit(_limit)
)
_RUNNING_TASKS = Statement(select(_t.id, _t.policy).where(_t.ended_at.is_(None)).order_by(_t.id.desc()))


def trail(session: Session, chain: str, limit: int, before: int = NEWEST, only: str = "") -> list[Record]:
    """Newest first. `only` is `replies` or `reports`."""
    rows = session.all(_OF_TYPE[only] if only else _TRAIL, chain=chain, before=before, limit=limit)
    return [audit_log.record_from(row) for row in rows]


def titles(session: Session, ids: Iterable[str]) -> dict[str, str]:
    """Titles by id. They come from the first audit record, which is small, and may have been redacted."""
    first = {id: audit_log.record_from(row) for id in set(ids) if (row := session.one(_FIRST, chain=id))}
    return {id: record["title"] or redact.TITLE for id, record in first.items() if "title" in record}


def standings(session: Session, ids: Iterable[str]) -> dict[str, Listed | Task]:
    """Loads what permission checks need, for those of `ids` that are requests or tasks."""
    unique = set(ids)
    found: list[Listed | Task] = [
        *history.with_ids(session, (id for id in unique if not id.startswith(PREFIX))),
        *tasks_with_ids(session, (id for id in unique if id.startswith(PREFIX))),
    ]
    return {each.id: each for each in found}


def tasks_with_ids(session: Session, ids: Iterable[str]) -> list[Task]:
    return [task for id in ids if (task := tasks.get(session, id))]


def running_tasks(session: Session) -> list[tuple[str, str]]:
    """Ids with their policies, newest first."""
    return session.all(_RUNNING_TASKS)


def ended_tasks(session: Session, policies: Iterable[str], limit: int) -> list[tuple[str, str]]:
    rows = [(*row, name) for name in policies for row in session.all(_ENDED_TASKS, policy=name, limit=limit)]
    return [(id, policy) for _, id, policy in sorted(rows, reverse=True)[:limit]]


def subtasks(session: Session, id: str, limit: int) -> list[Task]:
    return tasks_with_ids(session, [child for (child,) in session.all(_CHILDREN, id=id, limit=limit)])


def checkpoints(session: Session, id: str, limit: int, before: int = NEWEST) -> list[Checkpoint]:
    """Newest first, and without their state."""
    rows = session.all(_CHECKPOINTS, id=id, before=before, limit=limit)
    return [Checkpoint(id, number, type, name, at, {}) for id, number, type, name, at in rows]

"""Counts of open requests, running tasks and pending deliveries. No query reads an ended one."""

import json
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Table, bindparam, func, select

from engine.events import EventType
from storage.db.session import Session, Statement
from storage.db.tables import DeliveryRow, EventRow, RequestRow, TaskRow, UndeliveredRow, table_of

_requests, _tasks = table_of(RequestRow), table_of(TaskRow)
_r, _o = _requests.c, table_of(DeliveryRow).c
_g, _e = table_of(UndeliveredRow).c, table_of(EventRow).c


def _count_open_by(table: Table, by: str, *more: ColumnElement[Any]) -> Statement:
    # Grouping by an expression makes the planner use the partial index of open rows, and not an index that is
    # sorted by this column but covers every row.
    group = func.trim(table.c[by])
    return Statement(select(group, func.count(), *more).where(table.c.ended_at.is_(None)).group_by(group))


_REQUESTS_BY_CALLER, _TASKS_BY_CALLER = _count_open_by(_requests, "caller"), _count_open_by(_tasks, "caller")
_TASKS_BY_POLICY = _count_open_by(_tasks, "policy")
_REQUESTS_BY_POLICY = _count_open_by(
    _requests, "policy", func.count().filter(_r.status == "paused"), func.min(_r.created_at)
)
_PENDING_BY_LANE = Statement(
    select(_o.lane, func.count(), func.count(_o.error), func.min(_o.created_at)).group_by(_o.lane)
)
_GIVEN_UP = Statement(select(_g.lane, func.count()).group_by(_g.lane))
_ASKED = Statement(
    select(_e.payload)
    .where(
        _e.chain == bindparam("task"), _e.type == EventType.ASKED, _e.payload.contains(bindparam("request"))
    )
    .order_by(_e.seq.desc())
    .limit(1)
)


class Open(NamedTuple):
    policy: str
    requests: int
    paused: int
    oldest: float


class Owed(NamedTuple):
    lane: str
    deliveries: int
    failing: int
    oldest: float


def by_caller(session: Session) -> tuple[dict[str, int], dict[str, int]]:
    """The number of open requests, and of running tasks, for each caller."""
    return dict(session.all(_REQUESTS_BY_CALLER)), dict(session.all(_TASKS_BY_CALLER))


def open_requests(session: Session) -> list[Open]:
    return [Open(*row) for row in session.all(_REQUESTS_BY_POLICY)]


def running_tasks(session: Session) -> dict[str, int]:
    """The number of running tasks under each policy."""
    return dict(session.all(_TASKS_BY_POLICY))


def owed(session: Session) -> list[Owed]:
    return [Owed(*row) for row in session.all(_PENDING_BY_LANE)]


def given_up(session: Session) -> dict[str, int]:
    """The number of deliveries that were given up in each lane."""
    return dict(session.all(_GIVEN_UP))


def raised_for(session: Session, task: str, request: str) -> str | None:
    """The condition for which a detector raised the request, which only its task's audit record keeps."""
    row = session.one(_ASKED, task=task, request=request)
    return json.loads(row[0])["condition"] if row else None

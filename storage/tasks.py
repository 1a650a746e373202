"""Loading and saving tasks and their checkpoints."""

import json
from dataclasses import dataclass

from pydantic_core import to_json
from sqlalchemy import bindparam, func, select, update

from engine.tasks.detectors import next_timer
from engine.tasks.model import Task
from engine.tasks.transition import Checkpoint, TaskStep
from storage import slack_threads
from storage.audit import audit_log
from storage.db.session import Locking, Row, Session, Statement, insert_into, placeholders
from storage.db.states import TASK_STATE
from storage.db.tables import CheckpointRow, TaskRow, table_of
from storage.outbox import jobs

_tasks, _checkpoints = table_of(TaskRow), table_of(CheckpointRow)
_t, _c = _tasks.c, _checkpoints.c
_CHANGING = ("ended_at", "due_at", "channel", "ts", "chain_length", "chain_head", "state")

_stored = select(_t.state, _t.chain_length, _t.chain_head)
_by_id = _stored.where(_t.id == bindparam("id"))
_BY_ID, _UNLESS_BUSY = Locking(_by_id), Locking(_by_id, skip_locked=True)
_BY_KEY = Locking(
    _stored.where(_t.caller == bindparam("caller"), _t.key == bindparam("key"))
    .order_by(_t.id.desc())
    .limit(1)
)
_CHILDREN = Statement(select(_t.id).where(_t.parent == bindparam("id")))
_RUNNING = Statement(select(_t.state).where(_t.ended_at.is_(None)).order_by(_t.id))
_DUE = Statement(
    select(_t.id, _t.due_at)
    .where(_t.due_at <= bindparam("now"))
    .order_by(_t.due_at)
    .limit(bindparam("limit"))
)
_NEXT_DUE = Statement(select(func.min(_t.due_at)).where(_t.due_at > bindparam("after")))
_INSERT = insert_into(_tasks)
_UPDATE = Statement(update(_tasks).where(_t.id == bindparam("which")).values(placeholders(*_CHANGING)))
_ADD_CHECKPOINT = insert_into(_checkpoints)
_described = (_c.id, _c.number, _c.type, _c.name, _c.at)
_CHECKPOINT = Statement(select(*_described, _c.state, _c.task_id).where(_c.id == bindparam("id")))
_CHECKPOINTS = Statement(select(*_described).where(_c.task_id == bindparam("id")).order_by(_c.number))


@dataclass(frozen=True)
class StoredTask:
    task: Task
    chain: audit_log.Chain


def load(session: Session, id: str, unless_busy: bool = False) -> StoredTask | None:
    """With `unless_busy`, returns None if another replica has locked the row."""
    return _stored_from(session.one(_UNLESS_BUSY if unless_busy else _BY_ID, id=id))


def get(session: Session, id: str) -> Task | None:
    stored = load(session, id)
    return stored.task if stored else None


def get_by_key(session: Session, caller: str, key: str | None) -> Task | None:
    """The newest run of the task with that key."""
    if not key:
        return None
    session.lock("task", caller, key)
    stored = _stored_from(session.one(_BY_KEY, caller=caller, key=key))
    return stored.task if stored else None


def children(session: Session, id: str) -> list[str]:
    return [child for (child,) in session.all(_CHILDREN, id=id)]


def running(session: Session) -> list[Task]:
    return [TASK_STATE.validate_json(state) for (state,) in session.all(_RUNNING)]


def due(session: Session, now: float, limit: int) -> list[tuple[str, float]]:
    return session.all(_DUE, now=now, limit=limit)


def next_due(session: Session, after: float) -> float | None:
    moment: float | None = session.all(_NEXT_DUE, after=after)[0][0]
    return moment


def save(session: Session, before: StoredTask | None, step: TaskStep) -> None:
    task = step.task
    chain = audit_log.append(session, before.chain if before else audit_log.Chain(task.id), step.events)
    columns = {
        "ended_at": task.ended_at,
        "due_at": next_timer(task),
        "channel": task.card and task.card.channel,
        "ts": task.card and task.card.ts,
        "chain_length": chain.length,
        "chain_head": chain.head,
        "state": TASK_STATE.dump_json(task).decode(),
    }
    if before:
        session.run(_UPDATE, which=task.id, **columns)
    else:
        fixed = {name: getattr(task, name) for name in ("id", "caller", "key", "policy", "parent")}
        session.run(_INSERT, **fixed, **columns)
    for each in step.checkpoints:
        session.run(
            _ADD_CHECKPOINT, **vars(each) | {"task_id": task.id, "state": to_json(each.state).decode()}
        )
    remembered = {*before.task.lost_cards, *before.task.dm_cards} if before else set()
    for card in {*task.lost_cards, *task.dm_cards} - remembered:
        slack_threads.remember_task_card(session, task.id, card)
    jobs.add_for_task(session, step)
    if before and before.task.is_blocked and not task.is_blocked:
        session.announce(task.id)


def checkpoint(session: Session, id: str) -> tuple[Checkpoint, str] | None:
    """The checkpoint, and the id of its task."""
    row = session.one(_CHECKPOINT, id=id)
    return (Checkpoint(row[0], row[1], row[2], row[3], row[4], json.loads(row[5])), row[6]) if row else None


def checkpoints(session: Session, id: str) -> list[Checkpoint]:
    """The task's checkpoints, oldest first, without their state."""
    return [
        Checkpoint(row[0], row[1], row[2], row[3], row[4], {}) for row in session.all(_CHECKPOINTS, id=id)
    ]


def _stored_from(row: Row | None) -> StoredTask | None:
    if row is None:
        return None
    task = TASK_STATE.validate_json(row[0])
    return StoredTask(task, audit_log.Chain(task.id, row[1], row[2]))

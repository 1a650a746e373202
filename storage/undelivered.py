"""Deliveries that have failed: those still being tried, and those given up. Each keeps its outbox id."""

from typing import NamedTuple

from sqlalchemy import bindparam, delete, null, select, union_all, update

from storage import outbox
from storage.statement import Locking, Session, Statement, insert_into
from storage.tables import DeliveryRow, UndeliveredRow, table_of

_outbox, _given_up = table_of(DeliveryRow), table_of(UndeliveredRow)
_o, _g = _outbox.c, _given_up.c


class Failure(NamedTuple):
    id: int
    # A request or a task.
    about: str
    lane: str
    body: str
    failures: int
    error: str
    created_at: float
    # None while it is still being tried.
    given_up_at: float | None


_all = union_all(
    select(_given_up),
    select(*(_o[name] for name in Failure._fields[:-1]), null()).where(_o.error.is_not(None)),
).subquery()
_NEWEST = Statement(
    select(_all).where(_all.c.id < bindparam("before")).order_by(_all.c.id.desc()).limit(bindparam("most"))
)
_ONE = Statement(select(_all).where(_all.c.id == bindparam("which")))
_GIVEN_UP = Locking(select(_g.about, _g.body).where(_g.id == bindparam("which")))
_ADD = insert_into(_given_up)
_REMOVE = Statement(delete(_given_up).where(_g.id == bindparam("which")))
_HASTEN = Statement(
    update(_outbox).where(_o.id == bindparam("which"), _o.error.is_not(None)).values(not_before=0)
)


def newest(session: Session, most: int, before: int = 2**63 - 1) -> list[Failure]:
    return [Failure(*row) for row in session.all(_NEWEST, before=before, most=most)]


def get(session: Session, id: int) -> Failure | None:
    row = session.one(_ONE, which=id)
    return Failure(*row) if row else None


def give_up(session: Session, job: outbox.Job, error: str, now: float) -> None:
    failure = Failure(job.id, job.about, job.lane, job.body, job.failures + 1, error, job.created_at, now)
    session.run(_ADD, **failure._asdict())
    outbox.remove(session, job)


def send_again(session: Session, id: int, now: float) -> bool:
    """False if there is no such failure. A server takes it up within ten seconds."""
    if row := session.one(_GIVEN_UP, which=id):
        session.run(_REMOVE, which=id)
        outbox.put(session, row[0], outbox.delivery_in(row[1]), now)
        return True
    return bool(session.changed(_HASTEN, which=id))

"""Deliveries that have failed: those still being tried, and those given up. Each keeps its outbox id."""

from typing import NamedTuple

from sqlalchemy import bindparam, delete, null, select, union_all, update

from engine.deliveries import Notify
from engine.events import Event, EventType
from engine.permissions import Actor
from storage.audit import audit_log
from storage.db.session import Session, Statement, insert_into
from storage.db.tables import DeliveryRow, UndeliveredRow, table_of
from storage.outbox import jobs

_OPERATOR = Actor("system", "operator", "cli")
_outbox, _given_up = table_of(DeliveryRow), table_of(UndeliveredRow)
_o, _g = _outbox.c, _given_up.c


class Failure(NamedTuple):
    id: int
    # The id of a request or a task.
    about: str
    lane: str
    body: str
    failures: int
    error: str
    created_at: float
    # None while it is still being tried.
    given_up_at: float | None

    @property
    def what(self) -> str:
        delivery = jobs.delivery_in(self.body)
        return delivery.name if isinstance(delivery, Notify) else delivery.type

    @property
    def slack_target(self) -> str | None:
        """The id of the channel or the person, if it goes to one."""
        return self.lane.partition(":")[2] if self.lane.startswith(("post:", "update:")) else None

    @property
    def where(self) -> str:
        """The destination, safe to display. A webhook is shown as its fingerprint and its secret's name."""
        delivery = jobs.delivery_in(self.body)
        if not isinstance(delivery, Notify):
            return f"Slack {self.lane.partition(':')[2]}".strip()
        destination = f"{delivery.type} {delivery.to}"
        return f"{destination} ({delivery.secret_env})" if delivery.secret_env else destination


_all = union_all(
    select(_given_up),
    select(*(_o[name] for name in Failure._fields[:-1]), null()).where(_o.error.is_not(None)),
).subquery()
_NEWEST = Statement(
    select(_all).where(_all.c.id < bindparam("before")).order_by(_all.c.id.desc()).limit(bindparam("limit"))
)
_IDS = Statement(select(_all.c.id).order_by(_all.c.id))
_ONE = Statement(select(_all).where(_all.c.id == bindparam("which")))
_ADD = insert_into(_given_up)
_REMOVE = Statement(delete(_given_up).where(_g.id == bindparam("which")))
_REMOVE_FROM_OUTBOX = Statement(delete(_outbox).where(_o.id == bindparam("which")))
_RETRY_NOW = Statement(
    update(_outbox).where(_o.id == bindparam("which"), _o.error.is_not(None)).values(not_before=0)
)


def newest(session: Session, limit: int, before: int = 2**63 - 1) -> list[Failure]:
    return [Failure(*row) for row in session.all(_NEWEST, before=before, limit=limit)]


def every_id(session: Session) -> list[int]:
    """Oldest first."""
    return [id for (id,) in session.all(_IDS)]


def get(session: Session, id: int) -> Failure | None:
    row = session.one(_ONE, which=id)
    return Failure(*row) if row else None


def give_up(session: Session, job: jobs.Job, error: str, now: float) -> None:
    failure = Failure(job.id, job.about, job.lane, job.body, job.failures + 1, error, job.created_at, now)
    # Another replica may have delivered it meanwhile.
    if session.changed(_REMOVE_FROM_OUTBOX, which=job.id):
        session.run(_ADD, **failure._asdict())


def send_again(session: Session, id: int, now: float, by: Actor = _OPERATOR) -> bool:
    """Queues a failed delivery again, or returns False if there is none. It is sent within ten seconds."""
    failure = get(session, id)
    if failure is None:
        return False
    if session.changed(_REMOVE, which=id):
        jobs.put(session, failure.about, jobs.delivery_in(failure.body), now)
    elif not session.changed(_RETRY_NOW, which=id):
        return False
    facts = {"delivery": id, "about": failure.about, "what": failure.what, "to": failure.where}
    audit_log.append_lone(session, Event.by(by, EventType.DELIVERY_RESENT, now, **facts))
    return True

"""The outbox of pending deliveries. A row is deleted only after its work is done."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

from pydantic import Field, TypeAdapter
from sqlalchemy import bindparam, delete, func, select, union_all, update

from engine.deliveries import (
    CallAtOpening,
    ChaseQuestion,
    Delivery,
    Notify,
    Nudge,
    PostCard,
    PostRun,
    PostTaskCard,
    QuestionNote,
    ReadThreads,
    Redraw,
    RedrawRun,
    RedrawTask,
    ShareFiles,
    TaskNote,
    TellAuthor,
    TellOutcome,
    TellVoteReset,
    TellWhatIsOpen,
)
from engine.hours.messages import not_before, not_before_for_task
from engine.requests.transition import Transition
from engine.tasks.transition import TaskStep
from hitl.shared.constants import MAX_DURATION
from storage.db.session import Locking, Session, Statement, insert_into, placeholders
from storage.db.tables import DeliveryRow, RequestRow, RunRow, TaskRow, table_of

_READ_LANE = "read:"
# A webhook has several lanes, so that even a slow receiver gets through a backlog.
_LANES_PER_WEBHOOK = 8
_outbox = table_of(DeliveryRow)
_o = _outbox.c
_DELIVERY: TypeAdapter[Delivery] = TypeAdapter(Annotated[Delivery, Field(discriminator="type")])
_in_lane, _this_row = _o.lane == bindparam("lane"), _o.id == bindparam("which")
_is_a_notification = _o.lane.like("webhook:%") | _o.lane.like("email:%")
_is_about_a_question = _o.body.like('%"type":"question%')
_unsent = delete(_outbox).where(_o.about == bindparam("about"), _o.attempted_at.is_(None))

_ADD = insert_into(_outbox)
# Reading a thread is never dropped: a missed reply is audited, and its author told, even after the end.
_DROP_UNSENT = Statement(_unsent.where(_o.lane != _READ_LANE, ~_is_a_notification, ~_is_about_a_question))
_DROP_SAME = Statement(_unsent.where(_o.body == bindparam("body")))
_REMOVE = Statement(delete(_outbox).where(_this_row))
_ATTEMPT = Locking(select(_o.attempted_at).where(_this_row))
_MARK = Statement(update(_outbox).where(_this_row).values(placeholders("attempted_at")))
_POSTPONE = Statement(
    update(_outbox).where(_this_row).values(placeholders("not_before", "failures", "error"))
)
# A delivery that was queued for later, such as for working hours, is not a retry.
_is_a_retry = (_o.not_before > 0) & (_o.not_before != _o.created_at)
_RETRY_NOW = Statement(update(_outbox).where(_in_lane, _is_a_retry).values(not_before=0))
_IN_FLIGHT = Statement(select(_o.id).where(_in_lane, _o.attempted_at.is_not(None)))
_CALLER = Statement(
    union_all(
        *(
            select(table.c.caller).where(table.c.id == bindparam("about"))
            for table in (table_of(RequestRow), table_of(TaskRow), table_of(RunRow))
        )
    )
)
# This steps through the index from one caller to the next, so the size of a backlog makes no difference.
_first_caller = select(func.min(_o.caller).label("name")).where(_in_lane)
_callers = _first_caller.cte("callers", recursive=True)
_callers = _callers.union_all(
    select(_first_caller.where(_o.caller > _callers.c.name).scalar_subquery()).where(
        _callers.c.name.is_not(None)
    )
)
_due = (_in_lane, _o.caller == _callers.c.name, _o.not_before <= bindparam("now"))
_FIRST_OF_EACH_CALLER = Statement(
    select(
        *(
            select(column).where(*_due).order_by(_o.rank, _o.id).limit(1).scalar_subquery()
            for column in (_o.rank, _o.id)
        ),
        _callers.c.name,
    )
)
_NEXT = Statement(
    select(_o.id, _o.about, _o.lane, _o.body, _o.failures, _o.attempted_at, _o.created_at, _o.error)
    .where(_in_lane, _o.caller == bindparam("caller"), _o.not_before <= bindparam("now"))
    .order_by(_o.rank, _o.id)
    .limit(1)
)
_EARLIEST = Statement(select(func.min(_o.not_before)).where(_in_lane))
_COUNT_PENDING_CARDS = Statement(select(func.count()).where(_in_lane, _o.rank == 0))
_PENDING = Statement(select(_o.failures).where(_o.about == bindparam("about"), _o.body == bindparam("body")))
_LANES = Statement(select(_o.lane).distinct())


@dataclass(frozen=True)
class Job:
    id: int
    about: str
    lane: str
    body: str
    failures: int
    attempted_at: float | None
    created_at: float
    error: str | None

    @cached_property
    def delivery(self) -> Delivery:
        return delivery_in(self.body)


def delivery_in(body: str) -> Delivery:
    return _DELIVERY.validate_json(body)


def lane_of(delivery: Delivery) -> str:
    """The queue that a delivery goes in. Lanes are independent, and keep the order of each caller's jobs."""
    match delivery:
        case (
            PostCard(to=to)
            | CallAtOpening(to=to)
            | TellAuthor(to=to)
            | TellOutcome(to=to)
            | TellVoteReset(to=to)
            | TellWhatIsOpen(to=to)
            | PostRun(to=to)
            | PostTaskCard(to=to)
            | TaskNote(to=to)
            | QuestionNote(to=to)
            | ChaseQuestion(to=to)
        ):
            return f"post:{to}"
        case Nudge(card=card):
            return f"post:{card.to}"
        case Redraw(card=card) | RedrawTask(card=card) | RedrawRun(card=card):
            return f"update:{card.channel}"
        case ShareFiles(card=card):
            return f"files:{card.channel}"
        case ReadThreads():
            return _READ_LANE
        case Notify():
            choice = lanes_to(delivery)
            return choice[zlib.crc32(delivery.facts["id"].encode()) % len(choice)]


def lanes_to(notice: Notify) -> list[str]:
    """All the lanes of the notification's destination. One request's notifications use only one."""
    if notice.type == "email":
        return [f"email:{notice.to}"]
    return [f"webhook:{notice.to}:{number}" for number in range(_LANES_PER_WEBHOOK)]


def add(session: Session, step: Transition) -> None:
    for delivery in step.deliveries:
        due = delivery.due if isinstance(delivery, ChaseQuestion) else not_before(delivery, step)
        put(
            session,
            step.request.id,
            delivery,
            step.context.now,
            _rank(delivery, step),
            due,
            step.request.caller,
        )


def add_for_task(session: Session, step: TaskStep) -> None:
    """A task's messages wait behind requests' cards, and keep their own order."""
    for delivery in step.deliveries:
        if not isinstance(delivery, TaskNote | Notify):
            session.run(_DROP_SAME, about=step.task.id, body=_body(delivery))
        rank, due = _rank_for_task(delivery, step), not_before_for_task(delivery, step)
        put(session, step.task.id, delivery, step.context.now, rank, due, step.task.caller)


def put(
    session: Session,
    about: str,
    delivery: Delivery,
    now: float,
    rank: int = 0,
    not_before: float = 0,
    caller: str | None = None,
) -> None:
    """Without `caller`, it is looked up."""
    body, lane = _body(delivery), lane_of(delivery)
    if caller is None:
        (caller,) = session.one(_CALLER, about=about) or ("",)
    session.run(
        _ADD,
        about=about,
        lane=lane,
        # Threads are read in the order of their deadlines, whoever asked.
        caller="" if lane == _READ_LANE else caller,
        rank=rank,
        body=body,
        not_before=not_before,
        failures=0,
        attempted_at=None,
        # Its age counts from when it is due, or a delayed delivery would look stuck.
        created_at=max(now, not_before),
        error=None,
    )


def is_owed(session: Session, about: str, delivery: Delivery) -> bool:
    return failures_of(session, about, delivery) is not None


def failures_of(session: Session, about: str, delivery: Delivery) -> int | None:
    """How often a delivery has failed so far, or None if it is not in the outbox."""
    row = session.one(_PENDING, about=about, body=_body(delivery))
    return row[0] if row else None


def drop(session: Session, about: str, delivery: Delivery) -> None:
    """Removes a delivery that is still waiting."""
    session.run(_DROP_SAME, about=about, body=_body(delivery))


def reschedule(session: Session, about: str, delivery: Delivery, now: float, delay: float, rank: int) -> None:
    """Queues a delivery in place of the same one that is still waiting."""
    drop(session, about, delivery)
    put(session, about, delivery, now, rank, not_before=now + delay if delay else 0)


def replace(session: Session, step: Transition) -> None:
    """Adds the step's deliveries, and removes the pending ones that they make obsolete."""
    if step.ended:
        session.run(_DROP_UNSENT, about=step.request.id)
    else:
        for delivery in step.deliveries:
            session.run(_DROP_SAME, about=step.request.id, body=_body(delivery))
    add(session, step)


def callers_waiting(session: Session, lane: str, now: float) -> list[str]:
    """The callers who have a job that is due. The one with the most urgent job comes first."""
    firsts = session.all(_FIRST_OF_EACH_CALLER, lane=lane, now=now)
    return [caller for _, _, caller in sorted(row for row in firsts if None not in row)]


def next_job(session: Session, lane: str, caller: str, now: float) -> Job | None:
    row = session.one(_NEXT, lane=lane, caller=caller, now=now)
    return Job(*row) if row else None


def earliest(session: Session, lane: str) -> float | None:
    moment: float | None = session.all(_EARLIEST, lane=lane)[0][0]
    return moment


def cards_owed(session: Session, to: str) -> int:
    count: int = session.all(_COUNT_PENDING_CARDS, lane=lane_of(PostCard(to)))[0][0]
    return count


def lanes(session: Session) -> list[str]:
    return [lane for (lane,) in session.all(_LANES)]


def posts_under_way(session: Session, targets: Iterable[str]) -> set[int]:
    """The ids of posts in flight, which Slack may show before we have recorded them."""
    return {id for to in targets for (id,) in session.all(_IN_FLIGHT, lane=lane_of(PostCard(to)))}


def begin_attempt(session: Session, job: Job, at: float) -> bool:
    """False if the row has been dropped meanwhile, or another replica has tried it."""
    if session.one(_ATTEMPT, which=job.id) != (job.attempted_at,):
        return False
    session.run(_MARK, which=job.id, attempted_at=at)
    return True


def forget_attempt(session: Session, job: Job) -> None:
    session.run(_MARK, which=job.id, attempted_at=None)


def postpone(session: Session, job: Job, until: float, failures: int, error: str | None) -> None:
    session.run(_POSTPONE, which=job.id, not_before=until, failures=failures, error=error)


def hasten(session: Session, lanes: Iterable[str]) -> int:
    return sum(session.changed(_RETRY_NOW, lane=lane) for lane in lanes)


def remove(session: Session, job: Job) -> None:
    session.run(_REMOVE, which=job.id)


def _rank(delivery: Delivery, step: Transition) -> int:
    """Lower goes first: cards before nudges, closures before other updates, threads by their deadline."""
    if isinstance(delivery, ReadThreads):
        return int((step.request.deadline or step.context.now + MAX_DURATION) - step.context.now)
    return int(
        isinstance(
            delivery, QuestionNote | ChaseQuestion | Nudge | CallAtOpening | TellOutcome | TellVoteReset
        )
        or (isinstance(delivery, Redraw) and step.request.is_open)
    )


def _rank_for_task(delivery: Delivery, step: TaskStep) -> int:
    if step.task.ending and isinstance(delivery, RedrawTask):
        return 0
    # Nothing waits for the thread of a task that has ended, so it is read after those of open requests.
    if step.task.ending and isinstance(delivery, ReadThreads):
        return int(MAX_DURATION)
    return 1


def _body(delivery: Delivery) -> str:
    return _DELIVERY.dump_json(delivery).decode()

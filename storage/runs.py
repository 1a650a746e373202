"""Each run's counts, and the messages that show them. A call costs the same however long its run is."""

from dataclasses import fields, replace
from typing import get_args

from sqlalchemy import bindparam, select, update

from engine.deliveries import Delivery, PostCard, PostRun, RedrawRun
from engine.requests.model import Card, Request
from engine.requests.runs import Run, Tally, is_gathered, redraw_delay, tally_of
from engine.requests.transition import Transition
from storage.db.session import Session, Statement, insert_into, placeholders
from storage.db.tables import RunMessageRow, RunRow, table_of
from storage.outbox import jobs

# A run's message goes ahead of the cards that will be under it, and is updated after any card.
_POST_RANK, _REDRAW_RANK = -1, 2
# The states of a message. A stale one has an update in the outbox that has yet to read the counts.
_CURRENT, _STALE, _DELETED = "current", "stale", "deleted"

_runs, _messages = table_of(RunRow), table_of(RunMessageRow)
_m = _messages.c
_this_run = _runs.c.id == bindparam("run")
_this_message = (_m.channel == bindparam("where"), _m.ts == bindparam("when"))

_GET = Statement(select(*(_runs.c[each.name] for each in fields(Run))).where(_this_run))
_ADD = insert_into(_runs)
_UPDATE = Statement(update(_runs).where(_this_run).values(placeholders("active_at", *get_args(Tally))))
_MESSAGES = Statement(
    select(_m.target, _m.channel, _m.ts, _m.state).where(_m.run_id == bindparam("run"), _m.state != _DELETED)
)
_RUN_AT = Statement(select(_m.run_id).where(*_this_message))
_ADD_MESSAGE = insert_into(_messages)
_SET_STATE = Statement(
    update(_messages).where(*_this_message, _m.state != _DELETED).values(state=bindparam("to"))
)


def get(session: Session, id: str) -> Run | None:
    row = session.one(_GET, run=id)
    return Run(*row) if row else None


def follow(session: Session, before: Request | None, step: Transition) -> list[Delivery]:
    """Counts a request's change in its run. Returns the deliveries that this has put in the outbox."""
    request, now = step.request, step.context.now
    was, is_now = before and (before.run, tally_of(before)), (request.run, tally_of(request))
    queued: list[Delivery] = []
    if was != is_now:
        if before and before.run:
            queued += _count(session, before.run, before, -1, now)
        if request.run:
            queued += _count(session, request.run, request, 1, now)
    for each in step.deliveries:
        if request.run and isinstance(each, PostCard) and is_gathered(request, each.to, step.context.roster):
            session.lock("run", request.run)
            post = PostRun(each.to)
            if not (message_in(session, request.run, each.to) or jobs.is_owed(session, request.run, post)):
                jobs.put(session, request.run, post, now, _POST_RANK)
    return queued


def message_in(session: Session, id: str, to: str) -> Card | None:
    """The run's message in that channel, or in the DM with that person."""
    return next((message for message, _ in _messages_of(session, id) if message.to == to), None)


def run_at(session: Session, channel: str, ts: str | None) -> str | None:
    """The run whose message that is, or was until somebody deleted it."""
    row = session.one(_RUN_AT, where=channel, when=ts)
    return row[0] if row else None


def to_post(session: Session, job: jobs.Job) -> Run | None:
    """The run, if it still has a card to show. If not, the job is removed, and a new card queues another."""
    run = _locked(session, job.about)
    if run and run.waiting:
        return run
    jobs.remove(session, job)
    return None


def add_message(session: Session, job: jobs.Job, message: Card, shown: Run | None, now: float) -> None:
    """`shown` holds the counts that it was posted with, if those are known."""
    run = _locked(session, job.about)
    jobs.remove(session, job)
    if run_at(session, message.channel, message.ts):
        return
    where = {"channel": message.channel, "ts": message.ts, "target": message.to}
    session.run(_ADD_MESSAGE, **where, run_id=job.about, state=_CURRENT)
    if run != shown:
        _queue_redraw(session, job.about, message, now, delay=1)


def to_redraw(session: Session, id: str, message: Card) -> Run | None:
    """The counts to show, or None if the message is gone. Any later change queues another update."""
    run = _locked(session, id)
    return run if _set_state(session, message.channel, message.ts, _CURRENT) else None


def mark_deleted(session: Session, channel: str, ts: str) -> bool:
    """False if that is no run's message, or was known to be deleted."""
    return _set_state(session, channel, ts, _DELETED)


def _locked(session: Session, id: str) -> Run | None:
    session.lock("run", id)
    return get(session, id)


def _count(session: Session, id: str, request: Request, change: int, now: float) -> list[Delivery]:
    run, tally = _locked(session, id), tally_of(request)
    if run is None:
        run = Run(id, request.caller, request.workflow_id or "", now)
        session.run(_ADD, **vars(run))
    is_urgent = tally == "waiting"
    run = replace(run, active_at=now) if is_urgent else run
    counts = {name: getattr(run, name) + (change if name == tally else 0) for name in get_args(Tally)}
    session.run(_UPDATE, run=id, active_at=run.active_at, **counts)
    return [
        _queue_redraw(session, id, message, now, 0 if is_urgent else redraw_delay(run, now))
        for message, state in _messages_of(session, id)
        if is_urgent or state == _CURRENT
    ]


def _queue_redraw(session: Session, id: str, message: Card, now: float, delay: float) -> RedrawRun:
    redraw = RedrawRun(message)
    _set_state(session, message.channel, message.ts, _STALE)
    jobs.reschedule(session, id, redraw, now, delay, _REDRAW_RANK)
    return redraw


def _messages_of(session: Session, id: str) -> list[tuple[Card, str]]:
    return [(Card(to, channel, ts, ts), state) for to, channel, ts, state in session.all(_MESSAGES, run=id)]


def _set_state(session: Session, channel: str, ts: str, state: str) -> bool:
    return bool(session.changed(_SET_STATE, where=channel, when=ts, to=state))

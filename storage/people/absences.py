"""Who is away. A row is removed when the absence ends, and the audit log keeps the history."""

from dataclasses import asdict, replace

from sqlalchemy import bindparam, delete, select

from engine.absence.model import Absence
from engine.deliveries import TellWhatIsOpen
from engine.encoding import timestamp
from engine.events import Event, EventType
from engine.permissions import SYSTEM, Actor
from storage.audit import audit_log
from storage.db.session import Session, Statement, insert_into
from storage.db.tables import AbsenceRow, table_of
from storage.outbox import jobs

# What the other replicas are told after a change.
NEWS = "absences"
_table = table_of(AbsenceRow)
_a = _table.c
_rows = select(_a.person, _a.until, _a.stand_in, _a.email)
_ALL = Statement(_rows)
_OF_PERSON = Statement(_rows.where(_a.person == bindparam("who")))
_ADD = insert_into(_table)
_REMOVE = Statement(delete(_table).where(_a.person == bindparam("who")))


def everybody(session: Session) -> dict[str, Absence]:
    """It may include absences that have just run out."""
    return {row[0]: Absence(*row) for row in session.all(_ALL)}


def begin(session: Session, absence: Absence, by: Actor, now: float) -> Absence | None:
    """Returns the person's earlier absence, which this one replaces."""
    before = _locked(session, absence.person)
    if before != absence:
        session.run(_REMOVE, who=absence.person)
        session.run(_ADD, **asdict(absence))
        _record(session, EventType.ABSENCE_SET, absence, by, now)
    return before if before and now < before.until else None


def end(session: Session, person: str, by: Actor, now: float) -> Absence | None:
    """Returns the absence, if there was one. The system ends only one that has run out."""
    absence = _locked(session, person)
    if absence is None or (by == SYSTEM and now < absence.until):
        return None
    session.run(_REMOVE, who=person)
    _record(session, EventType.ABSENCE_ENDED, absence, by, now)
    jobs.put(session, person, TellWhatIsOpen(person, "back"), now, rank=1)
    return absence


def drop_stand_ins(session: Session, now: float) -> None:
    """After a restore, a stand-in may be one whose right had been taken back."""
    for absence in everybody(session).values():
        if absence.stand_in:
            begin(session, replace(absence, stand_in=None), SYSTEM, now)


def _locked(session: Session, person: str) -> Absence | None:
    session.lock("absence", person)
    row = session.one(_OF_PERSON, who=person)
    return Absence(*row) if row else None


def _record(session: Session, type: EventType, absence: Absence, by: Actor, now: float) -> None:
    facts = {"person": absence.person, "until": timestamp(absence.until), "delegate": absence.stand_in}
    audit_log.append_lone(session, Event.by(by, type, now, **facts))
    session.announce(NEWS)

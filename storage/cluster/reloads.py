"""A reload is a row for each running server. None takes the new config until all have read the same one."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

from sqlalchemy import bindparam, delete, func, select, update

from engine.events import Event, EventType
from engine.permissions import Actor
from storage.audit import audit_log
from storage.cluster import timestamps
from storage.db.session import Session, Statement, insert_into, placeholders
from storage.db.tables import ReloadRow, table_of

_KEPT = 100
# The name of this timestamp goes on with the version that was last recorded.
_VERSION_MARK = "config version "


class State(StrEnum):
    ASKED = "asked"
    # The server has read a valid config, and waits for the others.
    READY = "ready"
    FAILED = "failed"
    UNANSWERED = "unanswered"
    APPLIED = "applied"


@dataclass(frozen=True)
class Answer:
    replica: str
    state: str
    # For people: the server's host and the path of its config.
    place: str = ""
    previous_version: str = ""
    version: str = ""
    # One to a line: the mistakes if it failed, and otherwise warnings.
    notes: str = ""

    @property
    def is_valid(self) -> bool:
        return self.state in (State.READY, State.APPLIED)


@dataclass(frozen=True)
class Reload:
    number: int
    # `cli` or `signal`.
    surface: str
    answers: tuple[Answer, ...]

    @property
    def is_answered(self) -> bool:
        return all(each.state != State.ASKED for each in self.answers)

    @property
    def agreed_version(self) -> str | None:
        versions = {each.version for each in self.answers}
        return versions.pop() if len(versions) == 1 and all(each.is_valid for each in self.answers) else None

    def answer_of(self, replica: str) -> Answer | None:
        return next((each for each in self.answers if each.replica == replica), None)


_table = table_of(ReloadRow)
_r = _table.c
_ANSWERED = ("state", "place", "previous_version", "version", "notes")
_numbered = _r.number == bindparam("which")
_in_state = _r.state == bindparam("before")

_ADD = insert_into(_table)
_LATEST = Statement(select(func.max(_r.number)))
_FORGET = Statement(delete(_table).where(_r.number < bindparam("oldest")))
_ROWS = Statement(
    select(_r.surface, _r.replica, *(_r[name] for name in _ANSWERED)).where(_numbered).order_by(_r.replica)
)
_ANSWER = Statement(
    update(_table)
    .where(_numbered, _r.replica == bindparam("who"), _in_state)
    .values(placeholders(*_ANSWERED))
)
_GIVE_UP = Statement(update(_table).where(_numbered, _in_state).values(placeholders("state")))


def latest(session: Session) -> int:
    ((number,),) = session.all(_LATEST)
    return number or 0


def begin(session: Session, replicas: Iterable[str], surface: str) -> int:
    """Numbers follow the order of the commits, so all servers take reloads in the same order."""
    session.lock("reload")
    number = latest(session) + 1
    for replica in set(replicas):
        session.run(_ADD, number=number, surface=surface, **vars(Answer(replica, State.ASKED.value)))
    session.run(_FORGET, oldest=number - _KEPT)
    return number


def get(session: Session, number: int) -> Reload | None:
    rows = session.all(_ROWS, which=number)
    return Reload(number, rows[0][0], tuple(Answer(*row[1:]) for row in rows)) if rows else None


def answer(session: Session, number: int, given: Answer, now: float) -> None:
    """An answer that comes too late is ignored. The one that completes an agreement also records it."""
    session.lock("reload")
    before = State.READY if given.state == State.APPLIED else State.ASKED
    values = {name: str(getattr(given, name)) for name in _ANSWERED}
    is_taken = session.changed(_ANSWER, which=number, who=given.replica, before=before.value, **values)
    if is_taken and before == State.ASKED and (reload := get(session, number)) and reload.agreed_version:
        record_version(session, reload.agreed_version, Actor("system", "operator", reload.surface), now)


def give_up(session: Session, number: int) -> None:
    """Unless every server has answered by now, none will take the new config."""
    session.lock("reload")
    session.run(_GIVE_UP, which=number, before=State.ASKED.value, state=State.UNANSWERED.value)


def record_version(session: Session, version: str, actor: Actor, now: float) -> None:
    """Audits a change from the version that was last recorded. The very first is no change."""
    session.lock("reload")
    marks = timestamps.starting_with(session, _VERSION_MARK)
    if _VERSION_MARK + version in marks:
        return
    for name, at in marks.items():
        timestamps.remove(session, name, at)
        versions = {"previous_version": name.removeprefix(_VERSION_MARK), "config_version": version}
        audit_log.append_lone(session, Event.by(actor, EventType.CONFIG_CHANGED, now, **versions))
    timestamps.put(session, _VERSION_MARK + version, now)

"""Named timestamps that survive a restart."""

from sqlalchemy import bindparam, delete, select, update

from storage.db.session import Session, Statement, insert_into, placeholders
from storage.db.tables import MarkRow, table_of

_marks = table_of(MarkRow)
_named = _marks.c.name == bindparam("which")

_GET = Statement(select(_marks.c.at).where(_named))
_SET = Statement(update(_marks).where(_named).values(placeholders("at")))
_STARTING = Statement(select(_marks).where(_marks.c.name.like(bindparam("pattern"))))
_REMOVE = Statement(delete(_marks).where(_named, _marks.c.at == bindparam("at")))
_ADD = insert_into(_marks)


def get(session: Session, name: str) -> float | None:
    row = session.one(_GET, which=name)
    return row[0] if row else None


def put(session: Session, name: str, at: float) -> None:
    if not session.changed(_SET, which=name, at=at):
        session.run(_ADD, name=name, at=at)


def starting_with(session: Session, prefix: str) -> dict[str, float]:
    return dict(session.all(_STARTING, pattern=f"{prefix}%"))


def remove(session: Session, name: str, at: float) -> None:
    """Removes the timestamp only if it still has the value `at`."""
    session.run(_REMOVE, which=name, at=at)

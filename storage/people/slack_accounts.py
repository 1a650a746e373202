"""The full members whom Slack has been asked about, so that a restart need not ask again."""

from collections.abc import Iterable
from typing import NamedTuple

from sqlalchemy import bindparam, delete, or_, select

from storage.db.session import Session, Statement, insert_into
from storage.db.tables import SlackAccountRow, table_of

_table = table_of(SlackAccountRow)
_a = _table.c
_OF_TEAM = Statement(
    select(_a.id, _a.email, _a.first_name, _a.checked_at).where(
        _a.team == bindparam("which"), _a.checked_at >= bindparam("since")
    )
)
_ADD = insert_into(_table)
_REMOVE = Statement(delete(_table).where(_a.id == bindparam("who")))
_REMOVE_OLD = Statement(
    delete(_table).where(or_(_a.team != bindparam("which"), _a.checked_at < bindparam("since")))
)


class Stored(NamedTuple):
    id: str
    email: str | None
    first_name: str
    checked_at: float


def of_team(session: Session, team: str, since: float) -> list[Stored]:
    return [Stored(*row) for row in session.all(_OF_TEAM, which=team, since=since)]


def put(session: Session, team: str, ids: Iterable[str], members: Iterable[Stored], since: float) -> None:
    """Replaces the rows of `ids` with `members`, and removes those that are old or another workspace's."""
    session.lock("slack accounts")
    session.run(_REMOVE_OLD, which=team, since=since)
    for id in ids:
        session.run(_REMOVE, who=id)
    for member in members:
        session.run(_ADD, team=team, **member._asdict())

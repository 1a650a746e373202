"""Who has been seen in each Slack group, so that only one replica, once, takes somebody for a newcomer."""

from collections.abc import Set

from sqlalchemy import bindparam, delete, select

from storage.db.session import Session, Statement, insert_into
from storage.db.tables import GroupMemberRow, table_of

# A row for this person marks a group that has been read, even if it was empty.
_READ = ""
_table = table_of(GroupMemberRow)
_m = _table.c
_in_group = _m.name == bindparam("which")
_NAMES = Statement(select(_m.name).where(_m.person == _READ))
_MEMBERS = Statement(select(_m.person).where(_in_group))
_ADD = insert_into(_table)
_REMOVE = Statement(delete(_table).where(_in_group, _m.person == bindparam("who")))
_FORGET = Statement(delete(_table).where(_in_group))


def follow(session: Session, name: str, before: Set[str] | None, now: Set[str]) -> set[str]:
    """Returns those who have joined, which is nobody when a group is first read.

    `before` is what this replica saw last. Only its changes are stored, as another may know of later ones.
    """
    session.lock("group", name)
    stored = {person for (person,) in session.all(_MEMBERS, which=name)}
    if before is None or not stored:
        before = stored - {_READ}
    joined = set(now - before) - stored
    for person in joined | ({_READ} - stored):
        session.run(_ADD, name=name, person=person)
    for person in before - now:
        session.run(_REMOVE, which=name, who=person)
    return joined if stored else set()


def keep_only(session: Session, names: Set[str]) -> None:
    for (name,) in session.all(_NAMES):
        if name not in names:
            session.run(_FORGET, which=name)

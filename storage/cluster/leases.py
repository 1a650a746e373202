"""Work that one replica does at a time. A lease ends when it is given up, or its holder stops running."""

from sqlalchemy import bindparam, delete, select, update

from storage.db.session import Locking, Session, Statement, insert_into, placeholders
from storage.db.tables import LeaseRow, table_of

_leases = table_of(LeaseRow)
_named = _leases.c.name == bindparam("which")
_holder = select(_leases.c.holder).where(_named)

_HOLDER = Statement(_holder)
_UNLESS_BUSY = Locking(_holder, skip_locked=True)
_ADD = insert_into(_leases)
_TAKE_OVER = Statement(update(_leases).where(_named).values(placeholders("holder")))
_GIVE_UP = Statement(delete(_leases).where(_named, _leases.c.holder == bindparam("replica")))


def take(session: Session, name: str, replica: str) -> bool:
    row = session.one(_UNLESS_BUSY, which=name)
    if row is None:
        if session.one(_HOLDER, which=name):
            return False
        session.run(_ADD, name=name, holder=replica)
    elif row[0] != replica:
        if row[0] in session.replicas():
            return False
        session.run(_TAKE_OVER, which=name, holder=replica)
    return True


def holds(session: Session, name: str, replica: str) -> bool:
    return session.one(_HOLDER, which=name) == (replica,)


def give_up(session: Session, name: str, replica: str) -> None:
    session.run(_GIVE_UP, which=name, replica=replica)

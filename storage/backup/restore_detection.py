"""Recognising a database that may have forgotten something: a backup, a copy, or a standby that took over.

A server writes the database's identity into it. A copy carries the original's, which is not its own.
"""

import time
from collections.abc import Callable
from typing import Protocol

from sqlalchemy import delete

from storage import tokens
from storage.cluster import timestamps
from storage.db.session import Session, Statement
from storage.db.tables import LoginRow, table_of

# A mark that says outright that this database is a backup.
BACKED_UP = "backed_up"
# A mark for the next server: access has been ended, and approvals have yet to lapse.
_RESTORED = "restored"
_IDENTITY = "identity:"
_END_SIGN_INS = Statement(delete(table_of(LoginRow)))

# Makes the requests safe, inside the transaction in which the restore is noted.
Recover = Callable[[Session], None]


class Identified(Protocol):
    def identity(self, session: Session) -> str: ...

    def is_original(self, session: Session, identity: str | None) -> bool:
        """`identity` is the one that is stored, or None if no server has stored one."""

    def remember(self, session: Session) -> None:
        """Starts to keep whatever evidence lives outside the database."""

    def forget(self) -> None:
        """Removes that evidence."""


def is_a_copy(database: Identified, session: Session) -> bool:
    stored = list(_identities(session))
    if len(stored) > 1 or timestamps.get(session, BACKED_UP) is not None:
        return True
    return not database.is_original(session, stored[0].removeprefix(_IDENTITY) if stored else None)


def is_fit_to_serve(database: Identified, session: Session) -> bool:
    is_adopted = bool(_identities(session)) and timestamps.get(session, _RESTORED) is None
    return is_adopted and not is_a_copy(database, session)


def notice(database: Identified, session: Session, now: float) -> bool:
    """For a command that is about to write: a token that it makes must outlive the next start."""
    if not is_a_copy(database, session):
        return False
    with session.transaction():
        session.lock("restore")
        if not is_a_copy(database, session):
            return False  # A server has just dealt with it.
        _end_access(session, now)
    database.forget()
    return True


def adopt(database: Identified, session: Session, now: float, recover: Recover) -> bool:
    """For a server. Returns whether it had to recover, which only one of several replicas does."""
    with session.transaction():
        session.lock("restore")
        if is_a_copy(database, session):
            _end_access(session, now)
        if (restored_at := timestamps.get(session, _RESTORED)) is not None:
            recover(session)
            timestamps.remove(session, _RESTORED, restored_at)
        _remove_identities(session)
        timestamps.put(session, _IDENTITY + database.identity(session), now)
        if restored_at is None:
            database.remember(session)
    if restored_at is not None:
        # Only now: after a crash before the commit, the old evidence must still expose the copy.
        database.remember(session)
    return restored_at is not None


def hand_over(session: Session, is_copy: bool) -> None:
    """For the target of `hitl db copy`, which is trusted exactly as far as its source was."""
    _remove_identities(session)
    if is_copy:
        mark_as_backup(session)


def mark_as_backup(session: Session) -> None:
    timestamps.put(session, BACKED_UP, time.time())


def _end_access(session: Session, now: float) -> None:
    """A token may have been revoked since, or somebody may have signed out."""
    tokens.revoke_for_restore(session, now)
    session.run(_END_SIGN_INS)
    _remove_identities(session)
    if (backed_up_at := timestamps.get(session, BACKED_UP)) is not None:
        timestamps.remove(session, BACKED_UP, backed_up_at)
    timestamps.put(session, _RESTORED, now)


def _identities(session: Session) -> dict[str, float]:
    return timestamps.starting_with(session, _IDENTITY)


def _remove_identities(session: Session) -> None:
    for name, at in _identities(session).items():
        timestamps.remove(session, name, at)

"""Detects a database that may have lost recent writes: a backup, a copy, or a promoted standby.

A server writes the database's identity into it. In a copy, the stored identity no longer matches.
"""

import time
from collections.abc import Callable
from typing import Protocol

from sqlalchemy import delete

from storage import tokens
from storage.cluster import timestamps
from storage.db.session import Session, Statement
from storage.db.tables import LoginRow, table_of

# The name of the timestamp that explicitly marks a database as a backup.
BACKED_UP = "backed_up"
# The name of the timestamp which tells the next server that tokens and sessions have been revoked, and that
# unspent approvals have yet to be invalidated.
_RESTORED = "restored"
_IDENTITY = "identity:"
_END_SIGN_INS = Statement(delete(table_of(LoginRow)))

# Invalidates what a restore makes unsafe in requests. It runs in the transaction that records the restore.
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


def is_ready_to_serve(database: Identified, session: Session) -> bool:
    is_adopted = bool(_identities(session)) and timestamps.get(session, _RESTORED) is None
    return is_adopted and not is_a_copy(database, session)


def revoke_access_if_restored(database: Identified, session: Session, now: float) -> bool:
    """Revokes access if this is a restored copy, and returns whether it did.

    A command calls this before it writes. Otherwise the next server to start would revoke a token that the
    command has just made.
    """
    if not is_a_copy(database, session):
        return False
    with session.transaction():
        session.lock("restore")
        if not is_a_copy(database, session):
            return False  # A server has just dealt with it.
        _revoke_access(session, now)
    database.forget()
    return True


def adopt(database: Identified, session: Session, now: float, recover: Recover) -> bool:
    """Recovers from a restore if there was one, and stores the database's identity.

    Every server calls this. It returns whether it had to recover, which only one of several replicas does.
    """
    with session.transaction():
        session.lock("restore")
        if is_a_copy(database, session):
            _revoke_access(session, now)
        if (restored_at := timestamps.get(session, _RESTORED)) is not None:
            recover(session)
            timestamps.remove(session, _RESTORED, restored_at)
        _remove_identities(session)
        timestamps.put(session, _IDENTITY + database.identity(session), now)
        if restored_at is None:
            database.remember(session)
    if restored_at is not None:
        # This comes after the commit. If the process crashes before it, the old evidence must still show that
        # this is a copy.
        database.remember(session)
    return restored_at is not None


def prepare_copy_target(session: Session, is_copy: bool) -> None:
    """Prepares the target of `hitl db copy`, which counts as a restored copy only if its source did."""
    _remove_identities(session)
    if is_copy:
        mark_as_backup(session)


def mark_as_backup(session: Session) -> None:
    timestamps.put(session, BACKED_UP, time.time())


def _revoke_access(session: Session, now: float) -> None:
    """Revokes people's tokens and sessions, since the backup may be older than a revocation or sign-out."""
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

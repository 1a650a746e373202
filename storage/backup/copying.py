"""Copying a whole database: to move it, or to back it up."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import func, select

from storage import DatabaseError
from storage.audit import verification
from storage.backup import restore_detection
from storage.db.database import Database, sqlite_path
from storage.db.session import Session, Statement
from storage.db.sqlite import Sqlite
from storage.db.tables import (
    DeliveryRow,
    EventRow,
    LeaseRow,
    ReloadRow,
    TurnRow,
    UndeliveredRow,
    metadata,
    table_of,
)
from storage.report import indexing, text_index

_INDEXING_SECONDS = 5
# These tables matter only to running servers, and are not copied.
_TRANSIENT_TABLES = (table_of(LeaseRow), table_of(ReloadRow), table_of(TurnRow))
_TABLES = [table for table in metadata.sorted_tables if table not in _TRANSIENT_TABLES]
# For each table with auto-incrementing ids, the tables in which those ids are in use.
_events, _outbox = table_of(EventRow), table_of(DeliveryRow)
_SERIAL_IDS = {_events: [_events], _outbox: [_outbox, table_of(UndeliveredRow)]}


def move(source: Database, target: Database) -> str:
    """Copies everything in one transaction. Returns the summary of the target's audit log."""
    if _is_same_file(source, target):
        raise DatabaseError(f"{target.backend.name} is the database itself; copy into a new one")
    with (
        _as_database_error(f"cannot copy {source.backend.name} to {target.backend.name}", source, target),
        source.backend.serving(),
        target.backend.serving(),
        source.session() as reading,
        target.session(writes=True) as writing,
    ):
        for database, session in ((source, reading), (target, writing)):
            if any(session.replicas()):
                raise DatabaseError(f"a hitl server is running on {database.backend.name}; stop it first")
        writing.lock("copy")
        if any(writing.one(Statement(select(table).limit(1))) for table in _TABLES):
            raise DatabaseError(f"{target.backend.name} is not empty; copy into a new database")
        _copy(reading, writing)
        restore_detection.prepare_copy_target(writing, restore_detection.is_a_copy(source.backend, reading))
        # Compare the problems, since a log that was already damaged must still be movable as evidence.
        if sorted(verification.problems(writing)) != sorted(verification.problems(reading)):
            raise DatabaseError("the audit log did not survive the copy, so nothing was copied")
        return verification.summary(writing)


def back_up(url: str, file: Path) -> None:
    """Writes the database, as it is at one moment, to a SQLite file that appears whole or not at all."""
    if os.path.lexists(file):
        raise DatabaseError(f"{file} exists; give a new name")
    path = sqlite_path(url)
    if path and not path.exists():
        raise DatabaseError(f"there is no database at {path}; run this where the server runs")
    failed = f"cannot back up {path or 'the database'} to {file}"
    with _as_database_error(failed), TemporaryDirectory(dir=file.parent, prefix=f".{file.name}-") as folder:
        draft = Path(folder, "backup.db")
        draft.touch(mode=0o600)
        if path:
            # Page by page, so that a newer hitl can back up an older file without migrating it.
            with closing(sqlite3.connect(path)) as live, closing(sqlite3.connect(draft)) as copy:
                live.backup(copy)
        else:
            source, target = Database(url, migrate=False), Database(f"sqlite:///{draft}")
            if not source.is_current:
                raise DatabaseError(f"{source.backend.name} is empty, or belongs to an older hitl")
            with (
                _as_database_error(failed, source),
                source.session() as reading,
                target.session(True) as writing,
            ):
                _copy(reading, writing)
        if (written := Database(f"sqlite:///{draft}", migrate=False)).is_current:
            # A report on the backup then has no need to change it.
            indexing.catch_up(written.connect, _INDEXING_SECONDS)
        session = Sqlite(draft, create=False).connect()
        with closing(session.connection), session.transaction():
            restore_detection.mark_as_backup(session)
        draft.rename(file)


@contextmanager
def open_without_migrating(url: str) -> Iterator[Database]:
    """Opens a database to read it, and does not migrate a SQLite file, which an older hitl may still need.

    If the file's schema is old, a temporary copy is migrated and read.
    """
    database = Database(url, create=False, migrate=sqlite_path(url) is None)
    if database.is_current:
        yield database
        return
    with TemporaryDirectory() as folder:
        back_up(url, copy := Path(folder, "hitl.db"))
        yield Database(f"sqlite:///{copy}")


def _is_same_file(source: Database, target: Database) -> bool:
    one, other = source.backend, target.backend
    return isinstance(one, Sqlite) and isinstance(other, Sqlite) and one.path.samefile(other.path)


@contextmanager
def _as_database_error(failed: str, *databases: Database) -> Iterator[None]:
    drivers = [each.engine.dialect.loaded_dbapi.Error for each in databases]
    try:
        yield
    except (OSError, sqlite3.Error, *drivers) as error:
        # Only the first line, because PostgreSQL quotes the row's data in the others.
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise DatabaseError(f"{failed}: {cause}") from None


def _copy(reading: Session, writing: Session) -> None:
    for table in _TABLES:
        # Close the stream while its connection is still open, even if writing fails.
        with closing(reading.stream(Statement(select(table)))) as rows:
            writing.load(table, rows)
    text_index.rebuild(writing)
    for table, users in _SERIAL_IDS.items():
        highest = (writing.all(Statement(select(func.max(each.c.id))))[0][0] for each in users)
        writing.number_after(table, max(each or 0 for each in highest))

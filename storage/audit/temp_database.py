"""An export's records in a temporary database, where they can be verified as the real ones are."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

from sqlalchemy import bindparam, insert, select
from sqlalchemy.schema import CreateIndex, CreateTable, ExecutableDDLElement

from storage import DatabaseError
from storage.db.session import Row, Session, Statement, insert_into, placeholders
from storage.db.sqlite import SqliteSession
from storage.db.tables import EventRow, SealRow, table_of

_events, _seals = table_of(EventRow), table_of(SealRow)
_SCHEMA: list[ExecutableDDLElement] = [
    CreateTable(_events),
    CreateTable(_seals),
    *(CreateIndex(index) for index in _events.indexes),
]
_COLUMNS = ("id", "chain", "seq", "at", "type", "payload", "payload_hash", "hash", "seal")
_ADD = Statement(insert(_events).values(placeholders(*_COLUMNS)))
_ADD_SEAL = insert_into(_seals)
_SEAL = Statement(select(_seals).where(_seals.c.number == bindparam("number")))


@contextmanager
def temporary_audit_log() -> Iterator[Session]:
    """An empty audit log, in a private temporary file that SQLite deletes when it is closed."""
    with closing(sqlite3.connect("", isolation_level=None)) as connection:
        session = SqliteSession(connection)
        try:
            for definition in _SCHEMA:
                connection.execute(str(definition.compile(dialect=session.dialect)))
            with session.transaction():
                yield session
        except sqlite3.OperationalError as error:
            raise DatabaseError(
                f"cannot keep a working copy of the export ({error}); point TMPDIR at a folder with room"
            ) from None


def add(session: Session, row: Row) -> bool:
    """Adds a row in the form that `provable_record_from` takes. False if it contradicts an earlier row."""
    try:
        session.run(_ADD, **dict(zip(_COLUMNS, row, strict=False)))
        number, at, hash = seal = row[8:]
        if seal == (None, None, None):
            return True
        if known := session.one(_SEAL, number=number):
            return known == seal
        session.run(_ADD_SEAL, number=number, at=at, hash=hash)
    except sqlite3.IntegrityError:
        return False
    return number is not None

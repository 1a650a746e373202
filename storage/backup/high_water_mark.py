"""A file beside a SQLite database that names the newest audit record which a server has committed to it.

A backup that is copied over the database keeps the file's identity, but it lacks that record.
"""

import json
import os
import sqlite3
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from sqlalchemy import bindparam, select

from storage.backup.file_identity import file_identity
from storage.db.session import Session, Statement
from storage.db.tables import EventRow, table_of

_events = table_of(EventRow).c
_NEWEST = Statement(select(_events.id, _events.hash).order_by(_events.id.desc()).limit(1))
_HASH_OF = Statement(select(_events.hash).where(_events.id == bindparam("which")))
# Every write has this length, so that it replaces the last one whole.
_LENGTH = 256


class HighWaterMark:
    def __init__(self, database: Path) -> None:
        real = database.resolve()
        self.path = real.with_name(f"{real.name}-mark")
        self._file: BinaryIO | None = None
        self._identity = ""
        self._written: tuple[int, str] | None = None

    def is_reached_by(self, session: Session) -> bool:
        try:
            identity, id, hash = json.loads(self.path.read_bytes())
        except (ValueError, TypeError):
            return False
        if identity != file_identity(self.path):
            return False  # It was restored along with the database.
        return id == 0 or session.one(_HASH_OF, which=id) == (hash,)

    def start(self, session: Session) -> None:
        """Creates the mark as a new file, whose identity differs from that of any backup of the mark."""
        self.close()
        draft = self.path.with_name(f"{self.path.name}-new")
        draft.touch(mode=0o600)
        self._identity, self._written = file_identity(draft), _newest(session)
        with draft.open("wb") as file:
            file.write(self._line(self._written))
            file.flush()
            os.fsync(file.fileno())
        draft.replace(self.path)
        self._file = self.path.open("r+b", buffering=0)

    def advance(self, session: Session) -> None:
        """Called after each commit. It needs no fsync, since a mark that lags causes no false alarm."""
        if self._file and (newest := _newest(session)) != self._written:
            self._file.seek(0)
            self._file.write(self._line(newest))
            self._written = newest

    def stop(self, session: Session) -> None:
        if self._file:
            with suppress(OSError, sqlite3.Error):
                self.start(session)
            self.close()

    def close(self) -> None:
        if self._file:
            self._file.close()
            self._file = None

    def _line(self, newest: tuple[int, str]) -> bytes:
        return json.dumps([self._identity, *newest]).ljust(_LENGTH).encode()


def _newest(session: Session) -> tuple[int, str]:
    id, hash = session.one(_NEWEST) or (0, "")
    return id, hash

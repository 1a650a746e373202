"""SQLite: one file, one server, and one writer at a time, so that no row needs a lock."""

import sqlite3
import time
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Table, insert
from sqlalchemy.dialects import sqlite

from storage import DatabaseError
from storage.backup.file_identity import file_identity
from storage.backup.high_water_mark import HighWaterMark
from storage.db.session import Row, Session, Statement

# Without secure_delete, text that retention has removed would remain in the file's free pages.
_PRAGMAS = (
    "busy_timeout=10000",
    "journal_mode=WAL",
    "synchronous=FULL",
    "foreign_keys=ON",
    "secure_delete=ON",
)
_SERVER_WRITER_PRAGMAS = ("busy_timeout=0", "wal_autocheckpoint=4000")


class SqliteSession(Session):
    dialect = sqlite.dialect(paramstyle="named")

    def stream(self, statement: Statement, /, **values: Any) -> Generator[Row]:
        yield from self._execute(*self._bound(statement, values))

    def load(self, table: Table, rows: Iterable[Row]) -> None:
        self.connection.executemany(str(insert(table).compile(dialect=sqlite.dialect())), rows)

    def number_after(self, table: Table, id: int) -> None:
        self.connection.execute("DELETE FROM sqlite_sequence WHERE name = ?", (table.name,))
        self.connection.execute("INSERT INTO sqlite_sequence VALUES (?, ?)", (table.name, id))

    def lock(self, *name: str) -> None:
        """The transaction already holds the only lock there is."""

    def announce(self, message: str) -> None:
        """SQLite has no other replicas."""

    def replicas(self) -> Iterable[str]:
        return ()

    def may_try_again(self, error: Exception, attempts: int) -> bool:
        busy = getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY
        if busy:
            time.sleep(0.002)  # A command such as `hitl token create` is writing.
        return busy

    @property
    def is_broken(self) -> bool:
        return False

    def _begin(self) -> None:
        # A transaction that starts by reading cannot wait for the write lock later, so it is taken first.
        self.connection.execute("BEGIN IMMEDIATE" if self.writes else "BEGIN")


class Sqlite:
    driver = "sqlite://"
    shared = False

    def __init__(self, path: Path, create: bool) -> None:
        self.path = path
        self.name = str(path)
        self.high_water_mark = HighWaterMark(path)
        if not path.exists():
            if not create:
                raise DatabaseError(f"there is no database at {path}; run this where the server runs")
            path.touch(mode=0o600)  # It holds callers' args unmasked.
            self.forget()

    def connect(self, short_lock_timeout: bool = False) -> SqliteSession:
        # With isolation_level=None, the driver leaves beginning transactions to us.
        connection = sqlite3.connect(self.path, isolation_level=None, check_same_thread=False)
        for pragma in (*_PRAGMAS, *(_SERVER_WRITER_PRAGMAS if short_lock_timeout else ())):
            connection.execute(f"PRAGMA {pragma}")
        return SqliteSession(connection)

    def begin_migrating(self, connection: Connection) -> None:
        connection.exec_driver_sql("BEGIN IMMEDIATE")

    def identity(self, session: Session) -> str:
        return f"{file_identity(self.path)} {self.path.resolve()}"

    def is_original(self, session: Session, identity: str | None) -> bool:
        file, _, path = (identity or "").partition(" ")
        if identity and file != file_identity(self.path):
            return False
        if self.high_water_mark.path.exists():
            return self.high_water_mark.is_reached_by(session)
        # The high-water mark file is missing. That is expected if the database was moved. If it is still at
        # the same path, the mark was deleted in the course of a restore.
        return path != str(self.path.resolve())

    def remember(self, session: Session) -> None:
        try:
            self.high_water_mark.start(session)
        except OSError as error:
            raise DatabaseError(f"cannot write {self.high_water_mark.path}: {error.strerror}") from None

    def forget(self) -> None:
        self.high_water_mark.path.unlink(missing_ok=True)

    def servers(self, session: Session) -> set[str]:
        if not self._lock_file.exists():
            return set()
        with closing(sqlite3.connect(self._lock_file, timeout=0)) as reader:
            try:
                reader.execute("PRAGMA schema_version")
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                    raise
                return {""}
        return set()

    @property
    def _lock_file(self) -> Path:
        return Path(f"{self.path.resolve()}-server")

    @contextmanager
    def serving(self) -> Iterator[None]:
        """Keeps a second server out, with a lock file that is released even if this process is killed."""
        self._lock_file.touch(mode=0o600)
        # It waits a moment, because `servers` holds the lock briefly when it finds it free.
        with closing(sqlite3.connect(self._lock_file, timeout=0.1, isolation_level=None)) as holder:
            try:
                holder.execute("PRAGMA journal_mode=OFF")
                holder.execute("BEGIN EXCLUSIVE")
            except sqlite3.OperationalError:
                raise DatabaseError(
                    f"another hitl server is running on {self.path}; stop it first. "
                    "Several servers need PostgreSQL"
                ) from None
            yield

"""Opening a database of either kind, and bringing its schema up to date."""

import secrets
import sqlite3
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path
from typing import Protocol

from sqlalchemy import Connection, NullPool, create_engine, inspect, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError

from storage import DatabaseError
from storage.backup import restore_detection
from storage.db.session import Session
from storage.db.sqlite import Sqlite

SETTING = "HITL_DATABASE_URL"
# The revisions in migrations/versions.
SCHEMAS = ("1", "2", "3", "4", "5")
_INDEXING_SECONDS = 30
_POSTGRES = ("postgresql://", "postgres://", "postgresql+psycopg://")


class Backend(restore_detection.Identified, Protocol):
    name: str
    driver: str
    # Whether other servers may be using the same database.
    shared: bool

    def connect(self, short_lock_timeout: bool = False) -> Session:
        """With `short_lock_timeout`, the session soon gives up waiting for a lock.

        The server's writer uses that, because all other writes queue behind it.
        """

    def begin_migrating(self, connection: Connection) -> None: ...
    def serving(self) -> AbstractContextManager[None]: ...

    def servers(self, session: Session) -> set[str]:
        """The replica names of the running servers. On SQLite the one server's name is empty."""


def sqlite_path(url: str, setting: str = SETTING) -> Path | None:
    """The path of the SQLite file that the URL names, or None for PostgreSQL."""
    if url.startswith(_POSTGRES):
        return None
    advice = "write sqlite:///hitl.db or postgresql://user@host/name"
    try:
        parsed = make_url(url)
    except (ArgumentError, ValueError):
        raise DatabaseError(f"{setting} is not a URL; {advice}") from None
    if parsed.drivername != "sqlite":
        raise DatabaseError(f"{setting}: {parsed.drivername} is not supported; {advice}")
    if parsed.database in (None, "", ":memory:"):
        raise DatabaseError(f"{setting} must name a file, or a restart would lose every request")
    return Path(str(parsed.database))


class Database:
    """Opens a database and migrates its schema. Error messages name `setting` as the URL's source."""

    def __init__(self, url: str, create: bool = True, setting: str = SETTING, migrate: bool = True) -> None:
        path = sqlite_path(url, setting)
        # This process's name among those that share the database.
        self.replica = "" if path else secrets.token_hex(4)
        try:
            self.backend = Sqlite(path, create) if path else _postgres(url, self.replica, setting)
            self.engine = create_engine(
                self.backend.driver, poolclass=NullPool, creator=lambda: self.connect().connection
            )
            self.is_current = self._migrate(migrate, create, setting)
        except (OSError, sqlite3.Error, DBAPIError) as error:
            cause = str(getattr(error, "orig", error)).partition("\n")[0]
            raise DatabaseError(
                f"cannot open {path or self.backend.name}: {cause}; check {setting}"
            ) from None

    def connect(self) -> Session:
        return self.backend.connect()

    @contextmanager
    def session(self, writes: bool = False) -> Iterator[Session]:
        """One transaction on a connection of its own."""
        session = self.connect()
        with closing(session.connection), session.transaction(writes):
            yield session

    def revoke_access_if_restored(self) -> bool:
        """If this is a restored copy, revokes people's tokens and sessions, and returns True.

        The next server to start completes the recovery.
        """
        session = self.connect()
        with closing(session.connection):
            return restore_detection.revoke_access_if_restored(self.backend, session, time.time())

    def _migrate(self, allowed: bool, create: bool, setting: str) -> bool:
        """Migrates the schema if that is `allowed`, and returns whether it is up to date."""
        with self.engine.connect() as connection:
            self.backend.begin_migrating(connection)
            version = None
            if inspect(connection).has_table("alembic_version"):
                version = connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
            if not (version or create):
                raise DatabaseError(
                    f"{self.backend.name} holds no hitl data; check {setting}, or start the server first"
                )
            if version and version not in SCHEMAS:
                raise DatabaseError(f"{self.backend.name} was written by a newer hitl; upgrade this one")
            if version == SCHEMAS[-1] or not allowed:
                return version == SCHEMAS[-1]
            _upgrade(connection)
            connection.commit()
        if version:
            _index_history(self)
        return True


def _index_history(database: Database) -> None:
    """A long history must not keep the server from starting, so the server indexes what is left."""
    from storage.report import indexing

    indexing.catch_up(database.connect, _INDEXING_SECONDS)


def _upgrade(connection: Connection) -> None:
    # Imported here because Alembic takes ten megabytes and a tenth of a second, and is seldom needed.
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "storage:migrations")
    command.upgrade(config, "head")


def _postgres(url: str, replica: str, setting: str) -> Backend:
    from storage.db.postgres import Postgres

    return Postgres(url, replica, setting)

"""Opening a database, and transactions on it."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import NullPool, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError

from storage import DatabaseProblem
from storage.statement import Session

_PRAGMAS = ("busy_timeout=10000", "journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON")


def sqlite_path(url: str) -> Path:
    try:
        parsed = make_url(url)
    except ArgumentError:
        raise DatabaseProblem("HITL_DATABASE_URL is not a URL; write sqlite:///path/to/hitl.db") from None
    if parsed.drivername != "sqlite":
        raise DatabaseProblem(
            f"HITL_DATABASE_URL: {parsed.drivername} is not supported; write sqlite:///hitl.db"
        )
    if parsed.database in (None, "", ":memory:"):
        raise DatabaseProblem("HITL_DATABASE_URL must name a file, or a restart would lose every request")
    return Path(str(parsed.database))


class Database:
    """Opening it brings the schema up to date."""

    def __init__(self, url: str, create: bool = True) -> None:
        path = sqlite_path(url)
        if not create and not path.exists():
            raise DatabaseProblem(f"there is no database at {path}; run this where the server runs")
        # The driver begins no transaction itself; `transaction` says how each one begins.
        self.engine = create_engine(
            url,
            paramstyle="named",
            poolclass=NullPool,
            connect_args={"isolation_level": None, "check_same_thread": False},
        )
        event.listen(self.engine, "connect", _configure)
        try:
            if not path.exists():
                path.touch(mode=0o600)  # It holds callers' args unmasked.
            self._migrate()
        except (OSError, sqlite3.Error, DBAPIError) as error:
            cause = getattr(error, "orig", error)
            raise DatabaseProblem(f"cannot open {path}: {cause}; check HITL_DATABASE_URL") from None
        except CommandError:
            raise DatabaseProblem(f"{path} was written by a newer hitl; upgrade this one") from None

    def connect(self) -> Session:
        return Session(self.engine.raw_connection(), self.engine.dialect)

    @contextmanager
    def session(self, writes: bool = False) -> Iterator[Session]:
        """One transaction on a connection of its own, for commands that work on the database."""
        session = self.connect()
        with closing(session.connection), transaction(session, writes):
            yield session

    def _migrate(self) -> None:
        config = Config()
        config.set_main_option("script_location", "storage:migrations")
        with self.engine.connect() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            config.attributes["connection"] = connection
            command.upgrade(config, "head")
            connection.commit()


@contextmanager
def transaction(session: Session, writes: bool = True) -> Iterator[None]:
    # A transaction that starts by reading cannot wait for the write lock later, so it is taken first.
    session.connection.cursor().execute("BEGIN IMMEDIATE" if writes else "BEGIN")
    try:
        yield
        session.connection.commit()
    except BaseException:
        session.connection.rollback()
        raise


def _configure(connection: sqlite3.Connection, _: Any) -> None:
    for pragma in _PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")

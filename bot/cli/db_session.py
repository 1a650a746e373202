"""For commands that work on the database, whether or not a server is running."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING

from hitl.cli.output import tell

if TYPE_CHECKING:
    from storage.db.database import Database
    from storage.db.session import Session


def open_session(writes: bool = False, create: bool = False) -> AbstractContextManager["Session"]:
    from bot.config.settings import load_settings
    from storage.db.database import Database

    database = Database(load_settings().hitl_database_url, create)
    if writes and database.revoke_access_if_restored():
        tell("this database is a restored copy, so people's earlier tokens and sign-ins have ended")
    return database.session(writes)


def read_database() -> AbstractContextManager["Database"]:
    """It does not migrate a SQLite file."""
    from bot.config.settings import load_settings
    from storage.backup.copying import open_without_migrating

    return open_without_migrating(load_settings().hitl_database_url)


@contextmanager
def read_session() -> Iterator["Session"]:
    with read_database() as database, database.session() as session:
        yield session

"""For commands that work on the database, whether or not a server is running."""

from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

from hitl.cli.output import tell

if TYPE_CHECKING:
    from storage.db.session import Session


def open_session(writes: bool = False, create: bool = False) -> AbstractContextManager["Session"]:
    from bot.config.settings import load_settings
    from storage.db.database import Database

    database = Database(load_settings().hitl_database_url, create)
    if writes and database.revoke_access_if_restored():
        tell("this database is a restored copy, so people's earlier tokens and sign-ins have ended")
    return database.session(writes)


def read_session() -> AbstractContextManager["Session"]:
    """It does not migrate a SQLite file."""
    from bot.config.settings import load_settings
    from storage.backup.copying import read_without_migrating

    return read_without_migrating(load_settings().hitl_database_url)

"""For commands that work on the database, whether or not a server is running."""

from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from storage.statement import Session


def open_session(writes: bool = False, create: bool = False) -> AbstractContextManager["Session"]:
    from bot.settings import load_settings
    from storage.database import Database

    return Database(load_settings().hitl_database_url, create).session(writes)

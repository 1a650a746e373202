"""Trying a database without creating it or changing its schema."""

import os

from storage import DatabaseError
from storage.backup import restore_detection
from storage.db.database import SETTING, Database, sqlite_path


def probe(url: str) -> str:
    """Describes the database's state, without its URL. Raises `DatabaseError` if it is unusable."""
    if path := sqlite_path(url):
        if not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
            raise DatabaseError(f"{path.parent} is not a folder that can be written to; check {SETTING}")
        if not path.exists():
            return f"{path} does not exist yet; the first start will create it"
        if not os.access(path, os.R_OK | os.W_OK):
            raise DatabaseError(f"this user cannot read and write {path}")
    database = Database(url, migrate=False)
    opened = f"{database.backend.name} can be opened"
    if not database.is_current:
        return f"{opened}; the next start will update its schema"
    with database.session() as session:
        if restore_detection.is_a_copy(database.backend, session):
            return f"{opened}; it is a restored copy, so unspent approvals and people's tokens will end"
    return opened

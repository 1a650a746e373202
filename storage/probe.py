"""Trying a database without creating it or changing its schema."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import NullPool, create_engine
from sqlalchemy.exc import DBAPIError

from storage import DatabaseProblem
from storage.database import SETTING, Backend, sqlite_path
from storage.sqlite import Sqlite


def probe(url: str) -> str:
    """Says how it stands, never with its URL. Raises `DatabaseProblem` if a server could not use it."""
    backend: Backend
    if path := sqlite_path(url):
        if not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
            raise DatabaseProblem(f"{path.parent} is not a folder that can be written to; check {SETTING}")
        if not path.exists():
            return f"{path} does not exist yet; the first start will create it"
        if not os.access(path, os.R_OK | os.W_OK):
            raise DatabaseProblem(f"this user cannot read and write {path}")
        backend = Sqlite(path, create=False)
    else:
        from storage.postgres import Postgres

        backend = Postgres(url, "", SETTING)
    engine = create_engine(backend.driver, poolclass=NullPool, creator=lambda: backend.connect().connection)
    try:
        with closing(engine.connect()) as connection:
            backend.begin_migrating(connection)  # Which refuses a server that will not do.
            revision = MigrationContext.configure(connection).get_current_revision()
    except (OSError, sqlite3.Error, DBAPIError) as error:
        cause = str(getattr(error, "orig", error)).partition("\n")[0]
        raise DatabaseProblem(f"cannot open {backend.name}: {cause}; check {SETTING}") from None
    known = [
        each.revision for each in ScriptDirectory(Path(__file__).with_name("migrations")).walk_revisions()
    ]
    if revision and revision not in known:
        raise DatabaseProblem(f"{backend.name} was written by a newer hitl; upgrade this one")
    return f"{backend.name} can be opened" + "; the next start will update its schema" * (
        revision != known[0]
    )

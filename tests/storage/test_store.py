import asyncio
import stat
from functools import partial

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from psycopg import errors

from devserver.ports import free_port
from storage import DatabaseError
from storage.cluster import timestamps
from storage.db.database import Database
from storage.db.store import Store
from storage.db.tables import metadata


@pytest.fixture
def database(database_url):
    return Database(database_url)


def test_the_migrations_build_what_the_models_describe(database):
    # The models cannot describe the text index, which differs between the databases.
    options = {"include_name": lambda name, *_: not (name or "").startswith("report_index")}
    with database.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection, opts=options), metadata) == []


@pytest.mark.only_on("sqlite")
def test_the_database_is_private_and_every_commit_is_synced(database, tmp_path):
    assert stat.S_IMODE((tmp_path / "hitl.db").stat().st_mode) == 0o600
    with database.session() as session:
        cursor = session.connection.cursor()
        assert [
            cursor.execute(f"PRAGMA {name}").fetchone()[0] for name in ("journal_mode", "synchronous")
        ] == ["wal", 2]


def test_postgresql_syncs_every_commit_whatever_its_default(postgres_url):
    with Database(f"{postgres_url}?options=-csynchronous_commit%3Doff").session() as session:
        assert session.connection.execute("SHOW synchronous_commit").fetchall() == [("on",)]


def test_a_database_from_a_newer_version_is_left_alone(database, database_url):
    with database.session(writes=True) as session:
        session.connection.execute("UPDATE alembic_version SET version_num = 'future'")
    with pytest.raises(DatabaseError, match="newer hitl"):
        Database(database_url)


@pytest.mark.parametrize(
    "url",
    [
        "hitl.db",
        "sqlite://",
        "sqlite:///:memory:",
        "mysql://user:secret@host/db",
        "postgresql://user:secret@127.0.0.1:{closed}/db",
        "postgresql://user:a@secret@127.0.0.1/db",
        "postgres://user:secret/a@127.0.0.1/db",
        "postgresql://user:%secret@127.0.0.1/db",
    ],
)
def test_a_url_that_cannot_keep_requests_is_refused(url):
    with pytest.raises(DatabaseError, match="HITL_DATABASE_URL") as problem:
        Database(url.format(closed=free_port()))
    assert "secret" not in str(problem.value)


async def test_one_failing_job_fails_alone_and_leaves_nothing_behind(database):
    store = Store(database)

    def fail_halfway(session):
        timestamps.put(session, "bad", 1)
        raise ValueError("halfway")

    jobs = [
        partial(timestamps.put, name="a", at=1),
        fail_halfway,
        partial(timestamps.put, name="b", at=2),
    ]
    writes = asyncio.gather(*map(store.write, jobs), return_exceptions=True)
    assert [isinstance(outcome, ValueError) for outcome in await writes] == [False, True, False]
    assert [await store.read(partial(timestamps.get, name=name)) for name in ("a", "bad", "b")] == [
        1,
        None,
        2,
    ]
    await store.close()


async def test_what_follows_a_commit_happens_even_if_its_caller_is_cancelled(database):
    store, followed = Store(database), asyncio.Event()
    writing = asyncio.create_task(
        store.write(partial(timestamps.put, name="a", at=1), lambda _: followed.set())
    )
    await asyncio.sleep(0)
    writing.cancel()
    assert not followed.is_set()
    assert await asyncio.wait_for(followed.wait(), 5)
    await store.close()


async def test_a_write_waits_for_another_process_without_holding_up_the_server(database):
    store = Store(database)
    await store.write(partial(timestamps.put, name="a", at=1))
    with database.session(writes=True) as session:
        timestamps.put(session, "a", 2)
        timestamps.get(session, "a")
        writing = asyncio.create_task(store.write(partial(timestamps.put, name="a", at=3)))
        assert not (await asyncio.wait([writing], timeout=0.15))[0]
        assert await store.read(partial(timestamps.get, name="a")) == 1
    await writing
    assert await store.read(partial(timestamps.get, name="a")) == 3
    await store.close()


async def test_a_write_that_has_waited_for_another_replicas_row_is_tried_again_once_it_is_there(postgres_url):
    failures = [errors.LockNotAvailable()] * 3 + [errors.UniqueViolation()]

    def write(session):
        if failures:
            raise failures.pop(0)
        return "written"

    store = Store(Database(postgres_url))
    try:
        assert await store.write(write) == "written"
    finally:
        await store.close()

"""The server's async access to the database. Writes that are queued together are committed together."""

import asyncio
import logging
import sqlite3
import threading
import time
from collections import Counter, deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from storage import DatabaseUnavailable
from storage.backup import restore_detection
from storage.db.database import Database
from storage.db.session import Session
from storage.db.sqlite import Sqlite

log = logging.getLogger(__name__)
T = TypeVar("T")
_MAX_PER_COMMIT = 64
_MAX_CONTENTION_SECONDS = 10
_CHECKPOINT_SECONDS = 2
_READERS = 3
_SCANNERS = 2


@dataclass(slots=True)
class _Job:
    work: Callable[[Session], Any]
    then: Callable[[Any], None] | None
    future: asyncio.Future[Any]
    result: Any = None
    error: Exception | None = None


class Store:
    def __init__(self, database: Database) -> None:
        self.database, backend = database, database.backend
        # Whether other replicas may be working on the same rows.
        self.shared = backend.shared
        self.replica = database.replica
        self._loop = asyncio.get_running_loop()
        self._sessions: dict[tuple[int, bool], Session] = {}
        self._writer = ThreadPoolExecutor(1, "hitl-writer")
        self._readers = ThreadPoolExecutor(_READERS, "hitl-reader")
        self._scanners = ThreadPoolExecutor(_SCANNERS, "hitl-scanner")
        self._jobs: deque[_Job] = deque()
        self._writing: asyncio.Task[None] | None = None
        self._checkpoint: asyncio.TimerHandle | None = None
        self._closed = False
        self._high_water_mark = backend.high_water_mark if isinstance(backend, Sqlite) else None
        self._adopt: Callable[[Session], None] | None = None

    async def watch_for_restores(
        self, recover: restore_detection.Recover, clock: Callable[[], float]
    ) -> None:
        """Calls `recover` if this is a restored copy: now, and before any later connection is used."""
        backend = self.database.backend

        def adopt(session: Session) -> None:
            if restore_detection.adopt(backend, session, clock(), recover):
                log.warning(
                    "this database has been restored, copied or failed over: unspent approvals have lapsed, "
                    "silence approves no open request, and people's tokens and sign-ins have ended"
                )

        self._adopt = adopt
        await self._loop.run_in_executor(self._writer, self._with_retry, adopt)

    async def check_for_a_restore(self) -> None:
        """Checks on an open connection, since loading a dump into PostgreSQL closes no connection."""
        with suppress(DatabaseUnavailable):
            await self._loop.run_in_executor(self._readers, self._with_retry, self._recover_if_restored)

    async def read(self, work: Callable[[Session], T]) -> T:
        """Runs a quick read, such as a few rows by an index."""
        if self.shared:
            return await self._loop.run_in_executor(self._readers, self._with_retry, work)
        # In WAL mode a read never waits, so it is quicker to run it here than in another thread.
        return work(self._session())

    async def scan(self, work: Callable[[Session], T]) -> T:
        """Runs a slow read on a consistent snapshot, in a thread pool where it delays no other work."""

        def in_a_snapshot(session: Session) -> T:
            with session.transaction(writes=False):
                return work(session)

        return await self._loop.run_in_executor(self._scanners, self._with_retry, in_a_snapshot)

    async def write(self, work: Callable[[Session], T], then: Callable[[T], None] | None = None) -> T:
        """Returns once `work` is on disk. It may be run again, so it must touch nothing but the session.

        `then` runs on the event loop after the commit, even if the caller has been cancelled.
        """
        if self._closed:
            raise RuntimeError("the store is closed")
        job = _Job(work, then, self._loop.create_future())
        self._jobs.append(job)
        if self._writing is None:
            self._writing = self._loop.create_task(self._write_all())
        result: T = await job.future
        return result

    async def announce(self, news: str) -> None:
        """Sends the other replicas a message, which has no spaces."""
        if self.shared:
            await self.write(lambda session: session.announce(news))

    async def close(self) -> None:
        self._closed = True
        if self._writing:
            await asyncio.shield(self._writing)
        if self._checkpoint:
            self._checkpoint.cancel()
        for threads in (self._writer, self._readers, self._scanners):
            await asyncio.to_thread(threads.shutdown)
        if self._high_water_mark:
            self._high_water_mark.stop(self._session())
        for session in self._sessions.values():
            session.connection.close()

    def _session(self, short_lock_timeout: bool = False) -> Session:
        """The current thread's session, reconnected if it is broken."""
        session = self._sessions.get(key := (threading.get_ident(), short_lock_timeout))
        if session is None or session.is_broken:
            session = self._sessions[key] = self._connect(short_lock_timeout)
        return session

    def _connect(self, short_lock_timeout: bool) -> Session:
        session = self.database.backend.connect(short_lock_timeout)
        try:
            if self.shared:
                # After a failover, the same address leads to another server.
                self._recover_if_restored(session)
        except Exception as error:
            is_transient = session.may_try_again(error, attempts=1)
            session.connection.close()
            if is_transient:
                raise DatabaseUnavailable(f"{self.database.backend.name} is being recovered") from None
            raise
        return session

    def _recover_if_restored(self, session: Session) -> None:
        if self._adopt and not restore_detection.is_ready_to_serve(self.database.backend, session):
            self._adopt(session)

    def _with_retry(self, work: Callable[[Session], T], short_lock_timeout: bool = False) -> T:
        # Each kind is counted apart, or waits for a lock would use up the tries that other errors get.
        failures: Counter[type[Exception]] = Counter()
        deadline = time.monotonic() + _MAX_CONTENTION_SECONDS
        while True:
            session = self._session(short_lock_timeout)
            try:
                return work(session)
            except Exception as error:
                failures[type(error)] += 1
                if time.monotonic() > deadline or not session.may_try_again(error, failures[type(error)]):
                    raise

    async def _write_all(self) -> None:
        try:
            while self._jobs:
                batch = [self._jobs.popleft() for _ in range(min(len(self._jobs), _MAX_PER_COMMIT))]
                try:
                    await self._commit_together(batch)
                except DatabaseUnavailable as error:
                    # The commit may have gone through, so nothing is run again.
                    for job in batch:
                        job.error = error
                except Exception:
                    await self._loop.run_in_executor(self._writer, self._commit_one_by_one, batch)
                self._advance_high_water_mark()
                self._finish(batch)
                # Let the callers send their responses before the next batch occupies the event loop.
                await asyncio.sleep(0)
        finally:
            self._writing = None

    async def _commit_together(self, batch: list[_Job]) -> None:
        in_the_writer = partial(self._loop.run_in_executor, self._writer)
        if self.shared:
            await in_the_writer(lambda: _commit(self._session(short_lock_timeout=True), batch))
            return
        # With SQLite the statements run on the event loop, since only the commit waits for the disk. In
        # another thread, every statement would have to wait for the GIL.
        session = self._session(short_lock_timeout=True)
        with session.transaction():
            _run(session, batch)
            # A single write means that the server is idle, and then blocking on the commit is quicker than
            # switching to a thread and back.
            if len(batch) > 1:
                await in_the_writer(session.connection.commit)
        self._checkpoint = self._checkpoint or self._loop.call_later(
            _CHECKPOINT_SECONDS, self._checkpoint_wal
        )

    def _advance_high_water_mark(self) -> None:
        """Runs before callers learn of the commit. A failure here does not undo the commit."""
        try:
            if self._high_water_mark:
                self._high_water_mark.advance(self._session(short_lock_timeout=True))
        except (OSError, sqlite3.Error) as error:
            log.warning("could not note the newest audit record (%s)", error)

    def _checkpoint_wal(self) -> None:
        """Checkpoints the write-ahead log in the background, so that no caller's commit has to.

        SQLite's automatic checkpoint still runs if this one fails or falls behind.
        """
        self._checkpoint = None
        self._scanners.submit(
            lambda: self._session().connection.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()
        )

    def _commit_one_by_one(self, batch: list[_Job]) -> None:
        """Retries a failed batch one job at a time, so that only the faulty job fails.

        This is cheaper than a savepoint around every job.
        """
        outage = None
        for job in batch:
            try:
                if outage:
                    raise outage
                self._with_retry(partial(_commit, batch=[job]), short_lock_timeout=True)
            except Exception as error:
                job.error = error
                outage = error if isinstance(error, DatabaseUnavailable) else None

    def _finish(self, batch: list[_Job]) -> None:
        for job in batch:
            try:
                if job.error is None and job.then:
                    job.then(job.result)
            except Exception as error:
                self._loop.call_exception_handler(
                    {"message": "a step after a commit failed", "exception": error}
                )
            if job.future.cancelled():
                continue
            if job.error is None:
                job.future.set_result(job.result)
            else:
                job.future.set_exception(job.error)


def _commit(session: Session, batch: list[_Job]) -> None:
    with session.transaction():
        _run(session, batch)


def _run(session: Session, batch: list[_Job]) -> None:
    for job in batch:
        job.result = job.work(session)

"""The server's way to the database: one writer thread that commits whatever is queued together."""

import asyncio
import queue
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import Any, TypeVar

from storage import DatabaseAway
from storage.database import Database
from storage.statement import Session

T = TypeVar("T")
_MOST_PER_COMMIT = 256
_MOST_CONTENTION_SECONDS = 10
_READERS = 3
_SCANNERS = 2


@dataclass
class _Job:
    work: Callable[[Session], Any]
    then: Callable[[Any], None] | None
    future: asyncio.Future[Any]
    result: Any = None
    error: Exception | None = None


class Store:
    def __init__(self, database: Database) -> None:
        self.database = database
        # Other replicas may be working on the same rows.
        self.shared = database.backend.shared
        self.replica = database.replica
        self._loop = asyncio.get_running_loop()
        self._sessions: dict[int, Session] = {}
        self._readers = ThreadPoolExecutor(_READERS, "hitl-reader")
        self._scanners = ThreadPoolExecutor(_SCANNERS, "hitl-scanner")
        self._jobs: queue.SimpleQueue[_Job | None] = queue.SimpleQueue()
        self._closed = False
        self._thread = threading.Thread(target=self._write_until_closed, name="hitl-writer", daemon=True)
        self._thread.start()

    async def read(self, work: Callable[[Session], T]) -> T:
        """For a few rows by an index."""
        if self.shared:
            return await self._loop.run_in_executor(self._readers, self._patiently, work)
        # In WAL mode a read never waits, and takes less time than a hop to another thread.
        return work(self._session())

    async def scan(self, work: Callable[[Session], T]) -> T:
        """For a read that may take long. It sees one moment, and holds up no click."""

        def at_one_moment(session: Session) -> T:
            with session.transaction(writes=False):
                return work(session)

        return await self._loop.run_in_executor(self._scanners, self._patiently, at_one_moment)

    async def write(self, work: Callable[[Session], T], then: Callable[[T], None] | None = None) -> T:
        """Returns once `work` is on disk. It may be run again, so it must touch nothing but the session.

        `then` runs on the event loop after the commit, even if the caller has been cancelled.
        """
        if self._closed:
            raise RuntimeError("the store is closed")
        job = _Job(work, then, self._loop.create_future())
        self._jobs.put(job)
        result: T = await job.future
        return result

    async def announce(self, news: str) -> None:
        """Tells the other replicas one word."""
        if self.shared:
            await self.write(lambda session: session.announce(news))

    async def close(self) -> None:
        self._closed = True
        self._jobs.put(None)
        for finish in (self._thread.join, self._readers.shutdown, self._scanners.shutdown):
            await asyncio.to_thread(finish)
        for session in self._sessions.values():
            session.connection.close()

    def _session(self) -> Session:
        """This thread's."""
        session = self._sessions.get(thread := threading.get_ident())
        if session is None or session.is_broken:
            session = self._sessions[thread] = self.database.backend.connect(
                impatient=thread == self._thread.ident
            )
        return session

    def _patiently(self, work: Callable[[Session], T]) -> T:
        give_up = time.monotonic() + _MOST_CONTENTION_SECONDS
        for attempts in count(1):
            session = self._session()
            try:
                return work(session)
            except Exception as error:
                if time.monotonic() > give_up or not session.may_try_again(error, attempts):
                    raise
        raise AssertionError

    def _write_until_closed(self) -> None:
        while first := self._jobs.get():
            batch = [first]
            try:
                self._commit(self._session(), batch, gather=True)
            except DatabaseAway as error:
                # The commit may have gone through, so nothing is run again.
                for job in batch:
                    job.error = error
            except Exception:
                self._commit_singly(batch)
            self._loop.call_soon_threadsafe(self._finish, batch)

    def _commit(self, session: Session, batch: list[_Job], gather: bool = False) -> None:
        with session.transaction():
            for job in batch:
                job.result = job.work(session)
                if gather and len(batch) < _MOST_PER_COMMIT and not self._jobs.empty():
                    if arrived := self._jobs.get():
                        batch.append(arrived)
                    else:
                        self._jobs.put(None)

    def _commit_singly(self, batch: list[_Job]) -> None:
        """Only the job at fault fails. This is cheaper than a savepoint around every job."""
        away = None
        for job in batch:
            try:
                if away:
                    raise away
                self._patiently(partial(self._commit, batch=[job]))
            except Exception as error:
                job.error = error
                away = error if isinstance(error, DatabaseAway) else None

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

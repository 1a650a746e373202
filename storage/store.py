"""The server's way to the database: one writer thread that commits whatever is queued together."""

import asyncio
import queue
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from storage.database import Database, transaction
from storage.statement import Session

T = TypeVar("T")
_MOST_PER_COMMIT = 256


@dataclass
class _Job:
    work: Callable[[Session], Any]
    then: Callable[[Any], None] | None
    future: asyncio.Future[Any]
    result: Any = None
    error: Exception | None = None


class Store:
    def __init__(self, database: Database) -> None:
        self._loop = asyncio.get_running_loop()
        self._reader = database.connect()
        self._writer = database.connect()
        self._jobs: queue.SimpleQueue[_Job | None] = queue.SimpleQueue()
        self._closed = False
        self._thread = threading.Thread(target=self._write_until_closed, name="hitl-writer", daemon=True)
        self._thread.start()

    async def read(self, work: Callable[[Session], T]) -> T:
        """Runs on the event loop: in WAL mode a read never waits, and takes less time than a thread hop."""
        return work(self._reader)

    async def write(self, work: Callable[[Session], T], then: Callable[[T], None] | None = None) -> T:
        """Returns once `work` is on disk. It may be run twice, so it must touch nothing but the session.

        `then` runs on the event loop after the commit, even if the caller has been cancelled.
        """
        if self._closed:
            raise RuntimeError("the store is closed")
        job = _Job(work, then, self._loop.create_future())
        self._jobs.put(job)
        result: T = await job.future
        return result

    async def close(self) -> None:
        self._closed = True
        self._jobs.put(None)
        await asyncio.to_thread(self._thread.join)
        self._reader.connection.close()
        self._writer.connection.close()

    def _write_until_closed(self) -> None:
        while first := self._jobs.get():
            batch = [first]
            try:
                self._commit(batch, gather=True)
            except Exception as error:
                if len(batch) == 1:
                    first.error = error
                else:
                    self._commit_singly(batch)
            self._loop.call_soon_threadsafe(self._finish, batch)

    def _commit(self, batch: list[_Job], gather: bool = False) -> None:
        with transaction(self._writer):
            for job in batch:
                job.result = job.work(self._writer)
                if gather and len(batch) < _MOST_PER_COMMIT and not self._jobs.empty():
                    if arrived := self._jobs.get():
                        batch.append(arrived)
                    else:
                        self._jobs.put(None)

    def _commit_singly(self, batch: list[_Job]) -> None:
        """Only the job at fault fails. This is cheaper than a savepoint around every job."""
        for job in batch:
            try:
                self._commit([job])
            except Exception as error:
                job.error = error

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

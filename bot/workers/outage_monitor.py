"""Detects when the bot was disconnected from Slack, and extends open requests by that time.

Slack hands a click to any one replica, so a replica that falls silent may have swallowed some. Each stores a
mark with the time at which it last heard Slack. A replica that finds a stale mark gives back the time since.
"""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Protocol

from bot.config.provider import ConfigProvider
from bot.runtime.clock import Clock
from bot.runtime.replicas import Replicas
from bot.services.requests.request_service import RequestService
from bot.services.requests.unrecorded_answers import UnrecordedAnswers
from bot.services.task_service import TaskService
from engine.requests.commands import Outage, RedrawCards
from storage import DatabaseUnavailable, slack_threads, tasks
from storage.cluster import heartbeats, timestamps
from storage.db.session import Session
from storage.db.store import Store
from storage.outbox import jobs
from storage.queries import history

log = logging.getLogger(__name__)
_PROBE = "written"
# Twice the ping interval and a margin. A stalled process or a jump of the clock also counts as an outage.
_MAX_SILENCE = 12
# After a crash, up to this much more time is given back than was lost.
_SAVE_EVERY = 2
_RECOVERY_SECONDS = 5


class MonitoredConnection(Protocol):
    def connection(self) -> object:
        """None while disconnected. A connection that is opened again is a different object."""

    def silence(self) -> float:
        """Seconds since the connection last proved to be alive."""

    def problem(self) -> str | None:
        """Why clicks do not arrive, if there is a known cause other than a broken connection."""

    def look_for_lost_clicks(self) -> None:
        """Another replica has stopped hearing Slack, and Slack may go on sending it clicks."""

    async def check(self, probe: Callable[[], Awaitable[None]]) -> None:
        """Called several times a second. `probe` has a card updated, which makes Slack send an event."""


def _probe(session: Session) -> None:
    # A new value each time, since SQLite does not write what is already there.
    timestamps.put(session, _PROBE, time.time())


class OutageMonitor:
    def __init__(
        self,
        store: Store,
        clock: Clock,
        config: ConfigProvider,
        unrecorded: UnrecordedAnswers,
        request_service: RequestService,
        task_service: TaskService,
        token_error: Callable[[], str | None],
        slack_connection: MonitoredConnection,
        replicas: Replicas,
    ) -> None:
        self._store = store
        self._clock = clock
        self._config = config
        self._unrecorded = unrecorded
        self._request_service = request_service
        self._task_service = task_service
        self._token_error = token_error
        self._slack_connection = slack_connection
        self._replicas = replicas
        self._mark = heartbeats.PREFIX + self._store.replica
        self.heard_at = self._saved_at = self._clock()
        # The connections to Slack and the database as they were at the last recovery. A change is a break.
        self._connection: object = None
        self._has_heard = False
        self._cannot_write = False
        self._checking = asyncio.Lock()
        # Each is awaited before the time of an outage is given back.
        self.before_crediting: list[Callable[[], Awaitable[None]]] = []

    async def load(self) -> None:
        _, left = await self._store.read(self._marks)
        self.heard_at = min(left.values(), default=self._clock())

    def disconnected_since(self) -> float | None:
        unbroken = self._connection is not None and self._connection == self._connected()
        return None if unbroken and self._clock() - self.heard_at <= _MAX_SILENCE else self.heard_at

    def problem(self) -> str | None:
        if error := self._token_error():
            return f"Slack refuses the bot's token ({error})"
        disconnected = "Slack cannot be heard" if self.disconnected_since() is not None else None
        return "; ".join(filter(None, [disconnected, self._slack_connection.problem()])) or None

    async def wait_for_recovery(self) -> None:
        """If a break has just ended, waits until open requests are marked as having unread replies."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_RECOVERY_SECONDS):
                while self._connected() is not None and self.disconnected_since() is not None:
                    await asyncio.sleep(0.02)

    async def others_heard_until(self) -> float:
        """The time up to which every click that Slack handed to another replica has been recorded."""
        found = await self._store.read(heartbeats.marks)
        return min((at for name, at in found.items() if name != self._mark), default=float("inf"))

    async def check(self, recovered: Callable[[], Awaitable[None]]) -> None:
        async with self._checking:
            await self._follow_the_clock_back()
            await self._slack_connection.check(self._redraw_a_card)
            connection, silence = self._connected(), self._slack_connection.silence()
            if connection is None or silence > _MAX_SILENCE:
                if self._connection is not None:
                    log.warning("cannot hear Slack, or record what it says; the policies' timers are held")
                self._connection = None
            elif self.disconnected_since() is None:
                self.heard_at = max(self.heard_at, self._clock() - silence)
                if abs(self._clock() - self._saved_at) >= _SAVE_EVERY:
                    await self._save()
                    if self._store.shared:
                        await self._settle(own_break=False)
            elif await self._can_write():
                self._connection = None
                # Answers that could not be recorded are stored first, as the mark says that none is missing.
                with suppress(Exception):
                    await self._unrecorded.flush()
                await self._settle(own_break=True)
                self.heard_at, self._connection, self._has_heard = self._clock(), connection, True
                await self._save()
                await recovered()

    async def leave(self) -> None:
        """Removes this replica's heartbeat, unless it is the last.

        The next replica to start measures the outage from the one that remains.
        """

        def hand_over(session: Session) -> None:
            session.lock(heartbeats.PREFIX)
            found = heartbeats.marks(session)
            if self._mark in found and len(found) > 1:
                timestamps.remove(session, self._mark, found[self._mark])

        if self._connection is not None:
            await self._save()
            if not self._unrecorded:
                await self._store.write(hand_over)
        elif not await self._store.read(heartbeats.marks):
            await self._save()

    async def _save(self) -> None:
        """If this write fails, as on a full disk, an answer would fail too, so the time does not count."""
        worked_at, self._saved_at = self._saved_at, self._clock()
        # While this replica holds an unrecorded answer, its mark stays behind so that no other approves.
        withheld = self._store.shared and self._unrecorded
        try:
            await self._store.write(
                _probe if withheld else partial(timestamps.put, name=self._mark, at=self.heard_at)
            )
        except Exception:
            log.warning("cannot write to the database; the policies' timers are held")
            self.heard_at, self._connection, self._cannot_write = min(self.heard_at, worked_at), None, True
            raise

    async def _can_write(self) -> bool:
        if self._cannot_write:
            with suppress(Exception):
                await self._store.write(_probe)
                self._cannot_write = False
        return not self._cannot_write

    async def _follow_the_clock_back(self) -> None:
        """Without this, outages would go unnoticed and retries would wait until the clock had caught up."""
        set_back_by = self.heard_at - self._clock()
        if set_back_by > _SAVE_EVERY:
            log.warning("the clock has been set back by about %.0f s", set_back_by)
            self.heard_at = self._clock()
            await self._store.write(lambda session: jobs.hasten(session, jobs.lanes(session)))

    def _connected(self) -> object:
        """A click counts as heard only if it can be recorded, and its form be opened with the bot's token."""
        both = self._slack_connection.connection(), self._replicas.connection()
        return None if None in both or self._token_error() else both

    def _marks(self, session: Session) -> tuple[dict[str, float], dict[str, float]]:
        """All marks, and the stale ones: those of other replicas, or of an earlier run of this one."""
        found = heartbeats.marks(session)
        stale = heartbeats.stale(session, found, self._clock())
        if self._has_heard:
            stale.pop(self._mark, None)
        return found, stale

    async def _settle(self, own_break: bool) -> None:
        found, left = await self._store.read(self._marks)
        # If there are marks and none is ours, another replica has been hearing in our place.
        if own_break and (self._mark in found or not found):
            left[self._mark] = self.heard_at
        if not left:
            return
        if not own_break:
            # A replica that was cut off leaves a dead socket, which Slack may forget before any deadline.
            self._slack_connection.look_for_lost_clicks()
        for prepare in self.before_crediting:
            await prepare()
        await self._credit_outage(Outage(min(left.values()), self._clock()))

        def settled(session: Session) -> None:
            # In one transaction, so that there is always a mark to count from.
            timestamps.put(session, self._mark, self._clock() if own_break else self.heard_at)
            for name in left.keys() - {self._mark}:
                timestamps.remove(session, name, left[name])

        await self._store.write(settled)

    async def _credit_outage(self, outage: Outage) -> None:
        waiting = await self._store.read(history.open_ids)
        running = [each.id for each in await self._store.read(tasks.running)]
        # These have no time to be given back, but their threads are read again too.
        ended_requests, ended_tasks = await self._store.read(
            partial(slack_threads.recently_ended, policies=self._config.current.policies, before=outage.since)
        )
        request_ids, task_ids = [*waiting, *ended_requests], [*running, *ended_tasks]
        outcomes = await asyncio.gather(
            *(self._request_service.apply(id, outage) for id in request_ids),
            *(self._task_service.apply(id, outage) for id in task_ids),
            return_exceptions=True,
        )
        for id, outcome in zip([*request_ids, *task_ids], outcomes, strict=True):
            if isinstance(outcome, DatabaseUnavailable):
                raise outcome
            if isinstance(outcome, Exception):
                log.error("could not give time back to %s", id, exc_info=outcome)
                if id in waiting:
                    self._unrecorded.add(id)
        if waiting:
            log.info(
                "hearing Slack; gave %.0f s back to %d requests", outage.until - outage.since, len(waiting)
            )

    async def _redraw_a_card(self) -> None:
        """With no open card there is nothing to click, and the next card to be posted is echoed anyway."""
        for id in await self._store.read(history.open_ids):
            if (await self._request_service.get(id)).delivery.cards:
                await self._request_service.apply(id, RedrawCards())
                return

"""The connection that shows this replica to be running, and receives the others' notifications."""

import asyncio
import logging
import time
from collections.abc import Callable
from typing import Any

import psycopg

from storage.db.database import Database
from storage.db.postgres import CHANNEL, REPLICA_NAME_PREFIX, Postgres

log = logging.getLogger(__name__)
_HEARTBEAT_SECONDS = 2
# PostgreSQL ends the connection of a replica that has frozen, and the others take over its work.
_IDLE_LIMIT = "SET idle_session_timeout = '10s'"


class PostgresListener:
    def __init__(self, database: Database, on_message: Callable[[str | None], None]) -> None:
        """`on_message` is called with each message, or with None when some may have been missed."""
        assert isinstance(database.backend, Postgres)
        self._replica = database.replica
        self._options: dict[str, Any] = database.backend.options | {
            "application_name": REPLICA_NAME_PREFIX + database.replica
        }
        self._on_message = on_message
        self.present = asyncio.Event()
        self.connection: psycopg.AsyncConnection | None = None
        self.lost_at = time.monotonic()

    async def stay(self) -> None:
        while True:
            try:
                connecting = psycopg.AsyncConnection.connect(**self._options, autocommit=True)
                async with await connecting as connection:
                    await self._listen(connection)
            except psycopg.Error as error:
                if self.connection:
                    log.warning("lost the connection to PostgreSQL (%s)", type(error).__name__)
                    self.connection, self.lost_at = None, time.monotonic()
            await asyncio.sleep(0.25)

    async def _listen(self, connection: psycopg.AsyncConnection) -> None:
        await connection.execute(_IDLE_LIMIT)
        await connection.execute(f"LISTEN {CHANNEL}")
        self.connection = connection
        self.present.set()
        self._on_message(None)
        while True:
            async for notification in connection.notifies(timeout=_HEARTBEAT_SECONDS):
                replica, *messages = notification.payload.split(" ")
                if replica != self._replica:
                    for message in messages:
                        self._on_message(message)
            await connection.execute("SELECT 1")

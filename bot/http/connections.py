"""Deadlines and limits for clients' connections.

A connection is *waiting* while the next move is the client's: sending a call or its body, or reading the
answer. Waiting connections have a deadline and share one allowance of memory. When memory or open files run
short, the one that has been silent for longest is dropped, so stalled clients cannot keep others out.
A call that is being handled, such as a long poll, is not waiting and is never dropped.
"""

import asyncio
import logging
import math
import time
from collections import OrderedDict
from collections.abc import Callable
from typing import Any, cast

log = logging.getLogger(__name__)

# A client that is sending may pause for READ_SECONDS, and must average MIN_BYTES_PER_SECOND.
READ_SECONDS = 10
MIN_BYTES_PER_SECOND = 8 * 1024
WRITE_SECONDS = 30
# Proxies commonly reuse a connection for 60 seconds, and they should be the ones to close it.
IDLE_SECONDS = 75
MAX_WAITING_BYTES = 48 * 2**20
# A connection takes a few kilobytes even if it has sent nothing.
MAX_WAITING_CONNECTIONS = 20_000
READ_CHUNK_BYTES = 32 * 1024
# File descriptors that are kept free for the database, Slack, webhooks and email.
_RESERVED_FILES = 256
_LOG_SECONDS = 60


class Connections:
    def __init__(self, max_files: int, clock: Callable[[], float] = time.monotonic) -> None:
        self.clock = clock
        self.count = 0
        self._max_count = max_files - min(_RESERVED_FILES, max_files // 8)
        self._out_of_files = (
            f"running out of open files (the limit is {max_files:,}): dropping idle connections and refusing "
            "further long polls; raise the limit (ulimit -n, LimitNOFILE) or add a replica"
        )
        # The bytes held by each waiting connection. The one that has been silent for longest comes first.
        self._waiting: OrderedDict[Connection, int] = OrderedDict()
        self._waiting_bytes = 0
        self._logged_at: dict[str, float] = {}
        # All connections share one buffer, because each read is copied out of it at once.
        self.read_buffer = memoryview(bytearray(READ_CHUNK_BYTES))

    def hold(self, connection: "Connection", more_bytes: int) -> None:
        """Marks a connection as waiting and just active. Drops others if too much memory is then held."""
        self._waiting[connection] = self._waiting.pop(connection, 0) + more_bytes
        self._waiting_bytes += more_bytes
        while self._waiting_bytes > MAX_WAITING_BYTES:
            self._warn("too much data is in flight: dropping the large transfers that are furthest behind")
            # Dropping an ordinary call would hurt its caller and free next to nothing.
            average = self._waiting_bytes / len(self._waiting)
            next(each for each, held in self._waiting.items() if held >= average).drop()

    def release(self, connection: "Connection") -> None:
        self._waiting_bytes -= self._waiting.pop(connection, 0)

    def make_room_for_a_connection(self) -> None:
        while len(self._waiting) > MAX_WAITING_CONNECTIONS:
            self._warn("too many connections are idle: dropping those that have been silent longest")
            next(iter(self._waiting)).close()
        while self.count > self._max_count and self._waiting:
            self._warn(self._out_of_files)
            next(iter(self._waiting)).close()

    def has_room_for_a_long_poll(self) -> bool:
        """Long polls must leave some connections for the calls that would end them."""
        if self.count - len(self._waiting) <= self._max_count * 0.95:
            return True
        self._warn(self._out_of_files)
        return False

    async def drop_overdue(self) -> None:
        now = self.clock()
        for connection in [each for each in self._waiting if each.deadline <= now]:
            connection.drop()

    def _warn(self, message: str) -> None:
        """Logs each message at most once a minute."""
        now = self.clock()
        if now - self._logged_at.get(message, -math.inf) >= _LOG_SECONDS:
            self._logged_at[message] = now
            log.warning("%s", message)


class Connection(asyncio.BufferedProtocol):
    """Wraps aiohttp's protocol for one socket, to enforce the deadlines and count the bytes held."""

    __slots__ = ("_connections", "_http", "_in_call", "_transport", "_upload", "deadline", "skips_body")

    def __init__(self, connections: Connections, http: asyncio.Protocol) -> None:
        self._connections = connections
        self._http = http
        self._transport: asyncio.Transport | None = None
        self._in_call = False
        self._upload: asyncio.Timeout | None = None
        self.deadline = math.inf
        # The call has been answered, and aiohttp is throwing away the rest of its body.
        self.skips_body = False

    def begin_call(self) -> None:
        self._in_call = True
        self.stop_waiting()

    def end_call(self, held_bytes: int, seconds: float) -> None:
        """Gives the client `seconds` to read the response and begin another call."""
        self._in_call = False
        self._wait(seconds, held_bytes)

    def begin_upload(self, upload: asyncio.Timeout) -> None:
        """Dropping the connection will now make `upload` expire, so that the client can be told why."""
        self._upload = upload
        self._wait(READ_SECONDS)

    def count_upload(self, size: int) -> None:
        if self._upload:
            self._connections.hold(self, size)

    def stop_waiting(self) -> None:
        self._upload, self.deadline = None, math.inf
        self._connections.release(self)

    def drop(self) -> None:
        if upload := self._upload:
            self.stop_waiting()
            upload.reschedule(0)
        else:
            self.close()

    def close(self) -> None:
        if transport := self._transport:
            self._forget()
            # `close` would wait for a client that does not read.
            transport.abort()

    def _wait(self, seconds: float, held_bytes: int = 0) -> None:
        if self._transport:
            self.deadline = self._connections.clock() + seconds
            self._connections.release(self)
            self._connections.hold(self, held_bytes)

    def _forget(self) -> None:
        self.stop_waiting()
        if self._transport:
            self._transport = None
            self._connections.count -= 1

    # The rest is called by the event loop.

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._http.connection_made(transport)
        self._connections.count += 1
        self._wait(READ_SECONDS)
        self._connections.make_room_for_a_connection()

    def connection_lost(self, error: Exception | None) -> None:
        self._forget()
        self._http.connection_lost(error)

    def get_buffer(self, _size_hint: int) -> Any:
        return self._connections.read_buffer

    def buffer_updated(self, size: int) -> None:
        self._http.data_received(bytes(self._connections.read_buffer[:size]))
        if self._transport is None:
            return
        if self.deadline < math.inf:
            earned = self.deadline + size / MIN_BYTES_PER_SECOND
            self.deadline = min(earned, self._connections.clock() + READ_SECONDS)
        # An upload is counted as it is read, which is after any decompression.
        self._connections.hold(self, 0 if self._upload or self.skips_body else size)

    def eof_received(self) -> bool | None:
        return self._http.eof_received()

    def pause_writing(self) -> None:
        self._http.pause_writing()
        if self._in_call and self._transport:
            self._wait(WRITE_SECONDS, self._transport.get_write_buffer_size())

    def resume_writing(self) -> None:
        self._http.resume_writing()
        if self._in_call:
            self.stop_waiting()

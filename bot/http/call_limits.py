"""Limits that hold on every route: how large a body may be, how long it may take, and how many at once."""

import asyncio
from collections.abc import Callable
from itertools import chain
from typing import cast

from aiohttp import web
from aiohttp.typedefs import Handler

from bot.api.middleware import BAD_ENCODING, TOKEN_CACHE, Busy, bearer_of, refusal_response
from bot.http.body_budget import BodyBudget
from bot.http.connections import IDLE_SECONDS, WRITE_SECONDS, Connection, Connections
from bot.slack.manifest import EVENTS_PATH
from bot.web.cookies import Cookies
from bot.web.page_context import SITE
from engine.errors import Refusal
from hitl.shared.constants import MAX_CALL_BYTES, Code

CONNECTIONS = web.AppKey("connections", Connections)
BUDGET = web.AppKey("body_budget", BodyBudget)

MAX_ANONYMOUS_BYTES = 64 * 1024
# Slack's signature covers the body, so the body has to be read first. A payload holds a view of up to 250 kB
# with its inputs, percent-encoded, or four copies of an edited message of up to 40,000 characters.
MAX_SLACK_BYTES = 2 * 2**20
# A body up to this size takes less memory than its connection, and is not counted against the budget.
_NEGLIGIBLE_BYTES = 1024
# aiohttp keeps a connection's last request and response in memory. If they are larger than this, the
# connection is closed.
_MAX_KEPT_BYTES = 128 * 1024
_TOO_SLOW = "the body came too slowly, or the server is busy with others"


class LimitedRequest(web.Request):
    """The limits apply inside `read`, so that each route answers a refusal in its own format."""

    _body: bytes | None = None
    release_budget: Callable[[], None] | None = None

    async def read(self) -> bytes:
        if self._body is None:
            body = await self._receive()
            if len(body) > _NEGLIGIBLE_BYTES:
                self.release_budget = await self.config_dict[BUDGET].reserve(body)
            self._body = body
        return self._body

    async def read_piece(self, size: int) -> bytes:
        """The next `size` bytes, or the rest. A route that streams its body limits the total itself."""
        connection = _connection_of(self)
        try:
            async with asyncio.timeout(None) as upload:
                connection.begin_upload(upload)
                return await self.content.readexactly(size)
        except asyncio.IncompleteReadError as end:
            return end.partial
        except web.RequestPayloadError:
            raise Refusal(Code.INVALID, BAD_ENCODING) from None
        except TimeoutError:
            raise Busy(_TOO_SLOW) from None
        finally:
            connection.stop_waiting()

    async def _receive(self) -> bytes:
        connection = _connection_of(self)
        if self.content.is_eof() and self.content.total_bytes <= MAX_ANONYMOUS_BYTES:
            connection.stop_waiting()
            return self.content.read_nowait()
        limit = await self._max_bytes()
        if (self.content_length or 0) > limit:
            raise _too_large(limit)
        body = bytearray()
        try:
            async with asyncio.timeout(None) as upload:
                connection.begin_upload(upload)
                async for chunk in self.content.iter_any():
                    body += chunk
                    if len(body) > limit:
                        raise _too_large(limit)
                    connection.count_upload(len(chunk))
            return bytes(body)
        except TimeoutError:
            raise Busy(_TOO_SLOW) from None
        finally:
            connection.stop_waiting()
            body.clear()  # An exception's traceback would otherwise keep the buffer alive.

    async def _max_bytes(self) -> int:
        if self.path == EVENTS_PATH:
            return MAX_SLACK_BYTES
        return MAX_CALL_BYTES if await self._is_signed_in() else MAX_ANONYMOUS_BYTES

    async def _is_signed_in(self) -> bool:
        if site := self.config_dict.get(SITE):
            secret = Cookies(self, site.public_url()).get("session")
            return bool(secret and await site.sign_in.actor_of(secret))
        return await self.config_dict[TOKEN_CACHE].is_active(bearer_of(self))


@web.middleware
async def limit_calls(request: web.Request, handler: Handler) -> web.StreamResponse:
    connection = _connection_of(request)
    response: web.StreamResponse | None = None
    connection.begin_call()
    try:
        if "wait" in request.query and not request.app[CONNECTIONS].has_room_for_a_long_poll():
            response = refusal_response(Busy("the server has too many connections to hold another"))
            response.force_close()
        else:
            # This cancels aiohttp's idle timer, which every long poll would otherwise keep in memory.
            request.protocol.keep_alive(True)
            response = await handler(request)
    finally:
        _end_call(cast(LimitedRequest, request), response, connection)
    return response


def _end_call(request: LimitedRequest, response: web.StreamResponse | None, connection: Connection) -> None:
    if request.release_budget:
        request.release_budget()
    connection.skips_body = not request.content.is_eof()
    header_bytes = sum(map(len, chain.from_iterable(request.raw_headers)))
    answer_bytes = (response.content_length or 0) if response is not None else 0
    # Everything is in memory twice: as raw bytes, and as Python objects.
    held = 2 * (header_bytes + len(request._body or b"") + answer_bytes)
    if response is not None and (connection.skips_body or held > _MAX_KEPT_BYTES):
        response.force_close()
        request._body = None
        connection.end_call(2 * (header_bytes + answer_bytes), WRITE_SECONDS)
    else:
        connection.end_call(held, IDLE_SECONDS)


def _connection_of(request: web.Request) -> Connection:
    if request.transport is None:
        raise asyncio.CancelledError  # The client has gone, for which aiohttp cancels every handler.
    return cast(Connection, request.transport.get_protocol())


def _too_large(limit: int) -> Refusal:
    if limit == MAX_ANONYMOUS_BYTES:
        return Refusal(
            Code.TOO_LARGE, f"the body is too large; until you sign in, the limit is {limit // 1024} KiB"
        )
    return Refusal(Code.TOO_LARGE, f"the body is too large; the limit is {limit // 2**20} MiB a call")

"""Files that the dashboard writes while they are downloaded."""

import asyncio
import io
import logging
from collections.abc import AsyncIterator, Callable, Iterable
from typing import IO, TypeVar

from aiohttp import web

from bot.web.page_context import PageContext

log = logging.getLogger(__name__)
T = TypeVar("T")
_CONTENT_TYPES = {"jsonl": "application/x-ndjson", "csv": "text/csv"}


async def download(
    ctx: PageContext,
    name: str,
    write: Callable[[Iterable[T], IO[str]], None],
    batches: AsyncIterator[list[T]],
) -> web.StreamResponse:
    """It sends a batch at a time, so that a slow download holds no connection to the database."""

    def encoded(batch: list[T]) -> bytes:
        write(batch, out := io.StringIO())
        return out.getvalue().encode()

    heading = encoded([])
    response = web.StreamResponse(
        headers={
            "Content-Type": f"{_CONTENT_TYPES[name.rpartition('.')[2]]}; charset=utf-8",
            "Content-Disposition": f'attachment; filename="{name}"',
        }
    )
    await response.prepare(ctx.http_request)
    try:
        await response.write(heading)
        async for batch in batches:
            await response.write((await asyncio.to_thread(encoded, batch)).removeprefix(heading))
    except Exception as error:
        if not isinstance(error, ConnectionError):
            log.exception("an export for %s failed", ctx.actor.id)
        # Abort, so that the browser reports a failed download and does not keep a truncated file.
        if transport := ctx.http_request.transport:
            transport.abort()
    return response

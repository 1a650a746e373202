"""`/v1/attachments`, and the download of a request's files, which the dashboard shares."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, aclosing, asynccontextmanager, suppress
from typing import Protocol, cast
from urllib.parse import quote
from weakref import WeakValueDictionary

from aiohttp import web

from bot.api import response_types
from bot.api.middleware import Busy, Guard, json_response
from bot.api.openapi.decorator import operation
from bot.api.requests.responses import attachment_view
from bot.services.attachments.downloads import DamagedFile, Downloads, StoredFile
from bot.services.attachments.uploads import Uploads
from engine.attachments.file_types import TEXT
from engine.errors import Refusal
from hitl.shared.constants import Code
from storage import DatabaseUnavailable
from storage.tokens import Token

MAX_UPLOADS, MAX_UPLOADS_PER_TOKEN = 16, 4
_MAX_QUEUE_SECONDS = 5
_INERT_HEADERS = {
    "Content-Security-Policy": "sandbox; default-src 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class _StreamedBody(Protocol):
    """What `bot.http.call_limits.LimitedRequest` adds to every request."""

    async def read_piece(self, size: int) -> bytes: ...


class AttachmentRoutes:
    def __init__(self, uploads: Uploads, downloads: Downloads) -> None:
        self._uploads = uploads
        self._downloads = downloads
        self._turns = asyncio.Semaphore(MAX_UPLOADS)
        self._turns_by_token: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()

    def table(self, guarded: Guard) -> Sequence[web.RouteDef]:
        return [
            web.post("/v1/attachments", guarded(self.upload)),
            web.get("/v1/requests/{id}/attachments/{number}", guarded(self.download), allow_head=False),
        ]

    @operation(
        "Upload a file, to name in a request's `attachments`",
        response_types.UploadView,
        query=["name", "sha256"],
        errors=[413],
        takes_a_file=True,
    )
    async def upload(self, http_request: web.Request, token: Token) -> web.Response:
        if token.actor.type != "caller":
            raise Refusal(Code.FORBIDDEN, "a person's token decides and cannot upload")
        if http_request.content_type.startswith("multipart/"):
            raise Refusal(
                Code.INVALID, "send the file itself as the body, as `curl --data-binary @FILE` does"
            )
        query = http_request.query
        # A compressed body's length says nothing of the file's.
        size = None if "Content-Encoding" in http_request.headers else http_request.content_length
        read = cast(_StreamedBody, http_request).read_piece
        async with self._turn(token.name):
            id, attachment = await self._uploads.receive(
                token.actor.id, query.get("name", ""), size, query.get("sha256"), read
            )
        return json_response({"id": id, **attachment_view(attachment, is_own=True)})

    @operation("Download one of a request's files", bytes)
    async def download(self, http_request: web.Request, token: Token) -> web.StreamResponse:
        path = http_request.match_info
        file = await self._downloads.file_for(token.actor, path["id"], path["number"])
        return await send_file(http_request, file)

    @asynccontextmanager
    async def _turn(self, token_name: str) -> AsyncIterator[None]:
        own_turns = self._turns_by_token.setdefault(token_name, asyncio.Semaphore(MAX_UPLOADS_PER_TOKEN))
        async with AsyncExitStack() as held:
            try:
                async with asyncio.timeout(_MAX_QUEUE_SECONDS):
                    await held.enter_async_context(own_turns)
                    await held.enter_async_context(self._turns)
            except TimeoutError:
                raise Busy("the server is busy with other uploads") from None
            yield


async def send_file(http_request: web.Request, file: StoredFile) -> web.StreamResponse:
    attachment = file.attachment
    disposition = "inline" if attachment.file_type.is_image else "attachment"
    name = attachment.download_name
    in_ascii = "".join(each if each.isascii() else "_" for each in name)
    response = web.StreamResponse(headers=_INERT_HEADERS)
    response.headers["Content-Disposition"] = (
        f"{disposition}; filename=\"{in_ascii}\"; filename*=UTF-8''{quote(name, safe='')}"
    )
    response.content_type, response.content_length = attachment.type, attachment.size
    if attachment.type == TEXT:
        response.charset = "utf-8"
    try:
        with suppress(ConnectionError):
            await response.prepare(http_request)
            async with aclosing(file.read()) as chunks:
                async for chunk in chunks:
                    await response.write(chunk)
                    # On SQLite nothing else here waits, so a fast reader would hold the event loop.
                    await asyncio.sleep(0)
    except (DamagedFile, DatabaseUnavailable):
        # The headers have gone, so only a body that is too short can tell the client.
        if transport := http_request.transport:
            transport.abort()
    return response

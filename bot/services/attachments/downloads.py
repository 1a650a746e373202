"""Reads a request's files, one chunk at a time."""

import hashlib
import logging
from collections.abc import AsyncGenerator, Callable
from dataclasses import dataclass
from functools import partial

from bot.services.requests.request_service import RequestService
from engine.attachments.model import Attachment
from engine.errors import Refusal
from engine.permissions import Actor
from engine.requests.model import Request
from hitl.shared.constants import Code
from storage import attachments
from storage.db.store import Store

log = logging.getLogger(__name__)


class DamagedFile(Exception):
    """The stored bytes are not those that the request names."""


@dataclass(frozen=True)
class StoredFile:
    attachment: Attachment
    read: Callable[[], AsyncGenerator[bytes]]


class Downloads:
    def __init__(self, store: Store, request_service: RequestService) -> None:
        self._store = store
        self._request_service = request_service

    async def file_for(self, actor: Actor, id: str, number: str) -> StoredFile:
        """Files are numbered from 1."""
        files = await self.files_of(await self._request_service.get_for(actor, id))
        if file := {str(place): each for place, each in enumerate(files, 1)}.get(number):
            return file
        raise Refusal(Code.NOT_FOUND, f"{id} has no such attachment, or retention has erased it")

    async def files_of(self, request: Request) -> list[StoredFile]:
        content = await self._request_service.content_of(request)
        ids = await self._store.read(partial(attachments.linked, request=request.id))
        # Retention may have removed the links since the content was read.
        pairs = zip(content.attachments, ids, strict=False)
        return [StoredFile(each, partial(self._read, id, each)) for each, id in pairs]

    async def _read(self, id: str, attachment: Attachment) -> AsyncGenerator[bytes]:
        """The last chunk is held back until the hash is known, so an altered file never arrives whole."""
        digest, number, left = hashlib.sha256(), 0, attachment.size
        while left > 0:
            data = await self._store.read(partial(attachments.chunk, id=id, number=number)) or b""
            digest.update(data)
            number, left = number + 1, left - len(data)
            if not data or (left <= 0 and digest.hexdigest() != attachment.sha256):
                log.warning("the stored file %s is gone, or does not match its hash", id)
                raise DamagedFile
            yield data

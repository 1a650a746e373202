"""Receives files, and removes those that no request uses."""

import asyncio
import sys
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from bot.runtime.clock import Clock
from bot.services.unit_of_work import new_id
from engine.attachments.intake import Intake
from engine.attachments.model import Attachment
from engine.errors import Refusal
from engine.requests.commands import CreateRequest
from hitl.shared.attachments import MAX_FILE_BYTES, problem_with_sizes, size_text
from hitl.shared.constants import Code
from storage import DatabaseUnavailable, attachments
from storage.db.session import Session
from storage.db.store import Store

# Each chunk is a write of its own, so that a click never waits behind more than one for each upload.
CHUNK_BYTES = 128 * 1024
UNUSED_SECONDS = 3600
_KEPT_AT_LEAST_SECONDS = 300
MAX_UNUSED_FILES, MAX_UNUSED_BYTES = 200, 200 * 2**20


class Uploads:
    def __init__(self, store: Store, clock: Clock) -> None:
        self._store = store
        self._clock = clock
        # Masking holds the GIL, so a second thread would only slow the event loop further.
        self._masking = asyncio.Lock()

    async def receive(
        self,
        caller: str,
        name: str,
        size: int | None,
        sha256: str | None,
        read: Callable[[int], Awaitable[bytes]],
    ) -> tuple[str, Attachment]:
        """`read` gives as many bytes as it is asked for, and fewer only at the end of the file."""
        intake, id, write = Intake(name), new_id("att_"), self._store.write
        intake.check_size(size or 0)
        reserved = MAX_FILE_BYTES if size is None else size
        kept = None
        try:
            while not await write(partial(_begin_if_room, id, caller, reserved, self._clock())):
                await self._make_room(caller)
            await self._store_chunks(id, intake, read)
            attachment = intake.finish(sha256)
            finish = partial(attachments.finish, id=id, caller=caller, attachment=attachment)
            kept = await write(partial(finish, now=self._clock()))
            return kept, attachment
        finally:
            if kept != id:
                with suppress(DatabaseUnavailable):  # The sweep removes it later.
                    await self._remove(id, before=sys.float_info.max)

    async def attach(self, command: CreateRequest, ids: Sequence[str]) -> CreateRequest:
        """The content names files by hash and not by id, so that a key matches after another upload."""
        if not ids:
            return command
        found = await self._store.read(partial(find_all, ids=ids, caller=command.actor.id))
        return replace(command, content=replace(command.content, attachments=found), uploads=tuple(ids))

    async def remove_unused(self) -> bool:
        """Returns whether there were any."""
        before, found = self._clock() - UNUSED_SECONDS, False
        while ids := await self._store.read(partial(attachments.stale, before=before)):
            found = True
            for id in ids:
                await self._remove(id, before)
        return found

    async def _make_room(self, caller: str) -> None:
        """A check that passes leaves its uploads unused, and must not use up the caller's limit."""
        before = self._clock() - _KEPT_AT_LEAST_SECONDS
        if id := await self._store.read(partial(attachments.oldest_unused, caller=caller, before=before)):
            return await self._remove(id, before)
        limit = f"{MAX_UNUSED_FILES} files and {size_text(MAX_UNUSED_BYTES)}"
        raise Refusal(
            Code.TOO_LARGE,
            f"this token has too many recent uploads that no request uses; the limit is {limit}",
        )

    async def _store_chunks(self, id: str, intake: Intake, read: Callable[[int], Awaitable[bytes]]) -> None:
        number, is_last = 0, False
        while not is_last:
            data = await read(CHUNK_BYTES)
            is_last = len(data) < CHUNK_BYTES
            async with self._masking:
                stored = await asyncio.to_thread(intake.feed, data, is_last)
            if stored:
                await self._store.write(partial(attachments.add_chunk, id=id, number=number, data=stored))
                number += 1

    async def _remove(self, id: str, before: float) -> None:
        while await self._store.write(partial(attachments.remove_some, id=id, before=before)):
            pass


def find_all(session: Session, ids: Sequence[str], caller: str) -> tuple[Attachment, ...]:
    """Another token's upload gets the same refusal as one that does not exist."""
    found = []
    for id in ids:
        if (attachment := attachments.find(session, id, caller)) is None:
            raise Refusal(
                Code.INVALID,
                f"attachments: this token has no upload {id!r}; unused ones last an hour at most",
            )
        found.append(attachment)
    if problem := problem_with_sizes([each.sent_size for each in found]):
        raise Refusal(Code.TOO_LARGE, f"attachments: {problem}")
    return tuple(found)


def _begin_if_room(id: str, caller: str, size: int, now: float, session: Session) -> bool:
    count, used = attachments.unused(session, caller)
    if has_room := count < MAX_UNUSED_FILES and used + size <= MAX_UNUSED_BYTES:
        attachments.begin(session, id, caller, size, now)
    return has_room

"""Gathers what the renderers need of a request."""

import asyncio

from cachetools import LRUCache

from blocks.shown import Shown
from blocks.wording import Subject
from bot.service import Service
from engine.request import Request

MOST_MASKED_AT_ONCE = 20_000
_CACHED_CHARACTERS = 16_000_000


class Subjects:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._shown: LRUCache[tuple[str, str, str | None], Shown] = LRUCache(
            _CACHED_CHARACTERS, getsizeof=lambda shown: min(shown.length + 4000, _CACHED_CHARACTERS)
        )

    async def of(self, request: Request) -> Subject:
        service, key = self._service, (request.id, request.digest, request.first_digest)
        shown = self._shown.get(key)
        if shown is None:
            content = await service.content_of(request)
            before = None
            if request.first_digest:
                before = await service.content_of(request, request.first_digest)
            elif request.revises:
                before = await service.content_of(await service.get(request.revises))
            # Masking megabytes would hold up everybody's clicks.
            slow = before is not None or len(content.encoded) > MOST_MASKED_AT_ONCE
            shown = await asyncio.to_thread(Shown.of, content, before) if slow else Shown.of(content)
            self._shown[key] = shown
        return Subject(
            request, shown, service.config.policies.get(request.policy), service.people.roster(request.policy)
        )

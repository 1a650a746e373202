"""Builds a request's view model, and caches its masked content."""

import asyncio
from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import partial

from cachetools import LRUCache

from blocks.viewmodel.content.masked import MaskedContent
from blocks.viewmodel.request import RequestViewModel
from bot.config.provider import ConfigProvider
from bot.services.requests.request_service import RequestService
from bot.services.shared.dashboard_paths import path_of
from bot.services.shared.people import People
from engine.content.model import Content
from engine.requests.answers.edits import summary_of_edits
from engine.requests.model import Request
from hitl.shared.masking import Secrecy
from storage.retention import redact

MAX_MASKED_AT_ONCE = 20_000
_CACHED_CHARACTERS = 16_000_000
# Parsed and masked, a larger content can take tens of megabytes, so only one is masked at a time.
_MAX_CONCURRENT_CHARACTERS = 250_000
# Parsing Markdown holds the GIL, so several threads of it would starve the event loop.
_MAX_CONCURRENT_MARKDOWN = 5000


class ViewCache:
    def __init__(
        self,
        config: ConfigProvider,
        people: People,
        public_url: Callable[[], str],
        request_service: RequestService,
    ) -> None:
        self._config = config
        self._people = people
        self._public_url = public_url
        self._request_service = request_service
        self._masking_large = asyncio.Lock()
        self._masked: LRUCache[Hashable, MaskedContent] = LRUCache(
            _CACHED_CHARACTERS, getsizeof=lambda masked: min(masked.length + 4000, _CACHED_CHARACTERS)
        )

    async def of(self, request: Request, reveal: Secrecy | None = None) -> RequestViewModel:
        """Pass `reveal` only for a view that one person gets, once the engine has recorded their `Reveal`."""
        feedback = (await self._request_service.get(request.revises)).feedback if request.revises else ()
        key = (request.id, request.digest, request.edits.first_digest, reveal, feedback)
        masked = self._masked.get(key)
        if masked is None:
            masked = self._masked[key] = await self._load_and_mask(
                request, reveal, [each.text for each in feedback]
            )
        policy, roster = (
            self._config.current.policies.get(request.policy),
            self._people.roster(request.policy),
        )
        erased = (
            not request.is_open
            and request.edits.first_digest == request.digest
            and masked.title == redact.TITLE
        )
        revision = await self._latest_revision(request)
        return RequestViewModel(
            request,
            masked,
            policy,
            roster,
            revision,
            erased,
            revealed=reveal is not None,
            dashboard_url=self._public_url() + path_of(request.id),
        )

    async def _latest_revision(self, request: Request) -> Request | None:
        revision = None
        while id := (revision or request).latest_revision:
            revision = await self._request_service.get(id)
        return revision

    async def _load_and_mask(
        self, request: Request, reveal: Secrecy | None, feedback: list[str]
    ) -> MaskedContent:
        content = await self._request_service.content_of(request)
        is_long_markdown = (
            content.details_format == "markdown" and len(content.details) > _MAX_CONCURRENT_MARKDOWN
        )
        if len(content.encoded) <= _MAX_CONCURRENT_CHARACTERS and not is_long_markdown:
            return await self._mask(request, content, reveal, feedback)
        del content  # It must not stay in memory while it waits for its turn.
        async with self._masking_large:
            content = await self._request_service.content_of(request)
            return await self._mask(request, content, reveal, feedback)

    async def _mask(
        self, request: Request, content: Content, reveal: Secrecy | None, feedback: list[str]
    ) -> MaskedContent:
        before, edits = None, ""
        if request.edits.first_digest:
            before = await self._request_service.content_of(request, request.edits.first_digest)
            edits = await asyncio.to_thread(summary_of_edits, before, content)
        elif request.revises:
            before = await self._request_service.content_of(await self._request_service.get(request.revises))
        mask = partial(MaskedContent.of, content, before, reveal, feedback)
        # Masking a large content, or parsing Markdown, takes long enough to block the event loop.
        is_large = len(content.encoded) > MAX_MASKED_AT_ONCE
        slow = before is not None or is_large or content.details_format == "markdown"
        return replace(await asyncio.to_thread(mask) if slow else mask(), edits=edits)

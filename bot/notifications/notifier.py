"""Sending an outbox job that is not for Slack."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import Any, Self

from pydantic_core import to_json

from blocks.viewmodel.annotations import Annotation, annotations
from blocks.viewmodel.card_links import card_url
from blocks.viewmodel.details.summary import summary_of
from bot.config.provider import ConfigProvider
from bot.config.settings import Settings
from bot.notifications.email_content import build_email
from bot.notifications.retry import NotificationError
from bot.notifications.smtp import Smtp
from bot.notifications.webhooks import Webhooks
from bot.runtime.clock import Clock
from bot.services.requests.request_service import RequestService
from bot.services.shared.dashboard_paths import path_of
from bot.services.shared.people import People
from bot.services.task_service import TaskService
from engine.config.policy import USER_ID
from engine.content.model import Content
from engine.deliveries import Notify
from engine.encoding import timestamp
from engine.notifications import destination_of
from engine.requests.answers.edits import summary_of_edits
from engine.requests.model import Card
from hitl.shared.masking import Masker, mask
from storage.outbox import jobs

# An email about a new request waits this long for a card to link to.
CARD_SECONDS = 5
_POLL_SECONDS = 0.05


class Notifier:
    def __init__(
        self,
        clock: Clock,
        config: ConfigProvider,
        people: People,
        request_service: RequestService,
        task_service: TaskService,
        public_url: Callable[[], str],
        settings: Settings,
    ) -> None:
        self._clock = clock
        self._config = config
        self._people = people
        self._request_service = request_service
        self._task_service = task_service
        self._public_url = public_url
        self._settings = settings
        self._webhooks = Webhooks()
        config.subscribe(lambda _: self._webhooks.forget_secrets())

    @cached_property
    def _smtp(self) -> Smtp:
        """Made at first use, because its settings are required only while a policy sends email."""
        return Smtp(self._settings)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._webhooks.close()

    async def deliver(self, job: jobs.Job) -> None:
        notice = job.delivery
        assert isinstance(notice, Notify)
        destination = destination_of(notice, self._config.current.policies.get(notice.facts["policy"]))
        if destination is None:
            raise NotificationError("the policy no longer sends this event there", permanent=True)
        content = await self._content(notice)
        facts = Masker().value(notice.facts) | await self._edits(notice, content)
        if notice.type == "webhook":
            written = {"title": mask(content.title), "metadata": content.metadata} if content else {}
            data: dict[str, Any] = {**facts, "metadata": {}, **written, "url": self._page(notice)}
            body = to_json({"type": notice.name, "timestamp": timestamp(notice.at), "data": data})
            await self._webhooks.post(destination, notice.id, body)
        else:
            data = facts | ({"title": content.title, "reason": content.reason} if content else {})
            lines = await self._annotations(notice, content, facts.get("edits", ""))
            message = build_email(notice, data, await self._links(notice), self._smtp.sender, lines)
            await self._smtp.send(message, notice.to)

    async def _annotations(self, notice: Notify, content: Content | None, edits: str) -> list[Annotation]:
        if content is None:
            return []
        request = await self._request_service.get(notice.facts["id"])
        summary = await asyncio.to_thread(summary_of, content)
        return [
            *(Annotation(part.label, part.text) for part in summary.parts),
            *annotations(request, "plain_text", bool(content.reason.strip()), edits),
        ]

    async def _edits(self, notice: Notify, content: Content | None) -> dict[str, str]:
        """The title of an edited request may no longer be true."""
        if content and content.editable:
            request = await self._request_service.get(notice.facts["id"])
            first = await self._request_service.content_of(request, request.edits.first_digest)
            if edits := summary_of_edits(first, content):
                return {"edits": edits}
        return {}

    async def _content(self, notice: Notify) -> Content | None:
        """Returns the request's content as it was at the event, or None for a task."""
        if notice.subject != "request":
            return None
        request = await self._request_service.get(notice.facts["id"])
        return await self._request_service.content_of(request, notice.facts["digest"])

    def _page(self, notice: Notify) -> str:
        return self._public_url() + path_of(notice.facts["id"])

    async def _links(self, notice: Notify) -> dict[str, str]:
        links = {}
        if card := await self._card(notice):
            links["Slack"] = card_url(card, self._people.workspace_url)
        return links | {"Dashboard": self._page(notice)}

    async def _card(self, notice: Notify) -> Card | None:
        """Returns the card in the channel. A card in a DM is skipped, as others cannot open it."""
        id = notice.facts["id"]
        if notice.subject != "request":
            return (await self._task_service.get(id)).card
        request = await self._request_service.get(id)
        with suppress(TimeoutError):
            async with asyncio.timeout(notice.at + CARD_SECONDS - self._clock()):
                while (
                    request.is_open
                    and request.delivery.posting
                    and not (request.delivery.cards or request.delivery.posts_failing)
                ):
                    await asyncio.sleep(_POLL_SECONDS)
                    request = await self._request_service.get(id)
        return next((card for card in request.delivery.cards if not USER_ID.fullmatch(card.to)), None)

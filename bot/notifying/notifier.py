"""Sending an outbox job that is not for Slack."""

from typing import Any, Self

from pydantic_core import to_json

from bot.notifying.failure import Undelivered
from bot.notifying.webhooks import Webhooks
from bot.service import Service
from bot.settings import Settings
from bot.slack.gateway import Identity
from bot.subjects import Subjects
from engine.deliveries import Notify
from engine.notifications import destination_of
from hitl.masking import mask
from storage import outbox
from storage.audit import timestamp


class Notifier:
    def __init__(self, service: Service, subjects: Subjects, settings: Settings, identity: Identity) -> None:
        self._service = service
        self._webhooks = Webhooks(service.config)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._webhooks.close()

    async def deliver(self, job: outbox.Job) -> None:
        notice = job.delivery
        assert isinstance(notice, Notify)
        destination = destination_of(notice, self._service.config.policies.get(notice.facts["policy"]))
        if destination is None:
            raise Undelivered("the policy no longer sends this event there", for_good=True)
        if notice.type == "email":
            raise Undelivered("email is not built yet")
        await self._webhooks.post(destination, notice.id, await self._body(notice))

    async def _body(self, notice: Notify) -> bytes:
        service, facts = self._service, notice.facts
        written: dict[str, Any] = {"metadata": {}}
        if notice.subject == "request":
            content = await service.content_of(await service.get(facts["id"]), facts["digest"])
            written = {"title": mask(content.title), "metadata": content.metadata}
        return to_json({"type": notice.name, "timestamp": timestamp(notice.at), "data": facts | written})

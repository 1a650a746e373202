"""Sending an outbox job that is not for Slack."""

from typing import Self

from bot.service import Service
from bot.settings import Settings
from bot.slack.gateway import Identity
from bot.subjects import Subjects
from storage import outbox


class Notifier:
    def __init__(self, service: Service, subjects: Subjects, settings: Settings, identity: Identity) -> None:
        self._service = service

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        pass

    async def deliver(self, job: outbox.Job) -> None:
        raise NotImplementedError

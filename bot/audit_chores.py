"""What is done to the audit log now and then."""

from bot.service import Service
from bot.slack.gateway import Gateway, Identity
from bot.slack.messenger import Messenger

AUDIT_CHORES_SECONDS = 60


class AuditChores:
    def __init__(self, service: Service, gateway: Gateway, messenger: Messenger, identity: Identity) -> None:
        self._service = service

    async def do_what_is_due(self) -> None:
        pass

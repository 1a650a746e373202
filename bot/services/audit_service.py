"""Writes to the audit log that belong to no request or task."""

from bot.runtime.clock import Clock
from engine.errors import Refusal
from engine.events import Event
from engine.permissions import Actor
from storage.audit import audit_log
from storage.db.store import Store


class AuditService:
    def __init__(self, store: Store, clock: Clock) -> None:
        self._store = store
        self._clock = clock

    async def record_refusal(self, actor: Actor, attempt: str, refusal: Refusal) -> None:
        """For an attempt that never reached a request."""
        event = Event.refused(actor, attempt, refusal, self._clock())
        await self._store.write(lambda session: audit_log.append_lone(session, event))

    async def seal(self) -> None:
        if await self._store.read(audit_log.has_unsealed):
            await self._store.write(lambda session: audit_log.seal(session, self._clock()))

"""Hands a request to a colleague whom a person has named in words."""

from bot.services.requests.request_service import RequestService
from bot.services.shared.people import PATIENT_SECONDS, People
from bot.services.shared.profiles import Profiles
from engine.permissions import Actor
from engine.requests.commands import HandOver
from engine.requests.transition import Transition


class HandoverService:
    def __init__(self, request_service: RequestService, people: People, profiles: Profiles) -> None:
        self._people = people
        self._request_service = request_service
        self._profiles = profiles

    async def hand_over(self, actor: Actor, id: str, written: str) -> Transition:
        await self._request_service.get_for(actor, id)
        # A caller's token is refused by the engine, and must not learn who is in the workspace first.
        to = await self._profiles.id_of(written, "to") if actor.type == "user" else None
        await self._people.check([to] if to else [], PATIENT_SECONDS)
        return await self._request_service.apply(id, HandOver(actor, to))

"""What absences need to know about one person. bot/slack/directory/profiles.py implements it."""

from datetime import tzinfo
from typing import NamedTuple, Protocol


class Profile(NamedTuple):
    zone: tzinfo
    email: str | None


class Profiles(Protocol):
    async def of(self, person: str) -> Profile: ...

    async def id_of(self, written: str, field: str) -> str:
        """For a mention, a member id, an email or an @name. A refusal begins with `field`."""

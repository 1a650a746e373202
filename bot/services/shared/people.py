"""What the rest of the server needs to know about the workspace. bot/slack/directory implements it."""

from collections.abc import Iterable
from typing import Protocol

from engine.permissions import Roster

# How long a look-up is waited for. Of a click's three seconds, two may go on reading its thread.
CLICK_SECONDS = 0.9
PATIENT_SECONDS = 15


class NotAnswered(Exception):
    """Slack could not be asked, and may answer later."""


class DisplayNames(Protocol):
    def of(self, id: str) -> str:
        """The name of a person or channel, or the id itself until Slack has said."""

    async def learn(self, ids: Iterable[str]) -> bool:
        """Looks up the names that are missing or old. False if there were none."""

    async def name_and_email(self, id: str) -> tuple[str | None, str | None]:
        """Asks Slack afresh. Both are None if it knows no such person. It may raise `NotAnswered`."""


class People(Protocol):
    @property
    def names(self) -> DisplayNames: ...
    @property
    def workspace_url(self) -> str: ...

    def roster(self, policy: str) -> Roster: ...
    def handle_of(self, group: str) -> str: ...
    async def check(self, people: Iterable[str], seconds: float = CLICK_SECONDS) -> None:
        """For people who act: has Slack confirm their accounts, and waits at most that long for it."""

    def has_left(self, person: str) -> bool:
        """Whether the last look-up found the account deactivated."""

    async def check_patiently(self, person: str, since: float) -> bool:
        """For work that nobody waits for. Whether Slack has answered about the person since that time."""

    async def confirm(self, policy: str, since: float) -> None: ...
    async def identify(self, person: str) -> str: ...
    async def colleague(self, person: str) -> str | None: ...

"""Asking Slack about one person, when somebody goes away or names a colleague."""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import UTC, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from bot.services.shared.profiles import Profile
from bot.slack.client.web_api import Identity, Json, SlackApi, SlackError
from bot.slack.directory.lookup import Lookup, Unknown, names_one_person
from engine.config.policy import USER_ID, one_person
from engine.errors import Refusal
from hitl.shared.constants import Code

_MENTION = re.compile(rf"<@({USER_ID.pattern})(?:\|[^>]*)?>")
_WAIT_SECONDS = 20


class SlackProfiles:
    def __init__(self, slack_api: SlackApi, identity: Identity) -> None:
        self._slack_api = slack_api
        self._identity = identity

    async def of(self, person: str) -> Profile:
        async with _asking_slack():
            user = (await self._slack_api.call("users.info", user=person))["user"]
        email = (user.get("profile") or {}).get("email")
        return Profile(_zone_of(user), email.lower() if email else None)

    async def id_of(self, written: str, field: str) -> str:
        name = mention[1] if (mention := _MENTION.fullmatch(written.strip())) else written.strip()
        name = name.removeprefix("@")
        async with _asking_slack():
            if USER_ID.fullmatch(name) or (name and names_one_person(name)):
                try:
                    return await Lookup(self._slack_api, self._identity).person(one_person(name))
                except (Unknown, ValueError):
                    found = []
            else:
                # Slack sends a command's text as it was typed, and has no call that looks up a name.
                everybody = await self._slack_api.every("users.list", "members")
                found = [user["id"] for user in everybody if _is_called(user, name.lower())]
        if len(found) != 1:
            problem = "matches several people" if found else "is not an active member of this workspace"
            raise Refusal(Code.INVALID, f"{field}: {written!r:.80} {problem}; try their email or member id")
        return str(found[0])


@asynccontextmanager
async def _asking_slack() -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(_WAIT_SECONDS):
            yield
    except (SlackError, TimeoutError):
        raise Refusal(Code.UNAVAILABLE, "Slack could not be asked about that person; try again") from None


def _is_called(user: Json, name: str) -> bool:
    shown = (user.get("profile") or {}).get("display_name") or user.get("real_name")
    return not user.get("deleted") and name in [each.lower() for each in (user.get("name"), shown) if each]


def _zone_of(user: Json) -> tzinfo:
    try:
        return ZoneInfo(user.get("tz") or "")
    except (ZoneInfoNotFoundError, ValueError, OSError):
        offset = user.get("tz_offset")
        return timezone(timedelta(seconds=offset)) if offset else UTC

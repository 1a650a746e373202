"""What people and channels are called, for pages outside Slack, and whether a person has left."""

import asyncio
from collections.abc import Iterable
from typing import NamedTuple

from cachetools import LRUCache

from bot.runtime.background import Background
from bot.runtime.clock import Clock
from bot.services.shared.people import NotAnswered
from bot.slack.client.rate_limiter import BACKGROUND_LOOKUPS
from bot.slack.client.web_api import Json, SlackApi, SlackError
from bot.slack.directory.lookup import NOBODY
from engine.config.policy import CHANNEL_ID

_FRESH_SECONDS = 600
_RETRY_SECONDS = 30
_WAIT_SECONDS = 0.5
# Slack's limit on these calls is shared with the looking up of approvers.
_MAX_AT_ONCE = 10


class _CachedName(NamedTuple):
    name: str
    asked_at: float = float("-inf")


class Names:
    def __init__(self, slack_api: SlackApi, clock: Clock) -> None:
        self._slack_api = slack_api
        self._clock = clock
        self._named: LRUCache[str, _CachedName] = LRUCache(20_000)
        self.background = Background()
        # For each name that has just been asked for, what is set when the wait for it is over.
        self._waits: dict[str, asyncio.Event] = {}

    def of(self, id: str) -> str:
        """Returns the display name, or the id until Slack has supplied a name."""
        return self._known(id).name

    async def learn(self, ids: Iterable[str]) -> bool:
        """Looks up missing or stale names, and returns whether there were any.

        A slow answer is not awaited, but is cached for the next page.
        """
        wanted = list(ids)
        due = list(filter(self._is_due, wanted))[: max(0, _MAX_AT_ONCE - len(self.background))]
        # Two cards of one request are drawn at the same moment, and the second needs the names too.
        under_way = {self._waits[id] for id in wanted if id in self._waits}
        await self._wait_for(due)
        for wait in under_way:
            await wait.wait()
        return bool(due or under_way)

    async def name_and_email(self, id: str) -> tuple[str | None, str | None]:
        await self._slack_api.rate_limiter.turn(BACKGROUND_LOOKUPS)
        try:
            user = (await self._slack_api.call("users.info", user=id))["user"]
        except SlackError as failure:
            if failure.error in NOBODY:
                return None, None
            raise NotAnswered from failure
        return _name_of(user) or id, (user.get("profile") or {}).get("email")

    def _known(self, id: str) -> _CachedName:
        return self._named.get(id) or _CachedName(id)

    def _is_due(self, id: str) -> bool:
        return self._clock() >= self._known(id).asked_at + _FRESH_SECONDS

    async def _wait_for(self, ids: list[str]) -> None:
        if not ids:
            return
        over = asyncio.Event()
        for id in ids:
            self._named[id] = self._known(id)._replace(asked_at=self._clock())
            self._waits[id] = over
        try:
            await asyncio.wait([self.background.spawn(self._ask(id)) for id in ids], timeout=_WAIT_SECONDS)
        finally:
            over.set()
            for id in ids:
                self._waits.pop(id, None)

    async def _ask(self, id: str) -> None:
        try:
            self._named[id] = await (self._channel(id) if CHANNEL_ID.fullmatch(id) else self._person(id))
        except SlackError as failure:
            if failure.transient:
                due_soon = self._clock() - _FRESH_SECONDS + _RETRY_SECONDS
                self._named[id] = self._known(id)._replace(asked_at=due_soon)

    async def _person(self, id: str) -> _CachedName:
        user = (await self._slack_api.call("users.info", user=id))["user"]
        return _CachedName(_name_of(user) or id, self._clock())

    async def _channel(self, id: str) -> _CachedName:
        channel = (await self._slack_api.call("conversations.info", channel=id))["channel"]
        return _CachedName(f"#{channel.get('name', id)}", asked_at=self._clock())


def _name_of(user: Json) -> str | None:
    return user.get("real_name") or (user.get("profile") or {}).get("real_name") or user.get("name")

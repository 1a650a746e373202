"""Sending messages so that nothing in them is linked, unfurled or pinged by accident."""

import logging
from dataclasses import dataclass
from typing import Any

from blocks.kit.elements import Message
from blocks.lists import notice
from bot.runtime.background import Background
from bot.slack.client.web_api import Json, SlackApi, SlackError
from engine.config.policy import USER_ID

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Place:
    """Where a person acted. `response_url` is set when that was in the private answer to a command."""

    user: str
    channel: str | None = None
    thread_ts: str | None = None
    response_url: str | None = None
    # Set in the inbox modal.
    view_id: str | None = None
    home: bool = False


def _fields(message: Message) -> Json:
    return {"text": message.text, "blocks": message.blocks, "parse": "none"}


class Messenger:
    def __init__(self, slack_api: SlackApi) -> None:
        self._slack_api = slack_api
        self._dms: dict[str, str] = {}
        self.background = Background()

    async def channel_of(self, to: str) -> str:
        """Returns the channel id for a channel or a person.

        Slack needs a DM's channel id to update a message.
        """
        if not USER_ID.fullmatch(to):
            return to
        if to not in self._dms:
            self._dms[to] = (await self._slack_api.call("conversations.open", users=to))["channel"]["id"]
        return self._dms[to]

    async def post(self, channel: str, thread_ts: str | None, message: Message, **more: Any) -> Json:
        return await self._slack_api.send(
            "chat.postMessage",
            channel=channel,
            thread_ts=thread_ts,
            unfurl_links=False,
            unfurl_media=False,
            mrkdwn=False,
            **_fields(message),
            **more,
        )

    async def update(self, channel: str, ts: str, message: Message) -> None:
        await self._slack_api.send("chat.update", channel=channel, ts=ts, **_fields(message))

    async def answer(self, response_url: str, message: Message, replace: bool) -> None:
        await self._slack_api.respond(response_url, replace_original=replace, **private(message))

    def tell(self, place: Place, mrkdwn: str, name: str = "") -> None:
        """Speaks to one person. It bypasses the outbox, as it must work when the database does not."""
        self.show(place, notice(mrkdwn, name))

    def show(self, place: Place, message: Message) -> None:
        self.background.spawn(self.reach(place, message, by_dm=message))

    async def reach(self, place: Place, message: Message, by_dm: Message) -> bool:
        """Whether Slack took it, in that place or else by DM."""
        try:
            if place.response_url:
                await self.answer(place.response_url, message, replace=False)
                return True
            if place.channel:
                where = {"channel": place.channel, "user": place.user, "thread_ts": place.thread_ts}
                await self._slack_api.call("chat.postEphemeral", **where, **_fields(message))
                return True
        except SlackError as failure:
            log.info("could not answer %s in place (%s); sending a DM", place.user, failure)
        try:
            channel = await self.channel_of(place.user)
            await self._slack_api.rate_limiter.turn("chat.postMessage", place.user)
            await self.post(channel, None, by_dm)
        except SlackError as failure:
            log.warning("could not tell %s anything (%s)", place.user, failure)
            return False
        return True


def private(message: Message) -> Json:
    return {"response_type": "ephemeral", "text": message.text, "blocks": message.blocks}

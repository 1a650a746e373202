"""The slash command."""

import asyncio

from blocks import lists
from blocks.card import card
from blocks.elements import Message
from bot.service import Service
from bot.slack.gateway import Identity, Json
from bot.slack.manifest import COMMAND
from bot.slack.messenger import Messenger, private
from bot.subjects import Subjects
from engine.authority import Actor, awaits
from engine.transition import Refusal
from storage import requests

_ACK_SECONDS = 1.5
_LAST = float("inf")


class Slash:
    def __init__(
        self, service: Service, subjects: Subjects, messenger: Messenger, identity: Identity
    ) -> None:
        self._service = service
        self._subjects = subjects
        self._messenger = messenger
        self._identity = identity

    async def on_command(self, body: Json) -> Json:
        """The acknowledgement's payload. An answer that takes too long for it follows by itself."""
        spawn = self._messenger.background.spawn
        answering = spawn(self.answer(body["user_id"], body.get("text") or "", body["command"]))
        if (await asyncio.wait([answering], timeout=_ACK_SECONDS))[0]:
            return private(answering.result())

        async def follow() -> None:
            await self._messenger.answer(body["response_url"], await answering, replace=False)

        spawn(follow())
        return {}

    async def answer(self, user: str, text: str, command: str = COMMAND) -> Message:
        # People paste ids with the backticks that the card shows them in.
        match text.lower().replace("`", " ").split():
            case [] | ["pending"]:
                return await self._pending(user, 1)
            case ["pending", page] if page.isdecimal() and len(page) < 9:
                return await self._pending(user, int(page))
            case ["show", id]:
                return await self._show(user, id)
            case ["help"]:
                return lists.notice(lists.HELP.format(command=command))
        return lists.notice("That is not a command that I know.\n" + lists.HELP.format(command=command))

    async def _pending(self, user: str, page: int) -> Message:
        service = self._service
        policies = {
            name: (policy, service.people.roster(name)) for name, policy in service.config.policies.items()
        }
        mine = [
            each
            for each in await service.store.read(requests.all_open)
            if each.policy in policies
            and awaits(user, each.escalated, each.requested_by, *policies[each.policy])
        ]
        mine.sort(key=lambda each: (each.deadline or _LAST, each.id))
        page = max(1, min(page, -(-len(mine) // lists.PAGE_SIZE)))
        shown = mine[(page - 1) * lists.PAGE_SIZE : page * lists.PAGE_SIZE]
        rows = [await self._subjects.of(await service.get(each.id)) for each in shown]
        return lists.pending_list(rows, len(mine), page, service.clock(), self._identity.url)

    async def _show(self, user: str, id: str) -> Message:
        try:
            request = await self._service.get_for(Actor("user", user, "slack"), id)
        except Refusal:
            return lists.notice("There is no request with that id that you may see.")
        return card(await self._subjects.of(request), origin=f"show {id}")

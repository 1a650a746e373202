"""Proving that Slack reaches us: we post a message, and wait for the event that reports it."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable

from bot.runtime.background import wait_for
from bot.runtime.replicas import Replicas
from bot.slack.client.web_api import Identity, Json
from storage.db.store import Store

ECHO_SECONDS = 5
_PREFIX = "echo:"


class Echoes:
    def __init__(self, store: Store, replicas: Replicas, identity: Identity) -> None:
        replicas.listeners.append(self._on_echo)
        self._store = store
        self._identity = identity
        self._awaited: dict[str, asyncio.Event] = {}

    async def is_echoed(self, post: Callable[[str], Awaitable[object]]) -> bool:
        """`post` is given the marker with which the message's block id must start."""
        marker = f"{_PREFIX}{secrets.token_hex(8)}:"
        heard = self._awaited[marker] = asyncio.Event()
        try:
            await post(marker)
            return await wait_for(heard, ECHO_SECONDS)
        finally:
            del self._awaited[marker]

    async def on_event(self, event: Json) -> None:
        block_id = (event.get("blocks") or [{}])[0].get("block_id", "")
        if event.get("user") == self._identity.user_id and block_id.startswith(_PREFIX):
            marker = block_id.rpartition(":")[0] + ":"
            self._on_echo(marker)
            await self._store.announce(marker)  # It may be another replica that waits for it.

    def _on_echo(self, marker: str | None) -> None:
        if heard := self._awaited.get(marker or ""):
            heard.set()

"""Looks up and caches the token that an API call carries."""

import time
from functools import partial

from bot.runtime.clock import Clock
from storage import tokens
from storage.db.store import Store


class TokenCache:
    def __init__(self, store: Store, clock: Clock) -> None:
        self._store = store
        self._clock = clock
        self._found: dict[str, tokens.Token] = {}
        self._forget_at = 0.0

    async def find(self, secret: str) -> tokens.Token | None:
        """The result may be `tokens.REMEMBERED_SECONDS` old.

        `hitl token revoke` waits that long before it returns.
        """
        if (now := time.monotonic()) >= self._forget_at:
            self._found, self._forget_at = {}, now + tokens.REMEMBERED_SECONDS
        found = self._found  # A slow read must not land among those of a later moment.
        if secret in found or not (secret and secret.isascii()):
            return found.get(secret)
        if token := await self._store.read(partial(tokens.find, secret=secret)):
            found[secret] = token
        return token

    async def is_active(self, secret: str) -> bool:
        token = await self.find(secret)
        return token is not None and token.state(self._clock()) == "active"

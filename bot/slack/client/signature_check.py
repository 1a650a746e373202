"""Tells a wrong signing secret from a stranger who sends badly signed calls.

Slack echoes every message that the bot posts or updates. If calls are being refused and no well signed call
follows such a message, the refused calls were Slack's own. A stranger cannot keep the echo from arriving.
"""

import hashlib
import logging
import math
import time
from collections.abc import Awaitable, Callable

from bot.runtime.clock import Clock
from bot.runtime.replicas import Replicas
from bot.slack.client.lost_clicks import LostClicks
from bot.slack.client.web_api import SlackApi
from bot.slack.manifest import EVENTS_PATH
from storage.db.store import Store

log = logging.getLogger(__name__)
WRONG_SECRET = (
    "Slack's calls are refused for their signature, so clicks are lost; "
    "SLACK_SIGNING_SECRET or this machine's clock is wrong"
)
_ECHO_SECONDS = 10
# A signature covers the time, so a replica whose clock is far off refuses calls that the others accept.
_MAX_CLOCK_SKEW = 60
# Anybody who can reach the port can cause a refusal, and must not fill the log or use up Slack's rate limit.
_BETWEEN_WARNINGS = 60
_BETWEEN_PROBES = 30


class SignatureCheck:
    def __init__(
        self,
        slack_api: SlackApi,
        store: Store,
        replicas: Replicas,
        lost_clicks: LostClicks,
        clock: Clock,
        signing_secret: str,
    ) -> None:
        slack_api.write_listeners.append(self._on_write)
        replicas.listeners.append(self._on_announcement)
        self._store = store
        self._lost_clicks = lost_clicks
        self._clock = clock
        # An echo may go to any replica, and it vouches for those that have the same secret and time.
        self._announcement = "signed:" + hashlib.sha256(signing_secret.encode()).hexdigest()[:16]
        self._must_announce = False
        # These four are monotonic times.
        self._accepted_at = self._wrote_at = self._warned_at = self._probed_at = -math.inf
        # The last refusal since a call was accepted, and the last one that has been stored as a lost click.
        self._refused_at: float | None = None
        self._stored: float | None = None
        self._waiting_since: float | None = None

    def on_accepted(self) -> None:
        self._must_announce = True
        self._clear()

    def on_refused(self) -> None:
        self._refused_at = self._clock()
        self._start_waiting()
        if time.monotonic() - self._warned_at > _BETWEEN_WARNINGS:
            self._warned_at = time.monotonic()
            log.warning(
                "refused a call to %s for its signature; if it came from Slack, "
                "SLACK_SIGNING_SECRET or this machine's clock is wrong",
                EVENTS_PATH,
            )

    def silence(self) -> float:
        """For how many seconds an echo has been awaited while calls were refused."""
        return 0 if self._waiting_since is None else abs(self._clock() - self._waiting_since)

    def is_failing(self) -> bool:
        return self.silence() > _ECHO_SECONDS

    async def check(self, probe: Callable[[], Awaitable[None]]) -> None:
        """`probe` has one of the bot's messages updated, so that there is an echo to wait for."""
        if self._must_announce:
            self._must_announce = False
            await self._store.announce(f"{self._announcement}:{time.time():.0f}")
        if self.is_failing():
            await self.store_refusal()
        if self._refused_at is not None and time.monotonic() - self._probed_at > _BETWEEN_PROBES:
            self._probed_at = time.monotonic()
            await probe()

    async def store_refusal(self) -> None:
        """Stores the last refusal as a lost click, if the echo that would clear it is still awaited."""
        if self._waiting_since is not None and (at := self._refused_at) is not None and at != self._stored:
            await self._lost_clicks.note(at)
            self._stored = at

    def _on_write(self, began: float) -> None:
        self._wrote_at = max(self._wrote_at, began)
        self._start_waiting()

    def _on_announcement(self, news: str | None) -> None:
        subject, _, sent_at = (news or "").rpartition(":")
        if subject == self._announcement and abs(time.time() - int(sent_at)) < _MAX_CLOCK_SKEW:
            self._clear()

    def _start_waiting(self) -> None:
        if (
            self._waiting_since is None
            and self._refused_at is not None
            and self._wrote_at > self._accepted_at
        ):
            self._waiting_since = self._clock()

    def _clear(self) -> None:
        self._accepted_at, self._refused_at, self._waiting_since = time.monotonic(), None, None

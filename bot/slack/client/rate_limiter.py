"""Keeping to Slack's rate limits."""

import asyncio
import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from storage.cluster import slack_rate_limits
from storage.db.session import Session
from storage.db.store import Store

BACKGROUND_READS = "background reads"
BACKGROUND_LOOKUPS = "background look-ups"
PATIENT_LOOKUPS = "patient look-ups"
SOCKET_COUNTS = "socket counts"
# Calls a minute that Slack promises to allow.
_PER_MINUTE = {
    # Together these two leave 30 calls of users.info for people who click.
    BACKGROUND_LOOKUPS: 30,
    PATIENT_LOOKUPS: 40,
    "chat.postMessage": 300,
    "chat.postEphemeral": 100,
    "files.getUploadURLExternal": 100,
    "files.completeUploadExternal": 100,
    "views.open": 100,
    "views.update": 100,
    "views.publish": 100,
    "users.info": 100,
    "conversations.members": 100,
    "conversations.list": 20,
    "usergroups.list": 20,
    "usergroups.users.list": 20,
    "users.list": 20,
}
_TIER_3 = 50
_METHOD_OF_LANE = {
    "post": "chat.postMessage",
    "update": "chat.update",
    "files": "files.completeUploadExternal",
}
# A caller may use this much of what the other callers leave of a limit, so some is always left for the next.
_SHARE = 0.8
# These are spread over the minute, which leaves room to read a thread at once when somebody clicks.
_BACKGROUND_READS, _BACKGROUND_SECONDS = 6, 10
# A little over a second, so that jitter on the way cannot bring two posts closer than that.
_BETWEEN_POSTS = 1.05
# Evenly spaced, so that no deadline waits longer than this for its count, and a socket can still be reopened.
_BETWEEN_SOCKET_COUNTS = 10
_DATABASE_SECONDS = 2


class _Window:
    """At most `calls` in any stretch of `seconds`. A token bucket would allow twice that after a lull."""

    def __init__(self, calls: int, seconds: float) -> None:
        self.calls, self.seconds = calls, seconds
        self._taken: deque[float] = deque([-float("inf")] * calls, maxlen=calls)
        self._queue = asyncio.Lock()
        self.closed_until = 0.0

    async def take(self) -> None:
        async with self._queue:
            while (delay := max(self._taken[0] + self.seconds, self.closed_until) - time.monotonic()) > 0:
                await asyncio.sleep(delay)
            self._taken.append(time.monotonic())

    def restart(self) -> None:
        self._taken[-1] = time.monotonic()


class SlackRateLimiter:
    """`speed` shortens every wait, for tests."""

    def __init__(self, speed: float = 1) -> None:
        self._speed = speed
        self._windows: dict[str, _Window] = {
            SOCKET_COUNTS: _Window(1, _BETWEEN_SOCKET_COUNTS / speed),
            BACKGROUND_READS: _Window(_BACKGROUND_READS, _BACKGROUND_SECONDS / speed),
        }
        # By method: when a share was taken in the last minute, and for which caller.
        self._shares: defaultdict[str, deque[tuple[float, str]]] = defaultdict(deque)
        # Set where replicas share the limits.
        self.store: Store | None = None
        # By method: how often Slack has answered 429.
        self.throttled: Counter[str] = Counter()

    async def turn(self, method: str, channel: str | None = None) -> None:
        if channel is not None:
            if channel not in self._windows:
                self._windows[channel] = _Window(1, _BETWEEN_POSTS / self._speed)
            await self._windows[channel].take()
        await self._method(method).take()
        await self._among_replicas(method)
        if channel is not None:
            await self._among_replicas(channel)
            self._windows[channel].restart()

    async def take_share(self, lane: str, caller: str) -> bool:
        """Counts a job against its caller's share of the workspace's limit. False if that is used up."""
        if not (method := _METHOD_OF_LANE.get(lane.partition(":")[0])):
            return True
        window, taken = self._method(method), self._shares[method]
        while taken and taken[0][0] <= time.monotonic() - window.seconds:
            taken.popleft()
        own = sum(by == caller for _, by in taken)
        share = max(int(_SHARE * (window.calls - len(taken) + own)), 1)
        if own >= share:
            return False
        taken.append(entry := (time.monotonic(), caller))
        take = partial(
            slack_rate_limits.take, name=f"{method} for {caller}", calls=share, seconds=window.seconds
        )
        if is_used_up := await self._shared(take):
            with suppress(ValueError):
                taken.remove(entry)
        return not is_used_up

    async def wait_for_lane(self, lane: str) -> None:
        """Waits until the next job in a lane of the outbox may be delivered."""
        work, _, target = lane.partition(":")
        if work == "post":
            await self.turn("chat.postMessage", target)
        elif work == "update":
            await self.turn("chat.update")
        elif work == "read":
            await self.turn(BACKGROUND_READS)

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds / self._speed)

    async def hold(self, method: str, retry_after: float) -> None:
        self.throttled[method] += 1
        window, seconds = self._method(method), retry_after / self._speed
        window.closed_until = max(window.closed_until, time.monotonic() + seconds)
        await self._shared(partial(slack_rate_limits.hold, name=method, seconds=seconds))

    async def _among_replicas(self, name: str) -> None:
        window = self._windows[name]
        take = partial(slack_rate_limits.take, name=name, calls=window.calls, seconds=window.seconds)
        while delay := await self._shared(take):
            await asyncio.sleep(delay)

    async def _shared(self, work: Callable[[Session], float | None]) -> float | None:
        # While the database is away, messages must still go out, so only this replica's own limit applies.
        if self.store:
            with suppress(Exception):
                async with asyncio.timeout(_DATABASE_SECONDS):
                    return await self.store.write(work)
        return None

    def _method(self, method: str) -> _Window:
        if method not in self._windows:
            self._windows[method] = _Window(_PER_MINUTE.get(method, _TIER_3), 60 / self._speed)
        return self._windows[method]

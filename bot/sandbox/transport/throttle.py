"""Slack's rate limits, at the least that it promises."""

import math
from collections import defaultdict, deque
from collections.abc import Callable

from bot.sandbox.errors_and_limits import Refusal

# Calls a minute.
TIER_2 = 20
TIER_3 = 50
TIER_4 = 100
SEVERAL_HUNDRED = 300

# Slack allows "short bursts" over one post a second in a channel, and does not say how short.
POST_BURST = 5


class Throttle:
    def __init__(self, now: Callable[[], float]) -> None:
        self._now = now
        self._last_minute: defaultdict[str, deque[float]] = defaultdict(deque)
        self._channel_rested_at: dict[str, float] = {}

    def admit(self, method: str, per_minute: int, posting_to: str | None) -> None:
        now = self._now()
        admitted = self._last_minute[method]
        while admitted and admitted[0] <= now - 60:
            admitted.popleft()
        if len(admitted) >= per_minute:
            raise _slow_down(admitted[0] + 60 - now)
        if posting_to:
            # Each post is a second of debt, and a channel may owe no more than a burst.
            rested_at = max(now, self._channel_rested_at.get(posting_to, now)) + 1
            if rested_at - now > POST_BURST:
                raise _slow_down(rested_at - now - POST_BURST)
            self._channel_rested_at[posting_to] = rested_at
        admitted.append(now)


def _slow_down(seconds: float) -> Refusal:
    return Refusal("ratelimited", status=429, retry_after=math.ceil(seconds))

"""Slack's rate limits, set to the lowest rates that it guarantees."""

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
        self._bucket_empty_at: dict[str, float] = {}

    def admit(self, method: str, per_minute: int, posting_to: str | None) -> None:
        now = self._now()
        admitted = self._last_minute[method]
        while admitted and admitted[0] <= now - 60:
            admitted.popleft()
        if len(admitted) >= per_minute:
            raise _rate_limited(admitted[0] + 60 - now)
        if posting_to:
            # A leaky bucket: each post adds a second, and the bucket holds at most POST_BURST seconds.
            empty_at = max(now, self._bucket_empty_at.get(posting_to, now)) + 1
            if empty_at - now > POST_BURST:
                raise _rate_limited(empty_at - now - POST_BURST)
            self._bucket_empty_at[posting_to] = empty_at
        admitted.append(now)


def _rate_limited(seconds: float) -> Refusal:
    return Refusal("ratelimited", status=429, retry_after=math.ceil(seconds))

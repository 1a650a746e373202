"""A notification that did not arrive, and when it is tried again."""

import random

from bot.workers.outbox import DeliveryError
from engine.hours.calendar import DAY
from storage.outbox.jobs import Job

PATIENCE_SECONDS = 3 * DAY
LONGEST_PAUSE = 900
_FIRST_PAUSE = 5
_MAX_RETRY_AFTER = 3600


class NotificationError(DeliveryError):
    """`wait` is the pause that the other side asked for."""

    def __init__(self, why: str, permanent: bool = False, wait: float = 0) -> None:
        super().__init__(why)
        self.permanent = permanent
        self.wait = wait

    def next_attempt(self, job: Job, now: float) -> float | None:
        last = job.created_at + PATIENCE_SECONDS
        if self.permanent or now >= last:
            return None
        pause = min(_FIRST_PAUSE * 2 ** min(job.failures, 10), LONGEST_PAUSE) * random.uniform(0.5, 1)
        return min(now + max(pause, min(self.wait, _MAX_RETRY_AFTER)), last)

"""Enforces `token_limits` for each token name."""

import asyncio
import logging
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from bot.config.provider import ConfigProvider
from bot.runtime.clock import Clock
from bot.services.transactions import Transactions
from engine.config.token_limits import Cap, ConcurrencyCap
from engine.errors import Refusal
from engine.events import EventType
from engine.requests.transition import Transition
from engine.tasks.transition import TaskStep
from hitl.shared.constants import Code
from storage.db.store import Store
from storage.queries import counts
from storage.tokens import Token

log = logging.getLogger(__name__)
# After an idle period a caller may make this many seconds' worth of calls at once, as happens after a
# restart.
_BURST_SECONDS = 5
_RECOUNT_SECONDS = 1
_NOTE_SECONDS = 60
_NEVER = -float("inf")


class RateLimited(Refusal):
    def __init__(self, cap: Cap, name: str, limit: int) -> None:
        too_fast = cap == "calls_per_second"
        super().__init__(
            Code.RATE_LIMITED if too_fast else Code.TOO_MANY_OPEN,
            f"{name} is at its cap of {limit:,} {cap.replace('_', ' ')}; "
            f"{'slow down' if too_fast else 'end some'}, or raise token_limits.{cap} in the server's config",
        )
        self.cap = cap
        self.retry_after = 1 if too_fast else 5


class RateLimiter:
    """Counts follow this server's commits, and are read afresh once a second for the other replicas'."""

    def __init__(
        self, store: Store, clock: Clock, config: ConfigProvider, transactions: Transactions
    ) -> None:
        self._store = store
        self._clock = clock
        self._config = config
        self._transactions = transactions
        self._held: Counter[tuple[ConcurrencyCap, str]] = Counter()
        self._admitted: Counter[tuple[ConcurrencyCap, str]] = Counter()
        self._counted_at = _NEVER
        self._counting = asyncio.Lock()
        # Each token bucket holds the number of calls left and the time at which that was computed.
        self._buckets: dict[tuple[str, str | None, str, bool], tuple[float, float]] = {}
        self._noted_at: dict[tuple[Cap, str, bool], float] = {}
        self.refused: Counter[Cap] = Counter()
        self._transactions.on_request_commit(self._on_commit)
        self._transactions.on_task_commit(self._on_task_commit)

    def take_call(self, token: Token, active: bool) -> None:
        """A revoked token, a person's or a service's does not use up the calls of a caller of its name."""
        key, now = (token.name, token.person, token.actor.type, active), self._clock()
        rate = self._config.current.token_limits.limit("calls_per_second", token.name)
        left, then = self._buckets.get(key, (0, _NEVER))
        left = min(rate * _BURST_SECONDS, left + max(0.0, now - then) * rate)
        self._buckets[key] = (left - 1 if left >= 1 else left, now)
        if left < 1:
            raise RateLimited("calls_per_second", token.name, rate)

    @asynccontextmanager
    async def reserve(self, cap: ConcurrencyCap, name: str) -> AsyncIterator[RateLimited | None]:
        """Reserves one slot for the duration of the block.

        At the limit it yields a refusal, which the caller raises if it turns out to need the slot.
        """
        if self._is_stale():
            async with self._counting:
                if self._is_stale():
                    # The count runs on the write queue, so each commit is either included in it or reported
                    # after it.
                    await self._store.write(counts.by_caller, self._counted)
        key, limit = (cap, name), self._config.current.token_limits.limit(cap, name)
        if self._held[key] + self._admitted[key] >= limit:
            yield RateLimited(cap, name, limit)
            return
        self._admitted[key] += 1
        try:
            yield None
        finally:
            self._admitted[key] -= 1

    def note(self, name: str, refusal: RateLimited, audited: bool) -> bool:
        """Counts a refusal, and returns whether to record it.

        Only one a minute is recorded, so that a looping caller cannot fill the disk.
        """
        self.refused[refusal.cap] += 1
        key, now = (refusal.cap, name, audited), self._clock()
        if abs(now - self._noted_at.get(key, _NEVER)) < _NOTE_SECONDS:
            return False
        self._noted_at[key] = now
        log.warning("%s", refusal.message, extra={"caller": name})
        return True

    def _is_stale(self) -> bool:
        return abs(self._clock() - self._counted_at) >= _RECOUNT_SECONDS

    def _counted(self, found: tuple[dict[str, int], dict[str, int]]) -> None:
        requests, tasks = found
        self._held = Counter({("open_requests", name): count for name, count in requests.items()})
        self._held.update({("running_tasks", name): count for name, count in tasks.items()})
        self._counted_at = self._clock()

    def _on_commit(self, step: Transition) -> None:
        if step.has_event(EventType.CREATED):
            self._held["open_requests", step.request.caller] += 1
        if step.ended:
            self._held["open_requests", step.request.caller] -= 1

    def _on_task_commit(self, step: TaskStep) -> None:
        for event in step.events:
            if event.type == EventType.TASK_STARTED:
                self._held["running_tasks", step.task.caller] += 1
            elif event.type in (EventType.TASK_FINISHED, EventType.TASK_FAILED, EventType.TASK_HALTED):
                self._held["running_tasks", step.task.caller] -= 1
            elif event.type in (EventType.TASK_RESTARTED, EventType.TASK_ABORTED):
                # It may or may not have been running before.
                self._counted_at = _NEVER

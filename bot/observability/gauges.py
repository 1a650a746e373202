"""Metrics that are read when Prometheus asks: from the database, and from this server's parts."""

import asyncio
import logging
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import get_args

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from bot.config.provider import ConfigProvider
from bot.observability.counters import Counters
from bot.runtime.clock import Clock
from bot.services.rate_limits import RateLimiter
from bot.services.transactions import SlackHealth
from engine.config.token_limits import Cap
from storage import requests, tasks
from storage.db.session import Session
from storage.db.store import Store
from storage.queries import counts

log = logging.getLogger(__name__)
# Well below Prometheus's scrape timeout of ten seconds, so that it learns that the database is down.
_DATABASE_SECONDS = 4
_LANES = ("post", "update", "files", "read", "email", "webhook", "other")


class Gauges(Collector):
    def __init__(
        self,
        store: Store,
        clock: Clock,
        config: ConfigProvider,
        health: SlackHealth,
        slack_throttled: Mapping[str, int],
        caps: RateLimiter,
        counters: Counters,
    ) -> None:
        self._store = store
        self._clock = clock
        self._config = config
        self._health = health
        self._slack_throttled = slack_throttled
        self._caps = caps
        self._counters = counters
        self._stored: list[Metric] = []
        # Concurrent scrapes run one at a time, so that they occupy only one of the store's scan threads.
        self._reading = asyncio.Lock()

    async def refresh(self) -> None:
        """Reads the database's gauges.

        If it is down they are omitted, since old values would look healthy.
        """
        try:
            async with asyncio.timeout(_DATABASE_SECONDS), self._reading:
                ended = list(self._counters.uncounted)
                self._stored, reasons = await self._store.scan(
                    lambda session: (
                        list(self._read(session)),
                        [counts.raised_for(session, each.task, each.request) for each in ended],
                    )
                )
        except Exception as error:
            log.warning("cannot read the database's metrics (%s)", error)
            self._stored = []
            return
        for each, reason in zip(ended, reasons, strict=True):
            self._counters.count_escalation(each, reason)
            if each in self._counters.uncounted:
                self._counters.uncounted.remove(each)

    def collect(self) -> Iterator[Metric]:
        disconnected_since, now = self._health.disconnected_since(), self._clock()
        yield from self._stored
        yield _gauge("database_up", "Whether the database answered this scrape.", bool(self._stored))
        yield _gauge("slack_connected", "Whether Slack is heard, and recorded.", disconnected_since is None)
        yield _gauge("slack_deaf_seconds", "How long it has not been.", _age(disconnected_since, now))
        throttled = {"chat.postMessage": 0, "chat.update": 0, **self._slack_throttled}
        yield _counter("slack_throttled", "Calls that Slack answered with 429.", "method", throttled)
        refused = {cap: self._caps.refused[cap] for cap in get_args(Cap)}
        yield _counter("calls_capped", "Calls that this server answered with 429.", "cap", refused)

    def _read(self, session: Session) -> Iterator[Metric]:
        now = self._clock()
        idle = {name: counts.Open(name, 0, 0, now) for name in self._config.current.policies}
        found = idle | {each.policy: each for each in counts.open_requests(session)}
        open = GaugeMetricFamily("hitl_open_requests", "Requests not ended.", labels=["policy", "status"])
        for each in found.values():
            open.add_metric([each.policy, "pending"], each.requests - each.paused)
            open.add_metric([each.policy, "paused"], each.paused)
        yield open
        ages = {policy: _age(each.oldest, now) for policy, each in found.items()}
        yield _gauges("open_request_age_seconds", "Age of the oldest open request.", "policy", ages)
        running = dict.fromkeys(idle, 0) | counts.running_tasks(session)
        yield _gauges("running_tasks", "Tasks not ended.", "policy", running)
        yield from _outbox(session, now)
        due = [*requests.due(session, "caller", now, 1), *tasks.due(session, now, 1)]
        # The policies' timers are stopped while Slack is disconnected, so they are not overdue then.
        if self._health.disconnected_since() is None:
            due += requests.due(session, "policy", now, 1)
        overdue = _age(min((moment for _, moment in due), default=None), now)
        yield _gauge("timer_overdue_seconds", "How late the oldest timer that has yet to fire is.", overdue)


def _outbox(session: Session, now: float) -> Iterator[Metric]:
    owed = counts.owed(session)
    depths = _by_kind((each.lane, each.deliveries) for each in owed)
    failing = _by_kind((each.lane, each.failing) for each in owed)
    ages = _by_kind(((each.lane, _age(each.oldest, now)) for each in owed), max)
    given_up = _by_kind(counts.given_up(session).items())
    yield _gauges("outbox_depth", "Deliveries owed.", "lane", depths)
    yield _gauges("outbox_failing", "Deliveries owed whose last attempt failed.", "lane", failing)
    yield _gauges("outbox_age_seconds", "Age of the oldest delivery owed.", "lane", ages)
    yield _gauges("undelivered", "Deliveries given up, and not sent again.", "lane", given_up)


def _by_kind(
    lanes: Iterable[tuple[str, float]], combine: Callable[[float, float], float] = operator.add
) -> dict[str, float]:
    """Combines values by the kind of lane. A full lane name has a channel, person or address in it."""
    kinds = dict.fromkeys(_LANES, 0.0)
    for lane, value in lanes:
        kind = prefix if (prefix := lane.partition(":")[0]) in kinds else "other"
        kinds[kind] = combine(kinds[kind], value)
    return kinds


def _age(since: float | None, now: float) -> float:
    # A row that was written before its table had this timestamp column holds zero.
    return max(0.0, now - since) if since else 0


def _gauge(name: str, description: str, value: float) -> Metric:
    return GaugeMetricFamily(f"hitl_{name}", description, value)


def _gauges(name: str, description: str, label: str, values: Mapping[str, float]) -> Metric:
    return _with_samples(GaugeMetricFamily(f"hitl_{name}", description, labels=[label]), values)


def _counter(name: str, description: str, label: str, values: Mapping[str, float]) -> Metric:
    return _with_samples(CounterMetricFamily(f"hitl_{name}", description, labels=[label]), values)


def _with_samples(family: GaugeMetricFamily | CounterMetricFamily, values: Mapping[str, float]) -> Metric:
    for label, value in values.items():
        family.add_metric([label], value)
    return family

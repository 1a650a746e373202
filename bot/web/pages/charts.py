"""Figures on the requests that have ended: how long people took, what they said, and why they were asked."""

import math
from bisect import bisect_left
from collections import Counter
from functools import partial
from itertools import pairwise
from statistics import median
from typing import Any

from aiohttp import web
from cachetools import TTLCache

from bot.web.page_context import PageContext
from bot.web.template_filters import spaced
from engine.content.kinds import KINDS
from engine.hours.calendar import DAY
from engine.permissions import sees_all_of
from engine.requests.model import Source
from hitl.shared.constants import Status
from storage.db.session import Session
from storage.queries import charts
from storage.queries.charts import EndedGroup

MAX_COUNTED = 10_000
# Figures for more requests than this are cached, and the page says when they were computed.
MAX_COUNTED_AFRESH = 1000
CACHE_SECONDS = 60
_PERIODS = {"7": "7 days", "1": "24 hours", "30": "30 days", "90": "90 days"}
_BOUNDS = (60, 300, 900, 3600, 4 * 3600, DAY)
_BANDS = ("Under 1m", "1m to 5m", "5m to 15m", "15m to 1h", "1h to 4h", "4h to 1d", "Over 1d")
_AUTOMATIC = "approved_automatically"
_BY_PEOPLE = (Status.APPROVED, Status.REJECTED, Status.CHANGES_REQUESTED, Status.ANSWERED)
_OUTCOMES = (*_BY_PEOPLE, _AUTOMATIC, Status.EXPIRED, Status.CANCELLED, Status.UNDELIVERABLE)
_COLUMNS = 28
# The key is the policies and the number of days.
CACHE = web.AppKey("figures", TTLCache[tuple[tuple[str, ...], str], dict[str, Any]])


async def show(ctx: PageContext) -> web.Response:
    now = ctx.site.clock()
    policies = await policies_seen_whole(ctx)
    policy, days = ctx.one_of("policy", ["", *policies]), ctx.one_of("days", list(_PERIODS))
    cache, counted = ctx.http_request.app[CACHE], (policy,) if policy else tuple(policies)
    if (figures := cache.get((counted, days))) is None:
        figures = await ctx.site.store.scan(partial(_figures, counted, now - int(days) * DAY, now))
        if figures["total"] + figures["by_rules"] > MAX_COUNTED_AFRESH:
            cache[counted, days] = figures = figures | {"as_of": now}
    return await ctx.page(
        "charts",
        policies=policies,
        policy=policy,
        days=days,
        periods=sorted(_PERIODS.items(), key=lambda each: int(each[0])),
        **figures,
    )


async def policies_seen_whole(ctx: PageContext) -> list[str]:
    """A lead sees only some of a policy's requests, and so none of its figures."""
    named = await ctx.site.inbox.policies_of(ctx.actor)
    return [each for each in named if sees_all_of(ctx.actor, each, ctx.site.people.roster(each))]


def _figures(policies: tuple[str, ...], start: float, now: float, session: Session) -> dict[str, Any]:
    since = charts.limit_period(session, policies, start, MAX_COUNTED)
    width = max(now - since, 1) / _COLUMNS
    ended = charts.ended_since(session, policies, since, width)
    totals: Counter[str] = Counter()
    reasons: Counter[str] = Counter()
    columns: Counter[tuple[int, str]] = Counter()
    for each in ended:
        count, outcome = len(each.waits), _outcome(each)
        totals[outcome] += count
        columns[min(each.bucket, _COLUMNS - 1), outcome] += count
        reasons.update(dict.fromkeys(_reasons(each), count))
    waits = sorted(wait for each in ended if _outcome(each) in _BY_PEOPLE for wait in each.waits)
    edges = [0, *(bisect_left(waits, bound) for bound in _BOUNDS), len(waits)]
    return {
        "as_of": None,
        "since": since,
        "cut_short": since > start,
        "total": totals.total(),
        "by_rules": charts.count_all(session, policies, since) - totals.total(),
        "median": median(waits) if waits else None,
        "slow": _ninetieth_percentile(waits) if waits else None,
        "to_leads": sum(len(each.waits) for each in ended if each.went_to_a_lead),
        "waits": [(band, high - low, "") for band, (low, high) in zip(_BANDS, pairwise(edges), strict=True)],
        "outcomes": [(spaced(name), totals[name], name) for name in _OUTCOMES if totals[name]],
        "reasons": [(label, reasons[label], "") for label in sorted(reasons, key=lambda r: (-reasons[r], r))],
        "columns": [
            (
                since + number * width,
                [(name, columns[number, name]) for name in _OUTCOMES if columns[number, name]],
            )
            for number in range(_COLUMNS)
        ],
    }


def _ninetieth_percentile(ordered: list[float]) -> float:
    return ordered[math.ceil(len(ordered) * 9 / 10) - 1]


def _outcome(ended: EndedGroup) -> str:
    return _AUTOMATIC if ended.status == Status.APPROVED and ended.source != Source.PERSON else ended.status


def _reasons(ended: EndedGroup) -> list[str]:
    """Why people were asked. It is empty for requests that were approved without asking."""
    if ended.source in (Source.AUTO_APPROVE, Source.DISABLED):
        return []
    usual = "The policy asks" if ended.kind == "approval" else KINDS[ended.kind].heading
    reasons = list(map(spaced, ended.triggers.split())) if ended.triggers else [usual]
    if ended.went_to_a_lead:
        reasons.append("No answer: sent to a lead")
    return reasons

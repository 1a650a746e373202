"""Figures on the requests that have ended: how long people took, what they said, and why they were asked."""

from bisect import bisect_right
from collections import Counter
from functools import partial
from statistics import median
from typing import Any

from aiohttp import web

from bot.web.visit import Visit
from bot.web.words import spaced
from engine.authority import sees_all_of
from engine.kinds import KINDS
from engine.timers import DAY
from hitl.vocabulary import Status
from storage import overview
from storage.overview import Ended

MOST_COUNTED = 10_000
_PERIODS = {"7": "7 days", "1": "24 hours", "30": "30 days", "90": "90 days"}
_BOUNDS = (60, 300, 900, 3600, 4 * 3600, DAY)
_BANDS = ("Under 1m", "1m to 5m", "5m to 15m", "15m to 1h", "1h to 4h", "4h to 1d", "Over 1d")
_AUTOMATIC = "approved_automatically"
_BY_PEOPLE = (Status.APPROVED, Status.REJECTED, Status.CHANGES_REQUESTED, Status.ANSWERED)
_OUTCOMES = (*_BY_PEOPLE, _AUTOMATIC, Status.EXPIRED, Status.CANCELLED, Status.UNDELIVERABLE)
_COLUMNS = 28


async def show(visit: Visit) -> web.Response:
    service, now = visit.service, visit.service.clock()
    policies = [
        each
        for each in service.config.policies
        if sees_all_of(visit.actor, each, service.people.roster(each))
    ]
    policy, days = visit.one_of("policy", ["", *policies]), visit.one_of("days", list(_PERIODS))
    start = now - int(days) * DAY
    ended, since = await service.store.scan(
        partial(
            overview.ended_since, policies=[policy] if policy else policies, since=start, most=MOST_COUNTED
        )
    )
    return await visit.page(
        "charts",
        policies=policies,
        policy=policy,
        days=days,
        periods=sorted(_PERIODS.items(), key=lambda each: int(each[0])),
        since=since,
        cut_short=since > start,
        **_figures(ended, since, now),
    )


def _figures(ended: list[Ended], since: float, now: float) -> dict[str, Any]:
    outcomes = list(map(_outcome, ended))
    waits = sorted(
        each.ended_at - each.created_at
        for each, outcome in zip(ended, outcomes, strict=True)
        if outcome in _BY_PEOPLE
    )
    bands, totals = Counter(bisect_right(_BOUNDS, wait) for wait in waits), Counter(outcomes)
    width = max(now - since, 1) / _COLUMNS
    columns = Counter(
        (min(int((each.ended_at - since) / width), _COLUMNS - 1), outcome)
        for each, outcome in zip(ended, outcomes, strict=True)
    )
    return {
        "total": len(ended),
        "median": median(waits) if waits else None,
        "slow": waits[-(-len(waits) * 9 // 10) - 1] if waits else None,
        "to_leads": sum(each.escalated > 0 for each in ended),
        "waits": [(label, bands[number], "") for number, label in enumerate(_BANDS)],
        "outcomes": [(spaced(name), totals[name], name) for name in _OUTCOMES if totals[name]],
        "reasons": [(label, count, "") for label, count in _reasons(ended).most_common()],
        "columns": [
            (
                since + number * width,
                [(name, columns[number, name]) for name in _OUTCOMES if columns[number, name]],
            )
            for number in range(_COLUMNS)
        ],
    }


def _outcome(ended: Ended) -> str:
    return _AUTOMATIC if ended.status == Status.APPROVED and not ended.votes else ended.status


def _reasons(ended: list[Ended]) -> Counter[str]:
    """Why each came before people. One that a rule approved at once never did."""
    reasons: Counter[str] = Counter()
    asked = (each for each in ended if each.ended_at > each.created_at or _outcome(each) != _AUTOMATIC)
    for (triggers, kind, to_lead), count in Counter(
        (e.triggers, e.kind, e.escalated > 0) for e in asked
    ).items():
        usual = "The policy asks" if kind == "approval" else KINDS[kind].heading
        for reason in [
            *(map(spaced, triggers.split()) if triggers else [usual]),
            *["No answer: sent to a lead"] * to_lead,
        ]:
            reasons[reason] += count
    return reasons

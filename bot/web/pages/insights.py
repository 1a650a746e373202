"""Insights into the policies that a person approves or audits."""

import asyncio

from aiohttp import web

from blocks.viewmodel.insights import wording
from blocks.viewmodel.insights.model import insights_view
from bot.insights.runner import InsightsRunner
from bot.runtime.background import wait_for
from bot.web.page_context import PageContext
from bot.web.pages.charts import policies_seen_whole

RUNNER = web.AppKey("insights", InsightsRunner)
# A short history is ready within this time, and so needs no page that says how far it is.
FIRST_WAIT_SECONDS = 2
_PERIODS = {"30": "30 days", "7": "7 days", "90": "90 days", "365": "A year"}


async def show(ctx: PageContext) -> web.Response:
    policies = await policies_seen_whole(ctx)
    policy, days = ctx.one_of("policy", ["", *policies]), ctx.one_of("days", list(_PERIODS))
    computation = view = tables = None
    if policies:
        # A tab that is left open must not start the work again and again.
        computation = ctx.http_request.app[RUNNER].of_last(int(days), renew=not ctx.is_poll)
        await wait_for(computation.ended, 0 if ctx.is_poll or computation.percent else FIRST_WAIT_SECONDS)
    if computation and computation.insights:
        shown = [policy] if policy else policies
        view = await asyncio.to_thread(
            insights_view, computation.insights, computation.config.policies, shown
        )
        tables = await asyncio.to_thread(wording.tables, view)
    return await ctx.page(
        "insights",
        policies=policies,
        policy=policy,
        days=days,
        periods=sorted(_PERIODS.items(), key=lambda each: int(each[0])),
        computation=computation,
        view=view,
        tables=tables,
        wording=wording,
    )

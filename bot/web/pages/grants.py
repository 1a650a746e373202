"""The grants that are in force, and revoking one."""

from aiohttp import web

from blocks.viewmodel.list_query import Query
from bot.services.shared.dashboard_paths import path_of
from bot.web.notices import Done
from bot.web.page_context import PageContext
from engine.errors import not_found
from engine.requests.commands import RevokeGrant

_PER_PAGE = 25


async def show(ctx: PageContext) -> web.Response:
    page = await ctx.site.grants.page(ctx.actor, Query("grants", ctx.number("page", 1)), _PER_PAGE)
    return await ctx.page("grants", page=page)


async def revoke(ctx: PageContext) -> web.Response:
    id = ctx.http_request.match_info["id"]
    step = await ctx.site.decisions.apply(id, RevokeGrant(ctx.actor))
    may_see = ctx.site.access.may_see(ctx.actor, step.request)
    if step.refusal:
        raise step.refusal if may_see else not_found(id)
    # Not back to the list, where a double click would hit the next grant's button.
    return ctx.done(Done("revoked"), path_of(id) if may_see else "/dashboard/grants")

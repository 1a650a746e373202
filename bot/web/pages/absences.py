"""Who is away, going away and coming back, and handing a request over."""

from aiohttp import web

from blocks.viewmodel.absences import absence_line
from blocks.viewmodel.text import Text
from bot.services.shared.dashboard_paths import path_of
from bot.web import notices
from bot.web.notices import Done
from bot.web.page_context import PageContext, status_of
from engine.absence.periods import MAX_DAYS
from engine.errors import Refusal

_PATH = "/dashboard/away"


async def show(ctx: PageContext) -> web.Response:
    return await _page(ctx)


async def go_away(ctx: PageContext) -> web.Response:
    until, stand_in = (ctx.form.get(name, "").strip() or None for name in ("until", "stand_in"))
    try:
        departure = await ctx.site.absences.go_away(ctx.actor, None, until, stand_in)
    except Refusal as refusal:
        return await _page(ctx, refusal=refusal)
    # Sending the form again changes nothing, so the answer needs no redirect.
    return await _page(ctx, summary=departure.summary)


async def come_back(ctx: PageContext) -> web.Response:
    await ctx.site.absences.come_back(ctx.actor)
    return ctx.done(Done("back"), _PATH)


async def hand_over(ctx: PageContext) -> web.Response:
    id = ctx.http_request.match_info["id"]
    step = await ctx.site.handovers.hand_over(ctx.actor, id, ctx.form.get("to", ""))
    if step.refusal:
        raise step.refusal
    return ctx.done(Done("handed"), ctx.with_filters(path_of(id)))


async def _page(ctx: PageContext, summary: Text = (), refusal: Refusal | None = None) -> web.Response:
    absences = await ctx.site.absences.visible_to(ctx.actor)
    own = next((each for each in absences if each.person == ctx.actor.id), None)
    return await ctx.page(
        "away",
        status_of(refusal) if refusal else 200,
        problem=refusal and notices.refusal_notice(refusal, ctx.actor.id, "you"),
        summary=summary,
        # Saving replaces the absence, so a new date must not drop the stand-in unnoticed.
        entered=ctx.form or {"stand_in": (own and own.stand_in) or ""},
        is_away=own is not None,
        lines=list(map(absence_line, absences)),
        max_days=MAX_DAYS,
    )

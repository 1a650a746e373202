"""Asking a question from a request's page."""

from aiohttp import web

from bot.services.shared.dashboard_paths import path_of
from bot.web.notices import Done
from bot.web.page_context import PageContext
from bot.web.pages.request import refused_page
from engine.errors import Refusal
from engine.requests.questions.commands import AskQuestion


async def ask(ctx: PageContext) -> web.Response:
    id, text = ctx.http_request.match_info["id"], ctx.form.get("field_question", "").replace("\r\n", "\n")
    step = await ctx.site.request_service.apply(id, AskQuestion(ctx.actor, text))
    if refusal := step.refusal:
        # Without its fields, the message is shown at the top of the page, with what the person had typed.
        return await refused_page(ctx, id, Refusal(refusal.code, refusal.message))
    return ctx.done(Done("asked"), ctx.with_filters(path_of(id)))

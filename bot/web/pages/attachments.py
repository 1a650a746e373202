"""A request's files."""

from aiohttp import web

from bot.api.attachments import send_file
from bot.web.page_context import PageContext


async def download(ctx: PageContext) -> web.StreamResponse:
    path = ctx.http_request.match_info
    file = await ctx.site.downloads.file_for(ctx.actor, path["id"], path["number"])
    return await send_file(ctx.http_request, file)

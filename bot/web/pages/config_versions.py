"""The stored versions of the config. Auditors see all of it, and others the policies that name them."""

import asyncio
from functools import partial

from aiohttp import web

from bot.web.page_context import PageContext
from engine.errors import Refusal
from hitl.shared.constants import Code
from hitl.shared.safe_text import visible
from storage import config_versions

_MAX_LISTED = 200


async def index(ctx: PageContext) -> web.Response:
    periods = await ctx.site.store.scan(config_versions.history) if await _policies(ctx) != [] else []
    return await ctx.page("config_versions", periods=periods[:_MAX_LISTED], total=len(periods))


async def show(ctx: PageContext) -> web.Response:
    version, policies = ctx.http_request.match_info["version"], await _policies(ctx)
    if policies == []:
        raise Refusal(Code.FORBIDDEN, "only auditors and the people whom a policy names can read it")
    text = await _text(ctx, version, policies)
    history = await ctx.site.store.scan(config_versions.history)
    periods = [each for each in history if each.version == version]
    other = ctx.http_request.query.get("compare") or periods[0].previous
    changes = None
    if other:
        old = await _text(ctx, other, policies)
        changes = (await asyncio.to_thread(config_versions.compare, other, old, version, text))[2:]
    others = dict.fromkeys(each.version for each in history[:_MAX_LISTED] if each.version != version)
    return await ctx.page(
        "config_version",
        version=version,
        text=text,
        periods=periods,
        other=other,
        others=list(others),
        changes=changes,
        is_whole=policies is None,
    )


async def _policies(ctx: PageContext) -> list[str] | None:
    """The policies that the person may read. None means the whole config."""
    return None if ctx.site.access.sees_everything(ctx.actor) else await ctx.site.inbox.policies_of(ctx.actor)


async def _text(ctx: PageContext, version: str, policies: list[str] | None) -> str:
    text = await ctx.site.store.read(partial(config_versions.text_of, version=version))
    if text is None:
        raise Refusal(Code.NOT_FOUND, "that version of the config is not stored")
    if policies is not None:
        text = await asyncio.to_thread(config_versions.only, text, policies)
    return visible(text)

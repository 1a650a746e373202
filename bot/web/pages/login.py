"""Signing in and out. Opening a sign-in link only shows whose it is. Pressing the button uses it up."""

import re

from aiohttp import web

from bot.services import sign_in
from bot.web.notices import Done
from bot.web.page_context import HOME, PageContext, redirect, status_of
from engine.errors import Refusal
from hitl.shared.constants import Code

_DASHBOARD_PATH = re.compile(r"/dashboard(?:/(?!log)[\w-]+){0,2}(?:\?[\w%&=+.@:-]{0,1000})?", re.ASCII)
_RETURN_SECONDS = 900


async def show(http_request: web.Request) -> web.Response:
    ctx, code = PageContext(http_request), http_request.query.get("code", "")
    try:
        owner = await ctx.site.sign_in.whose_link(code) if code else None
    except Refusal as refusal:
        return await _form(ctx, refusal)
    return await _form(ctx, owner=owner, code=code)


async def enter(http_request: web.Request) -> web.Response:
    ctx = PageContext(http_request)
    form, cookies = ctx.form, ctx.cookies
    try:
        # Without this CSRF check, another site could sign a visitor in as somebody else.
        if not cookies.is_from_this_browser(form):
            where = f"The dashboard needs cookies, and its address is {ctx.site.public_url()}{HOME}."
            raise Refusal(Code.FORBIDDEN, f"That form was not this browser's. Try again. {where}")
        secret = await (
            ctx.site.sign_in.with_link(form["code"], cookies.entry)
            if "code" in form
            else ctx.site.sign_in.with_token(form.get("token", ""))
        )
    except Refusal as refusal:
        return await _form(ctx, refusal)
    if earlier := cookies.get("session"):
        await ctx.site.sign_in.sign_out(earlier)
    response = redirect(_destination(ctx))
    cookies.set(response, "session", secret, sign_in.SESSION_SECONDS)
    cookies.set(response, "next", "")
    return response


async def leave(http_request: web.Request) -> web.Response:
    """Works from any of the browser's tabs, whoever has signed in or out since it was opened."""
    ctx = PageContext(http_request)
    if not ctx.cookies.is_from_this_browser(ctx.form):
        raise Refusal(Code.FORBIDDEN, "that form was not this browser's; reload the page and sign out again")
    await ctx.site.sign_in.sign_out(ctx.cookies.get("session"))
    response = ctx.done(Done("left"), sign_in.LOGIN_PATH)
    ctx.cookies.set(response, "session", "")
    return response


def _destination(ctx: PageContext) -> str:
    wanted = ctx.form.get("next") or ctx.http_request.query.get("next") or ctx.cookies.get("next")
    return wanted if _DASHBOARD_PATH.fullmatch(wanted) else HOME


async def _form(
    ctx: PageContext, refusal: Refusal | None = None, owner: str | None = None, code: str = ""
) -> web.Response:
    destination = _destination(ctx)
    response = await ctx.page(
        "sign_in",
        status_of(refusal) if refusal else 200,
        problem=refusal and refusal.message.replace("`", ""),
        destination=destination,
        owner=owner,
        code=code,
    )
    # A sign-in link from Slack opens in a new tab, which should end up on the page that was wanted.
    ctx.cookies.set(response, "next", destination, _RETURN_SECONDS)
    return response

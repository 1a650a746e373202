"""Signing in and out. Opening a link only shows whose it is; the button spends it."""

import re

from aiohttp import web

from bot.services import sign_in
from bot.web.notices import Done
from bot.web.page_context import HOME, Visit, redirect, status_of
from engine.requests.transition import Refusal
from hitl.shared.constants import Code

_OUR_PAGE = re.compile(r"/dashboard(?:/(?!log)[\w-]+){0,2}(?:\?[\w%&=+.@:-]{0,1000})?", re.ASCII)
_RETURN_SECONDS = 900


async def show(call: web.Request) -> web.Response:
    visit, code = Visit(call), call.query.get("code", "")
    try:
        owner = await sign_in.whose_link(visit.service, code) if code else None
    except Refusal as refusal:
        return await _form(visit, refusal)
    return await _form(visit, owner=owner, code=code)


async def enter(call: web.Request) -> web.Response:
    visit = Visit(call)
    form, cookies, service = visit.form, visit.cookies, visit.service
    try:
        # Or another site could sign a visitor in as somebody else.
        if not cookies.is_from_this_browser(form):
            where = f"The dashboard needs cookies, and its address is {service.public_url}{HOME}."
            raise Refusal(Code.FORBIDDEN, f"That form was not this browser's. Try again. {where}")
        secret = await (
            sign_in.with_link(service, form["code"], cookies.entry)
            if "code" in form
            else sign_in.with_token(service, form.get("token", ""), visit.site.directory.names.has_left)
        )
    except Refusal as refusal:
        return await _form(visit, refusal)
    if earlier := cookies.get("session"):
        await sign_in.sign_out(service, earlier)
    response = redirect(_destination(visit))
    cookies.set(response, "session", secret, sign_in.SESSION_SECONDS)
    cookies.set(response, "next", "")
    return response


async def leave(call: web.Request) -> web.Response:
    """Works from any of the browser's tabs, whoever has signed in or out since it was opened."""
    visit = Visit(call)
    if not visit.cookies.is_from_this_browser(visit.form):
        raise Refusal(Code.FORBIDDEN, "that form was not this browser's; reload the page and sign out again")
    await sign_in.sign_out(visit.service, visit.cookies.get("session"))
    response = visit.done(Done("left"), sign_in.LOGIN_PATH)
    visit.cookies.set(response, "session", "")
    return response


def _destination(visit: Visit) -> str:
    wanted = visit.form.get("next") or visit.call.query.get("next") or visit.cookies.get("next")
    return wanted if _OUR_PAGE.fullmatch(wanted) else HOME


async def _form(
    visit: Visit, refusal: Refusal | None = None, owner: str | None = None, code: str = ""
) -> web.Response:
    destination = _destination(visit)
    response = await visit.page(
        "sign_in",
        status_of(refusal) if refusal else 200,
        problem=refusal and refusal.message.replace("`", ""),
        destination=destination,
        owner=owner,
        code=code,
    )
    # A link from Slack opens in another tab, and leads on to the same page.
    visit.cookies.set(response, "next", destination, _RETURN_SECONDS)
    return response

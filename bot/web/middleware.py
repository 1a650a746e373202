"""Security headers, refusing cross-site posts, and error pages that give back what was typed."""

import logging
from urllib.parse import parse_qsl

from aiohttp import web
from aiohttp.typedefs import Handler

from bot.web.page_context import FORM, SITE, PageContext, status_of
from bot.web.template_filters import sentence
from engine.errors import Refusal
from storage import DatabaseUnavailable

log = logging.getLogger(__name__)
_MAX_FIELDS = 500
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Frame-Options": "DENY",
    "X-Content-Type-Options": "nosniff",
    # Keeps paths and sign-in codes out of Referer. `no-referrer` would also strip Origin from our own posts.
    "Referrer-Policy": "strict-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
    "X-Robots-Tag": "noindex",
}


async def add_headers(_: web.Request, response: web.StreamResponse) -> None:
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)


@web.middleware
async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        if request.method == "POST":
            if not _is_same_origin(request):
                raise web.HTTPForbidden(reason="The dashboard takes no forms from other sites")
            request[FORM] = await _form_of(request)
        return await handler(request)
    except Refusal as refusal:
        status, problem = status_of(refusal), sentence(refusal.message)
    except web.HTTPError as error:
        status, problem = error.status, f"{error.reason}."
    except DatabaseUnavailable:
        status, problem = 503, "The database is away. Look again before you repeat what you did."
    except Exception:
        # Log the route and not the path, which the client controls.
        resource = request.match_info.route.resource
        log.exception("%s %s failed", request.method, resource.canonical if resource else "")
        status, problem = 500, "Something went wrong on our side. Look again before you repeat what you did."
    return await PageContext(request).page("problem", status, problem=problem)


def _is_same_origin(request: web.Request) -> bool:
    if site := request.headers.get("Sec-Fetch-Site"):
        return site == "same-origin"
    origin = request.headers.get("Origin")
    return origin in (
        None,
        request.app[SITE].public_url(),
        f"http://{request.host}",
        f"https://{request.host}",
    )


async def _form_of(request: web.Request) -> dict[str, str]:
    try:
        fields = parse_qsl((await request.read()).decode(), True, errors="strict", max_num_fields=_MAX_FIELDS)
    except ValueError:
        raise web.HTTPBadRequest(reason="That form cannot be read") from None
    # Browsers send every line break as CR LF.
    return {name: value.replace("\r\n", "\n") for name, value in fields}

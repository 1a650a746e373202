"""Tokens in, JSON and errors out."""

import logging
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic_core import to_json

from bot.service import Service
from engine.transition import Refusal
from hitl.masking import mask
from hitl.vocabulary import MAX_CALL_BYTES, Code
from storage import DatabaseAway, tokens

log = logging.getLogger(__name__)
_STATUSES = {
    Code.UNAUTHENTICATED: 401,
    Code.FORBIDDEN: 403,
    Code.NOT_FOUND: 404,
    Code.TOO_LARGE: 413,
    Code.INVALID: 422,
    Code.UNAVAILABLE: 503,
}
_CONFLICT = 409
_MOST_WAIT = 60

TokenHandler = Callable[[web.Request, tokens.Token], Awaitable[web.Response]]


def json_response(body: Any, status: int = 200) -> web.Response:
    return raw_json_response(to_json(body), status)


def raw_json_response(body: bytes, status: int = 200) -> web.Response:
    return web.Response(
        body=body, status=status, content_type="application/json", headers={"Cache-Control": "no-store"}
    )


def error_response(code: str, message: str, status: int) -> web.Response:
    return json_response({"error": {"code": code, "message": mask(message)}}, status)


def refusal_response(refusal: Refusal) -> web.Response:
    return error_response(refusal.code, refusal.message, _STATUSES.get(refusal.code, _CONFLICT))


async def read_body(request: web.Request) -> bytes:
    too_large = (request.content_length or 0) > MAX_CALL_BYTES
    try:
        if not too_large:
            return await request.read()
    except web.HTTPRequestEntityTooLarge:
        pass
    raise Refusal(Code.TOO_LARGE, "the body is too large; the limit is 4 MiB a call")


def wait_seconds(request: web.Request) -> float:
    try:
        if (seconds := float(request.query.get("wait", "0"))) >= 0:
            return min(seconds, _MOST_WAIT)
    except ValueError:
        pass
    raise Refusal(Code.INVALID, f"wait: must be seconds, from 0 to {_MOST_WAIT}")


def authenticated(service: Service, handler: TokenHandler) -> Handler:
    """A refusal that the handler raises is audited, unless the call only reads."""

    async def handle(request: web.Request) -> web.Response:
        scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
        presented = scheme.lower() == "bearer" and secret.isascii()
        token = await service.store.read(partial(tokens.find, secret=secret.strip())) if presented else None
        if token is None:
            # Not audited, or anybody who can reach the port could fill the disk.
            return refusal_response(
                Refusal(Code.UNAUTHENTICATED, "send a valid token as Authorization: Bearer TOKEN")
            )
        try:
            if (state := token.state(service.clock())) != "active":
                raise Refusal(
                    Code.UNAUTHENTICATED, f"this token is {state}; make another with `hitl token create`"
                )
            return await handler(request, token)
        except Refusal as refusal:
            if request.method == "POST" and refusal.code != Code.UNAVAILABLE:
                await service.audit_refusal(token.actor, handler.__name__, refusal)
            return refusal_response(refusal)

    return handle


@web.middleware
async def errors_as_json(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except web.HTTPError as error:
        return error_response(error.reason.lower().replace(" ", "_"), error.reason, error.status)
    except DatabaseAway:
        return error_response(Code.UNAVAILABLE, "the database is away; the call is safe to repeat", 503)
    except Exception:
        log.exception("%s %s failed", request.method, request.rel_url.raw_path)
        return error_response(
            "internal", "the server failed; its log says why, and the call is safe to repeat", 500
        )

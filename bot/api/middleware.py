"""Authentication, body limits, JSON responses and error mapping for the API."""

import logging
import re
from collections.abc import Awaitable, Callable, Collection
from functools import wraps
from typing import Any

from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic_core import to_json

from bot.api.auth import TokenCache
from bot.api.response_types import ErrorView
from bot.observability.logs import ID
from bot.runtime.clock import Clock
from bot.services.audit_service import AuditService
from bot.services.rate_limits import RateLimited, RateLimiter
from bot.services.shared.people import PATIENT_SECONDS, People
from engine.errors import Refusal
from hitl.shared.constants import Code
from hitl.shared.masking import mask
from hitl.shared.phrases import unknown
from storage import DatabaseUnavailable, tokens

log = logging.getLogger(__name__)
TOKEN_CACHE = web.AppKey("token_cache", TokenCache)
STATUSES = dict.fromkeys(Code, 409) | {
    Code.UNAUTHENTICATED: 401,
    Code.FORBIDDEN: 403,
    Code.NOT_FOUND: 404,
    # `curl --retry` repeats this status, and `curl -f` fails on it.
    Code.STILL_OPEN: 408,
    Code.TOO_LARGE: 413,
    Code.INVALID: 422,
    Code.RATE_LIMITED: 429,
    Code.TOO_MANY_OPEN: 429,
    Code.INTERNAL: 500,
    Code.UNAVAILABLE: 503,
}
MAX_WAIT = 60
BAD_ENCODING = "the body does not match its Content-Encoding or length"
# 4 MiB of empty objects would take hundreds of megabytes each time that the request is read.
MAX_CONTAINERS = 150_000
_JSON_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)

TokenHandler = Callable[[web.Request, tokens.Token], Awaitable[web.StreamResponse]]
# It wraps a handler in `authenticated`.
Guard = Callable[[TokenHandler], Handler]


class Busy(Refusal):
    """The server is at one of its limits for all calls together. Nothing has been done."""

    retry_after = 1

    def __init__(self, cause: str = "the server is busy with other large calls") -> None:
        super().__init__(Code.UNAVAILABLE, f"{cause}; nothing was done, so try again")


class _SelfClearingResponse(web.Response):
    """Frees its body once sent, as aiohttp keeps a connection's last response while its next call waits."""

    async def write_eof(self, data: bytes = b"") -> None:
        await super().write_eof(data)
        self.body = None
        self.headers.clear()


def json_response(body: Any, status: int = 200) -> web.Response:
    return raw_json_response(to_json(body), status)


def raw_json_response(body: bytes, status: int = 200) -> web.Response:
    return _SelfClearingResponse(
        body=body, status=status, content_type="application/json", headers={"Cache-Control": "no-store"}
    )


def error_response(code: str, message: str, status: int) -> web.Response:
    return json_response(ErrorView(error={"code": code, "message": mask(message)}), status)


def refusal_response(refusal: Refusal) -> web.Response:
    response = error_response(refusal.code, refusal.message, STATUSES[refusal.code])
    if isinstance(refusal, RateLimited | Busy):
        response.headers["Retry-After"] = str(refusal.retry_after)
    elif refusal.code == Code.UNAUTHENTICATED:
        response.headers["WWW-Authenticate"] = "Bearer"
    return response


async def read_body(request: web.Request) -> bytes:
    try:
        body = await request.read()
    except web.RequestPayloadError:
        raise Refusal(Code.INVALID, BAD_ENCODING) from None
    # The first count is quick, and includes brackets in text.
    if _brackets(body) > MAX_CONTAINERS and _brackets(_JSON_STRING.sub(b"", body)) > MAX_CONTAINERS:
        limit = f"the limit is {MAX_CONTAINERS:,} a call"
        raise Refusal(
            Code.TOO_LARGE, f"the body has too many objects and arrays; {limit}, so send them as text"
        )
    return body


def _brackets(body: bytes) -> int:
    return body.count(b"{") + body.count(b"[")


def wait_seconds(request: web.Request) -> float:
    try:
        if (seconds := float(request.query.get("wait", "0"))) >= 0:
            return min(seconds, MAX_WAIT)
    except ValueError:
        pass
    raise Refusal(Code.INVALID, f"wait: must be seconds, from 0 to {MAX_WAIT}")


def check_query(request: web.Request, known: Collection[str]) -> None:
    """Refuses unknown query parameters, because an ignored one would look like an applied filter."""
    for name in request.query:
        if name not in known:
            takes_none = f"unknown query parameter {name!r:.80}; this call takes none"
            raise Refusal(Code.INVALID, unknown("query parameter", name, known) if known else takes_none)
        if len(set(request.query.getall(name))) > 1:
            raise Refusal(Code.INVALID, f"{name}: is in the query twice, with different values")


def bearer_of(request: web.Request) -> str:
    scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
    return secret.strip() if scheme.lower() == "bearer" else ""


def _check_kind_of_token(token: tokens.Token, is_redemption: bool) -> None:
    """Every route passes through here, so a new one is closed to redeem tokens without a word of its own."""
    if token.redeems and not is_redemption:
        raise Refusal(Code.FORBIDDEN, "a token made with --redeem can only redeem approvals")
    if is_redemption and not token.redeems:
        raise Refusal(Code.FORBIDDEN, "redeeming takes a token from `hitl token create NAME --redeem POLICY`")


def authenticated(
    clock: Clock, audit: AuditService, rate_limiter: RateLimiter, people: People, handler: TokenHandler
) -> Handler:
    """A refusal that the handler raises is audited, unless the call only reads."""
    operation = vars(handler)["operation"]

    @wraps(handler)
    async def handle(request: web.Request) -> web.StreamResponse:
        token = await request.app[TOKEN_CACHE].find(bearer_of(request))
        if token is None:
            # Not audited, or anybody who can reach the port could fill the disk.
            return refusal_response(
                Refusal(Code.UNAUTHENTICATED, "send a valid token as Authorization: Bearer TOKEN")
            )
        try:
            state = token.state(clock())
            rate_limiter.take_call(token, active=state == "active")
            if state != "active":
                raise Refusal(
                    Code.UNAUTHENTICATED, f"this token is {state}; make another with `hitl token create`"
                )
            _check_kind_of_token(token, is_redemption=operation.token == "redeem")
            check_query(request, operation.query)
            if token.person:
                await people.check([token.person], PATIENT_SECONDS)
                if people.has_left(token.person):
                    raise Refusal(Code.FORBIDDEN, "this token's Slack account is deactivated")
            return await handler(request, token)
        except Refusal as refusal:
            audited = request.method == "POST" and refusal.code != Code.UNAVAILABLE
            should_record = not isinstance(refusal, RateLimited) or rate_limiter.note(
                token.name, refusal, audited
            )
            if audited and should_record:
                await audit.record_refusal(token.actor, handler.__name__, refusal)
            return refusal_response(refusal)

    return handle


@web.middleware
async def errors_as_json(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except web.HTTPError as error:
        response = error_response(error.reason.lower().replace(" ", "_"), error.reason, error.status)
        if allowed := error.headers.get("Allow"):
            response.headers["Allow"] = allowed
        return response
    except Refusal as refusal:
        return refusal_response(refusal)
    except DatabaseUnavailable:
        return error_response(Code.UNAVAILABLE, "the database is away; the call is safe to repeat", 503)
    except Exception:
        # The path itself may hold anything, a sign-in link's secret included.
        resource, id = request.match_info.route.resource, ID.fullmatch(request.match_info.get("id", ""))
        route = resource.canonical if resource else ""
        log.exception("%s %s failed", request.method, route.replace("{id}", id[0]) if id else route)
        return error_response(
            Code.INTERNAL, "the server failed; its log says why, and the call is safe to repeat", 500
        )

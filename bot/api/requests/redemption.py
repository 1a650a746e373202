"""`/v1/requests/{id}/redeem`, the one call that a redeem token can make."""

import asyncio
import json
from collections.abc import Sequence
from decimal import Decimal, InvalidOperation
from typing import Annotated, Any

from aiohttp import web
from pydantic import Field

from bot.api.middleware import Guard, json_response, read_body, refusal_response
from bot.api.openapi.decorator import operation
from bot.api.parsing import Identifier, JsonObject, parse
from bot.api.requests.responses import redemption_view
from bot.api.requests.schemas import Tool
from bot.api.response_types import RedemptionView
from bot.services.requests.request_service import RequestService
from engine.errors import Refusal
from engine.requests.commands import Redeem
from engine.validation import StrictModel
from hitl.shared.constants import Code
from storage.tokens import Token

_MAX_READ_AT_ONCE = 20_000


class RedeemBody(StrictModel):
    tool: Tool
    args: Annotated[JsonObject, Field(description="All that the service will act on.")]
    nonce: Annotated[Identifier | None, Field(description="The service's own, and never the agent's.")] = None


class RedemptionRoutes:
    def __init__(self, request_service: RequestService) -> None:
        self._request_service = request_service

    def table(self, guarded: Guard) -> Sequence[web.RouteDef]:
        return [web.post("/v1/requests/{id}/redeem", guarded(self.redeem))]

    @operation(
        "Spend an approval if it is for this tool and these args", RedemptionView, RedeemBody, token="redeem"
    )
    async def redeem(self, http_request: web.Request, token: Token) -> web.Response:
        raw = await read_body(http_request)
        body, args = await asyncio.to_thread(_read, raw) if len(raw) > _MAX_READ_AT_ONCE else _read(raw)
        command = Redeem(token.actor, body.tool, args, body.nonce)
        step = await self._request_service.apply(http_request.match_info["id"], command)
        if step.refusal:
            return refusal_response(step.refusal)
        return json_response(redemption_view(step.request, body.tool, body.args))


def _read(raw: bytes) -> tuple[RedeemBody, dict[str, Any]]:
    """The body, and its args with every digit that was sent, which a float would round away."""
    body = parse(RedeemBody, raw)
    try:
        return body, json.loads(raw, parse_float=Decimal, object_pairs_hook=_without_repeats)["args"]
    except (InvalidOperation, ValueError):
        raise Refusal(Code.INVALID, "args: holds a number too long to compare; send it as text") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Parsers disagree on which of two equal keys counts, so the service might act on the other."""
    if len(found := dict(pairs)) < len(pairs):
        raise Refusal(Code.INVALID, "the body has an object with the same key twice")
    return found

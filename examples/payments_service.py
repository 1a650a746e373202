"""A payments service that moves money only when it has redeemed an approval for that very refund.

    HITL_TOKEN=$(hitl token create payments --redeem payments) python examples/payments_service.py

An agent asks with `claim=False`, and then calls it:

    POST /refunds  {"approval": "req_...", "order": "42", "cents": 8000}

The service holds the bank's credentials, and the agent holds none. Here the bank is a list.
"""

import os
from typing import Annotated

from aiohttp import web
from pydantic import BaseModel, ConfigDict, Field, ValidationError

import hitl


class RefundCall(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")

    approval: str
    order: Annotated[str, Field(pattern=r"^[0-9]{1,12}$")]
    cents: Annotated[int, Field(gt=0)]


def payments_app(approvals: hitl.AsyncClient, paid: list[dict[str, object]]) -> web.Application:
    async def refund(request: web.Request) -> web.Response:
        try:
            call = RefundCall.model_validate_json(await request.read())
        except ValidationError:
            return web.json_response(
                {"error": "send approval, order and cents, and nothing else"}, status=400
            )
        # The service names the tool itself, and compares every value that it will act on.
        args = call.model_dump(exclude={"approval"})
        try:
            decision = await approvals.redeem(call.approval, "refund", args)
        except hitl.Unreachable:
            return web.json_response({"error": "the approval could not be checked"}, status=503)
        if not decision:
            return web.json_response({"error": decision.status, "message": decision.error}, status=403)
        payment = args | {"approval": decision.id, "source": decision.source, "by": decision.request["votes"]}
        paid.append(payment)
        return web.json_response(payment, status=201)

    app = web.Application()
    app.router.add_post("/refunds", refund)
    app.on_cleanup.append(lambda _: approvals.close())
    return app


if __name__ == "__main__":
    web.run_app(
        payments_app(hitl.AsyncClient(), []), host="127.0.0.1", port=int(os.environ.get("PORT", "8480"))
    )

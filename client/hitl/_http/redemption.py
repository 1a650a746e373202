"""The call with which a service redeems an approval, written as a flow."""

import re
from functools import partial
from typing import Any

from hitl._http import request_calls
from hitl._http.encoding import encode, url_path
from hitl._http.request_calls import Values
from hitl._http.retry import Flow, RetryingCaller
from hitl.decision import Decision
from hitl.errors import Refused
from hitl.shared.constants import Code, Status

_ID = re.compile(r"req_[a-z0-9]{1,64}")
# An agent can cause each of these, so they are answers. Other refusals are the service's own mistakes.
_ANSWERS = (Code.NOT_FOUND, Code.NOT_APPROVED, Code.MISMATCH, Code.SPENT, Code.LAPSED)


def redeem(caller: RetryingCaller, id: object, tool: str, args: Values, nonce: str | None) -> Flow[Decision]:
    """The id comes from the agent, so it may be anything."""
    if not (isinstance(id, str) and _ID.fullmatch(id)):
        return Decision(Code.NOT_FOUND.value, error="that is not the id of a request")
    body = encode({"tool": tool, "args": args, "nonce": nonce or request_calls.nonce()})
    try:
        return (yield from caller.call_with_retry("POST", url_path(id) + "/redeem", body, partial(_read, id)))
    except Refused as refusal:
        if refusal.code not in _ANSWERS:
            raise
        return Decision(refusal.code, id, error=refusal.message)


def _read(id: str, answer: Any) -> Decision:
    match answer:
        case {
            "status": Status.APPROVED,
            "redeemed_by": str(),
            "decided_by": {"id": str(by)},
            "args": dict(args),
        } if answer["id"] == id:
            return Decision(Status.APPROVED.value, id, "approve", by, args=args, request=answer, claimed=True)
    raise ValueError("not a redemption")

"""A request as HTTP gives it."""

from typing import Any

from engine.authority import SYSTEM, Actor, owns
from engine.request import Content, Request
from hitl.masking import Masker
from storage.audit import timestamp


def request_view(request: Request, content: Content, reader: Actor, now: float) -> dict[str, Any]:
    """The caller gets its own content whole. People get it with secrets masked."""
    outcome, result = request.outcome, request.result
    decided_by = outcome and {"type": "user" if outcome.by else "system", "id": outcome.by or SYSTEM.id}
    written = {
        "title": content.title,
        "reason": content.reason,
        "details": content.details,
        "args": content.args,
        "links": [vars(link) for link in content.links],
        "comment": outcome and outcome.comment,
        "feedback": [{"by": entry.by, "text": entry.text} for entry in request.feedback],
        "result": result and vars(result),
    }
    own = {"key": request.key, "metadata": content.metadata}
    return {
        "id": request.id,
        "kind": request.kind,
        "status": request.status,
        "approval": request.approval(now),
        "choice": outcome and outcome.choice,
        "decided_by": decided_by,
        **(written | own if owns(reader, request) else Masker().value(written)),
        "digest": request.digest,
        "options": [
            {"id": each.id, "label": each.label, "needs_text": bool(each.prompt)} for each in request.options
        ],
        "votes": request.votes,
        "caller": request.caller,
        "policy": request.policy,
        "requested_by": request.requested_by,
        "revises": request.revises,
        "workflow_id": request.workflow_id,
        "packet_id": request.packet_id,
        "created_at": timestamp(request.created_at),
        "deadline": _time(request.deadline),
        "expires_at": _time(request.expires_at),
        "decided_at": outcome and timestamp(outcome.at),
        "valid_until": _time(request.valid_until),
        "claimed_at": _time(request.claimed_at),
    }


def _time(moment: float | None) -> str | None:
    return None if moment is None else timestamp(moment)

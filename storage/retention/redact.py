"""What is left of an audit record, a request and a task once retention has erased their text."""

from dataclasses import replace
from typing import Any

from engine.content.kinds import KINDS
from engine.content.model import Content
from engine.events import EventType
from engine.requests.model import Request
from engine.tasks.model import Instruction, Task
from hitl.shared.constants import Status
from storage.audit.audit_log import DROPPED

TITLE = "(dropped by retention)"
# Ids and our own terms. Text under any other key goes, so a new field is not kept by oversight.
_KEPT = frozenset(
    """actor surface status digest kind policy triggers requested_by revises revision workflow_id packet_id
    checkpoint_trigger_reason operator_id operator_role decision attempt code option to channel ts ref why
    action by checkpoint checkpoint_type request condition choice effect response parent limits
    source rule rules config_version previous_policy named_policy log_only
    attachment_hashes on_behalf_of
    grant grants granted_by covers past_limit_of addressee stage votes_undone""".split()  # noqa: SIM905
)
_KEPT_WHOLE = (
    EventType.PAYLOADS_DROPPED,
    EventType.CONFIG_CHANGED,
    EventType.TOKEN_CREATED,
    EventType.TOKEN_REVOKED,
    EventType.DELIVERY_RESENT,
)


def payload(type: str, facts: dict[str, Any]) -> dict[str, Any] | None:
    """None if it has no text to erase."""
    words = [key for key, value in facts.items() if key not in _KEPT and isinstance(value, str | list | dict)]
    if type in _KEPT_WHOLE or not any(facts[key] for key in words):
        return None
    return facts | dict.fromkeys(words) | {DROPPED: True}


def content(request: Request) -> Content:
    return Content(request.caller, request.policy, TITLE, request.kind)


def request(whole: Request) -> Request:
    assert whole.outcome is not None
    usual = KINDS[whole.kind].options
    return replace(
        whole,
        outcome=replace(whole.outcome, comment=None, values=None),
        routing=whole.routing and replace(whole.routing, error=None),
        approvals=replace(
            whole.approvals, votes=tuple(replace(each, note=None) for each in whole.approvals.votes)
        ),
        offer=None,
        grant=whole.grant and replace(whole.grant, coverage=replace(whole.grant.coverage, prefixes=())),
        feedback=(),
        questions=(),
        result=None,
        own_options=tuple(
            each if each.effect or each in usual else replace(each, label=each.id, form=())
            for each in whole.own_options
        ),
        # The changed `first_digest` keeps cached views from being used, and a revision from showing a diff.
        edits=replace(whole.edits, editable=False, first_digest=whole.digest),
        # Its args are gone, so no claim may succeed: not a repeated one, nor one by a clock that is behind.
        claim=replace(
            whole.claim,
            nonce=None,
            valid_until=whole.outcome.at if _is_unclaimed(whole) else whole.claim.valid_until,
        ),
    )


def task(whole: Task) -> Task:
    return replace(
        whole,
        title=TITLE,
        summary="",
        in_scope_paths=whole.in_scope_paths and (),
        stop=_instruction(whole.stop),
        pause=_instruction(whole.pause),
        inherited_pause=_instruction(whole.inherited_pause),
        instructions=(),
        errors=(),
        alike=0,
        phases=(),
        done=(),
        timeline=(),
        last_checkpoint=None,
        last_sound_checkpoint=None,
        recovering_from=None,
    )


def _is_unclaimed(request: Request) -> bool:
    return request.status == Status.APPROVED and request.claim.claimed_at is None


def _instruction(whole: Instruction | None) -> Instruction | None:
    return whole and replace(whole, text="", checkpoint=None)

"""Serialises a request for API responses."""

from collections.abc import Iterator
from typing import Any

from blocks.viewmodel.annotations import annotations
from blocks.viewmodel.details.summary import summary_of
from bot.api.requests.questions import question_views
from bot.api.response_types import (
    AttachmentView,
    Decider,
    FieldView,
    MaskableFields,
    OptionView,
    Private,
    RedemptionView,
    RequestView,
    StageView,
)
from engine.attachments.model import Attachment
from engine.content.forms import Field
from engine.content.model import Content
from engine.content.options import actions_of, report_of
from engine.encoding import optional_timestamp, timestamp
from engine.permissions import SYSTEM, Actor, owns
from engine.requests.answers.edits import summary_of_edits
from engine.requests.model import Outcome, Request
from engine.requests.stages.requirements import stages_of
from hitl.shared.constants import Status
from hitl.shared.masking import Masker, Secrecy
from hitl.shared.safe_text import masked_details

_STOP = "This was already rejected, so nobody was asked again. Stop, or send a revision."


def request_view(
    request: Request,
    content: Content,
    reader: Actor,
    now: float,
    repeated: bool = False,
    reveal: Secrecy | None = None,
    unedited: Content | None = None,
) -> RequestView:
    """The caller gets its own content whole. People get it with secrets masked.

    `unedited` is the content as it was first sent, if people have edited it since.
    """
    outcome, result = request.outcome, request.result
    is_own, masker = owns(reader, request), Masker(reveal)
    written: MaskableFields = {
        "title": content.title,
        "reason": content.reason,
        "details": content.details,
        "tool": content.tool,
        "args": content.args,
        "facts": content.facts,
        "triggers": {trigger.name: trigger.reason for trigger in content.triggers},
        "options": list(_options(request, content)),
        "answer": _answer(request, content),
        "links": [{"label": link.label, "url": link.url} for link in content.links],
        "comment": outcome.comment if outcome else None,
        "feedback": [{"by": entry.by, "text": entry.text} for entry in request.feedback],
        "questions": question_views(request, is_own),
        "vote_records": [
            {"by": vote.by, "at": optional_timestamp(vote.at), "stage": vote.stage or None, "note": vote.note}
            for vote in request.approvals.votes
        ],
        "result": {"ok": result.ok, "text": result.text} if result else None,
    }
    shown = written
    if not is_own:
        shown = masker.value(written | {"details": ""})
        shown["details"] = masked_details(content.details, content.details_format, masker)
    edits = summary_of_edits(unedited, content) if unedited else ""
    lines = annotations(request, "plain_text", bool(content.reason.strip()), edits)
    private: Private = {"key": request.key, "metadata": content.metadata} if is_own else {}
    return {
        "id": request.id,
        "kind": request.kind,
        "status": request.status,
        "approval": request.approval(now),
        "choice": outcome.choice if outcome else None,
        "decided_by": _decider(outcome) if outcome else None,
        "source": outcome.source if outcome else None,
        "rule": request.rule,
        **shown,
        **private,
        "digest": request.digest,
        "takes_questions": request.takes_questions,
        "attachments": [attachment_view(each, is_own) for each in content.attachments],
        "editable": content.editable,
        "edited_by": request.edits.edited_by,
        "annotations": [{"label": line.label, "text": line.text} for line in lines],
        "details_format": content.details_format or "text",
        "details_summary": [{"label": part.label, "text": part.text} for part in summary_of(content).parts],
        "masked": masker.count,
        "assignees": request.assignees,
        "notice": _STOP if repeated else None,
        "votes": request.voters,
        "on_behalf_of": _on_behalf_of(request),
        "handed_to": request.delivery.handover.to if request.delivery.handover else None,
        "caller": request.caller,
        "policy": request.policy,
        "requested_by": request.requested_by,
        "revises": request.revises,
        "workflow_id": request.workflow_id,
        "packet_id": request.packet_id,
        "quorum": request.approvals.needed,
        "stage": request.stage,
        "stages": list(_stages(request)) if request.approvals.stages else [],
        "task_id": request.task_id,
        "created_at": timestamp(request.created_at),
        "deadline": optional_timestamp(request.deadline),
        "expires_at": optional_timestamp(request.timers.expires_at),
        "decided_at": timestamp(outcome.at) if outcome else None,
        "valid_until": optional_timestamp(request.claim.valid_until),
        "claimed_at": optional_timestamp(request.claim.claimed_at),
        "redeemed_by": request.claim.redeemed_by,
    }


def attachment_view(attachment: Attachment, is_own: bool) -> AttachmentView:
    view: AttachmentView = {
        "name": attachment.name,
        "type": attachment.type,
        "size": attachment.size,
        "sha256": attachment.sha256,
        "masked": attachment.masked,
    }
    if is_own:
        view["sent_sha256"] = attachment.sent_sha256
    return view


def redemption_view(request: Request, tool: str, args: dict[str, Any]) -> RedemptionView:
    """`tool` and `args` are the service's own, which have been found equal to the approved ones."""
    outcome, claim = request.outcome, request.claim
    assert outcome is not None and claim.claimed_at is not None and claim.redeemed_by is not None
    return {
        "id": request.id,
        "status": "approved",
        "tool": tool,
        "args": args,
        "source": outcome.source,
        "rule": request.rule,
        "decided_by": _decider(outcome),
        "votes": request.voters,
        "on_behalf_of": _on_behalf_of(request),
        "granted_by": request.granted_by,
        "edited_by": request.edits.edited_by,
        "policy": request.policy,
        "named_policy": request.named_policy,
        "caller": request.caller,
        "decided_at": timestamp(outcome.at),
        "claimed_at": timestamp(claim.claimed_at),
        "redeemed_by": claim.redeemed_by,
    }


def _on_behalf_of(request: Request) -> dict[str, str]:
    outcome = request.outcome
    last = {outcome.by: outcome.on_behalf_of} if outcome and outcome.by and outcome.on_behalf_of else {}
    return request.voted_for | last


def _decider(outcome: Outcome) -> Decider:
    return {"type": "user" if outcome.by else "system", "id": outcome.by or SYSTEM.id}


def _stages(request: Request) -> Iterator[StageView]:
    stages = stages_of(request, None)
    # A vote from before the policy had these stages counts in the first.
    names = [stage.name for stage in stages]
    voted_in = {vote.by: vote.stage if vote.stage in names else names[0] for vote in request.approvals.votes}
    opened_at = request.approvals.opened_at
    for stage in stages:
        view: StageView = {
            "name": stage.name,
            "status": "complete" if stage.name in opened_at else "not_opened",
            "opened_at": optional_timestamp(opened_at.get(stage.name)),
            "needs": [{"from": places.names, "count": places.count} for places in stage.needs],
            "votes": [person for person, name in voted_in.items() if name == stage.name],
        }
        if stage.name == request.stage and request.status != Status.APPROVED:
            view["status"] = "open" if request.is_open else "incomplete"
        yield view


def _options(request: Request, content: Content) -> Iterator[OptionView]:
    choices = {each.id: each for each in content.choices}
    for option in request.options:
        view: OptionView = {"id": option.id, "label": option.label, "needs_text": option.needs_text}
        if choice := choices.get(option.id):
            view["description"], view["recommended"] = choice.description, choice.recommended
            view["pros"], view["cons"] = list(choice.pros), list(choice.cons)
        if option.form:
            view["form"] = list(map(_field, option.form))
        yield view


def _field(field: Field) -> FieldView:
    view: FieldView = {
        "name": field.name,
        "label": field.label,
        "type": field.type,
        "required": field.required,
    }
    if field.choices:
        view["choices"] = list(field.choices)
    return view


def _answer(request: Request, content: Content) -> Any:
    outcome = request.outcome
    if outcome is None or request.status != Status.ANSWERED:
        return None
    if outcome.values is None:
        return outcome.comment
    report = report_of(content)
    return actions_of(report, outcome.choice or "", outcome.values) if report else outcome.values

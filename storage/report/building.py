"""Works out a request's entry and its search terms from its state, its content and its audit records."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from sqlalchemy import bindparam, select

from engine.content.kinds import APPROVE
from engine.content.model import Content
from engine.events import EventType
from engine.requests.model import Request
from hitl.shared.colours import without_colours
from hitl.shared.constants import Status
from hitl.shared.json_values import keys_and_values
from hitl.shared.masking import MASK, Masker, mask
from hitl.shared.safe_text import masked_details
from storage import requests
from storage.db.session import Session, Statement, among
from storage.db.states import REQUEST_STATE
from storage.db.tables import EventRow, RequestRow, table_of
from storage.report import terms, words
from storage.report.entries import REQUESTER_NAME_SECONDS, Answer, Entry, File, Person, Question

UNREADABLE = "(cannot be read; run hitl audit verify)"
MAX_WORDS = 3000
ENDINGS = (EventType.DECIDED, EventType.EXPIRED, EventType.CANCELLED, EventType.UNDELIVERABLE)
_RECORD_TYPES = (EventType.CREATED, EventType.VOTED, EventType.EDITED, *ENDINGS)

_e, _r = table_of(EventRow).c, table_of(RequestRow).c
_REQUEST = Statement(
    select(_r.chain_length, _r.state, _r.created_at, _r.kind, _r.caller, _r.policy, _r.status).where(
        _r.id == bindparam("id")
    )
)
_RECORDS = Statement(
    select(_e.type, _e.at, _e.payload)
    .where(_e.chain == bindparam("id"), among(_e.type, [each.value for each in _RECORD_TYPES]))
    .order_by(_e.seq)
)
_Record = dict[str, Any]


@dataclass(frozen=True)
class Built:
    entry: Entry
    body: str
    terms: list[str]
    # How many audit records the request had. A higher count means a newer entry.
    chain_length: int


def build(session: Session, id: str) -> Built:
    ((chain_length, state, created_at, kind, caller, policy, status),) = session.all(_REQUEST, id=id)
    try:
        request = REQUEST_STATE.validate_json(state)
        content = requests.content_of(session, id, request.digest)
        records = [
            json.loads(payload or "{}") | {"type": type, "at": at}
            for type, at, payload in session.all(_RECORDS, id=id)
        ]
        entry = _entry(request, content, records)
        entry.asked_at = created_at
        if (first := request.edits.first_digest) and first != request.digest:
            entry.original_args = Masker().value(requests.content_of(session, id, first).args)
        found = [*_access_terms(request), *_terms_of(entry, _further_texts(request, content))]
    except (ValueError, LookupError, TypeError, AttributeError):
        # A damaged request must neither vanish from the report nor keep the others out of it.
        entry = Entry(id, created_at, UNREADABLE, kind, caller, policy, status)
        found = _terms_of(entry, [])
    return Built(entry, entry.encode(), list(dict.fromkeys(found)), chain_length)


def _entry(request: Request, content: Content, records: list[_Record]) -> Entry:
    outcome, claim, result = request.outcome, request.claim, request.result
    versions = {each["type"]: each.get("config_version") or None for each in records}
    edits = {
        each["actor"]["id"]: each["at"]
        for each in records
        if each["type"] == EventType.EDITED and "actor" in each
    }
    earlier = request.created_at - REQUESTER_NAME_SECONDS
    entry = Entry(
        request.id,
        request.created_at,
        mask(content.title),
        request.kind,
        request.caller,
        request.policy,
        request.status.value,
        reason=mask(content.reason),
        tool=_masked(request.tool),
        args=Masker().value(content.args),
        edited_by=[Person(id, edits.get(id, request.created_at)) for id in request.edits.edited_by],
        requested_by=Person(request.requested_by, earlier) if request.requested_by else None,
        workflow_id=_masked(request.workflow_id),
        task_id=request.task_id,
        triggers=request.triggers,
        attachments=[File(each.name, each.sha256) for each in content.attachments],
        version_asked=versions.get(EventType.CREATED),
        version_ended=next((versions[type] for type in ENDINGS if type in versions), None),
        rule=request.rule,
        answers=list(_answers(request, records)),
        questions=[
            Question(Person(each.by, each.at), mask(each.text), _masked(each.answer))
            for each in request.questions
        ],
        granted_by=[Person(id, earlier) for id in request.granted_by],
        valid_until=claim.valid_until,
        withdrawn=claim.withdrawn,
        claimed_at=claim.claimed_at,
        redeemed_by=claim.redeemed_by,
        result_ok=result.ok if result else None,
        result=_masked(result.text if result else None),
        digest=request.digest,
    )
    if outcome:
        entry.source, entry.ended_at, entry.choice = str(outcome.source), outcome.at, outcome.choice
        entry.comment, entry.values = _masked(outcome.comment), Masker().value(outcome.values)
    return entry


def _answers(request: Request, records: list[_Record]) -> Iterator[Answer]:
    """Release 0.2.0 kept a vote's time, role and note only in the audit log."""
    recorded = {
        each.get("operator_id"): each
        for each in records
        if each["type"] == EventType.VOTED
        or (each["type"] == EventType.DECIDED and request.status == Status.APPROVED)
    }
    for vote in request.approvals.votes:
        record = recorded.get(vote.by, {})
        at = record.get("at") if vote.at is None else vote.at
        yield Answer(
            Person(vote.by, at or request.created_at),
            record.get("decision") or APPROVE.id,
            at,
            _masked(vote.note or record.get("rationale")),
            vote.stage or None,
            vote.role or record.get("operator_role"),
            on_behalf_of=Person(vote.on_behalf_of, at or request.created_at) if vote.on_behalf_of else None,
        )
    outcome = request.outcome
    if outcome and outcome.by and not (request.status == Status.APPROVED and outcome.by in request.voters):
        role = next((each.get("operator_role") for each in records if each["type"] in ENDINGS), None)
        person = Person(outcome.by, outcome.at)
        absent = Person(outcome.on_behalf_of, outcome.at) if outcome.on_behalf_of else None
        comment = _masked(outcome.comment)
        yield Answer(person, outcome.choice, outcome.at, comment, request.stage, role, on_behalf_of=absent)


def _masked(text: str | None) -> str | None:
    return mask(text) if text else None


def _further_texts(request: Request, content: Content) -> list[Any]:
    """What can be searched for, although the entry does not hold it."""
    masker = Masker()
    chosen = request.option(request.outcome.choice) if request.outcome else None
    texts = [
        chosen.label if chosen and request.own_options else "",
        *(each.text for each in request.feedback),
        content.facts,
    ]
    details = masked_details(content.details, content.details_format, masker)
    return [*(masker.value(each) for each in texts if each), details]


def _access_terms(request: Request) -> Iterator[str]:
    for person in filter(None, (request.requested_by, *request.assignees)):
        yield terms.exact(terms.VIEWER, person)
    if request.escalated_to:
        yield terms.exact(terms.ESCALATED, request.policy)


def _terms_of(entry: Entry, further: list[Any]) -> list[str]:
    source = entry.source or ""
    exact = [
        (terms.POLICY, entry.policy),
        (terms.STATUS, entry.status),
        (terms.TOOL, entry.tool),
        (terms.SOURCE, source),
        (terms.SOURCE, source.partition(":")[0]),
        *((terms.PERSON, each.id) for each in entry.people()),
    ]
    # The most telling texts come first, because only the first words of a very long request are indexed.
    texts = [
        [entry.request_id, entry.title, entry.tool, entry.policy, entry.caller, entry.rule, entry.status],
        [entry.workflow_id, entry.task_id, entry.redeemed_by, entry.triggers, entry.choice and "decided"],
        [entry.version_asked, entry.version_ended, entry.comment, entry.reason, entry.values],
        [[each.note, each.stage] for each in entry.answers],
        [[each.text, each.answer] for each in entry.questions],
        [each.name for each in entry.attachments],
        [entry.result, entry.args, entry.original_args, *further],
    ]
    text = without_colours("\n".join(str(each) for each in keys_and_values(texts) if each is not None))
    found: dict[str, None] = {}
    for word in words.to_index(text.replace(MASK, " ")):
        found[terms.WORD + word] = None
        if len(found) == MAX_WORDS:
            break
    return [*(terms.exact(kind, value) for kind, value in exact if value), *found]

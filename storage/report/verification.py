"""Compares the report's rows with the stored requests, and those with their audit records."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import bindparam, exists, select

from engine.encoding import timestamp
from engine.events import EventType
from hitl.shared.masking import mask
from storage.audit.audit_log import DROPPED, records_of
from storage.db.session import Session, Statement
from storage.db.tables import EventRow, ReportRow, RequestRow, table_of
from storage.report import indexing
from storage.report.building import ENDINGS, UNREADABLE, build
from storage.report.entries import Entry

_REBUILD = "run hitl audit report --rebuild"
_COLUMNS = ("block", "dated_at", "chain_length", "terms", "entry")

_rows, _requests = table_of(ReportRow), table_of(RequestRow)
_e, _i, _r = table_of(EventRow).c, _rows.c, _requests.c
_ROWS = Statement(
    select(_r.id, _i.number, *(_i[name] for name in _COLUMNS)).select_from(
        _requests.outerjoin(_rows, _i.request_id == _r.id)
    )
)
_WITHOUT_REQUEST = Statement(select(_i.request_id).where(~exists().where(_r.id == _i.request_id)))
_NOT_YET_INDEXED = Statement(
    select(_e.id).where(_e.chain == bindparam("id"), _e.seal.is_(None) | (_e.seal > bindparam("cursor")))
)
_Record = dict[str, Any]


def report_problems(session: Session) -> Iterator[str]:
    """It trusts the records, so verify the audit log first."""
    cursor = indexing.cursor(session)
    for id, number, *values in session.stream(_ROWS):
        built, stored = build(session, id), dict(zip(_COLUMNS, values, strict=True))
        is_behind = (stored["chain_length"] or 0) < built.chain_length
        if differing := _not_in_records(built.entry, records_of(session, id)):
            yield f"{id}: the request has been edited: its records do not bear out its {differing}"
        elif is_behind and session.all(_NOT_YET_INDEXED, id=id, cursor=cursor):
            continue
        elif number is None:
            yield f"{id}: its row has been removed from the report; {_REBUILD}"
        elif stored != indexing.columns_of(number, built):
            yield f"{id}: its row in the report is not what the request gives; {_REBUILD}"
    for (id,) in session.stream(_WITHOUT_REQUEST):
        yield f"{id}: the report has a row for it, but there is no such request; {_REBUILD}"


def _not_in_records(entry: Entry, records: list[_Record]) -> str:
    """The names of the report's columns that the records contradict."""
    if entry.title == UNREADABLE or not records:
        return "state"
    created = records[0]
    ending = next((each for each in records if each["type"] in ENDINGS), {})
    routed = [each for each in records if each["type"] == EventType.ROUTED]
    spent = next((each for each in records if each["type"] in (EventType.CLAIMED, EventType.REDEEMED)), {})
    decider = ending["operator_id"] if ending and ending["actor"]["type"] == "user" else None
    deciders = [each.by.id for each in entry.deciding_answers]
    agrees = {
        "asked_at": timestamp(entry.asked_at) == created["timestamp"],
        "requested_by": (entry.requested_by and entry.requested_by.id) == created.get("requested_by"),
        "tool": _has_text(created, "tool", entry.tool),
        "policy": entry.policy == [created, *routed][-1].get("policy"),
        "ended_at": (entry.ended_at and timestamp(entry.ended_at)) == ending.get("timestamp"),
        # Release 0.2.0 recorded neither of the next two.
        "source": entry.source == ending.get("source", entry.source),
        "rule": entry.rule == ending.get("rule", entry.rule),
        "choice": entry.choice == ending.get("decision"),
        "decided_by": decider in deciders if decider else not deciders,
        "rationale": _has_text(ending, "rationale", entry.comment),
        "answers": all(
            any(
                (record.get("operator_id"), record.get("decision")) == (answer.by.id, answer.choice)
                and _has_text(record, "rationale", answer.note)
                for record in records
            )
            for answer in entry.answers
        ),
        "spent_at": (entry.claimed_at is not None) == bool(spent),
    }
    return ", ".join(name for name, agreed in agrees.items() if not agreed)


def _has_text(record: _Record, key: str, text: str | None) -> bool:
    """The record is masked again, because the release that wrote it may have known fewer secrets."""
    recorded = record.get(key) or ""
    return (text or "") in (recorded, mask(recorded)) or bool(record.get(DROPPED) and not recorded)

"""The audit report as CSV or JSON Lines."""

import csv
import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import IO, Any

from bot.audit.export import BYTE_ORDER_MARK, as_text, shortened
from engine.encoding import optional_timestamp, timestamp
from storage.report.entries import Answer, Entry, File, Person, Question

_TIME_COLUMNS = ("asked_at", "ended_at", "spent_at")


@dataclass(frozen=True)
class _Decider:
    person: Person
    on_behalf_of: Person | None


def write_jsonl(entries: Iterable[Entry], out: IO[str], now: float) -> None:
    for entry in entries:
        out.write(json.dumps(_row(entry, now), default=_as_json) + "\n")


def write_csv(entries: Iterable[Entry], out: IO[str], now: float) -> None:
    out.write(BYTE_ORDER_MARK)
    writer = csv.writer(out)
    writer.writerow(_row(Entry("", 0, "", "", "", "", ""), now))
    for entry in entries:
        writer.writerow(
            value if name in _TIME_COLUMNS else _cell(value) for name, value in _row(entry, now).items()
        )


WRITERS: dict[str, Callable[[Iterable[Entry], IO[str], float], None]] = {
    "csv": write_csv,
    "jsonl": write_jsonl,
}


def _row(entry: Entry, now: float) -> dict[str, Any]:
    return {
        "asked_at": timestamp(entry.asked_at),
        "request_id": entry.request_id,
        "title": entry.title,
        "status": entry.status,
        "decided_by": [_Decider(each.by, each.on_behalf_of) for each in entry.deciding_answers],
        "rationale": _rationale(entry),
        "ended_at": optional_timestamp(entry.ended_at),
        "source": entry.source,
        "policy": entry.policy,
        "policy_version": entry.policy_version,
        "policy_version_asked": entry.version_asked,
        "rule": entry.rule,
        "tool": entry.tool,
        "args": entry.args,
        "reason": entry.reason or None,
        "attachments": entry.attachments,
        "requested_by": entry.requested_by,
        "caller": entry.caller,
        "kind": entry.kind,
        "choice": entry.choice,
        "values": entry.values,
        "answers": entry.answers,
        "questions": entry.questions,
        "granted_by": entry.granted_by,
        "edited_by": entry.edited_by,
        "original_args": entry.original_args,
        "approval": entry.approval(now),
        "spent_at": optional_timestamp(entry.claimed_at),
        "redeemed_by": entry.redeemed_by,
        "result": {None: None, True: "succeeded", False: "failed"}[entry.result_ok],
        "result_text": entry.result,
        "triggers": list(entry.triggers),
        "workflow_id": entry.workflow_id,
        "task_id": entry.task_id,
        "digest": entry.digest,
    }


def _rationale(entry: Entry) -> str | None:
    """Where several people decided, each note has its author's name."""
    answers = entry.deciding_answers
    if len(answers) < 2:
        return entry.comment or (answers[0].note if answers else None)
    return "\n".join(f"{each.by.name or each.by.id}: {each.note}" for each in answers if each.note) or None


def _as_json(value: Person | Answer | Question | File | _Decider) -> dict[str, Any]:
    if isinstance(value, _Decider):
        return _as_json(value.person) | ({"on_behalf_of": value.on_behalf_of} if value.on_behalf_of else {})
    if isinstance(value, Question | File):
        return vars(value)
    if isinstance(value, Answer):
        return vars(value) | {"at": optional_timestamp(value.at)}
    return {
        "id": value.id,
        "name": value.name,
        "email": value.email,
        "name_as_of": optional_timestamp(value.name_as_of),
    }


def _cell(value: Any) -> str:
    if not value:
        return ""
    return as_text(shortened(_in_words(value)))


def _in_words(value: Any) -> str:
    match value:
        case Person():
            email = f" <{value.email}>" if value.email else ""
            as_of = "" if value.name_as_of is None else f" (as of {timestamp(value.name_as_of)[:10]})"
            return f"{value.name or value.id}{email}{as_of}"
        case _Decider():
            return " for ".join(map(_in_words, filter(None, (value.person, value.on_behalf_of))))
        case Answer():
            who = _in_words(_Decider(value.by, value.on_behalf_of))
            facts = (who, value.choice, value.stage and f"stage {value.stage}", optional_timestamp(value.at))
            return ", ".join(filter(None, facts)) + (f": {value.note}" if value.note else "")
        case File():
            return f"{value.name} (SHA-256 {value.sha256})"
        case Question():
            answer = f"\nAnswer: {value.answer}" if value.answer else ""
            return f"{_in_words(value.by)}: {value.text}{answer}"
        case [Answer() | Question(), *_]:
            return "\n".join(map(_in_words, value))
        case list():
            return "; ".join(map(_in_words, value))
        case dict():
            return json.dumps(value, ensure_ascii=False)
    return str(value)

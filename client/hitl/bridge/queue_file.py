"""Reads the question in a queued JSON file, and formats the decision that is written back."""

import hashlib
import json
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hitl._http.task_calls import Json, mask_and_truncate
from hitl.bridge.files import UnusableFile, read_prefix, read_text_file
from hitl.decision import Decision
from hitl.shared.constants import Status
from hitl.shared.phrases import unknown

PENDING, APPROVED = "PENDING", "APPROVED"
APPROVE, REJECT = "APPROVE", "REJECT"
_STATUSES = [PENDING, APPROVED, "REJECTED", "ANSWERED", "EXPIRED", "CANCELLED", "UNDELIVERABLE"]
_STATUSES += ["LAPSED", "SPENT"]
# At four bytes each, this leaves room for the summary in a request's details.
_MAX_CONTEXT_CHARACTERS = 200_000
# Read beyond the cut, so that a secret which lies across it is still recognised.
_MAX_SECRET_LENGTH = 20_000
_MAX_DEPTH = 32
_MAX_VALUES = 100_000


@dataclass(frozen=True)
class Question:
    """All that the card shows."""

    request_id: str
    title: str
    reason: str
    details: str
    # Empty for an approval.
    choices: tuple[str, ...]

    @property
    def digest(self) -> str:
        return hashlib.sha256(json.dumps([*vars(self).values()]).encode()).hexdigest()


def read(path: Path) -> Json:
    if not (text := read_text_file(path)).strip():
        raise UnusableFile("is empty")
    try:
        record = json.loads(text, object_pairs_hook=_reject_duplicate_keys)
    except RecursionError:
        raise _too_deep() from None
    except ValueError as error:
        place = f", at {text[error.pos : error.pos + 3]!r}" if isinstance(error, json.JSONDecodeError) else ""
        raise UnusableFile(f"is half-written, or not JSON: {error}{place}") from None
    if not isinstance(record, dict):
        raise UnusableFile("is not a JSON object")
    _check_size(record)
    return record


def _reject_duplicate_keys(pairs: list[tuple[str, Any]]) -> Json:
    """The agent's reader might keep the first of two, where the card would show the last."""
    if len(record := dict(pairs)) < len(pairs):
        ((name, _),) = Counter(name for name, _ in pairs).most_common(1)
        raise UnusableFile(f"has {name!r:.80} twice")
    return record


def _check_size(record: Json) -> None:
    """Refuses a file that is too large to write back, since indenting multiplies the size of deep values."""
    containers: list[Any] = [record]
    values = 0
    for _ in range(_MAX_DEPTH):
        if (values := values + sum(map(len, containers))) > _MAX_VALUES:
            raise UnusableFile(f"is over the limit of {_MAX_VALUES:,} values")
        items = (item for each in containers for item in (each.values() if isinstance(each, dict) else each))
        if not (containers := [item for item in items if isinstance(item, dict | list)]):
            return
    raise _too_deep()


def _too_deep() -> UnusableFile:
    return UnusableFile(f"is nested too deeply; the limit is {_MAX_DEPTH} levels")


def status_of(record: Json) -> str:
    status = _text(record, "status", required=True).strip().upper()
    # A misspelt PENDING would otherwise be passed over without a word.
    if status not in _STATUSES:
        raise UnusableFile(f"has an {unknown('status', status, _STATUSES)}")
    return status


def says_yes(record: Json) -> bool:
    return any(_is_a_yes(record.get(name)) for name in ("status", "resolution"))


def question_of(record: Json, root: Path) -> Question:
    context = _text(record, "full_context_path")
    details = [_text(record, "context_summary"), context and _context(root, context)]
    return Question(
        _text(record, "request_id", required=True),
        _text(record, "task_id", required=True),
        _text(record, "reason"),
        "\n\n".join(filter(None, details)),
        _choices(record.get("options")),
    )


def outcome_of(decision: Decision) -> Json:
    status, resolution = decision.status.upper(), REJECT
    if decision.status == Status.APPROVED:
        if decision and decision.claimed:
            status, resolution = APPROVED, APPROVE
        else:
            status = "CANCELLED"
    elif decision.status == Status.CHANGES_REQUESTED:
        status = "REJECTED"
    elif decision.status == Status.ANSWERED:
        label = next(each["label"] for each in decision.request["options"] if each["id"] == decision.choice)
        # A choice needs no quorum and is never claimed, so it must not read as an approval.
        resolution = f"CHOSE_{APPROVE}" if _is_a_yes(label) else label
    return {
        "status": status,
        "resolution": resolution,
        "resolution_notes": decision.error or decision.comment,
        "resolved_at": decision.request["decided_at"],
        "resolved_by": _resolver(decision),
    }


def _resolver(decision: Decision) -> str | None:
    if decision.error:
        return "hitl"
    return decision.source if decision.decider else decision.by


def text_of(record: Json) -> str:
    return json.dumps(record, indent=2, ensure_ascii=False) + "\n"


def _is_a_yes(word: object) -> bool:
    return isinstance(word, str) and word.strip().upper() in (APPROVE, APPROVED)


def _text(record: Json, name: str, required: bool = False) -> str:
    value = record.get(name)
    if value is not None and type(value) not in (str, int):
        raise UnusableFile(f"needs text in {name}")
    text = "" if value is None else str(value)
    if required and not text.strip():
        raise UnusableFile(f"has no {name}")
    return text


def _choices(options: Any) -> tuple[str, ...]:
    if options is None:
        return ()
    if not (isinstance(options, list) and all(isinstance(each, str) for each in options)):
        raise UnusableFile("needs a list of text in options")
    return () if {each.strip().upper() for each in options} <= {APPROVE, REJECT} else tuple(options)


def _context(root: Path, given: str) -> str:
    try:
        path = (root / given).resolve()
        if not path.is_relative_to(root):
            raise UnusableFile("is outside the bridge's folder")
        text = read_prefix(path, _MAX_CONTEXT_CHARACTERS + _MAX_SECRET_LENGTH)
    except UnusableFile as problem:
        return f"The full context is not shown: {given} {problem}."
    except (OSError, ValueError, RuntimeError):
        return f"The full context is not shown: {given} is not a usable path."
    if len(text) > _MAX_CONTEXT_CHARACTERS:
        cut = f"The full context is cut: these are the first {_MAX_CONTEXT_CHARACTERS:,} characters of"
        return f"{cut} {given}.\n{mask_and_truncate(text, _MAX_CONTEXT_CHARACTERS)}"
    return f"From {given}:\n{text}"

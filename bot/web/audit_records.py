"""The facts of an audit record, in words for people. Exports keep the stored form."""

import json
import re
from typing import Any

from markupsafe import Markup

from bot.services.shared.dashboard_paths import path_of
from bot.web.template_filters import PageNames, excerpt, spaced
from engine.config.policy import USER_ID
from engine.content.forms import is_amount
from engine.events import EventType
from hitl.shared.durations import format_duration
from hitl.shared.phrases import format_amount
from hitl.shared.safe_text import safe
from storage.audit.audit_log import DROPPED
from storage.queries.dashboard import Record

# The template shows these elsewhere, or they matter only for verifying the hash chain.
_OMITTED_FIELDS = {"id", "timestamp", "type", "request_id", "task_id", "actor", "surface", "operator_id"}
_OMITTED_FIELDS |= {"chain", "seq", "hash", "payload_hash", "payload", "ts", "ref", "status"}
_OMITTED_FIELDS |= {DROPPED, "through", "remains", "stand_in", "delivery", "code"}
_LABELS = {
    "checkpoint_trigger_reason": "asked because of",
    "operator_role": "role",
    "delegate": "stand-in",
    "seconds": "time",
    "max_iterations": "iterations",
    "max_duration": "time",
    "stuck_threshold": "same errors",
    "similarity": "when alike by",
    "no_progress": "iterations without progress",
}
# Field names, grouped by how their values are formatted.
_PEOPLE_AND_PLACES = {
    "by",
    "to",
    "person",
    "requested_by",
    "granted_by",
    "channel",
    "on_behalf_of",
    "delegate",
}
_LINKS = {"request", "revises", "revision", "about", "parent"}
_KEYWORDS = {"kind", "decision", "choice", "option", "attempt", "condition", "triggers", "checkpoint_type"}
_KEYWORDS |= {"operator_role"}
_AMOUNTS = {"cost", "budget"}
_DURATIONS = {"seconds", "max_duration", "silence", "checkpoint_every"}
_FRACTIONS = {"similarity", "warn_at", "halt_at"}
_MEMBER_AFTER_BY = re.compile(rf"(?<= by )({USER_ID.pattern})\b")
_FIELD_PATH = re.compile(r"^(?:values|args)\.([^:]+): ")
_MAX_ITEMS = 30


def facts_of(record: Record, people: PageNames) -> list[tuple[str, str]]:
    shown = {name: value for name, value in record.items() if name not in _OMITTED_FIELDS}
    if record["type"] == EventType.POSTED and "to" in shown:
        shown.pop("channel", None)  # It repeats `to`, or is the id of the DM with that person.
    if record["type"] == EventType.STEERED and shown.get("by") == record.get("actor", {}).get("id"):
        shown.pop("by", None)
    if shown.get("cost") == 0:
        del shown["cost"]
    if record["type"] == EventType.ACTED and USER_ID.fullmatch(shown.get("rationale") or ""):
        shown["to"] = shown.pop("rationale")  # The person to whom it was assigned.
    return _facts(shown, people)


def _facts(values: dict[str, Any], people: PageNames) -> list[tuple[str, str]]:
    return [
        (_LABELS.get(name, name.replace("_", " ")), _value(name, value, people))
        for name, value in values.items()
        if value is not False and value not in (None, "", [], {})
    ]


def _value(name: str, value: Any, people: PageNames) -> str:
    if name == "limits" and isinstance(value, dict):
        return Markup(", ").join(Markup("{} {}").format(*fact) for fact in _facts(value, people))
    if isinstance(value, dict):
        # The caller's or a person's own values, which are shown exactly.
        return _plain(", ".join(f"{key}: {_exact(each)}" for key, each in value.items()))
    if isinstance(value, list) and all(isinstance(each, str) for each in value):
        items = [_text(name, each, people) for each in value[:_MAX_ITEMS]]
        if len(value) > _MAX_ITEMS:
            items.append(f"and {len(value) - _MAX_ITEMS:,} more")
        return Markup(", ").join(items)
    if isinstance(value, bool):
        return "yes" if value else "no"
    if is_amount(value):
        return _number(name, value)
    return _text(name, value, people) if isinstance(value, str) else _plain(_exact(value))


def _number(name: str, value: float) -> str:
    if name in _AMOUNTS:
        return format_amount(value)
    if name in _DURATIONS:
        return format_duration(value)
    if name in _FRACTIONS:
        return f"{value * 100:g}%"
    return f"{value:,.15g}"


def _text(name: str, text: str, people: PageNames) -> str:
    if name in _PEOPLE_AND_PLACES:
        return people.party(excerpt(text.removeprefix("Slack ")))
    if name in _LINKS and text.startswith(("req_", "task_")):
        return Markup('<a href="{}">{}</a>').format(path_of(text), text)
    if name in _KEYWORDS:
        return _plain(spaced(text))
    if name == "checkpoint_trigger_reason":
        policy = text.removeprefix("policy:")
        return _plain(f"the {policy} policy" if policy != text else text.replace(",", ", ").replace("_", " "))
    if name == "message":
        pieces = _MEMBER_AFTER_BY.split(_plain(_FIELD_PATH.sub(r"\1 ", text)))
        return Markup().join(people.name(each) if index % 2 else each for index, each in enumerate(pieces))
    return text[:12] if name == "digest" else _plain(text)


def _exact(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _plain(text: str) -> str:
    # Cutting before masking is safe, because payloads were masked when written, and it is quicker.
    return safe(excerpt(text))

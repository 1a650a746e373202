"""Adds to the audit record of an answer what a reader needs: the action, and the person's name."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any

from hitl.shared.masking import Masker, mask
from storage import requests
from storage.db.session import Session
from storage.report import people
from storage.report.building import UNREADABLE
from storage.report.entries import Person

_Record = dict[str, Any]


def with_names(session: Session, records: Iterable[_Record]) -> Iterator[_Record]:
    for record in records:
        if record["request_id"] and record.get("operator_id"):
            record |= _action(session, record) | _person(session, record)
        yield record


def _action(session: Session, record: _Record) -> _Record:
    """The content is the one that was answered, although somebody may have edited it since."""
    try:
        content = requests.content_of(session, record["request_id"], record["digest"])
    except (ValueError, LookupError, TypeError):
        return {"title": UNREADABLE}
    tool = content.tool and mask(content.tool)
    return {"title": mask(content.title), "tool": tool, "args": Masker().value(content.args) or None}


def _person(session: Session, record: _Record) -> _Record:
    person = Person(record["operator_id"], datetime.fromisoformat(record["timestamp"]).timestamp())
    if record.get("actor", {}).get("type") == "user":
        people.fill_in_names(session, [person])
    return {"operator_name": person.name, "operator_email": person.email}

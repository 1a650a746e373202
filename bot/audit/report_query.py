"""Reads a search of the audit report, as typed on the command line or in the dashboard."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime

from engine.config.audit import period
from engine.errors import Refusal
from engine.hours.calendar import DAY
from hitl.shared.constants import Code, Status
from hitl.shared.durations import parse_duration
from hitl.shared.phrases import unknown
from storage.report import words
from storage.report.search import Query

STATUSES = tuple(each.value for each in Status)
SOURCES = ("person", "rule", "grant", "auto_approve", "timeout", "disabled", "caller", "system")
_MAX_CHARACTERS = 200
_MONTHS = re.compile(r"([12][0-9]{3})(?:-([0-9]{2})|-?[Qq]([1-4]))?")


def query_of(
    now: float,
    *,
    text: str = "",
    person: str = "",
    tool: str = "",
    policies: Sequence[str] = (),
    statuses: Sequence[str] = (),
    sources: Sequence[str] = (),
    since: str = "",
    until: str = "",
) -> Query:
    """Raises a refusal whose message begins with the name of the field."""
    for name, typed in (("text", text), ("person", person), ("tool", tool)):
        if len(typed) > _MAX_CHARACTERS:
            raise Refusal(Code.INVALID, f"{name}: the limit is {_MAX_CHARACTERS} characters")
    if text.strip() and not words.to_find(text):
        raise Refusal(Code.INVALID, "text: has no letters or digits, and only those are searched")
    for name, given, known in (("status", statuses, STATUSES), ("source", sources, SOURCES)):
        for each in given:
            if each not in known and not (name == "source" and each.startswith(("rule:", "grant:"))):
                raise Refusal(Code.INVALID, f"{name}: {unknown(name, each, known)}")
    start = _span("since", since.strip(), now)[0] if since.strip() else None
    end = _span("until", until.strip(), now)[1] if until.strip() else None
    if start is not None and end is not None and start >= end:
        raise Refusal(Code.INVALID, "until: is not after the start of the period")
    return Query(
        text, person.strip(), tool.strip(), tuple(policies), tuple(statuses), tuple(sources), start, end
    )


def _span(name: str, text: str, now: float) -> tuple[float, float]:
    """When it begins and ends. The two are the same for a time of day, and for a duration ago."""
    with suppress(ValueError, OverflowError):
        if found := _MONTHS.fullmatch(text):
            year, month, quarter = (None if each is None else int(each) for each in found.groups())
            first, count = (3 * quarter - 2, 3) if quarter else (1, 12) if month is None else (month, 1)
            assert year is not None
            years, following = divmod(first - 1 + count, 12)
            return _midnight(date(year, first, 1)), _midnight(date(year + years, following + 1, 1))
        with suppress(ValueError):
            start = _midnight(date.fromisoformat(text))
            return start, start + DAY
        moment = datetime.fromisoformat(text)
        at = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
        return at, at
    # A bare number is more likely a mistyped date than a count of seconds.
    for parse in (period, parse_duration) if text[-1].isalpha() else ():
        with suppress(ValueError):
            return now - parse(text), now - parse(text)
    advice = "write a date (2027-01-31), a month (2027-01), a quarter (2027-Q1) or a duration ago (90d, 12h)"
    raise Refusal(Code.INVALID, f"{name}: {text!r:.60} is not a time; {advice}")


def _midnight(day: date) -> float:
    return datetime.combine(day, datetime.min.time(), UTC).timestamp()

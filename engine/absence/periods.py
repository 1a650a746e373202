"""When an absence ends, from what a person typed."""

import re
from datetime import date, datetime, time, timedelta, tzinfo

from engine.errors import Refusal
from engine.hours.calendar import DAY, WEEKDAYS
from hitl.shared.constants import Code
from hitl.shared.durations import parse_duration

MAX_DAYS = 90
_WEEKS = re.compile(r"([0-9]{1,3}) ?w")
_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}(?P<time>[ t][0-9]{2}:[0-9]{2})?")


def end_of_absence(duration: str | None, until: str | None, zone: tzinfo, now: float) -> float:
    """`until` is read in `zone`. A day without a time is the last day away."""
    if bool(duration) == bool(until):
        raise Refusal(Code.INVALID, "give either a duration, such as 3d, or the last day that you are away")
    if duration:
        end = now + _seconds(duration.strip().lower())
    else:
        end = _moment((until or "").strip().lower(), zone, now)
    if end <= now:
        raise Refusal(Code.INVALID, f"until: {until} has already passed in your time zone, {zone}")
    if end > now + MAX_DAYS * DAY:
        raise _too_long()
    return end


def _too_long() -> Refusal:
    return Refusal(Code.INVALID, f"an absence lasts at most {MAX_DAYS} days; you can extend it later")


def _seconds(text: str) -> float:
    problem = f"duration: {text!r:.60} is not a duration up to {MAX_DAYS}d; write it as 4h, 3d or 2w"
    # A bare number would be seconds, which nobody means here.
    if not text[-1:].isalpha():
        raise Refusal(Code.INVALID, problem)
    try:
        return parse_duration(f"{int(weeks[1]) * 7}d" if (weeks := _WEEKS.fullmatch(text)) else text)
    except ValueError:
        raise Refusal(Code.INVALID, problem) from None


def _moment(text: str, zone: tzinfo, now: float) -> float:
    try:
        if (written := _DATE.fullmatch(text)) and written["time"]:
            return datetime.fromisoformat(text).replace(tzinfo=zone).timestamp()
        last = date.fromisoformat(text) if written else _named_day(text, datetime.fromtimestamp(now, zone))
        return datetime.combine(last + timedelta(days=1), time(), zone).timestamp()
    except OverflowError:
        raise _too_long() from None
    except ValueError:
        forms = "YYYY-MM-DD, YYYY-MM-DD HH:MM, today, tomorrow or a weekday"
        raise Refusal(Code.INVALID, f"until: {text!r:.60} is not a date; write {forms}") from None


def _named_day(name: str, now: datetime) -> date:
    """A weekday is the next one after today."""
    days = {"today": 0, "tomorrow": 1}
    for number, weekday in enumerate(WEEKDAYS):
        days[weekday] = days[weekday[:3]] = (number - now.weekday() - 1) % 7 + 1
    if name not in days:
        raise ValueError(name)
    return now.date() + timedelta(days=days[name])

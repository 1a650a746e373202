"""A policy's working hours, as written in hitl.yaml."""

import difflib
import re
from collections.abc import Sequence
from functools import cache, cached_property
from typing import Annotated, Any, Self
from zoneinfo import available_timezones

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from engine.hours.calendar import DAY, MINUTES_IN_A_DAY, WEEKDAYS, Office
from engine.hours.public_holidays import valid_region
from engine.validation import MistakeAt, StrictModel, listed
from hitl.shared.constants import MAX_DURATION
from hitl.shared.durations import format_duration
from hitl.shared.phrases import unknown

MAX_OFFICES = 20
DAYS = tuple(name[:3] for name in WEEKDAYS)
_TIME = re.compile(r"(?:[01]?[0-9]|2[0-3]):[0-5][0-9]|24:00")


@cache
def _zones() -> dict[str, str]:
    # `localtime` is the server's own zone, which may differ between replicas.
    return {name.lower(): name for name in sorted(available_timezones() - {"localtime", "Factory"})}


def _zone(text: str) -> str:
    zones, name = _zones(), text.strip().lower()
    if name in zones:
        return zones[name]
    city = "/" + name.rpartition("/")[2].replace(" ", "_")
    nearest = [each for each in zones if each.endswith(city)] or difflib.get_close_matches(
        name[:80], zones, 1, 0.8
    )
    advice = (
        f"did you mean {zones[nearest[0]]!r}?" if nearest else "write an IANA name, such as Europe/Berlin"
    )
    raise ValueError(f"unknown time zone {text!r:.80}; {advice}")


def _weekday(text: str) -> int:
    name = text.strip().lower()
    if name not in (*DAYS, *WEEKDAYS):
        raise ValueError(unknown("day", text, DAYS))
    return DAYS.index(name[:3])


def _days(written: tuple[str, ...]) -> tuple[str, ...]:
    """Writes out ranges such as `mon-fri` or `sun-thu`."""
    numbers: set[int] = set()
    for text in written:
        ends = [_weekday(each) for each in text.split("-", 1)]
        numbers.update((ends[0] + step) % 7 for step in range((ends[-1] - ends[0]) % 7 + 1))
    if not numbers:
        raise ValueError("names no day, so it would never be open")
    return tuple(DAYS[number] for number in sorted(numbers))


def _time_of_day(value: Any) -> str:
    if not (isinstance(value, str) and _TIME.fullmatch(value.strip())):
        raise ValueError(f'{value!r:.40} is not a time of day; write it as "09:00" or "18:30", up to "24:00"')
    return value.strip().zfill(5)


def _minutes(time_of_day: str) -> int:
    return int(time_of_day[:2]) * 60 + int(time_of_day[3:])


class OfficeHours(StrictModel):
    zone: Annotated[str, AfterValidator(_zone)]
    days: Annotated[tuple[str, ...], BeforeValidator(listed), AfterValidator(_days)] = DAYS[:5]
    opens: Annotated[str, BeforeValidator(_time_of_day)] = Field(alias="from")
    closes: Annotated[str, BeforeValidator(_time_of_day)] = Field(alias="to")
    holidays: Annotated[str, AfterValidator(valid_region)] | None = None

    @model_validator(mode="after")
    def _shift_has_a_length(self) -> Self:
        if self.opens == "24:00":
            raise MistakeAt('`from` cannot be 24:00; write "00:00", with the next day in `days`', "from")
        if self.opens == self.closes:
            raise MistakeAt('`from` and `to` are the same; a whole day is from "00:00" to "24:00"', "to")
        return self

    @cached_property
    def office(self) -> Office:
        opens, closes = _minutes(self.opens), _minutes(self.closes)
        closes += MINUTES_IN_A_DAY if closes < opens else 0
        return Office(self.zone, tuple(map(DAYS.index, self.days)), opens, closes, self.holidays)

    def __str__(self) -> str:
        holidays = f", except holidays in {self.holidays}" if self.holidays else ""
        return f"{' '.join(self.days)} from {self.opens} to {self.closes} in {self.zone}{holidays}"


def _one_or_more(value: Any) -> Any:
    if not value:
        raise ValueError("is empty, so it would never be open; remove the key to count every hour")
    offices = value if isinstance(value, list | tuple) else [value]
    if len(offices) > MAX_OFFICES:
        raise ValueError(f"has {len(offices):,} offices, and the limit is {MAX_OFFICES}")
    return offices


WorkingHours = Annotated[tuple[OfficeHours, ...], BeforeValidator(_one_or_more)]


def check_timeout_is_reached(written: Sequence[OfficeHours], timeout: float) -> None:
    offices = [each.office for each in written]
    in_a_week = max(len(each.days) * (each.closes - each.opens) * 60 for each in offices)
    if timeout / in_a_week * 7 * DAY > MAX_DURATION:
        raise MistakeAt(
            f"a timeout of {format_duration(timeout)} counts only working hours, and would take more "
            "than a year; lower timeout.after",
            "hours",
        )

"""When offices are open. Times are seconds since the epoch. A shift includes its start, not its end."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

from engine.hours.public_holidays import holidays_in

DAY = 86400
MINUTES_IN_A_DAY = 1440
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_EPOCH = date(1970, 1, 1)
# The config refuses hours that could get this far. It only bounds a search that would otherwise never end.
_MAX_DAYS_SEARCHED = 3660

Shift = tuple[float, float]


@dataclass(frozen=True)
class Office:
    """It is stored with a request, so renaming a field needs a migration."""

    zone: str
    # The days on which a shift starts. Monday is 0.
    days: tuple[int, ...]
    # Minutes after that day's midnight. A shift over midnight closes at more than 1440.
    opens: int
    closes: int
    holidays: str | None = None

    def works_on(self, day: date) -> bool:
        return day.weekday() in self.days and not (
            self.holidays and day in holidays_in(self.holidays, day.year)
        )

    def shift_on(self, day: date) -> Shift:
        midnight, zone = datetime.combine(day, time()), ZoneInfo(self.zone)
        return (
            _first_reached(midnight + timedelta(minutes=self.opens), zone),
            _first_reached(midnight + timedelta(minutes=self.closes), zone),
        )


# It is open while any of the offices is. With none, it is always open.
Hours = tuple[Office, ...]


def is_open(hours: Hours, at: float) -> bool:
    return next_open(hours, at) == at


def next_open(hours: Hours, at: float) -> float:
    """`at` itself, if it is open then."""
    return add_open_time(hours, at, 0)


def add_open_time(hours: Hours, start: float, seconds: float) -> float:
    """The first open moment at which that much open time has passed since `start`."""
    return _add_open_time(hours, start, seconds) if hours else start + seconds


def open_time_between(hours: Hours, start: float, end: float) -> float:
    if not hours:
        return max(0, end - start)
    return sum(closes - opens for opens, closes in _open_periods(hours, start, end))


@lru_cache(maxsize=4096)
def _add_open_time(hours: Hours, start: float, seconds: float) -> float:
    horizon = start + _MAX_DAYS_SEARCHED * DAY
    for opens, closes in _open_periods(hours, start, horizon):
        if opens + seconds < closes:
            return opens + seconds
        seconds = max(0, seconds - (closes - opens))
    return horizon


def _open_periods(hours: Hours, start: float, end: float) -> Iterator[Shift]:
    """In order, and without overlaps."""
    for number in range(int(start // DAY), int(end // DAY) + 1):
        for opens, closes in _shifts_in(hours, number):
            opens, closes = max(opens, start), min(closes, end)
            if opens < closes:
                yield opens, closes
                start = closes


@lru_cache(maxsize=16384)
def _shifts_in(hours: Hours, number: int) -> tuple[Shift, ...]:
    """The parts of all shifts that fall in one UTC day, by their start."""
    # A shift lasts up to a day, and its zone may be most of a day behind UTC or ahead of it.
    days = [_EPOCH + timedelta(days=number + offset) for offset in (-2, -1, 0, 1)]
    shifts = (office.shift_on(day) for office in hours for day in days if office.works_on(day))
    parts = ((max(opens, number * DAY), min(closes, (number + 1) * DAY)) for opens, closes in shifts)
    return tuple(sorted((opens, closes) for opens, closes in parts if opens < closes))


def _first_reached(wall: datetime, zone: ZoneInfo) -> float:
    """When the zone's clocks first show that time or a later one. A change may skip it, or show it twice."""
    first, second = (int(wall.replace(tzinfo=zone, fold=fold).timestamp()) for fold in (0, 1))
    if first <= second:
        return float(first)

    def is_reached(at: int) -> bool:
        return datetime.fromtimestamp(at, zone).replace(tzinfo=None) >= wall

    return float(second + bisect_left(range(second, first), True, key=is_reached))

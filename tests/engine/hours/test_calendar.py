import random
import subprocess
import sys
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import holidays
import pytest

from engine.config.policy import Policy
from engine.hours.calendar import Office, add_open_time, is_open, next_open, open_time_between
from tests.support.examples import examples

# Clock changes at night, at midnight and of half an hour, a day that was skipped, and a year's turn.
EVENTFUL = [
    ("Europe/Berlin", "2027-03-28", "DE-BY"),
    ("Europe/Berlin", "2027-10-31", "DE-BY"),
    ("America/Santiago", "2026-04-05", None),
    ("America/Santiago", "2026-09-06", None),
    ("Australia/Lord_Howe", "2026-10-04", None),
    ("Pacific/Apia", "2011-12-30", None),
    ("America/Los_Angeles", "2027-12-31", "US"),
    ("Pacific/Kiritimati", "2027-01-01", "NO"),
]
MINUTES = 4 * 1440


def at(text, zone="Europe/Berlin"):
    return datetime.fromisoformat(text).replace(tzinfo=ZoneInfo(zone)).timestamp()


def hours_of(*offices):
    written = [{"zone": "Europe/Berlin", "from": "09:00", "to": "18:00", **each} for each in offices]
    return Policy(approvers=["U0ANA"], hours=written).working_hours


def open_minutes(office, start):
    """Reads the wall clock each minute. When it is set back, the latest time that it has shown stands."""
    country, _, part = (office.holidays or "").partition("-")
    closed_days = holidays.country_holidays(country, subdiv=part or None) if country else ()
    zone, wall, shifts = ZoneInfo(office.zone), datetime.fromisoformat("2000-01-01"), {}
    for minute in range(MINUTES):
        wall = max(wall, datetime.fromtimestamp(start + minute * 60, zone).replace(tzinfo=None))
        today, since_midnight = wall.date(), wall.hour * 60 + wall.minute
        if today not in shifts:
            days = (today, today - timedelta(days=1))
            shifts[today] = [day.weekday() in office.days and day not in closed_days for day in days]
        if any(
            works and office.opens <= since_midnight + 1440 * ago < office.closes
            for ago, works in enumerate(shifts[today])
        ):
            yield minute


def random_office(pick, zone, region):
    opens = pick.choice([0, 30, 120, 135, 150, 180, 540, 1320, 1410])
    closes = pick.choice([each for each in (30, 135, 150, 180, 1080, 1410, 1440) if each != opens])
    days = tuple(sorted(pick.sample(range(7), pick.choice([3, 6, 7]))))
    return Office(zone, days, opens, closes + 1440 * (closes < opens), pick.choice([None, region]))


@pytest.mark.parametrize(("zone", "day", "region"), EVENTFUL)
def test_the_calendar_agrees_with_reading_the_clocks_every_minute(zone, day, region):
    start = at(day, "UTC") - 2 * 86400
    for seed in range(examples(16)):
        pick = random.Random(f"{zone}{day}{seed}")
        others = pick.choice([[], [], ["Asia/Kathmandu"], [zone]])
        hours = tuple(random_office(pick, each, region) for each in [zone, *others])
        expected = {minute for office in hours for minute in open_minutes(office, start)}
        assert {each for each in range(0, MINUTES, 15) if is_open(hours, start + each * 60)} == {
            each for each in expected if each % 15 == 0
        }, hours
        for _ in range(10):
            first, last = sorted(pick.sample(range(MINUTES), 2))
            between = sorted(each for each in expected if first <= each < last)
            assert open_time_between(hours, start + first * 60, start + last * 60) == len(between) * 60
            for count in pick.sample(range(len(between)), min(3, len(between))):
                assert add_open_time(hours, start + first * 60, count * 60) == start + between[count] * 60


@pytest.mark.parametrize(
    ("office", "asked", "seconds", "due"),
    [
        ({}, "2027-01-15 17:30", 3600, "2027-01-18 09:30"),
        ({}, "2027-01-14 17:00", 3600, "2027-01-15 09:00"),
        ({"holidays": "de-by"}, "2027-01-05 17:30", 3600, "2027-01-07 09:30"),
        ({"holidays": "DE"}, "2027-01-05 17:30", 3600, "2027-01-06 09:30"),
        ({"holidays": "US"}, "2027-12-30 17:30", 3600, "2028-01-03 09:30"),
        ({"from": "22:00", "to": "6:00"}, "2027-01-16 05:30", 3600, "2027-01-18 22:30"),
        ({"from": "00:00", "to": "24:00", "days": "Sunday"}, "2027-10-31 00:00", 86400, "2027-10-31 23:00"),
        ({"from": "02:30", "days": "sat-mon"}, "2027-03-28 00:00", 0, "2027-03-28 03:00"),
    ],
)
def test_a_timer_counts_only_open_time(office, asked, seconds, due):
    assert add_open_time(hours_of(office), at(asked), seconds) == at(due)


def test_offices_that_overlap_count_once():
    both = hours_of({}, {"zone": "america/new_york"})
    assert open_time_between(both, at("2027-01-14 00:00"), at("2027-01-15 03:00")) == 15 * 3600
    assert next_open(both, at("2027-01-14 23:59")) == at("2027-01-14 23:59")


def test_the_holidays_library_is_not_imported_for_hours_without_holidays():
    code = (
        "import sys; from engine.config.policy import Policy; "
        "Policy(approvers='U0ANA', hours={'zone': 'UTC', 'from': '9:00', 'to': '18:00'}); "
        "sys.exit('holidays' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0

from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from engine.absence.periods import end_of_absence
from engine.errors import Refusal
from hitl.shared.absence_words import read_away

BERLIN = ZoneInfo("Europe/Berlin")
# A Friday, two days before the clocks go forward. In UTC it is still Thursday.
NOW = datetime(2027, 3, 26, 0, 30, tzinfo=BERLIN).timestamp()


def end_of(words):
    duration, until, _ = read_away(words)
    return datetime.fromtimestamp(end_of_absence(duration, until, BERLIN, NOW), BERLIN).isoformat()


@pytest.mark.parametrize(
    ("words", "end"),
    [
        ("4h", "2027-03-26T04:30:00+01:00"),
        ("for 1W @ben", "2027-04-02T01:30:00+02:00"),
        ("until today", "2027-03-27T00:00:00+01:00"),
        ("Until  2027-03-28 <@U0BEN|ben>", "2027-03-29T00:00:00+02:00"),
        ("until 2027-03-29 09:00 ben@example.com", "2027-03-29T09:00:00+02:00"),
        ("until Friday U0BEN", "2027-04-03T00:00:00+02:00"),
        ("until WEDNESDAY", "2027-04-01T00:00:00+02:00"),
    ],
)
def test_an_absence_ends_by_the_persons_own_calendar(words, end):
    assert end_of(words) == end


@pytest.mark.parametrize(
    ("words", "problem"),
    [
        ("3", "4h, 3d or 2w"),
        ("0d", "4h, 3d or 2w"),
        ("91d", "at most 90 days"),
        ("until 9999-12-31", "at most 90 days"),
        ("until 2027-03-25", "already passed"),
        ("until 2027-02-30", "not a date"),
        ("until 03/04/2027", "not a date"),
        ("until", "give either"),
        ("@ben", "give either"),
    ],
)
def test_a_period_that_is_unclear_past_or_too_long_is_refused(words, problem):
    with pytest.raises(Refusal, match=problem):
        end_of(words)

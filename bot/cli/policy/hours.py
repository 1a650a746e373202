"""What can be said of a policy's working hours from the config alone."""

from collections.abc import Iterator
from datetime import UTC, datetime

from blocks.viewmodel.hours import local_time
from engine.config.policy import Policy
from engine.hours.calendar import add_open_time, next_open
from engine.hours.public_holidays import holidays_in
from hitl.shared.durations import format_duration


def in_words(policy: Policy, now: float) -> str:
    """For a policy that has hours."""
    hours, timeout = policy.working_hours, policy.timeout.after
    opening, zone = next_open(hours, now), hours[0].zone
    state = "open now" if opening == now else f"closed until {local_time(opening, zone)}"
    return (
        f"its hours are {' and '.join(map(str, policy.hours))}; it is {state}, and the timeout of "
        f"{format_duration(timeout)} would come {local_time(add_open_time(hours, now, timeout), zone)} "
        "for a request made now"
    )


def missing_holidays(policy: Policy, now: float) -> Iterator[str]:
    year = datetime.fromtimestamp(now, UTC).year
    for region in dict.fromkeys(filter(None, (each.holidays for each in policy.hours))):
        if not holidays_in(region, year):
            yield f"the holidays library lists no holidays for {region} in {year}"
        elif region in ("GB", "GBR", "UK"):
            yield f"{region} alone lacks some bank holidays; write GB-ENG, GB-NIR, GB-SCT or GB-WLS"

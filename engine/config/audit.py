"""`audit` in hitl.yaml."""

import math
import re
from typing import Annotated

from pydantic import BeforeValidator

from engine.config.policy import Channel
from engine.hours.calendar import DAY
from engine.validation import StrictModel

_MAX_DAYS = 36525
_DAYS_OR_YEARS = re.compile(r"([0-9]{1,6}) ?(?:(d|days?)|y|years?)")


def period(value: object) -> float:
    """Parses days or years.

    Other units are refused, because `6m` meant as months would delete nearly all payloads.
    """
    written = _DAYS_OR_YEARS.fullmatch(str(value).strip().lower())
    if written is None:
        raise ValueError(f"{value!r:.60} is not a number of days or years; write 90d or 7y")
    # Rounded up, so that it is never shorter than as many years of the calendar.
    days = int(written[1]) if written[2] else math.ceil(int(written[1]) * 365.25)
    if not 1 <= days <= _MAX_DAYS:
        raise ValueError("must be from 1d to 100y; leave it out to keep everything")
    return days * DAY


class AuditRules(StrictModel):
    # YAML reads an unquoted #name as nothing, which must not pass for "off".
    anchor: Annotated[Channel | None, BeforeValidator(lambda name: "" if name is None else name)] = None
    keep_payloads: Annotated[float | None, BeforeValidator(period)] = None

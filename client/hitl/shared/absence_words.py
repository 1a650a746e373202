"""The words after `away`, which are the same in Slack and on the command line."""

import re
from typing import NamedTuple

# A colleague is a mention, an @name, an email or a member id.
_PERSON = re.compile(r"(?:^| )(<@|@|[^ @]+@|[UW][A-Z]*[0-9][A-Z0-9]*$)")


class Away(NamedTuple):
    duration: str | None
    until: str | None
    stand_in: str | None


def read_away(text: str) -> Away:
    """Splits `3d @ben` or `until friday @ben`. The server judges each part."""
    period, stand_in = " ".join(text.split()), None
    if person := _PERSON.search(period):
        period, stand_in = period[: person.start()], period[person.start(1) :]
    first, _, rest = period.partition(" ")
    if first.lower() == "until":
        return Away(None, rest or None, stand_in)
    return Away((rest if first.lower() == "for" else period) or None, None, stand_in)

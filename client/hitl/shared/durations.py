"""Reading and writing durations, such as `1h30m`."""

import re

from hitl.shared.constants import MAX_DURATION

_UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_NUMBER = r"[0-9]{1,9}(?:\.[0-9]{1,20})?"
_DURATION = "".join(rf"(?:({_NUMBER}) ?{unit} ?)?" for unit in _UNITS)


def parse_duration(value: object) -> float:
    """Seconds from a number of seconds, or from text such as `30m` or `1h30m`."""
    text = value.strip() if isinstance(value, str) else ""
    if isinstance(value, int | float) and not isinstance(value, bool):
        seconds = value
    elif re.fullmatch(_NUMBER, text):
        seconds = float(text)
    elif text and (parts := re.fullmatch(_DURATION, text)):
        seconds = sum(float(n) * size for n, size in zip(parts.groups("0"), _UNITS.values(), strict=True))
    else:
        raise ValueError(f"{value!r:.60} is not a duration; write seconds, or 2s, 30m, 1h30m, 2d")
    if not 0 < seconds <= MAX_DURATION:
        raise ValueError("a duration must be above zero and at most 365d")
    return float(seconds)


def format_duration(seconds: float) -> str:
    """At most two units, such as `1h30m`."""
    rest = max(0, round(seconds))
    amounts: list[tuple[int, str]] = []
    for unit, size in _UNITS.items():
        amount, rest = divmod(rest, size)
        if amount or amounts:
            amounts.append((amount, unit))
    return "".join(f"{amount}{unit}" for amount, unit in amounts[:2] if amount) or "0s"

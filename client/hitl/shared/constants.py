"""The words that the client and the server share: statuses, error codes, token prefixes, durations."""

import re
from collections.abc import Collection
from enum import StrEnum

DEFAULT_PORT = 8470
CALLER_TOKEN_PREFIX = "hitl_c_"
PERSON_TOKEN_PREFIX = "hitl_p_"
MAX_CALL_BYTES = 4 * 1024 * 1024
MAX_DURATION = 365 * 86400


class Status(StrEnum):
    PENDING = "pending"
    PAUSED = "paused"
    APPROVED = "approved"
    REJECTED = "rejected"
    CHANGES_REQUESTED = "changes_requested"
    ANSWERED = "answered"
    EXPIRED = "expired"
    CANCELLED = "cancelled"
    UNDELIVERABLE = "undeliverable"


OPEN = frozenset({Status.PENDING, Status.PAUSED})


# What people can tell a task unasked, and whether each needs text.
STEERING = {
    "abort": False,
    "redirect": True,
    "pause": False,
    "resume": False,
    "skip-phase": False,
    "feedback": True,
    "approve": False,
    "priority": True,
    "context": True,
}


class Code(StrEnum):
    """Why the server refused a call."""

    UNAUTHENTICATED = "unauthenticated"
    FORBIDDEN = "forbidden"
    NOT_FOUND = "not_found"
    INVALID = "invalid"
    TOO_LARGE = "too_large"
    KEY_CONFLICT = "key_conflict"
    TOO_LATE = "too_late"
    STALE = "stale"
    NOT_SHOWN = "not_shown"
    NOT_APPROVED = "not_approved"
    STILL_OPEN = "still_open"
    SPENT = "spent"
    LAPSED = "lapsed"
    RATE_LIMITED = "rate_limited"
    TOO_MANY_OPEN = "too_many_open"
    INTERNAL = "internal"
    UNAVAILABLE = "unavailable"


_UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_NUMBER = r"[0-9]{1,9}(?:\.[0-9]{1,20})?"
_DURATION = re.compile("".join(rf"(?:({_NUMBER}) ?{unit} ?)?" for unit in _UNITS))


def parse_duration(value: object) -> float:
    """Seconds from a number of seconds, or from text such as `30m` or `1h30m`."""
    text = value.strip() if isinstance(value, str) else ""
    if isinstance(value, int | float) and not isinstance(value, bool):
        seconds = value
    elif re.fullmatch(_NUMBER, text):
        seconds = float(text)
    elif text and (parts := _DURATION.fullmatch(text)):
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


def format_amount(amount: float) -> str:
    """Two decimal places, or as many as a small amount needs, such as `1,250.00` or `0.004`."""
    if round(amount, 2) == round(amount, 9):
        return f"{amount:,.2f}"
    return f"{amount:,.9f}".rstrip("0")


def unknown(what: str, name: object, known: Collection[str]) -> str:
    """The message for a name that is not one of `known`."""
    import difflib

    nearest = difflib.get_close_matches(str(name)[:80], known, n=1)
    advice = f"did you mean {nearest[0]!r}?" if nearest else f"known: {', '.join(known)}"
    return f"unknown {what} {name!r:.80}; {advice}"

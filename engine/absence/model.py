"""One person's absence. It holds under every policy."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Absence:
    person: str
    until: float
    # Whom they named. Each policy's `delegates` decide whether that gives any right.
    stand_in: str | None = None
    # Their address in Slack, in lower case, so that `notify` does not call them by email either.
    email: str | None = None

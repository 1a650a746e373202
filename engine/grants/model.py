"""A grant, and what a request offers. Both are stored, so renaming a field needs a migration."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Literal

Effect = Literal["allow", "deny"]
EndReason = Literal["revoked", "restored", "giver_lost_right", "policy_changed"]


class Scope(StrEnum):
    EXACT = "exact"
    PREFIX = "prefix"
    TOOL = "tool"


@dataclass(frozen=True)
class Coverage:
    """Which calls of one tool count as similar."""

    scope: Scope
    tool: str
    # A hash of what must be the same in a later call: the whole action, or only where it runs.
    fingerprint: str = ""
    # A compound command may need several. Each is plain words with single spaces between them.
    prefixes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Offer:
    """What a person may choose on an open request, narrowest first."""

    allow: tuple[Coverage, ...] = ()
    deny: tuple[Coverage, ...] = ()


@dataclass(frozen=True)
class GrantChoice:
    """What a person chose. The scope is as their form sent it, and a refusal has no duration."""

    scope: str
    seconds: float | None = None


@dataclass(frozen=True)
class Grant:
    id: str
    effect: Effect
    coverage: Coverage
    given_by: str
    given_at: float
    expires_at: float
    # Set if it ended before it expired. No clock is compared, so that it holds at once on every replica.
    end_reason: EndReason | None = None
    revoked_by: str | None = None

    def is_live(self, now: float) -> bool:
        return self.end_reason is None and now < self.expires_at

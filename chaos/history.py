"""The record of what callers and the stand-in Slack saw, which is all that the checker reads.

Times come from this machine's clock.
"""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, Self

from pydantic import TypeAdapter, with_config

Way = Literal["click", "modal", "reply", "api"]
# "doubt" is an objection that decides nothing: opening the Reject modal, or a reply in the thread.
Choice = Literal["approve", "reject", "modify", "cancel", "doubt"]
# A click or a reply is only "acknowledged", whether or not it counted. An API call or a modal is "accepted"
# or "refused".
Result = Literal["accepted", "acknowledged", "refused", "unanswered"]


@dataclass(frozen=True)
class View:
    """A request as the API gave it."""

    id: str
    status: str
    # None when no person decided.
    by: str | None
    comment: str | None
    ended_at: float | None
    votes: tuple[str, ...]

    @classmethod
    def of(cls, request: dict[str, Any]) -> Self:
        by, at = request["decided_by"], request["decided_at"]
        return cls(
            request["id"],
            request["status"],
            by["id"] if by and by["type"] == "user" else None,
            request["comment"],
            datetime.fromisoformat(at).timestamp() if at else None,
            tuple(request["votes"]),
        )


@dataclass
class Act:
    """A person's answer, or a caller's cancel."""

    who: str
    way: Way
    choice: Choice
    sent_at: float
    text: str | None = None
    answered_at: float = float("inf")
    result: Result = "unanswered"
    # Whether it was made on the card in a lead's DM.
    escalated: bool = False
    view: View | None = None


@dataclass
class Wait:
    """One caller's wait. `yes` is whether it was told to go ahead."""

    view: View | None = None
    yes: bool = False
    error: str | None = "it never returned"


@dataclass
class Card:
    id: str
    channel: str
    posted_at: float
    # The heading of each version of the card, such as "Approved".
    headings: list[str]
    last_text: str
    last_buttons: list[str]


@dataclass
class Case:
    """One question, from the first call to the last card."""

    number: int
    policy: str
    requested_by: str | None = None
    timeout: float | None = None
    asked_at: float = 0
    acknowledged_at: float | None = None
    ids: set[str] = field(default_factory=set)
    waits: list[Wait] = field(default_factory=list)
    acts: list[Act] = field(default_factory=list)
    cards: list[Card] = field(default_factory=list)
    # The remaining fields are read through the API once the run is over.
    stored: View | None = None
    events: list[str] = field(default_factory=list)
    # The people whose answer the audit log records as refused because the server was unavailable.
    put_off: set[str] = field(default_factory=set)


@with_config(ser_json_inf_nan="constants")
@dataclass
class History:
    cases: list[Case] = field(default_factory=list)
    # For each person, the times at which the bot told them that their answer was not recorded.
    told_to_retry: dict[str, list[float]] = field(default_factory=dict)
    # The calls that the stand-in Slack refused as malformed.
    malformed: list[str] = field(default_factory=list)
    # The exit code and the output of `hitl audit verify`.
    verified: tuple[int, str] = (1, "it was not run")


AS_JSON = TypeAdapter(History)

"""What callers and the stand-in Slack saw. It is all that the checker reads. Times are this machine's."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, Self

from pydantic import TypeAdapter, with_config

Way = Literal["click", "modal", "reply", "api"]
# A doubt is a Reject button pressed, or a reply that decides nothing.
Choice = Literal["approve", "reject", "modify", "cancel", "doubt"]
# Slack acknowledges a click or a reply whether or not it counts. The API and a modal say which.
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
    # It was made on the card in a lead's DM.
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
    # The first words of each version, such as Approved.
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
    # The rest is read through the API once the run is over.
    stored: View | None = None
    events: list[str] = field(default_factory=list)
    put_off: set[str] = field(default_factory=set)


@with_config(ser_json_inf_nan="constants")
@dataclass
class History:
    cases: list[Case] = field(default_factory=list)
    # By person: when the bot said that it had failed, and an answer was not recorded.
    told_to_retry: dict[str, list[float]] = field(default_factory=dict)
    # What the stand-in refused as malformed.
    malformed: list[str] = field(default_factory=list)
    # The exit code and the output of `hitl audit verify`.
    verified: tuple[int, str] = (1, "it was not run")


AS_JSON = TypeAdapter(History)

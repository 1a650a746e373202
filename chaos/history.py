"""The record of what callers and the stand-in Slack saw, which is all that the checker reads.

Times come from this machine's clock.
"""

from dataclasses import dataclass, field
from datetime import datetime
from math import inf
from typing import Any, Literal, Self

from pydantic import TypeAdapter, with_config

Way = Literal["click", "modal", "reply", "api", "dashboard"]
# "doubt" is an objection that decides nothing: opening the Reject modal, or a reply in the thread.
Choice = Literal["approve", "reject", "modify", "cancel", "doubt"]
# A click or a reply is only "acknowledged", whether or not it counted. An API call or a form is "accepted"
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
    source: str | None = None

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
            request["source"],
        )


@dataclass
class Act:
    """A person's answer, or a caller's cancel."""

    who: str
    way: Way
    choice: Choice
    sent_at: float
    text: str | None = None
    answered_at: float = inf
    result: Result = "unanswered"
    # Whether it was made on the card in a lead's DM.
    escalated: bool = False
    view: View | None = None
    # Whether it is the second half of a double click.
    repeat: bool = False
    # Whether it was made with Allow similar.
    grants: bool = False
    # For a reply: the `ts` of its thread, and its own.
    thread: str | None = None
    ts: str | None = None


@dataclass
class Wait:
    """One caller's wait. `yes` is whether it was told to go ahead."""

    view: View | None = None
    yes: bool = False
    error: str | None = "it never returned"
    # The comment and the feedback that came with the outcome.
    words: list[str] = field(default_factory=list)


@dataclass
class Redemption:
    """A service's attempt to spend an approval. `altered` is whether it gave other args than were asked."""

    altered: bool
    yes: bool


@dataclass
class Card:
    id: str
    channel: str
    posted_at: float
    # The heading of each version of the card, such as "Approved".
    headings: list[str]
    last_text: str
    last_buttons: list[str]
    # Whether Slack refused an update because the channel was archived.
    cut_off: bool = False


@dataclass
class Case:
    """One question, from the first call to the last card."""

    number: int
    policy: str
    requested_by: str | None = None
    timeout: float | None = None
    tool: str = "deploy"
    amount: int = 0
    workflow_id: str | None = None
    asked_at: float = 0
    acknowledged_at: float | None = None
    ids: set[str] = field(default_factory=set)
    waits: list[Wait] = field(default_factory=list)
    acts: list[Act] = field(default_factory=list)
    cards: list[Card] = field(default_factory=list)
    redemptions: list[Redemption] = field(default_factory=list)
    # When somebody was told that the grant given on this request is revoked.
    revoked_at: float = inf
    # The status in each `request.ended` webhook.
    webhooks: list[str] = field(default_factory=list)
    # The remaining fields are read through the API once the run is over.
    stored: View | None = None
    events: list[str] = field(default_factory=list)
    # The people whose answer the audit log records as refused because the server was unavailable.
    put_off: set[str] = field(default_factory=set)
    # The people whose answer it records as refused for any reason.
    refused: set[str] = field(default_factory=set)


@dataclass
class Iteration:
    """It costs 1. The call whose answer let it begin was sent at `asked_at`."""

    asked_at: float
    began_at: float


@dataclass
class Raise:
    who: str
    sent_at: float
    limit: int


@dataclass
class Tree:
    """A task with a budget, which its sub-tasks spend side by side."""

    number: int
    budget: int
    workers: int
    id: str | None = None
    iterations: list[Iteration] = field(default_factory=list)
    raises: list[Raise] = field(default_factory=list)
    # From when a person's pause was accepted, until they sent their resume.
    pauses: list[tuple[float, float]] = field(default_factory=list)
    replies: list[Act] = field(default_factory=list)
    # The words in the instructions that the task's code read.
    words: list[str] = field(default_factory=list)
    error: str | None = "it never returned"
    stored_cost: float | None = None


Subject = Literal["config", "left", "away", "archived", "dead socket", "http"]


@dataclass
class Change:
    """It may have held from `began_at`, and must have held from `settled_at`."""

    subject: Subject
    # A version of the config, the id of somebody who has left @oncall, or whether the subject is now true.
    value: str | bool
    began_at: float
    settled_at: float = inf


@dataclass
class Notice:
    """Something that the bot said to one person."""

    at: float
    # None for a DM.
    thread: str | None
    text: str


@with_config(ser_json_inf_nan="constants")
@dataclass
class History:
    cases: list[Case] = field(default_factory=list)
    trees: list[Tree] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    # By person.
    notices: dict[str, list[Notice]] = field(default_factory=dict)
    # Why each webhook that failed verification did.
    bad_webhooks: list[str] = field(default_factory=list)
    # The calls that the stand-in Slack refused as malformed.
    malformed: list[str] = field(default_factory=list)
    # The exit code and the output of `hitl audit verify`.
    verified: tuple[int, str] = (1, "it was not run")


AS_JSON = TypeAdapter(History)

"""A request: what was asked, and where it stands. Times are seconds since the epoch."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Literal

from engine.config.policy import TimeoutAction
from engine.content.kinds import KINDS, Option
from hitl.shared.constants import OPEN, Status

Role = Literal["approver", "lead", "assignee", "system"]


@dataclass(frozen=True)
class Schedule:
    """The policy's timers when the request was made, in seconds from `Request.counted_from`."""

    remind: float
    escalate: tuple[float, ...]
    timeout: float
    action: TimeoutAction


@dataclass(frozen=True)
class Card:
    # The channel or the person that it was meant for.
    to: str
    channel: str
    ts: str
    thread_ts: str


@dataclass(frozen=True)
class Feedback:
    by: str
    text: str
    # The message that it came from, so that an edit can revise it.
    ref: str | None = None


class Source(StrEnum):
    """What ended a request, or decided whether people are asked."""

    PERSON = "person"
    AUTO_APPROVE = "auto_approve"
    TIMEOUT = "timeout"
    DISABLED = "disabled"
    # It was withdrawn or revised.
    CALLER = "caller"
    # It could not be delivered, or its task is over.
    SYSTEM = "system"

    # These come from admission only, and are never stored in an outcome.
    POLICY = "policy"
    TRIGGER = "trigger"
    NO_TRIGGER = "no_trigger"
    EARLIER_REJECTION = "earlier_rejection"


@dataclass(frozen=True)
class Outcome:
    at: float
    # None when no person decided.
    by: str | None = None
    choice: str | None = None
    comment: str | None = None
    # What was filled in, where the option has a form.
    values: dict[str, Any] | None = None
    source: str = ""


@dataclass(frozen=True)
class Result:
    ok: bool
    text: str


@dataclass
class Request:
    """Every field holds an immutable value, so a shallow copy is a safe one to change."""

    id: str
    caller: str
    policy: str
    kind: str
    digest: str
    created_at: float
    schedule: Schedule
    key: str | None = None
    # These come from the content as it was first sent.
    fingerprint: str = ""
    action: str | None = None
    own_options: tuple[Option, ...] = ()
    editable: bool = False
    # Approve counts only from the people in `revealed_to`. It is None in a row that 0.2.0 stored.
    needs_reveal: bool | None = None
    revealed_to: tuple[str, ...] = ()
    # The highest that its policy has asked for while it was open.
    quorum: int = 1
    triggers: tuple[str, ...] = ()
    requested_by: str | None = None
    workflow_id: str | None = None
    packet_id: str | None = None
    task_id: str | None = None
    revises: str | None = None
    # The first request of a line of revisions, which share their threads.
    lineage: str = ""
    # The newest revision. It is kept up to date on the first request and on the one last revised.
    latest_revision: str | None = None

    status: Status = Status.PENDING
    votes: tuple[str, ...] = ()
    assignees: tuple[str, ...] = ()
    paused_by: str | None = None
    edited_by: tuple[str, ...] = ()
    # Before the first edit.
    first_digest: str | None = None
    feedback: tuple[Feedback, ...] = ()
    outcome: Outcome | None = None
    valid_until: float | None = None
    # `valid_until` alone would not do: another replica's clock may be behind, or this one be set back.
    withdrawn: bool = False
    claimed_at: float | None = None
    claim_nonce: str | None = None
    result: Result | None = None

    # The caller's own timeout, which nothing moves.
    expires_at: float | None = None
    # Moves forward by the time during which people could not answer.
    counted_from: float = 0
    excused_until: float = 0
    reminded: bool = False
    # How many of the schedule's escalations have happened, and the member and group ids that they went to.
    escalated: int = 0
    escalated_to: tuple[str, ...] = ()
    daily_reminder_at: float | None = None
    doubted: bool = False
    # While set, the policy's timers wait for the threads to be read from this time on.
    unread_since: float | None = None
    read_at: float = 0

    cards: tuple[Card, ...] = ()
    # Cards that were deleted, or whose channel can no longer be used.
    lost_cards: tuple[Card, ...] = ()
    # The approvers as its cards name them. It is None in a row that 0.2.0 stored.
    mentions: tuple[str, ...] | None = None
    posting: tuple[str, ...] = ()
    posts_failing: bool = False
    # Rises whenever the cards would look different.
    version: int = 0

    @property
    def is_open(self) -> bool:
        return self.status in OPEN

    @property
    def options(self) -> tuple[Option, ...]:
        return self.own_options or KINDS[self.kind].options

    @property
    def approves(self) -> bool:
        return KINDS[self.kind].approves

    def option(self, choice: str | None) -> Option | None:
        """By id, or by its number in the list unless the ids are numbers themselves."""
        options = {option.id: option for option in self.options}
        if not any(map(str.isdecimal, options)):
            options |= {str(number): option for number, option in enumerate(self.options, 1)}
        return options.get(choice or "")

    def approval(self, now: float) -> Literal["usable", "spent", "lapsed"] | None:
        if self.status != Status.APPROVED or self.valid_until is None:
            return None
        if self.claimed_at is not None:
            return "spent"
        return "lapsed" if self.withdrawn or now >= self.valid_until else "usable"

    @property
    def timeout_at(self) -> float:
        return self.counted_from + self.schedule.timeout

    @property
    def deadline(self) -> float | None:
        """When it next ends or pauses by itself."""
        if self.status == Status.PENDING:
            return min(self.timeout_at, self.expires_at or self.timeout_at)
        return self.expires_at if self.is_open else None

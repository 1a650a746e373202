"""A request: what was asked, and where it stands. Times are seconds since the epoch."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Literal

from engine.config.policy import TimeoutAction
from engine.content.kinds import KINDS, Option
from engine.grants.model import Grant, Offer
from engine.hours.calendar import Hours, add_open_time
from engine.requests.questions.model import Question
from hitl.shared.constants import OPEN, Status

Role = Literal["approver", "lead", "assignee", "stand_in", "system"]
_PARTS = ("timers", "approvals", "delivery", "edits", "claim")


@dataclass(frozen=True)
class Schedule:
    """The policy's timers when the request was made, in seconds of open time from `Timers.counted_from`."""

    # None under `remind: off`.
    remind: float | None
    escalate: tuple[float, ...]
    timeout: float
    action: TimeoutAction
    hours: Hours = ()


@dataclass(frozen=True)
class Card:
    # The channel or the person that it was meant for.
    to: str
    channel: str
    ts: str
    thread_ts: str


@dataclass(frozen=True)
class Share:
    """How putting the attachments in a card's thread ended."""

    card: Card
    at: float
    error: str | None = None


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
    # These two are followed by a rule's name or a grant's id.
    RULE = "rule:"
    GRANT = "grant:"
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
    # The absent person for whom `by` decided.
    on_behalf_of: str | None = None

    @property
    def rule(self) -> str | None:
        return self.source.removeprefix(Source.RULE) if self.source.startswith(Source.RULE) else None


@dataclass(frozen=True)
class Result:
    ok: bool
    text: str


@dataclass(frozen=True)
class Places:
    """`count` places in a stage, each for a different person."""

    # People and groups, as the policy writes them. With none, anybody who may decide can fill them.
    names: tuple[str, ...]
    count: int


@dataclass(frozen=True)
class Stage:
    # It is empty for a plain quorum.
    name: str
    needs: tuple[Places, ...]

    @property
    def size(self) -> int:
        return sum(places.count for places in self.needs)


@dataclass(frozen=True)
class Opening:
    stage: str
    at: float


@dataclass(frozen=True)
class Vote:
    by: str
    # Both are None for a vote that 0.2.0 stored.
    at: float | None = None
    role: Role | None = None
    # The stage that was open. Which of its places the vote fills depends on who else votes.
    stage: str = ""
    note: str | None = None
    # The absent person whose place a stand-in fills. Neither of the two can fill another.
    on_behalf_of: str | None = None


@dataclass(frozen=True)
class Handover:
    by: str
    to: str


@dataclass
class Approvals:
    """Who has approved so far. The rules are in approvals.py."""

    # The most approvals, in all stages together, that the policy has asked for while the request was open.
    needed: int = 1
    votes: tuple[Vote, ...] = ()
    # If set, Approve counts only from the people in `revealed_to`. It is None in a row that 0.2.0 stored.
    needs_reveal: bool | None = None
    revealed_to: tuple[str, ...] = ()
    # The rest is empty for a plain quorum. These are the strictest stages that the request has had.
    stages: tuple[Stage, ...] = ()
    # When each complete stage last opened, and then the open one.
    opened: tuple[Opening, ...] = ()
    # For lists: the names whose people could fill a place now, and those of them who are needed later.
    awaited_names: tuple[str, ...] = ()
    reserved: tuple[str, ...] = ()
    # Each person whose answer had to wait for Slack, with its hash. The rules are in holds.py.
    held: tuple[tuple[str, str], ...] = ()

    @property
    def opened_at(self) -> dict[str, float]:
        return {each.stage: each.at for each in self.opened}


@dataclass
class Timers:
    """When the request reminds, escalates and times out. The rules are in timeouts.py."""

    schedule: Schedule
    # The schedule counts from here. It moves forward by the time during which people could not answer.
    counted_from: float = 0
    # Outages before this time have already been added to `counted_from`.
    excused_until: float = 0
    # The caller's own timeout, which nothing moves.
    expires_at: float | None = None
    reminded: bool = False
    # How many of the schedule's escalations have happened.
    escalated: int = 0
    daily_reminder_at: float | None = None
    # While set, the policy's timers wait for the threads to be read from this time on.
    unread_since: float | None = None
    read_at: float = 0
    # It paused because too few people were there, and goes on when enough are.
    lacks_people: bool = False

    def restarted(self, now: float) -> "Timers":
        """The schedule from its beginning. The caller's timeout runs on, and unread replies stay unread."""
        return Timers(self.schedule, now, now, self.expires_at, unread_since=self.unread_since)

    def after(self, seconds: float) -> float:
        """When the schedule reaches that point. It is always within working hours."""
        return add_open_time(self.schedule.hours, self.counted_from, seconds)


@dataclass
class DeliveryState:
    """Where the request is shown in Slack. The rules are in card_delivery.py."""

    cards: tuple[Card, ...] = ()
    # Cards that were deleted, or whose channel can no longer be used.
    lost_cards: tuple[Card, ...] = ()
    # The approvers as its cards name them. It is None in a row that 0.2.0 stored.
    mentions: tuple[str, ...] | None = None
    # The channels and people whose card is still in the outbox, or waits for working hours.
    posting: tuple[str, ...] = ()
    posts_failing: bool = False
    # Its policy had no channel when its cards were sent, so a DM is no sign of trouble.
    by_dm: bool = False
    # The stand-ins who have been sent a card, and everybody to whom it has been handed.
    stand_ins: tuple[str, ...] = ()
    handed_to: tuple[str, ...] = ()
    handover: Handover | None = None
    # Its policy's people who were away when its cards were last drawn, each with their stand-in.
    absent: tuple[tuple[str, str | None], ...] = ()
    # Outside working hours: the next opening, and who is owed a ping then. The rules are in hours/pings.py.
    quiet_until: float | None = None
    held: tuple[str, ...] = ()
    # The opening that it last waited for.
    called_at: float | None = None
    # These are about its attachments. The rules are in engine/attachments/sharing.py.
    has_files: bool = False
    files_have_guesses: bool = False
    shares: tuple[Share, ...] = ()
    # It rises whenever the cards would look different.
    version: int = 0


@dataclass
class Edits:
    """People's changes to the args. The rules are in answers/edits.py."""

    editable: bool = False
    edited_by: tuple[str, ...] = ()
    # The content's digest before the first edit.
    first_digest: str | None = None


@dataclass
class ClaimState:
    """Whether the approval can still be spent. The rules are in claims.py."""

    valid_until: float | None = None
    # `valid_until` alone would not do: another replica's clock may be behind, or this one be set back.
    withdrawn: bool = False
    claimed_at: float | None = None
    nonce: str | None = None
    # The service that spent it, by its token's name. None if the caller did.
    redeemed_by: str | None = None


@dataclass(frozen=True)
class Routing:
    """The rule that sent the request to people."""

    rule: str
    # The policy that the caller named. `Request.policy` is the one under which people are asked.
    named_policy: str
    reason: str | None = None
    # Which rule could not be judged, and why.
    error: str | None = None
    # The policies under which people were asked before edits moved it.
    moved_from: tuple[str, ...] = ()


@dataclass
class Request:
    """It is stored as JSON, so renaming or moving a field needs a migration."""

    id: str
    caller: str
    policy: str
    kind: str
    digest: str
    created_at: float
    timers: Timers
    approvals: Approvals = field(default_factory=Approvals)
    delivery: DeliveryState = field(default_factory=DeliveryState)
    edits: Edits = field(default_factory=Edits)
    claim: ClaimState = field(default_factory=ClaimState)

    key: str | None = None
    # These come from the content, so that most commands need not load it.
    fingerprint: str = ""
    action: str | None = None
    tool: str | None = None
    own_options: tuple[Option, ...] = ()
    triggers: tuple[str, ...] = ()
    requested_by: str | None = None
    # `requested_by` came from the token, so the caller could not choose it.
    requester_is_pinned: bool = False
    workflow_id: str | None = None
    # Set if its policy gathers the cards of one `workflow_id` in a thread. The rules are in runs.py.
    run: str | None = None
    packet_id: str | None = None
    task_id: str | None = None
    revises: str | None = None
    # The first request of a line of revisions, which share their threads.
    lineage: str = ""
    # The newest revision. It is kept up to date on the first request and on the one last revised.
    latest_revision: str | None = None

    routing: Routing | None = None
    # The rule that would have allowed it as it was sent, but for its limit.
    past_limit_of: str | None = None
    # What a person may grant with their decision, and what they did grant.
    offer: Offer | None = None
    grant: Grant | None = None
    # The people whose grants decided it.
    granted_by: tuple[str, ...] = ()
    status: Status = Status.PENDING
    # These people may decide besides the approvers. Leads are member ids or group ids.
    assignees: tuple[str, ...] = ()
    escalated_to: tuple[str, ...] = ()
    paused_by: str | None = None
    # Somebody objected, or may not have been heard, so silence must not approve.
    doubted: bool = False
    feedback: tuple[Feedback, ...] = ()
    # Whether its caller has said that it can answer questions. The rules are in questions/.
    takes_questions: bool = False
    questions: tuple[Question, ...] = ()
    # The highest number that a question has had.
    last_question: int = 0
    outcome: Outcome | None = None
    result: Result | None = None

    def __copy__(self) -> "Request":
        """Only the parts can be changed in place, so copying them makes a copy that is safe to change."""
        parts = {name: type(part := getattr(self, name))(**vars(part)) for name in _PARTS}
        return Request(**vars(self) | parts)

    @property
    def named_policy(self) -> str:
        return self.routing.named_policy if self.routing else self.policy

    @property
    def rule(self) -> str | None:
        """The rule that decided it, or that sent it to people."""
        if self.outcome and self.outcome.rule:
            return self.outcome.rule
        return self.routing.rule if self.routing else None

    @property
    def decided_by_rule(self) -> bool:
        """Whether a rule or a grant decided it as it was made. Such a request disturbs nobody."""
        return bool(self.outcome and self.outcome.source.startswith((Source.RULE, Source.GRANT)))

    @property
    def voters(self) -> tuple[str, ...]:
        return tuple(vote.by for vote in self.approvals.votes)

    @property
    def voted_for(self) -> dict[str, str]:
        """Each stand-in who has approved, with the person for whom they did."""
        return {vote.by: vote.on_behalf_of for vote in self.approvals.votes if vote.on_behalf_of}

    @property
    def stage(self) -> str | None:
        """The name of the stage that is open, or was when it ended. None for a plain quorum."""
        return self.approvals.opened[-1].stage if self.approvals.opened else None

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
        if self.status != Status.APPROVED or self.claim.valid_until is None:
            return None
        if self.claim.claimed_at is not None:
            return "spent"
        return "lapsed" if self.claim.withdrawn or now >= self.claim.valid_until else "usable"

    @property
    def timeout_at(self) -> float:
        return self.timers.after(self.timers.schedule.timeout)

    @property
    def deadline(self) -> float | None:
        """When it next ends or pauses by itself."""
        if self.status == Status.PENDING:
            return min(self.timeout_at, self.timers.expires_at or self.timeout_at)
        return self.timers.expires_at if self.is_open else None

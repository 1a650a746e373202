"""Everything that can happen to a request."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from engine.content.model import Content
from engine.grants.model import GrantChoice
from engine.permissions import Actor, Roster
from engine.requests.model import Card
from engine.requests.questions.commands import QuestionCommand
from engine.risk.triggers import Facts


@dataclass(frozen=True)
class CreateRequest:
    actor: Actor
    content: Content
    key: str | None = None
    # It expires after `timeout` seconds, or at `until`.
    timeout: float | None = None
    until: float | None = None
    # The validated `content.facts`. It is None if the kind has no Approve.
    facts: Facts | None = None
    # A check makes no request unless a trigger fires.
    is_check: bool = False
    # The Slack id behind `content.requested_by`.
    requester: str | None = None
    # An earlier request with the same content is returned, if it is open or its approval is unspent.
    joins: bool = False
    # If the new request is approved at once, it is claimed with this nonce in the same transaction.
    claim_nonce: str | None = None
    takes_questions: bool = False
    # The ids of the uploads behind `content.attachments`.
    uploads: tuple[str, ...] = ()

    def expires_at(self, now: float) -> float | None:
        return now + self.timeout if self.timeout else self.until


@dataclass(frozen=True)
class Decide:
    actor: Actor
    choice: str
    comment: str | None = None
    digest: str | None = None
    values: dict[str, Any] | None = None
    # The full member of the workspace that `values` names, as Slack has confirmed.
    colleague: str | None = None
    # Whether the threads could be read just before; None if that has not been tried.
    caught_up: bool | None = None
    # The same answer for similar actions. The decision and the grant are made together, or neither is.
    grant: GrantChoice | None = None
    # The stage that the person saw open. An approval that was meant for it counts in no other.
    stage: str | None = None
    # The number of the last question that the person was shown.
    questions_seen: int = 0
    # The bot is sending it again on the person's behalf, after it had to wait for Slack.
    was_held: bool = False


@dataclass(frozen=True)
class WithdrawVote:
    actor: Actor


@dataclass(frozen=True)
class HandOver:
    """With no `to`, a person asked for the modal."""

    actor: Actor
    to: str | None


@dataclass(frozen=True)
class Consider:
    """A person asked for an option's modal."""

    actor: Actor
    choice: str
    digest: str
    # It is the modal of Allow similar.
    for_a_grant: bool = False


@dataclass(frozen=True)
class RevokeGrant:
    actor: Actor


@dataclass(frozen=True)
class RecheckGrant:
    """The policy or its people have changed, which may end the grant that was given on the request."""


@dataclass(frozen=True)
class Reveal:
    """A person is about to be shown, in private, what the card masks."""

    actor: Actor
    digest: str | None
    # Also the arguments that are named as passwords.
    passwords: bool = False


@dataclass(frozen=True)
class Edit:
    """With no `values`, a person asked for the modal."""

    actor: Actor
    content: Content
    values: dict[str, Any] | None
    digest: str | None
    # The paths that its task may touch.
    scope: tuple[str, ...] | None = None
    # The people of each policy, since a rule may send the edited request to another.
    rosters: Mapping[str, Roster] = field(default_factory=dict)


@dataclass(frozen=True)
class Rerouted:
    """After an edit, a rule has moved the request to another policy."""

    previous_policy: str


@dataclass(frozen=True)
class Reply:
    """A message in a card's thread. A deleted message is an edit to no text."""

    actor: Actor
    text: str
    ref: str
    sent_at: float
    edit: bool = False
    # Meant for other people rather than for the task.
    aside: bool = False
    # It is an aside only because its thread is shared by all of a run's requests.
    in_a_run: bool = False


@dataclass(frozen=True)
class Cancel:
    actor: Actor
    reason: str | None = None


@dataclass(frozen=True)
class Claim:
    actor: Actor
    nonce: str | None = None
    # Its task has been halted or aborted.
    task_stopped: bool = False
    # A claim that waited may have been granted long before its caller hears, so a repeat can lapse.
    waited: bool = False


@dataclass(frozen=True)
class Redeem:
    """A service is about to run `tool` with `args`."""

    actor: Actor
    tool: str
    args: dict[str, Any]
    nonce: str | None = None
    # The transaction fills these in: the content that was approved, and whether its task has been stopped.
    approved: Content | None = None
    task_stopped: bool = False


@dataclass(frozen=True)
class ReportResult:
    actor: Actor
    ok: bool
    text: str


@dataclass(frozen=True)
class Withdraw:
    """Cancels a request because its task has ended."""

    reason: str


@dataclass(frozen=True)
class Remind:
    """Somebody asked for a task's open cards to be brought up."""


@dataclass(frozen=True)
class Tick:
    """Fires whatever timers are due."""


@dataclass(frozen=True)
class CardPosted:
    card: Card
    at: float
    # The version that was drawn; None for a card found again after a post of uncertain fate.
    version: int | None


@dataclass(frozen=True)
class CardFailed:
    to: str
    error: str
    # False while the post is still being retried.
    final: bool = True


@dataclass(frozen=True)
class HoldPing:
    """Working hours ended while a DM or a nudge was in the outbox."""

    to: str


@dataclass(frozen=True)
class CardLost:
    """A card was deleted, or else its channel was archived or closed to the bot."""

    channel: str
    ts: str
    error: str
    deleted: bool = False


@dataclass(frozen=True)
class FilesShared:
    """The attachments are in that card's thread, or with `error` have been given up."""

    card: Card
    error: str | None = None


@dataclass(frozen=True)
class PeopleChanged:
    """Slack has said something new about who is behind the policy's names."""


@dataclass(frozen=True)
class ShowRevision:
    """There is news of a revision, or of the feedback that it answers, for the cards to show."""

    latest: str | None = None


@dataclass(frozen=True)
class RedrawCards:
    """After a change of policy, or so that Slack's echo of the update shows whether it can reach the bot."""


@dataclass(frozen=True)
class Outage:
    """The bot was down or could not hear Slack."""

    since: float
    until: float


@dataclass(frozen=True)
class ThreadsRead:
    """Every reply sent before `as_of` has been applied, unless the reading was not `complete`."""

    as_of: float
    complete: bool
    # The reason why the timeout must not approve, if one was found.
    why: str | None = None


@dataclass(frozen=True)
class Reread:
    """A reply could not be applied yet."""


@dataclass(frozen=True)
class Doubt:
    """Something that a person did could not be stored at the time."""


@dataclass(frozen=True)
class Restored:
    """The request comes from a backup, and may have been refused or spent since."""


Command = (
    Decide
    | WithdrawVote
    | HandOver
    | Consider
    | RevokeGrant
    | RecheckGrant
    | Reveal
    | Edit
    | Rerouted
    | Reply
    | QuestionCommand
    | Cancel
    | Claim
    | Redeem
    | ReportResult
    | Tick
    | CardPosted
    | CardFailed
    | HoldPing
    | CardLost
    | FilesShared
    | PeopleChanged
    | ShowRevision
    | RedrawCards
    | Outage
    | ThreadsRead
    | Reread
    | Doubt
    | Restored
    | Withdraw
    | Remind
)

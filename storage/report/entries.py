"""What the report says of one request. It is stored as JSON, and every text in it is masked."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from pydantic import TypeAdapter

from hitl.shared.constants import Status

# A requester's name may have been looked up this long before they asked, since an agent can ask for the same
# person many times a second.
REQUESTER_NAME_SECONDS = 600


@dataclass
class Person:
    """Somebody who did something. `storage.report.people` fills in the rest when the entry is read."""

    id: str
    # Their name is wanted as it was at this time.
    at: float
    name: str | None = None
    email: str | None = None
    # Set if Slack was not asked near that time. It is when they were known to have this name and email.
    name_as_of: float | None = None


@dataclass
class Answer:
    """A person's approval that counts, or the answer with which a person ended the request."""

    by: Person
    choice: str | None
    at: float | None
    note: str | None = None
    stage: str | None = None
    role: str | None = None
    # The approver for whom they stood in.
    on_behalf_of: Person | None = None


@dataclass
class Question:
    by: Person
    text: str
    # The caller's.
    answer: str | None = None


@dataclass
class File:
    name: str
    # Of the file that people were shown.
    sha256: str


@dataclass
class Entry:
    request_id: str
    asked_at: float
    title: str
    kind: str
    caller: str
    policy: str
    status: str
    reason: str = ""
    tool: str | None = None
    args: dict[str, Any] = field(default_factory=dict)
    # The args as the caller sent them, if people have changed them.
    original_args: dict[str, Any] | None = None
    edited_by: list[Person] = field(default_factory=list)
    requested_by: Person | None = None
    workflow_id: str | None = None
    task_id: str | None = None
    triggers: tuple[str, ...] = ()
    attachments: list[File] = field(default_factory=list)
    # The config's version when it was asked, and when it ended. Release 0.2.0 recorded neither.
    version_asked: str | None = None
    version_ended: str | None = None
    rule: str | None = None
    source: str | None = None
    ended_at: float | None = None
    choice: str | None = None
    # The words with which it ended: a person's, a rule's or the caller's.
    comment: str | None = None
    values: dict[str, Any] | None = None
    answers: list[Answer] = field(default_factory=list)
    questions: list[Question] = field(default_factory=list)
    # The people whose grants decided it.
    granted_by: list[Person] = field(default_factory=list)
    valid_until: float | None = None
    withdrawn: bool = False
    claimed_at: float | None = None
    redeemed_by: str | None = None
    result_ok: bool | None = None
    result: str | None = None
    digest: str = ""

    @classmethod
    def decode(cls, stored: str) -> "Entry":
        return _ADAPTER.validate_json(stored)

    def encode(self) -> str:
        return _ADAPTER.dump_json(self, exclude_defaults=True).decode()

    @property
    def dated_at(self) -> float:
        """An approval belongs to the period in which it was given, whenever it was asked for."""
        return self.asked_at if self.ended_at is None else self.ended_at

    @property
    def policy_version(self) -> str | None:
        return self.version_ended if self.ended_at is not None else self.version_asked

    @property
    def deciding_answers(self) -> list[Answer]:
        """Approvals that were followed by a rejection or a timeout decided nothing."""
        if self.source != "person":
            return []
        return self.answers if self.status == Status.APPROVED else self.answers[-1:]

    def approval(self, now: float) -> str | None:
        if self.valid_until is None:
            return None
        if self.claimed_at is not None:
            return "spent"
        return "lapsed" if self.withdrawn or now >= self.valid_until else "usable"

    def people(self) -> Iterator[Person]:
        for answer in self.answers:
            yield answer.by
            if answer.on_behalf_of:
                yield answer.on_behalf_of
        yield from (each.by for each in self.questions)
        yield from self.edited_by
        yield from self.granted_by
        if self.requested_by:
            yield self.requested_by


_ADAPTER = TypeAdapter(Entry)
